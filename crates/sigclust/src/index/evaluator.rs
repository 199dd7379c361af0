//! Evaluates and minimises the cluster indices on the leading principal components.

use nalgebra::{DMatrix, DVector, DVectorView};
use sigtest_core::internal::EIGENDECOMPOSITION_ERROR;
use sigtest_core::{Error, Result, Seed};
use sigtest_numerics::linalg::Pca;
use sigtest_numerics::two_means::{Points, TwoMeansSolver};

use super::{Index, restore_row_order, size_weighted};

/// The number of searches for a direction. They run once and not for every draw, so several are cheap.
const DIRECTION_SEARCH_COUNT: usize = 6;

/// The indices to evaluate, where the data allow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexSet {
    PlainAndWhitened,
    WithSizeWeighted,
}

/// The indices as functions of an orthonormal frame: the left singular vectors of the data, or a null
/// draw. Every other input depends on the rows only through their covariance, which keeps the test
/// exact, or through their rounding step.
pub(crate) struct ClusterIndexEvaluator {
    pub indices: Vec<Index>,
    pca: Pca,
    /// Each leading component's fraction of the total sum of squares, minus `tail_fraction`.
    variance_fractions: Vec<f64>,
    /// The fraction of the first omitted component. Later components are treated as equal to it, which
    /// makes their contribution the same for every split.
    tail_fraction: f64,
    /// 1 for each leading component that the whitened index uses, and 0 for one that it skips.
    whitened_scales: Vec<f64>,
    min_cluster_size: usize,
}

impl ClusterIndexEvaluator {
    /// `residuals` are centred, with any covariates regressed out. The number of components is that
    /// for a test of `row_count` rows, which may exceed the row count of `residuals`.
    pub fn new(
        residuals: &DMatrix<f64>,
        row_count: usize,
        min_cluster_size: usize,
        index_set: IndexSet,
    ) -> Result<Self> {
        let max_plain_count = (20_000 / row_count).clamp(16, 64);
        let max_whitened_count = (row_count / 10).min(32);
        let pca = Pca::fit_randomised(residuals, max_plain_count.max(max_whitened_count) + 1);
        let pca = pca.ok_or(EIGENDECOMPOSITION_ERROR)?;
        let rank = pca.sums_of_squares.len();
        if rank == 0 {
            return Err(Error::NoSpread);
        }
        let total_sum_of_squares = residuals.norm_squared();
        let tail_fraction = pca
            .sums_of_squares
            .get(max_plain_count)
            .map_or(0.0, |squares| squares / total_sum_of_squares);
        let variance_fractions = pca
            .sums_of_squares
            .iter()
            .take(max_plain_count)
            .map(|squares| (squares / total_sum_of_squares - tail_fraction).max(0.0))
            .collect();
        let whitened_count =
            if rank <= max_whitened_count { rank } else { (row_count / 40).min(8) };
        let whitened_scales = Vec::from_fn(whitened_count.min(rank), |component| {
            f64::from(!is_rounding_error(residuals, &pca, component))
        });
        let mut indices = vec![Index::Plain];
        if whitened_scales.iter().sum::<f64>() > 1.0 {
            indices.push(Index::Whitened);
        }
        if index_set == IndexSet::WithSizeWeighted {
            indices.push(Index::SizeWeighted);
        }
        Ok(Self {
            indices,
            pca,
            variance_fractions,
            tail_fraction,
            whitened_scales,
            min_cluster_size,
        })
    }

    pub fn get_observed_frame(&self) -> &DMatrix<f64> {
        &self.pca.unit_scores
    }

    /// Returns the number of frame columns that the indices read.
    pub fn count_frame_columns(&self) -> usize {
        self.variance_fractions.len().max(self.whitened_scales.len())
    }

    /// Returns the factor by which `index` multiplies each frame column.
    fn compute_scales(&self, index: Index) -> Vec<f64> {
        match index {
            Index::Whitened => self.whitened_scales.clone(),
            Index::Plain | Index::SizeWeighted => {
                self.variance_fractions.iter().map(|fraction| fraction.sqrt()).collect()
            }
        }
    }

    fn compute_scores(&self, frame: &DMatrix<f64>) -> DMatrix<f64> {
        let scales = self.compute_scales(Index::SizeWeighted);
        DMatrix::from_fn(frame.nrows(), scales.len(), |row, column| {
            frame[(row, column)] * scales[column]
        })
    }

    /// Returns the side of each row in the split that minimises `index`. The search visits the rows in
    /// `row_order`.
    pub fn find_best_split(
        &self,
        index: Index,
        frame: &DMatrix<f64>,
        row_order: &[usize],
        seed: Seed,
    ) -> Vec<bool> {
        let scales = self.compute_scales(index);
        let solver = match index {
            Index::Plain => TwoMeansSolver::for_principal_components(self.min_cluster_size),
            Index::Whitened => {
                TwoMeansSolver::for_whitened_points(self.min_cluster_size, scales.len())
            }
            Index::SizeWeighted => {
                return size_weighted::find_best_split(
                    &self.compute_scores(frame),
                    self.min_cluster_size,
                );
            }
        };
        let row_count = frame.nrows();
        let values = frame.as_slice();
        let points = Points::new(row_order, scales.len(), |row, column| {
            values[column * row_count + row] * scales[column]
        });
        restore_row_order(
            row_order,
            &solver.find_partition(&points, &mut seed.stream()).is_in_first_cluster,
        )
    }

    /// Returns 1 − `index` for the split `sides`.
    pub fn compute_explained_fraction(
        &self,
        index: Index,
        frame: &DMatrix<f64>,
        sides: &[bool],
    ) -> f64 {
        if index == Index::SizeWeighted {
            return size_weighted::compute_explained_fraction(&self.compute_scores(frame), sides);
        }
        let row_count = sides.len();
        let side_size = sides.iter().filter(|&&side| side).count();
        let squared_norm: f64 =
            self.compute_side_sums(index, frame, sides).iter().map(|sum| sum * sum).sum();
        squared_norm * row_count as f64 / (side_size * (row_count - side_size)) as f64
            + if index == Index::Plain { self.tail_fraction } else { 0.0 }
    }

    /// Returns the sum of each scaled frame column over the rows whose side is `true`.
    fn compute_side_sums(&self, index: Index, frame: &DMatrix<f64>, sides: &[bool]) -> Vec<f64> {
        let indicators: Vec<f64> = sides.iter().map(|&side| f64::from(side)).collect();
        let indicators = DVectorView::<f64>::from(&indicators[..]);
        let columns = frame.as_slice().chunks_exact(sides.len()).zip(self.compute_scales(index));
        columns.map(|(column, scale)| scale * DVectorView::from(column).dot(&indicators)).collect()
    }

    /// Returns the direction, in the original columns, of the best split by `index`, or by
    /// `Index::Plain` if `index` is not in `indices`.
    pub fn find_best_direction(&self, index: Index, seed: Seed) -> DVector<f64> {
        let frame = self.get_observed_frame();
        let index = if self.indices.contains(&index) { index } else { Index::Plain };
        let scored_splits = (0..DIRECTION_SEARCH_COUNT).map(|search_index| {
            let seed = seed.child(search_index);
            let sides = self.find_best_split(index, frame, &seed.permutation(frame.nrows()), seed);
            (self.compute_explained_fraction(index, frame, &sides), sides)
        });
        let (_, best_sides) =
            scored_splits.max_by(|a, b| a.0.total_cmp(&b.0)).expect("`DIRECTION_SEARCH_COUNT` > 0");
        self.compute_direction(index, &best_sides)
    }

    /// Returns the direction that separates the two `sides`, in the metric of `index`.
    pub fn compute_direction(&self, index: Index, sides: &[bool]) -> DVector<f64> {
        let weights: Vec<f64> = self
            .compute_side_sums(index, self.get_observed_frame(), sides)
            .into_iter()
            .zip(self.compute_scales(index))
            .zip(&self.pca.sums_of_squares)
            .map(|((sum, scale), squares)| sum * scale / squares.sqrt())
            .collect();
        self.pca.axes.columns(0, weights.len()) * DVector::from(weights)
    }
}

/// Returns whether `component` contains only the rounding error of its columns, as when one column is
/// another in different units. Rounding error is uniform, so after whitening it would be detected as
/// two clusters.
fn is_rounding_error(residuals: &DMatrix<f64>, pca: &Pca, component: usize) -> bool {
    let axis = pca.axes.column(component);
    let weighted_columns =
        residuals.column_iter().zip(axis.iter().map(|loading| loading * loading));
    let uncorrelated_sum_of_squares: f64 =
        weighted_columns.clone().map(|(column, weight)| weight * column.norm_squared()).sum();
    if pca.sums_of_squares[component] > 0.01 * uncorrelated_sum_of_squares {
        return false;
    }
    // The rounding step of a column is at most the minimum gap between its distinct values.
    let rounding_variances = weighted_columns.map(|(column, weight)| {
        let mut values: Vec<f64> = column.iter().copied().collect();
        values.sort_unstable_by(f64::total_cmp);
        let gaps = values.array_windows().map(|[low, high]| high - low).filter(|&gap| gap > 0.0);
        weight * gaps.reduce(f64::min).unwrap_or(0.0).powi(2) / 12.0
    });
    pca.sums_of_squares[component]
        <= 2.0 * rounding_variances.sum::<f64>() * residuals.nrows() as f64
}
