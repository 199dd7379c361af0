//! Eigendecomposition of positive semi-definite matrices.

use nalgebra::{DMatrix, SymmetricEigen};

use crate::stats::argsort;

/// Jacobi's method converges quadratically, typically in under 15 sweeps.
const MAX_JACOBI_SWEEP_COUNT: usize = 60;

/// The eigenvalues of a symmetric matrix in descending order, with their unit eigenvectors.
#[derive(Clone, Debug)]
pub struct Eigen {
    /// The eigenvalues, clamped to >= 0.
    pub values: Vec<f64>,
    /// One eigenvector in each column, its largest entry positive.
    pub vectors: DMatrix<f64>,
}

impl Eigen {
    /// Decomposes a positive semi-definite matrix; `None` if the iteration does not converge.
    pub fn new(mut matrix: DMatrix<f64>) -> Option<Self> {
        // nalgebra returns NaN if products of the smallest entries underflow, so flush them to 0.
        let flush_threshold = 1e-60 * matrix.amax();
        matrix
            .iter_mut()
            .filter(|entry| entry.abs() < flush_threshold)
            .for_each(|entry| *entry = 0.0);
        let max_iteration_count = 100 * matrix.nrows().max(10);
        let eigen = SymmetricEigen::try_new(matrix, f64::EPSILON, max_iteration_count)?;
        Self::from_unsorted(eigen.eigenvalues.as_slice(), &eigen.eigenvectors)
    }

    /// As [`new`](Self::new), but by the cyclic Jacobi method. It is several times slower, and its
    /// accuracy does not depend on the scales of the rows and columns (Demmel and Veselić 1992).
    pub(super) fn decompose_by_jacobi(mut matrix: DMatrix<f64>) -> Option<Self> {
        let dimension = matrix.nrows();
        let scales = matrix.diagonal().map(f64::sqrt);
        let mut vectors = DMatrix::identity(dimension, dimension);
        for _ in 0..MAX_JACOBI_SWEEP_COUNT {
            let mut is_converged = true;
            for i in 0..dimension {
                for j in i + 1..dimension {
                    if matrix[(j, i)].abs() > f64::EPSILON * scales[i] * scales[j] {
                        apply_jacobi_rotation(&mut matrix, &mut vectors, i, j);
                        is_converged = false;
                    } else {
                        // Later rotations would move this rounding error into smaller entries.
                        matrix[(i, j)] = 0.0;
                        matrix[(j, i)] = 0.0;
                    }
                }
            }
            if is_converged {
                return Self::from_unsorted(matrix.diagonal().as_slice(), &vectors);
            }
        }
        None
    }

    /// Sorts the eigenpairs; `None` if any entry is not finite.
    fn from_unsorted(values: &[f64], vectors: &DMatrix<f64>) -> Option<Self> {
        if !values.iter().chain(vectors).all(|value| value.is_finite()) {
            return None;
        }
        let mut order = argsort(values);
        order.reverse();
        let mut vectors = vectors.select_columns(&order);
        normalise_signs(&mut vectors);
        Some(Self { values: order.iter().map(|&index| values[index].max(0.0)).collect(), vectors })
    }
}

/// Replaces `matrix` by Jᵀ `matrix` J and `vectors` by `vectors` J, where the rotation J zeroes
/// entry (i, j) (Golub and Van Loan, section 8.5).
fn apply_jacobi_rotation(
    matrix: &mut DMatrix<f64>,
    vectors: &mut DMatrix<f64>,
    i: usize,
    j: usize,
) {
    let [a_ii, a_jj, a_ij] = [matrix[(i, i)], matrix[(j, j)], matrix[(j, i)]];
    let tau = (a_jj - a_ii) / (2.0 * a_ij);
    let tangent = tau.signum() / (tau.abs() + tau.hypot(1.0));
    let cosine = tangent.hypot(1.0).recip();
    let sine = tangent * cosine;
    for target in [&mut *matrix, vectors] {
        let (mut left, mut right) = target.columns_range_pair_mut(i, j);
        for (left, right) in left.as_mut_slice().iter_mut().zip(right.as_mut_slice()) {
            (*left, *right) = (cosine * *left - sine * *right, sine * *left + cosine * *right);
        }
    }
    matrix[(i, i)] = a_ii - tangent * a_ij;
    matrix[(j, j)] = a_jj + tangent * a_ij;
    matrix[(i, j)] = 0.0;
    matrix[(j, i)] = 0.0;
    for column in 0..matrix.ncols() {
        matrix[(i, column)] = matrix[(column, i)];
        matrix[(j, column)] = matrix[(column, j)];
    }
}

/// Negates each column whose entry of largest magnitude is negative.
pub fn normalise_signs(vectors: &mut DMatrix<f64>) {
    for mut vector in vectors.column_iter_mut() {
        if vector[vector.iamax()] < 0.0 {
            vector.neg_mut();
        }
    }
}
