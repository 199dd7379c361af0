//! The null distribution of a contrast between weighted samples.
//!
//! Both samples are scaled to the same total weight. The *contrast* of a row is its weight in the
//! experimental sample, and minus its weight in the background. The rows with a positive contrast
//! form the *positive class*, which therefore includes the background rows with negative weights.
//! Under the null hypothesis the two classes have the same weighted distribution.
//!
//! 1. Each row has a magnitude in its own class. Impute the one that it would have in the other.
//! 2. Given both magnitudes, e if positive and b if negative, a row is positive with odds b / e.
//!    Its contrast then has mean 0 and variance e b.
//! 3. A null draw relabels the rows with these odds, conditional on the class sizes, and rescales
//!    the background so that the contrasts sum to 0. With negative weights the class sizes are
//!    random, so the labels are drawn independently.
//!
//! With equal weights this is a permutation of the labels. With a known weight function it is the
//! density-ratio permutation test of Bordino and Berrett (arXiv:2505.24529). The imputed magnitudes
//! affect only the null draws, never the observed contrast.

mod imputation;
mod trend;

use imputation::MagnitudeModel;
use rand::RngExt;
use sigtest_core::{Data, Result, Seed};
use sigtest_numerics::stats::{compute_weighted_midranks, invert_normal_survival};

/// The minimum effective size of a weighted sample from which its weights can be modelled.
pub(crate) const MIN_EFFECTIVE_SIZE: usize = 10;

/// One row of the pooled samples.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRow {
    pub is_experimental: bool,
    /// The row's weight as a fraction of its sample's total.
    pub weight: f64,
}

impl WeightedRow {
    fn get_contrast(self) -> f64 {
        if self.is_experimental { self.weight } else { -self.weight }
    }
}

/// The two values that the contrast of a row can take.
#[derive(Clone, Copy)]
pub(crate) struct RowStates {
    /// The contrast in the positive class.
    pub positive: f32,
    /// Minus the contrast in the negative class.
    pub negative: f32,
    /// The row's fraction of the observed background, in proportion to which the total is removed.
    pub background_fraction: f32,
    /// Whether the row is experimental in the negative and in the positive class. Negative weights
    /// put a row in the other sample's class.
    is_experimental_by_class: [bool; 2],
}

impl RowStates {
    /// Returns the contrast before the total is removed.
    pub fn get_contrast(self, is_positive: bool) -> f32 {
        if is_positive { self.positive } else { -self.negative }
    }

    pub fn is_experimental(self, is_positive: bool) -> bool {
        self.is_experimental_by_class[usize::from(is_positive)]
    }

    pub fn get_variance(self) -> f32 {
        self.positive * self.negative
    }

    /// Returns the third moment of the contrast divided by its variance.
    pub fn get_asymmetry(self) -> f32 {
        self.positive - self.negative
    }
}

pub(crate) struct WeightedNull {
    pub states: Vec<RowStates>,
    /// Whether each row is in the positive class.
    pub observed_labels: Vec<bool>,
    /// The size of the positive class, if the sampling design fixes it.
    positive_count: Option<usize>,
}

impl WeightedNull {
    /// `points` has the row-major normal scores of `rows`. Each sample is scaled to `total_weight`.
    pub fn new(rows: &[WeightedRow], points: &[f32], total_weight: f64, seed: Seed) -> Self {
        let column_count = points.len() / rows.len();
        let models = [-1.0, 1.0].map(|sign| {
            let magnitudes: Vec<f64> = rows.iter().map(|row| sign * row.get_contrast()).collect();
            MagnitudeModel::fit(points, column_count, &magnitudes)
        });
        let mut rng = seed.stream();
        let build_states = |(row, point): (&WeightedRow, &[f32])| {
            let contrast = row.get_contrast();
            let mut magnitudes = [contrast.abs(); 2];
            let mut is_experimental_by_class = [row.is_experimental; 2];
            let other_class = usize::from(contrast <= 0.0);
            let imputed = models[other_class].impute(point, rng.random());
            magnitudes[other_class] = imputed.magnitude;
            is_experimental_by_class[other_class] = rows[imputed.donor_row].is_experimental;
            let [negative, positive] =
                magnitudes.map(|magnitude| (total_weight * magnitude) as f32);
            RowStates {
                positive,
                negative,
                background_fraction: if row.is_experimental { 0.0 } else { row.weight as f32 },
                is_experimental_by_class,
            }
        };
        let states = rows.iter().zip(points.chunks_exact(column_count)).map(build_states).collect();
        let observed_labels: Vec<bool> = rows.iter().map(|row| row.get_contrast() > 0.0).collect();
        let positive_count = (rows.iter().all(|row| row.weight >= 0.0))
            .then(|| observed_labels.iter().filter(|&&label| label).count());
        Self { states, observed_labels, positive_count }
    }

    /// Returns the labels of one null draw.
    pub fn sample_labels(&self, seed: Seed) -> Vec<bool> {
        let mut rng = seed.stream();
        self.assign_labels(std::iter::repeat_with(|| rng.random()))
    }

    /// Returns the labels as a fixed function of one key in [0, 1) for each row, by Pareto sampling
    /// (Rosén 1997): the rows with the smallest ratio of the key's odds to their own are positive.
    pub fn assign_labels(&self, keys: impl Iterator<Item = f32>) -> Vec<bool> {
        let ratios = (self.states.iter().zip(keys))
            .map(|(states, key)| (key * states.positive + 1e-30) / ((1.0 - key) * states.negative));
        let Some(positive_count) = self.positive_count else {
            return ratios.map(|ratio| ratio < 1.0).collect();
        };
        // The bits of non-negative floats have their order, and the row index breaks ties.
        let mut ranks: Vec<u64> =
            (0..).zip(ratios).map(|(row, ratio)| u64::from(ratio.to_bits()) << 32 | row).collect();
        ranks.select_nth_unstable(positive_count);
        let mut labels = vec![false; ranks.len()];
        for &rank in &ranks[..positive_count] {
            labels[rank as u32 as usize] = true;
        }
        labels
    }

    /// Returns the sum of the contrasts under `labels`, before it is removed.
    pub fn compute_total(&self, labels: &[bool]) -> f64 {
        let get_contrast = |(states, &label): (&RowStates, &bool)| {
            f64::from(f32::from(label) * (states.positive + states.negative) - states.negative)
        };
        self.states.iter().zip(labels).map(get_contrast).sum()
    }
}

/// Returns the normal score of each value's mid-rank.
pub(crate) fn compute_normal_scores(values: &[f64]) -> Vec<f32> {
    let midranks = compute_weighted_midranks(values, |_| (values.len() as f64).recip());
    midranks.iter().map(|&rank| -invert_normal_survival(rank) as f32).collect()
}

/// Returns the smooth trend of the background's log weight at each background row and then at each
/// experimental row. It summarises the columns for a test that keeps only the scores of the rows.
pub(crate) fn predict_log_weights(background: &Data, experimental: &Data) -> Result<Vec<f64>> {
    let pooled = background.stack(experimental)?;
    let column_count = pooled.columns();
    let mut points = vec![0.0; pooled.values().len()];
    for column in 0..column_count {
        let scores = compute_normal_scores(&pooled.column(column)?);
        points[column..]
            .iter_mut()
            .step_by(column_count)
            .zip(scores)
            .for_each(|(value, score)| *value = score);
    }
    let weights = Vec::from_fn(background.rows(), |row| background.weight(row));
    let model = MagnitudeModel::fit(&points, column_count, &weights);
    Ok(points.chunks_exact(column_count).map(|point| model.trend.evaluate(point)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 200 background rows that repeat `weights`, which sum to 12, and 100 experimental rows.
    fn build_null(weights: [f64; 4]) -> WeightedNull {
        let background_weights = weights.map(|weight| weight / 600.0);
        let rows = Vec::from_fn(300, |row| match row {
            0..200 => WeightedRow { is_experimental: false, weight: background_weights[row % 4] },
            _ => WeightedRow { is_experimental: true, weight: 0.01 },
        });
        WeightedNull::new(&rows, &[0.0; 300], 100.0, Seed::new(0))
    }

    #[test]
    fn class_sizes_are_fixed_unless_a_weight_is_negative() {
        let list_class_sizes = |weights: [f64; 4]| {
            let null = build_null(weights);
            Vec::from_fn(20, |draw| {
                null.sample_labels(Seed::new(1).child(draw)).iter().filter(|&&label| label).count()
            })
        };
        assert_eq!(list_class_sizes([1.0, 3.0, 7.0, 1.0]), [100; 20]);
        assert_ne!(list_class_sizes([1.0, 3.0, 9.0, -1.0]), [150; 20]);
    }

    #[test]
    fn null_contrasts_have_zero_mean_and_the_stated_variance() {
        const DRAW_COUNT: usize = 4000;
        let null = build_null([1.0, 3.0, 9.0, -1.0]);
        assert!(null.compute_total(&null.observed_labels).abs() < 1e-4);

        let draws = Vec::from_fn(DRAW_COUNT, |draw| null.sample_labels(Seed::new(1).child(draw)));
        for (row, states) in null.states.iter().enumerate() {
            let [mean, variance] = [1, 2].map(|power| {
                let powers =
                    draws.iter().map(|labels| states.get_contrast(labels[row]).powi(power));
                powers.sum::<f32>() / DRAW_COUNT as f32
            });
            assert!(mean.abs() < 0.2 * variance.sqrt(), "row {row}: mean {mean}");
            assert!((variance / states.get_variance() - 1.0).abs() < 0.4, "row {row}: {variance}");
        }
    }
}
