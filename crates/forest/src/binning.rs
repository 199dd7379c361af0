//! Discretisation of each column into quantile bins.

use std::ops::Range;

use rayon::prelude::*;
use sigtest_core::{Data, Result, check};

/// Quantiles are taken from an evenly spaced sample of at most this many rows.
const MAX_QUANTILE_ROW_COUNT: usize = 8192;
/// A bin index is stored in a `u8`.
pub(crate) const MAX_BIN_COUNT: usize = 256;

/// The bin edges of each column. A value's bin index is the number of edges below it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BinEdges {
    pub column_names: Option<Vec<String>>,
    pub columns: Vec<Vec<f64>>,
}

impl BinEdges {
    /// Returns the column-major bin indices of the row-major `values`.
    pub fn assign_bins(&self, values: &[f64]) -> Vec<u8> {
        let column_count = self.columns.len();
        let mut bin_indices = vec![0; values.len()];
        let columns =
            bin_indices.par_chunks_mut(values.len() / column_count).zip(&self.columns).enumerate();
        columns.for_each(|(column, (bin_indices, edges))| {
            for (bin_index, row) in bin_indices.iter_mut().zip(values.chunks_exact(column_count)) {
                *bin_index = edges.partition_point(|&edge| edge < row[column]) as u8;
            }
        });
        bin_indices
    }
}

/// Rows discretised into bins, with their weights. They can be reused with any labels.
#[derive(Clone, Debug)]
pub struct Binned {
    pub(crate) edges: BinEdges,
    pub(crate) row_count: usize,
    /// Column-major.
    pub(crate) bin_indices: Vec<u8>,
    pub(crate) weights: Option<Vec<f64>>,
}

impl Binned {
    /// Each range in `samples` contributes equally many rows to the quantiles.
    pub(crate) fn new(data: &Data, samples: &[Range<usize>], bin_count: usize) -> Result<Self> {
        check::setting(
            (2..=MAX_BIN_COUNT).contains(&bin_count),
            "`Forest::bins`",
            bin_count as f64,
            "a value from 2 to 256",
        )?;
        check::size(
            "the row count",
            data.rows() as f64,
            f64::from(u32::MAX),
            "train on a subsample",
        )?;
        let rows_per_sample = data.rows().min(MAX_QUANTILE_ROW_COUNT).div_ceil(samples.len());
        let select_spaced_rows = |sample: &Range<usize>| {
            let start = sample.start;
            let length = sample.len();
            (0..rows_per_sample).map(move |index| start + index * length / rows_per_sample)
        };
        let sampled_rows: Vec<usize> = samples.iter().flat_map(select_spaced_rows).collect();
        let compute_column_edges = |column: usize| {
            let mut values: Vec<f64> =
                sampled_rows.iter().map(|&row| data.row(row)[column]).collect();
            values.sort_unstable_by(f64::total_cmp);
            compute_quantile_edges(&values, bin_count)
        };
        let columns = (0..data.columns()).into_par_iter().map(compute_column_edges).collect();
        let edges = BinEdges { column_names: data.column_names().map(<[String]>::to_vec), columns };
        let weights = data.weights().map(<[f64]>::to_vec);
        Ok(Self {
            bin_indices: edges.assign_bins(data.values()),
            edges,
            row_count: data.rows(),
            weights,
        })
    }
}

/// Returns edges that give the bins equal row counts. A tied value that would fill a bin, such as a
/// missing-value marker, gets a separate bin.
fn compute_quantile_edges(sorted: &[f64], bin_count: usize) -> Vec<f64> {
    let mut edges = Vec::new();
    // The current bin is `sorted[start..end]`.
    let mut start = 0;
    let mut end = 0;
    for tied in sorted.chunk_by(|a, b| a == b) {
        let target_size = ((sorted.len() - start) / (bin_count - edges.len())).max(1);
        let starts_new_bin = end - start >= target_size || tied.len() >= target_size;
        if end > start && edges.len() + 1 < bin_count && starts_new_bin {
            edges.push(sorted[end - 1]);
            start = end;
        }
        end += tied.len();
    }
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_and_frequent_values_get_separate_bins() {
        let mut values = vec![0.0; 1000];
        (values[0], values[999]) = (-999.0, 1.0);
        assert_eq!(compute_quantile_edges(&values, 64), [-999.0, 0.0]);
        assert_eq!(compute_quantile_edges(&[1.0, 2.0, 3.0, 4.0], 2), [2.0]);
    }
}
