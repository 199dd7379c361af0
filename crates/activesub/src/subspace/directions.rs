//! PCA and sparse PCA of a second-moment matrix.

use nalgebra::{DMatrix, DVector};
use sigtest_core::Result;
use sigtest_core::internal::EIGENDECOMPOSITION_ERROR;
use sigtest_numerics::linalg::{Eigen, normalise_signs};

const MAX_POWER_ITERATIONS: usize = 500;

/// Unit directions, each with the mean square of the gradients along it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Directions {
    /// The mean square along each direction. Sparse directions are not orthogonal, so each one's
    /// value excludes what the earlier directions explain.
    #[doc(alias("eigenvalues", "explained_variance"))]
    pub values: Vec<f64>,
    /// The directions, each with one loading for each column and its largest loading positive.
    #[doc(alias("eigenvectors", "loadings"))]
    pub vectors: Vec<Vec<f64>>,
}

impl Directions {
    /// The eigenvectors of `matrix`.
    pub(super) fn compute_pca(matrix: &DMatrix<f64>) -> Result<Self> {
        let Eigen { values, vectors } = compute_eigendecomposition(matrix)?;
        Ok(Self::from_columns(values, &vectors))
    }

    /// Up to `direction_count` sparse directions, by thresholded power iteration and deflation.
    pub(super) fn compute_sparse_pca(
        matrix: &DMatrix<f64>,
        penalty: f64,
        direction_count: usize,
    ) -> Result<Self> {
        let scale = matrix.amax().max(1e-300);
        let mut deflated = matrix / scale;
        let mut values = Vec::new();
        let mut vectors = Vec::new();
        for _ in 0..direction_count.min(matrix.nrows()) {
            let vector = find_sparse_eigenvector(&deflated, penalty)?;
            // Schur complement deflation regresses out the scores on this direction.
            let image = &deflated * &vector;
            let value = image.dot(&vector).max(0.0);
            if value > 1e-12 {
                deflated -= &image * image.transpose() / value;
            }
            values.push(value * scale);
            vectors.push(vector);
        }
        let mut vectors = DMatrix::from_columns(&vectors);
        normalise_signs(&mut vectors);
        Ok(Self::from_columns(values, &vectors))
    }

    fn from_columns(values: Vec<f64>, vectors: &DMatrix<f64>) -> Self {
        Self {
            values,
            vectors: vectors.column_iter().map(|vector| vector.iter().copied().collect()).collect(),
        }
    }
}

fn compute_eigendecomposition(matrix: &DMatrix<f64>) -> Result<Eigen> {
    Eigen::new(matrix.clone()).ok_or(EIGENDECOMPOSITION_ERROR)
}

/// Power iteration from the leading eigenvector. Each step soft-thresholds the loadings at
/// `penalty` times the largest magnitude.
fn find_sparse_eigenvector(matrix: &DMatrix<f64>, penalty: f64) -> Result<DVector<f64>> {
    let mut vector: DVector<f64> = compute_eigendecomposition(matrix)?.vectors.column(0).into();
    for _ in 0..MAX_POWER_ITERATIONS {
        let image = matrix * &vector;
        let threshold = penalty * image.amax();
        let thresholded = image.map(|value| value.signum() * (value.abs() - threshold).max(0.0));
        let Some(next_vector) = thresholded.try_normalize(1e-12) else { break };
        let max_change = (&vector - &next_vector).amax();
        vector = next_vector;
        if max_change < 1e-13 {
            break;
        }
    }
    Ok(vector)
}
