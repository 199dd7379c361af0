//! The error type of the whole library, and its messages.

use std::path::PathBuf;

/// The result of anything in `sigtest` that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every error of the library. Messages name the parameter, its value and the remedy.
///
/// Row and column indices start at 0, and line numbers at 1. `Debug` prints the message too,
/// since that is what `main` and evcxr show.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Error {
    #[error(
        "empty data: expected at least one row and one column, got {rows} rows and {columns} columns"
    )]
    Empty { rows: usize, columns: usize },
    #[error("invalid length of {what}: expected {expected}, got {found}")]
    Length { what: &'static str, expected: usize, found: usize },
    #[error("invalid length of row {row}: expected {expected} values as in row 0, got {found}")]
    Ragged { row: usize, expected: usize, found: usize },
    #[error(
        "invalid value at row {row}, column {column}: expected a finite value of magnitude <= 1e100, \
         got {value:e}; drop that row or column, or rescale it"
    )]
    BadValue { row: usize, column: usize, value: f64 },
    #[error(
        "invalid {what}: expected finite values of magnitude <= 1e100, got {value:e} at index \
         {index}; drop or replace it"
    )]
    BadEntry { what: &'static str, index: usize, value: f64 },
    #[error(
        "invalid count of gene {gene} in cell {cell}: expected a finite value >= 0, got {value}; pass \
         the raw counts"
    )]
    BadCount { cell: usize, gene: usize, value: f32 },
    #[error("invalid {what}: expected {allowed}, got {}", format_value(*.found))]
    Setting { what: &'static str, found: f64, allowed: &'static str },
    #[error("{what} requires at least {needed} rows, got {found}; {remedy}")]
    TooFewRows { what: &'static str, needed: usize, found: usize, remedy: &'static str },
    #[error("{what} is {found:.0}, above the limit of {limit:.0}; {remedy}")]
    TooLarge { what: &'static str, found: f64, limit: f64, remedy: &'static str },
    #[error("no column varies, so there is nothing to fit or test; check the selected columns")]
    NoSpread,
    #[error("there is no column {column}; the available columns are {}", format_names(.available))]
    NoSuchColumn { column: crate::Column, available: Vec<String> },
    #[error("more than one column is named {name:?}; rename one, or select columns by index")]
    DuplicateColumn { name: String },
    #[error(
        "the columns differ (missing: {}; unexpected: {}); keep the shared ones with \
         `Data::select_columns`", format_names(.missing), format_names(.unexpected)
    )]
    DifferentColumns { missing: Vec<String>, unexpected: Vec<String> },
    #[error("invalid {name}: {source}")]
    Variation { name: String, source: Box<Error> },
    #[error(
        "the sidebands in {column:?} (from {} to {}) cannot support the window from {} to {}: \
         {problem}; widen the sidebands or narrow the window",
        format_value(.sideband_range[0]), format_value(.sideband_range[1]),
        format_value(.window_range[0]), format_value(.window_range[1])
    )]
    Sidebands {
        column: String,
        sideband_range: [f64; 2],
        window_range: [f64; 2],
        problem: &'static str,
    },
    #[error(
        "consecutive rows of `{sample}` are autocorrelated in {column:?}, but the test requires \
         independent rows; thin the series or average it in blocks longer than its memory, or \
         shuffle the rows if they are independent and only ordered"
    )]
    Autocorrelated { sample: &'static str, column: String },
    #[error("{what} does not support row weights; {remedy}")]
    Weighted { what: &'static str, remedy: &'static str },
    #[error(
        "invalid weight of row {row}: expected a frequency weight >= 0, got {}; drop the rows with \
         negative weights", format_value(*.weight)
    )]
    NegativeWeight { row: usize, weight: f64 },
    #[error(
        "invalid weights: expected a positive total that does not nearly cancel, got {total:e}"
    )]
    NoWeight { total: f64 },
    #[error(
        "the covariance of component {component} is not symmetric and positive definite; correct it, \
         or raise `Em::floor`"
    )]
    BadCovariance { component: usize },
    #[error("{what} did not converge; standardise the columns and try again")]
    NoConvergence { what: &'static str },
    #[error("{what}; {remedy}")]
    Unsupported { what: &'static str, remedy: &'static str },
    #[error("`alpha` = {} requires at least {needed} draws, got {draws}", format_value(*.alpha))]
    LevelUnreachable { alpha: f64, draws: usize, needed: usize },
    #[error("the computation was cancelled by `Monitor::cancel`")]
    Cancelled,
    #[error("the user-supplied model failed: {0}")]
    Model(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot access {}: {source}", .path.display())]
    File { path: PathBuf, source: std::io::Error },
    #[error("I/O error: {0}")]
    Io(#[from] std::io::Error),
    #[cfg(feature = "csv")]
    #[error("{}, line {line}: {problem}", .path.display())]
    Csv { path: PathBuf, line: u64, problem: crate::CsvProblem },
    #[error("cannot read {}: {problem}", .path.display())]
    Unreadable { path: PathBuf, problem: String },
    #[error("invalid {what}: expected {allowed}, got {found:?}")]
    UnknownName { what: &'static str, found: String, allowed: &'static str },
    #[error("the stored value is damaged: {what}; save it again from its source")]
    Damaged { what: &'static str },
    #[cfg(feature = "serde")]
    #[error("cannot convert the stored value: {0}; check that the type is the one that was saved")]
    Json(#[from] serde_json::Error),
    #[error(
        "the stored value has format version {found}, but this release reads up to version \
         {supported}; upgrade sigtest"
    )]
    FormatVersion { found: u32, supported: u32 },
}

/// The error for a failed eigendecomposition.
pub const EIGENDECOMPOSITION_ERROR: Error = Error::NoConvergence { what: "the eigendecomposition" };

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Formats `value` exactly, with an exponent where decimal notation would be long.
fn format_value(value: f64) -> String {
    if value == 0.0 || (1e-5..1e20).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// The first names in quotes, and the number of the others.
pub fn format_names(names: &[String]) -> String {
    const MAX_NAME_COUNT: usize = 12;
    let quoted: Vec<String> =
        names.iter().take(MAX_NAME_COUNT).map(|name| format!("{name:?}")).collect();
    match names.len() {
        0 => "none".into(),
        1..=MAX_NAME_COUNT => quoted.join(", "),
        name_count => format!("{} and {} more", quoted.join(", "), name_count - MAX_NAME_COUNT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check;

    #[test]
    fn io_error_converts_and_keeps_its_message() {
        let error = Error::from(std::io::Error::other("disk full"));
        assert_eq!(error.to_string(), "I/O error: disk full");
        assert!(std::error::Error::source(&error).is_some());
    }

    #[test]
    fn messages_name_the_parameter_and_its_value() {
        for (value, text) in [(-1.0, "-1"), (0.0, "0"), (-1e-300, "-1e-300"), (f64::NAN, "NaN")] {
            let error = check::setting(false, "`tolerance`", value, "a value > 0").unwrap_err();
            assert_eq!(
                error.to_string(),
                format!("invalid `tolerance`: expected a value > 0, got {text}")
            );
        }
    }
}
