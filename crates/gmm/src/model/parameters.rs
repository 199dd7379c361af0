//! A mixture's parameters in scaled units, in the layout that the kernels read.

use std::f64::consts::TAU;

use rayon::prelude::*;
use sigtest_core::{Error, Result};
use sigtest_numerics::linalg::{
    compute_dot_product, factorise_cholesky_in_place, invert_lower_in_place,
};

use super::covariance::Covariance;

/// From this dimension on, one Cholesky factorisation takes longer than waking a thread.
const MIN_PARALLEL_DIMENSION: usize = 48;

/// The last three fields are derived from the others by
/// [`update_cholesky_factors`](Self::update_cholesky_factors).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MixtureParameters {
    pub family: Covariance,
    pub dimension: usize,
    pub weights: Vec<f64>,
    /// `dimension` values for each component.
    pub means: Vec<f64>,
    /// For each component, the lower triangle of a row-major square matrix, or `dimension` variances.
    pub covariances: Vec<f64>,
    /// The inverse Cholesky factor W of each covariance, in the same layout.
    pub whiteners: Vec<f64>,
    /// −W × mean, so that W x + shift is standard normal.
    pub shifts: Vec<f64>,
    /// ln(weight × (2π)^(−d/2) × det W): each component's log weighted density at its mean.
    pub log_normalisers: Vec<f64>,
}

impl MixtureParameters {
    /// Creates standard normal components of equal weight, with `log_normalisers` left at 0.
    pub fn new_standard(family: Covariance, component_count: usize, dimension: usize) -> Self {
        let identity = if family.is_full() {
            Vec::from_fn(dimension * dimension, |index| {
                f64::from(index.is_multiple_of(dimension + 1))
            })
        } else {
            vec![1.0; dimension]
        };
        Self {
            family,
            dimension,
            weights: vec![1.0 / component_count as f64; component_count],
            means: vec![0.0; component_count * dimension],
            covariances: identity.repeat(component_count),
            whiteners: identity.repeat(component_count),
            shifts: vec![0.0; component_count * dimension],
            log_normalisers: vec![0.0; component_count],
        }
    }

    pub fn count_components(&self) -> usize {
        self.weights.len()
    }

    /// Returns the number of stored values of one covariance or whitener.
    pub fn get_stride(&self) -> usize {
        if self.family.is_full() { self.dimension * self.dimension } else { self.dimension }
    }

    pub fn get_mean(&self, component: usize) -> &[f64] {
        &self.means[component * self.dimension..][..self.dimension]
    }

    pub fn get_whitener(&self, component: usize) -> &[f64] {
        &self.whiteners[component * self.get_stride()..][..self.get_stride()]
    }

    /// Returns entry (`i`, `j`) of a component's covariance.
    pub fn get_covariance(&self, component: usize, i: usize, j: usize) -> f64 {
        let covariance = &self.covariances[component * self.get_stride()..];
        match self.family.is_full() {
            true => covariance[i.max(j) * self.dimension + i.min(j)],
            false if i == j => covariance[i],
            false => 0.0,
        }
    }

    /// Iterates over the weights, means and covariances as one vector.
    pub fn iter_values(&self) -> impl Iterator<Item = f64> {
        self.weights.iter().chain(&self.means).chain(&self.covariances).copied()
    }

    /// Whether a covariance is singular up to about `variance_floor`, as on duplicates of a few rows.
    /// A null direction that all components share is due to collinear columns and is ignored.
    pub fn has_singular_component(&self, variance_floor: f64) -> bool {
        let components = || 0..self.count_components();
        // The variance of `column` conditional on the preceding columns.
        let get_conditional_variance = |component: usize, column: usize| {
            self.get_whitener(component)[column * (self.dimension + 1)].powi(-2)
        };
        let is_singular = |component: usize, column: usize| {
            let conditional = get_conditional_variance(component, column);
            let marginal = self.get_covariance(component, column, column);
            conditional <= (1e3 * variance_floor + 1e-14).min(1e-4 * marginal)
                && components()
                    .any(|other| get_conditional_variance(other, column) > 100.0 * conditional)
        };
        self.family.is_full()
            && components()
                .any(|component| (0..self.dimension).any(|column| is_singular(component, column)))
    }

    /// Sets every covariance from `get_entry(component, i, j)`.
    pub fn set_covariances(&mut self, get_entry: impl Fn(usize, usize, usize) -> f64) {
        let dimension = self.dimension;
        let stride = self.get_stride();
        for (component, covariance) in self.covariances.chunks_exact_mut(stride).enumerate() {
            for i in 0..dimension {
                if self.family.is_full() {
                    for j in 0..=i {
                        covariance[i * dimension + j] = get_entry(component, i, j);
                    }
                } else {
                    covariance[i] = get_entry(component, i, i);
                }
            }
        }
    }

    /// Derives `whiteners`, `shifts` and `log_normalisers` from the weights, means and covariances.
    pub fn update_cholesky_factors(&mut self) -> Result<()> {
        self.factorise_covariances();
        let dimension = self.dimension;
        for (component, whitener) in self.whiteners.chunks_exact(self.get_stride()).enumerate() {
            if self.log_normalisers[component].is_nan() {
                return Err(Error::BadCovariance { component });
            }
            let mean = &self.means[component * dimension..][..dimension];
            let shifts = &mut self.shifts[component * dimension..][..dimension];
            for (i, shift) in shifts.iter_mut().enumerate() {
                *shift = if self.family.is_full() {
                    -compute_dot_product(&whitener[i * dimension..][..=i], mean)
                } else {
                    -whitener[i] * mean[i]
                };
            }
            self.log_normalisers[component] += self.weights[component].max(1e-300).ln();
        }
        Ok(())
    }

    /// Sets `whiteners`, and `log_normalisers` without the weights (NaN where factorisation fails).
    fn factorise_covariances(&mut self) {
        let Self { family, dimension, .. } = *self;
        let stride = self.get_stride();
        let factorise = |(matrix, log_normaliser): (&mut [f64], &mut f64)| {
            *log_normaliser = convert_to_whitener(matrix, dimension, family).unwrap_or(f64::NAN);
        };
        let Self { covariances, whiteners, log_normalisers, .. } = self;
        whiteners.copy_from_slice(covariances);
        let are_all_equal = covariances[stride..] == covariances[..covariances.len() - stride];
        if are_all_equal {
            let (first, others) = whiteners.split_at_mut(stride);
            let mut log_normaliser = 0.0;
            factorise((first, &mut log_normaliser));
            others.chunks_exact_mut(stride).for_each(|other| other.copy_from_slice(first));
            log_normalisers.fill(log_normaliser);
        } else if family.is_full() && dimension >= MIN_PARALLEL_DIMENSION {
            whiteners.par_chunks_exact_mut(stride).zip(log_normalisers).for_each(factorise);
        } else {
            whiteners.chunks_exact_mut(stride).zip(log_normalisers).for_each(factorise);
        }
    }

    /// Returns the components at `indices`, in that order, without renormalising the weights.
    pub fn select_components(&self, indices: &[usize]) -> Self {
        let gather = |values: &[f64]| -> Vec<f64> {
            let length = values.len() / self.count_components();
            indices.iter().flat_map(|&index| &values[index * length..][..length]).copied().collect()
        };
        Self {
            weights: gather(&self.weights),
            means: gather(&self.means),
            covariances: gather(&self.covariances),
            whiteners: gather(&self.whiteners),
            shifts: gather(&self.shifts),
            log_normalisers: gather(&self.log_normalisers),
            ..*self
        }
    }
}

/// Replaces a covariance by its inverse Cholesky factor, and returns the log density at the mean.
fn convert_to_whitener(matrix: &mut [f64], dimension: usize, family: Covariance) -> Option<f64> {
    if family.is_full() {
        factorise_cholesky_in_place(matrix, dimension)
            .then(|| invert_lower_in_place(matrix, dimension))?;
    } else {
        matrix.iter_mut().for_each(|variance| *variance = variance.sqrt().recip());
    }
    let get_diagonal = |i: usize| matrix[if family.is_full() { i * dimension + i } else { i }];
    // One logarithm for every three factors, whose product cannot overflow.
    let log_determinant: f64 = (0..dimension)
        .step_by(3)
        .map(|start| (start..dimension.min(start + 3)).map(get_diagonal).product::<f64>().ln())
        .sum();
    let log_normaliser = log_determinant - 0.5 * dimension as f64 * TAU.ln();
    let is_valid = log_normaliser.is_finite() && matrix.iter().all(|entry| entry.abs() <= 1e40);
    is_valid.then_some(log_normaliser)
}
