//! The test of a smaller mixture against one or more larger ones on the validation half.

use gmm::{Em, Mixture};
use sigtest_core::internal::{build_evidence, centre_columns};
use sigtest_core::{Data, Draws, Evidence, Monitor, MonteCarlo, Resampling, Result, Seed};
use sigtest_numerics::linalg::{ResidualSpace, as_transposed_view, as_view, multiply_matrices};

use super::outliers::{compute_min_log_density, merge_components};
use super::{Compared, Comparison, DensityValues};

/// The minimum draw budget of a Monte Carlo p-value in a sequence or tree of tests.
pub(crate) const MIN_DRAW_BUDGET: usize = 199;
const MAX_REFIT_ITERATIONS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PValueMethod {
    /// The z-test or sign test of the comparison.
    Analytic,
    /// Draws from the smaller model.
    MonteCarlo,
    /// As `MonteCarlo`, but an analytic p-value of at most this bound is returned without any draw.
    /// That adds at most the bound to the type I error.
    MonteCarloAbove(f64),
    /// The maximum of the analytic and the Monte Carlo p-value.
    MaxOfBoth,
}

impl PValueMethod {
    /// Returns the default method, which controls the type I error. The null hypothesis of the sign
    /// test can be false even when the smaller model is true, so `Median` also requires draws.
    pub fn for_comparison(comparison: Comparison) -> Self {
        if comparison == Comparison::Median { Self::MaxOfBoth } else { Self::Analytic }
    }
}

pub(crate) struct NestedModelTest<'a> {
    pub smaller: &'a Mixture,
    pub larger: &'a [&'a Mixture],
    /// The values of `smaller`, then of each of `larger`, on the validation rows. May be empty.
    pub cached_values: &'a [DensityValues],
    pub comparison: Comparison,
    /// The confidence level of the effect's interval.
    pub confidence_level: f64,
    pub p_value_method: PValueMethod,
    pub draws: Draws,
    pub seed: Seed,
    pub monitor: &'a Monitor,
}

pub(crate) struct NestedTestResult {
    /// The index in `larger` of the model with the smallest p-value.
    pub best_index: usize,
    /// Its effect, and a p-value that is adjusted for the number of larger models.
    pub compared: Compared,
}

/// A mixture whose log density is renormalised to a region and bounded below.
struct CandidateModel {
    mixture: Mixture,
    comparison: Comparison,
    log_region_probability: f64,
    /// Without this bound, the log ratio of one outlier would dominate the sum.
    min_log_density: f64,
}

impl CandidateModel {
    fn evaluate_density(&self, x: &Data) -> Result<DensityValues> {
        Ok(self.adjust_values(self.comparison.evaluate_density(&self.mixture, x)?))
    }

    fn adjust_values(&self, mut values: DensityValues) -> DensityValues {
        for log_density in &mut values.log_densities {
            *log_density = (*log_density - self.log_region_probability).max(self.min_log_density);
        }
        values
    }
}

impl NestedModelTest<'_> {
    pub fn run_test(&self, validation: &Data) -> Result<NestedTestResult> {
        self.run_truncated_test(validation, &|_| Ok(0.0))
    }

    /// Runs the test with each density truncated to the region that contains `validation`.
    ///
    /// Additional components can approximate correlation or fit an outlier, and so improve the fit
    /// with no additional cluster. Each larger model must therefore fit better than `smaller` and
    /// than its merged form, which has the component count of `smaller` but the larger model's
    /// covariances.
    pub fn run_truncated_test(
        &self,
        validation: &Data,
        estimate_log_region_probability: &dyn Fn(&Mixture) -> Result<f64>,
    ) -> Result<NestedTestResult> {
        let min_log_density = compute_min_log_density(self.smaller, validation.rows())?;
        let build_candidate = |mixture: Mixture| -> Result<CandidateModel> {
            Ok(CandidateModel {
                log_region_probability: estimate_log_region_probability(&mixture)?,
                mixture,
                comparison: self.comparison,
                min_log_density,
            })
        };
        let build_merged = |index: usize| {
            let component_count = self.smaller.components();
            build_candidate(merge_components(
                self.larger[index],
                component_count,
                validation.rows(),
            )?)
        };
        let smaller = build_candidate(self.smaller.clone())?;
        let larger = (self.larger.iter().map(|&mixture| build_candidate(mixture.clone())))
            .collect::<Result<Vec<_>>>()?;

        let mut result = self.run_analytic_test(&smaller, &larger, build_merged, validation)?;
        let is_final = match self.p_value_method {
            PValueMethod::Analytic => true,
            PValueMethod::MonteCarloAbove(bound) => result.compared.p_value() <= bound,
            PValueMethod::MonteCarlo | PValueMethod::MaxOfBoth => false,
        };
        if is_final {
            return Ok(result);
        }
        let merged_count = if self.smaller.components() == 1 { larger.len() } else { 0 };
        let merged = (0..merged_count).map(build_merged).collect::<Result<Vec<_>>>()?;
        let evidence = self.calibrate_statistic(validation, |x| {
            self.compute_max_statistic(&smaller, &larger, &merged, x)
        })?;
        if self.p_value_method != PValueMethod::MaxOfBoth
            || evidence.log_p_value() > result.compared.log_p_value()
        {
            result.compared.evidence = evidence;
        }
        Ok(result)
    }

    /// Selects the best of `larger`, and applies the Bonferroni correction to its p-value.
    fn run_analytic_test(
        &self,
        smaller: &CandidateModel,
        larger: &[CandidateModel],
        build_merged: impl Fn(usize) -> Result<CandidateModel>,
        validation: &Data,
    ) -> Result<NestedTestResult> {
        let get_values = |candidate: &CandidateModel, cache_index: usize| match self
            .cached_values
            .get(cache_index)
        {
            Some(values) => Ok(candidate.adjust_values(values.clone())),
            None => candidate.evaluate_density(validation),
        };
        let test_larger = |index: usize, baseline: &DensityValues| {
            let values = get_values(&larger[index], 1 + index)?;
            let differences = self.comparison.compute_differences(baseline, &values);
            Ok(self.comparison.test_differences(differences, self.confidence_level))
        };
        let smaller_values = get_values(smaller, 0)?;
        let tests_against_smaller = (0..larger.len())
            .map(|index| test_larger(index, &smaller_values))
            .collect::<Result<Vec<_>>>()?;
        let mut result = select_best_candidate(tests_against_smaller, |index| {
            let merged = build_merged(index)?.evaluate_density(validation)?;
            if self.smaller.components() == 1 {
                return test_larger(index, &merged);
            }
            let values = get_values(&larger[index], 1 + index)?;
            Ok(test_bounded_ratios(&merged, &values, self.confidence_level))
        })?;
        let compared = &mut result.compared;
        let log_p_value = compared.log_p_value() + (larger.len() as f64).ln();
        compared.evidence =
            build_evidence(compared.statistic(), log_p_value, compared.calibration());
        Ok(result)
    }

    /// Returns the maximum over `larger` of the minimum of two statistics: against `smaller`, and
    /// against the corresponding element of `merged` if there is one.
    fn compute_max_statistic(
        &self,
        smaller: &CandidateModel,
        larger: &[CandidateModel],
        merged: &[CandidateModel],
        x: &Data,
    ) -> Result<f64> {
        let smaller_values = smaller.evaluate_density(x)?;
        let mut max_statistic = f64::MIN;
        for (index, candidate) in larger.iter().enumerate() {
            let values = candidate.evaluate_density(x)?;
            let compute_statistic = |baseline: &DensityValues| {
                self.comparison
                    .compute_statistic(&self.comparison.compute_differences(baseline, &values))
            };
            let mut statistic = compute_statistic(&smaller_values);
            if let Some(merged) = merged.get(index) {
                statistic = statistic.min(compute_statistic(&merged.evaluate_density(x)?));
            }
            max_statistic = max_statistic.max(statistic);
        }
        Ok(max_statistic)
    }

    /// Computes a Monte Carlo p-value under the model class of `smaller`: by rotations of `x` for one
    /// Gaussian, which is exact, and otherwise by a parametric bootstrap from a refit to `x`.
    fn calibrate_statistic(
        &self,
        x: &Data,
        compute_statistic: impl Fn(&Data) -> Result<f64> + Sync,
    ) -> Result<Evidence> {
        let observed = compute_statistic(x)?;
        let build_monte_carlo = |resampling| MonteCarlo {
            resampling,
            draws: self.draws,
            seed: self.seed,
            monitor: self.monitor,
        };
        if self.smaller.components() > 1 {
            let refit = Em::new(self.smaller.components())
                .covariance(self.smaller.family())
                .start_from(self.smaller)
                .max_iterations(MAX_REFIT_ITERATIONS)
                .fit(x);
            let null_mixture = refit.as_ref().map_or(self.smaller, |fit| fit.mixture());
            return build_monte_carlo(Resampling::Simulation).single(observed, |seed| {
                compute_statistic(&null_mixture.sample(x.rows(), seed.get())?)
            });
        }
        let means = x.moments().means;
        let space = ResidualSpace::centred(x.rows());
        let centred = centre_columns(x, &means);
        let loadings = multiply_matrices(
            as_transposed_view(&centred),
            as_view(&space.compute_basis(centred.clone()).basis),
        );
        build_monte_carlo(Resampling::Rotation).single(observed, |seed| {
            let frame = space.sample_frame(loadings.ncols(), &mut seed.stream());
            let rotated = multiply_matrices(as_view(&loadings), as_transposed_view(&frame));
            let values = rotated.iter().zip(means.iter().cycle()).map(|(value, mean)| value + mean);
            compute_statistic(&Data::from_row_major(x.rows(), x.columns(), values.collect())?)
        })
    }
}

/// Runs the z-test on (p₂ − p₁) / (p₂ + p₁) = tanh(R / 2). The effect is still the mean log ratio R.
///
/// If p₁ is the true density, the mean is −½ ∫ (p₂ − p₁)² / (p₂ + p₁) <= 0 for any p₂. Merging a few of
/// several components leaves most rows at R = 0, so the median detects nothing, and a few rows in
/// heavy tails, which the wider merged component fits better, would dominate the mean of R.
fn test_bounded_ratios(
    baseline: &DensityValues,
    alternative: &DensityValues,
    confidence_level: f64,
) -> Compared {
    let log_ratios = Comparison::Mean.compute_differences(baseline, alternative);
    let bounded_ratios = log_ratios.iter().map(|log_ratio| (log_ratio / 2.0).tanh()).collect();
    Compared {
        evidence: Comparison::Mean.test_differences(bounded_ratios, confidence_level).evidence,
        ..Comparison::Mean.test_differences(log_ratios, confidence_level)
    }
}

/// Returns the candidate that minimises max(p₁, p₂), where p₁ is its p-value against the smaller
/// model and p₂ against its own merged form. Skips `test_against_merged` when p₁ cannot improve the
/// minimum.
fn select_best_candidate(
    tests_against_smaller: Vec<Compared>,
    test_against_merged: impl Fn(usize) -> Result<Compared>,
) -> Result<NestedTestResult> {
    let compare_p_values = |a: &Compared, b: &Compared| a.log_p_value().total_cmp(&b.log_p_value());
    let mut candidates: Vec<_> = tests_against_smaller.into_iter().enumerate().collect();
    candidates.sort_by(|a, b| compare_p_values(&a.1, &b.1));
    let mut best: Option<NestedTestResult> = None;
    for (index, compared) in candidates {
        let improves_minimum = |compared: &Compared| {
            best.as_ref().is_none_or(|best| compare_p_values(compared, &best.compared).is_lt())
        };
        if improves_minimum(&compared) {
            let compared =
                std::cmp::max_by(compared, test_against_merged(index)?, compare_p_values);
            if improves_minimum(&compared) {
                best = Some(NestedTestResult { best_index: index, compared });
            }
        }
    }
    Ok(best.expect("`larger` is not empty"))
}
