//! Binnings of one to three columns into boxes at their quantiles.

use sigtest_core::Seed;

use super::refinement::refine_region;
use super::{Binning, ScanStatistic, ScanWindow, select_column_sets};
use crate::search::model::Model;
use crate::search::model::region::{Constraint, Interval, Region};
use crate::search::sample::normal_scores::{QUANTILE_BIN_COUNT, QUANTILE_BIN_EDGES};
use crate::search::sample::pooled::PooledSample;

/// The maximum number of column sets of each size; with more, a random sample is scanned.
const MAX_COLUMN_SET_COUNT: usize = 500;
/// The minimum expected number of rows in a box.
const MIN_BOX_ROW_COUNT: usize = 40;

/// The Cartesian product of equiprobable bins in a few columns.
pub(crate) struct Grid {
    columns: Vec<usize>,
    /// The number of bins in each column, before shifting.
    bin_count: usize,
    /// Whether the edges are shifted by half a bin, to detect an excess on an unshifted edge.
    is_shifted: bool,
}

/// Returns an unshifted and a shifted grid for each column set and each of `resolutions`, which
/// multiply the bin count. `max_bin_counts[i]` applies to sets of `i + 1` columns.
pub(crate) fn build_grids(
    sample: &PooledSample,
    max_bin_counts: &[usize],
    resolutions: &[f64],
    seed: Seed,
) -> Vec<Grid> {
    let max_cell_count = (sample.row_count() / MIN_BOX_ROW_COUNT) as f64;
    let mut grids = Vec::new();
    for (set_size, &max_bin_count) in (1..=sample.column_count).zip(max_bin_counts) {
        let base_bin_count =
            (max_cell_count.powf(1.0 / set_size as f64) as usize).clamp(2, max_bin_count);
        let set_seed = seed.child(set_size);
        for columns in
            select_column_sets(sample.column_count, set_size, MAX_COLUMN_SET_COUNT, set_seed)
        {
            for resolution in resolutions {
                let bin_count = (resolution * base_bin_count as f64).ceil() as usize;
                for is_shifted in [false, true] {
                    grids.push(Grid { columns: columns.clone(), bin_count, is_shifted });
                }
            }
        }
    }
    grids
}

impl Grid {
    fn count_cells_per_column(&self) -> usize {
        self.bin_count + usize::from(self.is_shifted)
    }

    /// Returns the shift, in units of 1 / `QUANTILE_BIN_COUNT` of a bin.
    fn get_shift(&self) -> usize {
        if self.is_shifted { QUANTILE_BIN_COUNT / 2 } else { 0 }
    }

    fn build_region(&self, cell: usize, excess: f64) -> Region {
        let radix = self.count_cells_per_column();
        let get_lower_edge = |bin: usize| {
            let first_quantile_bin =
                (bin * QUANTILE_BIN_COUNT - self.get_shift()).div_ceil(self.bin_count);
            QUANTILE_BIN_EDGES[first_quantile_bin - 1]
        };
        let edges: Vec<f32> = (1..radix).map(get_lower_edge).collect();
        let build_constraint = |(digit_index, &column): (usize, &usize)| {
            let bin = cell / radix.pow(digit_index as u32) % radix;
            Constraint { column, interval: Interval::from_bins(&edges, bin, bin + 1) }
        };
        let constraints = self.columns.iter().rev().enumerate().map(build_constraint).collect();
        Region { constraints, excess }
    }
}

impl Binning for Grid {
    fn count_cells(&self) -> usize {
        self.count_cells_per_column().pow(self.columns.len() as u32)
    }

    #[inline(always)]
    fn assign_cell_indices(
        &self,
        sample: &PooledSample,
        first_row: usize,
        cell_indices: &mut [u16],
    ) {
        let bin_count = self.bin_count as u16;
        let shift = self.get_shift() as u16;
        let radix = self.count_cells_per_column() as u16;
        for &column in &self.columns {
            let quantile_bins = &sample.quantile_bins[column][first_row..];
            for (cell, &quantile_bin) in cell_indices.iter_mut().zip(quantile_bins) {
                let bin = (u16::from(quantile_bin) * bin_count + shift) / QUANTILE_BIN_COUNT as u16;
                *cell = *cell * radix + bin;
            }
        }
    }

    fn build_model(
        windows: Vec<ScanWindow<Self>>,
        statistic: ScanStatistic,
        sample: &PooledSample,
        targets: &[f32],
    ) -> Model {
        let regions = windows
            .iter()
            .map(|window| window.binning.build_region(window.cells.start, window.excess));
        Model::Boxes(match statistic {
            ScanStatistic::ChiSquared { .. } => regions.collect(),
            ScanStatistic::MaxExcess { .. } | ScanStatistic::MaxDeviance => {
                regions.map(|region| refine_region(region, sample, targets)).collect()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::{Data, Result};

    use super::*;

    #[test]
    fn region_of_a_cell_contains_the_rows_assigned_to_it() -> Result<()> {
        let data =
            Data::from_rows((0..900).map(|row| [row, row * row % 251, row % 3].map(f64::from)))?;
        let sample = PooledSample::new(&data, &data, Seed::new(0))?;
        for grid in build_grids(&sample, &[32, 12, 6], &[1.0], Seed::new(0)) {
            let mut cell_indices = vec![0; sample.row_count()];
            grid.assign_cell_indices(&sample, 0, &mut cell_indices);
            for (cell, point) in cell_indices.into_iter().zip(sample.points.chunks(3)) {
                assert_eq!(grid.build_region(cell.into(), 1.0).score_point(point), 1.0);
            }
        }
        Ok(())
    }
}
