//! The scaling of the columns, and the mean and covariance of the scaled gradients.

use nalgebra::DMatrix;
use sigtest_core::internal::centre_columns;
use sigtest_core::{Data, Result, check};
use sigtest_numerics::linalg::{as_transposed_view, as_view, multiply_matrices};

use super::directions::Directions;

/// The number of directions that sparse PCA computes.
const SPARSE_DIRECTION_COUNT: usize = 5;

/// The map from the input columns to the coordinates of a subspace.
#[derive(Clone, Debug)]
pub(crate) struct ColumnScaling {
    pub names: Option<Vec<String>>,
    pub means: Vec<f64>,
    /// The divisor of each centred column; 0 excludes the column from projections.
    pub scales: Vec<f64>,
    /// The multiplier of each gradient component.
    pub gradient_factors: Vec<f64>,
}

impl ColumnScaling {
    /// The inner product of `direction` with the centred and scaled `row`.
    pub fn project_row(&self, row: &[f64], direction: &[f64]) -> f64 {
        (0..row.len())
            .filter(|&column| self.scales[column] > 0.0)
            .map(|column| {
                direction[column] * (row[column] - self.means[column]) / self.scales[column]
            })
            .sum()
    }
}

/// The mean of the gradients, and the covariance and principal directions of the scaled gradients.
pub(super) struct GradientCovariance {
    /// Not multiplied by `gradient_factors`.
    pub mean_gradient: Vec<f64>,
    covariance: DMatrix<f64>,
    pub principal: Directions,
}

impl GradientCovariance {
    /// `sparsity` is the penalty of sparse PCA, or `None` for ordinary PCA.
    pub fn new(gradients: &Data, scaling: &ColumnScaling, sparsity: Option<f64>) -> Result<Self> {
        let mean_gradient = gradients.moments().means;
        let mut centred = centre_columns(gradients, &mean_gradient);
        for (mut column, &factor) in centred.column_iter_mut().zip(&scaling.gradient_factors) {
            column *= factor;
        }
        check::finite("scaled gradients", centred.as_slice())?;
        let covariance = multiply_matrices(as_transposed_view(&centred), as_view(&centred))
            / gradients.rows() as f64;
        let principal = match sparsity {
            Some(penalty) => {
                Directions::compute_sparse_pca(&covariance, penalty, SPARSE_DIRECTION_COUNT)?
            }
            None => Directions::compute_pca(&covariance)?,
        };
        Ok(Self { mean_gradient, covariance, principal })
    }

    /// The eigenvectors of E[∇ ∇′] = covariance + mean mean′.
    pub fn compute_active_directions(&self, scaling: &ColumnScaling) -> Result<Directions> {
        let mean = DMatrix::from_fn(self.mean_gradient.len(), 1, |column, _| {
            self.mean_gradient[column] * scaling.gradient_factors[column]
        });
        check::finite("scaled mean gradient", mean.as_slice())?;
        Directions::compute_pca(&(&self.covariance + &mean * mean.transpose()))
    }
}
