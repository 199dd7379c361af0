//! Keeps heavy tails in many columns from passing for clusters.
//!
//! In many columns, the rows of a Gaussian all lie at nearly one distance from the centre. Those of a
//! heavy-tailed cloud do not, and its few most distant rows then make up the leading components.

use nalgebra::{DMatrix, DVector};
use sigtest_core::internal::get_max_mixture_columns;
use sigtest_numerics::linalg::{Pca, ResidualSpace, as_view, multiply_matrices};
use sigtest_numerics::stats::{compute_quantile, compute_variance};

/// The variance of the squared distances, as a multiple of a Gaussian's, from which they are
/// equalised. A Gaussian sample would need a kurtosis of 33 to reach it.
const MAX_DISPERSION: f64 = 16.0;
const MIN_ROW_COUNT: usize = 20;
/// Each row is paired with this many others to estimate a Gaussian's variance.
const PAIRS_PER_ROW: usize = 8;
const MAX_EXEMPT_COMPONENT_COUNT: usize = 8;
const MEDIAN_ITERATION_COUNT: usize = 4;

/// If wide `residuals` vary in length far more than a Gaussian's, returns them each divided by its own
/// scale about their spatial median, and projected on `space` again.
pub(crate) fn equalise_radii(
    residuals: &DMatrix<f64>,
    space: &ResidualSpace,
) -> Option<DMatrix<f64>> {
    let (row_count, column_count) = residuals.shape();
    if row_count < MIN_ROW_COUNT || column_count <= get_max_mixture_columns(row_count) {
        return None;
    }
    // One row in each column, scaled so that fourth powers cannot overflow.
    let mut points = residuals.transpose() / residuals.amax();
    // For Gaussian rows, Var |x|² = 2 E (x · y)².
    // The lags span the table, so that rows sorted by class pair as shuffled ones do.
    let stride = row_count / (PAIRS_PER_ROW + 1);
    let pairs = (0..row_count).flat_map(|row| {
        (1..=PAIRS_PER_ROW).map(move |step| (row, (row + step * stride) % row_count))
    });
    let mean_square_product =
        pairs.map(|(a, b)| points.column(a).dot(&points.column(b)).powi(2)).sum::<f64>()
            / (row_count * PAIRS_PER_ROW) as f64;
    let squared_radii: Vec<f64> = points.column_iter().map(|point| point.norm_squared()).collect();
    let is_dispersed =
        compute_variance(&squared_radii) > MAX_DISPERSION * 2.0 * mean_square_product;
    if !is_dispersed {
        return None;
    }
    // Weiszfeld's iteration; a row at the centre itself has no direction, and a capped weight.
    let min_radius = 0.1 * compute_quantile(&mut squared_radii.clone(), 0.5).sqrt() + 1e-100;
    let compute_weights = |points: &DMatrix<f64>| {
        let weights = points.column_iter().map(|point| point.norm().max(min_radius).recip());
        DVector::from_iterator(row_count, weights)
    };
    for _ in 0..MEDIAN_ITERATION_COUNT {
        let weights = compute_weights(&points);
        let shift = &points * &weights / weights.sum();
        points.column_iter_mut().for_each(|mut point| point -= &shift);
    }
    let mut scaled = points.transpose();
    let scale_rows = |matrix: &mut DMatrix<f64>, weights: &DVector<f64>| {
        matrix.column_iter_mut().for_each(|mut column| column.component_mul_assign(weights));
    };
    scale_rows(&mut scaled, &compute_weights(&points));

    // Equal lengths would flatten the leading components, which then pass for two groups. So a row's
    // scale is measured without them.
    let axes = Pca::fit_randomised(&scaled, MAX_EXEMPT_COMPONENT_COUNT.min(row_count / 5))?.axes;
    let leading_scores = multiply_matrices(as_view(&scaled), as_view(&axes));
    let corrections = leading_scores
        .row_iter()
        .map(|scores| (1.0 - scores.norm_squared()).max(0.1).sqrt().recip());
    scale_rows(&mut scaled, &DVector::from_iterator(row_count, corrections));
    space.project(&mut scaled);
    Some(scaled)
}
