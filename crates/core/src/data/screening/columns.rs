//! Finds the columns that carry no evidence of clusters.

use sigtest_numerics::stats::compute_range;

use super::levels::Levels;
use super::values::{MAX_NARROW_COLUMN_COUNT, MIN_ROW_COUNT, copy_column, find_varying_columns};
use crate::Data;

/// A counter whose rows were filtered spans at most this many integers for each remaining row.
const MAX_SORTED_COUNTER_SPAN: f64 = 10.0;
/// Measurements in a counter's span would have about this many ties.
const MIN_EXPECTED_TIE_COUNT: f64 = 12.0;
/// The span for a counter whose rows were also reordered.
const MAX_SHUFFLED_COUNTER_SPAN: f64 = 1.5;
/// The steps between ranks differ by at most this factor, through ties and rounding.
const MAX_RANK_STEP_RATIO: f64 = 8.0;
/// Two columns are compared on this many rows before all.
const PROBE_ROW_COUNTS: [usize; 2] = [MIN_ROW_COUNT, 500];
/// This many two-valued columns are annotations whatever the number of other columns.
const MAX_ANNOTATION_COUNT: usize = 10;

/// The indices of the columns that only number the rows, unless no other column varies.
///
/// A counter holds distinct integers in a range so narrow that measurements would have ties.
pub fn find_counter_columns(data: &Data) -> Vec<usize> {
    let is_counter = |&column: &usize| {
        if data.iter_rows().any(|row| row[column].fract() != 0.0) {
            return false;
        }
        let values = copy_column(data, column);
        let is_sorted = values.is_sorted() || values.iter().rev().is_sorted();
        let max_span = (values.len() as f64 / (2.0 * MIN_EXPECTED_TIE_COUNT)).clamp(
            MAX_SHUFFLED_COUNTER_SPAN,
            if is_sorted { MAX_SORTED_COUNTER_SPAN } else { MAX_SHUFFLED_COUNTER_SPAN },
        );
        let [min, max] = compute_range(values.iter().copied());
        // A few rows may have been copied with their number.
        max - min < max_span * values.len() as f64
            && Levels::new(&values).count_levels() >= values.len() - values.len() / 100
    };
    let varying = find_varying_columns(data);
    let counters: Vec<usize> = varying.iter().copied().filter(is_counter).collect();
    if data.rows() >= MIN_ROW_COUNT && counters.len() < varying.len() {
        counters
    } else {
        Vec::new()
    }
}

/// The indices of the columns that are a monotone function of a column with at least as many values.
pub(super) fn find_redundant_columns(data: &Data) -> Vec<usize> {
    let varying = find_varying_columns(data);
    if varying.len() > MAX_NARROW_COLUMN_COUNT {
        return Vec::new();
    }
    let mut redundant = Vec::new();
    for (index, &second) in varying.iter().enumerate() {
        for &first in &varying[..index] {
            if redundant.contains(&first) || redundant.contains(&second) {
                continue;
            }
            if are_comonotone(data, first, second) {
                // Of a measurement and its rank, only the measurement shows any gaps.
                let measure_detail = |column| {
                    let levels = Levels::new(&copy_column(data, column));
                    let [min_step, max_step] = compute_range(levels.iter_steps());
                    (levels.count_levels(), max_step > MAX_RANK_STEP_RATIO * min_step)
                };
                redundant.push(if measure_detail(first) < measure_detail(second) {
                    first
                } else {
                    second
                });
            }
        }
    }
    redundant.sort_unstable();
    redundant
}

/// Whether two columns order the rows alike, or in reverse, apart from ties.
fn are_comonotone(data: &Data, first: usize, second: usize) -> bool {
    let is_monotone = |row_count: usize, sign: f64| {
        let rows =
            (0..data.rows()).step_by(data.rows().div_ceil(row_count)).map(|row| data.row(row));
        let mut pairs: Vec<[f64; 2]> = rows.map(|row| [row[first], sign * row[second]]).collect();
        pairs.sort_unstable_by(|a, b| a.partial_cmp(b).expect("the values are finite"));
        // Two sparse columns that are never nonzero together are ordered only by their ties.
        let mut first_levels = pairs.chunk_by(|a, b| a[0] == b[0]);
        let mut second_levels = pairs.chunk_by(|a, b| a[1] == b[1]);
        let is_spread = |level: &[[f64; 2]]| 2 * level.len() <= pairs.len();
        let is_functional =
            first_levels.clone().all(|level| level[0][1] == level[level.len() - 1][1])
                || second_levels.clone().all(|level| level[0][0] == level[level.len() - 1][0]);
        pairs.is_sorted_by_key(|pair| pair[1])
            && (row_count < data.rows().min(PROBE_ROW_COUNTS[1])
                || is_functional
                || (first_levels.all(is_spread) && second_levels.all(is_spread)))
    };
    [1.0, -1.0].into_iter().any(|sign| {
        PROBE_ROW_COUNTS.into_iter().chain([data.rows()]).all(|count| is_monotone(count, sign))
    })
}

/// The indices of the two-valued columns, if they are annotations beside the measurements.
pub(super) fn find_binary_columns(data: &Data) -> Vec<usize> {
    let is_binary = |&column: &usize| {
        let first_value = data.row(0)[column];
        let mut others =
            data.iter_rows().map(|row| row[column]).filter(|&value| value != first_value);
        others.next().is_some_and(|second_value| others.all(|value| value == second_value))
    };
    let varying = find_varying_columns(data);
    let binary: Vec<usize> = varying.iter().copied().filter(is_binary).collect();
    let other_count = varying.len() - binary.len();
    if other_count > 0 && binary.len() <= other_count.max(MAX_ANNOTATION_COUNT) {
        binary
    } else {
        Vec::new()
    }
}
