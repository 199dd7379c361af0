//! The size of each cluster, and the columns that set it apart.

use sigtest_core::internal::{ScreenedData, format_column_label};
use sigtest_core::{ColumnFinding, Data};

const MAX_CONTRAST_COUNT: usize = 5;

/// How one column differs between a cluster and all other rows. The clusters were chosen to make such
/// differences large, so it has no p-value.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct ColumnContrast {
    /// The column's index.
    pub column: usize,
    /// Its name.
    pub name: String,
    /// The cluster's mean less that of the other rows.
    pub difference: f64,
    /// That difference in standard deviations of the column.
    pub standardised: f64,
}

/// A description of one cluster.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct ClusterSummary {
    /// The number of rows with its label.
    pub size: usize,
    /// The number of Gaussian components in it.
    pub component_count: usize,
    /// Up to five columns that set it apart, in decreasing order of absolute standardised difference.
    pub contrasts: Vec<ColumnContrast>,
    /// If it was requested, the mean Jaccard index between this cluster and its best match in
    /// subsamples. Below 0.5 the cluster dissolves, and above 0.85 it is stable (Hennig 2007).
    pub stability: Option<f64>,
}

/// The summaries of the clusters in `labels`, without contrasts.
pub(crate) fn count_members(
    labels: &[usize],
    component_clusters: &[usize],
    cluster_count: usize,
) -> Vec<ClusterSummary> {
    let empty =
        ClusterSummary { size: 0, component_count: 0, contrasts: Vec::new(), stability: None };
    let mut summaries = vec![empty; cluster_count];
    labels.iter().for_each(|&label| summaries[label].size += 1);
    component_clusters.iter().for_each(|&label| summaries[label].component_count += 1);
    summaries
}

/// Sets the contrasts of `summaries` from the caller's values in the rows that were fitted.
pub(crate) fn add_contrasts(
    summaries: &mut [ClusterSummary],
    data: &Data,
    screened: &ScreenedData,
    labels: &[usize],
) {
    let origin = data.row(screened.row_indices[0]);
    let mut sizes = vec![0.0; summaries.len()];
    let mut sums = vec![vec![0.0; data.columns()]; summaries.len()];
    let mut squares = vec![0.0; data.columns()];
    for &row in &screened.row_indices {
        sizes[labels[row]] += 1.0;
        let deviations = data.row(row).iter().zip(origin).map(|(value, origin)| value - origin);
        for ((sum, square), deviation) in
            sums[labels[row]].iter_mut().zip(&mut squares).zip(deviations)
        {
            *sum += deviation;
            *square += deviation * deviation;
        }
    }
    let row_count = screened.row_indices.len() as f64;
    let totals =
        Vec::from_fn(data.columns(), |column| sums.iter().map(|sums| sums[column]).sum::<f64>());
    let mut sds = Vec::from_fn(data.columns(), |column| {
        (squares[column] / row_count - (totals[column] / row_count).powi(2)).max(0.0).sqrt()
    });
    let counters = screened
        .screening
        .columns
        .iter()
        .filter(|column| column.finding == ColumnFinding::RowCounter);
    counters.for_each(|counter| sds[counter.column] = 0.0);

    for ((summary, sums), size) in summaries.iter_mut().zip(&sums).zip(sizes) {
        if size == 0.0 || size == row_count {
            continue;
        }
        let get_difference = |column: usize| {
            sums[column] / size - (totals[column] - sums[column]) / (row_count - size)
        };
        let get_magnitude = |column: usize| (get_difference(column) / sds[column]).abs();
        let mut columns: Vec<usize> =
            (0..data.columns()).filter(|&column| sds[column] > 0.0).collect();
        columns.sort_by(|&a, &b| get_magnitude(b).total_cmp(&get_magnitude(a)));
        let build_contrast = |column: usize| ColumnContrast {
            column,
            name: format_column_label(data.column_names(), column),
            difference: get_difference(column),
            standardised: get_difference(column) / sds[column],
        };
        summary.contrasts =
            columns.into_iter().take(MAX_CONTRAST_COUNT).map(build_contrast).collect();
    }
}
