//! Kernel-weighted least squares at a batch of query points.
//!
//! Every moment that a local fit requires is a kernel-weighted sum of products of a row's values.
//! A block of weights times a block of products yields all of them, without a rows × rows matrix.

use std::ops::Range;

use nalgebra::DMatrix;
use sigtest_numerics::linalg::{
    PANEL_WIDTH, QueryPoints, ReferencePoints, accumulate_products, compute_dot_product,
    factorise_cholesky_in_place, invert_lower_in_place,
};
use sigtest_numerics::parallel::{add_elementwise, fold_ranges};
use sigtest_numerics::simd::{Level, dispatch, exp_in_place};

/// The number of query points that share one pass over the rows.
pub(crate) const QUERY_BATCH_SIZE: usize = 240;
const ROWS_PER_BLOCK: usize = 128;
/// The number of blocks that are accumulated in `f32` before the sum is converted to `f64`.
const BLOCKS_PER_PARTIAL_SUM: usize = 16;

/// Standardised rows, and their responses scaled to a root mean square of 1.
pub(super) struct RegressionData<'a> {
    pub dimension: usize,
    /// Row-major, rows × `dimension`.
    pub points: &'a [f32],
    pub responses: Vec<f32>,
}

/// Whether a query row contributes to the fit at that row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum QueryRow {
    Included,
    LeftOut,
}

/// The weighted sums of the pairwise products of (x, 1, response) at one query point.
#[derive(Clone, Copy)]
pub(super) struct LocalMoments<'a> {
    dimension: usize,
    /// The lower triangle, packed by rows.
    values: &'a [f64],
}

/// The weighted regression at one query point.
pub(super) struct LocalFit {
    pub slopes: Vec<f64>,
    mean_point: Vec<f64>,
    mean_response: f64,
    /// The inverse Cholesky factor of the weighted scatter matrix about `mean_point`.
    inverse_cholesky: Vec<f64>,
    /// The ridge penalty on that matrix, per unit of kernel weight.
    ridge: f64,
}

impl RegressionData<'_> {
    pub fn get_point(&self, row: usize) -> &[f32] {
        &self.points[row * self.dimension..][..self.dimension]
    }

    /// The padded length of one query's packed triangle.
    fn get_stride(&self) -> usize {
        ((self.dimension + 2) * (self.dimension + 3) / 2).next_multiple_of(PANEL_WIDTH)
    }

    /// The moments of one query in a `batch` from [`compute_moments`](Self::compute_moments).
    pub fn get_moments<'a>(&self, batch: &'a [f64], query_index: usize) -> LocalMoments<'a> {
        let stride = self.get_stride();
        LocalMoments { dimension: self.dimension, values: &batch[query_index * stride..][..stride] }
    }

    /// The moments at each of `query_rows`, under the kernel exp(−|x − query|² / (2 `bandwidth`²)).
    pub fn compute_moments(
        &self,
        query_rows: &[usize],
        bandwidth: f64,
        query_row: QueryRow,
    ) -> Vec<f64> {
        let dimension = self.dimension;
        let row_count = self.responses.len();
        let stride = self.get_stride();
        let scale = bandwidth.recip() as f32;
        let query_weight = f32::from(query_row == QueryRow::Included);
        let scale_points =
            |points: &[f32]| -> Vec<f32> { points.iter().map(|value| value * scale).collect() };
        let query_points: Vec<f32> =
            query_rows.iter().flat_map(|&row| scale_points(self.get_point(row))).collect();
        let queries = ReferencePoints::new(&query_points, dimension);

        let sum_blocks = |block_indices: Range<usize>| {
            let mut weights = Vec::new();
            let mut sums = vec![0.0; queries.get_padded_count() * stride];
            let mut products = vec![0.0; ROWS_PER_BLOCK * stride + PANEL_WIDTH];
            for block_index in block_indices {
                let first_row = block_index * ROWS_PER_BLOCK;
                let rows = first_row..row_count.min(first_row + ROWS_PER_BLOCK);
                let points = &self.points[rows.start * dimension..rows.end * dimension];
                queries.compute_log_kernel(
                    &QueryPoints::new(&scale_points(points), dimension),
                    &mut weights,
                );
                exp_in_place(&mut weights);
                for (query_index, row) in query_rows.iter().enumerate() {
                    if rows.contains(row) {
                        weights[(row - first_row) * queries.get_padded_count() + query_index] =
                            query_weight;
                    }
                }
                self.write_products(rows.clone(), &mut products);
                let products = &products[..rows.len() * stride];
                accumulate_products(
                    &weights,
                    queries.get_padded_count(),
                    products,
                    stride,
                    &mut sums,
                );
            }
            sums.into_iter().map(f64::from).collect()
        };
        let block_count = row_count.div_ceil(ROWS_PER_BLOCK);
        fold_ranges(0..block_count, BLOCKS_PER_PARTIAL_SUM, &sum_blocks, &add_elementwise)
    }

    /// Writes the packed triangle of the products of (x, 1, response) for each of `rows`.
    fn write_products(&self, rows: Range<usize>, output: &mut [f32]) {
        let dimension = self.dimension;
        let stride = self.get_stride();
        let mut factors = vec![0.0; (dimension + 2).next_multiple_of(8)];
        dispatch!(Level::new(), _simd => {
            for (offset, row) in rows.enumerate() {
                factors[..dimension].copy_from_slice(self.get_point(row));
                factors[dimension] = 1.0;
                factors[dimension + 1] = self.responses[row];
                // Stores are whole 8-lane vectors. Lanes past the end of row j of the triangle are
                // overwritten by row j + 1, or fall in padding that is never read.
                for j in 0..dimension + 2 {
                    let targets = output[offset * stride + j * (j + 1) / 2..].as_chunks_mut::<8>().0;
                    let sources = &factors.as_chunks::<8>().0[..=j / 8];
                    for (target, source) in targets.iter_mut().zip(sources) {
                        *target = std::array::from_fn(|lane| source[lane] * factors[j]);
                    }
                }
            }
        });
    }
}

impl LocalMoments<'_> {
    /// Σ w zᵢ zⱼ, for z = (x, 1, response).
    fn get_moment(&self, i: usize, j: usize) -> f64 {
        self.values[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
    }

    fn get_total_weight(&self) -> f64 {
        self.get_moment(self.dimension, self.dimension)
    }

    /// Σ w (zᵢ − a)(zⱼ − b).
    fn compute_centred_moment(&self, i: usize, j: usize, [a, b]: [f64; 2]) -> f64 {
        self.get_moment(i, j)
            - a * self.get_moment(j, self.dimension)
            - b * self.get_moment(i, self.dimension)
            + a * b * self.get_total_weight()
    }

    /// Solves the normal equations; `None` if all weights underflow or the factorisation fails.
    /// A small ridge penalty shrinks the slopes to 0 along directions of negligible local variance.
    pub fn fit_regression(&self, bandwidth: f64) -> Option<LocalFit> {
        let dimension = self.dimension;
        let response_index = dimension + 1;
        let total_weight = Some(self.get_total_weight()).filter(|&weight| weight > 0.0)?;
        let mean_point = Vec::from_fn(dimension, |i| self.get_moment(i, dimension) / total_weight);
        let mean_response = self.get_moment(response_index, dimension) / total_weight;
        let ridge = 1e-4 * bandwidth.min(1.0).powi(2);

        let mut scatter = vec![0.0; dimension * dimension];
        for (i, row) in scatter.chunks_exact_mut(dimension).enumerate() {
            for j in 0..=i {
                row[j] = self.get_moment(i, j) - total_weight * mean_point[i] * mean_point[j];
            }
            // The second term bounds the `f32` rounding error of the moments.
            row[i] += ridge * total_weight + 2e-6 * self.get_moment(i, i);
        }
        if !factorise_cholesky_in_place(&mut scatter, dimension) {
            return None;
        }
        invert_lower_in_place(&mut scatter, dimension);
        let inverse_cholesky = scatter;

        let cross_moments = Vec::from_fn(dimension, |i| {
            self.compute_centred_moment(i, response_index, [mean_point[i], mean_response])
        });
        let mut slopes = vec![0.0; dimension];
        for row in inverse_cholesky.chunks_exact(dimension) {
            let coefficient = compute_dot_product(row, &cross_moments);
            slopes.iter_mut().zip(row).for_each(|(slope, entry)| *slope += coefficient * entry);
        }
        Some(LocalFit { slopes, mean_point, mean_response, inverse_cholesky, ridge })
    }
}

impl LocalFit {
    pub fn predict_response(&self, point: &[f32]) -> f64 {
        let terms = (point.iter().zip(&self.mean_point).zip(&self.slopes))
            .map(|((&coordinate, mean), slope)| (f64::from(coordinate) - mean) * slope);
        self.mean_response + terms.sum::<f64>()
    }

    /// The sandwich standard errors of the slopes. `squared_moments` use the squared kernel weights.
    pub fn compute_standard_errors(
        &self,
        moments: LocalMoments,
        squared_moments: LocalMoments,
    ) -> Vec<f64> {
        let dimension = self.slopes.len();
        let response_index = dimension + 1;
        let total_weight = moments.get_total_weight();
        let total_squared_weight = squared_moments.get_total_weight();
        let inverse_cholesky =
            DMatrix::from_row_slice(dimension, dimension, &self.inverse_cholesky);
        let inverse_scatter = inverse_cholesky.tr_mul(&inverse_cholesky);
        let squared_weight_scatter = DMatrix::from_fn(dimension, dimension, |i, j| {
            squared_moments.compute_centred_moment(i, j, [self.mean_point[i], self.mean_point[j]])
        });
        let leverage = &inverse_scatter * squared_weight_scatter;

        let compute_response_moment = |i: usize, mean: f64| {
            moments.compute_centred_moment(i, response_index, [mean, self.mean_response])
        };
        let total_squares = compute_response_moment(response_index, self.mean_response);
        let explained_squares: f64 = (0..dimension)
            .map(|i| self.slopes[i] * compute_response_moment(i, self.mean_point[i]))
            .sum();
        let degrees_of_freedom =
            total_weight - total_squared_weight / total_weight - leverage.trace().abs();
        // Without residual degrees of freedom, use the variance of all responses, which is 1.
        let noise_variance = if degrees_of_freedom > 1e-2 * total_weight {
            (total_squares - explained_squares).max(0.0) / degrees_of_freedom
        } else {
            1.0
        };
        // Without the ridge term, an unidentified slope would have a standard error of 0.
        ((leverage + &inverse_scatter * (self.ridge * total_squared_weight)) * inverse_scatter)
            .diagonal()
            .iter()
            .map(|variance| (noise_variance * variance).max(0.0).sqrt())
            .collect()
    }
}
