//! The search, the signal strength and the explanation in one call.

mod excess;
mod explanation;
mod findings;
mod strength;

use classtest::internal::{SearchRun, get_stopping_rule};
use classtest::{Event, Search, SearchTest};
use sigtest_core::internal::{DEFAULT_ALPHA, DEFAULT_CONFIDENCE_LEVEL, check_alpha_attainable};
use sigtest_core::{Data, Error, Monitor, Result, Seed, check};

use excess::locate_excess;
pub use excess::{ColumnBounds, ExcessRegion};
use explanation::Explainer;
pub use findings::Findings;
use strength::StrengthEstimator;

const TOP_EVENT_COUNT: usize = 10;

// The search receives the root seed, and uses its children below 10.
const SIGNAL_STRENGTH_STREAM: usize = 10;
const ROW_ORDER_STREAM: usize = 11;
const SUBSPACE_STREAM: usize = 12;
const BACKGROUND_ROWS_STREAM: usize = 13;
const REGION_FOLD_STREAM: usize = 14;

/// Settings for [`search`](crate::search): a [`Search`], then the strength of the signal and, after a
/// detection, its [`ExcessRegion`] and the variables and directions that explain it.
///
/// [`Search`] states the null hypothesis and what a rejection means. The strength and the explanation
/// use its cross-fitted scores. The explanation is the [`Subspace`](activesub::Subspace) of those scores over
/// the experimental rows, in normal scores of the columns, with bands from retraining the selected
/// member. If a column is constant in the experimental sample only, equally many background rows are
/// added, so that the gradient along it is defined.
///
/// The explanation uses at most 30 columns, and at most one for each 4 rows: those on which the score
/// depends most. The others are listed in [`Bands::unestimated`](activesub::Bands::unestimated), and
/// the bands are corrected for all columns.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("anomaly_detection", "two_sample_test"))]
pub struct Investigation {
    search: Search,
    alpha: f64,
    confidence_level: f64,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Investigation {
    fn default() -> Self {
        Self {
            search: Search::new(),
            alpha: DEFAULT_ALPHA,
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }
}

impl Investigation {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `search`, overriding its seed and monitor.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// The significance level at which a result is a detection and is explained (default 0.05).
    #[doc(alias = "significance_level")]
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The confidence level of the signal strength's interval and of the explanation's bands, in
    /// (0, 1) (default 0.95). It does not affect the detection.
    #[doc(alias = "conf.level")]
    pub fn confidence_level(self, confidence_level: f64) -> Self {
        Self { confidence_level, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs the search, estimates the signal strength, and explains a detection.
    ///
    /// # Errors
    /// As [`Search::test`], if `alpha` or `confidence_level` is outside (0, 1), and if `alpha` is below the
    /// smallest attainable p-value.
    pub fn run(&self, background: &Data, experimental: &Data) -> Result<Findings> {
        check::share("`Investigation::alpha`", self.alpha)?;
        check::share("`Investigation::confidence_level`", self.confidence_level)?;
        check_alpha_attainable(
            get_stopping_rule(&self.search, background.rows() + experimental.rows()),
            1.0,
            self.alpha,
        )?;
        let search = self.search.clone().seed(self.seed.get()).monitor(&self.monitor);
        self.explain_run(SearchRun::new(&search, background, experimental)?)
    }

    /// Estimates the signal strength of a finished search, and explains a detection.
    pub(crate) fn explain_run(&self, run: SearchRun) -> Result<Findings> {
        let test = &run.test;
        let is_detection = test.rejects(self.alpha)?;
        let has_shape_difference = is_detection && !self.is_count_only(test);
        let located = if has_shape_difference {
            let seed = self.seed.child(REGION_FOLD_STREAM);
            locate_excess(&run, self.confidence_level, seed, &self.monitor)?
        } else {
            None
        };
        let (excess_region, region_fractions) = located.unzip();
        let explanation = if has_shape_difference {
            let explainer = Explainer {
                run: &run,
                confidence_level: self.confidence_level,
                seed: self.seed,
                monitor: &self.monitor,
            };
            match explainer.fit_subspace() {
                Err(Error::NoSpread) => None,
                result => Some(result?),
            }
        } else {
            None
        };

        let estimator = StrengthEstimator {
            test,
            is_detection,
            excess_region: region_fractions,
            confidence_level: self.confidence_level,
            seed: self.seed.child(SIGNAL_STRENGTH_STREAM),
        };
        let strength = estimator.estimate_strength()?;
        let top_events = test.scores().most_signal_like(TOP_EVENT_COUNT);
        let get_row_name = |event: &Event| match run.experimental.row_names() {
            Some(names) => names[event.row].clone(),
            None => event.row.to_string(),
        };
        let top_event_names = top_events.iter().map(get_row_name).collect();
        Ok(Findings {
            test: run.test,
            strength,
            excess_region,
            top_events,
            top_event_names,
            explanation,
            confidence_level: self.confidence_level,
            alpha: self.alpha,
        })
    }

    /// Whether the evidence is the event count alone, which no column can explain.
    fn is_count_only(&self, test: &SearchTest) -> bool {
        let shape_members = &test.members()[..test.members().len() - 1];
        let threshold = self.alpha / shape_members.len() as f64;
        test.get_count_test().is_some()
            && shape_members
                .iter()
                .all(|member| member != test.best() && member.standing.p_value > threshold)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::assert_matches;

    use classtest::Member;
    use gmm::Mixture;

    use super::*;

    /// Runs `settings` on two samples of 160 rows, which differ by a shift in column 0.
    pub(crate) fn run_on_shift(settings: Investigation, column_count: usize) -> Result<Findings> {
        let sample_rows = |shift: f64, seed: u64| {
            let mean = Vec::from_fn(column_count, |column| if column == 0 { shift } else { 0.0 });
            Mixture::spherical(&[1.0], &[mean], 1.0)?.sample(160, seed)
        };
        let search = Search::new().members([Member::Shift]).budget(99);
        settings.search(search).run(&sample_rows(0.0, 1)?, &sample_rows(2.0, 2)?)
    }

    #[test]
    fn confidence_is_validated_and_applied_to_intervals() -> Result<()> {
        let findings = run_on_shift(Investigation::new().confidence_level(0.9), 2)?;
        assert_eq!(findings.confidence_level(), 0.9);
        assert_eq!(findings.explanation().unwrap().bands().unwrap().confidence_level, 0.9);
        let default_strength = run_on_shift(Investigation::new(), 2)?.strength();
        assert!(findings.strength().low > default_strength.low);
        assert!(findings.to_string().contains("(confidence level 0.9)"));
        assert_matches!(
            run_on_shift(Investigation::new().confidence_level(1.0), 2),
            Err(Error::Setting { what: "`Investigation::confidence_level`", .. })
        );
        Ok(())
    }

    #[test]
    fn report_concludes_at_the_configured_alpha() -> Result<()> {
        let background = Mixture::spherical(&[1.0], &[vec![0.0, 0.0]], 1.0)?.sample(300, 1)?;
        let experimental = Mixture::spherical(&[1.0], &[vec![0.25, 0.0]], 1.0)?.sample(300, 3)?;
        for (alpha, is_detection) in [(0.001, false), (0.05, true)] {
            let findings = Investigation::new().alpha(alpha).run(&background, &experimental)?;
            assert!((0.002..0.05).contains(&findings.p_value()), "{findings}");
            assert_eq!(findings.alpha(), alpha);
            assert_eq!(
                findings.to_string().contains("holds something"),
                is_detection,
                "{findings}"
            );
        }
        Ok(())
    }

    #[test]
    fn screened_out_columns_are_marked_unestimated() -> Result<()> {
        let findings = run_on_shift(Investigation::new(), 35)?;
        let explanation = findings.explanation().unwrap();
        assert_eq!(explanation.bands().unwrap().unestimated.len(), 5);
        assert_eq!(explanation.claimed()[0].column, 0);
        Ok(())
    }
}
