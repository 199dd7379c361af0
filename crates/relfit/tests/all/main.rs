//! Integration tests, in one binary so that they link once.

mod hierarchical;
mod references;
mod rift;
mod screening;
mod sequential;
