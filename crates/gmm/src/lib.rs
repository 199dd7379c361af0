//! Gaussian mixtures: density, sampling, k-means, EM and model selection.
//!
//! - [`Em`] fits a [`Mixture`] in one of six [`Covariance`] families.
//! - [`Select`] selects the component count and the family by AIC, BIC or ICL.
//! - [`KMeans`] runs k-means, and [`Labeller`] assigns new rows to clusters.
//!
//! ```
//! use gmm::{Em, Mixture};
//!
//! let truth = Mixture::spherical(&[0.3, 0.7], &[[0.0, 0.0], [5.0, 0.0]], 1.0)?;
//! let data = truth.sample(2000, 1)?;
//!
//! let fit = Em::new(2).fit(&data)?;
//! assert!((fit.mixture().weights()[0] - 0.7).abs() < 0.05); // sorted by decreasing weight
//! assert_eq!(fit.mixture().labels(&data)?.len(), 2000);
//! # Ok::<(), gmm::Error>(())
//! ```

// Dependency order: `labels`, `model`, `kernel`, `mixture`, `kmeans`, `em`, `selection`,
// `clustering`, `format_v1`. A module imports only from those before it.
mod clustering;
mod em;
#[cfg(feature = "serde")]
mod format_v1;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod kmeans;
mod labels;
mod mixture;
mod model;
mod selection;

pub use clustering::{ClusterSummary, Clustering, ColumnContrast, Labeller, PairTest, PairVerdict};
pub use em::{Criterion, Em, Fit};
pub use kmeans::{KMeans, Partition};
pub use mixture::Mixture;
pub use model::Covariance;
pub use selection::{Candidate, Select, Selection};
pub use sigtest_core::internal::common::*;
pub use sigtest_core::nalgebra::DMatrix;
pub use sigtest_core::{Decision, Node, Reason, Tree, Valley};
