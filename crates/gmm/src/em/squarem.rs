//! SQUAREM, an extrapolation that accelerates slowly converging EM (Varadhan and Roland 2008).

use crate::model::MixtureParameters;

/// EM iterations before the first extrapolation. Most fits of well-separated clusters end earlier.
pub(super) const WARM_UP_ITERATIONS: usize = 12;
/// EM iterations between consecutive extrapolations.
pub(super) const CYCLE_LENGTH: usize = 4;
const INITIAL_STEP_LENGTH: f64 = 4.0;

/// The extrapolation state of one start.
pub(super) struct Squarem {
    /// The parameter vectors of the two iterations before the end of the current cycle.
    iterates: Vec<Vec<f64>>,
    /// The upper bound of the step length α, in units of one EM step.
    max_step_length: f64,
}

impl Squarem {
    pub fn new() -> Self {
        Self { iterates: Vec::new(), max_step_length: INITIAL_STEP_LENGTH }
    }

    /// Records the `parameters` after `iteration`. At the end of a cycle, returns θ₀ + 2αr + α²v for
    /// the last three iterates, where r = θ₁ − θ₀, v = θ₂ − 2θ₁ + θ₀ and α ≤ ‖r‖ / ‖v‖.
    pub fn extrapolate_parameters(
        &mut self,
        iteration: usize,
        parameters: &MixtureParameters,
    ) -> Option<MixtureParameters> {
        let cycle_end = iteration.max(WARM_UP_ITERATIONS).next_multiple_of(CYCLE_LENGTH);
        if iteration < cycle_end {
            if cycle_end - iteration <= 2 {
                self.iterates.push(parameters.iter_values().collect());
            }
            return None;
        }
        let [first, second]: [Vec<f64>; 2] = std::mem::take(&mut self.iterates).try_into().ok()?;
        // Yields θ₀, r and v for each parameter.
        let iter_differences = || {
            let iterates = first.iter().zip(&second).zip(parameters.iter_values());
            iterates.map(|((&first, &second), third)| {
                (first, second - first, third - 2.0 * second + first)
            })
        };
        let r_squared: f64 = iter_differences().map(|(_, r, _)| r.powi(2)).sum();
        let v_squared: f64 = iter_differences().map(|(_, _, v)| v.powi(2)).sum();
        // A power of two makes α insensitive to rounding errors, and so to the units of the data.
        let step_length = (r_squared / v_squared).sqrt().log2().floor().exp2();
        self.max_step_length = self.max_step_length.min(step_length);
        // Backtrack until the weights are positive and the covariances positive definite.
        while self.max_step_length > 1.0 {
            let alpha = self.max_step_length;
            let mut extrapolated = parameters.clone();
            let MixtureParameters { weights, means, covariances, .. } = &mut extrapolated;
            let values = weights.iter_mut().chain(means).chain(covariances);
            for (value, (origin, r, v)) in values.zip(iter_differences()) {
                *value = origin + 2.0 * alpha * r + alpha * alpha * v;
            }
            if extrapolated.weights.iter().all(|&weight| weight > 0.0)
                && extrapolated.update_cholesky_factors().is_ok()
            {
                return Some(extrapolated);
            }
            self.max_step_length /= 2.0;
        }
        self.max_step_length = INITIAL_STEP_LENGTH;
        None
    }

    /// Multiplies `max_step_length` by 8, after an extrapolation that increased the likelihood.
    pub fn accept_step(&mut self) {
        self.max_step_length *= 8.0;
    }

    /// Halves `max_step_length`, to a minimum of 2, after an extrapolation that did not.
    pub fn reject_step(&mut self) {
        self.max_step_length = (self.max_step_length / 2.0).max(2.0);
    }
}
