//! The rotation null: exact draws from one Gaussian, given its sample mean and covariance.
//!
//! Centred rows are `U R` with `U` an orthonormal frame. If they come from one Gaussian, `U` is
//! uniform among the frames orthogonal to the ones vector, whatever `R` is (Langsrud 2005). With
//! covariates, it is uniform among those orthogonal to the covariates too.

use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::simd::{Level, Simd, dispatch, dot};

/// Fills `values` with independent standard normal draws.
pub fn fill_normal(values: &mut [f64], rng: &mut impl Rng) {
    values.iter_mut().for_each(|value| *value = rng.sample(StandardNormal));
}

/// A matrix of independent standard normal draws.
pub fn sample_normal_matrix(
    row_count: usize,
    column_count: usize,
    rng: &mut impl Rng,
) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(row_count, column_count);
    fill_normal(matrix.as_mut_slice(), rng);
    matrix
}

/// The orthogonal complement of some fixed vectors, each with one value for each row.
#[derive(Clone, Debug)]
pub struct ResidualSpace {
    fixed_basis: DMatrix<f64>,
}

/// The result of Gram–Schmidt orthonormalisation.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The orthonormal columns.
    pub basis: DMatrix<f64>,
    /// For each basis vector, the index of its input column.
    pub kept_columns: Vec<usize>,
    /// For each basis vector, the norm of its input column after orthogonalisation.
    pub norms: Vec<f64>,
}

impl ResidualSpace {
    /// All vectors of `row_count` values.
    pub fn full(row_count: usize) -> Self {
        Self { fixed_basis: DMatrix::zeros(row_count, 0) }
    }

    /// The vectors that sum to zero.
    pub fn centred(row_count: usize) -> Self {
        Self { fixed_basis: DMatrix::from_element(row_count, 1, (row_count as f64).sqrt().recip()) }
    }

    /// The vectors that sum to zero and are orthogonal to every column of `covariates`.
    pub fn from_covariates(covariates: DMatrix<f64>) -> Self {
        let row_count = covariates.nrows();
        let columns = covariates.insert_column(0, 1.0);
        Self { fixed_basis: Self::full(row_count).compute_basis(columns).basis }
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.fixed_basis.nrows() - self.fixed_basis.ncols()
    }

    /// Replaces each column by its residual.
    pub fn project(&self, columns: &mut DMatrix<f64>) {
        dispatch!(Level::new(), simd => {
            for column in columns.as_mut_slice().chunks_exact_mut(self.fixed_basis.nrows()) {
                subtract_projection(simd, self.fixed_basis.as_slice(), column);
            }
        });
    }

    /// An orthonormal basis for the residuals of `columns`, omitting numerically dependent ones.
    pub fn compute_basis(&self, columns: DMatrix<f64>) -> Frame {
        let min_norms: Vec<f64> =
            columns.column_iter().map(|column| 1e-8 * column.norm()).collect();
        self.orthonormalise(columns, &min_norms)
    }

    /// Gram–Schmidt within the space. Column j is dropped if its residual norm is <= `min_norms[j]`.
    pub fn orthonormalise(&self, mut columns: DMatrix<f64>, min_norms: &[f64]) -> Frame {
        let row_count = columns.nrows();
        let mut kept_columns = Vec::new();
        let mut norms = Vec::new();
        let values = columns.as_mut_slice();
        dispatch!(Level::new(), simd => {
            for (index, &min_norm) in min_norms.iter().enumerate() {
                if kept_columns.len() < index {
                    values.copy_within(index * row_count..(index + 1) * row_count, kept_columns.len() * row_count);
                }
                let (basis, rest) = values.split_at_mut(kept_columns.len() * row_count);
                let column = &mut rest[..row_count];
                let mut norm = dot(simd, column, column).sqrt();
                // Reorthogonalise once if cancellation reduced the norm by a factor of 100 or more.
                for _ in 0..2 {
                    subtract_projection(simd, self.fixed_basis.as_slice(), column);
                    subtract_projection(simd, basis, column);
                    let previous_norm = std::mem::replace(&mut norm, dot(simd, column, column).sqrt());
                    if norm > 0.01 * previous_norm {
                        break;
                    }
                }
                if norm > min_norm && kept_columns.len() < self.dimension() {
                    let inverse = norm.recip();
                    column.iter_mut().for_each(|value| *value *= inverse);
                    kept_columns.push(index);
                    norms.push(norm);
                }
            }
        });
        Frame { basis: columns.resize_horizontally(kept_columns.len(), 0.0), kept_columns, norms }
    }

    /// A uniformly random frame of `column_count` vectors, at most [`dimension`](Self::dimension).
    pub fn sample_frame(&self, column_count: usize, rng: &mut impl Rng) -> DMatrix<f64> {
        let draws = sample_normal_matrix(self.fixed_basis.nrows(), column_count, rng);
        self.orthonormalise(draws, &vec![0.0; column_count]).basis
    }
}

#[inline(always)]
fn subtract_projection<S: Simd>(simd: S, basis: &[f64], column: &mut [f64]) {
    for unit in basis.chunks_exact(column.len()) {
        let coefficient = dot(simd, unit, column);
        column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= coefficient * unit);
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;

    #[test]
    fn frame_is_orthonormal_and_orthogonal_to_covariates() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        // Two indicators that sum to the ones vector remove only one more dimension.
        let batch = DMatrix::from_fn(21, 2, |i, j| f64::from(i % 2 == j));
        let space = ResidualSpace::from_covariates(batch.clone());
        assert_eq!(space.dimension(), 19);
        let frame = space.sample_frame(19, &mut rng);
        assert!(frame.tr_mul(&frame).is_identity(1e-11));
        assert!(batch.tr_mul(&frame).amax() < 1e-11);
    }

    #[test]
    fn frame_entries_have_zero_mean_and_equal_variance() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let frames: Vec<_> =
            (0..20_000).map(|_| ResidualSpace::centred(5).sample_frame(3, &mut rng)).collect();
        for entry in 0..15 {
            let values: Vec<f64> = frames.iter().map(|frame| frame[entry]).collect();
            assert!(crate::stats::compute_mean(&values).abs() < 0.015);
            assert!((crate::stats::compute_variance(&values) - 0.2).abs() < 0.01);
        }
    }
}
