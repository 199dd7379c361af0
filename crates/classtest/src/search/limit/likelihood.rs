//! The binned likelihood of HistFactory (Cranmer et al., CERN-OPEN-2012-016), and its profile.
//!
//! With μ signal events, bin i has a Poisson count with the mean μ sᵢ γˢᵢ + ν bᵢ(θ) γᵇᵢ. The
//! normalisation ν is free or log-normal, each θ has a normal constraint, and each γ has the
//! Poisson constraint of the simulated rows in its bin (Barlow and Beeston 1993).
//!
//! The parameter vector is the standardised ln ν and θ, and then ln γᵇᵢ and ln γˢᵢ of each bin.

use nalgebra::{DMatrix, DVector};
use sigtest_core::{Error, Result};

const MAX_ITERATION_COUNT: usize = 200;
/// The decrease in deviance below which a fit has converged.
const TOLERANCE: f64 = 1e-8;
/// The minimum of bᵢ(θ), relative to its value at the reference.
const MIN_RELATIVE_BACKGROUND: f64 = 1e-6;

pub(super) struct Bin {
    pub observed_count: f64,
    /// The variance of `observed_count` divided by its mean: 1 without weights.
    pub dispersion: f64,
    /// bᵢ with every nuisance parameter at its reference value. It is positive.
    pub background_count: f64,
    pub background_row_count: f64,
    pub signal_fraction: f64,
    pub signal_row_count: f64,
}

pub(super) struct ShapeNuisance {
    /// The mean of the constraint at the model's `reference_signal_count`.
    pub reference_value: f64,
    /// The change in that mean for each further signal event.
    pub drift: f64,
    /// The standard deviation of the constraint.
    pub standard_error: f64,
    /// For each bin, the change in the background from θ = 0 to −1, and to +1.
    pub changes: Vec<[f64; 2]>,
}

impl ShapeNuisance {
    /// Returns the change from θ = 0 to `value`, and its derivative. It is linear beyond ±1, and within
    /// is the polynomial that keeps two derivatives continuous.
    fn interpolate_change(&self, bin: usize, value: f64) -> [f64; 2] {
        let [down, up] = self.changes[bin];
        let square = value * value;
        let [even_term, even_slope] = if square < 1.0 {
            [
                square * (15.0 + square * (3.0 * square - 10.0)) / 8.0,
                value * (30.0 + square * (18.0 * square - 40.0)) / 8.0,
            ]
        } else {
            [value.abs(), value.signum()]
        };
        [(value, even_term), (1.0, even_slope)]
            .map(|(odd, even)| (odd * (up - down) + even * (up + down)) / 2.0)
    }
}

pub(super) struct BinnedModel {
    pub bins: Vec<Bin>,
    pub nuisances: Vec<ShapeNuisance>,
    /// The signal count under which the nuisance parameters have their reference values.
    pub reference_signal_count: f64,
    /// The standard deviation of ln ν, or `None` if ν is free.
    pub normalisation_uncertainty: Option<f64>,
}

/// The count in each bin, and the value that each constraint measures for its parameter.
pub(super) struct Observation {
    counts: Vec<f64>,
    constraint_centres: DVector<f64>,
}

pub(super) struct Profile {
    pub deviance: f64,
    parameters: DVector<f64>,
}

/// The deviance, half its gradient, and the Fisher information.
struct Expansion {
    deviance: f64,
    gradient: DVector<f64>,
    information: DMatrix<f64>,
}

impl BinnedModel {
    pub fn build_observation(&self) -> Observation {
        Observation {
            counts: self.bins.iter().map(|bin| bin.observed_count).collect(),
            constraint_centres: DVector::zeros(self.get_factor_index(self.bins.len())),
        }
    }

    /// Returns the observation that equals its expectation without signal, at the parameters of `fit`.
    pub fn build_asimov_observation(&self, fit: &Profile) -> Observation {
        let compute_count = |index| self.compute_mean(index, 0.0, &fit.parameters).0;
        Observation {
            counts: Vec::from_fn(self.bins.len(), compute_count),
            constraint_centres: fit.parameters.clone(),
        }
    }

    /// Minimises the deviance at a fixed `signal_count`, by Fisher scoring with step halving.
    pub fn fit_profile(&self, observation: &Observation, signal_count: f64) -> Result<Profile> {
        let mut parameters = DVector::zeros(observation.constraint_centres.len());
        let mut current = self.expand_deviance(observation, signal_count, &parameters);
        for _ in 0..MAX_ITERATION_COUNT {
            // This damping bounds the step of a parameter without information, and vanishes at the minimum.
            let damping = DMatrix::from_diagonal(&current.gradient.abs().add_scalar(1e-6));
            let step = (&current.information + damping)
                .cholesky()
                .ok_or(Error::NoConvergence { what: "the likelihood fit of the upper limit" })?
                .solve(&current.gradient);
            let improvement = (0..20).find_map(|halving_count| {
                let candidate = &parameters - 0.5f64.powi(halving_count) * &step;
                let expansion = self.expand_deviance(observation, signal_count, &candidate);
                (expansion.deviance <= current.deviance).then_some((candidate, expansion))
            });
            let previous_deviance = current.deviance;
            let Some(improvement) = improvement else { break };
            (parameters, current) = improvement;
            if previous_deviance - current.deviance < TOLERANCE {
                break;
            }
        }
        Ok(Profile { deviance: current.deviance, parameters })
    }

    /// Returns the index of ln γᵇ of a bin, which ln γˢ follows.
    fn get_factor_index(&self, bin_index: usize) -> usize {
        1 + self.nuisances.len() + 2 * bin_index
    }

    /// Returns the mean count of a bin, and its nonzero derivatives with their parameter indices.
    fn compute_mean(
        &self,
        bin_index: usize,
        signal_count: f64,
        parameters: &DVector<f64>,
    ) -> (f64, Vec<(usize, f64)>) {
        let bin = &self.bins[bin_index];
        let factor_index = self.get_factor_index(bin_index);
        let normalisation_scale = self.normalisation_uncertainty.unwrap_or(1.0);
        let factor = (normalisation_scale * parameters[0] + parameters[factor_index]).exp();
        let mut shape = bin.background_count;
        let mut derivatives = Vec::with_capacity(self.nuisances.len() + 3);
        for (index, nuisance) in (1..).zip(&self.nuisances) {
            let value = nuisance.reference_value
                + nuisance.drift * (signal_count - self.reference_signal_count)
                + nuisance.standard_error * parameters[index];
            let [change, slope] = nuisance.interpolate_change(bin_index, value);
            shape += change - nuisance.interpolate_change(bin_index, nuisance.reference_value)[0];
            derivatives.push((index, factor * slope * nuisance.standard_error));
        }
        if shape < MIN_RELATIVE_BACKGROUND * bin.background_count {
            shape = MIN_RELATIVE_BACKGROUND * bin.background_count;
            derivatives.clear();
        }
        let background = factor * shape;
        let signal = signal_count * bin.signal_fraction * parameters[factor_index + 1].exp();
        derivatives.extend([
            (0, normalisation_scale * background),
            (factor_index, background),
            (factor_index + 1, signal),
        ]);
        (background + signal, derivatives)
    }

    fn expand_deviance(
        &self,
        observation: &Observation,
        signal_count: f64,
        parameters: &DVector<f64>,
    ) -> Expansion {
        let mut expansion = Expansion {
            deviance: 0.0,
            gradient: DVector::zeros(parameters.len()),
            information: DMatrix::zeros(parameters.len(), parameters.len()),
        };
        let centres = &observation.constraint_centres;
        for index in usize::from(self.normalisation_uncertainty.is_none())..=self.nuisances.len() {
            let pull = parameters[index] - centres[index];
            expansion.deviance += pull * pull;
            expansion.gradient[index] += pull;
            expansion.information[(index, index)] += 1.0;
        }
        for (bin_index, (bin, &count)) in self.bins.iter().zip(&observation.counts).enumerate() {
            let (mean, derivatives) = self.compute_mean(bin_index, signal_count, parameters);
            expansion.add_poisson_term(bin.dispersion.recip(), count, mean, &derivatives);
            let row_counts = [bin.background_row_count, bin.signal_row_count];
            for (index, row_count) in (self.get_factor_index(bin_index)..).zip(row_counts) {
                let factor = parameters[index].exp();
                let centre = centres[index].exp();
                expansion.add_poisson_term(row_count.max(1.0), centre, factor, &[(index, factor)]);
            }
        }
        expansion
    }
}

impl Expansion {
    /// Adds a Poisson variable with the value `scale` × `count` and the expectation `scale` × `mean`.
    fn add_poisson_term(
        &mut self,
        scale: f64,
        count: f64,
        mean: f64,
        derivatives: &[(usize, f64)],
    ) {
        let log_term = if count > 0.0 { count * (count / mean).ln() } else { 0.0 };
        self.deviance += 2.0 * scale * (mean - count + log_term);
        for &(row, derivative) in derivatives {
            self.gradient[row] += scale * (1.0 - count / mean) * derivative;
            for &(column, other_derivative) in derivatives {
                self.information[(row, column)] += scale * derivative * other_derivative / mean;
            }
        }
    }
}
