//! Active subspace estimation: gradients, their second moments, and bootstrap bands.

mod bootstrap;
mod covariance;
mod directions;
mod report;
mod result;

use rayon::prelude::*;
use sigtest_core::internal::{
    DEFAULT_CONFIDENCE_LEVEL, clone_without_listener, replace_values, require_unweighted,
    start_task,
};
use sigtest_core::report::Mark;
use sigtest_core::{Data, Error, Monitor, Result, Seed, check};

pub use bootstrap::Bands;
use bootstrap::{Bootstrap, BootstrapMethod, Replicate};
pub(crate) use covariance::ColumnScaling;
use covariance::GradientCovariance;
pub use directions::Directions;
pub use result::{Subspace, Variable};

use crate::gradients::{Gradients, QUERY_BATCH_SIZE, Smoother, compute_default_query_count};

/// More gradients barely improve the estimate, and each costs a pass over the rows.
const DEFAULT_MAX_GRADIENT_COUNT: usize = 2000;
const DEFAULT_RETRAINING_REPLICATE_COUNT: usize = 50;

const SMOOTHER_STREAM: usize = 0;
const REPLICATES_STREAM: usize = 1;
/// A child of a replicate's seed. `retrain` receives that seed, and is likely to use low indices.
const ROW_RESAMPLING_STREAM: usize = 1 << 30;

/// Settings for summarising the gradients of a score.
///
/// Directions and activity scores are in standard deviations of the columns, so that columns in
/// different units can be compared. They describe the score, and the data only as far as the score
/// fits them: inference about a variable requires [`fit_retraining`](Self::fit_retraining). A sentinel
/// such as −999 dominates its column's standard deviation: replace it, or use ranks as
/// `sigtest::search` does.
///
/// ```
/// use activesub::{ActiveSubspace, Data, Gradients};
///
/// let x = Data::from_rows((0..500).map(|i| [1.0, 1.7, 2.3].map(|rate| (rate * f64::from(i)).sin())))?;
/// let gradients = Gradients::of_function(&x, |row| (row[0] + row[1]).powi(2))?;
/// let subspace = ActiveSubspace::new().fit_gradients(&x, &gradients)?;
/// assert_eq!(subspace.dimension(), 1);
/// assert!((subspace.active().vectors[0][0] - 0.5f64.sqrt()).abs() < 0.01);
/// # Ok::<(), activesub::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("gradient_outer_product", "sensitivity_analysis"))]
pub struct ActiveSubspace {
    smoother: Smoother,
    sparsity: Option<f64>,
    divides_by_errors: bool,
    keeps_original_units: bool,
    replicate_count: Option<usize>,
    confidence_level: Option<f64>,
    seed: Seed,
    monitor: Monitor,
}

impl ActiveSubspace {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Estimates gradients with `smoother`, overriding its seed and monitor. Unless
    /// [`Smoother::at_most`] is set, they are evaluated at no more than 2,000 rows.
    pub fn smoother(self, smoother: Smoother) -> Self {
        Self { smoother, ..self }
    }

    /// Makes the principal directions sparse, by soft-thresholding the loadings at `penalty` times
    /// the largest. A `penalty` of 0 gives ordinary PCA.
    #[doc(alias("SparsePCA", "sparse_pca"))]
    pub fn sparsity(self, penalty: f64) -> Self {
        Self { sparsity: Some(penalty), ..self }
    }

    /// Divides each gradient by its standard error, so that all results are in standard errors.
    pub fn divide_by_errors(self) -> Self {
        Self { divides_by_errors: true, ..self }
    }

    /// Leaves the directions in the original units of the columns.
    pub fn own_units(self) -> Self {
        Self { keeps_original_units: true, ..self }
    }

    /// Adds bands from `replicate_count` bootstrap replicates (default: none, or 50 when retraining).
    /// Without retraining they resample the gradients, and measure only the sampling error for this
    /// fixed score.
    #[doc(alias("n_resamples", "bootstrap"))]
    pub fn replicates(self, replicate_count: usize) -> Self {
        Self { replicate_count: Some(replicate_count), ..self }
    }

    /// The simultaneous confidence level of the [`Bands`], in (0, 1) (default 0.95).
    #[doc(alias = "conf.level")]
    pub fn confidence_level(self, confidence_level: f64) -> Self {
        Self { confidence_level: Some(confidence_level), ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Estimates the gradients of `scores`, one for each row of `x`, and summarises them.
    ///
    /// # Errors
    /// As [`Smoother::gradients`], and if a setting is out of range.
    pub fn fit(&self, x: &Data, scores: &[f64]) -> Result<Subspace> {
        self.validate_settings()?;
        self.fit_gradients(x, &self.configure_smoother(x).gradients(x, scores)?)
    }

    /// Summarises gradients that were evaluated at the rows of `x`.
    ///
    /// # Errors
    /// If their rows or columns are not in `x`, there are weights or over 2,000 columns, replicates ×
    /// columns³ exceeds 10¹², or a setting is out of range.
    pub fn fit_gradients(&self, x: &Data, gradients: &Gradients) -> Result<Subspace> {
        self.validate_settings()?;
        self.validate_inputs(x, gradients)?;
        let scaling = self.fit_scaling(x)?;
        let mut subspace = self.estimate_subspace(x, gradients, &scaling)?;
        let Some(replicate_count) = self.replicate_count else { return Ok(subspace) };

        let values = self.prepare_gradients(x, gradients)?;
        let compute_replicate = |index: usize| -> Result<Replicate> {
            let seed = self.seed.child(REPLICATES_STREAM).child(index);
            self.monitor.check()?;
            let resampled = values.select_rows(&seed.resample(values.rows(), values.rows()))?;
            Ok(GradientCovariance::new(&resampled, &scaling, self.sparsity)?.into())
        };
        let replicates =
            (0..replicate_count).into_par_iter().map(compute_replicate).collect::<Result<_>>()?;
        let bootstrap = Bootstrap {
            replicates,
            method: BootstrapMethod::ResampleGradients,
            family_size: x.columns(),
            confidence_level: self.get_confidence_level(),
        };
        subspace.bands =
            Some(bootstrap.compute_bands(&subspace.mean_gradient, &subspace.principal.vectors));
        Ok(subspace)
    }

    /// As [`fit`](Self::fit), with bands that include the variance of training, which
    /// [`Subspace::claimed`] requires.
    ///
    /// `retrain(seed)` must train the model again on a bootstrap sample of its training rows, and return
    /// its scores for the rows of `x`. Each replicate also resamples those rows, and is smoothed at
    /// 2 × 10⁷ / rows of them: at least 480, and no more than the estimate.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), and if `retrain` fails.
    pub fn fit_retraining(
        &self,
        x: &Data,
        scores: &[f64],
        retrain: impl Fn(u64) -> Result<Vec<f64>> + Sync,
    ) -> Result<Subspace> {
        self.fit_retraining_in_family(x, scores, retrain, x.columns())
    }

    /// As [`fit_retraining`](Self::fit_retraining), with a Bonferroni correction for `family_size`
    /// columns, from which those of `x` were selected.
    pub(crate) fn fit_retraining_in_family(
        &self,
        x: &Data,
        scores: &[f64],
        retrain: impl Fn(u64) -> Result<Vec<f64>> + Sync,
        family_size: usize,
    ) -> Result<Subspace> {
        self.validate_settings()?;
        let gradients = self.configure_smoother(x).gradients(x, scores)?;
        self.validate_inputs(x, &gradients)?;
        let scaling = self.fit_scaling(x)?;

        let replicate_count = self.replicate_count.unwrap_or(DEFAULT_RETRAINING_REPLICATE_COUNT);
        let query_count =
            (20_000_000 / x.rows()).max(2 * QUERY_BATCH_SIZE).min(gradients.row_indices.len());
        let smoother = Smoother { bandwidth: gradients.bandwidth, ..self.configure_smoother(x) }
            .at_most(query_count)
            .monitor(&clone_without_listener(&self.monitor));
        let task = start_task(&self.monitor, "replicates", replicate_count);
        let compute_replicate = |index: usize| -> Result<Replicate> {
            let seed = self.seed.child(REPLICATES_STREAM).child(index);
            let scores = retrain(seed.get())?;
            check::length("the scores from `retrain` (one for each row)", x.rows(), scores.len())?;
            // The rows are resampled too, since they determine the smoother's sampling error.
            let rows = seed.child(ROW_RESAMPLING_STREAM).resample(x.rows(), x.rows());
            let resampled_scores: Vec<f64> = rows.iter().map(|&row| scores[row]).collect();
            let gradients = smoother.gradients(&x.select_rows(&rows)?, &resampled_scores)?;
            task.advance(1)?;
            let values = self.prepare_gradients(x, &gradients)?;
            Ok(GradientCovariance::new(&values, &scaling, self.sparsity)?.into())
        };
        // A large replicate is parallel internally, so running several would only multiply the memory.
        let min_replicates_per_job = if x.rows() > 50_000 { replicate_count } else { 1 };
        let replicates = (0..replicate_count)
            .into_par_iter()
            .with_min_len(min_replicates_per_job)
            .map(compute_replicate)
            .collect::<Result<_>>()?;

        let mut subspace = self.estimate_subspace(x, &gradients, &scaling)?;
        let bootstrap = Bootstrap {
            replicates,
            method: BootstrapMethod::RetrainModel,
            family_size,
            confidence_level: self.get_confidence_level(),
        };
        subspace.bands =
            Some(bootstrap.compute_bands(&subspace.mean_gradient, &subspace.principal.vectors));
        Ok(subspace)
    }

    /// The point estimate, without bands.
    fn estimate_subspace(
        &self,
        x: &Data,
        gradients: &Gradients,
        scaling: &ColumnScaling,
    ) -> Result<Subspace> {
        let values = self.prepare_gradients(x, gradients)?;
        let covariance = GradientCovariance::new(&values, scaling, self.sparsity)?;
        let active = covariance.compute_active_directions(scaling)?;
        let project_row = |row: usize| {
            [0, 1].map(|direction_index| {
                let direction = active.vectors.get(direction_index);
                direction.map_or(0.0, |direction| scaling.project_row(x.row(row), direction))
            })
        };
        let projected_rows = Mark::sample(x.rows()).map(project_row).collect();
        Ok(Subspace {
            scaling: scaling.clone(),
            mean_gradient: covariance.mean_gradient,
            principal: covariance.principal,
            active,
            bands: None,
            gradient_count: gradients.row_indices.len(),
            bandwidth: gradients.bandwidth,
            projected_rows,
        })
    }

    fn get_confidence_level(&self) -> f64 {
        self.confidence_level.unwrap_or(DEFAULT_CONFIDENCE_LEVEL)
    }

    fn validate_settings(&self) -> Result<()> {
        check::share("`ActiveSubspace::confidence_level`", self.get_confidence_level())?;
        if let Some(penalty) = self.sparsity {
            let is_valid = (0.0..1.0).contains(&penalty);
            check::setting(is_valid, "`ActiveSubspace::sparsity`", penalty, "a value in [0, 1)")?;
        }
        if let Some(replicate_count) = self.replicate_count {
            check::setting(
                (10..=10_000).contains(&replicate_count),
                "`ActiveSubspace::replicates`",
                replicate_count as f64,
                "a value from 10 to 10,000",
            )?;
        }
        Ok(())
    }

    fn validate_inputs(&self, x: &Data, gradients: &Gradients) -> Result<()> {
        require_unweighted(x, "`ActiveSubspace`")?;
        let column_count = x.columns() as f64;
        check::size("the number of columns", column_count, 2000.0, "select fewer columns")?;
        check::size(
            "replicates × columns³",
            self.replicate_count.unwrap_or(0) as f64 * column_count.powi(3),
            1e12,
            "select fewer columns, or lower `ActiveSubspace::replicates`",
        )?;
        // Only the smoother, which sets `bandwidth`, evaluates at a subset of the rows.
        let row_indices = &gradients.row_indices;
        if gradients.bandwidth.is_none() || row_indices.iter().any(|&row| row >= x.rows()) {
            check::length("`gradients` (one for each row)", x.rows(), row_indices.len())?;
        }
        Ok(())
    }

    fn configure_smoother(&self, x: &Data) -> Smoother {
        let default_query_count = compute_default_query_count(x).min(DEFAULT_MAX_GRADIENT_COUNT);
        Smoother {
            estimates_standard_errors: self.smoother.estimates_standard_errors
                || self.divides_by_errors,
            max_query_count: self.smoother.max_query_count.or(Some(default_query_count)),
            seed: self.seed.child(SMOOTHER_STREAM),
            monitor: self.monitor.clone(),
            ..self.smoother.clone()
        }
    }

    fn fit_scaling(&self, x: &Data) -> Result<ColumnScaling> {
        let moments = x.moments();
        moments.varying()?;
        let ones = vec![1.0; x.columns()];
        let scales = if self.keeps_original_units { ones.clone() } else { moments.sds };
        let gradient_factors = if self.divides_by_errors { ones } else { scales.clone() };
        let names = x.column_names().map(<[String]>::to_vec);
        Ok(ColumnScaling { names, means: moments.means, scales, gradient_factors })
    }

    /// The gradients in the column order of `x`, divided by their standard errors if that is set.
    fn prepare_gradients(&self, x: &Data, gradients: &Gradients) -> Result<Data> {
        let values = x.aligned(&gradients.values)?;
        require_unweighted(&values, "`ActiveSubspace`")?;
        if !self.divides_by_errors {
            return Ok(values);
        }
        let errors = x
            .aligned(gradients.standard_errors.as_ref().ok_or(Error::Unsupported {
            what: "`gradients` has no standard errors",
            remedy: "set `Smoother::standard_errors`, or remove `ActiveSubspace::divide_by_errors`",
        })?)?;
        let ratios = (values.values().iter().zip(errors.values()))
            .map(|(value, error)| value / error.max(1e-12 * value.abs()).max(1e-300));
        replace_values(&values, values.columns(), ratios.collect())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::assert_matches;

    use super::*;

    /// 60 rows in 4 columns, and a score that depends on columns 0 and 2.
    pub(crate) fn build_scored_rows() -> Result<(Data, Vec<f64>)> {
        let x = Data::from_rows(
            (0..60).map(|row| [1.0, 1.7, 2.3, 2.9].map(|rate| (rate * f64::from(row)).sin())),
        )?;
        let scores = x.iter_rows().map(|row| row[0] + row[2].powi(2)).collect();
        Ok((x, scores))
    }

    #[test]
    fn confidence_sets_band_width_and_is_reported() -> Result<()> {
        let (x, scores) = build_scored_rows()?;
        let settings = ActiveSubspace::new().replicates(10);
        let default = settings.fit(&x, &scores)?;
        let wide = settings.confidence_level(0.99).fit(&x, &scores)?;
        let [default_bands, wide_bands] = [&default, &wide].map(|fit| fit.bands().unwrap());
        assert_eq!([default_bands.confidence_level, wide_bands.confidence_level], [0.95, 0.99]);
        assert!(wide_bands.mean_gradient[2].high > default_bands.mean_gradient[2].high);
        assert!(wide.to_string().contains("0.99 for all variables"));
        Ok(())
    }

    #[test]
    fn confidence_outside_unit_interval_is_rejected() -> Result<()> {
        let (x, scores) = build_scored_rows()?;
        for confidence_level in [0.0, 1.0, 95.0, f64::NAN] {
            let result = ActiveSubspace::new().confidence_level(confidence_level).fit(&x, &scores);
            assert_matches!(
                result,
                Err(Error::Setting { what: "`ActiveSubspace::confidence_level`", .. })
            );
        }
        Ok(())
    }
}
