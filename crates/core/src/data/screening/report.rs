//! The record of a screening, and its sentences in a report.

use crate::Projection;
use crate::data::{describe_constant_columns, format_label_list};

/// Why a column was not used as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ColumnFinding {
    /// Left out: it holds distinct, nearly consecutive integers.
    RowCounter,
    /// Left out: it is a monotone function of another column, such as a rounded copy.
    Redundant,
    /// Left out: it has two values, which would divide any rows into two groups.
    Binary,
    /// Used with its ties spread at random, since it holds counts, scores or rounded values.
    Discrete,
}

impl ColumnFinding {
    const ALL: [Self; 4] = [Self::RowCounter, Self::Redundant, Self::Binary, Self::Discrete];

    fn get_description(self) -> &'static str {
        match self {
            Self::RowCounter => "Left out as a row counter",
            Self::Redundant => "Left out as a function of another column",
            Self::Binary => "Left out for having only two values",
            Self::Discrete => "Discrete or rounded, so ties were spread at random",
        }
    }
}

/// A column that was not used as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct ScreenedColumn {
    /// Its index in the caller's data.
    pub column: usize,
    /// Its name.
    pub name: String,
    /// What was found.
    pub finding: ColumnFinding,
}

/// The rows and columns that a cluster method did not use as they are.
///
/// Every row is still labelled, and indices are those of the caller's data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Screening {
    /// The indices of the gross outliers, in increasing order. They were left out of the fit.
    pub outlier_rows: Vec<usize>,
    /// The row name of each outlier, or else its index.
    pub outlier_names: Vec<String>,
    /// The number of rows that copy an earlier row and were counted once.
    pub copied_row_count: usize,
    /// The columns that were left out or dequantised.
    pub columns: Vec<ScreenedColumn>,
}

impl Screening {
    /// One sentence for each kind of finding.
    pub fn list_notes(&self) -> Vec<String> {
        let outliers = format_label_list(self.outlier_names.iter().cloned())
            .map(|list| format!("Rows left out of the fit as outliers: {list}."));
        let copies = (self.copied_row_count > 0).then(|| {
            format!("{} row(s) copy an earlier row and were counted once.", self.copied_row_count)
        });
        let columns = ColumnFinding::ALL.into_iter().filter_map(|finding| {
            let matching = self.columns.iter().filter(|column| column.finding == finding);
            let list = format_label_list(matching.map(|column| column.name.clone()))?;
            Some(format!("{}: {list}.", finding.get_description()))
        });
        outliers.into_iter().chain(copies).chain(columns).collect()
    }

    pub(super) fn add_outlier(&mut self, row: usize, name: Option<&str>) {
        let index = self.outlier_rows.partition_point(|&other| other < row);
        self.outlier_rows.insert(index, row);
        self.outlier_names.insert(index, name.map_or_else(|| row.to_string(), String::from));
    }
}

/// The sentences on `screening`, and on those of a model's `left_out_columns` that were constant before it.
pub fn describe_screening(
    screening: &Screening,
    column_names: Option<&[String]>,
    mut left_out_columns: Vec<usize>,
) -> Vec<String> {
    left_out_columns.retain(|&index| screening.columns.iter().all(|other| other.column != index));
    let mut notes = screening.list_notes();
    notes.extend(describe_constant_columns(column_names, &left_out_columns));
    notes
}

/// The sentences on `screening` and on a `projection` that was fitted after it.
pub fn describe_preparation(screening: &Screening, projection: &Projection) -> Vec<String> {
    let mut notes =
        describe_screening(screening, projection.column_names.as_deref(), projection.left_out());
    notes.extend(projection.describe_axes());
    notes
}
