//! Upper limits on the number of signal events: score the rows, bin the scores, and invert CLs.

mod bins;
mod cls;
mod likelihood;
mod result;
mod scoring;
mod smoothing;
mod templates;

use cls::ClsCalculator;
pub use result::UpperLimit;
use scoring::CrossFittedForest;
use sigtest_core::{Data, Result, check};
use templates::ModelBuilder;

use super::Search;
use super::background::Hypothesis;
use super::preparation::copies::DistinctRows;
use super::streams::LIMIT_STREAM;

/// The minimum effective size of `background` and of `signal`.
const MIN_TEMPLATE_ROW_COUNT: usize = 20;
const REFIT_COUNT: usize = 2;
/// The largest fraction of the experimental sample that is subtracted before a fit.
const MAX_SUBTRACTED_FRACTION: f64 = 0.5;

impl Search {
    /// Sets the confidence level of [`compute_upper_limit`](Self::compute_upper_limit) (default 0.95).
    pub fn set_limit_confidence_level(self, confidence_level: f64) -> Self {
        Self { limit_confidence_level: confidence_level, ..self }
    }

    /// Computes the observed and the expected CLs upper limits on the number of experimental events
    /// that come from the distribution of `signal`. Only the shape of `signal` matters.
    ///
    /// 1. A cross-fitted forest separates `signal` from `background`. It sees no experimental row.
    /// 2. Its scores are binned, so that each bin expects at least 3 background events.
    /// 3. The bins have a Poisson likelihood. The background's normalisation, the
    ///    [nuisance parameters](Self::add_nuisance) and the sampling error of both simulated samples
    ///    are profiled. The normalisation is free without
    ///    [`set_expected_count`](Self::set_expected_count).
    /// 4. CLs comes from the asymptotic distribution of the statistic q̃ (Cowan, Cranmer, Gross and
    ///    Vitells, arXiv:1007.1727), and is at least the probability of no signal event.
    ///
    /// Every sample may have weights. With [`variations`](Self::variations), the result is that of the
    /// background with the largest observed limit. The members and permutations are not used.
    ///
    /// **Assumes** that the experimental sample holds nothing but the background and this signal, and
    /// that the nuisance parameters do not change the signal.
    ///
    /// ```
    /// use classtest::{Mixture, Search};
    ///
    /// let gaussian = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?;
    /// let signal = Mixture::spherical(&[1.0], &[[2.0, 1.0]], 0.1)?.sample(500, 3)?;
    /// let limit = Search::new().compute_upper_limit(&gaussian.sample(5000, 1)?, &gaussian.sample(1000, 2)?, &signal)?;
    /// assert!(limit.observed < 30.0);
    /// assert!(limit.expected.is_sorted());
    /// # Ok::<(), classtest::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`test`](Self::test). Also if `background` or `signal` has fewer than 20 effective rows, the
    /// columns of `signal` differ, or the confidence level is not in [0.6, 0.9999].
    #[doc(alias("CLs", "exclusion", "brazil_band", "pyhf"))]
    pub fn compute_upper_limit(
        &self,
        background: &Data,
        experimental: &Data,
        signal: &Data,
    ) -> Result<UpperLimit> {
        let confidence_level = self.limit_confidence_level;
        check::setting(
            (0.6..=0.9999).contains(&confidence_level),
            "`Search::set_limit_confidence_level`",
            confidence_level,
            "a value in [0.6, 0.9999]",
        )?;
        for (what, sample) in
            [("`background` of an upper limit", background), ("`signal` of an upper limit", signal)]
        {
            check::rows(what, MIN_TEMPLATE_ROW_COUNT, sample.effective_rows().round() as usize)?;
        }
        let problem = self.prepare_problem(background, experimental)?;
        let signal = problem.prepare_signal(signal)?;
        let experimental = DistinctRows::new(&problem.experimental)?.data;
        let forest = CrossFittedForest::fit(
            &problem.hypotheses[0].background,
            &signal,
            self.seed.child(LIMIT_STREAM),
            &self.monitor,
        )?;
        let nuisance_samples = &problem.varied_samples[self.model.variations.len()..];
        let builder = ModelBuilder::new(
            forest,
            [&problem.nominal, &experimental, &signal],
            nuisance_samples,
        )?;

        let compute_largest_limit = |hypotheses: &[Hypothesis], subtracted_count: f64| {
            let limits = hypotheses.iter().zip(&problem.hypotheses).map(|(hypothesis, initial)| {
                let model = builder.build_model(hypothesis, initial, subtracted_count)?;
                ClsCalculator::new(&model, &self.monitor)?.compute_limit(confidence_level)
            });
            limits.collect::<Result<Vec<_>>>().map(|limits| {
                let largest = limits
                    .into_iter()
                    .max_by(|left, right| left.observed.total_cmp(&right.observed));
                largest.expect("the nominal background is always a hypothesis")
            })
        };
        let mut limit = compute_largest_limit(&problem.hypotheses, 0.0)?;
        // A fitted background absorbs part of a signal. Coverage depends on the model at the limit, so
        // the background is fitted again with that many signal events subtracted.
        for _ in 0..if nuisance_samples.is_empty() { 0 } else { REFIT_COUNT } {
            let subtracted_count =
                limit.observed.min(MAX_SUBTRACTED_FRACTION * experimental.total_weight());
            let hypotheses = self.model.build_hypotheses(
                &problem.nominal,
                &problem.varied_samples,
                &subtract_signal(&experimental, &signal, subtracted_count)?,
                &self.monitor,
            )?;
            limit = compute_largest_limit(&hypotheses, subtracted_count)?;
        }
        Ok(limit)
    }
}

/// Appends `signal` with a total weight of minus `signal_count`.
fn subtract_signal(experimental: &Data, signal: &Data, signal_count: f64) -> Result<Data> {
    let scale = -signal_count / signal.total_weight();
    let experimental_weights = (0..experimental.rows()).map(|row| experimental.weight(row));
    let signal_weights = (0..signal.rows()).map(|row| scale * signal.weight(row));
    let stacked =
        experimental.clone().without_weights().stack(&signal.clone().without_weights())?;
    stacked.with_weights(experimental_weights.chain(signal_weights).collect())
}
