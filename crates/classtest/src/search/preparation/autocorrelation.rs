//! Refuses serially dependent rows, whose fluctuations are larger than any permutation's.
//!
//! In a dependent series, adjacent rows are closer than rows a few steps apart. Independent rows that
//! are stacked by class are equally close at both lags.

use sigtest_core::internal::format_column_label;
use sigtest_core::{Data, Error, Result};

const LAG: usize = 8;
/// A smaller excess of closer adjacent rows, as a fraction of all rows, hardly affects a test.
const MIN_EXCESS_FRACTION: f64 = 0.1;
/// A column is sorted if at least this fraction of its non-zero steps have one direction.
const MIN_SORTED_FRACTION: f64 = 0.9;

pub(super) fn require_independent_rows(sample: &'static str, data: &Data) -> Result<()> {
    // For each column: the rises, the falls, and the excess of rows that are closer at lag 1.
    let mut counts = vec![[0.0; 3]; data.columns()];
    for row in LAG..data.rows() {
        let values = data.row(row).iter().zip(data.row(row - 1)).zip(data.row(row - LAG));
        for ([rises, falls, excess], ((value, adjacent), distant)) in counts.iter_mut().zip(values)
        {
            let [near, far] = [(value - adjacent).abs(), (value - distant).abs()];
            *rises += f64::from(value > adjacent);
            *falls += f64::from(value < adjacent);
            *excess += f64::from(near < far) - f64::from(near > far);
        }
    }
    let row_count = data.rows() as f64;
    let is_sorted =
        |&[rises, falls, _]: &[f64; 3]| rises.max(falls) >= MIN_SORTED_FRACTION * (rises + falls);
    // Sorting by a continuous column makes adjacent rows close in every function of it.
    if counts.iter().any(|counts| is_sorted(counts) && counts[0] + counts[1] > 0.5 * row_count) {
        return Ok(());
    }
    // For independent rows, the variance of the excess is about the row count.
    let critical_value = (2.0 * (data.columns() as f64).ln() + 28.0).sqrt();
    let threshold = (critical_value * row_count.sqrt()).max(MIN_EXCESS_FRACTION * row_count);
    match counts.iter().position(|counts| !is_sorted(counts) && counts[2] > threshold) {
        Some(column) => Err(Error::Autocorrelated {
            sample,
            column: format_column_label(data.column_names(), column),
        }),
        None => Ok(()),
    }
}
