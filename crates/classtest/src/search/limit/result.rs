//! An upper limit, with its report and plot.

use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};

/// The observed and the expected CLs at one signal count.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(super) struct ClsPoint {
    pub signal_count: f64,
    pub observed: f64,
    pub expected: [f64; 5],
}

/// The result of [`Search::compute_upper_limit`](crate::Search::compute_upper_limit). Counts are in
/// events, or in the units of the experimental weights if there are any.
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct UpperLimit {
    /// The mean signal count above which the experimental sample excludes the signal.
    pub observed: f64,
    /// The quantiles of that limit without a signal, at −2, −1, 0 (the median), +1 and +2 sigmas.
    pub expected: [f64; 5],
    /// The confidence level of every limit.
    pub confidence_level: f64,
    /// The maximum-likelihood signal count, which is at least 0.
    pub fitted_count: f64,
    /// The size of the experimental sample. A limit divided by it is a limit on the fraction λ.
    pub experimental_count: f64,
    pub(super) uses_expected_count: bool,
    pub(super) curve: Vec<ClsPoint>,
}

impl UpperLimit {
    /// The observed limit and the expected limits, with a warning if they disagree.
    pub fn report(&self) -> Report {
        let names = [
            "observed",
            "expected −2 sigmas",
            "expected −1 sigma",
            "expected median",
            "expected +1 sigma",
            "expected +2 sigmas",
        ];
        let limits = [self.observed].into_iter().chain(self.expected);
        let rows = names.into_iter().zip(limits).map(|(name, limit)| {
            [name.into(), number(limit), number(limit / self.experimental_count)]
        });
        let excess_warning = (self.observed > self.expected[4]).then(|| {
            format!(
                "The limit is above its 2 sigma band: an excess resembles the signal, with a best fit of {} events.",
                number(self.fitted_count)
            )
        });
        let deficit_warning = (self.observed < self.expected[0]).then_some(
            "The limit is below its 2 sigma band: check that the background is not overestimated.",
        );
        Report::new("Upper limit")
            .say(format!(
                "More than {} signal events are excluded at a confidence level of {} (CLs).",
                number(self.observed),
                self.confidence_level
            ))
            .table(Table::new(["limit", "events", "share of the sample"]).with_rows(rows))
            .say_each(excess_warning)
            .say_each(deficit_warning)
            .say(if self.uses_expected_count {
                "The shape and the event count were both used."
            } else {
                "Only the shape was used; `Search::set_expected_count` adds the event count."
            })
    }

    /// The observed CLs against the signal count, over the expected CLs and its 1 and 2 sigma bands.
    pub fn plot(&self) -> Plot {
        let trace_expected = |index: usize| {
            self.curve.iter().map(move |point| [point.signal_count, point.expected[index]])
        };
        let build_band = |low_index, high_index| {
            Mark::Area(trace_expected(low_index).chain(trace_expected(high_index).rev()).collect())
        };
        let observed = self.curve.iter().map(|point| [point.signal_count, point.observed]);
        let threshold =
            self.curve.iter().map(|point| [point.signal_count, 1.0 - self.confidence_level]);
        Panel::new("Upper limit", "signal events", "CLs")
            .draw_named("expected ±2 sigmas", 1, build_band(0, 4))
            .draw_named("expected ±1 sigma", 2, build_band(1, 3))
            .draw(2, Mark::Line(trace_expected(2).collect()))
            .draw_named("observed", 0, Mark::Line(observed.collect()))
            .draw_named("exclusion threshold", 3, Mark::Line(threshold.collect()))
            .draw(0, Mark::Rule(self.observed))
            .into()
    }
}

impl_result_display!(UpperLimit);
