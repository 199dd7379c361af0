//! Simulated data, rate estimates and assertions shared by the tests and the benchmarks.
//!
//! Depends only on `sigtest-core` and `sigtest-numerics`, so that a crate's tests do not build the
//! crates above it.

pub mod assertions;
pub mod distributions;
pub mod events;
pub mod fixtures;
mod rates;
pub mod shapes;
pub mod two_sample;

pub use rates::{Rate, compute_adjusted_rand_index, run_replicates};
