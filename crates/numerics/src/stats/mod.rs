//! Descriptive statistics, tail probabilities and the dip statistic.

mod descriptive;
mod dip;
mod distributions;
pub mod valley;
mod wilks;

pub use descriptive::*;
pub use dip::compute_dip;
pub use distributions::*;
pub use wilks::WilksLambda;
