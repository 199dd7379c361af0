//! Merges copied rows, which are not independent and would count as evidence.

use std::collections::HashMap;

use sigtest_core::internal::find_distinct_rows;
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::compute_quantile;

/// A row that repeats more than this many times as often as the median row is a point mass of the
/// distribution, and its repeats are kept.
const MAX_RELATIVE_MULTIPLICITY: f64 = 8.0;

pub(crate) struct DistinctRows {
    /// Each set of copies is one row with their total weight, so the distribution is unchanged.
    pub data: Data,
    /// For each input row, its index in `data`.
    pub indices: Vec<usize>,
}

impl DistinctRows {
    pub fn new(data: &Data) -> Result<Self> {
        let first_rows = find_distinct_rows(data);
        if first_rows.len() == data.rows() {
            return Ok(Self { data: data.clone(), indices: first_rows });
        }
        let get_bits = |row: usize| -> Vec<u64> {
            data.row(row).iter().map(|value| (value + 0.0).to_bits()).collect()
        };
        let originals: HashMap<Vec<u64>, usize> =
            first_rows.iter().map(|&row| (get_bits(row), row)).collect();
        let original_rows =
            Vec::from_fn(data.rows(), |row| originals.get(&get_bits(row)).copied().unwrap_or(row));
        let mut multiplicities = vec![0.0; data.rows()];
        original_rows.iter().for_each(|&row| multiplicities[row] += 1.0);
        let mut distinct_multiplicities: Vec<f64> =
            first_rows.iter().map(|&row| multiplicities[row]).collect();
        let max_multiplicity =
            MAX_RELATIVE_MULTIPLICITY * compute_quantile(&mut distinct_multiplicities, 0.5);

        let mut kept_rows = Vec::new();
        let mut weights = Vec::new();
        let mut indices = Vec::with_capacity(data.rows());
        for (row, &original) in original_rows.iter().enumerate() {
            if original == row || multiplicities[original] > max_multiplicity {
                indices.push(kept_rows.len());
                kept_rows.push(row);
                weights.push(data.weight(row));
            } else {
                indices.push(indices[original]);
                weights[indices[original]] += data.weight(row);
            }
        }
        if data.weights().is_none() {
            // Copies are not events, so the total is the number of distinct rows.
            let scale = kept_rows.len() as f64 / data.rows() as f64;
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        let data = data.clone().without_weights().select_rows(&kept_rows)?.with_weights(weights)?;
        Ok(Self { data, indices })
    }
}
