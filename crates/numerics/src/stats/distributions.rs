//! Tail probabilities as logarithms, so that no p-value underflows.

use std::f64::consts::{LN_2, SQRT_2, TAU};

use statrs::function::erf::erfc_inv;

fn compute_log_normal_density(z: f64) -> f64 {
    -0.5 * (z * z + TAU.ln())
}

/// ln P(Z ≥ z) for a standard normal Z.
pub fn compute_log_normal_survival(z: f64) -> f64 {
    if z < 0.0 {
        (-0.5 * libm::erfc(-z / SQRT_2)).ln_1p()
    } else if z < 30.0 {
        (0.5 * libm::erfc(z / SQRT_2)).ln()
    } else {
        // Laplace's continued fraction for Mills's ratio.
        let z = z.min(1e150);
        compute_log_normal_density(z)
            - (1..=12).rev().fold(z, |tail, k| z + f64::from(k) / tail).ln()
    }
}

/// The z with P(Z ≥ z) = `probability`, which is strictly between 0 and 1.
pub fn invert_normal_survival(probability: f64) -> f64 {
    SQRT_2 * erfc_inv(2.0 * probability)
}

/// The z ≥ 0 with ln P(Z ≥ z) = `log_probability`; 0 for a probability >= 0.5.
pub fn invert_log_normal_survival(log_probability: f64) -> f64 {
    if log_probability >= -LN_2 {
        return 0.0;
    }
    // The log survival function is concave, so Newton's method converges from this upper bound.
    let mut z = (-2.0 * log_probability).sqrt();
    for _ in 0..if z < 1e6 { 12 } else { 0 } {
        let log_survival = compute_log_normal_survival(z);
        z +=
            (log_survival - log_probability) * (log_survival - compute_log_normal_density(z)).exp();
    }
    z
}

/// ln P(X ≥ `success_count`) for X ~ Binomial(`trial_count`, 0.5).
pub fn compute_log_binomial_survival(success_count: usize, trial_count: usize) -> f64 {
    if success_count == 0 {
        return 0.0;
    }
    if 2 * success_count <= trial_count {
        return (-compute_log_binomial_survival(trial_count - success_count + 1, trial_count)
            .exp())
        .ln_1p();
    }
    let (k, n) = (success_count as f64, trial_count as f64);
    let log_first_term =
        libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0) - n * LN_2;
    let mut term = 1.0;
    let mut sum = 1.0;
    for j in success_count..trial_count {
        term *= (trial_count - j) as f64 / (j + 1) as f64;
        sum += term;
        if term < 1e-17 * sum {
            break;
        }
    }
    log_first_term + f64::ln(sum)
}

/// ln Σ exp(value), for at least one finite value.
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let max = values[crate::stats::argmax(values)];
    max + values.iter().map(|value| (value - max).exp()).sum::<f64>().ln()
}
