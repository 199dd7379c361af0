//! S-RIFT: sequential tests for the number of mixture components.

mod result;

use gmm::internal::create_labeller;
use gmm::{Covariance, Fit, Mixture};
use sigtest_core::internal::{DEFAULT_CONFIDENCE_LEVEL, clone_without_listener, start_task};
use sigtest_core::{Data, Draws, Error, Monitor, Result, Seed, check};
use sigtest_numerics::stats::{argmax, compute_mean};

pub use self::result::{Sequence, Step};
use crate::comparison::Comparison;
use crate::comparison::nested::{MIN_DRAW_BUDGET, NestedModelTest, PValueMethod};
use crate::comparison::outliers::merge_components;
use crate::holdout::fitter::{EmBudget, MixtureFitter, SCREENING_ROW_COUNT};
use crate::holdout::screening::screen_data;
use crate::holdout::split::HoldoutSplit;

/// On more than `SCREENING_ROW_COUNT` training rows, larger mixtures reuse the previous covariance
/// family and get `EmBudget::Reduced`, which bounds the run time.
const MAX_FULL_BUDGET_COMPONENT_COUNT: usize = 24;
const MAX_COMPONENT_COUNT: usize = 10_000;
const MIN_ROWS_PER_COMPONENT: usize = 3;

const SPLIT_STREAM: usize = 0;
const PROJECTION_STREAM: usize = 1;
const NULL_STREAM: usize = 2;
const FIT_STREAM: usize = 3;
const SCREENING_STREAM: usize = 4;

/// S-RIFT: the smallest mixture than which no larger one fits significantly better on held-out rows.
///
/// 1. [Screen](crate::Screening) the rows, and fit mixtures of 1 to K components on half of them.
/// 2. For j = 1, 2, …, test the **null hypothesis** "mixture j fits as well as every larger one" on
///    the validation half, with a Bonferroni correction for the K − j alternatives.
/// 3. Return the first j that is not rejected. It is too large with probability at most `alpha`.
///
/// A larger mixture must also fit better than itself with its closest components merged down to j,
/// since additional components can approximate correlation. For j above 1, that comparison is always a
/// z-test of the bounded ratio (p₂ − p₁) / (p₂ + p₁), which heavy tails cannot dominate.
///
/// It **assumes** independent rows, and counts Gaussian components: one skewed group may need two.
///
/// ```
/// use relfit::{Mixture, Sequential};
///
/// let means = [[0.0, 0.0], [8.0, 0.0], [0.0, 8.0]];
/// let x = Mixture::spherical(&[1.0; 3], &means, 1.0)?.sample(600, 1)?;
/// assert_eq!(Sequential::new().fit(&x)?.count(), 3);
/// # Ok::<(), relfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "S-RIFT")]
pub struct Sequential {
    alpha: f64,
    comparison: Comparison,
    confidence_level: f64,
    max_components: Option<usize>,
    fitter: MixtureFitter,
    is_screened: bool,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Sequential {
    fn default() -> Self {
        Self {
            alpha: 0.05,
            comparison: Comparison::default(),
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            max_components: None,
            fitter: MixtureFitter::default(),
            is_screened: true,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
    }
}

impl Sequential {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The significance level (default 0.05).
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// How mixtures are compared (default [`Comparison::Mean`]). [`Comparison::Median`] is also
    /// calibrated against draws from the smaller mixture.
    pub fn comparison(self, comparison: Comparison) -> Self {
        Self { comparison, ..self }
    }

    /// Fits every component count up to `component_count` that the training half supports.
    ///
    /// By default K is at most √n for n validation rows, and fitting stops once the count exceeds
    /// that with the lowest BIC by 4 or by a quarter, whichever is more. That rule reads the training
    /// half alone, so the tests remain valid.
    pub fn max_components(self, component_count: usize) -> Self {
        Self { max_components: Some(component_count), ..self }
    }

    /// Fits only `family` (default: for each component count, the family with the lowest BIC;
    /// on principal components, of the spherical and the shared full family).
    #[doc(alias = "covariance_type")]
    pub fn covariance(self, family: Covariance) -> Self {
        Self { fitter: MixtureFitter::for_family(family, EmBudget::Default), ..self }
    }

    /// The confidence level of the effect's interval in each [`Step::test`], in (0, 1) (default 0.95).
    /// The number of clusters does not depend on it.
    pub fn confidence_level(self, confidence_level: f64) -> Self {
        Self { confidence_level, ..self }
    }

    /// Uses the rows and columns as they are, with no [`Screening`](crate::Screening).
    pub fn without_screening(self) -> Self {
        Self { is_screened: false, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Counts the clusters and labels the rows.
    ///
    /// # Errors
    /// If `x` has fewer than 20 distinct rows, has weights, or has no varying column, or a setting is out of
    /// range. `alpha` must lie in (0, 1), and be at least 1e-6 with [`Comparison::Median`].
    pub fn fit(&self, x: &Data) -> Result<Sequence> {
        self.comparison.check_alpha(self.alpha)?;
        check::share("`Sequential::confidence_level`", self.confidence_level)?;
        let screened = screen_data(x, self.is_screened, self.seed.child(SCREENING_STREAM))?;
        let split = HoldoutSplit::sample_split(&screened.data, self.seed.child(SPLIT_STREAM))?;
        let (projection, HoldoutSplit { training, validation }) =
            split.reduce_dimension(self.seed.child(PROJECTION_STREAM))?;
        let fits = self.fit_mixtures(
            &self.fitter.adapt_to_projection(&projection),
            &training,
            validation.rows(),
        )?;
        let mixtures: Vec<&Mixture> = fits.iter().map(Fit::mixture).collect();
        let density_values = mixtures
            .iter()
            .map(|&mixture| self.comparison.evaluate_density(mixture, &validation))
            .collect::<Result<Vec<_>>>()?;
        let mut steps: Vec<Step> = fits
            .iter()
            .zip(&density_values)
            .map(|(fit, values)| Step::new(fit, compute_mean(&values.log_densities)))
            .collect();

        let mut selected_index = 0;
        while selected_index + 1 < fits.len() {
            let nested_test = NestedModelTest {
                smaller: mixtures[selected_index],
                larger: &mixtures[selected_index + 1..],
                cached_values: &density_values[selected_index..],
                comparison: self.comparison,
                confidence_level: self.confidence_level,
                p_value_method: PValueMethod::for_comparison(self.comparison),
                draws: Draws::for_level(self.alpha, MIN_DRAW_BUDGET),
                seed: self.seed.child(NULL_STREAM).child(selected_index),
                monitor: &clone_without_listener(&self.monitor),
            };
            let result = nested_test.run_test(&validation)?;
            let is_rejected = result.compared.rejects(self.alpha)?;
            steps[selected_index].rival = Some(selected_index + result.best_index + 2);
            steps[selected_index].test = Some(result.compared);
            if !is_rejected {
                break;
            }
            selected_index += 1;
        }

        let best_index = argmax(&steps.iter().map(|step| step.held_out).collect::<Vec<_>>());
        let mixture =
            self.select_final_mixture(mixtures[selected_index], mixtures[best_index], &validation)?;
        let labeller = create_labeller(projection, mixture, &screened.data);
        Ok(Sequence {
            labels: labeller.predict(x)?,
            labeller,
            steps,
            screening: screened.screening,
        })
    }

    /// Returns `best` merged down to the component count of `selected` if that fits significantly
    /// better, and otherwise `selected`. In a constrained covariance family, the components of
    /// `selected` may approximate correlation and not the clusters.
    fn select_final_mixture(
        &self,
        selected: &Mixture,
        best: &Mixture,
        validation: &Data,
    ) -> Result<Mixture> {
        let component_count = selected.components();
        if self.fitter.families.len() > 1 && best.components() > component_count {
            let merged = merge_components(best, component_count, validation.rows())?;
            if merged.components() == component_count
                && let Ok(compared) = Comparison::Mean.test(selected, &merged, validation)
                && compared.p_value() <= self.alpha
            {
                return Ok(merged);
            }
        }
        Ok(selected.clone())
    }

    /// Fits mixtures of 1, 2, … components.
    fn fit_mixtures(
        &self,
        default_fitter: &MixtureFitter,
        training: &Data,
        validation_row_count: usize,
    ) -> Result<Vec<Fit>> {
        let max_count = self.max_components.unwrap_or(validation_row_count.isqrt());
        check::count("`Sequential::max_components`", max_count, MAX_COMPONENT_COUNT)?;
        let task = start_task(&self.monitor, "mixtures", max_count);
        let mut fits = Vec::<Fit>::new();
        for component_count in 1..=max_count.min(training.rows() / MIN_ROWS_PER_COMPONENT) {
            let fitter = if component_count > MAX_FULL_BUDGET_COMPONENT_COUNT
                && training.rows() > SCREENING_ROW_COUNT
                && let Some(previous) = fits.last()
            {
                MixtureFitter::for_family(previous.mixture().family(), EmBudget::Reduced)
            } else {
                default_fitter.clone()
            };
            match fitter.fit_mixture(
                training,
                component_count,
                self.seed.child(FIT_STREAM),
                &self.monitor,
            ) {
                Ok(fit) => fits.push(fit),
                Err(error) if component_count <= 2 || matches!(error, Error::Cancelled) => {
                    return Err(error);
                }
                Err(_) => break,
            }
            task.advance(1)?;
            let bic_count = 1 + argmax(&fits.iter().map(|fit| -fit.bic()).collect::<Vec<_>>());
            if self.max_components.is_none()
                && component_count >= bic_count + (bic_count / 4).max(4)
            {
                break;
            }
        }
        Ok(fits)
    }
}
