//! The difference between the samples' mean held-out values, and its null distributions.
//!
//! Every held-out statistic is a function of the experimental values and the background mean, so
//! resampling never calls the classifier again.

use rand::RngExt;
use sigtest_core::{Result, Seed, check, choose};
use sigtest_numerics::stats::{compute_mean, compute_variance};

use crate::Scores;
use crate::weighted::{MIN_EFFECTIVE_SIZE, WeightedNull, WeightedRow, compute_normal_scores};

/// The weights are imputed identically for every seed, so that the asymptotic test needs none.
const IMPUTATION_SEED: u64 = 0x5851_f42d_4c95_7f2d;

/// One value for each held-out row, to be compared in mean between the samples.
pub(crate) struct MeanDifferenceTest<'a> {
    /// Supplies the sample sizes and the background weights.
    scores: &'a Scores,
    /// The background values followed by the experimental values.
    values: Vec<f64>,
    /// The weighted mean of the background values.
    background_mean: f64,
    weighted_null: Option<WeightedNull>,
}

/// The inputs of a held-out statistic, either observed or drawn under the null hypothesis.
pub(crate) struct ScoreResample {
    pub experimental: Vec<f64>,
    pub background_mean: f64,
}

impl ScoreResample {
    /// Returns the experimental mean minus the background mean.
    pub fn compute_mean_difference(&self) -> f64 {
        compute_mean(&self.experimental) - self.background_mean
    }
}

impl<'a> MeanDifferenceTest<'a> {
    /// `values` has one entry for each pooled row of `scores`.
    pub fn new(scores: &'a Scores, mut values: Vec<f64>) -> Result<Self> {
        round_to_exact_grid(&mut values);
        let background_values = &values[..scores.background.len()];
        let (background_mean, weighted_null) = match &scores.weights {
            Some(weights) => {
                // With this origin, the mean is exact if all values are equal.
                let terms = background_values.iter().zip(weights);
                let offset: f64 = terms.map(|(value, weight)| weight * (value - values[0])).sum();
                (values[0] + offset, Some(build_weighted_null(scores)?))
            }
            None => (compute_mean(background_values), None),
        };
        Ok(Self { scores, values, background_mean, weighted_null })
    }

    /// Returns the observed experimental values and background mean.
    pub fn get_observed_resample(&self) -> ScoreResample {
        let experimental = self.values[self.scores.background.len()..].into();
        ScoreResample { experimental, background_mean: self.background_mean }
    }

    /// Returns the observed difference of means. Without weights it is rounded exactly as a
    /// permuted difference is.
    pub fn compute_observed_difference(&self) -> f64 {
        if self.weighted_null.is_some() {
            return self.get_observed_resample().compute_mean_difference();
        }
        let background_count = self.scores.background.len();
        self.compute_difference((0..self.values.len()).map(|row| row >= background_count))
    }

    /// Returns the standard error of the difference under the null hypothesis. Without weights it
    /// is the standard deviation of the permutation distribution.
    pub fn compute_null_standard_error(&self) -> f64 {
        if self.values.iter().all(|&value| value == self.values[0]) {
            return 0.0;
        }
        let Some(null) = &self.weighted_null else {
            let sizes = [self.scores.background.len(), self.scores.experimental.len()];
            let reciprocal_sum: f64 = sizes.iter().map(|&size| (size as f64).recip()).sum();
            return (compute_variance(&self.values) * reciprocal_sum).sqrt();
        };
        let terms = null.states.iter().zip(&self.values).map(|(states, value)| {
            f64::from(states.get_variance()) * (value - self.background_mean).powi(2)
        });
        terms.sum::<f64>().sqrt()
    }

    /// Returns the difference of means after a random permutation of the labels, without allocating.
    pub fn sample_permuted_difference(&self, seed: Seed) -> f64 {
        self.compute_difference(self.permute_labels(seed))
    }

    /// Draws a null resample by permuting the labels.
    pub fn sample_permutation(&self, seed: Seed) -> ScoreResample {
        let experimental_count = self.scores.experimental.len();
        // Every value is written, and kept only if its label is set, so the loop has no branch.
        let mut experimental = vec![0.0; experimental_count + 1];
        let mut next_index = 0;
        for (is_experimental, &value) in self.permute_labels(seed).zip(&self.values) {
            experimental[next_index] = value;
            next_index += usize::from(is_experimental);
        }
        experimental.truncate(experimental_count);
        let background_sum = self.values.iter().sum::<f64>() - experimental.iter().sum::<f64>();
        let background_mean = background_sum / self.scores.background.len() as f64;
        ScoreResample { experimental, background_mean }
    }

    /// Draws a null resample by sampling both samples with replacement from the pooled values,
    /// or from the [`WeightedNull`] if there are weights.
    pub fn sample_bootstrap(&self, seed: Seed) -> ScoreResample {
        if let Some(null) = &self.weighted_null {
            return self.sample_weighted_permutation(null, seed);
        }
        let background_count = self.scores.background.len();
        let mut rng = seed.stream();
        let mut sample_pooled = |_| self.values[rng.random_range(0..self.values.len())];
        let experimental = Vec::from_fn(self.scores.experimental.len(), &mut sample_pooled);
        let background_sum: f64 = (0..background_count).map(sample_pooled).sum();
        ScoreResample { experimental, background_mean: background_sum / background_count as f64 }
    }

    fn sample_weighted_permutation(&self, null: &WeightedNull, seed: Seed) -> ScoreResample {
        let mut experimental = Vec::new();
        // Summing only the changes keeps ties with the observed difference exact.
        let mut difference = self.compute_observed_difference();
        for (row, label) in null.sample_labels(seed).into_iter().enumerate() {
            let (states, value) = (null.states[row], self.values[row]);
            let change =
                states.get_contrast(label) - states.get_contrast(null.observed_labels[row]);
            // Centring the values removes the total of the contrasts.
            difference += f64::from(change) * (value - self.background_mean);
            if states.is_experimental(label) {
                experimental.push(value);
            }
        }
        if experimental.is_empty() {
            experimental.push(self.background_mean);
        }
        ScoreResample { background_mean: compute_mean(&experimental) - difference, experimental }
    }

    /// Returns the unweighted difference of means, where `labels` marks the experimental rows.
    fn compute_difference(&self, labels: impl Iterator<Item = bool>) -> f64 {
        let mut pooled_sum = 0.0;
        let mut experimental_sum = 0.0;
        for (is_experimental, &value) in labels.zip(&self.values) {
            // A branch would be mispredicted half the time, and only integers have a branchless select.
            let selected_bits =
                std::hint::select_unpredictable(is_experimental, value.to_bits(), 0);
            pooled_sum += value;
            experimental_sum += f64::from_bits(selected_bits);
        }
        experimental_sum / self.scores.experimental.len() as f64
            - (pooled_sum - experimental_sum) / self.scores.background.len() as f64
    }

    fn permute_labels(&self, seed: Seed) -> impl Iterator<Item = bool> {
        choose(self.values.len(), self.scores.experimental.len(), seed.stream())
    }
}

/// Models the weights as a function of the classifier's score and, if known, of their trend in the columns.
fn build_weighted_null(scores: &Scores) -> Result<WeightedNull> {
    let what = "the weighted held-out `background` (in effective rows)";
    check::rows(what, MIN_EFFECTIVE_SIZE, scores.compute_effective_size() as usize)?;
    let pooled_scores = scores.concatenate_samples();
    let row_count = pooled_scores.len();
    let mut points = compute_normal_scores(&pooled_scores);
    if let Some(log_weights) = &scores.predicted_log_weights {
        points = points
            .into_iter()
            .zip(log_weights)
            .flat_map(|(score, &log_weight)| [score, log_weight as f32])
            .collect();
    }
    let rows = Vec::from_fn(row_count, |row| {
        if row < scores.background.len() {
            WeightedRow { is_experimental: false, weight: scores.get_weight(row) }
        } else {
            WeightedRow {
                is_experimental: true,
                weight: (scores.experimental.len() as f64).recip(),
            }
        }
    });
    Ok(WeightedNull::new(&rows, &points, 1.0, Seed::new(IMPUTATION_SEED)))
}

/// Rounds `values` to a grid on which their sums are exact in any order, so that rounding errors
/// cannot break a tie between the observed statistic and a null statistic.
fn round_to_exact_grid(values: &mut [f64]) {
    let absolute_sum = values.iter().map(|value| value.abs()).sum::<f64>().max(1e-200);
    let spacing = (absolute_sum.log2().ceil() - 52.0).exp2();
    for value in values {
        *value = (*value / spacing).round() * spacing;
    }
}
