//! The result of an investigation, with its report and plot.

use activesub::Subspace;
use classtest::internal::build_search_report;
use classtest::{Event, SearchTest};
use sigtest_core::internal::DEFAULT_CONFIDENCE_LEVEL;
use sigtest_core::report::{Plot, Report, Table, impl_result_display, number};
use sigtest_core::{Data, Error, Evidence, Interval, Result};

use super::ExcessRegion;

const REPORTED_EVENT_COUNT: usize = 5;

/// The result of [`search`](crate::search). Its p-value is in the [`Evidence`] that it dereferences to.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::FindingsRecord",
        try_from = "crate::format_v1::FindingsRecord"
    )
)]
pub struct Findings {
    pub(crate) test: SearchTest,
    pub(crate) strength: Interval,
    pub(crate) excess_region: Option<ExcessRegion>,
    pub(crate) top_events: Vec<Event>,
    pub(crate) top_event_names: Vec<String>,
    pub(crate) explanation: Option<Subspace>,
    pub(crate) confidence_level: f64,
    pub(crate) alpha: f64,
}

impl Findings {
    /// The result of the search, with a score for every row.
    pub fn test(&self) -> &SearchTest {
        &self.test
    }

    /// The fraction of signal in the experimental sample, with its interval. Where signal and
    /// background overlap everywhere, it estimates a lower bound.
    ///
    /// The interval excludes 0 exactly when the p-value is below both `alpha` and
    /// 1 − `confidence_level`. Its upper limit assumes that, at the lowest scores, the signal's
    /// density is at most a tenth of the background's.
    #[doc(alias("signal_fraction", "mixture_proportion"))]
    pub fn strength(&self) -> Interval {
        self.strength
    }

    /// The cuts within which the samples differ most, with their counts; `None` without a detection,
    /// or if only the event count differs.
    #[doc(alias("signal_region", "bump"))]
    pub fn get_excess_region(&self) -> Option<&ExcessRegion> {
        self.excess_region.as_ref()
    }

    /// The significance level at which the result counts as a detection.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The confidence level of [`strength`](Self::strength), of the region's yield and of the explanation's bands.
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// The ten experimental rows with the highest scores.
    pub fn most_signal_like(&self) -> &[Event] {
        &self.top_events
    }

    /// The variables and directions that explain a detection; `None` without a detection, or if no
    /// column varies or only the event count differs.
    /// Its coordinates are normal scores, so use [`project`](Self::project) for raw rows.
    pub fn explanation(&self) -> Option<&Subspace> {
        self.explanation.as_ref()
    }

    /// The coordinates of raw rows on the first `direction_count` directions of the explanation.
    ///
    /// # Errors
    /// If there is no explanation, and as [`Subspace::project`].
    #[doc(alias = "transform")]
    pub fn project(&self, x: &Data, direction_count: usize) -> Result<Data> {
        let explanation = self.explanation.as_ref().ok_or(Error::Unsupported {
            what: "`Findings::project` requires an explanation, which only a detection has",
            remedy: "check that `Findings::explanation` is `Some`",
        })?;
        explanation.project(&self.test.normal_scores(x)?, direction_count)
    }

    /// The conclusion, the excess region, the strength and the test; after a detection, also the top
    /// rows and the explanation.
    pub fn report(&self) -> Report {
        let summary = self.excess_region.as_ref().map_or(Report::new(""), ExcessRegion::report);
        let report = build_search_report(&self.test, self.alpha)
            .insert_after_headline(summary.say(self.format_strength()));
        let Some(explanation) = &self.explanation else { return report };
        let rows = (self.top_events.iter().zip(&self.top_event_names).take(REPORTED_EVENT_COUNT))
            .map(|(event, name)| [name.clone(), number(event.score)]);
        report
            .table(Table::new(["most signal-like row", "score"]).with_rows(rows))
            .join(explanation.report())
    }

    /// The plot of a [confirmed](ExcessRegion::is_confirmed) excess region. Without one, the test's
    /// plots, followed by the explanation's.
    pub fn plot(&self) -> Plot {
        match (self.get_confirmed_region(), &self.explanation) {
            (Some(region), _) => region.plot(),
            (None, Some(explanation)) => self.test.plot().beside(explanation.plot()),
            (None, None) => self.test.plot(),
        }
    }

    fn get_confirmed_region(&self) -> Option<&ExcessRegion> {
        self.excess_region.as_ref().filter(|region| region.is_confirmed())
    }

    fn format_strength(&self) -> String {
        let level_note = if self.confidence_level == DEFAULT_CONFIDENCE_LEVEL {
            String::new()
        } else {
            format!(" (confidence level {})", self.confidence_level)
        };
        let is_deficit = match &self.excess_region {
            Some(region) => region.is_deficit && region.is_confirmed(),
            None => self.test.get_count_test().is_some_and(|count| count.z_score < 0.0),
        };
        if self.p_value() > self.alpha {
            format!("Share of signal: at most {}{level_note}.", number(self.strength.high))
        } else if is_deficit {
            format!("Events are missing, which an added signal does not explain{level_note}.")
        } else {
            format!("Share of signal: {}{level_note}.", self.strength)
        }
    }
}

impl std::ops::Deref for Findings {
    type Target = Evidence;

    fn deref(&self) -> &Evidence {
        &self.test
    }
}

impl_result_display!(Findings);
