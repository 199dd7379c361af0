//! The region of a detected difference, with its report and plot.

use std::fmt::{self, Display};

use sigtest_core::Interval;
use sigtest_core::report::{Plot, Report, Table, impl_result_display, number};

use super::histogram::ColumnHistogram;

/// One cut of an [`ExcessRegion`]: `low` ≤ value ≤ `high`, in the units of the column.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct ColumnBounds {
    /// The column's index in the background.
    pub column: usize,
    /// The column's label.
    pub name: String,
    /// The smallest value in either sample that passes the cut.
    pub low: f64,
    /// The largest value in either sample that passes the cut.
    pub high: f64,
    /// Whether no row lies below `low`, so that the cut has no lower limit.
    pub is_open_below: bool,
    /// Whether no row lies above `high`, so that the cut has no upper limit.
    pub is_open_above: bool,
}

impl Display for ColumnBounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        let width = self.high - self.low;
        // Three significant digits, and more for an interval that is narrow for its distance from 0.
        let [low, high] = [self.low, self.high].map(|value| {
            let extra_digit_count = (value.abs() / width).log10().ceil().clamp(0.0, 12.0) as usize;
            let text = format!("{value:.*e}", 2 + extra_digit_count);
            let rounded = text.parse().unwrap_or(value);
            format!("{rounded:?}").trim_end_matches(".0").to_owned()
        });
        match (self.is_open_below, self.is_open_above) {
            _ if width == 0.0 => write!(f, "{name} = {low}"),
            (true, false) => write!(f, "{name} ≤ {high}"),
            (false, true) => write!(f, "{name} ≥ {low}"),
            _ => write!(f, "{low} ≤ {name} ≤ {high}"),
        }
    }
}

/// The box of up to three cuts in which the experimental sample differs most from the background.
///
/// Counts are sums of experimental weights. The background is normalised to the experimental rows
/// outside the region, and is the fitted one, whose nuisance parameters are treated as known. With
/// sidebands, the values are those at the centre of the window.
///
/// The cuts were chosen for their counts, which therefore exaggerate the difference.
/// `observed_count`, `expected_count` and `signal_yield` are cross-fitted to remove that bias: each
/// tenth of the rows is counted in the box that the other rows give.
///
/// ```
/// use sigtest::gmm::Mixture;
///
/// let background = Mixture::spherical(&[1.0], &[[0.0; 2]], 1.0)?.sample(1000, 1)?;
/// let experimental = Mixture::spherical(&[0.9, 0.1], &[[0.0; 2], [0.0, 5.0]], 1.0)?.sample(1000, 2)?;
/// let findings = sigtest::search(&background, &experimental)?;
/// let region = findings.get_excess_region().unwrap();
/// assert_eq!(region.bounds[0].column, 1);
/// assert!((region.signal_yield.estimate - 100.0).abs() < 35.0);
/// # Ok::<(), sigtest::Error>(())
/// ```
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[doc(alias("signal_region", "bump", "cuts"))]
#[non_exhaustive]
pub struct ExcessRegion {
    /// The cuts, in the order of their columns. A row is in the region if it passes them all.
    pub bounds: Vec<ColumnBounds>,
    /// Whether the region holds fewer experimental rows than expected.
    pub is_deficit: bool,
    /// The cross-fitted count of experimental rows.
    pub observed_count: f64,
    /// The cross-fitted count that the background predicts.
    pub expected_count: f64,
    /// `observed_count` − `expected_count`, with its confidence interval. It omits any signal
    /// outside the region.
    pub signal_yield: Interval,
    /// The count of experimental rows within `bounds`.
    pub in_sample_observed_count: f64,
    /// The count that the background predicts within `bounds`.
    pub in_sample_expected_count: f64,
    /// One for each of `bounds`.
    pub(super) histograms: Vec<ColumnHistogram>,
}

impl ExcessRegion {
    /// Whether the interval of `signal_yield` excludes 0. If not, the cuts may describe noise: the
    /// difference is faint, or no box resembles it.
    pub fn is_confirmed(&self) -> bool {
        if self.is_deficit { self.signal_yield.high < 0.0 } else { self.signal_yield.low > 0.0 }
    }

    /// The cuts, the counts and the yield.
    pub fn report(&self) -> Report {
        let kind = self.get_kind();
        let cuts: Vec<String> = self.bounds.iter().map(ToString::to_string).collect();
        let rows = [
            ("cross-fitted (unbiased)", self.observed_count, self.expected_count),
            ("within the cuts", self.in_sample_observed_count, self.in_sample_expected_count),
        ]
        .map(|(name, observed, expected)| [name.into(), number(observed), number(expected)]);
        Report::new("Excess region")
            .say(format!(
                "The largest {kind} is at {}, with a yield of {} events.",
                cuts.join(" and "),
                self.signal_yield
            ))
            .say_each((!self.is_confirmed()).then_some(
                "Held-out rows do not confirm these cuts: the difference is faint, or is not a box.",
            ))
            .table(Table::new(["counts", "observed", "expected"]).with_rows(rows))
    }

    /// For each cut, the experimental rows that pass the other cuts against the background, above
    /// their ratio. Vertical lines mark the cut.
    pub fn plot(&self) -> Plot {
        let pairs = self.histograms.iter().zip(&self.bounds);
        pairs.map(|(histogram, bounds)| histogram.build_panel(bounds, self.get_kind())).collect()
    }

    fn get_kind(&self) -> &'static str {
        if self.is_deficit { "deficit" } else { "excess" }
    }
}

impl_result_display!(ExcessRegion);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_print_enough_digits_to_differ() {
        for ([low, high], [is_open_below, is_open_above], expected) in [
            ([104.23456, 115.98765], [false, false], "104.2 ≤ M ≤ 116"),
            ([1e9 + 0.25, 1e9 + 2.5], [false, false], "1000000000.25 ≤ M ≤ 1000000002.5"),
            ([-3.0, 0.0], [true, false], "M ≤ 0"),
            ([2.34567, 9.0], [false, true], "M ≥ 2.35"),
            ([0.0, 0.0], [true, false], "M = 0"),
        ] {
            let bounds = ColumnBounds {
                column: 0,
                name: "M".into(),
                low,
                high,
                is_open_below,
                is_open_above,
            };
            assert_eq!(bounds.to_string(), expected);
        }
    }
}
