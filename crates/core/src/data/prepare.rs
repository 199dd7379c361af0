//! Column moments and preprocessing.

use nalgebra::DMatrix;
use sigtest_numerics::parallel::{add_elementwise, fold_ranges};
use sigtest_numerics::stats::argsort;

use super::{copy_column_names, replace_values, require_nonnegative_weights, require_unweighted};
use crate::{Data, Error, Projection, Result, check};

const MAX_LEVEL_COUNT: f64 = 1000.0;
const MAX_INDICATOR_VALUE_COUNT: f64 = 2e8;

/// The mean and standard deviation of each column, using the row weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    /// The means.
    pub means: Vec<f64>,
    /// The standard deviations, with the total weight as the divisor. Exactly 0 for a constant
    /// column, and for one that varies by less than 1e-100 or only in the last bits of its values.
    pub sds: Vec<f64>,
}

impl Moments {
    /// The indices of the columns that vary.
    ///
    /// # Errors
    /// If none does.
    pub fn varying(&self) -> Result<Vec<usize>> {
        let varying: Vec<usize> =
            (0..self.sds.len()).filter(|&index| self.sds[index] > 0.0).collect();
        if varying.is_empty() { Err(Error::NoSpread) } else { Ok(varying) }
    }
}

impl Data {
    /// A column of 0s and 1s for each level of a factor, such as a batch, in order of appearance.
    ///
    /// # Errors
    /// If there are no rows, more than 1,000 levels, or over 2 × 10⁸ rows × levels.
    #[doc(alias("one_hot", "get_dummies"))]
    pub fn indicators(levels: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<Self> {
        let mut names: Vec<String> = Vec::new();
        let mut level_indices = Vec::new();
        for level in levels.into_iter().map(|level| level.to_string()) {
            let level_index = names.iter().position(|name| *name == level).unwrap_or(names.len());
            if level_index == names.len() {
                names.push(level);
            }
            level_indices.push(level_index);
            let remedy = "pass a numeric variable as an ordinary column";
            check::size("the number of levels", names.len() as f64, MAX_LEVEL_COUNT, remedy)?;
        }
        let value_count = level_indices.len() as f64 * names.len() as f64;
        check::size("rows × levels", value_count, MAX_INDICATOR_VALUE_COUNT, "merge some levels")?;
        let encode_level = |&level_index: &usize| {
            (0..names.len()).map(move |index| f64::from(index == level_index))
        };
        let values = level_indices.iter().flat_map(encode_level).collect();
        Self::from_row_major(level_indices.len(), names.len(), values)?.with_column_names(&names)
    }

    /// Each column's mean and standard deviation.
    pub fn moments(&self) -> Moments {
        // With a row of positive weight as the origin, a constant column's deviations are exactly zero.
        let origin =
            self.row((0..self.rows()).find(|&index| self.weight(index) > 0.0).unwrap_or(0));
        let offsets = self.average_deviations(origin, |deviation| deviation);
        let means: Vec<f64> =
            origin.iter().zip(offsets).map(|(value, offset)| value + offset).collect();
        let variances = self.average_deviations(&means, |deviation| deviation * deviation);
        let compute_sd = |(variance, mean): (&f64, &f64)| {
            let sd = variance.max(0.0).sqrt();
            if sd > 1e-100 + 2.0 * f64::EPSILON * mean.abs() { sd } else { 0.0 }
        };
        let sds = variances.iter().zip(&means).map(compute_sd).collect();
        Moments { means, sds }
    }

    /// The weighted mean of `transform(value - centre)` in each column.
    fn average_deviations(
        &self,
        centres: &[f64],
        transform: impl Fn(f64) -> f64 + Sync,
    ) -> Vec<f64> {
        let column_count = self.columns();
        let scale = self.total_weight().recip();
        let sum_range = |row_range: std::ops::Range<usize>| {
            let values =
                &self.values()[row_range.start * column_count..row_range.end * column_count];
            if column_count < 4 && self.weights().is_none() {
                // With so few accumulators, store-to-load latency dominates a row-wise loop.
                return Vec::from_fn(column_count, |index| {
                    let terms = values
                        .chunks_exact(column_count)
                        .map(|row| transform(row[index] - centres[index]));
                    scale * terms.sum::<f64>()
                });
            }
            let mut sums = vec![0.0; column_count];
            for (row_index, row) in row_range.zip(values.chunks_exact(column_count)) {
                let normalised_weight = self.weight(row_index) * scale;
                for ((sum, value), centre) in sums.iter_mut().zip(row).zip(centres) {
                    *sum += normalised_weight * transform(value - centre);
                }
            }
            sums
        };
        fold_ranges(0..self.rows(), (100_000 / column_count).max(64), &sum_range, &add_elementwise)
    }

    /// Each column shifted to mean 0 and scaled to standard deviation 1. A constant column becomes 0.
    ///
    /// # Errors
    /// If a weight is negative.
    #[doc(alias("standardize", "StandardScaler", "zscore"))]
    pub fn standardise(&self) -> Result<Self> {
        require_nonnegative_weights(self)?;
        let Moments { means, sds } = self.moments();
        let scales: Vec<f64> =
            sds.iter().map(|&sd| if sd > 0.0 { sd.recip() } else { 0.0 }).collect();
        let mut values = self.values().to_vec();
        for row in values.chunks_exact_mut(self.columns()) {
            for ((value, mean), scale) in row.iter_mut().zip(&means).zip(&scales) {
                *value = (*value - mean) * scale;
            }
        }
        Ok(copy_column_names(replace_values(self, self.columns(), values)?, self))
    }

    /// The `column_count` columns of highest variance, in their original order. Unlike a selection by
    /// MAD, this leaves the cluster tests exact.
    ///
    /// # Errors
    /// If `column_count` is 0, or a weight is negative.
    #[doc(alias = "highly_variable_genes")]
    pub fn most_variable(&self, column_count: usize) -> Result<Self> {
        check::count("`column_count`", column_count, usize::MAX)?;
        require_nonnegative_weights(self)?;
        let dropped_count = self.columns().saturating_sub(column_count);
        let mut indices = argsort(&self.moments().sds).split_off(dropped_count);
        indices.sort_unstable();
        self.select_columns(indices)
    }

    /// The scores on the leading `component_count` principal components, or on as many as there are.
    ///
    /// # Errors
    /// As [`Projection::principal`].
    #[doc(alias("PCA", "prcomp"))]
    pub fn principal_components(&self, component_count: usize) -> Result<Self> {
        Projection::principal(self, component_count)?.apply(self)
    }

    /// Rows as columns and columns as rows, names included.
    ///
    /// # Errors
    /// If the rows have weights.
    pub fn transpose(&self) -> Result<Self> {
        require_unweighted(self, "`Data::transpose`")?;
        let mut transposed =
            Self::from_row_major(self.columns(), self.rows(), self.to_matrix().data.into())?;
        transposed.column_names.clone_from(&self.row_names);
        transposed.row_names.clone_from(&self.column_names);
        Ok(transposed)
    }
}

/// The values minus the column `means`.
pub fn centre_columns(data: &Data, means: &[f64]) -> DMatrix<f64> {
    // A block of this many rows stays in cache while it is transposed.
    const BLOCK_ROW_COUNT: usize = 64;
    let mut matrix = DMatrix::zeros(data.rows(), data.columns());
    for (block_index, block) in data.values().chunks(BLOCK_ROW_COUNT * data.columns()).enumerate() {
        for (index, column) in matrix.as_mut_slice().chunks_exact_mut(data.rows()).enumerate() {
            let outputs = column[BLOCK_ROW_COUNT * block_index..].iter_mut();
            let rows = block.chunks_exact(data.columns());
            outputs.zip(rows).for_each(|(output, row)| *output = row[index] - means[index]);
        }
    }
    matrix
}
