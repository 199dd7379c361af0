//! Both samples pooled, in random order, as normal scores.

use std::ops::Range;

use rayon::prelude::*;
use sigtest_core::{Data, Result, Seed, check};

use super::normal_scores::{ColumnFit, NormalScores, find_quantile_bin, fit_column};
use crate::samples::has_unequal_weights;
use crate::weighted::{WeightedNull, WeightedRow};

/// The child of the row order's seed that imputes the weights.
const IMPUTATION_STREAM: usize = 0;

/// The input of every member. `points` and `quantile_bins` do not depend on the labels.
pub(crate) struct PooledSample {
    pub normal_scores: NormalScores,
    /// The number of varying columns. If there is none, it is 1 and `points` is a column of zeros,
    /// in which no member can find a difference.
    pub column_count: usize,
    /// Row-major normal scores.
    pub points: Vec<f32>,
    /// The quantile bin of each normal score, indexed by column and then by row.
    pub quantile_bins: Vec<Vec<u8>>,
    /// Each row's index in the concatenation of the background and the experimental sample.
    pub source_indices: Vec<usize>,
    pub background_row_count: usize,
    /// `None` if the weights within each sample are equal, so that the rows are exchangeable.
    pub weighted_null: Option<WeightedNull>,
    /// The null variance of a row's contrast, averaged over the rows.
    pub contrast_variance: f32,
    /// The summed third moments of the contrasts, divided by their summed variances.
    pub contrast_asymmetry: f32,
}

impl PooledSample {
    pub fn new(background: &Data, experimental: &Data, seed: Seed) -> Result<Self> {
        let row_count = background.rows() + experimental.rows();
        let what = "the total row count of `background` and `experimental`";
        check::size(what, row_count as f64, 1e9, "test a subsample")?;
        let source_indices = seed.permutation(row_count);

        let fit_pooled_column = |column: usize| {
            let rows = background.iter_rows().chain(experimental.iter_rows());
            let values: Vec<f64> = rows.map(|row| row[column]).collect();
            let ColumnFit { steps, step_indices } = fit_column(&values);
            (steps, step_indices)
        };
        let (steps, step_indices): (Vec<_>, Vec<_>) =
            (0..background.columns()).into_par_iter().map(fit_pooled_column).unzip();
        let column_names = background.column_names().or(experimental.column_names());
        let normal_scores =
            NormalScores { column_names: column_names.map(<[String]>::to_vec), steps };
        let varying_columns = normal_scores.find_varying_columns();
        let column_count = normal_scores.count_point_columns();

        let mut points = vec![0.0; row_count * column_count];
        let rows = points.par_chunks_mut(column_count).zip(&source_indices).with_min_len(1024);
        rows.for_each(|(point, &source_index)| {
            for (score, &column) in point.iter_mut().zip(&varying_columns) {
                let step_index = usize::from(step_indices[column][source_index]);
                *score = normal_scores.steps[column][step_index].score;
            }
        });

        let quantise_column = |&column: &usize| {
            let steps = normal_scores.steps[column].iter();
            let step_bins: Vec<u8> = steps.map(|step| find_quantile_bin(step.score)).collect();
            let get_bin = |&row: &usize| step_bins[usize::from(step_indices[column][row])];
            source_indices.iter().map(get_bin).collect()
        };
        let mut quantile_bins: Vec<Vec<u8>> =
            varying_columns.par_iter().map(quantise_column).collect();
        quantile_bins.resize(column_count, vec![0; row_count]);

        let fraction = experimental.rows() as f32 / row_count as f32;
        let mut sample = Self {
            normal_scores,
            column_count,
            points,
            quantile_bins,
            source_indices,
            background_row_count: background.rows(),
            weighted_null: None,
            contrast_variance: fraction * (1.0 - fraction),
            contrast_asymmetry: 1.0 - 2.0 * fraction,
        };
        if has_unequal_weights(background.weights()) || has_unequal_weights(experimental.weights())
        {
            sample.set_weights([background, experimental], seed.child(IMPUTATION_STREAM));
        }
        Ok(sample)
    }

    fn set_weights(&mut self, samples: [&Data; 2], seed: Seed) {
        let totals = samples.map(Data::total_weight);
        let rows = Vec::from_fn(self.row_count(), |row| {
            let is_experimental = self.is_experimental(row);
            let index = usize::from(is_experimental);
            let source_row = self.source_indices[row] - index * self.background_row_count;
            WeightedRow {
                is_experimental,
                weight: samples[index].weight(source_row) / totals[index],
            }
        });
        // At this total, equal weights give the centred labels of a permutation.
        let total_weight = f64::from(self.contrast_variance) * rows.len() as f64;
        let null = WeightedNull::new(&rows, &self.points, total_weight, seed);
        let [mut variance_sum, mut third_moment_sum] = [0.0; 2];
        for states in &null.states {
            variance_sum += f64::from(states.get_variance());
            third_moment_sum += f64::from(states.get_variance() * states.get_asymmetry());
        }
        self.contrast_variance = (variance_sum / rows.len() as f64) as f32;
        self.contrast_asymmetry = (third_moment_sum / variance_sum) as f32;
        self.weighted_null = Some(null);
    }

    pub fn row_count(&self) -> usize {
        self.source_indices.len()
    }

    pub fn get_points(&self, rows: Range<usize>) -> &[f32] {
        &self.points[rows.start * self.column_count..rows.end * self.column_count]
    }

    /// Returns up to `max_row_count` rows. The row order is random, so they are a random subsample
    /// that is independent of the labels.
    pub fn get_subsample(&self, max_row_count: usize) -> &[f32] {
        self.get_points(0..self.row_count().min(max_row_count))
    }

    pub fn is_experimental(&self, row: usize) -> bool {
        self.source_indices[row] >= self.background_row_count
    }

    /// Returns the null variance of the contrast of `row`, relative to the mean over the rows.
    #[inline(always)]
    pub fn get_relative_variance(&self, row: usize) -> f32 {
        let null = self.weighted_null.as_ref();
        null.map_or(1.0, |null| null.states[row].get_variance() / self.contrast_variance)
    }

    /// Returns the third moment of the contrast of `row` divided by its variance.
    #[inline(always)]
    pub fn get_asymmetry(&self, row: usize) -> f32 {
        let null = self.weighted_null.as_ref();
        null.map_or(self.contrast_asymmetry, |null| null.states[row].get_asymmetry())
    }

    /// Returns the observed class of `row`. It differs from its sample if its weight is negative.
    fn is_positive(&self, row: usize) -> bool {
        let null = self.weighted_null.as_ref();
        null.map_or_else(|| self.is_experimental(row), |null| null.observed_labels[row])
    }

    /// Returns the regression target of each row: its observed contrast, or 0 in `held_out_rows`,
    /// with each class rescaled so that they sum to 0.
    pub fn compute_targets(&self, held_out_rows: Range<usize>) -> Vec<f32> {
        let get_training_weight = |row: usize| match &self.weighted_null {
            _ if held_out_rows.contains(&row) => 0.0,
            Some(null) => f64::from(null.states[row].get_contrast(self.is_positive(row)).abs()),
            None => 1.0,
        };
        let mut class_totals = [1e-300; 2];
        for row in 0..self.row_count() {
            class_totals[usize::from(self.is_positive(row))] += get_training_weight(row);
        }
        let [negative_total, positive_total] = class_totals;
        Vec::from_fn(self.row_count(), |row| {
            let signed_total = if self.is_positive(row) { positive_total } else { -negative_total };
            (get_training_weight(row) / signed_total * self.row_count() as f64) as f32
        })
    }
}
