//! Ridge regression of the labels on features: the statistic of most members.
//!
//! For features Φ that do not depend on the centred labels y, the explained sum of squares is
//! y′Φ (Φ′Φ + g I)⁻¹ Φ′y. With W the inverse Cholesky factor of the penalised covariance, it is a
//! function of the whitened effects W Φ′y / √n. Refitting for a batch of permutations is therefore
//! one matrix product. With weights, the covariance weights each row by the variance of its y.

use std::ops::Range;

use nalgebra::DMatrix;
use sigtest_core::{Error, Result};
use sigtest_numerics::linalg::{
    PANEL_WIDTH, View, accumulate_products, as_view, compute_dot_product,
    factorise_cholesky_in_place, invert_lower_in_place, multiply_matrices,
};
use sigtest_numerics::parallel::{add_elementwise, fold_ranges};
use sigtest_numerics::simd::{Level, dispatch};
use sigtest_numerics::stats::compute_range;

use super::skewness::compute_skew_corrected_square;
use super::{MAX_MODEL_COUNT, MemberStatistic, compute_target_variance, write_row_targets};
use crate::search::model::Model;
use crate::search::model::features::monomials::Monomials;
use crate::search::model::features::{BLOCK_ROW_COUNT, Features};
use crate::search::model::linear::LinearModel;
use crate::search::sample::permutations::PermutationBatch;
use crate::search::sample::pooled::PooledSample;

/// The number of blocks that are summed in single precision before conversion to double.
const SINGLE_PRECISION_BLOCK_COUNT: usize = 8;
/// The largest group whose covariance is accumulated by diagonals rather than as a dense product.
const MAX_BANDED_GROUP_SIZE: usize = 8;
/// The maximum number of rows from which a dense covariance is estimated.
const MAX_COVARIANCE_ROW_COUNT: usize = 32_768;
/// A model keeps the groups whose statistic is at least this fraction of the maximum. Keeping only
/// the maximum would select arbitrarily among near ties.
const MIN_RELATIVE_GROUP_STATISTIC: f64 = 0.4;

/// How the effects of the features are reduced to one statistic.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FeatureAggregation {
    /// One regression on all features. `penalty` is a fraction of the mean feature variance.
    Joint { penalty: f64 },
    /// The maximum over regressions on disjoint groups of consecutive features.
    MaxGroup { group_size: usize },
    /// The maximum over single features of the excess in the experimental sample.
    MaxOneSided,
}

pub(crate) struct RidgeDesign {
    pub features: Features,
    pub aggregation: FeatureAggregation,
}

impl RidgeDesign {
    pub fn from_monomials(
        terms: impl Iterator<Item = [usize; 3]>,
        aggregation: FeatureAggregation,
    ) -> Self {
        Self { features: Features::Monomials(Monomials { terms: terms.collect() }), aggregation }
    }

    /// Returns the design of one linear regression on `columns`.
    pub fn from_columns(sample: &PooledSample, columns: &[usize]) -> Self {
        let constant = sample.column_count;
        let terms = columns.iter().map(|&column| [column, constant, constant]);
        Self::from_monomials(terms, FeatureAggregation::Joint { penalty: 0.01 })
    }
}

/// The matrix Φ, which is computed block by block and never stored.
pub(super) struct FeatureMatrix<'a> {
    sample: &'a PooledSample,
    features: Features,
    feature_count: usize,
    /// The length of a padded row.
    pub stride: usize,
}

pub(crate) struct Ridge<'a> {
    pub(super) matrix: FeatureMatrix<'a>,
    aggregation: FeatureAggregation,
    group_size: usize,
    pub(super) feature_means: Vec<f64>,
    /// For each group, the row-major inverse Cholesky factor of its penalised covariance.
    whiteners: Vec<f64>,
    /// Each feature's skewness times the asymmetry of the contrasts on its support. Empty unless
    /// `aggregation` is [`FeatureAggregation::MaxOneSided`].
    feature_skewnesses: Vec<f64>,
}

impl MemberStatistic for Ridge<'_> {
    fn compute_statistics(&self, batch: &PermutationBatch) -> Result<Vec<f64>> {
        let effects = self.compute_whitened_effects(
            batch.get_padded_count(),
            #[inline(always)]
            |row, output| batch.write_contrasts(row, output),
        );
        let label_sd = f64::from(self.matrix.sample.contrast_variance).sqrt();
        let maximise_over_groups = |effects| {
            compute_range(self.compute_group_statistics(effects, label_sd, label_sd.recip()))[1]
        };
        let columns = effects.as_slice().chunks_exact(self.matrix.feature_count);
        Ok(columns.take(batch.permutation_count).map(maximise_over_groups).collect())
    }

    fn fit_models(&self, target_vectors: &[Vec<f32>]) -> Result<Vec<Model>> {
        let effects = self.compute_whitened_effects(MAX_MODEL_COUNT, |row, output| {
            write_row_targets(target_vectors, row, output);
        });
        let columns = effects.as_slice().chunks_exact(self.matrix.feature_count);
        let pairs = columns.zip(target_vectors);
        Ok(pairs
            .map(|(effects, targets)| Model::Linear(self.fit_model(effects, targets)))
            .collect())
    }
}

impl<'a> Ridge<'a> {
    pub fn new(sample: &'a PooledSample, design: RidgeDesign) -> Result<Self> {
        let RidgeDesign { features, aggregation } = design;
        let feature_count = features.count_features(sample.column_count);
        let stride = feature_count.next_multiple_of(PANEL_WIDTH);
        let matrix = FeatureMatrix { sample, features, feature_count, stride };
        let (group_size, penalty) = match aggregation {
            FeatureAggregation::Joint { penalty } => (feature_count, penalty),
            FeatureAggregation::MaxGroup { group_size } => (group_size, 1e-3),
            FeatureAggregation::MaxOneSided => (1, 0.0),
        };
        let moments = FeatureMoments::new(&matrix, group_size);
        let mut whiteners = Vec::new();
        for group_start in (0..feature_count).step_by(group_size) {
            whiteners.extend(moments.compute_whitener(group_start, group_size, penalty)?);
        }
        let feature_skewnesses = match aggregation {
            FeatureAggregation::MaxOneSided => Vec::from_fn(feature_count, |feature| {
                moments.compute_third_central_moment(feature)
                    * whiteners[feature].powi(3)
                    * moments.compute_asymmetry(feature)
            }),
            _ => Vec::new(),
        };
        let feature_means = Vec::from_fn(feature_count, |feature| moments.get_mean(feature));
        Ok(Self { matrix, aggregation, group_size, feature_means, whiteners, feature_skewnesses })
    }

    /// Returns W. Requires [`FeatureAggregation::Joint`], which has a single group.
    pub(super) fn get_joint_whitener(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.group_size, self.group_size, &self.whiteners)
    }

    /// Returns W Φ′y / √n, with one column for each of the `vector_count` target vectors y.
    /// `write_targets(row, output)` writes the targets of one row.
    pub(super) fn compute_whitened_effects(
        &self,
        vector_count: usize,
        write_targets: impl Fn(usize, &mut [f32]) + Sync,
    ) -> DMatrix<f64> {
        let FeatureMatrix { sample, feature_count, stride, .. } = self.matrix;
        let group_size = self.group_size;
        let accumulate_block = |first_row: usize, features: &[f32], sums: &mut [f32]| {
            let mut targets = vec![0.0; features.len() / stride * vector_count];
            dispatch!(Level::new(), _simd => {
                for (offset, output) in targets.chunks_exact_mut(vector_count).enumerate() {
                    write_targets(first_row + offset, output);
                }
            });
            accumulate_products(&targets, vector_count, features, stride, sums);
        };
        let sums = self.matrix.sum_blocks(sample.row_count(), vector_count, accumulate_block);
        let effects = if group_size == feature_count {
            let sums =
                DMatrix::from_vec(stride, vector_count, sums).resize_vertically(group_size, 0.0);
            let whitener = View::from_slice_with_strides(
                &self.whiteners,
                group_size,
                group_size,
                group_size,
                1,
            );
            multiply_matrices(whitener, as_view(&sums))
        } else {
            DMatrix::from_fn(feature_count, vector_count, |feature, vector| {
                let group_start = feature - feature % group_size;
                let whitener_row = &self.whiteners[feature * group_size..][..group_size];
                compute_dot_product(whitener_row, &sums[vector * stride + group_start..])
            })
        };
        effects / (sample.row_count() as f64).sqrt()
    }

    /// Returns the statistic of each group, given the whitened `effects` of one target vector.
    /// `skewness_scale` is 1 / `target_sd`, or 0 for no skewness correction.
    fn compute_group_statistics(
        &self,
        effects: &[f64],
        target_sd: f64,
        skewness_scale: f64,
    ) -> Vec<f64> {
        match self.aggregation {
            // The log Bayes factor behaves like the sum of squares for many small effects, and like
            // the largest square for a few large ones.
            FeatureAggregation::Joint { .. } => {
                let posteriors = effects.iter().map(|effect| SpikeAndSlab::new(effect / target_sd));
                vec![posteriors.map(|posterior| posterior.log_bayes_factor).sum()]
            }
            FeatureAggregation::MaxGroup { group_size } => effects
                .chunks_exact(group_size)
                .map(|group| compute_dot_product(group, group) / (target_sd * target_sd))
                .collect(),
            FeatureAggregation::MaxOneSided => {
                let scale = skewness_scale / (self.matrix.sample.row_count() as f64).sqrt();
                let compute_statistic = |(effect, feature_skewness): (&f64, &f64)| {
                    let skewness = (feature_skewness * scale).max(0.0) as f32;
                    f64::from(compute_skew_corrected_square((effect / target_sd) as f32, skewness))
                };
                effects.iter().zip(&self.feature_skewnesses).map(compute_statistic).collect()
            }
        }
    }

    /// Shrinks or selects the whitened `effects` of `targets`, and converts them to coefficients.
    fn fit_model(&self, effects: &[f64], targets: &[f32]) -> LinearModel {
        let mut effects = effects.to_vec();
        if let FeatureAggregation::Joint { .. } = self.aggregation {
            let target_sd = f64::from(compute_target_variance(targets)).sqrt();
            for effect in &mut effects {
                *effect *= SpikeAndSlab::new(*effect / target_sd).inclusion_probability;
            }
        }
        let group_statistics = self.compute_group_statistics(&effects, 1.0, 0.0);
        let max_statistic = compute_range(group_statistics.iter().copied())[1].max(0.0);
        let threshold = MIN_RELATIVE_GROUP_STATISTIC * max_statistic;
        let group_size = self.group_size;
        let scale = (self.matrix.sample.row_count() as f64).sqrt().recip();
        let coefficients = Vec::from_fn(self.matrix.feature_count, |feature| {
            let offset = feature % group_size;
            let group = feature - offset..feature - offset + group_size;
            let total: f64 =
                group.map(|row| self.whiteners[row * group_size + offset] * effects[row]).sum();
            if group_statistics[feature / group_size] >= threshold { scale * total } else { 0.0 }
        });
        LinearModel {
            features: self.matrix.features.clone(),
            intercept: -compute_dot_product(&coefficients, &self.feature_means),
            coefficients,
        }
    }
}

/// The posterior of one whitened effect, under a prior in which only some effects are non-zero.
struct SpikeAndSlab {
    /// Up to an additive constant.
    log_bayes_factor: f64,
    /// The probability that the effect is non-zero.
    inclusion_probability: f64,
}

impl SpikeAndSlab {
    fn new(z_score: f64) -> Self {
        const PRIOR_ODDS: f64 = 0.2;
        let log_likelihood_ratio = z_score * z_score / 3.0;
        let normaliser = PRIOR_ODDS + (-log_likelihood_ratio).exp();
        Self {
            log_bayes_factor: log_likelihood_ratio + normaliser.ln(),
            inclusion_probability: PRIOR_ODDS / normaliser,
        }
    }
}

impl FeatureMatrix<'_> {
    /// Accumulates `output_row_count × stride` sums over blocks of the first `row_count` rows, by
    /// calling `accumulate_block(first_row, features, sums)`.
    pub fn sum_blocks(
        &self,
        row_count: usize,
        output_row_count: usize,
        accumulate_block: impl Fn(usize, &[f32], &mut [f32]) + Sync,
    ) -> Vec<f64> {
        let map_features = self.features.build_map(self.sample.column_count);
        let sum_range = |blocks: Range<usize>| {
            let mut features = Vec::new();
            let mut sums = vec![0.0; output_row_count * self.stride];
            for first_row in blocks.map(|block| block * BLOCK_ROW_COUNT) {
                let rows = first_row..row_count.min(first_row + BLOCK_ROW_COUNT);
                map_features(self.sample.get_points(rows), &mut features);
                accumulate_block(first_row, &features, &mut sums);
            }
            sums.into_iter().map(f64::from).collect()
        };
        let blocks = 0..row_count.div_ceil(BLOCK_ROW_COUNT);
        fold_ranges(blocks, SINGLE_PRECISION_BLOCK_COUNT, &sum_range, &add_elementwise)
    }
}

/// The raw moments of the features, up to the third.
struct FeatureMoments {
    /// Rows of length `stride`: `product_row_count` rows of products, then the sums of the features,
    /// of their cubes, and of their cubes times the asymmetry of the row's contrast.
    sums: Vec<f64>,
    stride: usize,
    product_row_count: usize,
    /// If false, the product of features j and j + r is in row r and column j.
    is_dense: bool,
    /// The sum of the rows' relative variances.
    total_variance: f64,
}

impl FeatureMoments {
    fn new(matrix: &FeatureMatrix, group_size: usize) -> Self {
        let stride = matrix.stride;
        let is_dense = group_size > MAX_BANDED_GROUP_SIZE;
        let max_row_count = if is_dense { MAX_COVARIANCE_ROW_COUNT } else { usize::MAX };
        let row_count = matrix.sample.row_count().min(max_row_count);
        let product_row_count = if is_dense { stride } else { group_size };
        let sample = matrix.sample;
        let sums = matrix.sum_blocks(row_count, product_row_count + 3, |first_row, features, sums| {
            let (products, power_sums) = sums.split_at_mut(product_row_count * stride);
            let mut weighted_features = features.to_vec();
            for (row, values) in (first_row..).zip(weighted_features.chunks_exact_mut(stride)) {
                let variance = sample.get_relative_variance(row);
                values.iter_mut().for_each(|value| *value *= variance);
            }
            let lagged_products = if is_dense {
                accumulate_products(&weighted_features, stride, features, stride, products);
                &mut []
            } else {
                products
            };
            let rows = weighted_features.chunks_exact(stride).zip(features.chunks_exact(stride));
            dispatch!(Level::new(), _simd => {
                for (row, (weighted, values)) in (first_row..).zip(rows) {
                    let asymmetry = sample.get_asymmetry(row);
                    accumulate_moments(weighted, values, asymmetry, lagged_products, power_sums);
                }
            });
        });
        let total_variance =
            (0..row_count).map(|row| f64::from(sample.get_relative_variance(row))).sum();
        Self { sums, stride, product_row_count, is_dense, total_variance }
    }

    fn get_raw_moment(&self, row: usize, feature: usize) -> f64 {
        self.sums[row * self.stride + feature] / self.total_variance
    }

    /// Returns the mean asymmetry of the contrasts where a non-negative feature is large.
    fn compute_asymmetry(&self, feature: usize) -> f64 {
        self.get_raw_moment(self.product_row_count + 2, feature)
            / (self.get_raw_moment(self.product_row_count + 1, feature) + 1e-300)
    }

    fn get_mean(&self, feature: usize) -> f64 {
        self.get_raw_moment(self.product_row_count, feature)
    }

    /// Requires `row >= column`, with both features in the same group.
    fn compute_covariance(&self, row: usize, column: usize) -> f64 {
        let product_row = if self.is_dense { row } else { row - column };
        self.get_raw_moment(product_row, column) - self.get_mean(row) * self.get_mean(column)
    }

    fn compute_variance(&self, feature: usize) -> f64 {
        self.compute_covariance(feature, feature)
    }

    fn compute_third_central_moment(&self, feature: usize) -> f64 {
        let mean = self.get_mean(feature);
        self.get_raw_moment(self.product_row_count + 1, feature)
            - 3.0 * mean * self.compute_variance(feature)
            - mean.powi(3)
    }

    /// Returns the row-major inverse Cholesky factor of one group's penalised covariance.
    fn compute_whitener(
        &self,
        group_start: usize,
        group_size: usize,
        penalty: f64,
    ) -> Result<Vec<f64>> {
        let group = group_start..group_start + group_size;
        let variances = group.clone().map(|feature| self.compute_variance(feature));
        let mean_variance = variances.sum::<f64>() / group_size as f64;
        // The margin keeps the matrix positive definite despite single-precision sums. A larger one is
        // needed if the features vary only on rows of negligible weight.
        for relative_margin in [1e-4, 1e-2] {
            let mut factor = vec![0.0; group_size * group_size];
            for (row, feature) in group.clone().enumerate() {
                for column in 0..=row {
                    factor[row * group_size + column] =
                        self.compute_covariance(feature, group_start + column);
                }
                let rounding_margin = relative_margin
                    * (self.compute_variance(feature) + self.get_mean(feature).powi(2));
                factor[row * group_size + row] += penalty * mean_variance + rounding_margin + 1e-12;
            }
            if factorise_cholesky_in_place(&mut factor, group_size) {
                invert_lower_in_place(&mut factor, group_size);
                return Ok(factor);
            }
        }
        Err(Error::NoConvergence { what: "the ridge regression" })
    }
}

/// Adds one row to the three rows of `power_sums`, and its products of features j and j + r to row r
/// of `lagged_products`. `weighted` is `values` times the row's relative variance.
#[inline(always)]
fn accumulate_moments(
    weighted: &[f32],
    values: &[f32],
    asymmetry: f32,
    lagged_products: &mut [f32],
    power_sums: &mut [f32],
) {
    let stride = values.len();
    let (sums, cubes) = power_sums.split_at_mut(stride);
    let (cubes, asymmetric_cubes) = cubes.split_at_mut(stride);
    let outputs = sums.iter_mut().zip(cubes).zip(asymmetric_cubes);
    for (((sum, cube), asymmetric_cube), (weighted, value)) in
        outputs.zip(weighted.iter().zip(values))
    {
        *sum += weighted;
        *cube += weighted * value * value;
        *asymmetric_cube += asymmetry * weighted * value * value;
    }
    for (lag, products) in lagged_products.chunks_exact_mut(stride).enumerate() {
        for ((product, left), right) in products.iter_mut().zip(weighted).zip(&values[lag..]) {
            *product += left * right;
        }
    }
}
