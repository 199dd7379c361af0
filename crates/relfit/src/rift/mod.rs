//! RIFT and M-RIFT: one Gaussian against a mixture of two.

mod result;

use gmm::internal::{compute_fisher_discriminant, create_labeller};
use gmm::{Covariance, Mixture};
use sigtest_core::internal::{
    DEFAULT_CONFIDENCE_LEVEL, merge_split_evidence, project_with_jitter, require_unweighted,
    start_task,
};
use sigtest_core::report::Mark;
use sigtest_core::{Data, Draws, Monitor, Result, Screening, Seed, Valley, check};
use sigtest_numerics::stats::argsort;

pub use self::result::RiftTest;
use crate::comparison::Comparison;
use crate::comparison::nested::{NestedModelTest, PValueMethod};
use crate::holdout::fitter::{EmBudget, MixtureFitter};
use crate::holdout::screening::{screen_data, screen_split};
use crate::holdout::split::{HoldoutSplit, MIN_HALF_ROW_COUNT};

const MAX_SPLIT_COUNT: usize = 10_000;

/// The other children of the root seed are the repetitions, or the streams of one test.
const SCREENING_STREAM: usize = MAX_SPLIT_COUNT;

// Children of the seed of one repetition.
const SPLIT_STREAM: usize = 0;
const TEST_STREAM: usize = 1;

// Children of the seed of one test.
const PROJECTION_STREAM: usize = 0;
const FIT_STREAM: usize = 1;
const NULL_STREAM: usize = 2;
const DIP_TEST_STREAM: usize = 3;
const JITTER_STREAM: usize = 4;

/// The relative information fit test: one Gaussian against a mixture of two.
///
/// 1. [Screen](Screening) the rows, and split them at random into a training half and a validation half.
/// 2. On the training half alone, select the covariance family and, if there are too many columns, a
///    projection. Fit both models.
/// 3. Test the log density ratio on the validation half. The densities have a lower bound, so that
///    no outlier in that half dominates the statistic.
///
/// **Null hypothesis:** the mixture fits no better than the Gaussian, as when the rows come from
/// one Gaussian. **Assumes** independent rows. **A rejection means** that a mixture fits better,
/// which also holds for a single uniform, skewed or heavy-tailed distribution; check the
/// [`effect`](RiftTest::effect) and the [`valley`](RiftTest::valley) before you infer two groups.
///
/// ```
/// use relfit::{Mixture, Rift};
///
/// let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [6.0, 0.0]], 1.0)?.sample(600, 1)?;
/// let test = Rift::median().test(&x)?;
/// assert!(test.rejects(0.01)?);
/// assert!(test.effect().low > 0.0 && test.valley().p_value < 0.05);
/// # Ok::<(), relfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rift {
    comparison: Comparison,
    confidence_level: f64,
    pub(crate) p_value_method: PValueMethod,
    pub(crate) draws: Draws,
    fitter: MixtureFitter,
    split_count: usize,
    is_screened: bool,
    seed: Seed,
    monitor: Monitor,
}

/// The two models that RIFT compares.
pub(crate) struct FittedModels {
    pub gaussian: Mixture,
    /// Has two components.
    pub mixture: Mixture,
}

impl Default for Rift {
    fn default() -> Self {
        Self::by(Comparison::Mean)
    }
}

impl Rift {
    /// RIFT: the mean log ratio, with a z-test. It is very conservative on Gaussian data.
    pub fn new() -> Self {
        Self::default()
    }

    /// M-RIFT: the median log ratio. The p-value is the maximum of those of the sign test and of the
    /// rotation null for the same count, since one true Gaussian need not satisfy the null hypothesis
    /// of the sign test.
    #[doc(alias = "M-RIFT")]
    pub fn median() -> Self {
        Self::by(Comparison::Median)
    }

    /// M-RIFT with the published calibration: full covariances, fitted to convergence, and the sign
    /// test alone. Its type I error on one true Gaussian exceeds the nominal level.
    pub fn published_median() -> Self {
        let fitter = MixtureFitter::for_family(Covariance::Full, EmBudget::UntilConvergence);
        Self { p_value_method: PValueMethod::Analytic, fitter, ..Self::median() }
    }

    /// The test by `comparison`, with a calibration that controls the type I error.
    pub fn by(comparison: Comparison) -> Self {
        Self {
            comparison,
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            p_value_method: PValueMethod::for_comparison(comparison),
            draws: Draws::UpTo(999),
            fitter: MixtureFitter::default(),
            split_count: 1,
            is_screened: true,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }

    /// Calibrates by the rotation null alone. The null hypothesis is then one Gaussian, the level is
    /// exact, and the power is far higher.
    pub fn rotation(self) -> Self {
        Self { p_value_method: PValueMethod::MonteCarlo, ..self }
    }

    /// Draws exactly `draw_count` rotations, if the calibration uses them (default: up to 999).
    #[doc(alias = "n_resamples")]
    pub fn simulations(self, draw_count: usize) -> Self {
        Self { draws: Draws::Exactly(draw_count), ..self }
    }

    /// Fits only `family` (default: the family with the lowest BIC on the training half).
    #[doc(alias = "covariance_type")]
    pub fn covariance(self, family: Covariance) -> Self {
        Self { fitter: MixtureFitter { families: vec![family], ..self.fitter }, ..self }
    }

    /// Repeats the test on `split_count` random splits and reports twice the median p-value, which is
    /// valid under any dependence between the splits. The other results are those of the median split.
    pub fn splits(self, split_count: usize) -> Self {
        Self { split_count, ..self }
    }

    /// The confidence level of the interval of [`RiftTest::effect`], in (0, 1) (default 0.95). The
    /// p-value does not depend on it.
    pub fn confidence_level(self, confidence_level: f64) -> Self {
        Self { confidence_level, ..self }
    }

    /// Uses the rows and columns as they are, with no [`Screening`](crate::Screening).
    pub fn without_screening(self) -> Self {
        Self { is_screened: false, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Tests `x` on a random split into halves.
    ///
    /// # Errors
    /// If `x` has fewer than 20 distinct rows, has weights, or has no varying column, or a setting is out of
    /// range.
    pub fn test(&self, x: &Data) -> Result<RiftTest> {
        check::share("`Rift::confidence_level`", self.confidence_level)?;
        check::count("`Rift::splits`", self.split_count, MAX_SPLIT_COUNT)?;
        let screened = screen_data(x, self.is_screened, self.seed.child(SCREENING_STREAM))?;
        let task = start_task(&self.monitor, "splits", self.split_count);
        let run_repetition = |index: usize| {
            let seed = self.seed.child(index);
            let split = HoldoutSplit::sample_split(&screened.data, seed.child(SPLIT_STREAM))?;
            self.run_holdout_test(&split, screened.screening.clone(), seed.child(TEST_STREAM))
        };
        if self.split_count == 1 {
            let result = run_repetition(0)?;
            task.advance(1)?;
            return Ok(result);
        }
        // Each result holds a projection, so only the p-values are kept and the median split is rerun.
        let mut log_p_values = Vec::with_capacity(self.split_count);
        for index in 0..self.split_count {
            task.advance(1)?;
            log_p_values.push(run_repetition(index)?.log_p_value());
        }
        let result = run_repetition(argsort(&log_p_values)[(self.split_count - 1) / 2])?;
        Ok(RiftTest { evidence: merge_split_evidence(result.evidence, self.split_count), ..result })
    }

    /// Tests on a given split: fits on `training` and compares on `validation`.
    ///
    /// The two are screened as one table, whose row indices count `training` first. A row of
    /// `validation` that copies one of `training` is left out.
    ///
    /// # Errors
    /// If either has fewer than 10 distinct rows or has weights, their columns differ, no column varies, or a
    /// setting is out of range.
    pub fn test_split(&self, training: &Data, validation: &Data) -> Result<RiftTest> {
        check::share("`Rift::confidence_level`", self.confidence_level)?;
        check::setting(
            self.split_count == 1,
            "`Rift::splits`",
            self.split_count as f64,
            "1 with `Rift::test_split`",
        )?;
        for (name, half) in [("`training`", training), ("`validation`", validation)] {
            require_unweighted(half, "a relative-fit test")?;
            check::rows(name, MIN_HALF_ROW_COUNT, half.rows())?;
        }
        let split = HoldoutSplit { training: training.clone(), validation: validation.clone() };
        let (split, screening) = if self.is_screened {
            screen_split(&split, self.seed.child(SCREENING_STREAM))?
        } else {
            (split, Screening::default())
        };
        self.run_holdout_test(&split, screening, self.seed)
    }

    fn run_holdout_test(
        &self,
        split: &HoldoutSplit,
        screening: Screening,
        seed: Seed,
    ) -> Result<RiftTest> {
        let (projection, HoldoutSplit { training, validation }) =
            split.reduce_dimension(seed.child(PROJECTION_STREAM))?;
        let FittedModels { gaussian, mixture } =
            self.fit_models(&training, seed.child(FIT_STREAM))?;
        let compared = self
            .build_nested_test(&gaussian, &[&mixture], seed.child(NULL_STREAM))
            .run_test(&validation)?
            .compared;
        let scores = project_with_jitter(
            &validation.to_matrix(),
            &compute_fisher_discriminant(&mixture)?,
            seed.child(JITTER_STREAM),
        );
        Ok(RiftTest {
            evidence: compared.evidence,
            comparison: self.comparison,
            effect: compared.effect,
            confidence_level: compared.confidence_level,
            half_sizes: [training.rows(), validation.rows()],
            discriminant_scores: Mark::sample(scores.len()).map(|row| scores[row]).collect(),
            valley: Valley::test(scores, seed.child(DIP_TEST_STREAM).get())?,
            labeller: create_labeller(projection, mixture, &split.training),
            screening,
        })
    }

    pub(crate) fn fit_models(&self, training: &Data, seed: Seed) -> Result<FittedModels> {
        let fit_mixture = |component_count| {
            let fit = self.fitter.fit_mixture(training, component_count, seed, &self.monitor);
            fit.map(|fit| fit.mixture().clone())
        };
        Ok(FittedModels { gaussian: fit_mixture(1)?, mixture: fit_mixture(2)? })
    }

    pub(crate) fn build_nested_test<'a>(
        &'a self,
        smaller: &'a Mixture,
        larger: &'a [&'a Mixture],
        seed: Seed,
    ) -> NestedModelTest<'a> {
        NestedModelTest {
            smaller,
            larger,
            cached_values: &[],
            comparison: self.comparison,
            confidence_level: self.confidence_level,
            p_value_method: self.p_value_method,
            draws: self.draws,
            seed,
            monitor: &self.monitor,
        }
    }
}
