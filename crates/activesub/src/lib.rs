//! What does a score depend on? Gradients, active subspaces and Shapley values.
//!
//! - [`ActiveSubspace`] summarises the [`Gradients`] of a score as a [`Subspace`]: the mean gradient,
//!   the active directions, and their confidence bands.
//! - [`Smoother`] estimates gradients from scores alone.
//! - [`Shapley`] attributes a row's score to its columns.
//!
//! Active subspaces are due to Constantine (2015).
//!
//! ```
//! use activesub::{ActiveSubspace, Data};
//!
//! let x = Data::from_rows((0..200).map(|i| [f64::from(i % 17), f64::from(i % 11), f64::from(i % 7)]))?;
//! let scores: Vec<f64> = x.iter_rows().map(|row| 2.0 * row[0] - row[2]).collect();
//! let subspace = ActiveSubspace::new().fit(&x, &scores)?;
//! assert!((subspace.mean_gradient()[0] - 2.0).abs() < 1e-8);
//! assert_eq!(subspace.ranking()[2].column, 1);
//! # Ok::<(), activesub::Error>(())
//! ```

#[cfg(feature = "serde")]
mod format_v1;
mod gradients;
#[doc(hidden)]
pub mod internal;
mod shapley;
mod subspace;

pub use gradients::{Gradients, Smoother};
pub use shapley::{Attributions, Shapley};
pub use sigtest_core::internal::common::*;
pub use subspace::{ActiveSubspace, Bands, Directions, Subspace, Variable};
