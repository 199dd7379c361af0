//! Turns the columns that a reader decoded into [`Data`].

use sigtest_report::{Plot, Report};

use super::csv::is_missing;
use super::{ColumnSchema, MissingValuePolicy, TableSettings};
use crate::data::find_column_order;
use crate::{Column, Data, Result};

/// The numbers of a table, with its label columns and an account of what was left out.
#[derive(Clone)]
pub struct LoadedTable {
    data: Data,
    label_names: Vec<String>,
    labels: Vec<Vec<String>>,
    skipped_columns: Vec<String>,
    dropped_row_count: usize,
}

impl LoadedTable {
    /// The features, with their names and the rows' names and weights.
    pub fn get_data(&self) -> &Data {
        &self.data
    }

    /// The features alone.
    pub fn into_data(self) -> Data {
        self.data
    }

    /// A column that was kept as labels, with one entry for each row that was kept. An index counts
    /// the label columns.
    ///
    /// # Errors
    /// If `column` was not kept as labels.
    pub fn get_labels(&self, column: impl Into<Column>) -> Result<&[String]> {
        Ok(&self.labels[Column::create_resolver(&self.label_names)(&column.into())?])
    }

    /// The columns that were left out because they hold text, dates, lists or missing values.
    pub fn get_skipped_columns(&self) -> &[String] {
        &self.skipped_columns
    }

    /// The number of rows that were dropped for a missing value.
    pub fn get_dropped_row_count(&self) -> usize {
        self.dropped_row_count
    }

    /// A sentence for the skipped columns and one for the dropped rows, if there are any.
    pub fn describe_omissions(&self) -> Vec<String> {
        let columns = (!self.skipped_columns.is_empty()).then(|| {
            let names = crate::error::format_names(&self.skipped_columns);
            format!("Left out for not having one number in each row: {names}.")
        });
        let rows = (self.dropped_row_count > 0)
            .then(|| format!("Rows dropped for a missing value: {}.", self.dropped_row_count));
        columns.into_iter().chain(rows).collect()
    }

    /// The report of the data, and what was left out.
    pub fn report(&self) -> Report {
        self.data.report().say_each(self.describe_omissions())
    }

    /// The plot of the data.
    pub fn plot(&self) -> Plot {
        self.data.plot()
    }
}

sigtest_report::impl_result_display!(LoadedTable);

/// The decoded columns of one or more files.
pub struct TableBuilder {
    /// The roles of the first file's columns.
    pub schema: ColumnSchema,
    /// The number of rows.
    pub row_count: usize,
    /// Row-major, over [`ColumnSchema::iter_numeric_indices`]. NaN is a missing value that the policy
    /// accepts.
    pub values: Vec<f64>,
    /// A column for each of [`ColumnSchema::iter_text_indices`].
    pub texts: Vec<Vec<String>>,
}

impl TableBuilder {
    /// Appends the rows of another file that was read with the same settings. Features are matched by
    /// name, and row names are kept if both files have them.
    pub fn append(&mut self, other: Self) -> Result<()> {
        let [names, other_names] =
            [&self.schema, &other.schema].map(|schema| schema.get_names(&schema.feature_indices));
        if names == other_names {
            self.values.extend(other.values);
        } else {
            let mut order = find_column_order(&other_names, &names)?;
            order.extend(self.schema.weight_index.map(|_| names.len()));
            for row in other.values.chunks_exact(order.len()) {
                self.values.extend(order.iter().map(|&index| row[index]));
            }
        }
        if other.schema.row_name_index.is_none() && self.schema.row_name_index.take().is_some() {
            self.texts.pop();
        }
        self.texts.iter_mut().zip(other.texts).for_each(|(column, more)| column.extend(more));
        self.row_count += other.row_count;
        Ok(())
    }

    /// Applies the missing-value policy, and gives each column its role.
    pub fn build_table(mut self, settings: &TableSettings) -> Result<LoadedTable> {
        let dropped_row_count = self.apply_missing_value_policy(settings.missing_value_policy);
        let feature_count = self.schema.feature_indices.len();
        let weights = self.schema.weight_index.map(|_| {
            let rows = self.values.chunks_exact(feature_count + 1);
            let weights = rows.map(|row| row[feature_count]).collect();
            retain_columns(
                &mut self.values,
                &Vec::from_fn(feature_count + 1, |i| i < feature_count),
            );
            weights
        });
        let Self { schema, row_count, mut values, mut texts } = self;
        let row_names = schema.row_name_index.and_then(|_| texts.pop());
        let labels = texts.split_off(schema.category_indices.len());
        let mut names = schema.get_names(&schema.feature_indices);
        for (levels, &index) in texts.iter().zip(&schema.category_indices) {
            append_indicators(&mut values, &mut names, &schema.names[index], levels)?;
        }

        let mut data = Data::from_row_major(row_count, names.len(), values)?;
        if !schema.has_generated_names || !texts.is_empty() {
            data = data.with_column_names(names)?;
        }
        if let Some(names) = row_names.filter(|names| names.iter().any(|name| !name.is_empty())) {
            data = data.with_row_names(names)?;
        }
        if let Some(weights) = weights {
            data = data.with_weights(weights)?;
        }
        Ok(LoadedTable {
            data: if settings.transpose { data.transpose()? } else { data },
            label_names: schema.get_names(&schema.label_indices),
            labels,
            skipped_columns: schema.get_names(&schema.skipped_indices),
            dropped_row_count,
        })
    }

    /// Drops the incomplete rows or features, and returns the number of rows dropped.
    pub(super) fn apply_missing_value_policy(&mut self, policy: MissingValuePolicy) -> usize {
        let width = self.schema.count_numeric_columns();
        let original_row_count = self.row_count;
        match policy {
            MissingValuePolicy::DropRows if width > 0 => {
                let rows = self.values.chunks_exact(width);
                let is_complete: Vec<bool> =
                    rows.map(|row| !row.iter().any(|value| value.is_nan())).collect();
                self.retain_rows(&is_complete);
            }
            MissingValuePolicy::DropColumns if width > 0 => {
                let mut is_complete = vec![true; width];
                for row in self.values.chunks_exact(width) {
                    is_complete.iter_mut().zip(row).for_each(|(flag, x)| *flag &= !x.is_nan());
                }
                retain_columns(&mut self.values, &is_complete);
                let mut flags = is_complete.iter();
                let features = &mut self.schema.feature_indices;
                let incomplete = features.extract_if(.., |_| flags.next() == Some(&false));
                self.schema.skipped_indices.extend(incomplete);
            }
            _ => {}
        }
        original_row_count - self.row_count
    }

    /// Drops the last row if a feature has the sum of the other rows there.
    pub(super) fn drop_totals_row(&mut self) {
        /// Allows for totals of values that were rounded on export.
        const RELATIVE_TOLERANCE: f64 = 1e-3;
        let width = self.schema.count_numeric_columns();
        if self.row_count < 3 {
            return;
        }
        let (rows, totals) = self.values.split_at(self.values.len() - width);
        let is_total = |(index, total): (usize, &f64)| {
            let column = rows[index..].iter().step_by(width);
            let sum: f64 = column.filter(|value| !value.is_nan()).sum();
            (sum - total).abs() < RELATIVE_TOLERANCE * total.abs()
        };
        if totals.iter().enumerate().any(is_total) {
            self.retain_rows(&Vec::from_fn(self.row_count, |index| index + 1 < self.row_count));
        }
    }

    fn retain_rows(&mut self, is_kept: &[bool]) {
        let width = self.schema.count_numeric_columns();
        self.row_count = 0;
        for index in (0..is_kept.len()).filter(|&index| is_kept[index]) {
            self.values.copy_within(index * width..(index + 1) * width, self.row_count * width);
            self.row_count += 1;
        }
        self.values.truncate(self.row_count * width);
        self.texts.iter_mut().for_each(|column| retain_columns(column, is_kept));
    }
}

/// Keeps the flagged columns of a row-major matrix that has `is_kept.len()` columns.
fn retain_columns<T>(values: &mut Vec<T>, is_kept: &[bool]) {
    let mut flags = is_kept.iter().cycle();
    values.retain(|_| flags.next() == Some(&true));
}

/// Appends a 0/1 column for each distinct entry of `levels` to a row-major matrix.
fn append_indicators(
    values: &mut Vec<f64>,
    names: &mut Vec<String>,
    category_name: &str,
    levels: &[String],
) -> Result<()> {
    let indicators =
        Data::indicators(levels.iter().map(|level| if is_missing(level) { "NA" } else { level }))?;
    let width = names.len();
    let rows = indicators.iter_rows().enumerate();
    *values = rows
        .flat_map(|(index, row)| values[index * width..][..width].iter().chain(row).copied())
        .collect();
    let level_names = indicators.column_labels();
    names.extend(level_names.iter().map(|level| format!("{category_name}={level}")));
    Ok(())
}
