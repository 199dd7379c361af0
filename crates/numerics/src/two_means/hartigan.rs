//! The second stage of the 2-means solver: Hartigan's single-point transfers.

use crate::simd::{Simd, f32x8, prelude::*};
use crate::stats::argmax;

use super::lanes::{LANE_COUNT, compute_dot};
use super::points::{Points, UNROLL_FACTOR};

/// A partition into two clusters.
#[derive(Clone, Debug)]
pub struct TwoMeansPartition {
    /// Whether each point is in the first cluster.
    pub is_in_first_cluster: Vec<bool>,
    /// The between-cluster sum of squares: the total minus the within-cluster sum.
    pub between_sum_of_squares: f64,
    /// The unit vector from the second cluster's centroid to the first's.
    pub direction: Vec<f64>,
}

/// One partition into two clusters in each SIMD lane.
pub(super) struct Partitions<'a, S: Simd> {
    pub simd: S,
    pub points: &'a Points,
    /// The sum of the points in the first cluster.
    pub cluster_sums: Vec<f32x8<S>>,
    /// The size of the first cluster.
    pub sizes: f32x8<S>,
    /// For each point, +1 if a transfer adds it to the first cluster, and −1 if it removes it.
    pub transfer_signs: Vec<[f32; LANE_COUNT]>,
}

impl<S: Simd> Partitions<'_, S> {
    /// Transfers points in index order until both clusters have at least `min_size` points.
    pub fn enforce_min_size(&mut self, min_size: usize) {
        let point_count = self.transfer_signs.len() as f32;
        let min_size = min_size as f32;
        for lane in 0..LANE_COUNT {
            let size = &mut self.sizes[lane];
            let target_sign = if *size < min_size { 1.0 } else { -1.0 };
            let rows = self.points.values.chunks_exact(self.points.stride);
            for (row, transfer_signs) in rows.zip(&mut self.transfer_signs) {
                if size.min(point_count - *size) >= min_size {
                    break;
                }
                if transfer_signs[lane] == target_sign {
                    for (sum, value) in self.cluster_sums.iter_mut().zip(row) {
                        sum[lane] += target_sign * value;
                    }
                    transfer_signs[lane] = -target_sign;
                    *size += target_sign;
                }
            }
        }
    }

    /// Visits each point once, and transfers it if that increases the between-cluster sum of squares
    /// n ‖t‖² / (m (n − m)), where t is the sum of the m points in the first cluster and n the point
    /// count. Returns that objective divided by n.
    #[inline(always)]
    pub fn sweep_points(&mut self, min_size: usize) -> f32x8<S> {
        let Self { simd, points, .. } = *self;
        let cluster_sums = &mut self.cluster_sums[..];
        let point_count = self.transfer_signs.len() as f32;
        let min_size = min_size as f32;
        let zero = f32x8::splat(simd, 0.0);
        let mut size = self.sizes;
        let mut sum_squared_norm = compute_dot(simd, cluster_sums, cluster_sums);
        let rows = points.values.chunks_exact(points.stride).zip(&points.squared_norms);
        for ((row, &point_squared_norm), transfer_signs) in rows.zip(&mut self.transfer_signs) {
            let sign = f32x8::load_array_ref(simd, transfer_signs);
            let numerator_change =
                (sign + sign).mul_add(project_point(simd, row, cluster_sums), point_squared_norm);
            // m (n − m) changes by sign × (n − 2m) − 1. Comparing the changes instead of the
            // objectives avoids cancellation in single precision.
            let denominator_change = sign.mul_add(size.mul_add(-2.0, point_count), -1.0);
            let new_size = size + sign;
            let is_feasible = new_size.simd_ge(min_size) & new_size.simd_le(point_count - min_size);
            let is_improvement = (numerator_change * (size * (-size + point_count)))
                .simd_gt(sum_squared_norm * denominator_change)
                & is_feasible;
            if is_improvement.any_true() {
                let step = is_improvement.select(sign, zero);
                for (sum, &value) in cluster_sums.iter_mut().zip(row) {
                    *sum = step.mul_add(value, *sum);
                }
                sum_squared_norm += is_improvement.select(numerator_change, zero);
                size += step;
                step.mul_add(-2.0, sign).store_array(transfer_signs);
            }
        }
        self.sizes = size;
        sum_squared_norm / (size * (-size + point_count)).max(1.0)
    }

    /// Returns the partition of the lane with the largest between-cluster sum of squares.
    pub fn select_best_partition(&self) -> TwoMeansPartition {
        let point_count = self.transfer_signs.len() as f64;
        let iter_sum = |lane: usize| self.cluster_sums.iter().map(move |sum| f64::from(sum[lane]));
        let compute_squared_norm = |lane: usize| iter_sum(lane).map(|sum| sum * sum).sum::<f64>();
        let between_sum_of_squares: [f64; LANE_COUNT] = std::array::from_fn(|lane| {
            let size = f64::from(self.sizes[lane]);
            compute_squared_norm(lane) * point_count / (size * (point_count - size)).max(1.0)
        });
        let lane = argmax(&between_sum_of_squares);
        let norm = compute_squared_norm(lane).sqrt().max(1e-300);
        TwoMeansPartition {
            is_in_first_cluster: self
                .transfer_signs
                .iter()
                .map(|transfer_signs| transfer_signs[lane] < 0.0)
                .collect(),
            between_sum_of_squares: between_sum_of_squares[lane],
            direction: iter_sum(lane).take(self.points.dimension).map(|sum| sum / norm).collect(),
        }
    }
}

#[inline(always)]
fn project_point<S: Simd>(simd: S, row: &[f32], directions: &[f32x8<S>]) -> f32x8<S> {
    let mut sums = [f32x8::splat(simd, 0.0); UNROLL_FACTOR];
    for (values, directions) in
        row.as_chunks::<UNROLL_FACTOR>().0.iter().zip(directions.as_chunks::<UNROLL_FACTOR>().0)
    {
        for offset in 0..UNROLL_FACTOR {
            sums[offset] = directions[offset].mul_add(values[offset], sums[offset]);
        }
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}
