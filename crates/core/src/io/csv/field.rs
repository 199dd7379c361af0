//! Parses and classifies single fields.

use crate::check;

const MISSING_VALUE_MARKERS: [&str; 8] = ["", "na", "<na>", "n/a", "#n/a", "nan", "none", "null"];
/// The thousands separators that are never a decimal separator: no-break spaces and apostrophes.
const UNAMBIGUOUS_GROUP_SEPARATORS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// The number of characters of an invalid field that an error quotes.
const MAX_QUOTED_LENGTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalSeparator {
    Point,
    Comma,
}

impl DecimalSeparator {
    /// The value of `field`, if it is a finite number of magnitude <= 1e100, a percentage or a Boolean.
    /// A number that has another value with the other decimal separator, as `1,234` has, is read as
    /// thousands only if `allows_thousands`.
    pub(super) fn parse_number(self, field: &str, allows_thousands: bool) -> Option<f64> {
        let field = field.trim();
        let value = self.parse_plain(field).or_else(|| {
            if is_missing(field) {
                return None;
            }
            match &*field.to_lowercase().replace('−', "-") {
                "true" => Some(1.0),
                "false" => Some(0.0),
                text if let Some(percentage) = text.strip_suffix('%') => {
                    self.parse_plain(&format!("{}e-2", percentage.trim_end()))
                }
                text => {
                    self.parse_plain(text).or_else(|| self.parse_grouped(text, allows_thousands))
                }
            }
        })?;
        (value.abs() <= check::MAX_MAGNITUDE).then_some(value)
    }

    /// The value of a field that has only a sign, digits, this separator and an exponent.
    pub(super) fn parse_plain(self, field: &str) -> Option<f64> {
        match self {
            Self::Point => field.parse().ok(),
            Self::Comma if field.contains('.') => None,
            Self::Comma => field.replace(',', ".").parse().ok(),
        }
    }

    fn parse_grouped(self, field: &str, allows_thousands: bool) -> Option<f64> {
        let [decimal, thousands] = if self == Self::Point { ['.', ','] } else { [',', '.'] };
        let is_separator = |c| c == thousands || UNAMBIGUOUS_GROUP_SEPARATORS.contains(&c);
        let integer_part = field.trim_start_matches(['-', '+']).split(decimal).next()?;
        let (first, rest) = integer_part.split_once(is_separator)?;
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(is_separator).all(|group| group.len() == 3 && is_digits(group));
        let is_ambiguous = rest.len() == 3 && field.contains(thousands) && !field.contains(decimal);
        if !is_grouped || is_ambiguous && !allows_thousands {
            return None;
        }
        self.parse_plain(&field.replacen(is_separator, "", rest.split(is_separator).count()))
    }

    pub(super) fn get_other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

pub(in crate::io) fn is_missing(field: &str) -> bool {
    MISSING_VALUE_MARKERS.iter().any(|marker| field.trim().eq_ignore_ascii_case(marker))
}

/// Whether `field` is a number of any magnitude, with either decimal separator.
pub(super) fn is_numeric(field: &str) -> bool {
    let is_number = |separator: DecimalSeparator| separator.parse_number(field, true).is_some();
    field.trim().parse::<f64>().is_ok_and(|value| !value.is_nan())
        || is_number(DecimalSeparator::Point)
        || is_number(DecimalSeparator::Comma)
}

/// Whether `field` is neither a number nor missing.
pub(super) fn is_text(field: &str) -> bool {
    !is_missing(field) && !is_numeric(field)
}

/// The start of `field`, for an error message.
pub(super) fn abbreviate_field(field: &str) -> String {
    field.trim().chars().take(MAX_QUOTED_LENGTH).collect()
}
