//! Integration tests, in one binary so that they link once.

mod artefacts;
mod backgrounds;
mod baselines;
mod common;
mod held_out;
mod limits;
mod references;
mod scores;
mod search;
mod weights;
mod windows;
