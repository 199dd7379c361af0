//! The rank-based inverse normal transformation of each column.

use std::sync::LazyLock;

use rayon::prelude::*;
use sigtest_core::internal::{align_columns, replace_values};
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::{argsort, compute_log_normal_survival, invert_normal_survival};

/// The maximum number of steps in the map from a column's values to its normal scores.
const MAX_STEP_COUNT: usize = 4096;
/// The most values that different roundings of one number are taken to produce.
const MAX_ROUNDED_VALUE_COUNT: usize = 4;
/// The number of equiprobable bins into which normal scores are quantised.
///
/// Frozen: it interprets stored band models.
pub(crate) const QUANTILE_BIN_COUNT: usize = 256;
/// The normal scores at the boundaries between quantile bins.
pub(crate) static QUANTILE_BIN_EDGES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    (1..QUANTILE_BIN_COUNT)
        .map(|bin| -invert_normal_survival(bin as f64 / QUANTILE_BIN_COUNT as f64) as f32)
        .collect()
});

/// Returns the number of [`QUANTILE_BIN_EDGES`] below `score`.
pub(crate) fn find_quantile_bin(score: f32) -> u8 {
    QUANTILE_BIN_EDGES.partition_point(|&edge| edge < score) as u8
}

/// Converts row-major `points` to double precision.
pub(crate) fn convert_to_data(points: &[f32], column_count: usize) -> Result<Data> {
    let values = points.iter().map(|&value| value.into()).collect();
    Data::from_row_major(points.len() / column_count, column_count, values)
}

/// One step of a column's transformation: values from `start` up to the next step map to `score`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub start: f64,
    pub score: f32,
}

/// A step function of each column's pooled mid-ranks, so that the scores are invariant under any
/// strictly increasing transformation of the column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NormalScores {
    pub column_names: Option<Vec<String>>,
    /// Indexed by column. A constant column has one step.
    pub steps: Vec<Vec<Step>>,
}

impl NormalScores {
    pub fn find_varying_columns(&self) -> Vec<usize> {
        (0..self.steps.len()).filter(|&column| self.steps[column].len() > 1).collect()
    }

    /// Returns the number of coordinates of a point: the number of varying columns, or 1 if every
    /// column is constant.
    pub fn count_point_columns(&self) -> usize {
        self.find_varying_columns().len().max(1)
    }

    /// Returns the row-major normal scores of the varying columns of `data`.
    pub fn transform_varying_columns(&self, data: &Data) -> Result<Vec<f32>> {
        const BLOCK_ROW_COUNT: usize = 256;
        let data = align_columns(data, self.steps.len(), self.column_names.as_deref())?;
        let varying_columns = self.find_varying_columns();
        let input_width = data.columns();
        let output_width = self.count_point_columns();
        let mut points = vec![0.0; data.rows() * varying_columns.len()];
        let blocks = points
            .par_chunks_mut(BLOCK_ROW_COUNT * output_width)
            .zip(data.values().par_chunks(BLOCK_ROW_COUNT * input_width));
        // Each block is transformed column by column, so that the column's steps stay in cache.
        blocks.for_each(|(points, rows)| {
            for (output_column, &column) in varying_columns.iter().enumerate() {
                let steps = &self.steps[column];
                let rows = rows.chunks_exact(input_width);
                for (point, row) in points.chunks_exact_mut(output_width).zip(rows) {
                    let step_count = steps.partition_point(|step| step.start <= row[column]);
                    point[output_column] = steps[step_count.max(1) - 1].score;
                }
            }
        });
        Ok(points)
    }

    /// Returns the normal scores of every column of `data`, with 0 in constant columns.
    pub fn transform_all_columns(&self, data: &Data) -> Result<Data> {
        let column_count = self.count_point_columns();
        let mut points = self.transform_varying_columns(data)?;
        points.resize(data.rows() * column_count, 0.0);
        let values = points.into_iter().map(f64::from).collect();
        self.expand_to_all_columns(&replace_values(data, column_count, values)?)
    }

    /// Restores the original column indices and names of `points`, which has only the varying columns.
    pub fn expand_to_all_columns(&self, points: &Data) -> Result<Data> {
        let varying_columns = self.find_varying_columns();
        let column_count = self.steps.len();
        let expanded = if varying_columns.len() == column_count {
            points.clone()
        } else {
            let mut values = vec![0.0; points.rows() * column_count];
            for (row, point) in values.chunks_exact_mut(column_count).zip(points.iter_rows()) {
                for (&column, &score) in varying_columns.iter().zip(point) {
                    row[column] = score;
                }
            }
            replace_values(points, column_count, values)?
        };
        self.column_names.iter().try_fold(expanded, Data::with_column_names)
    }
}

/// The transformation fitted to one column, and its result on that column.
pub(super) struct ColumnFit {
    pub steps: Vec<Step>,
    /// For each row, an index into `steps`.
    pub step_indices: Vec<u16>,
}

/// Splits `sorted_rows` into runs of tied values. A repeated value is tied with the few others within
/// single-precision rounding of it, such as 0.3 with 0.1 + 0.2. Integers and continuous values, as in
/// a column with a large offset, are tied only if they are equal.
fn group_tied_rows<'a>(
    values: &'a [f64],
    sorted_rows: &'a [usize],
) -> impl Iterator<Item = &'a [usize]> {
    let are_close = |&low: &usize, &high: &usize| {
        values[high] - values[low] <= 2.0 * f64::from(f32::EPSILON) * values[high].abs()
    };
    sorted_rows.chunk_by(are_close).flat_map(move |rows| {
        let are_equal = move |&low: &usize, &high: &usize| values[low] == values[high];
        let value_count = rows.chunk_by(are_equal).count();
        let is_one_value = value_count <= MAX_ROUNDED_VALUE_COUNT
            && value_count < rows.len()
            && rows.iter().any(|&row| values[row].fract() != 0.0);
        rows.chunk_by(move |low, high| is_one_value || are_equal(low, high))
    })
}

/// Fits steps of equal width in the normal score, which preserves resolution in the tails.
pub(super) fn fit_column(values: &[f64]) -> ColumnFit {
    let row_count = values.len() as f64;
    let step_width = 2.0 * invert_normal_survival(0.5 / row_count) / MAX_STEP_COUNT as f64;
    let mut steps = Vec::new();
    let mut step_indices = vec![0; values.len()];
    let mut smaller_row_count = 0.0;
    let mut next_step_probability = 0.0;
    let sorted_rows = argsort(values);
    for tied_rows in group_tied_rows(values, &sorted_rows) {
        let probability = (smaller_row_count + tied_rows.len() as f64 / 2.0) / row_count;
        if probability >= next_step_probability {
            let score = -invert_normal_survival(probability);
            steps.push(Step { start: values[tied_rows[0]], score: score as f32 });
            next_step_probability = compute_log_normal_survival(-score - step_width).exp();
        }
        for &row in tied_rows {
            step_indices[row] = (steps.len() - 1) as u16;
        }
        smaller_row_count += tied_rows.len() as f64;
    }
    ColumnFit { steps, step_indices }
}
