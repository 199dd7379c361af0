//! The 2-means problem with a minimum cluster size.
//!
//! Eight starts run at once, one in each SIMD lane, for about the cost of one. Each first optimises
//! a separating hyperplane, which is fast for many rows, and then applies Hartigan's single-point
//! transfers: a hyperplane cannot enforce a minimum size, and is at a local optimum from the start
//! when there are more columns than rows.

mod hartigan;
mod hyperplanes;
mod init;
mod lanes;
mod points;

pub use hartigan::TwoMeansPartition;
use hyperplanes::Hyperplanes;
use init::InitialPlane;
use lanes::LANE_COUNT;
pub use points::Points;
use rand::Rng;

use crate::simd::{Level, Simd, dispatch, prelude::*};

const MAX_SWEEP_COUNT: usize = 100;

/// The settings of the 2-means solver.
#[derive(Clone, Copy, Debug)]
pub struct TwoMeansSolver {
    /// The minimum size of each cluster; at most half the point count.
    pub min_cluster_size: usize,
    /// The number of starts whose normal is one of the leading coordinate axes.
    pub axis_start_count: usize,
    /// The number of batches of eight starts.
    pub batch_count: usize,
    /// The number of hyperplane updates of each start.
    pub plane_update_count: usize,
    /// Whether the covariance of the points is a multiple of the identity.
    pub is_whitened: bool,
    /// For n points, the sweeps stop at a relative gain below `sweep_tolerance` / √n. The relative sampling
    /// error of the optimum is about 0.2 / √n.
    pub sweep_tolerance: f32,
}

impl TwoMeansSolver {
    /// Settings for points whose columns are sorted by decreasing variance.
    pub fn for_principal_components(min_cluster_size: usize) -> Self {
        Self {
            min_cluster_size,
            axis_start_count: 4,
            batch_count: 1,
            plane_update_count: 2,
            is_whitened: false,
            sweep_tolerance: 0.03,
        }
    }

    /// Settings for points whose covariance is a multiple of the identity.
    pub fn for_whitened_points(min_cluster_size: usize, dimension: usize) -> Self {
        Self {
            axis_start_count: 2,
            batch_count: dimension.div_ceil(8).min(2),
            plane_update_count: 12,
            is_whitened: true,
            ..Self::for_principal_components(min_cluster_size)
        }
    }

    /// Returns the partition with the largest between-cluster sum of squares over all starts.
    pub fn find_partition(&self, points: &Points, rng: &mut impl Rng) -> TwoMeansPartition {
        let starts = self.create_starts(points, rng);
        let run_batch =
            |batch| dispatch!(Level::new(), simd => self.optimise_partition(simd, points, batch));
        let partitions = starts.as_chunks().0.iter().map(run_batch);
        partitions
            .reduce(|a, b| if b.between_sum_of_squares > a.between_sum_of_squares { b } else { a })
            .expect("`batch_count` is at least 1")
    }

    /// Returns the deterministic starts, followed by random hyperplanes through the origin.
    fn create_starts(&self, points: &Points, rng: &mut impl Rng) -> Vec<InitialPlane> {
        let dimension = points.dimension;
        let mut starts = Vec::from_fn(self.axis_start_count.min(dimension), |axis| {
            InitialPlane::from_axis(axis, dimension)
        });
        starts.extend(self.is_whitened.then(|| InitialPlane::from_skewness(points)));
        starts.resize_with(self.batch_count * LANE_COUNT, || InitialPlane {
            uses_min_step: self.is_whitened,
            ..InitialPlane::sample_isotropic(dimension, rng)
        });
        starts
    }

    #[inline(always)]
    fn optimise_partition<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        starts: &[InitialPlane; LANE_COUNT],
    ) -> TwoMeansPartition {
        let mut planes = Hyperplanes::new(simd, points, starts);
        for iteration in 0..self.plane_update_count {
            // The tangent of the minimum rotation decays geometrically from 1 (45°) to 0.12 (7°).
            let min_step =
                0.12f32.powf(iteration as f32 / (self.plane_update_count.max(2) - 1) as f32);
            let min_steps =
                starts.each_ref().map(|start| f32::from(start.uses_min_step) * min_step);
            planes.update_planes(self.min_cluster_size, min_steps);
        }
        let mut partitions = planes.build_partitions();
        partitions.enforce_min_size(self.min_cluster_size);
        let min_gain_ratio =
            1.0 + self.sweep_tolerance / (points.squared_norms.len() as f32).sqrt();
        let mut best_objective = 0.0;
        for _ in 0..MAX_SWEEP_COUNT {
            let objective = partitions.sweep_points(self.min_cluster_size).reduce_max();
            if objective <= best_objective * min_gain_ratio {
                break;
            }
            best_objective = objective;
        }
        partitions.select_best_partition()
    }
}
