//! Maximum-likelihood estimation of the signal fraction λ from density ratios ψ.

use super::mean_difference::ScoreResample;
use crate::Scores;

const MAX_NEWTON_ITERATION_COUNT: usize = 60;
const GOLDEN_SECTION_STEP_COUNT: usize = 25;
/// The number of factors under one logarithm; their product cannot overflow.
const LOG_CHUNK_SIZE: usize = 8;

pub(super) struct LikelihoodMaximum {
    pub lambda: f64,
    /// Twice the log-likelihood ratio of `lambda` against λ = 0.
    pub statistic: f64,
}

/// Maximises the concave Σ log(1 + λ (ψ − 1)) over λ in [0, 1] by Newton's method, safeguarded by
/// bisection. ψ is each experimental value of `ratios` divided by the background mean.
pub(super) fn maximise_likelihood(ratios: &ScoreResample) -> LikelihoodMaximum {
    if ratios.compute_mean_difference() <= 1e-9 * ratios.background_mean {
        return LikelihoodMaximum { lambda: 0.0, statistic: 0.0 };
    }
    let scale = ratios.background_mean.max(1e-6).recip();
    let centred_ratios: Vec<f64> =
        ratios.experimental.iter().map(|ratio| ratio * scale - 1.0).collect();
    let mut lambda = 0.0;
    let mut bracket = 0.0..1.0;
    for _ in 0..MAX_NEWTON_ITERATION_COUNT {
        let mut gradient = 0.0;
        let mut information = 0.0;
        for centred_ratio in &centred_ratios {
            let term = centred_ratio / (1.0 + lambda * centred_ratio);
            gradient += term;
            information += term * term;
        }
        if gradient * gradient <= 1e-14 * information {
            break;
        }
        if gradient > 0.0 {
            bracket.start = lambda;
        } else {
            bracket.end = lambda;
        }
        let newton_iterate = lambda + gradient / information;
        lambda = if bracket.contains(&newton_iterate) {
            newton_iterate
        } else {
            f64::midpoint(bracket.start, bracket.end)
        };
    }
    let log_likelihood: f64 = centred_ratios
        .chunks(LOG_CHUNK_SIZE)
        .map(|chunk| chunk.iter().map(|ratio| 1.0 + lambda * ratio).product::<f64>().ln())
        .sum();
    LikelihoodMaximum { lambda, statistic: (2.0 * log_likelihood).max(0.0) }
}

/// Returns twice the log-likelihood ratio against λ = 0 when the background's distribution is unknown,
/// so that both samples inform the normalisation of ψ. Profiling it out leaves a binary regression: a
/// pooled row is experimental with odds proportional to 1 − λ + λ ψ (Qin 1999).
pub(super) fn compute_two_sample_statistic(scores: &Scores, ratios: &[f64]) -> f64 {
    let background_count = scores.background.len();
    let background_size = scores.compute_effective_size();
    let experimental_count = scores.experimental.len() as f64;
    let weights = Vec::from_fn(ratios.len(), |row| {
        if row < background_count { background_size * scores.get_weight(row) } else { 1.0 }
    });
    let compute_profile = |lambda: f64| {
        let odds: Vec<f64> = ratios.iter().map(|ratio| 1.0 - lambda + lambda * ratio).collect();
        // The expected number of experimental rows is concave in `scale`, so Newton's method
        // converges from 0.
        let mut scale = 0.0;
        for _ in 0..MAX_NEWTON_ITERATION_COUNT {
            let mut residual = experimental_count;
            let mut derivative = 0.0;
            for (odds, weight) in odds.iter().zip(&weights) {
                let background_probability = 1.0 / (1.0 + scale * odds);
                residual -= weight * (1.0 - background_probability);
                derivative += weight * odds * background_probability.powi(2);
            }
            scale += residual / derivative;
            if residual.abs() < 1e-6 {
                break;
            }
        }
        let normalisers =
            odds.iter().zip(&weights).map(|(odds, weight)| weight * (scale * odds).ln_1p());
        odds[background_count..].iter().map(|odds| (scale * odds).ln()).sum::<f64>()
            - normalisers.sum::<f64>()
    };
    // A golden-section search, in which `probe` is the best point so far.
    let [mut near_end, mut far_end] = [0.0, 1.0];
    let mut probe = 2.0 - std::f64::consts::GOLDEN_RATIO;
    let mut maximum = compute_profile(probe);
    for _ in 0..GOLDEN_SECTION_STEP_COUNT {
        let candidate = near_end + far_end - probe;
        let value = compute_profile(candidate);
        if value > maximum {
            (near_end, probe, maximum) = (probe, candidate, value);
        } else {
            (near_end, far_end) = (candidate, near_end);
        }
    }
    2.0 * (maximum - compute_profile(0.0))
}
