//! What a result records about the background against which it was computed.

use sigtest_core::report::{Report, Table, number};

use super::count::CountTest;

/// A fitted value beyond this many standard deviations of its constraint is flagged.
const MAX_EXPECTED_PULL: f64 = 2.0;

/// A nuisance parameter after the fit, in units of its variations at −1 and +1.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[doc(alias = "pull")]
#[non_exhaustive]
pub struct FittedNuisance {
    /// The name given to [`Search::add_nuisance`](crate::Search::add_nuisance).
    pub name: String,
    /// The estimate, which is limited to ±4.
    pub value: f64,
    /// Its standard error: 1 if the data say nothing about the parameter.
    pub standard_error: f64,
}

impl FittedNuisance {
    /// Whether the data pull the parameter beyond 2 standard deviations. Either its variations are too
    /// small, or it has absorbed a signal.
    pub fn is_pulled(&self) -> bool {
        self.value.abs() > MAX_EXPECTED_PULL
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(crate) struct BackgroundSummary {
    pub nuisances: Vec<FittedNuisance>,
    /// The fitted fraction of each variation; empty unless the background lies between them.
    pub variation_fractions: Vec<f64>,
    pub count_test: Option<CountTest>,
    /// The total weights of the background and the experimental sample, if either has weights.
    pub total_weights: Option<[f64; 2]>,
}

impl BackgroundSummary {
    pub fn extend_report(&self, mut report: Report) -> Report {
        if !self.variation_fractions.is_empty() {
            let fractions: Vec<String> =
                self.variation_fractions.iter().map(|&fraction| number(fraction)).collect();
            report = report.say(format!(
                "The largest comes from between them, at these fractions of the variations: {}.",
                fractions.join(", ")
            ));
        }
        if !self.nuisances.is_empty() {
            let rows = self.nuisances.iter().map(|nuisance| {
                [nuisance.name.clone(), number(nuisance.value), number(nuisance.standard_error)]
            });
            report = report.table(
                Table::new(["nuisance parameter", "fitted value (sd)", "standard error"])
                    .with_rows(rows),
            );
        }
        let warnings = self.nuisances.iter().filter(|nuisance| nuisance.is_pulled()).map(|nuisance| {
            format!(
                "The data pull \"{}\" beyond 2 sd: its variations are too small, or it has absorbed a signal.",
                nuisance.name
            )
        });
        let totals = self.total_weights.map(|[background, experimental]| {
            format!(
                "The total weight is {} in the background and {} in the experimental sample.",
                number(background),
                number(experimental)
            )
        });
        report.say_each(warnings).say_each(totals).say(match self.count_test {
            Some(test) => format!(
                "The event count was tested too: {:.0} observed and {:.1} ± {:.1} expected, {} of {:.1} sigmas.",
                test.observed_count,
                test.expected_count,
                test.expected_count * test.relative_uncertainty,
                if test.z_score < 0.0 { "a deficit" } else { "an excess" },
                test.z_score.abs()
            ),
            None => "Only the shape was tested; `Search::set_expected_count` adds the event count.".into(),
        })
    }
}
