//! The null distributions of the cluster index.

pub(crate) mod parametric;
pub(crate) mod rotation;

use sigtest_core::{Calibrated, MonteCarlo, Result, Seed};

pub use self::parametric::NullModel;
use crate::streams::NULL_SEARCH_STREAM;

/// The null distribution against which the cluster index is calibrated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Null {
    /// Rotations of the data. Exact for any one Gaussian, with no parameter to estimate.
    #[default]
    Rotation,
    /// A Gaussian with the sample eigenvalues. Very conservative with many columns.
    Sample,
    /// The same with each eigenvalue raised to at least the noise variance (Liu et al. 2008). Its
    /// type I error is far above the nominal level.
    HardThreshold,
    /// The same with the large eigenvalues also shrunk (Huang et al. 2015). R's default. It is meant
    /// for more columns than rows; with few columns its type I error can be far from the nominal level.
    SoftThreshold,
}

/// A split of the observed rows, and its calibration against a null.
pub(crate) struct CalibratedSplit {
    /// The statistics are 1 − index, so that larger is more extreme.
    pub calibrated: Calibrated,
    pub sides: Vec<bool>,
}

/// Generates data sets under a null hypothesis.
trait NullSampler: Sync {
    type Draw;

    fn sample_null(&self, seed: Seed) -> Result<Self::Draw>;
}

/// Calibrates `observed` jointly against draws from `sampler`. `compute_statistics` receives a draw and
/// the seed for the split search on it.
fn calibrate_statistics<S: NullSampler>(
    observed: &[f64],
    sampler: &S,
    monte_carlo: MonteCarlo,
    compute_statistics: impl Fn(&S::Draw, Seed) -> Vec<f64> + Sync,
) -> Result<Calibrated> {
    monte_carlo.joint(observed, |seed| {
        Ok(compute_statistics(&sampler.sample_null(seed)?, seed.child(NULL_SEARCH_STREAM)))
    })
}
