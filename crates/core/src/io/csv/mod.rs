//! The settings for reading CSV.

mod field;
mod header;
mod layout;
mod number_format;
mod problem;
mod reader;
mod records;
mod rows;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

use self::field::DecimalSeparator;
pub(super) use self::field::is_missing;
pub use self::problem::CsvProblem;
pub use self::reader::read_delimited;
use super::{MissingValuePolicy, TableSettings, open_file};
use crate::{Column, Data, Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Header {
    #[default]
    Text,
    Numeric,
    Absent,
}

/// How a delimited text file is written. `None` is detected.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    separator: Option<u8>,
    encoding: Option<String>,
    skip_lines: Option<usize>,
    header: Header,
    has_units_row: bool,
    unnamed_first_column: bool,
    decimal_separator: Option<DecimalSeparator>,
    has_thousands_separators: bool,
}

impl Dialect {
    /// The dialect for a spreadsheet that is converted to comma-separated UTF-8, and the decimal
    /// separator that its numeric cells must be given. That of its text cells is detected only if no
    /// numeric cell has a fraction.
    pub fn adapt_to_spreadsheet(&self, has_fractions: bool) -> (Self, &'static str) {
        let decimal_separator =
            self.decimal_separator.or(has_fractions.then_some(DecimalSeparator::Point));
        let dialect =
            Self { separator: Some(b','), encoding: None, decimal_separator, ..self.clone() };
        (dialect, if decimal_separator == Some(DecimalSeparator::Comma) { "," } else { "." })
    }
}

/// Settings for reading a delimited text file, plain or gzipped, into [`Data`].
///
/// By default the file has a header, and every column is a feature. The encoding, the separator, the
/// decimal and thousands separators and any title lines are detected; a setting overrides the detection,
/// and an ambiguous file gets an error that names the setting. A byte-order mark, line endings, blank
/// rows, spaces around fields and a last row that is labelled `Total` and holds a column's sum make no
/// difference. A first column with an empty heading holds row names, as R and pandas write them, and so
/// does one headed `Unnamed: 0` or `...1`, as it is once saved again, unless [`columns`](Self::columns)
/// chooses the features.
///
/// ```
/// use sigtest_core::Csv;
///
/// let path = std::env::temp_dir().join("sigtest-csv-example.csv");
/// std::fs::write(&path, "Run 7\nid;mass;kind;w\na;1,5;x;2\nb;2,5;y;1\n")?;
/// let csv = Csv::new().row_names("id").weights("w").ignore(["kind"]);
/// assert_eq!(csv.read(&path)?.values(), [1.5, 2.5]);
/// assert_eq!(csv.read_text(&path, "kind")?, ["x", "y"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("read_csv", "tsv"))]
pub struct Csv {
    dialect: Dialect,
    settings: TableSettings,
}

/// The settings of `csv` that apply to text files, and those that apply to every format.
pub fn split_csv_settings(csv: Csv) -> (Dialect, TableSettings) {
    (csv.dialect, csv.settings)
}

impl Csv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The byte between fields, such as `b'\t'` or `b';'`.
    #[doc(alias("delimiter", "sep"))]
    pub fn separator(mut self, separator: u8) -> Self {
        self.dialect.separator = Some(separator);
        self
    }

    /// The text encoding, by its WHATWG label, such as `"windows-1250"` or `"utf-16le"`.
    pub fn set_encoding(mut self, label: &str) -> Self {
        self.dialect.encoding = Some(label.into());
        self
    }

    /// The number of lines above the header, such as a title. Blank lines do not count.
    pub fn skip_lines(mut self, skip_lines: usize) -> Self {
        self.dialect.skip_lines = Some(skip_lines);
        self
    }

    /// The row below the header holds units or descriptions, and is not read.
    pub fn skip_units_row(mut self) -> Self {
        self.dialect.has_units_row = true;
        self
    }

    /// The first row is data.
    pub fn no_header(mut self) -> Self {
        self.dialect.header = Header::Absent;
        self
    }

    /// The first row is a header although the features' headings are all numbers.
    pub fn numeric_header(mut self) -> Self {
        self.dialect.header = Header::Numeric;
        self
    }

    /// The first column holds row names and the header has no field for it, as R's `write.table`
    /// has it. This is detected unless the names are unquoted numbers.
    pub fn unnamed_first_column(mut self) -> Self {
        self.dialect.unnamed_first_column = true;
        self
    }

    /// Numbers are written as `1,5`.
    pub fn decimal_comma(mut self) -> Self {
        self.dialect.decimal_separator = Some(DecimalSeparator::Comma);
        self
    }

    /// Numbers are written as `1.5`.
    pub fn decimal_point(mut self) -> Self {
        self.dialect.decimal_separator = Some(DecimalSeparator::Point);
        self
    }

    /// Any column may have thousands separators: `1,234` is 1234, and so is `1.234` with a decimal comma.
    pub fn allow_thousands_separators(mut self) -> Self {
        self.dialect.has_thousands_separators = true;
        self
    }

    crate::impl_table_settings!();

    /// Reads the numbers in one pass, so `path` can be a pipe.
    ///
    /// # Errors
    /// If the file cannot be opened, a named column is not in it, or it has a [`CsvProblem`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        let path = path.as_ref();
        self.read_data(&mut open_file(path)?, Some(path))
    }

    /// Reads the numbers from any byte stream, such as standard input, a decompressor or text in memory.
    /// `input` need not be buffered.
    ///
    /// ```
    /// let data = sigtest_core::Csv::new().read_from("a,b\n1,2\n3,4\n".as_bytes())?;
    /// assert_eq!(data.column("b")?, [2.0, 4.0]);
    /// # Ok::<(), sigtest_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if `input` fails, and otherwise as [`read`](Self::read), with the path `<input>`.
    #[doc(alias("from_reader", "stdin"))]
    pub fn read_from(&self, mut input: impl Read) -> Result<Data> {
        self.read_data(&mut input, None)
    }

    /// Reads one column as text, such as known labels, for the rows that [`read`](Self::read) keeps.
    ///
    /// # Errors
    /// If the file is invalid, as for [`read`](Self::read); or if incomplete rows are dropped, and this
    /// column has missing values and is not ignored.
    pub fn read_text(
        &self,
        path: impl AsRef<Path>,
        column: impl Into<Column>,
    ) -> Result<Vec<String>> {
        let path = path.as_ref();
        let settings = TableSettings { labels: vec![column.into()], ..self.settings.clone() };
        let mut table =
            read_delimited(&mut open_file(path)?, Some(path), &self.dialect, &settings)?;
        table.apply_missing_value_policy(settings.missing_value_policy);
        let labels = table.texts.swap_remove(settings.categories.len());
        let features = self.settings.resolve_schema(&table.schema.names, None)?.feature_indices;
        let label_index = table.schema.label_indices[0];
        // `read` would drop the rows in which such a column is missing.
        if settings.missing_value_policy == MissingValuePolicy::DropRows
            && features.contains(&label_index)
            && table.schema.row_name_index != Some(label_index)
            && labels.iter().any(|label| is_missing(label))
        {
            return Err(Error::Unsupported {
                what: "the `column` of `Csv::read_text` has missing values and is also a feature, \
                       so the rows to drop are ambiguous",
                remedy: "exclude it with `Csv::ignore`, for `Csv::read` too",
            });
        }
        Ok(labels)
    }

    fn read_data(&self, input: &mut dyn Read, path: Option<&Path>) -> Result<Data> {
        let builder = read_delimited(input, path, &self.dialect, &self.settings)?;
        Ok(builder.build_table(&self.settings)?.into_data())
    }
}

impl Data {
    /// Reads a delimited text file of numbers under a header. [`Csv`] says what is detected, and has the
    /// settings for any other file.
    ///
    /// # Errors
    /// As [`Csv::read`].
    pub fn from_csv(path: impl AsRef<Path>) -> Result<Self> {
        Csv::new().read(path)
    }
}
