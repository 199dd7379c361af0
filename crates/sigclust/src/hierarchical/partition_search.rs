//! Searches a node for a partition so extreme that it rejects one Gaussian without any null draws.
//!
//! The p-value is a bound over all partitions ([`WilksLambda`]), so any number of searches can share
//! it. They cover what the best two-way split misses: many groups at once, symmetric arrangements,
//! small groups, and groups in one column of small variance.

use gmm::internal::create_rough_kmeans;
use nalgebra::{DMatrix, DVector};
use sigtest_core::internal::{EIGENDECOMPOSITION_ERROR, get_max_mixture_columns};
use sigtest_core::{Data, Error, Result, Seed};
use sigtest_numerics::linalg::{Pca, ResidualSpace};
use sigtest_numerics::stats::{
    WilksLambda, argsort, compute_mean, compute_variance, group_indices_by_label,
};
use sigtest_numerics::two_means::{Points, TwoMeansSolver};

use super::ward::list_ward_cuts;
use crate::split_test::radii::equalise_radii;
use crate::split_test::residuals::compute_residuals;

/// Directions and centres are learned from at most this many rows.
const MAX_SEARCH_ROW_COUNT: usize = 2000;
/// With fewer than three rows for each column, the search reads at most this many components.
const MAX_WIDE_COMPONENT_COUNT: usize = 24;
/// Among more columns than this, one that is bimodal does not define clusters by itself.
const MAX_SEARCHED_COLUMN_COUNT: usize = 100;
/// The most k-means cells in the coarse and the fine search; each needs `MIN_ROWS_PER_CELL` rows.
const MAX_CELL_COUNTS: [usize; 2] = [8, 32];
const MIN_ROWS_PER_CELL: usize = 8;
/// A small group is sought in the direction of each of this many most distant rows.
const SMALL_GROUP_START_COUNT: usize = 6;
/// The means of a small group and of the rest are this many times the sum of their standard
/// deviations apart. The tail of a skewed cloud also rejects one Gaussian, but is closer.
const MIN_ISOLATION: f64 = 2.0;

/// Which search found a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartitionKind {
    /// Two groups, each with at least a twentieth of the rows.
    TwoWay,
    /// The cells of k-means.
    ManyGroups,
    /// A small, isolated group.
    SmallGroup,
    /// Two isolated groups in the column with this index.
    Column(usize),
}

/// A partition that rejects one Gaussian, reduced to two sides.
pub(super) struct Partition {
    pub kind: PartitionKind,
    /// 0 or 1 for each row.
    pub labels: Vec<usize>,
    pub log_lambda: f64,
    pub log_p_value: f64,
}

/// The rows of one node, and the settings of the searches on them.
pub(super) struct PartitionSearch {
    residuals: DMatrix<f64>,
    /// The space that the intercept and any covariates leave.
    space: ResidualSpace,
    min_cluster_size: usize,
    max_log_p_value: f64,
    pca: Pca,
    /// A random subsample of the rows, in random order.
    search_rows: Vec<usize>,
    seed: Seed,
}

impl PartitionSearch {
    /// Only a partition with a log p-value of at most `max_log_p_value` is returned.
    pub fn new(
        x: &Data,
        covariates: Option<&Data>,
        min_cluster_size: usize,
        max_log_p_value: f64,
        seed: Seed,
    ) -> Result<Self> {
        let (space, residuals) = compute_residuals(x, covariates)?;
        let residuals = equalise_radii(&residuals, &space).unwrap_or(residuals);
        let (row_count, column_count) = residuals.shape();
        let is_narrow = column_count <= get_max_mixture_columns(usize::MAX).min(row_count / 3);
        let component_count = if is_narrow {
            column_count
        } else {
            (row_count / 5).clamp(1, MAX_WIDE_COMPONENT_COUNT)
        };
        let pca =
            Pca::fit_randomised(&residuals, component_count).ok_or(EIGENDECOMPOSITION_ERROR)?;
        if pca.sums_of_squares.is_empty() {
            return Err(Error::NoSpread);
        }
        let mut search_rows = seed.permutation(row_count);
        search_rows.truncate(MAX_SEARCH_ROW_COUNT);
        Ok(Self { residuals, space, min_cluster_size, max_log_p_value, pca, search_rows, seed })
    }

    /// The result of the first search that succeeds.
    pub fn find_any(&self) -> Result<Option<Partition>> {
        if let Some(partition) = self.find_two_groups() {
            return Ok(Some(partition));
        }
        Ok(self.find_many_groups()?.or_else(|| self.find_isolated_group()))
    }

    /// The first two-way cut that rejects.
    pub fn find_two_groups(&self) -> Option<Partition> {
        self.iter_two_way_cuts().find_map(|cut| self.test_sides(PartitionKind::TwoWay, cut.labels))
    }

    /// The sides of the first two-way cut that rejects and is isolated.
    pub fn find_gap(&self) -> Option<Vec<usize>> {
        let mut cuts = self.iter_two_way_cuts().filter(|cut| cut.is_isolated);
        cuts.find_map(|cut| self.test_sides(PartitionKind::TwoWay, cut.labels))
            .map(|partition| partition.labels)
    }

    /// The cuts along the direction of 2-means, on the principal components and then on the whitened ones.
    fn iter_two_way_cuts(&self) -> impl Iterator<Item = Cut> {
        let frame = &self.pca.unit_scores;
        let (row_count, dimension) = frame.shape();
        let min_size = self.min_cluster_size.max(row_count / 20);
        let min_search_size = (min_size * self.search_rows.len() / row_count).max(1);
        let searches = [
            (TwoMeansSolver::for_principal_components(min_search_size), self.compute_scales()),
            (TwoMeansSolver::for_whitened_points(min_search_size, dimension), vec![1.0; dimension]),
        ];
        searches.into_iter().take(dimension).map(move |(solver, scales)| {
            let points = Points::new(&self.search_rows, dimension, |row, column| {
                frame[(row, column)] * scales[column]
            });
            let direction = solver.find_partition(&points, &mut self.seed.stream()).direction;
            let scores =
                frame * DVector::from_fn(dimension, |column, _| direction[column] * scales[column]);
            cut_scores(scores.as_slice(), min_size)
        })
    }

    /// Each cut of Ward's tree over k-means cells. The sides are the two main branches of that tree.
    fn find_many_groups(&self) -> Result<Option<Partition>> {
        let (frame, scales) = (&self.pca.unit_scores, self.compute_scales());
        let is_narrow = self.residuals.ncols() <= get_max_mixture_columns(frame.nrows());
        for (max_cell_count, is_standardised) in MAX_CELL_COUNTS.into_iter().zip([false, is_narrow])
        {
            let cell_count = max_cell_count.min(frame.nrows() / MIN_ROWS_PER_CELL);
            if cell_count < 3 {
                break;
            }
            let points = if is_standardised {
                Data::from_matrix(&self.residuals)?.standardise()?
            } else {
                Data::from_matrix(
                    &frame.map_with_location(|_, column, value| value * scales[column]),
                )?
            };
            let kmeans = create_rough_kmeans(cell_count).seed(self.seed.get());
            let cell_labels = match kmeans.fit(&points.select_rows(&self.search_rows)?) {
                Err(Error::NoSpread) => break,
                partition => partition?.predict(&points)?,
            };
            let mut cells = group_indices_by_label(&cell_labels, cell_count);
            cells.retain(|rows| !rows.is_empty());
            let cell_sums = self.sum_groups(&cells);
            let cuts = list_ward_cuts(&points, &cells, self.min_cluster_size)?;
            let test_cut = |cut: &Vec<Vec<usize>>| {
                let sums = cut.iter().map(|branch| cell_sums.select_columns(branch).column_sum());
                let sizes =
                    cut.iter().map(|branch| branch.iter().map(|&cell| cells[cell].len()).sum());
                let sums = DMatrix::from_columns(&sums.collect::<Vec<_>>());
                self.test_sums(PartitionKind::ManyGroups, sums, &sizes.collect::<Vec<_>>())
            };
            // A cut into two would be the tail of a skewed cloud as often as a group.
            let partitions = cuts.iter().filter(|cut| cut.len() > 2).filter_map(test_cut);
            if let Some(partition) =
                partitions.min_by(|a, b| a.log_p_value.total_cmp(&b.log_p_value))
            {
                let mut labels = vec![0; frame.nrows()];
                let main_branch = &cuts[cuts.len() - 1][0];
                main_branch.iter().flat_map(|&cell| &cells[cell]).for_each(|&row| labels[row] = 1);
                return Ok(Some(Partition { labels, ..partition }));
            }
        }
        Ok(None)
    }

    /// The most extreme cut along the direction of a distant row, or along a column.
    fn find_isolated_group(&self) -> Option<Partition> {
        let frame = &self.pca.unit_scores;
        let mut negated_radii = vec![0.0; frame.nrows()];
        for column in frame.column_iter() {
            negated_radii
                .iter_mut()
                .zip(&column)
                .for_each(|(radius, value)| *radius -= value * value);
        }
        let small_groups =
            argsort(&negated_radii).into_iter().take(SMALL_GROUP_START_COUNT).filter_map(|start| {
                // The direction moves from that of one row to that of the rows cut off with it.
                let first_cut = cut_scores(
                    (frame * frame.row(start).transpose()).as_slice(),
                    self.min_cluster_size,
                );
                let indicators = DVector::from_iterator(
                    frame.nrows(),
                    first_cut.labels.iter().map(|&side| side as f64),
                );
                let scores = frame * frame.tr_mul(&indicators);
                let cut = cut_scores(scores.as_slice(), self.min_cluster_size);
                cut.is_isolated.then(|| self.test_sides(PartitionKind::SmallGroup, cut.labels))?
            });

        let column_count = self.residuals.ncols();
        let columns = self.residuals.as_slice().chunks_exact(frame.nrows()).enumerate();
        let single_columns = columns
            .filter(|_| column_count <= MAX_SEARCHED_COLUMN_COUNT)
            .filter_map(|(column, values)| {
                let cut = cut_scores(values, self.min_cluster_size);
                let upper_count: usize = cut.labels.iter().sum();
                let log_p_value = self.bound_log_p_value(
                    cut.log_lambda,
                    1,
                    &[upper_count, values.len() - upper_count],
                ) + (column_count as f64).ln();
                (log_p_value <= self.max_log_p_value && cut.is_isolated).then_some(Partition {
                    kind: PartitionKind::Column(column),
                    labels: cut.labels,
                    log_lambda: cut.log_lambda,
                    log_p_value,
                })
            });
        small_groups.chain(single_columns).min_by(|a, b| a.log_p_value.total_cmp(&b.log_p_value))
    }

    /// Tests the partition into `groups` in all components. The result has no labels.
    pub fn test_groups(&self, kind: PartitionKind, groups: &[Vec<usize>]) -> Option<Partition> {
        let sizes: Vec<usize> = groups.iter().map(Vec::len).collect();
        let row_count = self.residuals.nrows();
        if self.space.dimension() + 1 == row_count {
            return self.test_sums(kind, self.sum_groups(groups), &sizes);
        }
        // With covariates, the groups explain what their own residuals do.
        let mut indicators = DMatrix::zeros(row_count, groups.len());
        groups
            .iter()
            .enumerate()
            .for_each(|(group, rows)| rows.iter().for_each(|&row| indicators[(row, group)] = 1.0));
        self.test_projection(
            kind,
            &self.pca.unit_scores.tr_mul(&self.space.compute_basis(indicators).basis),
            &sizes,
        )
    }

    /// Tests the two sides in `labels`.
    pub fn test_sides(&self, kind: PartitionKind, labels: Vec<usize>) -> Option<Partition> {
        self.test_groups(kind, &group_indices_by_label(&labels, 2))
            .map(|partition| Partition { labels, ..partition })
    }

    /// The sum of the frame's rows over each of `groups`, one in each column.
    fn sum_groups(&self, groups: &[Vec<usize>]) -> DMatrix<f64> {
        let frame = &self.pca.unit_scores;
        DMatrix::from_fn(frame.ncols(), groups.len(), |column, group| {
            groups[group].iter().map(|&row| frame[(row, column)]).sum()
        })
    }

    /// Tests a partition by its group sums. With covariates, this is conservative.
    fn test_sums(
        &self,
        kind: PartitionKind,
        mut sums: DMatrix<f64>,
        sizes: &[usize],
    ) -> Option<Partition> {
        sums.column_iter_mut().zip(sizes).for_each(|(mut sum, &size)| sum /= (size as f64).sqrt());
        self.test_projection(kind, &sums, sizes)
    }

    /// `between` is the frame's projection on an orthonormal basis of the group indicators.
    fn test_projection(
        &self,
        kind: PartitionKind,
        between: &DMatrix<f64>,
        sizes: &[usize],
    ) -> Option<Partition> {
        let dimension = between.nrows();
        // The total scatter of the frame is the identity. The excess keeps rounding from making Λ zero.
        let within =
            DMatrix::identity(dimension, dimension) * (1.0 + 1e-10) - between * between.transpose();
        let log_lambda = within.cholesky().filter(|_| sizes.len() > 1)?.ln_determinant();
        let log_p_value = self.bound_log_p_value(log_lambda, dimension, sizes);
        (log_p_value <= self.max_log_p_value).then_some(Partition {
            kind,
            labels: Vec::new(),
            log_lambda,
            log_p_value,
        })
    }

    fn bound_log_p_value(&self, log_lambda: f64, dimension: usize, group_sizes: &[usize]) -> f64 {
        let wilks = WilksLambda {
            log_lambda,
            dimension,
            degrees_of_freedom: self.space.dimension(),
            group_sizes,
        };
        // Half of the level is for the components, and half for the single columns.
        wilks.bound_log_p_value() + std::f64::consts::LN_2
    }

    /// The standard deviation of each component, relative to the first.
    fn compute_scales(&self) -> Vec<f64> {
        self.pca
            .sums_of_squares
            .iter()
            .map(|squares| (squares / self.pca.sums_of_squares[0]).sqrt())
            .collect()
    }
}

/// A threshold on centred scores.
struct Cut {
    /// 1 for each row above it, and otherwise 0.
    labels: Vec<usize>,
    /// The log of the scatter within the sides over the total.
    log_lambda: f64,
    /// Whether the sides are at least `MIN_ISOLATION` apart.
    is_isolated: bool,
}

/// The cut with the largest classification likelihood that leaves `min_size` rows on each side.
fn cut_scores(scores: &[f64], min_size: usize) -> Cut {
    let row_count = scores.len() as f64;
    let total: f64 = scores.iter().map(|score| score * score).sum::<f64>().max(f64::MIN_POSITIVE);
    let mut descending = argsort(scores);
    descending.reverse();
    let (mut upper_sum, mut log_binomial) = (0.0, 0.0);
    let (mut max_gain, mut best_count, mut best_log_lambda) = (f64::MIN, min_size, 0.0);
    for (upper_count, &row) in (1..=scores.len() - min_size).zip(&descending) {
        let size = upper_count as f64;
        upper_sum += scores[row];
        log_binomial += ((row_count - size + 1.0) / size).ln();
        let between = upper_sum * upper_sum * row_count / (size * (row_count - size));
        let log_lambda = (1.0 - between / total).max(1e-10).ln();
        let gain = -0.5 * (row_count - 2.0) * log_lambda - log_binomial;
        if upper_count >= min_size && gain > max_gain {
            (max_gain, best_count, best_log_lambda) = (gain, upper_count, log_lambda);
        }
    }
    let mut labels = vec![0; scores.len()];
    descending[..best_count].iter().for_each(|&row| labels[row] = 1);
    let sorted_scores: Vec<f64> = descending.iter().map(|&row| scores[row]).collect();
    let (upper, lower) = sorted_scores.split_at(best_count);
    let spread = compute_variance(lower).sqrt() + compute_variance(upper).sqrt();
    let is_isolated = compute_mean(upper) - compute_mean(lower) > MIN_ISOLATION * spread;
    Cut { labels, log_lambda: best_log_lambda, is_isolated }
}
