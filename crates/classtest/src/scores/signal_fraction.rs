//! Estimation of the signal fraction λ of the experimental sample.
//!
//! Let ρ be the fraction of the background that scores higher than an experimental row. For rows
//! from the background distribution ρ is uniform, so its density at ρ = 1, where the signal is
//! assumed absent, is 1 − λ.

use rand::RngExt;
use rayon::prelude::*;
use sigtest_core::internal::clamp_to_unit_interval;
use sigtest_core::{Interval, Seed};
use sigtest_numerics::stats::{compute_quantile, invert_normal_survival};

use super::{
    Proportion, RegionFractions, Scores, argsort_with_random_ties, compute_tail_probability,
};

/// The number of histogram bins, which cover ρ in [0.5, 1].
const BIN_COUNT: usize = 10;
const MIN_REPLICATE_COUNT: usize = 200;
const MAX_REPLICATE_COUNT: usize = 20_000;
/// The target number of replicates beyond each limit of the interval.
const TAIL_REPLICATE_COUNT: f64 = 5.0;
/// Widens the lower half of the interval for cross-fitted scores. They were learned from the same
/// rows, which doubles the variance that the bootstrap measures, and their model was selected for
/// detecting an excess.
const CROSS_FIT_INFLATION: f64 = 1.6;
const MAX_SLOPE: f64 = 5.0;
const BISECTION_STEP_COUNT: usize = 40;

/// The density of ρ in each bin. Bin 0 is adjacent to ρ = 1.
type Histogram = [f64; BIN_COUNT];

/// Estimates λ, with a bootstrap percentile interval.
pub(super) fn estimate_signal_fraction(scores: &Scores, seed: Seed) -> Interval {
    let tail_probability = compute_tail_probability(scores.confidence_level);
    let replicate_count = ((TAIL_REPLICATE_COUNT / tail_probability).round() as usize)
        .clamp(MIN_REPLICATE_COUNT, MAX_REPLICATE_COUNT);
    // The replicates use the streams `0..replicate_count`.
    let sorted_rows =
        argsort_with_random_ties(&scores.concatenate_samples(), seed.child(replicate_count));
    let observed = build_histogram(scores, &sorted_rows, &vec![1; sorted_rows.len()]);
    let estimate = 1.0 - fit_log_linear_density(&observed);

    let (mut constant_estimates, mut log_linear_estimates): (Vec<f64>, Vec<f64>) = (0
        ..replicate_count)
        .into_par_iter()
        .map(|replicate| {
            let multiplicities = sample_multiplicities(scores, seed.child(replicate));
            let histogram = build_histogram(scores, &sorted_rows, &multiplicities);
            (1.0 - fit_constant_density(&histogram), 1.0 - fit_log_linear_density(&histogram))
        })
        .unzip();

    // The constraint on the slope biases the log-linear estimate upwards when the density is
    // constant, so the lower limit comes from the constant fit, which has no such bias.
    let inflation = if scores.cross_fitted { CROSS_FIT_INFLATION } else { 1.0 };
    let median = compute_quantile(&mut constant_estimates, 0.5);
    let low =
        median - inflation * (median - compute_quantile(&mut constant_estimates, tail_probability));
    let high = compute_quantile(&mut log_linear_estimates, 1.0 - tail_probability);
    // The bootstrap has no variance if all experimental rows are in one half of the background. The
    // score interval for the constant fit does.
    let score_interval = measure_upper_tail(scores, &sorted_rows, 0.5)
        .estimate_excess_fraction(invert_normal_survival(tail_probability));
    clamp_to_unit_interval(Interval {
        estimate,
        low: low.min(score_interval.low).min(estimate),
        high: high.max(score_interval.high).max(estimate),
    })
}

/// Measures the regions of the highest scores that hold 1/2, 1/4, 1/8 and so on of the background,
/// down to none of its rows.
pub fn measure_upper_tails(scores: &Scores, seed: Seed) -> Vec<RegionFractions> {
    let sorted_rows = argsort_with_random_ties(&scores.concatenate_samples(), seed);
    let exponents = 1..=scores.background.len().ilog2() as i32 + 1;
    exponents
        .map(|exponent| measure_upper_tail(scores, &sorted_rows, 0.5f64.powi(exponent)))
        .collect()
}

/// Measures the largest region of the highest scores that holds at most `max_fraction` of the
/// background. `sorted_rows` lists the pooled rows by ascending score.
fn measure_upper_tail(
    scores: &Scores,
    sorted_rows: &[usize],
    max_fraction: f64,
) -> RegionFractions {
    let background_count = scores.background.len();
    let mut is_inside = vec![false; sorted_rows.len()];
    let mut fraction = 0.0;
    for &row in sorted_rows.iter().rev() {
        if row < background_count {
            fraction += scores.get_weight(row);
        }
        if fraction > max_fraction + 1e-12 {
            break;
        }
        is_inside[row] = true;
    }
    let (background, experimental) = is_inside.split_at(background_count);
    let measure_sample = |is_inside: &[bool], get_weight: fn(&Scores, usize) -> f64| {
        Proportion::new((0..is_inside.len()).map(|row| (get_weight(scores, row), is_inside[row])))
    };
    RegionFractions {
        background: measure_sample(background, Scores::get_weight),
        experimental: measure_sample(experimental, Scores::get_experimental_weight),
    }
}

/// Resamples each sample with replacement, and returns how often each pooled row was drawn.
fn sample_multiplicities(scores: &Scores, seed: Seed) -> Vec<u32> {
    let background_count = scores.background.len();
    let pooled_count = background_count + scores.experimental.len();
    let mut rng = seed.stream();
    let mut multiplicities = vec![0; pooled_count];
    for sample_rows in [0..background_count, background_count..pooled_count] {
        for _ in sample_rows.clone() {
            multiplicities[rng.random_range(sample_rows.clone())] += 1;
        }
    }
    multiplicities
}

/// Bins ρ over the experimental rows. `sorted_rows` lists the pooled rows by ascending score.
fn build_histogram(scores: &Scores, sorted_rows: &[usize], multiplicities: &[u32]) -> Histogram {
    let background_count = scores.background.len();
    let get_weight = |row: usize| scores.get_weight(row) * f64::from(multiplicities[row]);
    let total_weight = (0..background_count).map(get_weight).sum::<f64>().max(1e-300);
    let get_experimental_weight = |row: usize| {
        scores.get_experimental_weight(row - background_count) * f64::from(multiplicities[row])
    };
    let experimental_rows = background_count..multiplicities.len();
    let experimental_total = experimental_rows.map(get_experimental_weight).sum::<f64>().max(1.0);
    let bins_per_weight = 2.0 * BIN_COUNT as f64 / total_weight;
    let mut cumulative_weight = 0.0;
    let mut histogram = [0.0; BIN_COUNT];
    for &row in sorted_rows {
        if row < background_count {
            cumulative_weight += get_weight(row);
        } else if let Some(density) =
            histogram.get_mut((cumulative_weight * bins_per_weight) as usize)
        {
            *density += get_experimental_weight(row) * 2.0 * BIN_COUNT as f64 / experimental_total;
        }
    }
    // Negative weights can outweigh the others in a bin.
    histogram.map(|density| density.max(0.0))
}

/// Returns the density at ρ = 1 under a constant model.
fn fit_constant_density(histogram: &Histogram) -> f64 {
    histogram.iter().sum::<f64>() / BIN_COUNT as f64
}

/// Returns the density at ρ = 1 under a log-linear Poisson regression that is non-increasing in ρ.
fn fit_log_linear_density(histogram: &Histogram) -> f64 {
    let compute_model_moments = |slope: f64| {
        HistogramMoments::new(&std::array::from_fn(|bin| (slope * get_bin_centre(bin)).exp()))
    };
    let observed = HistogramMoments::new(histogram);
    // The likelihood equation matches the model's mean bin centre, which increases with the slope,
    // to the observed one.
    let mut low = 0.0;
    let mut high = MAX_SLOPE;
    for _ in 0..BISECTION_STEP_COUNT {
        let slope = f64::midpoint(low, high);
        let model = compute_model_moments(slope);
        if model.first_moment * observed.total < observed.first_moment * model.total {
            low = slope;
        } else {
            high = slope;
        }
    }
    observed.total / compute_model_moments(low).total
}

fn get_bin_centre(bin: usize) -> f64 {
    bin as f64 + 0.5
}

struct HistogramMoments {
    /// Σ density.
    total: f64,
    /// Σ density × bin centre.
    first_moment: f64,
}

impl HistogramMoments {
    fn new(histogram: &Histogram) -> Self {
        let mut moments = Self { total: 0.0, first_moment: 0.0 };
        for (bin, density) in histogram.iter().enumerate() {
            moments.total += density;
            moments.first_moment += density * get_bin_centre(bin);
        }
        moments
    }
}
