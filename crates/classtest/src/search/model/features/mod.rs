//! Feature maps: functions of a row that are chosen independently of the labels.

pub(crate) mod kernels;
pub(crate) mod low_density;
pub(crate) mod monomials;
pub(crate) mod tails;

use kernels::GaussianKernels;
use low_density::LowDensityFeatures;
use monomials::Monomials;

/// The number of rows whose features are computed together, so that they stay in cache.
pub(crate) const BLOCK_ROW_COUNT: usize = 128;

/// Writes the features of row-major points, with each output row padded to a multiple of `PANEL`.
pub(crate) type FeatureMap<'a> = Box<dyn Fn(&[f32], &mut Vec<f32>) + Sync + 'a>;

#[derive(Clone, Debug)]
pub(crate) enum Features {
    Monomials(Monomials),
    Kernels(GaussianKernels),
    TailIndicators,
    LowDensity(LowDensityFeatures),
}

impl Features {
    pub fn count_features(&self, column_count: usize) -> usize {
        match self {
            Self::Monomials(monomials) => monomials.terms.len(),
            Self::Kernels(kernels) => kernels.centres.len() / column_count,
            Self::TailIndicators => tails::count_features(column_count),
            Self::LowDensity(_) => low_density::FEATURE_COUNT,
        }
    }

    pub fn build_map(&self, column_count: usize) -> FeatureMap<'_> {
        match self {
            Self::Monomials(monomials) => Box::new(monomials.build_map(column_count)),
            Self::Kernels(kernels) => Box::new(kernels.build_map(column_count)),
            Self::TailIndicators => Box::new(tails::build_map(column_count)),
            Self::LowDensity(features) => Box::new(features.build_map(column_count)),
        }
    }
}
