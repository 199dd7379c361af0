//! Gradient estimation by local linear regression, with a cross-validated bandwidth.

use nalgebra::DVector;
use rayon::prelude::*;
use sigtest_core::internal::{
    EIGENDECOMPOSITION_ERROR, centre_columns, copy_column_names, require_unweighted, start_task,
};
use sigtest_core::{Data, Monitor, Result, Seed, check};
use sigtest_numerics::linalg::{Eigen, as_transposed_view, as_view, multiply_matrices};
use sigtest_numerics::stats::{argmax, compute_mean};

use super::Gradients;
use super::local_linear::{QUERY_BATCH_SIZE, QueryRow, RegressionData};

/// The candidate bandwidths of the cross-validation, in units of √columns.
const RELATIVE_BANDWIDTHS: [f64; 8] = [1.0, 0.6, 0.4, 0.28, 0.2, 0.14, 0.09, 0.05];

const QUERY_ROWS_STREAM: usize = 0;
const CROSS_VALIDATION_STREAM: usize = 1;

/// Settings for estimating gradients by local linear regression, with a Gaussian kernel on
/// standardised columns.
///
/// It **assumes** that the score is smooth at the scale of the bandwidth. A linear score gives exact
/// gradients. Where a neighbourhood has too few rows, or columns are collinear, the gradient falls
/// back on the least-squares slope of all rows. The derivative along a constant column is 0.
///
/// ```
/// use activesub::{Data, Smoother};
///
/// let x = Data::from_rows((0..=400).map(|i| [f64::from(i) / 100.0]))?;
/// let scores: Vec<f64> = x.values().iter().map(|value| value * value).collect();
/// let gradients = Smoother::new().gradients(&x, &scores)?;
/// assert!((gradients.values().row(100)[0] - 2.0).abs() < 0.01);
/// # Ok::<(), activesub::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("local_linear_regression", "kernel_regression", "KernelReg", "locpoly"))]
pub struct Smoother {
    pub(crate) bandwidth: Option<f64>,
    pub(crate) applies_logit: bool,
    pub(crate) estimates_standard_errors: bool,
    pub(crate) max_query_count: Option<usize>,
    pub(crate) seed: Seed,
    pub(crate) monitor: Monitor,
}

impl Smoother {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The kernel's standard deviation, in standard deviations of the columns (default: by
    /// leave-one-out cross-validation on up to 960 rows).
    pub fn bandwidth(self, bandwidth: f64) -> Self {
        Self { bandwidth: Some(bandwidth), ..self }
    }

    /// Takes the gradient of log(h / (1 − h)), for scores h that are probabilities. They are clamped
    /// to [1e-6, 1 − 1e-6].
    pub fn logit(self) -> Self {
        Self { applies_logit: true, ..self }
    }

    /// Also estimates standard errors, at twice the cost. They treat the residuals of the local fit
    /// as independent noise.
    pub fn standard_errors(self) -> Self {
        Self { estimates_standard_errors: true, ..self }
    }

    /// Evaluates at a random sample of `row_count` rows; all rows still serve as neighbours. The
    /// default is 10⁸ / rows and at least 1,000, which is every row up to 10,000.
    #[doc(alias = "max_samples")]
    pub fn at_most(self, row_count: usize) -> Self {
        Self { max_query_count: Some(row_count), ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Estimates the gradient of `scores`, which has one value for each row of `x`.
    ///
    /// # Errors
    /// If the lengths differ, a score is not finite, the rows have weights, the number of varying
    /// columns is outside 1..=100, there are fewer rows than that number plus 2, or rows × evaluated
    /// rows is above 10¹².
    pub fn gradients(&self, x: &Data, scores: &[f64]) -> Result<Gradients> {
        let max_query_count = self.max_query_count.unwrap_or(compute_default_query_count(x));
        check::count("`Smoother::at_most`", max_query_count, usize::MAX)?;
        let pair_count = max_query_count.min(x.rows()) as f64 * x.rows() as f64;
        check::size("rows × evaluated rows", pair_count, 1e12, "lower `Smoother::at_most`")?;
        require_unweighted(x, "`Smoother`")?;
        let scores = self.transform_scores(x, scores)?;
        let column_moments = x.moments();
        let varying_columns = column_moments.varying()?;
        let dimension = varying_columns.len();
        check::size(
            "the number of varying columns",
            dimension as f64,
            100.0,
            "select fewer columns, or use `Data::principal_components`",
        )?;
        check::rows("local linear regression on these columns", dimension + 2, x.rows())?;

        // The local fits use the residuals of a global linear fit, so they can run in `f32` while
        // the gradient of a linear score stays exact.
        let standardised = x.select_columns(varying_columns.iter().copied())?.standardise()?;
        let global_fit = fit_least_squares(&standardised, &scores)?;
        let residuals = &global_fit.residuals;
        let residual_scale = (residuals.norm_squared() / x.rows() as f64).sqrt().max(1e-150);
        let points: Vec<f32> = standardised.values().iter().map(|&value| value as f32).collect();
        let responses = residuals.iter().map(|value| (value / residual_scale) as f32).collect();
        let data = RegressionData { dimension, points: &points, responses };
        let bandwidth = self.bandwidth.map_or_else(|| self.select_bandwidth(&data), Ok)?;
        check::setting(
            (0.01..=1e6).contains(&bandwidth),
            "`Smoother::bandwidth`",
            bandwidth,
            "a value from 0.01 to 1e6",
        )?;

        let row_indices = self.seed.child(QUERY_ROWS_STREAM).sample(x.rows(), max_query_count);
        let task = start_task(&self.monitor, "gradients", row_indices.len());
        let mut values = vec![0.0; row_indices.len() * x.columns()];
        let mut errors = values.clone();
        let batch_length = QUERY_BATCH_SIZE * x.columns();
        let outputs = values.par_chunks_mut(batch_length).zip(errors.par_chunks_mut(batch_length));
        let batches = row_indices.par_chunks(QUERY_BATCH_SIZE).zip(outputs);
        batches.try_for_each(|(query_rows, (values, errors))| {
            let batch = data.compute_moments(query_rows, bandwidth, QueryRow::Included);
            // Squaring a Gaussian kernel divides its bandwidth by √2.
            let squared_batch = self.estimates_standard_errors.then(|| {
                data.compute_moments(query_rows, bandwidth / 2f64.sqrt(), QueryRow::Included)
            });
            let output_rows = values.chunks_mut(x.columns()).zip(errors.chunks_mut(x.columns()));
            for (query_index, (values, errors)) in output_rows.enumerate() {
                let moments = data.get_moments(&batch, query_index);
                let fit = moments.fit_regression(bandwidth);
                let local_errors = fit.as_ref().zip(squared_batch.as_ref()).map(|(fit, batch)| {
                    fit.compute_standard_errors(moments, data.get_moments(batch, query_index))
                });
                for (index, &column) in varying_columns.iter().enumerate() {
                    let local_slope = fit.as_ref().map_or(0.0, |fit| fit.slopes[index]);
                    let local_error = local_errors.as_ref().map_or(1.0, |errors| errors[index]);
                    let sd = column_moments.sds[column];
                    values[column] = (global_fit.slopes[index] + residual_scale * local_slope) / sd;
                    errors[column] = residual_scale * local_error / sd;
                }
            }
            task.advance(query_rows.len())
        })?;

        let build_data = |values| {
            Data::from_row_major(row_indices.len(), x.columns(), values)
                .map(|data| copy_column_names(data, x))
        };
        let values = build_data(values)?;
        let standard_errors =
            self.estimates_standard_errors.then(|| build_data(errors)).transpose()?;
        Ok(Gradients { values, standard_errors, row_indices, bandwidth: Some(bandwidth) })
    }

    /// Validates `scores`, and applies the logit if it is set.
    fn transform_scores(&self, x: &Data, scores: &[f64]) -> Result<Vec<f64>> {
        check::length("`scores` (one for each row)", x.rows(), scores.len())?;
        check::finite("`scores`", scores)?;
        let compute_logit = |&score: &f64| {
            check::setting(
                (0.0..=1.0).contains(&score),
                "entry of `scores`",
                score,
                "probabilities in [0, 1] when `Smoother::logit` is set",
            )?;
            let probability = score.clamp(1e-6, 1.0 - 1e-6);
            Ok((probability / (1.0 - probability)).ln())
        };
        if self.applies_logit {
            scores.iter().map(compute_logit).collect()
        } else {
            Ok(scores.into())
        }
    }

    /// Minimises the leave-one-out squared error over decreasing bandwidths. Stops after two
    /// consecutive candidates that do not improve on the minimum.
    fn select_bandwidth(&self, data: &RegressionData) -> Result<f64> {
        let row_count = data.responses.len();
        let validation_count = QUERY_BATCH_SIZE * (400_000 / row_count).clamp(1, 4);
        let validation_rows =
            self.seed.child(CROSS_VALIDATION_STREAM).sample(row_count, validation_count);
        let bandwidths = RELATIVE_BANDWIDTHS.map(|factor| factor * (data.dimension as f64).sqrt());
        let mut negative_losses = Vec::new();
        for bandwidth in bandwidths {
            self.monitor.check()?;
            // Collected before the sum, so that its order does not depend on the thread count.
            let batch_losses: Vec<f64> = validation_rows
                .par_chunks(QUERY_BATCH_SIZE)
                .map(|query_rows| compute_leave_one_out_loss(data, query_rows, bandwidth))
                .collect();
            negative_losses.push(-batch_losses.iter().sum::<f64>());
            if negative_losses.len() > argmax(&negative_losses) + 2 {
                break;
            }
        }
        Ok(bandwidths[argmax(&negative_losses)])
    }
}

/// The sum of the squared leave-one-out prediction errors at `query_rows`.
fn compute_leave_one_out_loss(data: &RegressionData, query_rows: &[usize], bandwidth: f64) -> f64 {
    let batch = data.compute_moments(query_rows, bandwidth, QueryRow::LeftOut);
    let squared_errors = query_rows.iter().enumerate().map(|(query_index, &row)| {
        let fit = data.get_moments(&batch, query_index).fit_regression(bandwidth);
        let prediction = fit.map_or(0.0, |fit| fit.predict_response(data.get_point(row)));
        (prediction - f64::from(data.responses[row])).powi(2)
    });
    squared_errors.sum()
}

/// The default of [`Smoother::at_most`].
pub(crate) fn compute_default_query_count(x: &Data) -> usize {
    (100_000_000 / x.rows()).max(1000)
}

struct LinearFit {
    slopes: DVector<f64>,
    residuals: DVector<f64>,
}

/// The minimum-norm least-squares fit of `scores` on all rows.
fn fit_least_squares(standardised: &Data, scores: &[f64]) -> Result<LinearFit> {
    let design = centre_columns(standardised, &standardised.moments().means);
    let eigen = Eigen::new(multiply_matrices(as_transposed_view(&design), as_view(&design)))
        .ok_or(EIGENDECOMPOSITION_ERROR)?;
    let cutoff = 1e-12 * eigen.values[0];
    let inverse_eigenvalues = DVector::from_iterator(
        design.ncols(),
        eigen.values.iter().map(|&value| if value > cutoff { value.recip() } else { 0.0 }),
    );
    let mut slopes = DVector::zeros(design.ncols());
    let mut residuals = DVector::from_column_slice(scores).add_scalar(-compute_mean(scores));
    // One step of iterative refinement recovers the precision that the normal equations lose.
    for _ in 0..2 {
        let step = &eigen.vectors
            * eigen.vectors.tr_mul(&design.tr_mul(&residuals)).component_mul(&inverse_eigenvalues);
        residuals -= &design * &step;
        slopes += step;
    }
    Ok(LinearFit { slopes, residuals })
}
