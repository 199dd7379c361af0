//! Determines the separator, the header and the columns' roles from the start of the input.

use super::field::{is_missing, is_numeric, is_text};
use super::header::{
    count_title_records, diagnose_header, find_other_separator, has_placeholder_name,
    is_header_numeric,
};
use super::problem::LocatedProblem;
use super::records::{Record, RecordReader};
use super::{CsvProblem, Dialect, Header};
use crate::Error;
use crate::data::format_column_label;
use crate::io::{ColumnSchema, TableSettings};

const MAX_SAMPLE_RECORD_COUNT: usize = 1000;
/// The detected separators that are accepted. The detector also proposes `/`, `#` and others.
const DETECTABLE_SEPARATORS: &[u8] = b";\t|";

/// The schema of a CSV input, with its first rows.
pub(super) struct Layout {
    pub(super) separator: u8,
    pub(super) schema: ColumnSchema,
    /// Columns without a heading, as a trailing separator creates. Their fields must be empty.
    pub(super) unnamed_indices: Vec<usize>,
    /// The first data rows; at least one.
    pub(super) sample_rows: Vec<Record>,
    /// Whether the header and the first row both seem to have another separator too.
    has_other_separator: bool,
}

pub(super) enum LayoutError {
    Syntax(LocatedProblem),
    Selection(Error),
}

impl From<LocatedProblem> for LayoutError {
    fn from(problem: LocatedProblem) -> Self {
        Self::Syntax(problem)
    }
}

/// The start of an input, and the settings to read it with.
pub(super) struct Sample<'a> {
    pub(super) text: &'a str,
    pub(super) dialect: &'a Dialect,
    pub(super) settings: &'a TableSettings,
}

impl Sample<'_> {
    /// Commas are tried before the detector, which cannot tell a separator from a space in a name.
    pub(super) fn find_layout(&self) -> Result<Layout, LayoutError> {
        let layout = self.find_header(self.dialect.separator.unwrap_or(b','));
        if self.dialect.separator.is_some()
            || layout.as_ref().is_ok_and(|layout| layout.is_valid() && !layout.has_other_separator)
        {
            return layout;
        }
        let separator = self.detect_separator();
        let detected = self.find_header(separator);
        // If neither layout is valid, the likelier separator gives the more useful error.
        let is_comma_likelier = layout.as_ref().is_ok_and(Layout::is_valid)
            || !self.is_in_most_lines(separator)
            || separator == b' ' && self.is_in_most_lines(b',')
            || layout.as_ref().is_ok_and(|layout| {
                layout.schema.names.len() > 1
                    && layout.has_valid_length(&layout.sample_rows[0])
                    && !layout.has_other_separator
            });
        let is_detected_valid = detected
            .as_ref()
            .is_ok_and(|layout| layout.is_valid() && layout.schema.names.len() > 1);
        if is_comma_likelier && !is_detected_valid { layout } else { detected }
    }

    /// The separator other than a comma. Commas are masked, because the detector takes decimal commas for
    /// separators. It proposes a space only reluctantly, so that is the default.
    fn detect_separator(&self) -> u8 {
        let metadata = csv_nose::Sniffer::new().sniff_bytes(self.text.replace(',', ".").as_bytes());
        let separator = metadata.ok().map(|metadata| metadata.dialect.delimiter);
        separator.filter(|byte| DETECTABLE_SEPARATORS.contains(byte)).unwrap_or(b' ')
    }

    fn is_in_most_lines(&self, byte: u8) -> bool {
        let lines = self.text.split(['\r', '\n']).filter(|line| !line.is_empty());
        2 * lines.clone().filter(|line| line.as_bytes().contains(&byte)).count() > lines.count()
    }

    /// The layout with the first record as the header, unless that fails and there is a title.
    fn find_header(&self, separator: u8) -> Result<Layout, LayoutError> {
        let record_count =
            self.dialect.skip_lines.unwrap_or(0).saturating_add(MAX_SAMPLE_RECORD_COUNT);
        let mut records: Vec<Record> =
            RecordReader::new(self.text, separator).take(record_count).collect();
        if separator == b' ' {
            // pandas writes a missing value as an empty field, in a row of the usual length.
            let is_aligned =
                records.iter().any(|record| record.fields.len() != records[0].fields.len())
                    || records
                        .first()
                        .is_some_and(|first| first.fields.iter().skip(1).any(str::is_empty));
            records.iter_mut().filter(|_| is_aligned).for_each(Record::remove_empty_fields);
        }
        let layout = self.build_layout(separator, &records, self.dialect.skip_lines.unwrap_or(0));
        if self.dialect.skip_lines.is_some() || layout.as_ref().is_ok_and(Layout::is_valid) {
            return layout;
        }
        match count_title_records(self.dialect, &records) {
            0 => layout,
            title_record_count => self.build_layout(separator, &records, title_record_count),
        }
    }

    fn build_layout(
        &self,
        separator: u8,
        records: &[Record],
        title_record_count: usize,
    ) -> Result<Layout, LayoutError> {
        let dialect = self.dialect;
        let no_rows = || LocatedProblem { offset: self.text.len(), problem: CsvProblem::NoRows };
        let header = records.get(title_record_count).ok_or_else(no_rows)?;
        if header.fields.as_slice().contains('\0') {
            return Err(header.locate_problem(CsvProblem::Encoding).into());
        }
        let has_header = dialect.header != Header::Absent;
        let mut names: Vec<String> = header.fields.iter().map(|name| name.trim().into()).collect();
        if is_header_numeric(dialect, self.settings, &names) {
            return Err(header.locate_problem(CsvProblem::NumericHeader).into());
        }
        let first_row_index =
            title_record_count + usize::from(has_header) + usize::from(dialect.has_units_row);
        let rows = records.get(first_row_index..).filter(|rows| !rows.is_empty());
        let rows = rows.ok_or_else(no_rows)?;

        if !has_header {
            names = Vec::from_fn(names.len(), |index| format_column_label(None, index));
        } else if separator == b' ' && names[0] == "#" && names.len() > rows[0].fields.len() {
            // NumPy writes its header as a comment.
            names.remove(0);
        } else if dialect.unnamed_first_column || self.has_row_name(separator, &names, &rows[0]) {
            names.insert(0, String::new());
        }
        let layout = self.assign_roles(&names, rows).map(|(schema, unnamed_indices)| Layout {
            separator,
            schema,
            unnamed_indices,
            sample_rows: rows.to_vec(),
            has_other_separator: find_other_separator(separator, [header, &rows[0]]).is_some(),
        });
        // A wrong separator or a title line is the likelier cause of an unknown column or a bad first row.
        let schema = layout.as_ref().ok().map(|layout| &layout.schema);
        if !layout.as_ref().is_ok_and(Layout::is_valid)
            && let Some(problem) =
                diagnose_header(separator, title_record_count, header, rows, schema)
        {
            return Err(rows[0].locate_problem(problem).into());
        }
        layout.map_err(LayoutError::Selection)
    }

    /// Whether `row` has one field more than the header, which is not half of a number.
    fn has_row_name(&self, separator: u8, names: &[String], row: &Record) -> bool {
        row.fields.len() == names.len() + 1
            && !row.fields[names.len()].trim().is_empty()
            && if separator == b',' {
                self.text[row.offset..].starts_with('"')
                    || is_text(&row.fields[0]) && !row.fields[0].contains([';', '\t', '|', ' '])
            } else {
                !names[0].contains(',')
            }
    }

    /// The schema, and the indices of the columns that have no heading.
    fn assign_roles(
        &self,
        names: &[String],
        rows: &[Record],
    ) -> Result<(ColumnSchema, Vec<usize>), Error> {
        let selects_all = self.settings.features.is_none();
        let has_row_labels = names[0].is_empty()
            || selects_all && has_placeholder_name(names)
            || self.dialect.unnamed_first_column;
        let mut schema = self.settings.resolve_schema(names, has_row_labels.then_some(0))?;
        schema.has_generated_names = self.dialect.header == Header::Absent;
        if selects_all && self.settings.ignores_text_columns {
            schema.skipped_indices = schema.remove_features(|index| is_text_column(rows, index));
        }
        let unnamed_indices = schema.remove_features(|index| names[index].is_empty());
        Ok((schema, unnamed_indices))
    }
}

impl Layout {
    /// Whether the first row has the header's shape, and no text in a numeric column.
    fn is_valid(&self) -> bool {
        let (schema, fields) = (&self.schema, &self.sample_rows[0].fields);
        self.has_valid_length(&self.sample_rows[0])
            && (schema.count_numeric_columns() > 0 || schema.skipped_indices.is_empty())
            && schema.iter_numeric_indices().all(|index| !is_text(&fields[index]))
            && self.unnamed_indices.iter().all(|&index| fields.get(index).is_none_or(is_missing))
    }

    /// Whether `record` has a field for each named column, and no value beyond the header.
    pub(super) fn has_valid_length(&self, Record { fields, .. }: &Record) -> bool {
        let column_count = self.schema.names.len();
        fields.len() == column_count
            || (fields.len()..column_count).all(|index| self.unnamed_indices.contains(&index))
                && fields.iter().skip(column_count).all(|field| field.trim().is_empty())
    }
}

/// Whether the column has text and no number in `rows`.
pub(super) fn is_text_column(rows: &[Record], index: usize) -> bool {
    let iter_fields = || rows.iter().filter_map(|row| row.fields.get(index));
    !iter_fields().any(is_numeric) && iter_fields().any(is_text)
}
