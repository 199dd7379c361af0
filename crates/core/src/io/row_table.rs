//! Results with one value for each row, and data, as CSV.

use std::fmt::{self, Display};
use std::path::Path;

use sigtest_report::{Table, save_csv_records};

use crate::{Data, Error, Result, check};

/// Columns of results beside the row names of the [`Data`] that they describe.
///
/// ```
/// use sigtest_core::Data;
///
/// let x = Data::from_rows([[1.0], [9.0]])?.with_row_names(["ann", "=bob"])?;
/// let path = std::env::temp_dir().join("sigtest-row-table-example.csv");
/// x.create_row_table().add_column("cluster", [0, 1])?.add_column("score", [0.5, -2.0])?.save_csv(&path)?;
/// assert_eq!(std::fs::read_to_string(path)?, ",cluster,score\nann,0,0.5\n'=bob,1,-2\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RowTable {
    row_count: usize,
    header: Vec<String>,
    columns: Vec<Vec<String>>,
}

impl RowTable {
    /// Adds a column, such as labels or scores. Numbers keep their full precision.
    ///
    /// # Errors
    /// Unless there is one value for each row.
    pub fn add_column(
        mut self,
        name: impl Display,
        values: impl IntoIterator<Item = impl Display>,
    ) -> Result<Self> {
        let column: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        check::length("`values` (one for each row)", self.row_count, column.len())?;
        self.header.push(name.to_string());
        self.columns.push(column);
        Ok(self)
    }

    /// Adds every column of `data`, such as principal components.
    ///
    /// # Errors
    /// If `data` has another number of rows.
    pub fn add_columns(self, data: &Data) -> Result<Self> {
        data.column_labels().iter().enumerate().try_fold(self, |table, (index, name)| {
            table.add_column(name, data.iter_rows().map(|row| row[index]))
        })
    }

    /// Writes the table as [`Table::save_csv`] does. The row names have an empty heading.
    ///
    /// # Errors
    /// If the file or its directory is not writable.
    #[doc(alias("to_csv", "write_csv"))]
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        save_records(path.as_ref(), &self.header, self.iter_rows())
    }

    /// Shows the first rows in an evcxr notebook.
    pub fn evcxr_display(&self) {
        self.build_table().evcxr_display();
    }

    fn iter_rows(&self) -> impl Iterator<Item = impl Iterator<Item = &String>> {
        (0..self.row_count).map(|index| self.columns.iter().map(move |column| &column[index]))
    }

    fn build_table(&self) -> Table {
        Table::new(&self.header).with_rows(self.iter_rows())
    }
}

impl Display for RowTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.build_table().fmt(f)
    }
}

impl Data {
    /// A table of the row names, or else the row indices, to which results can be added.
    pub fn create_row_table(&self) -> RowTable {
        let generate_names = || Vec::from_fn(self.rows(), |index| index.to_string());
        let names = self.row_names().map_or_else(generate_names, <[String]>::to_vec);
        RowTable { row_count: self.rows(), header: vec![String::new()], columns: vec![names] }
    }

    /// Writes the row names if there are any, the values exactly, and any weights in a last column named
    /// `weight`, as [`Table::save_csv`] does.
    ///
    /// # Errors
    /// If the file or its directory is not writable.
    #[doc(alias("to_csv", "write_csv"))]
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut header = Vec::from_iter(self.row_names().map(|_| String::new()));
        header.extend(self.column_labels());
        header.extend(self.weights().map(|_| "weight".to_owned()));
        let rows = self.iter_rows().enumerate().map(|(index, row)| {
            let name = self.row_names().map(|names| names[index].clone());
            let numbers = row.iter().chain(self.weights().map(|weights| &weights[index]));
            name.into_iter().chain(numbers.map(|value| format!("{value:?}")))
        });
        save_records(path.as_ref(), &header, rows)
    }
}

fn save_records(
    path: &Path,
    header: &[String],
    rows: impl Iterator<Item = impl Iterator<Item = impl AsRef<str>>>,
) -> Result<()> {
    save_csv_records(path, header, rows).map_err(|source| Error::File { path: path.into(), source })
}
