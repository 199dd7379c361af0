//! Projection pursuit for a localised excess, repeated for every permutation.
//!
//! The initial direction is the mean difference of the whitened rows. Each iteration rotates the
//! direction along the gradient of the excess in a biweight window on the projection, and moves the
//! window to the centre where the excess is most significant.

use nalgebra::DMatrix;
use sigtest_core::{Result, Seed};
use sigtest_numerics::linalg::{
    PANEL_WIDTH, accumulate_products, as_transposed_view, as_view, compute_dot_product,
    multiply_matrices,
};
use sigtest_numerics::simd::{Level, dispatch};
use sigtest_numerics::stats::argmax;

use super::ridge::{Ridge, RidgeDesign};
use super::skewness::{compute_count_skewness, compute_skew_corrected_square};
use super::{MemberStatistic, write_row_targets};
use crate::search::model::Model;
use crate::search::model::slab::{Loading, Slab, evaluate_epanechnikov};
use crate::search::sample::permutations::PermutationBatch;
use crate::search::sample::pooled::PooledSample;

/// With more columns than this, a random subset is used.
pub(crate) const MAX_PURSUIT_COLUMN_COUNT: usize = 48;
/// The candidate window centres, in standard deviations from the mean.
const WINDOW_CENTRES: [f32; 4] = [1.0, 1.6, 2.2, 2.8];
const SCHEDULE: [Iteration; 5] = [
    Iteration { half_width: 1.8, step_size: 0.4 },
    Iteration { half_width: 1.55, step_size: 0.3 },
    Iteration { half_width: 1.3, step_size: 0.2 },
    Iteration { half_width: 1.3, step_size: 0.15 },
    Iteration { half_width: 1.2, step_size: 0.0 },
];

struct Iteration {
    /// The half-width of the windows, in standard deviations.
    half_width: f32,
    /// The tangent of the angle by which the direction is then rotated.
    step_size: f64,
}

pub(crate) struct ProjectionPursuit<'a> {
    sample: &'a PooledSample,
    columns: Vec<usize>,
    regression: Ridge<'a>,
}

/// The selected window of one target vector.
#[derive(Clone, Copy)]
struct Window {
    centre: f32,
    /// The sum over rows of target × window.
    target_sum: f64,
    /// The sum of the squared deviations of the window from its mean.
    sum_of_squares: f64,
}

struct PursuitResult {
    /// One for each target vector.
    windows: Vec<Window>,
    /// One column for each target vector: the projection, in units of the final half-width.
    loadings: DMatrix<f64>,
}

/// For each centre and `PANEL_WIDTH` target vectors, the sums of target × window, window and window².
type WindowMoments = [[[f32; PANEL_WIDTH]; 3]; WINDOW_CENTRES.len()];
/// The number of sums in [`WindowMoments`] for one target vector.
const MOMENT_COUNT: usize = 3 * WINDOW_CENTRES.len();

impl MemberStatistic for ProjectionPursuit<'_> {
    fn compute_statistics(&self, batch: &PermutationBatch) -> Result<Vec<f64>> {
        let PursuitResult { windows, .. } = self.optimise_directions(
            batch.get_padded_count(),
            #[inline(always)]
            |row, output| batch.write_contrasts(row, output),
        );
        let compute_statistic = |window: &Window| {
            let variance = self.sample.contrast_variance * window.sum_of_squares as f32;
            let inverse_sd = variance.sqrt().recip();
            let skewness = compute_count_skewness(self.sample.contrast_asymmetry, inverse_sd);
            f64::from(compute_skew_corrected_square(
                window.target_sum as f32 * inverse_sd,
                skewness,
            ))
        };
        Ok(windows.iter().take(batch.permutation_count).map(compute_statistic).collect())
    }

    fn fit_models(&self, target_vectors: &[Vec<f32>]) -> Result<Vec<Model>> {
        let PursuitResult { windows, loadings } = self
            .optimise_directions(PANEL_WIDTH, |row, output| {
                write_row_targets(target_vectors, row, output)
            });
        let build_model = |(window, weights): (Window, &[f64])| {
            let mean_projection =
                compute_dot_product(weights, &self.regression.feature_means) as f32;
            let pairs = self.columns.iter().zip(weights);
            Model::Slab(Slab {
                loadings: pairs
                    .map(|(&column, &weight)| Loading { column, weight: weight as f32 })
                    .collect(),
                centre: mean_projection + window.centre / SCHEDULE[SCHEDULE.len() - 1].half_width,
                excess: window.target_sum / window.sum_of_squares,
            })
        };
        let fits = windows.into_iter().zip(loadings.as_slice().chunks_exact(self.columns.len()));
        Ok(fits.take(target_vectors.len()).map(build_model).collect())
    }
}

impl<'a> ProjectionPursuit<'a> {
    pub fn new(sample: &'a PooledSample, seed: Seed) -> Result<Self> {
        let columns = seed.sample(sample.column_count, MAX_PURSUIT_COLUMN_COUNT);
        let regression = Ridge::new(sample, RidgeDesign::from_columns(sample, &columns))?;
        Ok(Self { sample, columns, regression })
    }

    /// Runs [`SCHEDULE`] for `vector_count` target vectors. `write_targets(row, output)` writes the
    /// targets of one row.
    fn optimise_directions(
        &self,
        vector_count: usize,
        write_targets: impl Fn(usize, &mut [f32]) + Sync,
    ) -> PursuitResult {
        let whitener = self.regression.get_joint_whitener();
        let mut directions = self.regression.compute_whitened_effects(vector_count, &write_targets);
        let initial_window =
            Window { centre: WINDOW_CENTRES[1], target_sum: 0.0, sum_of_squares: 0.0 };
        let mut windows = vec![initial_window; vector_count];
        let mut loadings = directions.clone();
        for Iteration { half_width, step_size } in SCHEDULE {
            for mut direction in directions.column_iter_mut() {
                direction /= direction.norm().max(1e-300);
            }
            loadings = multiply_matrices(as_transposed_view(&whitener), as_view(&directions))
                / f64::from(half_width);
            let gradients =
                self.update_windows(&loadings, half_width, &mut windows, &write_targets);
            let gradients = multiply_matrices(as_view(&whitener), as_view(&gradients));
            for (mut direction, gradient) in
                directions.column_iter_mut().zip(gradients.column_iter())
            {
                let tangent = gradient - &direction * direction.dot(&gradient);
                // With one column, `tangent` is only rounding error, which must not be normalised.
                let tangent_norm = tangent.norm().max(1e-6 * gradient.norm() + 1e-300);
                direction.axpy(step_size / tangent_norm, &tangent, 1.0);
            }
        }
        PursuitResult { windows, loadings }
    }

    /// Moves each window to its most significant centre, in one pass over the rows. Returns the
    /// gradient of the excess in each window at its previous centre, one in each column.
    fn update_windows(
        &self,
        loadings: &DMatrix<f64>,
        half_width: f32,
        windows: &mut [Window],
        write_targets: &(impl Fn(usize, &mut [f32]) + Sync),
    ) -> DMatrix<f64> {
        let column_count = self.columns.len();
        let vector_count = windows.len();
        let stride = self.regression.matrix.stride;
        let loadings: Vec<f32> = loadings.transpose().iter().map(|&weight| weight as f32).collect();
        let means: Vec<f32> =
            self.regression.feature_means.iter().map(|&mean| mean as f32).collect();
        let current_centres: Vec<f32> =
            windows.iter().map(|window| window.centre / half_width).collect();
        let candidate_centres = WINDOW_CENTRES.map(|centre| centre / half_width);

        let accumulate_block = |first_row: usize, features: &[f32], sums: &mut [f32]| {
            let row_count = features.len() / stride;
            let padded_row_count = row_count.next_multiple_of(2);
            let mut centred_rows = features.to_vec();
            let mut centred_columns = vec![0.0; column_count * padded_row_count];
            for (row, values) in centred_rows.chunks_exact_mut(stride).enumerate() {
                for (column, (value, mean)) in values.iter_mut().zip(&means).enumerate() {
                    *value -= mean;
                    centred_columns[column * padded_row_count + row] = *value;
                }
            }
            let mut projections = vec![0.0; padded_row_count * vector_count];
            accumulate_products(
                &centred_columns,
                padded_row_count,
                &loadings,
                vector_count,
                &mut projections,
            );

            let (gradients, moments) = sums.split_at_mut(vector_count * stride);
            let mut targets = vec![0.0; vector_count];
            // Each projection is overwritten by the derivative of the excess with respect to it.
            dispatch!(Level::new(), _simd => {
                let rows = first_row..first_row + row_count;
                for (row, projections) in rows.zip(projections.chunks_exact_mut(vector_count)) {
                    write_targets(row, &mut targets);
                    let variance = self.sample.get_relative_variance(row);
                    let moments: &mut [WindowMoments] =
                        moments.as_chunks_mut().0.as_chunks_mut().0.as_chunks_mut().0;
                    let inputs = targets.as_chunks().0.iter().zip(current_centres.as_chunks().0);
                    let outputs = projections.as_chunks_mut().0.iter_mut().zip(moments);
                    for ((panel, moments), (targets, centres)) in outputs.zip(inputs) {
                        *panel = accumulate_row(*panel, *targets, variance, candidate_centres, *centres, moments);
                    }
                }
            });
            let derivatives = &projections[..row_count * vector_count];
            accumulate_products(derivatives, vector_count, &centred_rows, stride, gradients);
        };
        // `sums` holds the gradients, then one `WindowMoments` for every `PANEL_WIDTH` target vectors.
        let output_row_count = vector_count + (MOMENT_COUNT * vector_count).div_ceil(stride);
        let sums = self.regression.matrix.sum_blocks(
            self.sample.row_count(),
            output_row_count,
            accumulate_block,
        );
        let (gradients, moments) = sums.split_at(vector_count * stride);
        for (vector, window) in windows.iter_mut().enumerate() {
            *window = self.select_window(moments, vector);
        }
        DMatrix::from_fn(column_count, vector_count, |column, vector| {
            gradients[vector * stride + column]
        })
    }

    /// Returns the candidate window with the largest z-score for the target vector at index `vector`.
    fn select_window(&self, moments: &[f64], vector: usize) -> Window {
        let candidates: [Window; WINDOW_CENTRES.len()] = std::array::from_fn(|index| {
            let [target_sum, window_sum, window_squares] = std::array::from_fn(|moment| {
                moments[(vector / PANEL_WIDTH * MOMENT_COUNT + 3 * index + moment) * PANEL_WIDTH
                    + vector % PANEL_WIDTH]
            });
            let mean_correction = window_sum * window_sum / self.sample.row_count() as f64;
            // The factor 1.0001 covers rounding error, and 0.5 regularises a nearly empty window.
            let sum_of_squares = (1.0001 * window_squares - mean_correction).max(0.0) + 0.5;
            Window { centre: WINDOW_CENTRES[index], target_sum, sum_of_squares }
        });
        candidates
            [argmax(&candidates.map(|window| window.target_sum / window.sum_of_squares.sqrt()))]
    }
}

/// Adds one row to `moments`. Returns the derivative of target × window at `current_centres` with
/// respect to the projection, up to a constant factor.
#[inline(always)]
fn accumulate_row(
    projections: [f32; PANEL_WIDTH],
    targets: [f32; PANEL_WIDTH],
    relative_variance: f32,
    candidate_centres: [f32; WINDOW_CENTRES.len()],
    current_centres: [f32; PANEL_WIDTH],
    moments: &mut WindowMoments,
) -> [f32; PANEL_WIDTH] {
    for (centre, [target_sums, window_sums, window_squares]) in
        candidate_centres.into_iter().zip(moments)
    {
        for lane in 0..PANEL_WIDTH {
            let window = evaluate_epanechnikov(projections[lane] - centre).powi(2);
            target_sums[lane] += targets[lane] * window;
            window_sums[lane] += relative_variance * window;
            window_squares[lane] += relative_variance * window * window;
        }
    }
    let mut derivatives = [0.0; PANEL_WIDTH];
    for lane in 0..PANEL_WIDTH {
        derivatives[lane] = targets[lane]
            * (current_centres[lane] - projections[lane])
            * evaluate_epanechnikov(projections[lane] - current_centres[lane]);
    }
    derivatives
}
