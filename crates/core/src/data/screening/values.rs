//! The limits and column accessors that the screening rules share.

use crate::Data;

/// With fewer rows, none of the findings can be told from chance.
pub(super) const MIN_ROW_COUNT: usize = 20;
/// In more columns than this, any projection sums so many that the grid of one is immaterial.
pub(super) const MAX_NARROW_COLUMN_COUNT: usize = 64;

pub(super) fn copy_column(data: &Data, column: usize) -> Vec<f64> {
    data.iter_rows().map(|row| row[column]).collect()
}

/// The columns that vary by more than rounding. Unlike `Data::moments`, this rarely reads many rows.
pub(super) fn find_varying_columns(data: &Data) -> Vec<usize> {
    let is_varying = |&column: &usize| {
        let first = data.row(0)[column];
        data.iter_rows().any(|row| (row[column] - first).abs() > 1e-90 + 1e-12 * first.abs())
    };
    (0..data.columns()).filter(is_varying).collect()
}

/// Up to `row_count` evenly spaced values of a column.
pub(super) fn sample_column(data: &Data, column: usize, row_count: usize) -> Vec<f64> {
    let row_count = row_count.min(data.rows());
    Vec::from_fn(row_count, |index| data.row(index * data.rows() / row_count)[column])
}
