//! Removes what a table records besides its measurements, before it is searched for clusters.
//!
//! Row counters, copied rows, gross outliers, 0/1 columns and rounding are all far from Gaussian, so
//! each of them can pass for a cluster or hide one.

mod columns;
mod copies;
mod levels;
mod outliers;
mod report;
mod values;

pub use columns::find_counter_columns;
pub use copies::find_distinct_rows;
use rayon::prelude::*;
pub use report::{
    ColumnFinding, ScreenedColumn, Screening, describe_preparation, describe_screening,
};

use self::levels::Levels;
use self::values::{
    MAX_NARROW_COLUMN_COUNT, MIN_ROW_COUNT, copy_column, find_varying_columns, sample_column,
};
use super::{copy_column_names, format_column_label, replace_values};
use crate::{Data, Result, Seed};

/// The thresholds of the screening.
#[derive(Clone, Copy, Debug)]
pub struct ScreeningRule {
    /// This many rows that lie far out together are a cluster, and fewer are outliers.
    pub min_cluster_size: usize,
    /// A column is dequantised if its grid step is at least this many standard deviations.
    pub min_grid_step: f64,
}

impl Default for ScreeningRule {
    fn default() -> Self {
        Self { min_cluster_size: 5, min_grid_step: 0.0 }
    }
}

/// The rows and values that a method fits, and how they differ from the caller's.
#[derive(Clone)]
pub struct ScreenedData {
    /// The retained rows, in the caller's columns. A column that was left out is constant.
    pub data: Data,
    /// The caller's index of each row of `data`, in increasing order.
    pub row_indices: Vec<usize>,
    /// What was found.
    pub screening: Screening,
}

impl ScreenedData {
    /// All of `data`, unchanged.
    pub fn from_unscreened(data: &Data) -> Self {
        Self {
            data: data.clone(),
            row_indices: (0..data.rows()).collect(),
            screening: Screening::default(),
        }
    }

    /// Keeps the rows of `self.data` at `indices`, which are in increasing order.
    ///
    /// # Errors
    /// If `indices` is empty.
    pub fn retain_rows(&mut self, indices: &[usize]) -> Result<()> {
        if indices.len() < self.data.rows() {
            self.data = self.data.select_rows(indices)?;
            self.row_indices = indices.iter().map(|&index| self.row_indices[index]).collect();
        }
        Ok(())
    }

    /// Removes the rows of `self.data` at `indices`, which are in increasing order, and records them
    /// as outliers.
    ///
    /// # Errors
    /// If no row remains.
    pub fn remove_outliers(&mut self, indices: &[usize]) -> Result<()> {
        for &index in indices {
            let name = self.data.row_names().map(|names| names[index].as_str());
            self.screening.add_outlier(self.row_indices[index], name);
        }
        let retained: Vec<usize> =
            (0..self.data.rows()).filter(|index| indices.binary_search(index).is_err()).collect();
        self.retain_rows(&retained)
    }

    /// Removes at most a tenth of the rows, in rounds, since a distant outlier masks a closer one.
    fn remove_gross_outliers(&mut self, min_cluster_size: usize) -> Result<()> {
        const MAX_ROUND_COUNT: usize = 3;
        let min_row_count = self.data.rows() - self.data.rows() / 10;
        for _ in 0..MAX_ROUND_COUNT {
            let max_count = self.data.rows() - min_row_count;
            let rows = outliers::find_outlier_rows(&self.data, min_cluster_size, max_count)?;
            if rows.is_empty() {
                break;
            }
            self.remove_outliers(&rows)?;
        }
        Ok(())
    }

    fn record_column(&mut self, column: usize, finding: ColumnFinding) {
        let name = format_column_label(self.data.column_names(), column);
        self.screening.columns.push(ScreenedColumn { column, name, finding });
    }

    /// Replaces each of `columns` by its mean, which every model then leaves out.
    fn leave_out_columns(&mut self, columns: &[usize], finding: ColumnFinding) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let means = self.data.moments().means;
        columns.iter().for_each(|&column| self.record_column(column, finding));
        self.edit_rows(|_, row| columns.iter().for_each(|&column| row[column] = means[column]))
    }

    fn edit_rows(&mut self, edit: impl Fn(usize, &mut [f64])) -> Result<()> {
        let column_count = self.data.columns();
        let mut values = self.data.values().to_vec();
        values.chunks_exact_mut(column_count).enumerate().for_each(|(index, row)| edit(index, row));
        self.data =
            copy_column_names(replace_values(&self.data, column_count, values)?, &self.data);
        Ok(())
    }

    fn dequantise_columns(&mut self, min_grid_step: f64, seed: Seed) -> Result<()> {
        /// A grid with no ties in this many rows is too fine to matter.
        const PROBE_ROW_COUNT: usize = 200;
        let mut candidates = find_varying_columns(&self.data);
        let is_only_column = candidates.len() == 1;
        if candidates.len() > MAX_NARROW_COLUMN_COUNT {
            return Ok(());
        }
        candidates.retain(|&column| {
            Levels::new(&sample_column(&self.data, column, PROBE_ROW_COUNT)).has_ties()
        });
        if candidates.is_empty() {
            return Ok(());
        }
        let sds = self.data.moments().sds;
        let dequantise = |column: usize| {
            let mut values = copy_column(&self.data, column);
            let levels = Levels::new(&values);
            // Two values with nothing else to go by are two groups.
            let is_coarse = sds[column] > 0.0
                && levels.is_grid()
                && !(is_only_column && levels.count_levels() == 2)
                && levels.get_median_step() >= min_grid_step * sds[column];
            is_coarse.then(|| {
                levels.dequantise_values(&mut values, seed.child(column));
                (column, values)
            })
        };
        let columns: Vec<(usize, Vec<f64>)> =
            candidates.into_par_iter().filter_map(dequantise).collect();
        if columns.is_empty() {
            return Ok(());
        }
        columns.iter().for_each(|&(column, _)| self.record_column(column, ColumnFinding::Discrete));
        self.edit_rows(|index, row| {
            columns.iter().for_each(|(column, values)| row[*column] = values[index]);
        })
    }
}

impl ScreeningRule {
    /// Screens `data`. A Gaussian sample is almost never changed, unless two of its columns are so
    /// correlated that they order the rows alike.
    ///
    /// Weighted rows are all retained, since a weight is a number of copies.
    ///
    /// # Errors
    /// If no column of `data` varies.
    pub fn screen_data(self, data: &Data, seed: Seed) -> Result<ScreenedData> {
        data.moments().varying()?;
        let mut screened = ScreenedData::from_unscreened(data);
        if data.rows() < MIN_ROW_COUNT {
            return Ok(screened);
        }
        let is_unweighted = data.weights().is_none();

        screened.leave_out_columns(&find_counter_columns(data), ColumnFinding::RowCounter)?;
        if is_unweighted {
            screened.retain_rows(&find_distinct_rows(&screened.data))?;
            screened.screening.copied_row_count = data.rows() - screened.data.rows();
        }
        if screened.screening.copied_row_count > 0 {
            // A counter that was copied with its rows shows only now.
            let counters = find_counter_columns(&screened.data);
            screened.leave_out_columns(&counters, ColumnFinding::RowCounter)?;
        }
        let redundant = columns::find_redundant_columns(&screened.data);
        screened.leave_out_columns(&redundant, ColumnFinding::Redundant)?;
        let binary = columns::find_binary_columns(&screened.data);
        screened.leave_out_columns(&binary, ColumnFinding::Binary)?;
        if is_unweighted {
            screened.remove_gross_outliers(self.min_cluster_size)?;
        }
        screened.dequantise_columns(self.min_grid_step, seed)?;
        Ok(screened)
    }
}
