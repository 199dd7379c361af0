//! Binnings of the plane of two columns into strips between parallel lines or concentric circles.

use std::f32::consts::PI;

use sigtest_core::Seed;

use super::{Binning, ScanStatistic, ScanWindow, select_column_sets};
use crate::search::model::Model;
use crate::search::model::band::{Band, Curves, QUANTILE_BIN_CENTRES, STRIP_COUNT, Strips};
use crate::search::sample::pooled::PooledSample;

/// The maximum number of column pairs; with more, a random sample is scanned.
const MAX_PAIR_COUNT: usize = 150;
/// The maximum of column pairs × curve families, so fewer pairs allow more families.
const MAX_BINNING_COUNT: usize = 3 * MAX_PAIR_COUNT;

pub(crate) fn build_strips(sample: &PooledSample, seed: Seed) -> Vec<Strips> {
    let pairs = select_column_sets(sample.column_count, 2, MAX_PAIR_COUNT, seed);
    let build_pair_strips = |pair: &Vec<usize>| {
        let columns = [pair[0], pair[1]];
        let family_count = MAX_BINNING_COUNT / pairs.len();
        enumerate_curves().take(family_count).map(move |curves| Strips { columns, curves })
    };
    pairs.iter().flat_map(build_pair_strips).collect()
}

/// The level curves of the sum, the difference and the norm come first, since most derived
/// quantities are one of these. Angles are in units of π / 8.
fn enumerate_curves() -> impl Iterator<Item = Curves> {
    let build_unit_vector = |angle: f32| [(angle * PI / 8.0).cos(), (angle * PI / 8.0).sin()];
    let build_lines = move |angle| Curves::Lines { normal: build_unit_vector(angle) };
    let off_centre_circles = (0..8u8)
        .map(move |index| Curves::Circles { centre: build_unit_vector(f32::from(2 * index)) });
    [build_lines(2.0), build_lines(6.0), Curves::Circles { centre: [0.0; 2] }]
        .into_iter()
        .chain([1.0, 3.0, 5.0, 7.0].map(build_lines))
        .chain(off_centre_circles)
}

impl Binning for Strips {
    fn count_cells(&self) -> usize {
        STRIP_COUNT
    }

    #[inline(always)]
    fn assign_cell_indices(
        &self,
        sample: &PooledSample,
        first_row: usize,
        cell_indices: &mut [u16],
    ) {
        const BLOCK_ROW_COUNT: usize = 256;
        let bin_centres = &*QUANTILE_BIN_CENTRES;
        let mut coordinates = [[0.0; BLOCK_ROW_COUNT]; 2];
        let blocks = cell_indices.chunks_mut(BLOCK_ROW_COUNT);
        // The table lookups are separate from the arithmetic, so that the arithmetic vectorises.
        for (first_row, block) in (first_row..).step_by(BLOCK_ROW_COUNT).zip(blocks) {
            for (values, column) in coordinates.iter_mut().zip(self.columns) {
                for (value, &bin) in
                    values.iter_mut().zip(&sample.quantile_bins[column][first_row..])
                {
                    *value = bin_centres[usize::from(bin)];
                }
            }
            for ((cell, &x), &y) in block.iter_mut().zip(&coordinates[0]).zip(&coordinates[1]) {
                *cell = self.curves.find_strip_index(x, y);
            }
        }
    }

    fn build_model(
        windows: Vec<ScanWindow<Self>>,
        _: ScanStatistic,
        _: &PooledSample,
        _: &[f32],
    ) -> Model {
        let build_band = |window: ScanWindow<Self>| Band {
            strips: *window.binning,
            strip_indices: window.cells,
            excess: window.excess,
        };
        Model::Bands(windows.into_iter().map(build_band).collect())
    }
}
