//! Integration tests, in one binary so that they link once.

#[cfg(feature = "csv")]
mod csv;
mod data;
mod dip_test;
mod references;
mod screening;
