//! The initial hyperplanes of the 2-means solver.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::points::Points;

pub(super) struct InitialPlane {
    /// The normal vector, of any norm.
    pub normal: Vec<f32>,
    /// The signed distance from the origin.
    pub offset: f32,
    /// Whether updates have a minimum step length, which would degrade an informed start.
    pub uses_min_step: bool,
}

impl InitialPlane {
    /// The hyperplane through the origin that is orthogonal to coordinate `axis`.
    pub fn from_axis(axis: usize, dimension: usize) -> Self {
        let normal = Vec::from_fn(dimension, |column| f32::from(column == axis));
        Self { normal, offset: 0.0, uses_min_step: false }
    }

    /// A hyperplane one standard deviation from the origin along the skewness vector Σ ‖x‖² x. It
    /// separates a small cluster from whitened points, which starts through the origin miss.
    pub fn from_skewness(points: &Points) -> Self {
        let mut normal = vec![0.0; points.dimension];
        for (row, squared_norm) in
            points.values.chunks_exact(points.stride).zip(&points.squared_norms)
        {
            normal.iter_mut().zip(row).for_each(|(sum, value)| *sum += squared_norm * value);
        }
        let variance = points.compute_total_sum_of_squares()
            / (points.squared_norms.len() * points.dimension) as f64;
        Self { normal, offset: variance.sqrt() as f32, uses_min_step: false }
    }

    /// A hyperplane through the origin with a uniformly random orientation.
    pub fn sample_isotropic(dimension: usize, rng: &mut impl Rng) -> Self {
        let normal = Vec::from_fn(dimension, |_| rng.sample(StandardNormal));
        Self { normal, offset: 0.0, uses_min_step: false }
    }
}
