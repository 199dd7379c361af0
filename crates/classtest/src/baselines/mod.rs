//! The published two-sample tests that the classifier tests are compared with.

mod fixed_background;
mod knn;

pub use fixed_background::FixedBackground;
pub use knn::{Neighbours, NeighboursTest};
