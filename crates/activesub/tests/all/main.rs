//! Integration tests, in one binary so that they link once.

mod gradients;
mod references;
mod shapley;
mod subspace;
