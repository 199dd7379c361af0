//! The numerical kernels under [`sigtest`](https://docs.rs/sigtest).
//!
//! This crate serves the other `sigtest` crates. Its functions take input that those crates have
//! already validated: finite values, and shapes that agree.

pub mod knn;
pub mod linalg;
pub mod parallel;
pub mod simd;
pub mod stats;
pub mod two_means;
