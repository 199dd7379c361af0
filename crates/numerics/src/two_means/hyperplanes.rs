//! The first stage of the 2-means solver: optimises one separating hyperplane in each SIMD lane.

use crate::simd::{Simd, f32x8, prelude::*};

use super::hartigan::Partitions;
use super::init::InitialPlane;
use super::lanes::{LANE_COUNT, compute_dot, normalise_vectors};
use super::points::Points;

/// The number of rows that share each load of a normal and each store of a cluster sum.
const ROWS_PER_GROUP: usize = 8;

pub(super) struct Hyperplanes<'a, S: Simd> {
    simd: S,
    points: &'a Points,
    /// The unit normal of each hyperplane.
    normals: Vec<f32x8<S>>,
    /// The signed distance of each hyperplane from the origin.
    offsets: f32x8<S>,
    /// An exponentially decaying sum of the tangential parts of Lloyd's steps.
    momenta: Vec<f32x8<S>>,
}

impl<'a, S: Simd> Hyperplanes<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, points: &'a Points, starts: &[InitialPlane; LANE_COUNT]) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        let mut normals = vec![zero; points.dimension];
        for (column, normal) in normals.iter_mut().enumerate() {
            *normal = f32x8::from_fn(simd, |lane| starts[lane].normal[column]);
        }
        normalise_vectors(simd, &mut normals);
        let offsets = f32x8::from_fn(simd, |lane| starts[lane].offset);
        Self { simd, points, normals, offsets, momenta: vec![zero; points.dimension] }
    }

    /// Lloyd's step: moves each hyperplane to the perpendicular bisector of the two centroids.
    ///
    /// For n whitened points that step rotates the normal by only about 1 / √n, so the iteration
    /// count would grow with n. If it is shorter than the lane's entry of `min_steps`, the normal
    /// moves by that length along its momentum instead.
    #[inline(always)]
    pub fn update_planes(&mut self, min_size: usize, min_steps: [f32; LANE_COUNT]) {
        let simd = self.simd;
        let point_count = self.points.squared_norms.len() as f32;
        let min_size = min_size as f32;
        let Partitions { cluster_sums: mut lloyd_normal, sizes, .. } =
            self.assign_points(Vec::new());
        let norm = normalise_vectors(simd, &mut lloyd_normal);
        let midpoint_offset =
            norm * 0.5 * (sizes.max(1.0).recip() - (-sizes + point_count).max(1.0).recip());
        let is_feasible = sizes.simd_ge(min_size) & sizes.simd_le(point_count - min_size);
        self.offsets = is_feasible.select(midpoint_offset, self.offsets * 0.5);

        let cosine = compute_dot(simd, &lloyd_normal, &self.normals);
        let radial_momentum = compute_dot(simd, &self.momenta, &self.normals);
        for ((momentum, &normal), &lloyd_normal) in
            self.momenta.iter_mut().zip(&self.normals).zip(&lloyd_normal)
        {
            *momentum =
                (*momentum - radial_momentum * normal).mul_add(0.5, lloyd_normal - cosine * normal);
        }
        let min_steps = f32x8::load_array(simd, min_steps);
        let is_step_too_short = (-cosine).mul_add(cosine, 1.0).abs().simd_lt(min_steps * min_steps);
        let scale = min_steps / compute_dot(simd, &self.momenta, &self.momenta).sqrt().max(1e-15);
        for ((normal, &momentum), &lloyd_normal) in
            self.normals.iter_mut().zip(&self.momenta).zip(&lloyd_normal)
        {
            *normal = is_step_too_short.select(momentum.mul_add(scale, *normal), lloyd_normal);
        }
        normalise_vectors(simd, &mut self.normals);
    }

    /// Returns the partitions that the hyperplanes induce.
    #[inline(always)]
    pub fn build_partitions(&self) -> Partitions<'a, S> {
        self.assign_points(vec![[0.0; LANE_COUNT]; self.points.squared_norms.len()])
    }

    /// Records each point's cluster in `transfer_signs`, unless that is empty.
    #[inline(always)]
    fn assign_points(&self, transfer_signs: Vec<[f32; LANE_COUNT]>) -> Partitions<'a, S> {
        let Self { simd, points, .. } = *self;
        let zero = f32x8::splat(simd, 0.0);
        let mut partitions = Partitions {
            simd,
            points,
            cluster_sums: vec![zero; points.stride],
            sizes: zero,
            transfer_signs,
        };
        let point_count = points.squared_norms.len();
        for group in 0..point_count / ROWS_PER_GROUP {
            self.add_rows::<ROWS_PER_GROUP>(group * ROWS_PER_GROUP, &mut partitions);
        }
        for row in point_count - point_count % ROWS_PER_GROUP..point_count {
            self.add_rows::<1>(row, &mut partitions);
        }
        partitions
    }

    #[inline(always)]
    fn add_rows<const N: usize>(&self, first_row: usize, partitions: &mut Partitions<S>) {
        let dimension = self.normals.len();
        let stride = self.points.stride;
        let zero = f32x8::splat(self.simd, 0.0);
        let one = f32x8::splat(self.simd, 1.0);
        let values = &self.points.values[first_row * stride..][..N * stride];
        let mut rows = [&[][..]; N];
        for (offset, row) in rows.iter_mut().enumerate() {
            *row = &values[offset * stride..][..dimension];
        }
        // The signed distance of each row, then replaced by its indicator of the first cluster.
        let mut margins = [-self.offsets; N];
        for (column, &normal) in self.normals.iter().enumerate() {
            for offset in 0..N {
                margins[offset] = normal.mul_add(rows[offset][column], margins[offset]);
            }
        }
        let mut group_size = zero;
        for margins in &mut margins {
            *margins = margins.simd_gt(zero).select(one, zero);
            group_size += *margins;
        }
        partitions.sizes += group_size;
        for (column, cluster_sum) in partitions.cluster_sums[..dimension].iter_mut().enumerate() {
            let mut sum = zero;
            for offset in 0..N {
                sum = margins[offset].mul_add(rows[offset][column], sum);
            }
            *cluster_sum += sum;
        }
        if let Some(transfer_signs) = partitions.transfer_signs.get_mut(first_row..first_row + N) {
            for offset in 0..N {
                margins[offset].mul_add(-2.0, 1.0).store_array(&mut transfer_signs[offset]);
            }
        }
    }
}
