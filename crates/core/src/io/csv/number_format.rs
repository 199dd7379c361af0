//! Infers the decimal and thousands separators from the first rows.

use super::field::{DecimalSeparator, abbreviate_field};
use super::problem::LocatedProblem;
use super::records::Record;
use super::{CsvProblem, Dialect};
use crate::io::ColumnSchema;

pub(super) struct NumberFormat {
    pub(super) decimal_separator: DecimalSeparator,
    /// For each source column, whether a number such as `1,234` has a thousands separator.
    pub(super) allows_thousands: Vec<bool>,
}

impl NumberFormat {
    /// Only numbers that are valid with one decimal separator and not with the other are evidence.
    pub(super) fn infer_format(
        dialect: &Dialect,
        separator: u8,
        schema: &ColumnSchema,
        rows: &[Record],
    ) -> Result<Self, LocatedProblem> {
        // The fields that have a point or a comma, with their rows.
        let iter_fields = |index: usize| {
            let fields =
                rows.iter().filter_map(move |row| Some((row, row.fields.get(index)?.trim())));
            fields.filter(|(_, field)| field.contains(['.', ',']))
        };
        let iter_evidence = |index: usize, decimal: DecimalSeparator| {
            iter_fields(index).map(|(_, field)| field).filter(move |field| {
                decimal.parse_number(field, true).is_some()
                    && decimal.get_other().parse_number(field, true).is_none()
            })
        };
        let has_evidence = |decimal| {
            schema
                .iter_numeric_indices()
                .any(|index| iter_evidence(index, decimal).next().is_some())
        };
        let inferred = [DecimalSeparator::Point, DecimalSeparator::Comma]
            .into_iter()
            .find(|&decimal| has_evidence(decimal));

        // Files with semicolons come mostly from locales in which 1.234 is an integer.
        if dialect.decimal_separator.or(inferred).is_none()
            && dialect.separator.is_none()
            && separator == b';'
            && let Some((index, (row, field))) = schema.iter_numeric_indices().find_map(|index| {
                Some(index).zip(iter_fields(index).find(|(_, field)| field.parse::<f64>().is_ok()))
            })
        {
            let (column, found) = (schema.names[index].clone(), abbreviate_field(field));
            return Err(row.locate_problem(CsvProblem::AmbiguousPoint { column, found }));
        }

        let decimal_separator =
            dialect.decimal_separator.or(inferred).unwrap_or(DecimalSeparator::Point);
        let mut allows_thousands = vec![dialect.has_thousands_separators; schema.names.len()];
        if inferred == Some(decimal_separator) {
            // Among plain fractions such as 1.5, the field 1,234 is likelier a mistyped fraction.
            for index in schema.iter_numeric_indices() {
                let mut evidence = iter_evidence(index, decimal_separator).peekable();
                allows_thousands[index] |= evidence.peek().is_none()
                    || evidence.any(|field| field.contains('.') && field.contains(','));
            }
        }
        Ok(Self { decimal_separator, allows_thousands })
    }
}
