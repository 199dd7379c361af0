//! A probability forest that discriminates between two samples.
//!
//! [`Forest`] holds the settings and [`FittedForest`] the trees. Columns are discretised into
//! quantile bins; [`Binned`] caches them for a permutation test, where only the labels change.
//!
//! ```
//! use sigtest_forest::{Data, Forest};
//!
//! let low = Data::from_rows((0..200).map(|i| [f64::from(i)]))?;
//! let high = Data::from_rows((100..300).map(|i| [f64::from(i)]))?;
//! let forest = Forest::new().min_leaf(10).fit(&low, &high)?;
//! let scores = forest.predict(&Data::from_rows([[20.0], [280.0]])?)?;
//! assert!(scores[0] < 0.1 && scores[1] > 0.9);
//! # Ok::<(), sigtest_forest::Error>(())
//! ```

mod binning;
mod forest;
#[cfg(feature = "serde")]
mod format_v1;
mod tree;

pub use binning::Binned;
pub use forest::{FittedForest, Forest};
pub use sigtest_core::internal::common::*;
