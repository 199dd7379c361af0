//! The default test: several indices, calibrated jointly against rotations of the rows.

use nalgebra::DMatrix;
use sigtest_core::{MonteCarlo, Result, Seed};
use sigtest_numerics::linalg::ResidualSpace;

use super::{CalibratedSplit, NullSampler, calibrate_statistics};
use crate::index::evaluator::ClusterIndexEvaluator;
use crate::streams::OBSERVED_SEARCH_STREAM;

/// Samples uniformly random orthonormal frames in `space`.
struct RotationSampler<'a> {
    space: &'a ResidualSpace,
    column_count: usize,
}

impl NullSampler for RotationSampler<'_> {
    type Draw = DMatrix<f64>;

    fn sample_null(&self, seed: Seed) -> Result<DMatrix<f64>> {
        Ok(self.space.sample_frame(self.column_count, &mut seed.stream()))
    }
}

/// Tests `given_sides`, or else the best split by each index. In the second case, the returned split is
/// that of the most significant index.
pub(crate) fn run_rotation_test(
    evaluator: &ClusterIndexEvaluator,
    space: &ResidualSpace,
    given_sides: Option<&[bool]>,
    monte_carlo: MonteCarlo,
) -> Result<CalibratedSplit> {
    let frame = evaluator.get_observed_frame();
    let search_seed = monte_carlo.seed.child(OBSERVED_SEARCH_STREAM);
    // The search depends on the row order, and the order of the input may not be random.
    let random_order = search_seed.permutation(frame.nrows());
    let mut best_splits = Vec::new();
    let mut observed = Vec::new();
    for &index in &evaluator.indices {
        let best_sides = evaluator.find_best_split(index, frame, &random_order, search_seed);
        let max_explained = evaluator.compute_explained_fraction(index, frame, &best_sides);
        // The null draws use the same inexact search, so a given split is capped at its result.
        observed.push(given_sides.map_or(max_explained, |sides| {
            evaluator.compute_explained_fraction(index, frame, sides).min(max_explained)
        }));
        best_splits.push(best_sides);
    }

    let column_count = evaluator.count_frame_columns().min(space.dimension());
    let sampler = RotationSampler { space, column_count };
    let identity_order: Vec<usize> = (0..frame.nrows()).collect();
    let calibrated =
        calibrate_statistics(&observed, &sampler, monte_carlo, |frame, search_seed| {
            let statistics = evaluator.indices.iter().map(|&index| {
                let sides = evaluator.find_best_split(index, frame, &identity_order, search_seed);
                evaluator.compute_explained_fraction(index, frame, &sides)
            });
            statistics.collect()
        })?;
    let sides =
        given_sides.map_or_else(|| best_splits.swap_remove(calibrated.best), <[bool]>::to_vec);
    Ok(CalibratedSplit { calibrated, sides })
}
