//! The windows of a scan. Their edges are equally spaced in the log odds of the column's quantile.

use sigtest_core::{Result, check};

const MIN_ROW_COUNT: usize = 400;
const MIN_WINDOW_ROW_COUNT: usize = 60;
/// The spacing of the edges, in log odds. A window is two steps wide.
const EDGE_SPACING: f64 = 0.45;
/// The outermost windows are centred this many steps from the median.
const MAX_CENTRE_STEP: i32 = 12;
/// The width of each sideband, in steps.
const SIDEBAND_STEP_COUNT: i32 = 3;

pub(super) struct Window {
    /// The lower bound is included, and the upper is not.
    pub bounds: [f64; 2],
    pub rows: Vec<usize>,
    pub sideband_rows: Vec<usize>,
}

/// Returns the distinct windows of `values` that have enough rows, in ascending order.
pub(super) fn build_windows(values: &[f64]) -> Result<Vec<Window>> {
    check::rows("`events` of a resonance search", MIN_ROW_COUNT, values.len())?;
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let get_edge = |step: i32| {
        let probability = (1.0 + (-EDGE_SPACING * f64::from(step)).exp()).recip();
        sorted[(probability * sorted.len() as f64) as usize]
    };
    let build_window = |centre: i32| {
        let bounds = [get_edge(centre - 1), get_edge(centre + 1)];
        let extent =
            get_edge(centre - 1 - SIDEBAND_STEP_COUNT)..=get_edge(centre + 1 + SIDEBAND_STEP_COUNT);
        let (rows, sideband_rows) = (0..values.len())
            .filter(|&row| extent.contains(&values[row]))
            .partition(|&row| (bounds[0]..bounds[1]).contains(&values[row]));
        Window { bounds, rows, sideband_rows }
    };
    let mut windows: Vec<Window> = (-MAX_CENTRE_STEP..=MAX_CENTRE_STEP)
        .map(build_window)
        .filter(|window| window.rows.len().min(window.sideband_rows.len()) >= MIN_WINDOW_ROW_COUNT)
        .collect();
    windows.dedup_by_key(|window| window.bounds);
    Ok(windows)
}
