//! The stopping rule of EM.

use super::squarem::{CYCLE_LENGTH, WARM_UP_ITERATIONS};
use crate::model::MixtureParameters;

/// A change of the log-likelihood per unit of row weight up to this is rounding error.
const ROUNDING_ERROR: f64 = 1e-13;

/// The convergence check of one start.
pub(super) struct ConvergenceCheck {
    /// The bound on the remaining log-likelihood gain per unit of row weight; 0 disables the check.
    tolerance: f64,
    total_weight: f64,
    /// The parameter vector of the previous iterate; empty before the first.
    previous_values: Vec<f64>,
    /// The largest absolute change of a parameter in the previous iteration, in scaled units.
    previous_step: f64,
}

impl ConvergenceCheck {
    pub fn new(tolerance: f64, total_weight: f64) -> Self {
        Self { tolerance, total_weight, previous_values: Vec::new(), previous_step: 0.0 }
    }

    /// Whether EM has converged, given the log-likelihood of every iterate so far and the latest
    /// `parameters`. Must be called once for each iterate.
    pub fn has_converged(&mut self, trace: &[f64], parameters: &MixtureParameters) -> bool {
        if self.tolerance == 0.0 {
            return false;
        }
        let have_parameters_converged = self.track_parameters(parameters);
        let max_gain = self.tolerance * self.total_weight;
        match *trace {
            [.., previous, last]
                if (last - previous).abs() <= ROUNDING_ERROR * self.total_weight =>
            {
                true
            }
            // `trace[0]` is excluded below: the initial parameters may lie outside the family.
            // After a decrease, the trace does not bound the distance to the fixed point. Either the
            // variance floor moved the M step off the maximiser, or a nearly singular covariance
            // amplified rounding errors.
            [_, .., previous, last] if last < previous => have_parameters_converged,
            // Between extrapolations, the gains decay faster than the remaining gain does, so the
            // gain of a whole cycle must also be small.
            [.., last]
                if trace.len() > WARM_UP_ITERATIONS
                    && last - trace[trace.len() - 1 - CYCLE_LENGTH] > max_gain =>
            {
                false
            }
            [_, .., a, b, c, d] => [a, b, c, d].array_windows().all(|[first, second, third]| {
                is_remainder_below(second - first, third - second, max_gain)
            }),
            _ => false,
        }
    }

    /// Records `parameters`, and returns whether their estimated distance to the fixed point is below
    /// √`tolerance`. The square root matches the criterion on the log-likelihood, which is quadratic
    /// in that distance near a maximum.
    fn track_parameters(&mut self, parameters: &MixtureParameters) -> bool {
        let pairs = parameters.iter_values().zip(&self.previous_values);
        let step = pairs.map(|(value, previous)| (value - previous).abs()).fold(0.0, f64::max);
        let previous_step = std::mem::replace(&mut self.previous_step, step);
        self.previous_values.clear();
        self.previous_values.extend(parameters.iter_values());
        // Steps at the level of rounding errors do not decay, so they need a bound of their own.
        step <= self.tolerance || is_remainder_below(previous_step, step, self.tolerance.sqrt())
    }
}

/// Aitken's extrapolation: whether the geometric series that continues from `previous_step` with
/// `step` converges to less than `limit`. A small `step` alone does not bound the remainder.
fn is_remainder_below(previous_step: f64, step: f64, limit: f64) -> bool {
    step < previous_step && step / (1.0 - step / previous_step) < limit
}
