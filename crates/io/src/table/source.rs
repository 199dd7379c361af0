//! Reads the chosen columns of any format that declares its columns' types.

use std::collections::HashMap;

use rayon::prelude::*;
use sigtest_core::Column;
use sigtest_core::check::MAX_MAGNITUDE;
use sigtest_core::internal::{ColumnSchema, TableBuilder, TableSettings, format_names};

use crate::error::{ReadResult, reject_request};

/// The number of values that are decoded before they are transposed, so that they stay in the cache.
const BATCH_VALUE_COUNT: usize = 1 << 18;
const MIN_BATCH_ROW_COUNT: usize = 256;
/// The number of values that one task transposes or validates.
const TILE_VALUE_COUNT: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    /// One number in each row.
    Number,
    /// A column of the source's dense or sparse matrix.
    Matrix,
    /// Metadata of the rows, which is read only if a setting names it.
    Annotation,
    Text,
    /// Any number of numbers in each row.
    List,
    Unsupported,
}

/// Consecutive rows of one column. NaN or empty text is a missing value.
pub(crate) enum Chunk {
    Numbers(Vec<f64>),
    Texts(Vec<String>),
    /// Row `i` has the next `lengths[i]` values.
    Lists {
        lengths: Vec<usize>,
        values: Vec<f64>,
    },
}

pub(crate) type Chunks<'a> = Box<dyn Iterator<Item = ReadResult<Chunk>> + Send + 'a>;

/// A matrix column's index in the source, and in the output.
pub(crate) type Target = (usize, usize);

/// What a source declares before any values are read.
#[derive(Default)]
pub(crate) struct Description {
    pub(crate) row_count: usize,
    pub(crate) columns: Vec<(String, ColumnKind)>,
    pub(crate) has_generated_names: bool,
    /// The column that names the rows.
    pub(crate) row_label_index: Option<usize>,
}

pub(crate) trait Source: Sync {
    fn get_description(&self) -> &Description;

    /// The values of a column. With `as_text`, numbers that an `f64` cannot hold should be text.
    fn read_column(&self, index: usize, as_text: bool) -> ReadResult<Chunks<'_>>;

    /// Writes the [`ColumnKind::Matrix`] columns to `values`, which is row-major, zero and `width` wide.
    fn fill_matrix(
        &self,
        _targets: &[Target],
        _values: &mut [f64],
        _width: usize,
    ) -> ReadResult<()> {
        Ok(())
    }
}

/// A source column, or one element of its lists.
#[derive(Clone, Copy)]
struct Field {
    source_index: usize,
    element_index: Option<usize>,
    kind: ColumnKind,
}

pub(super) fn read_source(
    source: &dyn Source,
    settings: &TableSettings,
) -> ReadResult<TableBuilder> {
    let description = source.get_description();
    let (names, fields) = list_fields(description, settings);
    let mut schema = settings.resolve_schema(&names, description.row_label_index)?;
    schema.has_generated_names = description.has_generated_names;
    if settings.features.is_none() {
        schema.remove_features(|index| fields[index].kind == ColumnKind::Annotation);
        let is_numeric =
            |index: usize| matches!(fields[index].kind, ColumnKind::Number | ColumnKind::Matrix);
        schema.skipped_indices = schema.remove_features(|index| !is_numeric(index));
    }
    check_kinds(&schema, &fields, settings)?;

    let row_count = description.row_count;
    let numeric_fields: Vec<Field> =
        schema.iter_numeric_indices().map(|index| fields[index]).collect();
    let mut values = read_numbers(source, &numeric_fields, &schema)?;
    validate_values(&mut values, &schema, settings)?;
    let texts = schema.iter_text_indices().map(|index| read_texts(source, fields[index]));
    let texts = texts.collect::<ReadResult<_>>()?;
    Ok(TableBuilder { schema, row_count, values, texts })
}

/// The source's columns, followed by each element such as `pt[0]` that the settings name.
fn list_fields(description: &Description, settings: &TableSettings) -> (Vec<String>, Vec<Field>) {
    let columns = description.columns.iter().enumerate();
    let (mut names, mut fields): (Vec<String>, Vec<Field>) = columns
        .map(|(source_index, (name, kind))| {
            (name.clone(), Field { source_index, element_index: None, kind: *kind })
        })
        .unzip();
    let lists =
        description.columns.iter().enumerate().filter(|(_, (_, kind))| *kind == ColumnKind::List);
    let list_indices: HashMap<&str, usize> =
        lists.map(|(index, (name, _))| (&**name, index)).collect();
    for column in settings.iter_columns() {
        if let Column::Named(name) = column
            && let Some((list, element)) =
                name.strip_suffix(']').and_then(|name| name.rsplit_once('['))
            && let Some(&source_index) = list_indices.get(list)
            && let Ok(element_index) = element.parse()
            && !names.contains(name)
        {
            names.push(name.clone());
            fields.push(Field {
                source_index,
                element_index: Some(element_index),
                kind: ColumnKind::Number,
            });
        }
    }
    (names, fields)
}

fn check_kinds(
    schema: &ColumnSchema,
    fields: &[Field],
    settings: &TableSettings,
) -> ReadResult<()> {
    let is_text = |&index: &usize| fields[index].kind == ColumnKind::Text;
    if let Some(index) = schema.iter_numeric_indices().find(is_text) {
        return Err(reject_request(describe_text_column(&schema.names[index])));
    }
    for index in schema.iter_numeric_indices().chain(schema.iter_text_indices()) {
        let name = &schema.names[index];
        let problem = match fields[index].kind {
            ColumnKind::List => format!(
                "column {name:?} has a list in each row; choose an element, such as \"{name}[0]\""
            ),
            ColumnKind::Unsupported => format!(
                "column {name:?} holds neither numbers, text nor lists of numbers; convert or exclude it"
            ),
            _ => continue,
        };
        return Err(reject_request(problem));
    }
    if schema.feature_indices.is_empty()
        && settings.categories.is_empty()
        && !schema.skipped_indices.is_empty()
    {
        let names: Vec<String> =
            schema.skipped_indices.iter().map(|&index| schema.names[index].clone()).collect();
        return Err(reject_request(format!(
            "none of the columns {} has one number in each row; choose elements of lists, such as \
             \"pt[0]\", with `TableReader::columns`",
            format_names(&names)
        )));
    }
    Ok(())
}

fn describe_text_column(name: &str) -> String {
    format!(
        "column {name:?} holds text; exclude it, or use it for `TableReader::row_names`, \
         `TableReader::keep_labels` or `TableReader::encode_categories`"
    )
}

/// Row-major values. The memory is not touched before there are values for it, so a false row count
/// fails early.
fn read_numbers(
    source: &dyn Source,
    fields: &[Field],
    schema: &ColumnSchema,
) -> ReadResult<Vec<f64>> {
    let (row_count, width) = (source.get_description().row_count, fields.len());
    let mut values = bytemuck::allocation::try_zeroed_vec(row_count.saturating_mul(width))
        .map_err(|()| {
            reject_request(format!(
                "its {row_count} rows × {width} columns do not fit in memory; choose fewer with \
             `TableReader::columns`, or if the file has fewer rows, it is damaged"
            ))
        })?;
    if values.is_empty() {
        return Ok(values);
    }
    let mut targets = Vec::new();
    let mut cursors = Vec::new();
    for (output_index, (&field, index)) in
        fields.iter().zip(schema.iter_numeric_indices()).enumerate()
    {
        if field.kind == ColumnKind::Matrix {
            targets.push((field.source_index, output_index));
        } else {
            let chunks = source.read_column(field.source_index, false)?;
            let name = &schema.names[index];
            cursors.push(Cursor {
                name,
                field,
                output_index,
                chunks,
                buffer: Vec::new(),
                start: 0,
            });
        }
    }
    if !targets.is_empty() {
        source.fill_matrix(&targets, &mut values, width)?;
    }
    if cursors.is_empty() {
        return Ok(values);
    }
    let batch_row_count = (BATCH_VALUE_COUNT / cursors.len()).max(MIN_BATCH_ROW_COUNT);
    let tile_row_count = (TILE_VALUE_COUNT / width).max(8);
    for batch in values.chunks_mut(batch_row_count * width) {
        let count = batch.len() / width;
        let columns = cursors
            .par_iter_mut()
            .map(|cursor| Ok((cursor.output_index, cursor.take_numbers(count)?)));
        let columns: Vec<(usize, &[f64])> = columns.collect::<ReadResult<_>>()?;
        batch.par_chunks_mut(tile_row_count * width).enumerate().for_each(|(tile_index, tile)| {
            for &(output_index, column) in &columns {
                let rows = tile.chunks_exact_mut(width).zip(&column[tile_index * tile_row_count..]);
                rows.for_each(|(row, &value)| row[output_index] = value);
            }
        });
    }
    cursors.iter_mut().try_for_each(Cursor::require_end)?;
    Ok(values)
}

/// A position in a numeric column.
struct Cursor<'a> {
    name: &'a str,
    field: Field,
    output_index: usize,
    chunks: Chunks<'a>,
    buffer: Vec<f64>,
    /// The index in `buffer` of the next value.
    start: usize,
}

impl Cursor<'_> {
    fn take_numbers(&mut self, count: usize) -> ReadResult<&[f64]> {
        while self.buffer.len() - self.start < count {
            let chunk =
                self.chunks.next().ok_or_else(|| format!("column {:?} ends early", self.name))?;
            let Chunk::Numbers(numbers) = select_element(chunk?, self.field) else {
                return Err(reject_request(describe_text_column(self.name)));
            };
            self.buffer.drain(..std::mem::take(&mut self.start));
            if self.buffer.is_empty() { self.buffer = numbers } else { self.buffer.extend(numbers) }
        }
        self.start += count;
        Ok(&self.buffer[self.start - count..self.start])
    }

    fn require_end(&mut self) -> ReadResult<()> {
        match self.take_numbers(1) {
            Ok(_) => {
                Err(format!("column {:?} has more rows than the header declares", self.name).into())
            }
            Err(_) => Ok(()),
        }
    }
}

/// Converts lists to the element that `field` names.
fn select_element(chunk: Chunk, field: Field) -> Chunk {
    let (Chunk::Lists { lengths, values }, Some(element_index)) = (&chunk, field.element_index)
    else {
        return chunk;
    };
    let mut rest = values.as_slice();
    let get_element = |&length: &usize| rest.split_off(..length)?.get(element_index).copied();
    Chunk::Numbers(lengths.iter().map(get_element).map(|value| value.unwrap_or(f64::NAN)).collect())
}

fn read_texts(source: &dyn Source, field: Field) -> ReadResult<Vec<String>> {
    let row_count = source.get_description().row_count;
    let chunks: Chunks = if field.kind == ColumnKind::Matrix {
        let mut values = vec![0.0; row_count];
        source.fill_matrix(&[(field.source_index, 0)], &mut values, 1)?;
        Box::new(std::iter::once(Ok(Chunk::Numbers(values))))
    } else {
        source.read_column(field.source_index, field.element_index.is_none())?
    };
    let mut texts = Vec::new();
    for chunk in chunks {
        texts.extend(convert_to_texts(select_element(chunk?, field)));
    }
    if texts.len() != row_count {
        return Err(format!("a column has {} rows, and the table {row_count}", texts.len()).into());
    }
    Ok(texts)
}

/// The text of each value. Lists have none.
pub(crate) fn convert_to_texts(chunk: Chunk) -> Vec<String> {
    let format_number = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
    match chunk {
        Chunk::Texts(texts) => texts,
        Chunk::Numbers(numbers) => numbers.into_iter().map(format_number).collect(),
        Chunk::Lists { .. } => Vec::new(),
    }
}

/// Replaces the sentinels by NaN, and rejects infinite values and those missing against the policy.
fn validate_values(
    values: &mut [f64],
    schema: &ColumnSchema,
    settings: &TableSettings,
) -> ReadResult<()> {
    let indices: Vec<usize> = schema.iter_numeric_indices().collect();
    let is_in_range = |value: &f64| value.abs() <= MAX_MAGNITUDE;
    let tiles = values.par_chunks_mut(TILE_VALUE_COUNT).enumerate();
    let invalid_index = tiles.find_map_first(|(tile_index, tile)| {
        if !settings.missing_value_sentinels.is_empty() {
            tile.iter_mut()
                .filter(|value| settings.is_sentinel(**value))
                .for_each(|value| *value = f64::NAN);
        }
        // A fold without an early exit is vectorised.
        if tile.iter().fold(true, |is_valid, value| is_valid & is_in_range(value)) {
            return None;
        }
        let is_invalid = |&(index, value): &(usize, &f64)| {
            let is_weight = Some(indices[index % indices.len()]) == schema.weight_index;
            !is_in_range(value) && (!value.is_nan() || settings.rejects_missing_value(is_weight))
        };
        (tile_index * TILE_VALUE_COUNT..).zip(&*tile).find(is_invalid).map(|(index, _)| index)
    });
    let Some(index) = invalid_index else { return Ok(()) };
    let (row, name, value) =
        (index / indices.len(), &schema.names[indices[index % indices.len()]], values[index]);
    Err(reject_request(if value.is_nan() {
        format!(
            "row {row} has no value in column {name:?}; set `TableReader::drop_incomplete_rows()` or \
             `TableReader::drop_incomplete_columns()`"
        )
    } else {
        format!(
            "row {row} has {value:e} in column {name:?}, which is not a finite number of magnitude <= \
             1e100; exclude the column, or pass the value to `TableReader::add_missing_value`"
        )
    }))
}

/// Copies the `targets` of the row-major `block` to as many rows of `output`.
pub(super) fn copy_targets(
    block: &[f64],
    block_width: usize,
    targets: &[Target],
    output: &mut [f64],
    width: usize,
) {
    for (source, row) in block.chunks_exact(block_width).zip(output.chunks_exact_mut(width)) {
        targets
            .iter()
            .for_each(|&(source_index, output_index)| row[output_index] = source[source_index]);
    }
}
