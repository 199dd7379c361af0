//! Fits the parameters of a morphed background to the experimental sample.
//!
//! This is the generalised method of moments. With r the difference between the samples' feature
//! means and C its covariance, Gauss–Newton steps minimise r′C⁻¹r + Σθ². The parameters θ are first
//! the fraction of each variation, which lie in a simplex, and then each nuisance parameter in
//! standard deviations.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};
use sigtest_core::{Data, Error, Monitor, Result};
use sigtest_numerics::stats::argsort;

use super::moments::MomentFeatures;
use super::morph::{Coefficient, Morph};

/// The limit on a nuisance parameter, in standard deviations.
const MAX_PULL: f64 = 4.0;
const MAX_FEATURE_COUNT: usize = 200;
const MIN_ROWS_PER_FEATURE: f64 = 10.0;
const MAX_ITERATION_COUNT: usize = 12;
/// The step of the finite differences. It is large because discrete values move in jumps.
const DIFFERENCE_STEP: f64 = 0.1;
/// The decrease in χ² below which the fit has converged.
const TOLERANCE: f64 = 0.05;
const SWEEP_COUNT: usize = 300;
const FIT_ERROR: Error = Error::NoConvergence { what: "the fit of the nuisance parameters" };

pub(super) struct Fit {
    pub background: Data,
    pub parameters: DVector<f64>,
    pub covariance: DMatrix<f64>,
    /// The total weight relative to the nominal background's.
    pub relative_yield: f64,
    /// The variance of the logarithm of `relative_yield`.
    pub log_yield_variance: f64,
}

pub(super) struct Fitter<'a> {
    /// Its samples are the variations, and then the down and the up sample of each nuisance parameter.
    morph: Morph<'a>,
    variation_count: usize,
    parameter_count: usize,
    experimental: &'a Data,
    features: MomentFeatures,
    experimental_means: DVector<f64>,
    experimental_covariance: DMatrix<f64>,
    monitor: &'a Monitor,
}

impl<'a> Fitter<'a> {
    pub fn new(
        nominal: &'a Data,
        samples: &'a [Data],
        variation_count: usize,
        experimental: &'a Data,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let morph = Morph::new(nominal, samples)?;
        let features = select_features(nominal, samples, experimental);
        let experimental_means = features.compute_means(experimental);
        Ok(Self {
            morph,
            variation_count,
            parameter_count: variation_count + (samples.len() - variation_count) / 2,
            experimental,
            experimental_covariance: features
                .compute_mean_covariance(experimental, &experimental_means),
            experimental_means,
            features,
            monitor,
        })
    }

    /// Fits every parameter, or only the nuisance parameters if the `fractions` are given.
    pub fn fit(&self, fractions: Option<&[f64]>) -> Result<Fit> {
        let mut parameters = DVector::zeros(self.parameter_count);
        let fractions = fractions.unwrap_or_default();
        let first_free = fractions.len();
        parameters.as_mut_slice()[..first_free].copy_from_slice(fractions);
        let mut precision = DMatrix::identity(self.parameter_count, self.parameter_count);
        for iteration in 0..if first_free < self.parameter_count { MAX_ITERATION_COUNT } else { 0 }
        {
            let factor = self.factorise_covariance(&parameters)?;
            let whiten_residuals = |parameters: &DVector<f64>| -> Result<DVector<f64>> {
                self.monitor.check()?;
                let means = self.features.compute_means(&self.build_sample(parameters)?);
                factor
                    .l_dirty()
                    .solve_lower_triangular(&(means - &self.experimental_means))
                    .ok_or(FIT_ERROR)
            };
            let residuals = whiten_residuals(&parameters)?;
            let mut jacobian = DMatrix::zeros(residuals.len(), self.parameter_count);
            for index in first_free..self.parameter_count {
                // A secant to the whole variation leads the first step past local minima.
                let size = if iteration == 0 && index < self.variation_count {
                    1.0
                } else {
                    DIFFERENCE_STEP
                };
                let step = if index >= self.variation_count && parameters[index] < 0.0 {
                    -size
                } else {
                    size
                };
                let mut shifted = parameters.clone();
                shifted[index] += step;
                jacobian.set_column(index, &((whiten_residuals(&shifted)? - &residuals) / step));
            }
            precision = jacobian.tr_mul(&jacobian)
                + DMatrix::identity(self.parameter_count, self.parameter_count);
            let gradient = jacobian.tr_mul(&residuals) + &parameters;
            let step = self.solve_step(&parameters, &precision, gradient, first_free);

            let objective = residuals.norm_squared() + parameters.norm_squared();
            let mut decrease = 0.0;
            for step_size in [1.0, 0.5, 0.2, 0.05] {
                let candidate = &parameters + step_size * &step;
                decrease = match whiten_residuals(&candidate) {
                    // Extrapolated weights can cancel.
                    Err(Error::NoWeight { .. }) => continue,
                    residuals => objective - residuals?.norm_squared() - candidate.norm_squared(),
                };
                if decrease >= 0.0 {
                    parameters = candidate;
                    break;
                }
            }
            if decrease < TOLERANCE && iteration > 0 {
                break;
            }
        }
        self.build_result(parameters, precision.try_inverse().ok_or(FIT_ERROR)?, first_free)
    }

    /// Minimises the quadratic model of the objective within the bounds, by coordinate descent.
    fn solve_step(
        &self,
        start: &DVector<f64>,
        precision: &DMatrix<f64>,
        mut gradient: DVector<f64>,
        first_free: usize,
    ) -> DVector<f64> {
        let mut parameters = start.clone();
        for index in (0..SWEEP_COUNT).flat_map(|_| first_free..self.parameter_count) {
            let [low, high] = if index < self.variation_count {
                [
                    0.0,
                    (parameters[index] + 1.0 - parameters.rows(0, self.variation_count).sum())
                        .max(0.0),
                ]
            } else {
                [-MAX_PULL, MAX_PULL]
            };
            let value =
                (parameters[index] - gradient[index] / precision[(index, index)]).clamp(low, high);
            gradient += precision.column(index) * (value - parameters[index]);
            parameters[index] = value;
            // Where the fractions sum to 1, one can grow only at the expense of another.
            for other in (0..index).filter(|_| index < self.variation_count) {
                let direction = precision.column(index) - precision.column(other);
                let transfer =
                    (gradient[other] - gradient[index]) / (direction[index] - direction[other]);
                let transfer = transfer.max(-parameters[index]).min(parameters[other]);
                gradient += direction * transfer;
                parameters[index] += transfer;
                parameters[other] -= transfer;
            }
        }
        parameters - start
    }

    fn factorise_covariance(&self, parameters: &DVector<f64>) -> Result<Cholesky<f64, Dyn>> {
        let background = self.build_sample(parameters)?;
        let mut covariance =
            self.features.compute_mean_covariance(&background, &self.experimental_means)
                + &self.experimental_covariance;
        // The polynomials of a discrete column are collinear.
        let ridge = 0.01 / self.experimental.effective_rows();
        covariance.set_diagonal(&covariance.diagonal().add_scalar(ridge));
        covariance.cholesky().ok_or(FIT_ERROR)
    }

    fn build_result(
        &self,
        parameters: DVector<f64>,
        covariance: DMatrix<f64>,
        first_free: usize,
    ) -> Result<Fit> {
        let coefficients = self.compute_coefficients(&parameters);
        let morphed = self.morph.build_sample(&coefficients)?;
        let relative_yield = self.morph.compute_relative_yield(&coefficients);
        let yield_gradient = DVector::from_fn(self.parameter_count, |index, _| {
            let [below, above] = [-0.5, 0.5].map(|step| {
                let mut shifted = parameters.clone();
                shifted[index] += if index < first_free { 0.0 } else { step };
                self.morph.compute_relative_yield(&self.compute_coefficients(&shifted))
            });
            (above - below) / relative_yield
        });
        Ok(Fit {
            background: self.morph.absorb_map_errors(morphed, &coefficients, self.experimental)?,
            log_yield_variance: yield_gradient.dot(&(&covariance * &yield_gradient)),
            relative_yield,
            parameters,
            covariance,
        })
    }

    fn build_sample(&self, parameters: &DVector<f64>) -> Result<Data> {
        self.morph.build_sample(&self.compute_coefficients(parameters))
    }

    /// A nuisance parameter interpolates quadratically between its samples, and extrapolates linearly.
    fn compute_coefficients(&self, parameters: &DVector<f64>) -> Vec<Coefficient> {
        let (fractions, pulls) = parameters.as_slice().split_at(self.variation_count);
        let variations =
            fractions.iter().map(|&fraction| Coefficient { displacement: fraction, fraction });
        let sides = pulls.iter().flat_map(|&pull| [-pull, pull]).map(|pull| Coefficient {
            displacement: if pull.abs() < 1.0 { pull * (pull + 1.0) / 2.0 } else { pull.max(0.0) },
            fraction: pull.max(0.0),
        });
        variations.chain(sides).collect()
    }
}

/// Keeps the features that `samples` change most, as many as the sample sizes allow.
fn select_features(nominal: &Data, samples: &[Data], experimental: &Data) -> MomentFeatures {
    let features = MomentFeatures::new(experimental);
    let nominal_means = features.compute_means(nominal);
    let mut sensitivities = DVector::zeros(features.count_features());
    for sample in samples {
        let changes = features.compute_means(sample) - &nominal_means;
        sensitivities += changes.component_mul(&changes) / (changes.norm_squared() + 1e-300);
    }
    let row_count = nominal.effective_rows().min(experimental.effective_rows());
    let feature_count = ((row_count / MIN_ROWS_PER_FEATURE) as usize).clamp(2, MAX_FEATURE_COUNT);
    let indices: Vec<usize> =
        argsort(sensitivities.as_slice()).into_iter().rev().take(feature_count).collect();
    features.select_features(&indices)
}
