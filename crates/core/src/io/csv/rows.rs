//! Validates and parses the data rows of one block.

use super::CsvProblem;
use super::field::{DecimalSeparator, abbreviate_field, is_missing, is_numeric};
use super::layout::{Layout, is_text_column};
use super::number_format::NumberFormat;
use super::problem::LocatedProblem;
use super::records::{Record, RecordReader};
use crate::check;
use crate::io::TableSettings;

/// The rows of one block, arranged as in a `TableBuilder`.
pub(super) struct Rows {
    pub(super) row_count: usize,
    pub(super) values: Vec<f64>,
    pub(super) texts: Vec<Vec<String>>,
}

pub(super) struct RowParser<'a> {
    layout: &'a Layout,
    format: NumberFormat,
    settings: &'a TableSettings,
    numeric_indices: Vec<usize>,
    text_indices: Vec<usize>,
    /// For each source column.
    is_numeric: Vec<bool>,
}

impl<'a> RowParser<'a> {
    pub(super) fn new(
        layout: &'a Layout,
        format: NumberFormat,
        settings: &'a TableSettings,
    ) -> Self {
        let numeric_indices: Vec<usize> = layout.schema.iter_numeric_indices().collect();
        let mut is_numeric = vec![false; layout.schema.names.len()];
        numeric_indices.iter().for_each(|&index| is_numeric[index] = true);
        let text_indices = layout.schema.iter_text_indices().collect();
        Self { layout, format, settings, numeric_indices, text_indices, is_numeric }
    }

    /// The row index in a [`CsvProblem::Missing`] counts from the start of `text`.
    pub(super) fn parse_rows(&self, text: &str) -> Result<Rows, LocatedProblem> {
        self.parse_plain_rows(text).map_or_else(|| self.parse_any_rows(text), Ok)
    }

    pub(super) fn create_rows(&self) -> Rows {
        Rows { row_count: 0, values: Vec::new(), texts: vec![Vec::new(); self.text_indices.len()] }
    }

    /// The fast path, which finds the end of a number by parsing it. Returns `None` unless every row is
    /// complete, and has only plain numbers and text without escaped quotes.
    pub(super) fn parse_plain_rows(&self, text: &str) -> Option<Rows> {
        let separator = self.layout.separator;
        if self.numeric_indices.is_empty() || separator.is_ascii_alphanumeric() {
            return None;
        }
        let swapped: Vec<u8>;
        let bytes = match (self.format.decimal_separator, separator) {
            (_, b'.' | b'+' | b'-') | (DecimalSeparator::Comma, b',') => return None,
            (DecimalSeparator::Point, _) => text.as_bytes(),
            (DecimalSeparator::Comma, _) => {
                swapped = text.bytes().map(swap_point_and_comma).collect();
                &swapped
            }
        };
        let column_count = self.is_numeric.len();
        let (mut numbers, mut spans) = (vec![0.0; column_count], vec![0..0; column_count]);
        let mut rows = self.create_rows();
        let mut offset = 0;
        loop {
            offset += bytes[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            if offset == bytes.len() {
                break;
            }
            for (index, &is_numeric) in self.is_numeric.iter().enumerate() {
                if index > 0 {
                    bytes.get(offset).filter(|&&byte| byte == separator)?;
                    offset += 1;
                }
                if is_numeric {
                    let (value, length) = fast_float2::parse_partial(&bytes[offset..]).ok()?;
                    numbers[index] = value;
                    offset += length;
                } else {
                    (spans[index], offset) = find_plain_field(bytes, offset, separator)?;
                }
            }
            if !matches!(bytes.get(offset), None | Some(b'\r' | b'\n'))
                || self.layout.unnamed_indices.iter().any(|&index| !spans[index].is_empty())
            {
                return None;
            }
            rows.values.extend(self.numeric_indices.iter().map(|&index| numbers[index]));
            for (column, &index) in rows.texts.iter_mut().zip(&self.text_indices) {
                if self.is_numeric[index] {
                    return None;
                }
                column.push(text[spans[index].clone()].trim().to_owned());
            }
            rows.row_count += 1;
        }
        let is_valid = check::find_invalid_index(&rows.values).is_none()
            && !rows.values.iter().any(|&value| self.settings.is_sentinel(value));
        is_valid.then_some(rows)
    }

    pub(super) fn parse_any_rows(&self, text: &str) -> Result<Rows, LocatedProblem> {
        let mut reader = RecordReader::new(text, self.layout.separator);
        let (mut rows, mut record) = (self.create_rows(), Record::default());
        while reader.read_record(&mut record) {
            if self.layout.separator == b' ' && record.fields.len() != self.is_numeric.len() {
                record.remove_empty_fields();
            }
            self.push_row(&record, &mut rows).map_err(|problem| record.locate_problem(problem))?;
        }
        Ok(rows)
    }

    fn push_row(&self, record: &Record, rows: &mut Rows) -> Result<(), CsvProblem> {
        let (schema, fields) = (&self.layout.schema, &record.fields);
        if !self.layout.has_valid_length(record) {
            let (expected, found) = (schema.names.len(), fields.len());
            let is_long = |row: &Record| row.fields.len() == expected + 1;
            return Err(if is_long(record) && is_long(&self.layout.sample_rows[0]) {
                CsvProblem::ShortHeader
            } else {
                CsvProblem::Ragged { expected, found }
            });
        }
        let has_value = |&&index: &&usize| fields.get(index).is_some_and(|f| !f.trim().is_empty());
        if let Some(&column) = self.layout.unnamed_indices.iter().find(has_value) {
            return Err(CsvProblem::NoHeading { column });
        }
        let mut rejected_index = None;
        for &index in &self.numeric_indices {
            let NumberFormat { decimal_separator, allows_thousands } = &self.format;
            let value =
                match decimal_separator.parse_number(&fields[index], allows_thousands[index]) {
                    Some(value) if !self.settings.is_sentinel(value) => value,
                    None if !is_missing(&fields[index]) => {
                        return Err(self.diagnose_field(&fields[index], index));
                    }
                    _ => {
                        if self.settings.rejects_missing_value(schema.weight_index == Some(index)) {
                            rejected_index.get_or_insert(index);
                        }
                        f64::NAN
                    }
                };
            rows.values.push(value);
        }
        if let Some(index) = rejected_index {
            return Err(CsvProblem::Missing {
                row: rows.row_count,
                column: schema.names[index].clone(),
            });
        }
        for (column, &index) in rows.texts.iter_mut().zip(&self.text_indices) {
            column.push(fields[index].trim().to_owned());
        }
        rows.row_count += 1;
        Ok(())
    }

    /// The problem with a field that is neither a valid number nor missing.
    #[cold]
    fn diagnose_field(&self, field: &str, index: usize) -> CsvProblem {
        let (column, found) = (self.layout.schema.names[index].clone(), abbreviate_field(field));
        let decimal_separator = self.format.decimal_separator;
        let is_number = |separator: DecimalSeparator| separator.parse_number(field, true).is_some();
        match (
            decimal_separator,
            is_number(DecimalSeparator::Point),
            is_number(DecimalSeparator::Comma),
        ) {
            (DecimalSeparator::Point, true, _) => CsvProblem::Thousands { column, found },
            (DecimalSeparator::Point, _, true) => CsvProblem::DecimalComma { column, found },
            (DecimalSeparator::Comma, true, _) => CsvProblem::AmbiguousPoint { column, found },
            _ if !is_numeric(field) && is_text_column(&self.layout.sample_rows, index) => {
                CsvProblem::TextColumn { column, found }
            }
            _ => CsvProblem::NotANumber { column, found },
        }
    }
}

fn swap_point_and_comma(byte: u8) -> u8 {
    match byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    }
}

/// The span of the content of the field at `start`, and the offset after the field.
fn find_plain_field(
    bytes: &[u8],
    start: usize,
    separator: u8,
) -> Option<(std::ops::Range<usize>, usize)> {
    let rest = &bytes[start..];
    if let [b'"', content @ ..] = rest {
        let end = start + 1 + memchr::memchr(b'"', content)?;
        return Some((start + 1..end, end + 1));
    }
    let end = start + memchr::memchr3(separator, b'\r', b'\n', rest).unwrap_or(rest.len());
    Some((start..end, end))
}
