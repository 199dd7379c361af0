//! Is this pattern real? Significance tests for clusters, and for a signal over a background.
//!
//! | Question | One call | More control |
//! |---|---|---|
//! | Are these clusters really there? | [`clusters`] | [`sigclust`], [`relfit`], [`gmm`] |
//! | Is there something that the background does not explain, and what is it? | [`search`] | [`classtest`], [`activesub`] |
//! | Is there a resonance in this one sample, and where? | [`search_resonance`] | [`ResonanceSearch`] |
//!
//! All take [`Data`]: a checked matrix with one observation in each row.
//!
//! ```
//! use sigtest::gmm::Mixture;
//!
//! let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [6.0, 0.0]], 1.0)?.sample(200, 1)?;
//! assert!(sigtest::clusters(&x)?.count() >= 2);
//!
//! let background = Mixture::spherical(&[1.0], &[[0.0; 3]], 1.0)?.sample(2000, 2)?;
//! let experimental = Mixture::spherical(&[0.9, 0.1], &[[0.0; 3], [0.0, 3.0, 0.0]], 1.0)?.sample(2000, 3)?;
//! let findings = sigtest::search(&background, &experimental)?;
//! assert!(findings.p_value() < 0.001);
//! assert_eq!(findings.explanation().unwrap().ranking()[0].column, 1);
//! # Ok::<(), sigtest::Error>(())
//! ```
//!
//! # What every method shares
//!
//! - A settings value with good defaults, then `fit` or `test`, then a result that owns its data.
//! - A test's result dereferences to its [`Evidence`]: the statistic, the p-value, its logarithm, the
//!   significance in sigmas, and how it was calibrated.
//! - A result prints as text, has a [`Plot`], and shows both in an evcxr notebook.
//! - One seed determines the result, bit for bit, on any number of threads. Work runs on the
//!   caller's rayon pool, and a [`Monitor`] reports progress or cancels it.
//! - Row weights are applied or rejected, never ignored. Bad input gives an [`Error`], never a panic.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `csv` | yes | `Csv`, `Data::from_csv`, CSV output, and `io` for text and Matrix Market files |
//! | `parquet`, `root`, `npy`, `xlsx`, `hdf5` | no | That format in `io`; `formats` enables them all |
//! | `plot` | yes | SVG for every [`Plot`] |
//! | `serde` | no | `store`, which saves and loads models and results |
//! | `ndarray` | no | `Data::from_array` and `Data::to_array` |
//! | `smartcore` | no | smartcore's forest and logistic regression as classifiers |
//! | `progress` | no | `Monitor::bar` |

#[cfg(feature = "serde")]
mod format_v1;
mod investigation;
mod resonance;

pub use gmm::Clustering;
pub use investigation::{ColumnBounds, ExcessRegion, Findings, Investigation};
pub use resonance::{Resonance, ResonanceSearch, WindowTest};
pub use sigtest_core::internal::common::*;
pub use sigtest_core::nalgebra;
pub use sigtest_counts as counts;
#[cfg(feature = "csv")]
pub use sigtest_io as io;
pub use {activesub, classtest, gmm, relfit, sigclust};

/// The types that most programs use.
pub mod prelude {
    #[cfg(feature = "csv")]
    pub use crate::Csv;
    pub use crate::activesub::ActiveSubspace;
    pub use crate::classtest::{Search, SemiSupervised, Supervised};
    pub use crate::gmm::{Covariance, Em, Mixture};
    pub use crate::relfit::{Rift, Sequential};
    pub use crate::sigclust::SigClust;
    pub use crate::{Data, Investigation, Monitor};
}

/// Finds the groups of any shape that valleys in the density separate at the 5% level, and labels
/// every row. The result also has the Gaussian components inside them.
///
/// This is [`sigclust::Hierarchical`] with its defaults, which states the assumptions.
///
/// # Errors
/// If there are fewer than 6 rows, they have weights, or no column varies.
#[doc(alias("shc", "significance_clustering"))]
pub fn clusters(x: &Data) -> Result<Clustering> {
    sigclust::Hierarchical::new().fit(x)
}

/// Tests `experimental` for any difference from `background`, and explains a detection.
///
/// This is [`Investigation`] with its defaults.
///
/// # Errors
/// If a sample has fewer than 4 rows, or the columns differ.
#[doc(alias("anomaly_detection", "two_sample_test"))]
pub fn search(background: &Data, experimental: &Data) -> Result<Findings> {
    Investigation::new().run(background, experimental)
}

/// Scans windows of `column`, such as a mass, for events whose other columns the sidebands do not
/// explain. The result has each window's local p-value and the global p-value of the scan.
///
/// This is [`ResonanceSearch`] with its defaults.
///
/// # Errors
/// If there is no such column or no other, or there are fewer than 400 rows.
#[doc(alias("bump_hunt", "CWoLa_hunting"))]
pub fn search_resonance(events: &Data, column: impl Into<Column>) -> Result<Resonance> {
    ResonanceSearch::new().run(events, column)
}
