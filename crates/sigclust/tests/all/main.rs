//! Integration tests, in one binary so that they link once.

mod hierarchical;
mod references;
mod shapes;
mod split_test;
