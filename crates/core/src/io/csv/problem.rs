//! The errors of CSV input, and their messages.

/// Why a CSV file could not be read. [`Error::Csv`](crate::Error::Csv) adds the file and the line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum CsvProblem {
    #[error("there are no rows of data; check the file, and `Csv::skip_lines`")]
    NoRows,
    #[error(
        "the file has NUL bytes; read a binary format with `sigtest::io::read_table`, or for UTF-16 \
         without a byte-order mark, call `Csv::set_encoding(\"utf-16le\")`"
    )]
    Encoding,
    #[error("the fields seem to be separated by {found:?}; set `Csv::separator(b{found:?})`")]
    Separator { found: char },
    #[error(
        "the {lines} line(s) above seem to be a title, not the header; set `Csv::skip_lines({lines})`"
    )]
    Title { lines: u64 },
    #[error(
        "the row seems to be a second header; set `Csv::skip_units_row()` if it holds units, or \
         `Csv::skip_lines({lines})` if it holds the column names"
    )]
    SecondHeader { lines: u64 },
    #[error(
        "the features' headings are all numbers; set `Csv::no_header()` if they are data, or \
         `Csv::numeric_header()` if they are names"
    )]
    NumericHeader,
    #[error(
        "the row has one field more than the header, as when R writes row names; set \
         `Csv::unnamed_first_column()`, or if the comma is a decimal comma, `Csv::separator(b';')`"
    )]
    ShortHeader,
    #[error("the row has {found} fields where {expected} were expected; correct or remove it")]
    Ragged { expected: usize, found: usize },
    #[error(
        "column {column} has a value but no heading; name it, or exclude it with `Csv::ignore`"
    )]
    NoHeading { column: usize },
    #[error("a quote on this line is never closed; close or remove it")]
    OpenQuote,
    #[error(
        "column {column:?} holds text ({found:?}); exclude it with `Csv::ignore` or \
         `Csv::ignore_text_columns`, or use it for `Csv::row_names` or `Csv::encode_categories`"
    )]
    TextColumn { column: String, found: String },
    #[error(
        "{found:?} in column {column:?} seems to have a decimal comma; set `Csv::decimal_comma()`"
    )]
    DecimalComma { column: String, found: String },
    #[error(
        "{found:?} in column {column:?} has a comma; if it separates thousands, set \
         `Csv::allow_thousands_separators()`, and if it is a decimal comma, set `Csv::decimal_comma()`"
    )]
    Thousands { column: String, found: String },
    #[error(
        "{found:?} in column {column:?} has a point; if it is a decimal point, set \
         `Csv::decimal_point()`, and if it separates thousands, set \
         `Csv::decimal_comma().allow_thousands_separators()`"
    )]
    AmbiguousPoint { column: String, found: String },
    #[error(
        "{found:?} in column {column:?} is not a finite number of magnitude <= 1e100; correct it, or exclude the column with `Csv::ignore`"
    )]
    NotANumber { column: String, found: String },
    #[error(
        "row {row} has no value in column {column:?}; fill it in, or set \
         `Csv::drop_incomplete_rows()` or `Csv::drop_incomplete_columns()`"
    )]
    Missing { row: usize, column: String },
}

/// A problem at a byte offset in a block.
pub(super) struct LocatedProblem {
    pub(super) offset: usize,
    pub(super) problem: CsvProblem,
}
