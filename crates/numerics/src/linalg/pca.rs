//! Principal components, computed from the smaller of the two Gram matrices.

use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use super::{
    Eigen, ResidualSpace, as_transposed_view, as_view, multiply_matrices, normalise_signs,
    sample_normal_matrix,
};
use crate::stats::argsort;

/// The number of basis vectors that subspace iteration uses beyond those requested.
const OVERSAMPLING: usize = 8;
const SUBSPACE_ITERATION_COUNT: usize = 6;
/// The tridiagonal QR algorithm has an absolute error of about 1e-16 times the largest eigenvalue,
/// so a component whose norm is this many times smaller retains only four digits.
const MAX_NORM_RATIO: f64 = 1e6;

/// The leading principal components of centred columns. Directions that contain only rounding
/// error are omitted, so there may be fewer than requested.
#[derive(Clone, Debug)]
pub struct Pca {
    /// The unit axes, one in each column.
    pub axes: DMatrix<f64>,
    /// The scores on each axis, as orthonormal columns.
    pub unit_scores: DMatrix<f64>,
    /// The sum of the squared scores on each axis.
    pub sums_of_squares: Vec<f64>,
}

impl Pca {
    /// The leading `component_count` components; `None` if the decomposition does not converge.
    pub fn fit_exact(centred: &DMatrix<f64>, component_count: usize) -> Option<Self> {
        if is_badly_scaled(centred, component_count) {
            return Self::fit_badly_scaled(centred, component_count);
        }
        let eigen = Eigen::new(compute_smaller_gram(centred))?;
        let leading =
            eigen.vectors.columns(0, component_count.min(eigen.values.len())).into_owned();
        if centred.ncols() <= centred.nrows() {
            return Some(Self::from_axes(centred, leading));
        }
        let axes = multiply_matrices(as_transposed_view(centred), as_view(&leading));
        Some(Self::from_axes(centred, ResidualSpace::full(axes.nrows()).compute_basis(axes).basis))
    }

    /// As [`fit_exact`](Self::fit_exact), but by randomised subspace iteration where that is much
    /// faster. The axes still depend on the data only through their covariance, as the rotation
    /// null requires.
    pub fn fit_randomised(centred: &DMatrix<f64>, component_count: usize) -> Option<Self> {
        let (row_count, column_count) = centred.shape();
        let basis_size = component_count + OVERSAMPLING;
        if row_count.min(column_count) <= 3 * basis_size
            || is_badly_scaled(centred, component_count)
        {
            return Self::fit_exact(centred, component_count);
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut basis = sample_normal_matrix(column_count, basis_size, &mut rng);
        for _ in 0..SUBSPACE_ITERATION_COUNT {
            let scores = multiply_matrices(as_view(centred), as_view(&basis));
            let scores = ResidualSpace::full(row_count).compute_basis(scores).basis;
            let image = multiply_matrices(as_transposed_view(centred), as_view(&scores));
            basis = ResidualSpace::full(column_count).compute_basis(image).basis;
        }
        if basis.ncols() == 0 {
            return Some(Self::from_axes(centred, basis));
        }
        let projected = multiply_matrices(as_view(centred), as_view(&basis));
        let subspace_axes = Self::fit_exact(&projected, component_count)?.axes;
        Some(Self::from_axes(centred, multiply_matrices(as_view(&basis), as_view(&subspace_axes))))
    }

    /// Computes the components with an accuracy that does not depend on the scales of the columns.
    fn fit_badly_scaled(centred: &DMatrix<f64>, component_count: usize) -> Option<Self> {
        let compute_axes = |tall: &DMatrix<f64>| {
            let vectors = Eigen::decompose_by_jacobi(compute_smaller_gram(tall))?.vectors;
            Some(vectors.columns(0, component_count.min(vectors.ncols())).into_owned())
        };
        if centred.ncols() <= centred.nrows() {
            return Some(Self::from_axes(centred, compute_axes(centred)?));
        }
        // The Gram matrix of the rows would lose the small columns to rounding. Reduce to a basis of
        // the row space instead, by Householder QR with sorting and pivoting (Cox and Higham 1998).
        let mut order = argsort(&compute_column_norms(centred));
        order.reverse();
        let sorted = centred.select_columns(&order);
        let basis = sorted.transpose().col_piv_qr().q();
        let subspace_axes = compute_axes(&multiply_matrices(as_view(&sorted), as_view(&basis)))?;
        let sorted_axes = multiply_matrices(as_view(&basis), as_view(&subspace_axes));
        let mut axes = DMatrix::zeros(centred.ncols(), sorted_axes.ncols());
        for (loadings, &column) in sorted_axes.row_iter().zip(&order) {
            axes.set_row(column, &loadings);
        }
        Some(Self::from_axes(centred, axes))
    }

    fn from_axes(centred: &DMatrix<f64>, mut axes: DMatrix<f64>) -> Self {
        if axes.ncols() == 0 {
            let unit_scores = DMatrix::zeros(centred.nrows(), 0);
            return Self { axes, unit_scores, sums_of_squares: Vec::new() };
        }
        normalise_signs(&mut axes);
        // A score's rounding error scales with the columns that load on it, not the largest column.
        let column_norms = compute_column_norms(centred);
        let min_norms: Vec<f64> = axes
            .column_iter()
            .map(|axis| {
                let terms =
                    axis.iter().zip(&column_norms).map(|(loading, norm)| loading.abs() * norm);
                1e-7 * terms.sum::<f64>()
            })
            .collect();
        let scores = multiply_matrices(as_view(centred), as_view(&axes));
        let frame = ResidualSpace::centred(centred.nrows()).orthonormalise(scores, &min_norms);
        Self {
            axes: axes.select_columns(&frame.kept_columns),
            unit_scores: frame.basis,
            sums_of_squares: frame.norms.iter().map(|norm| norm * norm).collect(),
        }
    }
}

/// Whether the `component_count` largest nonzero column norms span more than [`MAX_NORM_RATIO`].
fn is_badly_scaled(centred: &DMatrix<f64>, component_count: usize) -> bool {
    let mut norms = compute_column_norms(centred);
    norms.retain(|&norm| norm > 0.0);
    norms.sort_unstable_by(|a, b| b.total_cmp(a));
    norms.truncate(component_count.min(centred.nrows()));
    matches!(norms[..], [max, .., min] if max > MAX_NORM_RATIO * min)
}

fn compute_column_norms(matrix: &DMatrix<f64>) -> Vec<f64> {
    matrix.column_iter().map(|column| column.norm()).collect()
}

fn compute_smaller_gram(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    if matrix.ncols() <= matrix.nrows() {
        multiply_matrices(as_transposed_view(matrix), as_view(matrix))
    } else {
        multiply_matrices(as_view(matrix), as_transposed_view(matrix))
    }
}

/// The min(rows, columns) squared singular values of `matrix`, in descending order; `None` if the
/// decomposition does not converge.
pub fn compute_spectrum(matrix: &DMatrix<f64>) -> Option<Vec<f64>> {
    Some(Eigen::new(compute_smaller_gram(matrix))?.values)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// As one column's scale grows, components 2 and 3 converge to the leading components of the
    /// other columns' residuals on it.
    #[test]
    fn small_components_are_accurate_beside_a_dominant_column() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for (row_count, column_count) in [(200, 3), (60, 40), (12, 30)] {
            for dominant_column in [0, 1, column_count - 1] {
                let mut data = sample_normal_matrix(row_count, column_count, &mut rng);
                ResidualSpace::centred(row_count).project(&mut data);
                let mut residuals = data.clone().remove_column(dominant_column);
                let covariate = data.columns(dominant_column, 1).into_owned();
                ResidualSpace::from_covariates(covariate).project(&mut residuals);
                let expected = Pca::fit_exact(&residuals, 2).unwrap().sums_of_squares;

                for scale in [1e8, 1e12, 1e40, 1e95] {
                    let mut scaled = data.clone();
                    scaled.column_mut(dominant_column).scale_mut(scale);
                    for fit in [Pca::fit_exact, Pca::fit_randomised] {
                        let scores = &scaled * fit(&scaled, 3).unwrap().axes;
                        for (index, expected) in expected.iter().enumerate() {
                            let actual = scores.column(index + 1).norm_squared();
                            assert!(
                                (actual / expected - 1.0).abs() < 1e-9,
                                "{column_count} columns, scale {scale:e}: {actual} != {expected}"
                            );
                        }
                    }
                }
            }
        }
    }

    #[test]
    fn decomposition_converges_on_collinear_columns_of_extreme_scales() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
        let scales = [0.0, 1e-160, 1e-95, 1e-9, 1.0, 1e9, 1e95];
        for _ in 0..20_000 {
            let row_count = rng.random_range(2..12);
            let mut sources = sample_normal_matrix(row_count, 4, &mut rng);
            ResidualSpace::centred(row_count).project(&mut sources);
            let columns = Vec::from_fn(rng.random_range(2..9), |_| {
                sources.column(rng.random_range(0..4)) * scales[rng.random_range(0..scales.len())]
            });
            let data = DMatrix::from_columns(&columns);
            if is_badly_scaled(&data, 8) {
                let pca =
                    Pca::fit_exact(&data, 8).unwrap_or_else(|| panic!("no convergence on {data}"));
                assert!(pca.axes.tr_mul(&pca.axes).is_identity(1e-9));
            }
        }
    }

    #[test]
    fn spectrum_is_none_for_non_finite_input() {
        assert_eq!(compute_spectrum(&DMatrix::from_element(4, 3, f64::NAN)), None);
    }
}
