//! The result of a resonance scan, with its report and plot.

use sigtest_core::internal::build_test_report;
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, number};
use sigtest_core::{Evidence, impl_test_result};

use crate::Findings;

/// The search of one window against its sidebands.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct WindowTest {
    /// The lower bound, which is included.
    pub low: f64,
    /// The upper bound, which is not.
    pub high: f64,
    /// The number of rows in the window.
    pub row_count: usize,
    /// The local p-value, which ignores the other windows.
    pub p_value: f64,
}

/// The result of [`search_resonance`](crate::search_resonance). Its global p-value is in the
/// [`Evidence`] that it dereferences to.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::ResonanceRecord",
        try_from = "crate::format_v1::ResonanceRecord"
    )
)]
pub struct Resonance {
    pub(crate) evidence: Evidence,
    pub(crate) column_label: String,
    pub(crate) windows: Vec<WindowTest>,
    pub(crate) best_index: usize,
    pub(crate) findings: Findings,
    pub(crate) alpha: f64,
}

impl Resonance {
    /// Whether the global p-value is at most `alpha`.
    ///
    /// # Errors
    /// If `alpha` is outside (0, 1), or too few permutations were allowed for any window to reach it.
    pub fn rejects(&self, alpha: f64) -> sigtest_core::Result<bool> {
        let is_rejected = self.evidence.rejects(alpha)?;
        self.findings.test().rejects(alpha / self.windows.len() as f64).and(Ok(is_rejected))
    }

    /// Every window that was tested, in ascending order.
    pub fn get_windows(&self) -> &[WindowTest] {
        &self.windows
    }

    /// The window with the smallest local p-value.
    pub fn get_best_window(&self) -> WindowTest {
        self.windows[self.best_index]
    }

    /// The findings in that window, with its local p-value. They have an explanation only after a
    /// global detection. The most signal-like rows are indices into the scanned table.
    pub fn get_findings(&self) -> &Findings {
        &self.findings
    }

    /// The global conclusion and each window's local p-value; after a detection, also the findings.
    pub fn report(&self) -> Report {
        let best = self.get_best_window();
        let rows = self.windows.iter().map(|window| {
            [
                number(window.low),
                number(window.high),
                window.row_count.to_string(),
                number(window.p_value),
            ]
        });
        let report = build_test_report(
            &self.evidence,
            "Resonance search",
            self.alpha,
            "A window holds something that its sidebands do not explain",
            "No window is shown to differ from its sidebands",
        )
        .say(format!(
            "This global p-value allows for {} windows. The smallest local p-value is {}, for {} from {} to {}.",
            self.windows.len(),
            number(best.p_value),
            self.column_label,
            number(best.low),
            number(best.high)
        ))
        .table(Table::new(["from", "to", "rows", "local p-value"]).with_rows(rows));
        if self.p_value() <= self.alpha { report.join(self.findings.report()) } else { report }
    }

    /// The local p-value of each window, with the thresholds of a local and of a global detection.
    pub fn plot(&self) -> Plot {
        let convert_to_height = |p_value: f64| -p_value.log10();
        let build_segment = |[low, high]: [f64; 2], p_value| {
            Mark::Line([low, high].map(|x| [x, convert_to_height(p_value)]).into())
        };
        let extent = [self.windows[0].low, self.windows[self.windows.len() - 1].high];
        let centres = self
            .windows
            .iter()
            .map(|window| [window.low.midpoint(window.high), convert_to_height(window.p_value)]);
        let panel = Panel::new("Resonance scan", &self.column_label, "−log10 local p-value")
            .draw_named("windows", 0, Mark::Dots(centres.collect()))
            .draw_named(
                "global threshold",
                1,
                build_segment(extent, self.alpha / self.windows.len() as f64),
            )
            .draw_named("local threshold", 2, build_segment(extent, self.alpha));
        let draw_window = |panel: Panel, window: &WindowTest| {
            panel.draw(0, build_segment([window.low, window.high], window.p_value))
        };
        self.windows.iter().fold(panel, draw_window).into()
    }
}

impl_test_result!(Resonance);
