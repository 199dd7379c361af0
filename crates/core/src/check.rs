//! The argument checks that methods share. `what` names the parameter in the error message.

use crate::{Error, Result};

/// Larger values would overflow once squared and summed.
#[doc(hidden)]
pub const MAX_MAGNITUDE: f64 = 1e100;

/// Checks a condition on a setting.
///
/// # Errors
/// [`Error::Setting`] unless `is_valid`.
pub fn setting(
    is_valid: bool,
    what: &'static str,
    actual: f64,
    allowed: &'static str,
) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::Setting { what, found: actual, allowed }) }
}

/// Checks a significance level or a fraction.
///
/// # Errors
/// [`Error::Setting`] unless 0 < `value` < 1.
pub fn share(what: &'static str, value: f64) -> Result<()> {
    setting(value > 0.0 && value < 1.0, what, value, "a value strictly between 0 and 1")
}

/// Checks that a count lies in `1..=limit`.
///
/// # Errors
/// [`Error::Setting`] if `value` is 0, and [`Error::TooLarge`] if it is above `limit`.
pub fn count(what: &'static str, value: usize, limit: usize) -> Result<()> {
    setting(value > 0, what, 0.0, "a value >= 1")?;
    size(what, value as f64, limit as f64, "use a smaller value")
}

/// Checks a size against its limit.
///
/// # Errors
/// [`Error::TooLarge`] unless `actual` <= `limit`.
pub fn size(what: &'static str, actual: f64, limit: f64, remedy: &'static str) -> Result<()> {
    if actual <= limit {
        Ok(())
    } else {
        Err(Error::TooLarge { what, found: actual, limit, remedy })
    }
}

/// Checks the length of a list.
///
/// # Errors
/// [`Error::Length`] unless `actual` equals `expected`.
pub fn length(what: &'static str, expected: usize, actual: usize) -> Result<()> {
    if expected == actual { Ok(()) } else { Err(Error::Length { what, expected, found: actual }) }
}

/// Checks that there are enough rows.
///
/// # Errors
/// [`Error::TooFewRows`] if `row_count` is below `min_row_count`.
pub fn rows(what: &'static str, min_row_count: usize, row_count: usize) -> Result<()> {
    if row_count < min_row_count {
        return Err(Error::TooFewRows {
            what,
            needed: min_row_count,
            found: row_count,
            remedy: "add rows",
        });
    }
    Ok(())
}

/// Checks that every value is finite and of magnitude <= 1e100.
///
/// # Errors
/// [`Error::BadEntry`] for the first value that is not.
pub fn finite(what: &'static str, values: &[f64]) -> Result<()> {
    match find_invalid_index(values) {
        Some(index) => Err(Error::BadEntry { what, index, value: values[index] }),
        None => Ok(()),
    }
}

/// The index of the first value that is NaN or above [`MAX_MAGNITUDE`] in magnitude.
pub(crate) fn find_invalid_index(values: &[f64]) -> Option<usize> {
    values.iter().position(|value| value.is_nan() || value.abs() > MAX_MAGNITUDE)
}
