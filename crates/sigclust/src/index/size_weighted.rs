//! The size-weighted index, which is small when a small cluster is separated from the other rows.

use nalgebra::DMatrix;
use sigtest_numerics::stats::argsort;

/// The number of leading principal components along which splits are searched.
const SEARCH_AXIS_COUNT: usize = 3;

/// Running sums over the rows on one side of a split of centred `scores`.
struct SideAccumulator<'a> {
    scores: &'a DMatrix<f64>,
    total_sum_of_squares: f64,
    row_count: usize,
    sum_of_squares: f64,
    column_sums: Vec<f64>,
}

impl<'a> SideAccumulator<'a> {
    fn new(scores: &'a DMatrix<f64>) -> Self {
        Self {
            scores,
            total_sum_of_squares: scores.norm_squared(),
            row_count: 0,
            sum_of_squares: 0.0,
            column_sums: vec![0.0; scores.ncols()],
        }
    }

    fn add_row(&mut self, row: usize) {
        self.row_count += 1;
        for (sum, value) in self.column_sums.iter_mut().zip(&self.scores.row(row)) {
            *sum += value;
            self.sum_of_squares += value * value;
        }
    }

    /// Returns 1 − index. The column sums of the other side are the negatives of `column_sums`.
    fn compute_explained_fraction(&self) -> f64 {
        let size = self.row_count as f64;
        let other_size = (self.scores.nrows() - self.row_count) as f64;
        let weighted_between = self.column_sums.iter().map(|sum| sum * sum).sum::<f64>()
            * (size.powf(-1.5) + other_size.powf(-1.5));
        let weighted_total = self.sum_of_squares / size.sqrt()
            + (self.total_sum_of_squares - self.sum_of_squares) / other_size.sqrt();
        weighted_between / weighted_total
    }
}

/// Returns 1 − index for the split `sides`.
pub(super) fn compute_explained_fraction(scores: &DMatrix<f64>, sides: &[bool]) -> f64 {
    let mut accumulator = SideAccumulator::new(scores);
    (0..sides.len()).filter(|&row| sides[row]).for_each(|row| accumulator.add_row(row));
    accumulator.compute_explained_fraction()
}

/// Returns the best threshold split along a leading component, with at least `min_cluster_size` rows
/// on each side.
pub(super) fn find_best_split(scores: &DMatrix<f64>, min_cluster_size: usize) -> Vec<bool> {
    let row_count = scores.nrows();
    let mut max_explained = f64::MIN;
    let mut sides = vec![false; row_count];
    for axis_scores in scores.as_slice().chunks_exact(row_count).take(SEARCH_AXIS_COUNT) {
        let sorted_rows = argsort(axis_scores);
        let mut accumulator = SideAccumulator::new(scores);
        let mut best_size = None;
        for &row in &sorted_rows[..row_count - min_cluster_size] {
            accumulator.add_row(row);
            if accumulator.row_count >= min_cluster_size
                && let explained = accumulator.compute_explained_fraction()
                && explained > max_explained
            {
                max_explained = explained;
                best_size = Some(accumulator.row_count);
            }
        }
        if let Some(size) = best_size {
            sorted_rows.iter().enumerate().for_each(|(rank, &row)| sides[row] = rank < size);
        }
    }
    sides
}
