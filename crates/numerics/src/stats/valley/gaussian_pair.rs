//! The likelihood ratio test of a shallow valley between two nearly Gaussian peaks.
//!
//! The window scan must allow for a uniform density, which limits its power. This test first shows
//! that the density falls off smoothly on both sides, and may then take a rounded top as its null.

use std::f64::consts::TAU;

use super::Profile;
use crate::stats::{argmax, compute_log_normal_survival};

const BIN_COUNT: usize = 96;
/// The histogram extends this many standard deviations beyond each peak.
const RANGE_SD_COUNT: f64 = 4.5;
const EM_ITERATION_COUNT: usize = 40;
/// Each variance is shrunk towards the pooled one with the weight of this many rows.
const VARIANCE_PRIOR_ROW_COUNT: f64 = 10.0;
/// In bins²; narrower components are not resolved by the histogram.
const MIN_VARIANCE: f64 = 0.25;
/// The exponents of the unimodal family, from Laplace's distribution to a nearly uniform one.
const EXPONENTS: [f64; 10] = [1.0, 1.4, 2.0, 2.7, 3.6, 5.0, 7.0, 10.0, 16.0, 32.0];
/// Under a rounded top, the signed root of the likelihood ratio is this much below standard normal.
/// Calibrated on a uniform density 6 sd long under Gaussian noise, and on exponential power densities.
const ROUNDED_TOP_SHIFT: f64 = 0.9;
/// On those densities the unimodal family beats two Gaussians by about this log-likelihood.
const UNIMODAL_ADVANTAGE: f64 = 2.4;
/// If the family loses by this much more than the valley explains, it does not describe the density.
const MAX_UNEXPLAINED_LOG_RATIO: f64 = 6.0;

/// A weighted Gaussian, in units of bins.
#[derive(Clone, Copy)]
struct Component {
    weight: f64,
    mean: f64,
    variance: f64,
}

impl Component {
    fn compute_density(self, bin: usize) -> f64 {
        let exponent = -0.5 * (bin as f64 - self.mean).powi(2) / self.variance;
        self.weight * exponent.exp() / (TAU * self.variance).sqrt() + 1e-300
    }
}

impl Profile {
    /// The approximate log p-value of a unimodal density against a bimodal pair of Gaussians.
    ///
    /// The pair must beat both the nearest unimodal density to itself and the best two-piece
    /// exponential power density.
    pub fn test_gaussian_pair(&self) -> f64 {
        let positions = self.select_around_peaks(RANGE_SD_COUNT);
        let &[min, .., max] = positions else { return 0.0 };
        let bin_width = (max - min) / BIN_COUNT as f64;
        if bin_width <= 0.0 {
            return 0.0;
        }
        let mut counts = [0.0; BIN_COUNT];
        for position in positions {
            counts[(((position - min) / bin_width) as usize).min(BIN_COUNT - 1)] += 1.0;
        }
        let initial = self.peaks.map(|peak| Component {
            weight: 0.5,
            mean: (peak.centre - min) / bin_width - 0.5,
            variance: (peak.sd / bin_width).powi(2).max(MIN_VARIANCE),
        });
        let Some([first, second]) = fit_gaussian_pair(&counts, initial) else { return 0.0 };

        let density =
            Vec::from_fn(BIN_COUNT, |bin| first.compute_density(bin) + second.compute_density(bin));
        let compute_log_likelihood = |density: &[f64]| {
            counts.iter().zip(density).map(|(count, value)| count * value.ln()).sum::<f64>()
        };
        let log_likelihood = compute_log_likelihood(&density);
        let valley_log_ratio = log_likelihood - compute_log_likelihood(&fill_valley(&density));
        if valley_log_ratio <= 1e-9 {
            return 0.0;
        }
        let family_log_ratio = log_likelihood - fit_exponential_power(&counts);
        let has_rounded_top = family_log_ratio <= valley_log_ratio + MAX_UNEXPLAINED_LOG_RATIO;
        let valley_z =
            (2.0 * valley_log_ratio).sqrt() + ROUNDED_TOP_SHIFT * f64::from(has_rounded_top);
        let family_z = (2.0 * (family_log_ratio + UNIMODAL_ADVANTAGE)).max(0.0).sqrt();
        compute_log_normal_survival(valley_z.min(family_z))
    }
}

/// EM on a histogram; `None` if a component is left with fewer than two rows.
fn fit_gaussian_pair(counts: &[f64], mut components: [Component; 2]) -> Option<[Component; 2]> {
    let row_count: f64 = counts.iter().sum();
    for _ in 0..EM_ITERATION_COUNT {
        // The moments of order 0, 1 and 2 of each component.
        let mut moments = [[0.0; 3]; 2];
        for (bin, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            let densities = components.map(|component| component.compute_density(bin));
            for ([mass, sum, squares], density) in moments.iter_mut().zip(densities) {
                let responsibility = count * density / (densities[0] + densities[1]);
                *mass += responsibility;
                *sum += responsibility * bin as f64;
                *squares += responsibility * (bin * bin) as f64;
            }
        }
        if moments.iter().any(|&[mass, ..]| mass < 2.0) {
            return None;
        }
        let get_scatter = |[mass, sum, squares]: [f64; 3]| squares - sum * sum / mass;
        let prior =
            VARIANCE_PRIOR_ROW_COUNT * moments.map(get_scatter).iter().sum::<f64>() / row_count;
        components = moments.map(|moments @ [mass, sum, _]| Component {
            weight: mass / row_count,
            mean: sum / mass,
            variance: ((get_scatter(moments) + prior) / (mass + VARIANCE_PRIOR_ROW_COUNT))
                .max(MIN_VARIANCE),
        });
    }
    Some(components)
}

/// The unimodal regression of `density` about its highest value.
fn fill_valley(density: &[f64]) -> Vec<f64> {
    let (below, above) = density.split_at(argmax(density));
    let mut unimodal = fit_isotonic(below.iter().copied());
    unimodal.extend(fit_isotonic(above.iter().rev().copied()).into_iter().rev());
    unimodal
}

/// The nearest nondecreasing sequence, by pooling adjacent violators.
fn fit_isotonic(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut blocks: Vec<(f64, usize)> = Vec::new();
    for value in values {
        let (mut sum, mut length) = (value, 1);
        while let Some((last_sum, last_length)) = blocks.pop_if(|&mut (last_sum, last_length)| {
            last_sum / last_length as f64 > sum / length as f64
        }) {
            sum += last_sum;
            length += last_length;
        }
        blocks.push((sum, length));
    }
    blocks
        .into_iter()
        .flat_map(|(sum, length)| std::iter::repeat_n(sum / length as f64, length))
        .collect()
}

/// The largest log-likelihood of a histogram with unit bins under a uniform density, or one
/// proportional to exp(−(|x − m| / s)ᵝ) with its own scale s on each side of the mode m.
pub fn fit_exponential_power(counts: &[f64]) -> f64 {
    let row_count: f64 = counts.iter().sum();
    let fit_exponent = |beta: f64| {
        let powers = Vec::from_fn(counts.len(), |bin| (bin as f64 + 0.5).powf(beta));
        // Given m and β, the likelihood depends only on this sum over both sides.
        let compute_spread = |mode: usize| {
            let (below, above) = counts.split_at(mode);
            let below: f64 =
                below.iter().rev().zip(&powers).map(|(count, power)| count * power).sum();
            let above: f64 = above.iter().zip(&powers).map(|(count, power)| count * power).sum();
            below.powf(1.0 / (beta + 1.0)) + above.powf(1.0 / (beta + 1.0))
        };
        let spread = (0..=counts.len()).map(compute_spread).fold(f64::INFINITY, f64::min);
        let log_scale_sum = spread.ln() + (beta * spread / row_count).ln() / beta;
        -row_count * (log_scale_sum + libm::lgamma(1.0 + 1.0 / beta) + 1.0 / beta)
    };
    EXPONENTS.into_iter().map(fit_exponent).fold(-row_count * (counts.len() as f64).ln(), f64::max)
}
