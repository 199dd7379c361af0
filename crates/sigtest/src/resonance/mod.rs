//! A scan for a resonance: each window of one column is searched against its own sidebands.

mod result;
mod windows;

use classtest::Search;
use classtest::internal::{SearchRun, has_background_model};
use sigtest_core::internal::{adjust_evidence, clone_without_listener, start_task};
use sigtest_core::{Column, Data, Error, Monitor, Result, Seed, check};

use crate::Investigation;
pub use result::{Resonance, WindowTest};
use windows::{Window, build_windows};

/// Settings for [`search_resonance`](crate::search_resonance).
///
/// The windows overlap by half. Each holds about a fifth of the rows near the median of the column,
/// and geometrically fewer towards its ends. Each is searched against the rows on both sides, as by
/// [`Search::condition_on_column`], and gives a local p-value. The global p-value is the smallest of
/// them times the number of windows, which is valid however they depend on each other.
///
/// **Null hypothesis:** the distribution of the other columns varies smoothly along the scanned one.
/// The scanned column's own distribution is not tested.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("bump_hunt", "CWoLa_hunting", "look_elsewhere_effect"))]
pub struct ResonanceSearch {
    search: Search,
    alpha: f64,
    seed: Seed,
    monitor: Monitor,
}

impl Default for ResonanceSearch {
    fn default() -> Self {
        Self { search: Search::new(), alpha: 0.05, seed: Seed::default(), monitor: Monitor::new() }
    }
}

impl ResonanceSearch {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `search` in each window, overriding its conditioning column, seed and monitor.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// The global significance level at which a result is a detection and is explained (default 0.05).
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Scans `column` of `events`. Windows that their sidebands cannot support are left out.
    ///
    /// # Errors
    /// If there is no such column or no other, there are fewer than 400 rows, no window can be tested,
    /// or the search has too few permutations for `alpha` or describes a simulated background; and as [`Search::test`].
    pub fn run(&self, events: &Data, column: impl Into<Column>) -> Result<Resonance> {
        check::share("`ResonanceSearch::alpha`", self.alpha)?;
        if has_background_model(&self.search) {
            return Err(Error::Unsupported {
                what: "`ResonanceSearch::search` has variations, nuisance parameters or an expected count, \
                       but each window's background is its own sidebands",
                remedy: "remove them, or test one window with `Search::condition_on_column`",
            });
        }
        let column = column.into();
        let windows = build_windows(&events.column(column.clone())?)?;
        let allowed = "at least 2, since the scanned column is not itself tested";
        check::setting(events.columns() > 1, "column count of `events`", 1.0, allowed)?;
        let column_label = events
            .select_columns([column.clone()])?
            .column_names()
            .map_or_else(|| format!("the column {column}"), |names| names[0].clone());
        // The names identify the most signal-like rows in the report.
        let events = match events.row_names() {
            Some(_) => events.clone(),
            None => events.clone().with_row_names(0..events.rows())?,
        };
        let search = self.search.clone().condition_on_column(column);
        let search = search.seed(self.seed.get()).monitor(&clone_without_listener(&self.monitor));

        let task = start_task(&self.monitor, "windows", windows.len());
        let mut tests = Vec::new();
        let mut best: Option<(usize, &Window, SearchRun)> = None;
        let mut last_error = Error::Unsupported {
            what: "the scanned column has too few distinct values to form a window with sidebands",
            remedy: "scan a continuous column",
        };
        for window in &windows {
            match test_window(&search, &events, window) {
                Err(
                    error @ (Error::Sidebands { .. }
                    | Error::NoWeight { .. }
                    | Error::TooFewRows { .. }),
                ) => {
                    last_error = error;
                }
                result => {
                    let run = result?;
                    let [low, high] = window.bounds;
                    tests.push(WindowTest {
                        low,
                        high,
                        row_count: window.rows.len(),
                        p_value: run.test.p_value(),
                    });
                    // Several windows can reach the smallest attainable p-value.
                    let get_strength =
                        |run: &SearchRun| (-run.test.p_value(), run.test.statistic());
                    if best
                        .as_ref()
                        .is_none_or(|(.., best)| get_strength(&run) > get_strength(best))
                    {
                        best = Some((tests.len() - 1, window, run));
                    }
                }
            }
            task.advance(1)?;
        }

        let (best_index, window, run) = best.ok_or(last_error)?;
        let window_count = tests.len() as f64;
        let evidence = adjust_evidence((*run.test).clone(), window_count);
        let investigation = Investigation::new().alpha(self.alpha / window_count);
        let mut findings =
            investigation.seed(self.seed.get()).monitor(&self.monitor).explain_run(run)?;
        findings.top_events.iter_mut().for_each(|event| event.row = window.rows[event.row]);
        Ok(Resonance {
            evidence,
            column_label,
            windows: tests,
            best_index,
            findings,
            alpha: self.alpha,
        })
    }
}

fn test_window(search: &Search, events: &Data, window: &Window) -> Result<SearchRun> {
    SearchRun::new(
        search,
        &events.select_rows(&window.sideband_rows)?,
        &events.select_rows(&window.rows)?,
    )
}
