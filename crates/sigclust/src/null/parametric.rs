//! The published test: the plain index against draws from a Gaussian with estimated eigenvalues.

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};
use sigtest_core::internal::EIGENDECOMPOSITION_ERROR;
use sigtest_core::{MonteCarlo, Result, Seed};
use sigtest_numerics::linalg::compute_spectrum;
use sigtest_numerics::stats::{argmax, compute_quantile};
use sigtest_numerics::two_means::{Points, TwoMeansSolver};

use super::{CalibratedSplit, Null, NullSampler, calibrate_statistics};
use crate::index::restore_row_order;
use crate::streams::OBSERVED_SEARCH_STREAM;

/// The ratio of the standard deviation to the median absolute deviation of a Gaussian, as R rounds it.
const MAD_TO_SD: f64 = 1.4826;
/// The number of grid points in the search for the soft threshold.
const SHIFT_GRID_SIZE: usize = 100;

/// The Gaussian from which a parametric [`Null`] is sampled.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct NullModel {
    /// The eigenvalues of the sample covariance, one for each varying column, in decreasing order.
    pub sample_eigenvalues: Vec<f64>,
    /// The eigenvalues of the null covariance.
    pub eigenvalues: Vec<f64>,
    /// The squared, normalised median absolute deviation of all entries, after centring each column.
    pub noise_variance: f64,
}

impl NullModel {
    pub(crate) fn new(null: Null, centred: &DMatrix<f64>) -> Result<Self> {
        let degrees_of_freedom = centred.nrows() - 1;
        let (sums_of_squares, noise_variance) = rayon::join(
            || compute_spectrum(centred),
            || compute_normalised_mad(centred.as_slice().to_vec()).powi(2),
        );
        let mut sample_eigenvalues: Vec<f64> = sums_of_squares
            .ok_or(EIGENDECOMPOSITION_ERROR)?
            .iter()
            .take(degrees_of_freedom)
            .map(|sum_of_squares| sum_of_squares / degrees_of_freedom as f64)
            .collect();
        sample_eigenvalues.resize(centred.ncols(), 0.0);
        let eigenvalues = match null {
            Null::HardThreshold => {
                threshold_eigenvalues(&sample_eigenvalues, 0.0, noise_variance).collect()
            }
            Null::SoftThreshold => {
                let shift = select_soft_threshold_shift(&sample_eigenvalues, noise_variance);
                threshold_eigenvalues(&sample_eigenvalues, shift, noise_variance).collect()
            }
            Null::Sample | Null::Rotation => sample_eigenvalues.clone(),
        };
        Ok(Self { sample_eigenvalues, eigenvalues, noise_variance })
    }
}

/// Samples points with the Gram matrix of `row_count` Gaussian rows, in at most 2 × `row_count` columns.
///
/// The directions with the minimum eigenvalue contribute one Wishart matrix to the Gram matrix, so its
/// triangular Bartlett factor replaces them all.
struct GaussianSampler {
    row_count: usize,
    /// The number of eigenvalues above the minimum.
    spike_count: usize,
    /// The number of eigenvalues equal to the minimum; 0 if that is 0.
    noise_count: usize,
    /// The standard deviation of each generated column, relative to the largest.
    sds: Vec<f32>,
}

impl GaussianSampler {
    /// `eigenvalues` must be in decreasing order.
    fn new(eigenvalues: &[f64], row_count: usize) -> Self {
        let max_eigenvalue = eigenvalues[0];
        let min_eigenvalue = eigenvalues[eigenvalues.len() - 1];
        let spike_count = eigenvalues.partition_point(|&value| value > min_eigenvalue);
        let noise_count = if min_eigenvalue > 0.0 { eigenvalues.len() - spike_count } else { 0 };
        let sds = eigenvalues
            .iter()
            .take(spike_count + noise_count.min(row_count))
            .map(|value| (value / max_eigenvalue).max(1e-24).sqrt() as f32)
            .collect();
        Self { row_count, spike_count, noise_count, sds }
    }
}

impl NullSampler for GaussianSampler {
    type Draw = Points;

    fn sample_null(&self, seed: Seed) -> Result<Points> {
        let mut rng = seed.stream();
        Ok(Points::generate_centred(self.row_count, self.sds.len(), |row_index, row| {
            let normal_count = if self.noise_count > self.row_count {
                self.spike_count + row_index
            } else {
                row.len()
            };
            for (value, sd) in row[..normal_count].iter_mut().zip(&self.sds) {
                *value = sd * rng.sample::<f32, _>(StandardNormal);
            }
            if let Some(diagonal) = row.get_mut(normal_count) {
                let chi_squared = ChiSquared::new((self.noise_count - row_index) as f32)
                    .expect("`noise_count` exceeds `row_count`");
                *diagonal = self.sds[normal_count] * rng.sample(chi_squared).sqrt();
            }
        }))
    }
}

/// A split that the caller supplied, with its plain index.
pub(crate) struct GivenSplit {
    pub sides: Vec<bool>,
    pub cluster_index: f64,
}

/// Tests `given_split`, or else the 2-means split of `centred`, against draws from `model`.
pub(crate) fn run_parametric_test(
    model: &NullModel,
    centred: &DMatrix<f64>,
    given_split: Option<GivenSplit>,
    monte_carlo: MonteCarlo,
) -> Result<CalibratedSplit> {
    // With random starts alone the search is rotation invariant, so it treats data and draws alike.
    let solver = TwoMeansSolver {
        axis_start_count: 0,
        plane_update_count: 1,
        sweep_tolerance: 0.002,
        ..TwoMeansSolver::for_principal_components(1)
    };
    let (observed, sides) = match given_split {
        Some(split) => (1.0 - split.cluster_index, split.sides),
        None => {
            let seed = monte_carlo.seed.child(OBSERVED_SEARCH_STREAM);
            let row_order = seed.permutation(centred.nrows());
            let scale = model.sample_eigenvalues[0].sqrt().recip();
            let points = Points::new(&row_order, centred.ncols(), |row, column| {
                centred[(row, column)] * scale
            });
            let split = solver.find_partition(&points, &mut seed.stream());
            (
                split.between_sum_of_squares / points.compute_total_sum_of_squares(),
                restore_row_order(&row_order, &split.is_in_first_cluster),
            )
        }
    };
    let sampler = GaussianSampler::new(&model.eigenvalues, centred.nrows());
    let calibrated =
        calibrate_statistics(&[observed], &sampler, monte_carlo, |points, search_seed| {
            vec![
                solver.find_partition(points, &mut search_seed.stream()).between_sum_of_squares
                    / points.compute_total_sum_of_squares(),
            ]
        })?;
    Ok(CalibratedSplit { calibrated, sides })
}

fn compute_normalised_mad(mut values: Vec<f64>) -> f64 {
    let median = compute_quantile(&mut values, 0.5);
    values.iter_mut().for_each(|value| *value = (*value - median).abs());
    MAD_TO_SD * compute_quantile(&mut values, 0.5)
}

fn threshold_eigenvalues(
    eigenvalues: &[f64],
    shift: f64,
    noise_variance: f64,
) -> impl Iterator<Item = f64> {
    eigenvalues.iter().map(move |value| (value - shift).max(noise_variance))
}

/// Searches a grid from 0 towards the shift that preserves the total variance, and returns the shift
/// that maximises the largest eigenvalue's fraction of the total.
fn select_soft_threshold_shift(eigenvalues: &[f64], noise_variance: f64) -> f64 {
    let signal_variance =
        eigenvalues.iter().sum::<f64>() - noise_variance * eigenvalues.len() as f64;
    // With the leading k eigenvalues above `noise_variance`, the shift that preserves the total is
    // (`cumulative_excess` − `signal_variance`) / k.
    let mut cumulative_excess = 0.0;
    let shifts = eigenvalues.iter().zip(1..).map(|(value, k)| {
        cumulative_excess += value - noise_variance;
        (cumulative_excess - signal_variance.max(0.0)) / f64::from(k)
    });
    let grid_step = shifts.fold(0.0, f64::max) / SHIFT_GRID_SIZE as f64;
    let leading_fractions = Vec::from_fn(SHIFT_GRID_SIZE, |grid_index| {
        let shift = grid_step * grid_index as f64;
        (eigenvalues[0] - shift).max(noise_variance)
            / threshold_eigenvalues(eigenvalues, shift, noise_variance).sum::<f64>()
    });
    grid_step * argmax(&leading_fractions) as f64
}
