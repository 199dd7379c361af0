//! Recognises a column whose values lie on a grid, and makes it continuous.

use rand::RngExt;
use sigtest_numerics::stats::{compute_quantile, compute_range, invert_normal_survival};

use crate::Seed;
use crate::data::jitter_ties;

/// A column with at most this many values is a score or a category.
const MAX_ORDINAL_LEVEL_COUNT: usize = 10;
/// Neighbouring steps of a grid differ by at most this factor, also on a log scale of counts.
const MAX_STEP_RATIO: f64 = 1.8;
/// The fraction of rows between such steps. It is 0.29 for continuous values.
const MIN_REGULAR_FRACTION: f64 = 0.6;

/// The distinct values of a column in increasing order, with their frequencies.
pub(super) struct Levels {
    values: Vec<f64>,
    frequencies: Vec<f64>,
    row_count: usize,
}

impl Levels {
    pub fn new(column: &[f64]) -> Self {
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (values, frequencies) =
            sorted.chunk_by(|a, b| a == b).map(|ties| (ties[0], ties.len() as f64)).unzip();
        Self { values, frequencies, row_count: column.len() }
    }

    pub fn count_levels(&self) -> usize {
        self.values.len()
    }

    pub fn has_ties(&self) -> bool {
        self.count_levels() < self.row_count
    }

    /// The probability that two distinct rows have the same value.
    pub fn compute_tie_probability(&self) -> f64 {
        let tie_count: f64 = self.frequencies.iter().map(|count| count * (count - 1.0)).sum();
        tie_count / (self.row_count as f64 * (self.row_count - 1) as f64)
    }

    pub fn get_value(&self, level: usize) -> f64 {
        self.values[level]
    }

    pub fn find_level(&self, value: f64) -> usize {
        self.values.partition_point(|&level| level < value)
    }

    pub fn iter_steps(&self) -> impl Iterator<Item = f64> {
        self.values.array_windows().map(|[low, high]| high - low)
    }

    pub fn get_median_step(&self) -> f64 {
        compute_quantile(&mut self.iter_steps().collect::<Vec<_>>(), 0.5)
    }

    /// Whether the column has ties that are due to counting or rounding.
    pub fn is_grid(&self) -> bool {
        if self.count_levels() < 2 || !self.has_ties() {
            return false;
        }
        let interior = self.values.array_windows().zip(self.frequencies.iter().skip(1));
        let (mut regular_total, mut interior_total) = (0.0, 0.0);
        for ([low, value, high], frequency) in interior {
            let ratio: f64 = (high - value) / (value - low);
            interior_total += frequency;
            regular_total += frequency * f64::from(ratio.max(ratio.recip()) <= MAX_STEP_RATIO);
        }
        self.count_levels() <= MAX_ORDINAL_LEVEL_COUNT
            || regular_total >= MIN_REGULAR_FRACTION * interior_total
    }

    /// Replaces each of `values` by a draw from the interval that its level stands for.
    ///
    /// An ordinal column with one mode becomes the latent Gaussian of a probit model, so that the
    /// frequencies of its few levels are no evidence. In any other, ties are spread uniformly.
    pub fn dequantise_values(&self, values: &mut [f64], seed: Seed) {
        let mut rng = seed.stream();
        if self.count_levels() > MAX_ORDINAL_LEVEL_COUNT || self.is_multimodal() {
            return jitter_ties(values, |_, _| rng.random());
        }
        let row_count = self.row_count as f64;
        let mut cumulative = vec![0.0];
        for frequency in &self.frequencies {
            cumulative.push(cumulative[cumulative.len() - 1] + frequency / row_count);
        }
        let get_quantile =
            |probability: f64| -invert_normal_survival(probability.clamp(1e-12, 1.0 - 1e-12));
        let get_density = |level: usize| {
            (-0.5 * get_quantile(cumulative[level]).powi(2)).exp() / std::f64::consts::TAU.sqrt()
        };
        // Regressing the levels on their latent means keeps the column's units, so that a model of
        // the result also applies to the original values.
        let mean = values.iter().sum::<f64>() / row_count;
        let (mut covariance, mut variance) = (0.0, 0.0);
        for (level, (value, frequency)) in self.values.iter().zip(&self.frequencies).enumerate() {
            let latent_mean = (get_density(level) - get_density(level + 1)) * row_count / frequency;
            covariance += frequency * latent_mean * (value - mean);
            variance += frequency * latent_mean * latent_mean;
        }
        for value in values {
            let level = self.find_level(*value);
            let width = cumulative[level + 1] - cumulative[level];
            let latent = get_quantile(cumulative[level] + width * rng.random::<f64>());
            *value = mean + covariance / variance * latent;
        }
    }

    /// Whether the grid has a gap, or a level is clearly rarer than one on each side of it.
    fn is_multimodal(&self) -> bool {
        const MIN_GAP_STEPS: f64 = 2.5;
        const MIN_DEFICIT_Z: f64 = 3.0;
        // The end levels of a scale also collect the tails, which alone gives a shallow deficit.
        const MAX_DEFICIT_RATIO: f64 = 0.65;
        let [min_step, max_step] = compute_range(self.iter_steps());
        let get_max = |frequencies: &[f64]| compute_range(frequencies.iter().copied())[1];
        let has_deficit = |level: usize| {
            let (below, rest) = self.frequencies.split_at(level);
            let peak = get_max(below).min(get_max(&rest[1..]));
            let variance = MAX_DEFICIT_RATIO * (peak + rest[0]);
            MAX_DEFICIT_RATIO * peak - rest[0] > MIN_DEFICIT_Z * variance.sqrt()
        };
        max_step > MIN_GAP_STEPS * min_step || (1..self.count_levels() - 1).any(has_deficit)
    }
}
