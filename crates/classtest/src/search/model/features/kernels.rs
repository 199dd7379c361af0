//! Radial basis features: Gaussian kernels centred on a subsample of the rows.

use sigtest_numerics::linalg::{QueryPoints, ReferencePoints};
use sigtest_numerics::simd::exp_in_place;

/// exp(−`precision` × |x − centre|² / 2) for each centre.
#[derive(Clone, Debug)]
pub(crate) struct GaussianKernels {
    /// Row-major.
    pub centres: Vec<f32>,
    pub precision: f32,
}

impl GaussianKernels {
    pub(super) fn build_map(&self, column_count: usize) -> impl Fn(&[f32], &mut Vec<f32>) + Sync {
        let centres = ReferencePoints::new(&self.scale_points(&self.centres), column_count);
        move |points, output| {
            centres.compute_log_kernel(
                &QueryPoints::new(&self.scale_points(points), column_count),
                output,
            );
            exp_in_place(output);
        }
    }

    fn scale_points(&self, points: &[f32]) -> Vec<f32> {
        points.iter().map(|value| value * self.precision.sqrt()).collect()
    }
}
