//! Finds the header below any title, and diagnoses a header that does not fit the settings.

use csv::StringRecord;

use super::field::{DecimalSeparator, is_missing, is_numeric, is_text};
use super::records::Record;
use super::{CsvProblem, Dialect, Header};
use crate::Column;
use crate::io::{ColumnSchema, TableSettings};

const COMMON_SEPARATORS: &[u8] = b"\t;,|";
const MAX_TITLE_RECORD_COUNT: usize = 100;

/// The names that pandas and readr generate for the first two columns if they have no heading. The
/// first without the second marks row numbers that were read and saved again.
const PLACEHOLDER_NAMES: [[&str; 2]; 2] = [["Unnamed: 0", "Unnamed: 1"], ["...1", "...2"]];

/// The number of records above the header: the last record of text that has numbers below it, and above
/// it only comments and records of another shape. Without a header, it is the number of comments.
pub(super) fn count_title_records(dialect: &Dialect, records: &[Record]) -> usize {
    let is_comment = |record: &Record| record.fields[0].starts_with('#');
    if dialect.header == Header::Absent {
        return records.iter().take_while(|record| is_comment(record)).count();
    }
    let has_number = |record: &Record| record.fields.iter().any(is_numeric);
    let is_header = |&index: &usize| {
        let header = &records[index];
        let is_title = |Record { fields, .. }: &Record| {
            let value_count = count_values(fields);
            (value_count < count_values(&header.fields) || fields.len() != header.fields.len())
                && (value_count == 1 || !is_numeric(&fields[0]))
        };
        !has_number(header)
            && records.get(index + 1 + usize::from(dialect.has_units_row)).is_some_and(has_number)
            && records[..index].iter().all(|record| is_comment(record) || is_title(record))
    };
    (0..records.len().min(MAX_TITLE_RECORD_COUNT)).rfind(is_header).unwrap_or(0)
}

fn count_values(fields: &StringRecord) -> usize {
    fields.iter().filter(|field| !is_missing(field)).count()
}

/// Whether the first column has the name that a program gave to row numbers.
pub(super) fn has_placeholder_name(names: &[String]) -> bool {
    PLACEHOLDER_NAMES
        .iter()
        .any(|[first, second]| names[0] == *first && names.get(1).is_none_or(|name| name != second))
}

/// Whether the features' headings are all numbers, so that the first row is probably data. pandas
/// numbers its columns, but then leaves the first heading empty.
pub(super) fn is_header_numeric(
    dialect: &Dialect,
    settings: &TableSettings,
    headings: &[String],
) -> bool {
    if dialect.header != Header::Text || headings[0].is_empty() {
        return false;
    }
    let selects_by_name = settings.iter_columns().any(|column| matches!(column, Column::Named(_)));
    let is_feature = |&heading_index: &usize| {
        let column = Column::At(heading_index + usize::from(dialect.unnamed_first_column));
        selects_by_name
            || !settings.iter_non_features().any(|excluded| *excluded == column)
                && settings.features.as_ref().is_none_or(|features| features.contains(&column))
    };
    let is_number = |heading: &String| {
        let separators = [DecimalSeparator::Point, DecimalSeparator::Comma];
        separators
            .iter()
            .any(|separator| separator.parse_plain(heading).is_some_and(f64::is_finite))
    };
    let mut feature_headings = (0..headings.len())
        .filter(is_feature)
        .map(|index| &headings[index])
        .filter(|heading| !is_missing(heading))
        .peekable();
    feature_headings.peek().is_some() && feature_headings.all(is_number)
}

/// A common separator other than `separator` that both records have inside their fields.
pub(super) fn find_other_separator(separator: u8, records: [&Record; 2]) -> Option<char> {
    let is_in_both =
        |byte: &u8| records.iter().all(|record| record.fields.as_slice().as_bytes().contains(byte));
    COMMON_SEPARATORS
        .iter()
        .copied()
        .find(|byte| *byte != separator && is_in_both(byte))
        .map(char::from)
}

/// Detects a wrong separator, a title that was read as the header, or a second header.
pub(super) fn diagnose_header(
    separator: u8,
    title_record_count: usize,
    header: &Record,
    rows: &[Record],
    schema: Option<&ColumnSchema>,
) -> Option<CsvProblem> {
    if header.fields.len() == 1
        && let Some(found) = find_other_separator(separator, [header, &rows[0]])
    {
        return Some(CsvProblem::Separator { found });
    }
    let first_row = &rows[0].fields;
    if first_row.iter().any(is_numeric) {
        return None;
    }
    let lines = title_record_count as u64 + 1;
    let value_count = count_values(first_row);
    if value_count > count_values(&header.fields) || (value_count == 1 && header.fields.len() == 1)
    {
        return Some(CsvProblem::Title { lines });
    }
    let second_row = &rows.get(1)?.fields;
    let is_heading = |index: usize| {
        first_row.get(index).is_some_and(is_text) && second_row.get(index).is_some_and(is_numeric)
    };
    let has_headings = match schema {
        Some(schema) => schema.iter_numeric_indices().any(is_heading),
        None => (0..first_row.len()).any(is_heading),
    };
    has_headings.then_some(CsvProblem::SecondHeader { lines })
}
