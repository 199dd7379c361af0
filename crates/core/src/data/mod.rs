//! The validated matrix that every method takes.

mod column;
mod convert;
mod jitter;
mod prepare;
mod projection;
pub(crate) mod screening;
mod select;

pub use column::{describe_constant_columns, format_column_label, format_label_list};
pub(crate) use jitter::jitter_ties;
pub use prepare::centre_columns;
pub use projection::{
    check_decomposable, fit_mixture_projection, fit_randomised_projection, get_input_names,
    get_max_mixture_columns, has_mixed_units, set_projection_axes,
};
pub use select::align_columns;
#[cfg(feature = "csv")]
pub(crate) use select::find_column_order;
use std::fmt::Display;
use std::sync::Arc;

use sigtest_report::{Mark, Panel, Plot, Report, Table, number};

pub use self::{column::Column, prepare::Moments, projection::Projection};
use crate::{Error, Result, check};

/// A matrix of finite numbers, one observation in each row, with optional names and row weights.
///
/// It has at least one row and one column. Cloning it does not copy the numbers.
///
/// ```
/// use sigtest_core::Data;
///
/// let x = Data::from_rows([[1.0, 20.0, 0.5], [2.0, 30.0, 1.5]])?
///     .with_column_names(["length", "mass", "weight"])?
///     .weights_from("weight")?;
/// assert_eq!(x.row(1), [2.0, 30.0]);
/// assert_eq!(x.weights(), Some(&[0.5, 1.5][..]));
/// # Ok::<(), sigtest_core::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Data {
    column_count: usize,
    values: Arc<Vec<f64>>,
    column_names: Option<Arc<[String]>>,
    row_names: Option<Arc<[String]>>,
    weights: Option<Arc<[f64]>>,
}

impl Data {
    /// Takes `values` in row-major order.
    ///
    /// # Errors
    /// If there are no rows or no columns, the length is not `row_count × column_count`, or a value is NaN,
    /// infinite or above 1e100 in magnitude.
    pub fn from_row_major(row_count: usize, column_count: usize, values: Vec<f64>) -> Result<Self> {
        if row_count == 0 || column_count == 0 {
            return Err(Error::Empty { rows: row_count, columns: column_count });
        }
        check::length(
            "`values` (rows × columns)",
            row_count.saturating_mul(column_count),
            values.len(),
        )?;
        if let Some(index) = check::find_invalid_index(&values) {
            return Err(Error::BadValue {
                row: index / column_count,
                column: index % column_count,
                value: values[index],
            });
        }
        let values = Arc::new(values);
        Ok(Self { column_count, values, column_names: None, row_names: None, weights: None })
    }

    /// Takes rows of one length.
    ///
    /// # Errors
    /// If the rows differ in length, and as [`from_row_major`](Self::from_row_major).
    pub fn from_rows(rows: impl IntoIterator<Item = impl AsRef<[f64]>>) -> Result<Self> {
        let mut values = Vec::new();
        let mut row_count = 0;
        let mut column_count = None;
        for row in rows {
            let row = row.as_ref();
            let expected = *column_count.get_or_insert(row.len());
            if row.len() != expected {
                return Err(Error::Ragged { row: row_count, expected, found: row.len() });
            }
            values.extend_from_slice(row);
            row_count += 1;
        }
        Self::from_row_major(row_count, column_count.unwrap_or(0), values)
    }

    /// Names the columns.
    ///
    /// # Errors
    /// Unless there is one name for each column.
    pub fn with_column_names(self, names: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        Ok(Self {
            column_names: Some(collect_names(
                "the column names (one for each column)",
                self.column_count,
                names,
            )?),
            ..self
        })
    }

    /// Names the rows.
    ///
    /// # Errors
    /// Unless there is one name for each row.
    pub fn with_row_names(self, names: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        Ok(Self {
            row_names: Some(collect_names("the row names (one for each row)", self.rows(), names)?),
            ..self
        })
    }

    /// Weights the rows. Each method either uses the weights or returns an error.
    ///
    /// # Errors
    /// Unless there is one finite weight for each row, with a positive total.
    #[doc(alias = "sample_weight")]
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        check::length("`weights` (one for each row)", self.rows(), weights.len())?;
        check::finite("`weights`", &weights)?;
        let total: f64 = weights.iter().sum();
        if total <= 1e-100 + 1e-9 * weights.iter().map(|weight| weight.abs()).sum::<f64>() {
            return Err(Error::NoWeight { total });
        }
        Ok(Self { weights: Some(weights.into()), ..self })
    }

    /// Takes a column out of the features and uses it as the row weights.
    ///
    /// # Errors
    /// If there is no such column, and as [`with_weights`](Self::with_weights).
    pub fn weights_from(self, column: impl Into<Column>) -> Result<Self> {
        let column = column.into();
        let weights = self.column(column.clone())?;
        self.drop_columns([column])?.with_weights(weights)
    }

    /// Takes a column of ids out of the features and uses it as the row names.
    ///
    /// # Errors
    /// If there is no such column, or no other.
    pub fn row_names_from(self, column: impl Into<Column>) -> Result<Self> {
        let column = column.into();
        let names = self.column(column.clone())?;
        self.drop_columns([column])?.with_row_names(names)
    }

    /// The same rows with equal weights.
    pub fn without_weights(self) -> Self {
        Self { weights: None, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.column_count
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.column_count
    }

    /// All values in row-major order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row.
    ///
    /// # Panics
    /// Like a slice, if `row_index` is out of range.
    pub fn row(&self, row_index: usize) -> &[f64] {
        &self.values[row_index * self.column_count..][..self.column_count]
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.column_count)
    }

    /// A copy of one column.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn column(&self, column: impl Into<Column>) -> Result<Vec<f64>> {
        let index = match column.into() {
            Column::At(index) if index < self.column_count => index,
            other => Column::create_resolver(&self.column_labels())(&other)?,
        };
        Ok(self.iter_rows().map(|row| row[index]).collect())
    }

    /// The column names, if there are any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    /// The column names, or else `column 0`, `column 1` and so on.
    pub fn column_labels(&self) -> Vec<String> {
        let generate_labels =
            || Vec::from_fn(self.column_count, |index| format_column_label(None, index));
        self.column_names().map_or_else(generate_labels, <[String]>::to_vec)
    }

    /// The row names, if there are any.
    pub fn row_names(&self) -> Option<&[String]> {
        self.row_names.as_deref()
    }

    /// The row weights, if there are any.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// A row's weight, which is 1 without weights.
    pub fn weight(&self, row_index: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row_index])
    }

    /// The sum of the weights, which is the number of rows without them.
    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.rows() as f64, |weights| weights.iter().sum())
    }

    /// Kish's effective number of rows, (Σw)² / Σw².
    #[doc(alias = "effective_sample_size")]
    pub fn effective_rows(&self) -> f64 {
        self.weights().map_or(self.rows() as f64, |weights| {
            let total = self.total_weight();
            weights.iter().map(|weight| (weight / total).powi(2)).sum::<f64>().recip()
        })
    }

    /// The dimensions, and the first 5 rows of the first 8 columns.
    pub fn report(&self) -> Report {
        let header = [String::new()].into_iter().chain(self.column_labels().into_iter().take(8));
        let preview = Table::new(header).with_rows(self.iter_rows().take(5).enumerate().map(
            |(row_index, row)| {
                let name = self
                    .row_names()
                    .map_or_else(|| row_index.to_string(), |names| names[row_index].clone());
                [name].into_iter().chain(row.iter().take(8).map(|&value| number(value)))
            },
        ));
        let weighted = if self.weights.is_some() { " weighted" } else { "" };
        let size = format!("{}{weighted} rows and {} columns.", self.rows(), self.column_count);
        Report::new("Data").say(size).table(preview)
    }

    /// The first two columns against each other, or a single column by row.
    pub fn plot(&self) -> Plot {
        let names = self.column_labels();
        let dots = Mark::Dots(sample_scatter_points(self).map(|(_, point)| point).collect());
        Panel::new("Data", &names[0], names.get(1).map_or("row", String::as_str))
            .draw(0, dots)
            .into()
    }
}

sigtest_report::impl_result_display!(Data);

/// The `names` as text, if their number is `expected`.
pub fn collect_names(
    what: &'static str,
    expected: usize,
    names: impl IntoIterator<Item = impl Display>,
) -> Result<Arc<[String]>> {
    let names: Arc<[String]> = names.into_iter().map(|name| name.to_string()).collect();
    check::length(what, expected, names.len()).map(|()| names)
}

/// Data with these row names and weights, and `column_count` new columns of row-major `values`.
pub fn replace_values(source: &Data, column_count: usize, values: Vec<f64>) -> Result<Data> {
    let data = Data::from_row_major(source.rows(), column_count, values)?;
    Ok(Data { row_names: source.row_names.clone(), weights: source.weights.clone(), ..data })
}

/// Returns an error if the rows have weights. `what` names the method that does not support them.
pub fn require_unweighted(data: &Data, what: &'static str) -> Result<()> {
    let remedy = "to weight all rows equally, call `Data::without_weights`";
    data.weights().map_or(Ok(()), |_| Err(Error::Weighted { what, remedy }))
}

/// Returns an error if a weight is negative, for methods that use frequency weights.
pub fn require_nonnegative_weights(data: &Data) -> Result<()> {
    let negative_index =
        data.weights().and_then(|weights| weights.iter().position(|&weight| weight < 0.0));
    negative_index
        .map_or(Ok(()), |row| Err(Error::NegativeWeight { row, weight: data.weight(row) }))
}

/// These values with the column names of `other`, which has as many columns.
pub fn copy_column_names(data: Data, other: &Data) -> Data {
    Data { column_names: other.column_names.clone(), ..data }
}

/// The index and coordinates of each row that a scatter plot shows.
pub fn sample_scatter_points(data: &Data) -> impl Iterator<Item = (usize, [f64; 2])> {
    Mark::sample(data.rows()).map(|row_index| {
        (
            row_index,
            [
                data.row(row_index)[0],
                data.row(row_index).get(1).copied().unwrap_or(row_index as f64),
            ],
        )
    })
}
