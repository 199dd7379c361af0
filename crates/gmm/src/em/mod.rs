//! Expectation–maximisation: its settings, and the selection of the best start.

mod convergence;
mod init;
mod iteration;
mod result;
mod squarem;

#[cfg(test)]
mod tests;

pub(crate) use init::InitCache;
use init::{InitMethod, Initialiser};
use iteration::{IterationSettings, StartResult, run_em};
use rayon::prelude::*;
pub use result::{Criterion, Fit};
use sigtest_core::internal::start_task;
use sigtest_core::{Data, Monitor, Result, Seed, check};
use sigtest_numerics::stats::argsort;

use crate::kernel::PackedData;
use crate::mixture::Mixture;
use crate::model::{
    Covariance, MAX_START_COUNT, MixtureParameters, check_model_size, check_row_count,
};

const MAX_ITERATION_COUNT: usize = 10_000_000;

/// The log-likelihood gain per unit of row weight that a start needs to replace an earlier one.
const MIN_START_IMPROVEMENT: f64 = 1e-10;

/// Settings for fitting a [`Mixture`] by expectation–maximisation (EM).
///
/// Each start is initialised by k-means, and then repeats:
///
/// 1. E step: compute the responsibility of each component for each row.
/// 2. M step: set the weights, means and covariances to their responsibility-weighted estimates.
/// 3. Convergence check: see [`tolerance`](Self::tolerance).
///
/// Row weights are frequency weights. The initialisation and the variance floor are relative to the
/// scale of the data, so the full and diagonal families are equivariant under a change of units.
///
/// ```
/// use gmm::{Covariance, Em, Mixture};
///
/// let data = Mixture::spherical(&[1.0, 1.0], &[[0.0], [6.0]], 1.0)?.sample(500, 1)?;
/// let fit = Em::new(2).covariance(Covariance::SharedDiagonal).fit(&data)?;
/// assert!(fit.converged());
/// assert!(fit.bic() < Em::new(1).fit(&data)?.bic());
/// # Ok::<(), gmm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("GaussianMixture", "expectation_maximization", "expectation_maximisation", "SQUAREM"))]
pub struct Em {
    pub(crate) component_count: usize,
    family: Covariance,
    start_count: usize,
    init_method: InitMethod,
    iteration: IterationSettings,
    /// Whether a non-degenerate start replaces a degenerate one regardless of their likelihoods.
    pub(crate) prefers_nondegenerate: bool,
    seed: Seed,
    monitor: Monitor,
}

impl Em {
    /// Creates the settings for a mixture of `component_count` Gaussians with full covariances.
    #[doc(alias = "n_components")]
    pub fn new(component_count: usize) -> Self {
        Self {
            component_count,
            family: Covariance::Full,
            start_count: 6,
            init_method: InitMethod::KMeans,
            iteration: IterationSettings {
                max_iterations: 2000,
                tolerance: 1e-7,
                variance_floor: 1e-10,
            },
            prefers_nondegenerate: false,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }

    /// Sets the covariance family (default [`Covariance::Full`]).
    #[doc(alias("covariance_type", "modelName"))]
    pub fn covariance(self, family: Covariance) -> Self {
        Self { family, ..self }
    }

    /// Sets the number of initialisations (default 6). Increasing it never lowers the likelihood.
    ///
    /// They alternate between k-means on standardised and on whitened columns; the latter finds
    /// splits along directions of small variance. A start that is [degenerate](Fit::collapsed) does
    /// not replace one that is not.
    #[doc(alias = "n_init")]
    pub fn starts(self, start_count: usize) -> Self {
        Self { start_count, ..self }
    }

    /// Runs a single start, initialised from `labels`: one value in `0..component_count` for each row.
    pub fn start_from_labels(self, labels: &[usize]) -> Self {
        Self { init_method: InitMethod::Labels(labels.into()), ..self }
    }

    /// Runs a single start, initialised with the parameters of `mixture`.
    #[doc(alias("warm_start", "means_init"))]
    pub fn start_from(self, mixture: &Mixture) -> Self {
        Self { init_method: InitMethod::Mixture(Box::new(mixture.clone())), ..self }
    }

    /// Sets the maximum number of iterations of each start (default 2,000).
    #[doc(alias = "max_iter")]
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.iteration.max_iterations = max_iterations;
        self
    }

    /// Stops when the remaining log-likelihood gain per row, estimated by Aitken's extrapolation, is
    /// below `tolerance` (default 1e-7).
    ///
    /// A start that has not converged after 12 iterations also takes those SQUAREM steps (Varadhan
    /// and Roland 2008) that increase the likelihood. A `tolerance` of 0 runs exactly
    /// [`max_iterations`](Self::max_iterations) iterations of unaccelerated EM.
    #[doc(alias = "tol")]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.iteration.tolerance = tolerance;
        self
    }

    /// Adds `variance_floor` times each column's variance to that column's variance in every
    /// component (default 1e-10).
    ///
    /// With a large floor, an iteration can decrease the likelihood. EM then continues until the
    /// parameters are within √[`tolerance`](Self::tolerance) of their fixed point, in standardised units.
    #[doc(alias = "reg_covar")]
    pub fn floor(mut self, variance_floor: f64) -> Self {
        self.iteration.variance_floor = variance_floor;
        self
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Fits the mixture. With the default initialisation, components are sorted by decreasing weight.
    ///
    /// # Errors
    /// If there are fewer rows than components, all columns are constant, a weight is negative, or the
    /// model is too large: over 2,000 columns with full covariances, or 2 × 10⁷ covariance entries.
    pub fn fit(&self, data: &Data) -> Result<Fit> {
        self.check_settings(data)?;
        let packed = PackedData::new(data, &data.moments(), self.family.into())?;
        self.fit_packed_data(&packed, &InitCache::new_disabled())
    }

    pub(crate) fn has_automatic_starts(&self) -> bool {
        matches!(self.init_method, InitMethod::KMeans)
    }

    pub(crate) fn check_settings(&self, data: &Data) -> Result<()> {
        let IterationSettings { max_iterations, tolerance, variance_floor } = self.iteration;
        check::count("`Em::starts`", self.start_count, MAX_START_COUNT)?;
        check::count("`Em::max_iterations`", max_iterations, MAX_ITERATION_COUNT)?;
        check::setting(tolerance >= 0.0, "`Em::tolerance`", tolerance, "a value >= 0")?;
        let is_floor_valid = (0.0..=1e6).contains(&variance_floor);
        check::setting(is_floor_valid, "`Em::floor`", variance_floor, "a value in [0, 1e6]")?;
        check_row_count(data, self.component_count)?;
        check_model_size(self.family, self.component_count, data.columns())
    }

    /// Runs all starts, and converts the best one to input units.
    pub(crate) fn fit_packed_data(&self, packed: &PackedData, cache: &InitCache) -> Result<Fit> {
        let best = self.run_starts(packed, cache)?;
        let mut parameters = best.parameters;
        if matches!(self.init_method, InitMethod::KMeans) {
            let negated_weights: Vec<f64> =
                parameters.weights.iter().map(|weight| -weight).collect();
            parameters = parameters.select_components(&argsort(&negated_weights));
        }
        let total_weight = packed.data.total_weight();
        let log_jacobian = total_weight * packed.scaling.compute_log_jacobian();
        Ok(Fit {
            collapsed: self.is_degenerate(&parameters, packed.data, total_weight),
            converged: best.converged,
            classification_log_likelihood: best.classification_log_likelihood - log_jacobian,
            trace: best.trace.iter().map(|value| value - log_jacobian).collect(),
            total_weight,
            mixture: Mixture { scaling: packed.scaling.clone(), parameters },
        })
    }

    /// Returns the best start, or the error of the last one if all fail.
    fn run_starts(&self, packed: &PackedData, cache: &InitCache) -> Result<StartResult> {
        let is_random = matches!(self.init_method, InitMethod::KMeans) && self.component_count > 1;
        let start_count = if is_random { self.start_count } else { 1 };
        let initialiser = Initialiser {
            packed,
            method: &self.init_method,
            cache,
            family: self.family,
            component_count: self.component_count,
            variance_floor: self.iteration.variance_floor,
            seed: self.seed,
        };
        let task =
            start_task(&self.monitor, "iterations", start_count * self.iteration.max_iterations);
        let run_start = |index| {
            run_em(packed, initialiser.initialise_parameters(index)?, self.iteration, &task)
        };

        let batch_size = self.choose_batch_size(packed);
        let mut best: Option<Result<StartResult>> = None;
        for batch_start in (0..start_count).step_by(batch_size) {
            let batch = batch_start..start_count.min(batch_start + batch_size);
            let results: Vec<_> = batch.into_par_iter().map(run_start).collect();
            self.monitor.check()?;
            for result in results {
                best = Some(match (best, result) {
                    (Some(Ok(best)), Ok(result))
                        if self.is_better_start(&result, &best, packed.data) =>
                    {
                        Ok(result)
                    }
                    (Some(Ok(best)), _) => Ok(best),
                    (_, result) => result,
                });
            }
        }
        best.expect("`start_count` is at least 1")
    }

    /// Returns how many starts run in parallel. They do so when one E step is too small to use all
    /// threads, but large enough to amortise the scheduling overhead.
    fn choose_batch_size(&self, packed: &PackedData) -> usize {
        let dimension = packed.scaling.get_dimension();
        let component_cost = (dimension + 8) * if self.family.is_full() { dimension } else { 2 };
        let pass_cost = packed.data.rows() * self.component_count * component_cost;
        if (20_000..2_000_000).contains(&pass_cost) { 64 } else { 1 }
    }

    fn is_better_start(&self, candidate: &StartResult, best: &StartResult, data: &Data) -> bool {
        let total_weight = data.total_weight();
        let is_degenerate =
            |start: &StartResult| self.is_degenerate(&start.parameters, data, total_weight);
        match (is_degenerate(candidate), is_degenerate(best)) {
            (true, false) => false,
            (false, true) if self.prefers_nondegenerate => true,
            _ => {
                candidate.get_log_likelihood()
                    > best.get_log_likelihood() + MIN_START_IMPROVEMENT * total_weight
            }
        }
    }

    /// Whether a component has too few rows for its covariance, a variance at the floor (tied
    /// values), or a singular covariance.
    fn is_degenerate(
        &self,
        parameters: &MixtureParameters,
        data: &Data,
        total_weight: f64,
    ) -> bool {
        let variance_floor = self.iteration.variance_floor;
        let min_row_count = self.family.get_min_component_rows(parameters.dimension);
        let min_weight = min_row_count as f64 / total_weight.max(data.rows() as f64);
        let has_zero_variance = |component: usize| {
            (0..parameters.dimension).any(|column| {
                parameters.get_covariance(component, column, column) <= variance_floor + 1e-15
            })
        };
        parameters.weights.iter().any(|&weight| weight < min_weight)
            || (0..parameters.count_components()).any(has_zero_variance)
            || parameters.has_singular_component(variance_floor)
    }
}
