//! Binnings of one column whose cells shrink geometrically towards both ends, down to single rows.

use rayon::prelude::*;
use sigtest_core::Seed;
use sigtest_numerics::stats::invert_normal_survival;

use super::{Binning, ScanStatistic, ScanWindow};
use crate::search::model::Model;
use crate::search::model::region::{Constraint, Interval, Region};
use crate::search::sample::pooled::PooledSample;

pub(super) const MAX_SCANNED_COLUMN_COUNT: usize = 256;
/// The width of a cell in a tail, relative to its distance in rank from the end.
const RELATIVE_CELL_WIDTH: f64 = 0.25;
/// The largest fraction of the rows in one cell.
const MAX_CELL_FRACTION: f64 = 1.0 / 32.0;

pub(crate) struct RankCells {
    column: usize,
    /// The normal scores between the cells. There are fewer than 256 for 10⁹ rows.
    edges: Vec<f32>,
    /// The cell of each row.
    cell_indices: Vec<u8>,
}

/// Returns one binning for each column, or for [`MAX_SCANNED_COLUMN_COUNT`] random ones.
pub(crate) fn build_rank_cells(sample: &PooledSample, seed: Seed) -> Vec<RankCells> {
    let edges = compute_edges(sample.row_count());
    let bin_column = |column: usize| {
        let scores = sample.points[column..].iter().step_by(sample.column_count);
        let find_cell = |&score: &f32| edges.partition_point(|&edge| edge < score) as u8;
        RankCells { column, edges: edges.clone(), cell_indices: scores.map(find_cell).collect() }
    };
    seed.sample(sample.column_count, MAX_SCANNED_COLUMN_COUNT)
        .into_par_iter()
        .map(bin_column)
        .collect()
}

/// Returns edges that are symmetric about 0, and each between the normal scores of two ranks.
fn compute_edges(row_count: usize) -> Vec<f32> {
    let row_count = row_count as f64;
    let get_next_rank = |&rank: &f64| {
        let width = (RELATIVE_CELL_WIDTH * rank).min(MAX_CELL_FRACTION * row_count);
        Some(rank + width.floor().max(1.0))
    };
    let upper_edges: Vec<f32> = std::iter::successors(Some(1.0), get_next_rank)
        .take_while(|&rank| rank < row_count * (1.0 - MAX_CELL_FRACTION) / 2.0)
        .map(|rank| invert_normal_survival(rank / row_count) as f32)
        .collect();
    let lower_edges = upper_edges.iter().map(|edge| -edge);
    lower_edges.chain([0.0]).chain(upper_edges.iter().rev().copied()).collect()
}

impl Binning for RankCells {
    fn count_cells(&self) -> usize {
        self.edges.len() + 1
    }

    #[inline(always)]
    fn assign_cell_indices(&self, _: &PooledSample, first_row: usize, cell_indices: &mut [u16]) {
        for (output, &cell) in cell_indices.iter_mut().zip(&self.cell_indices[first_row..]) {
            *output = cell.into();
        }
    }

    fn build_model(
        windows: Vec<ScanWindow<Self>>,
        _: ScanStatistic,
        _: &PooledSample,
        _: &[f32],
    ) -> Model {
        let build_region = |ScanWindow { binning, cells, excess }: ScanWindow<Self>| {
            let interval = Interval::from_bins(&binning.edges, cells.start, cells.end);
            Region { constraints: vec![Constraint { column: binning.column, interval }], excess }
        };
        Model::Boxes(windows.into_iter().map(build_region).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_ascend_and_cell_indices_fit_in_a_byte() {
        for row_count in [2, 8, 33, 3300, 1_000_000_000] {
            let edges = compute_edges(row_count);
            assert!(edges.len() < 256 && edges.is_sorted_by(|low, high| low < high), "{edges:?}");
        }
    }
}
