//! The cluster indices, which are the test statistics.

pub(crate) mod evaluator;
mod size_weighted;

use std::fmt;

use gmm::internal::renumber_labels;
use sigtest_core::internal::require_unweighted;
use sigtest_core::{Data, Result, check};
use sigtest_numerics::stats::group_indices_by_label;

/// A measure of how well a split separates the rows. Each lies in [0, 1], and small means clustered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Index {
    /// The within-cluster sum of squares, as a fraction of the total.
    Plain,
    /// The same fraction along the one direction that minimises it. It finds clusters that are
    /// separated along a direction of small variance. It searches all directions when there are at most
    /// 32 columns and at least ten rows for each, and otherwise the span of one leading principal
    /// component for each 40 rows, up to 8. It is omitted when that leaves only one direction. Without
    /// covariates, it skips a direction that contains only the rounding error of the columns.
    Whitened,
    /// The plain index with each cluster's sums divided by the square root of its size (Keefe and
    /// Marron, arXiv:2308.13079). It finds small clusters, and also rejects skewed distributions.
    SizeWeighted,
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Whitened => "whitened",
            Self::SizeWeighted => "size-weighted",
        })
    }
}

/// The sum of squares within the clusters that `labels` define, as a fraction of the total.
///
/// ```
/// use sigclust::{Data, cluster_index};
///
/// let x = Data::from_rows([[0.0], [2.0], [4.0], [6.0]])?;
/// assert!((cluster_index(&x, &[0, 0, 1, 1])? - 0.2).abs() < 1e-12);
/// # Ok::<(), sigclust::Error>(())
/// ```
///
/// # Errors
/// If `x` has weights or no varying column, or `labels` does not have one entry for each row.
pub fn cluster_index(x: &Data, labels: &[usize]) -> Result<f64> {
    require_unweighted(x, "`cluster_index`")?;
    x.moments().varying()?;
    let within_sum_of_squares = group_rows_by_label(x, labels)?
        .iter()
        .map(|rows| Ok(compute_sum_of_squares(&x.select_rows(rows)?)))
        .sum::<Result<f64>>()?;
    Ok(within_sum_of_squares / compute_sum_of_squares(x))
}

/// Returns the sum of squared distances from the rows to their mean.
fn compute_sum_of_squares(x: &Data) -> f64 {
    x.moments().sds.iter().map(|sd| sd * sd).sum::<f64>() * x.rows() as f64
}

/// Returns the row indices for each distinct value of `labels`, in increasing order of the value.
pub(crate) fn group_rows_by_label(x: &Data, labels: &[usize]) -> Result<Vec<Vec<usize>>> {
    check::length("`labels` (one for each row)", x.rows(), labels.len())?;
    let mut dense_labels = labels.to_vec();
    let label_count = renumber_labels(&mut dense_labels).len();
    Ok(group_indices_by_label(&dense_labels, label_count))
}

/// Returns the side of each row, given `permuted_sides[i]` for row `row_order[i]`.
pub(crate) fn restore_row_order(row_order: &[usize], permuted_sides: &[bool]) -> Vec<bool> {
    let mut sides = vec![false; row_order.len()];
    for (&row, &side) in row_order.iter().zip(permuted_sides) {
        sides[row] = side;
    }
    sides
}
