//! Parquet files, through the column readers of the `parquet` crate.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::source::{Chunk, Chunks, ColumnKind, Description, Source};
use crate::error::ReadResult;

const CHUNK_ROW_COUNT: usize = 8192;
/// The column in which pandas stores an index that has no name.
const PANDAS_INDEX_NAME: &str = "__index_level_0__";

pub(super) struct ParquetFile {
    reader: SerializedFileReader<ReopenedFile>,
    description: Description,
}

/// Opens the file for each read. The crate's reader of a `File` shares one offset among all threads.
struct ReopenedFile {
    path: PathBuf,
    length: u64,
}

impl Length for ReopenedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for ReopenedFile {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        File::open(&self.path)?.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        File::open(&self.path)?.get_bytes(start, length)
    }
}

impl ParquetFile {
    pub(super) fn open_file(path: &Path) -> ReadResult<Self> {
        let length = sigtest_core::internal::open_file(path)?.metadata()?.len();
        let reader = SerializedFileReader::new(ReopenedFile { path: path.into(), length })?;
        let metadata = reader.metadata().file_metadata();
        let columns: Vec<_> =
            metadata.schema_descr().columns().iter().map(|c| describe_column(c)).collect();
        let description = Description {
            row_count: metadata.num_rows().try_into()?,
            row_label_index: columns.iter().position(|(name, kind)| {
                name == PANDAS_INDEX_NAME && matches!(kind, ColumnKind::Number | ColumnKind::Text)
            }),
            columns,
            has_generated_names: false,
        };
        Ok(Self { reader, description })
    }
}

/// A field of a struct is named `parent.field`.
fn describe_column(column: &ColumnDescriptor) -> (String, ColumnKind) {
    let is_temporal = matches!(
        column.logical_type_ref(),
        Some(LogicalType::Date | LogicalType::Time(_) | LogicalType::Timestamp(_))
    );
    let kind = match (column.physical_type(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => ColumnKind::Number,
        (Type::BYTE_ARRAY, _) => ColumnKind::Text,
        (Type::INT96 | Type::FIXED_LEN_BYTE_ARRAY, _) => ColumnKind::Unsupported,
        _ if is_temporal => ColumnKind::Unsupported,
        _ => ColumnKind::Number,
    };
    let mut parts = column.path().parts().to_vec();
    // The elements of a list are at `name.list.element` or `name.list.item`.
    if column.max_rep_level() > 0
        && let Some(index) = parts.iter().skip(1).position(|part| part == "list")
    {
        parts.drain(index + 1..parts.len().min(index + 3));
    }
    let kind = match (column.max_rep_level(), kind) {
        (0, _) => kind,
        (1, ColumnKind::Number) => ColumnKind::List,
        _ => ColumnKind::Unsupported,
    };
    (parts.join("."), kind)
}

impl Source for ParquetFile {
    fn get_description(&self) -> &Description {
        &self.description
    }

    fn read_column(&self, index: usize, as_text: bool) -> ReadResult<Chunks<'_>> {
        let column = self.reader.metadata().file_metadata().schema_descr().column(index);
        let mut group_indices = 0..self.reader.num_row_groups();
        let mut group_reader = None;
        let mut read_chunk = move || -> ReadResult<Option<Chunk>> {
            loop {
                if let Some(reader) = &mut group_reader
                    && let Some(chunk) = decode_chunk(reader, &column, as_text)?
                {
                    return Ok(Some(chunk));
                }
                let Some(group_index) = group_indices.next() else { return Ok(None) };
                group_reader =
                    Some(self.reader.get_row_group(group_index)?.get_column_reader(index)?);
            }
        };
        Ok(Box::new(std::iter::from_fn(move || read_chunk().transpose())))
    }
}

/// The next rows, or `None` at the end of the row group.
fn decode_chunk(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    as_text: bool,
) -> ReadResult<Option<Chunk>> {
    let logical_type = column.converted_type();
    let is_decimal = logical_type == ConvertedType::DECIMAL;
    let divisor = if is_decimal { 10f64.powi(column.type_scale()) } else { 1.0 };
    let decode_decimal = |bytes: &[u8]| {
        let sign = if bytes.first().is_some_and(|byte| *byte >= 0x80) { -1 } else { 0 };
        bytes.iter().fold(sign, |value: i128, &byte| value << 8 | i128::from(byte)) as f64 / divisor
    };
    let is_unsigned = matches!(logical_type, ConvertedType::UINT_32 | ConvertedType::UINT_64);
    match reader {
        ColumnReader::BoolColumnReader(reader) => read_numbers(reader, column, f64::from),
        ColumnReader::FloatColumnReader(reader) => read_numbers(reader, column, f64::from),
        ColumnReader::DoubleColumnReader(reader) => read_numbers(reader, column, |value| value),
        ColumnReader::Int32ColumnReader(reader) => read_numbers(reader, column, |value| {
            if is_unsigned { value.cast_unsigned().into() } else { f64::from(value) / divisor }
        }),
        ColumnReader::Int64ColumnReader(reader) if as_text && !is_decimal => {
            read_texts(reader, column, |value| {
                if is_unsigned { value.cast_unsigned().to_string() } else { value.to_string() }
            })
        }
        ColumnReader::Int64ColumnReader(reader) => read_numbers(reader, column, |value| {
            if is_unsigned { value.cast_unsigned() as f64 } else { value as f64 / divisor }
        }),
        ColumnReader::ByteArrayColumnReader(reader) if is_decimal => {
            read_numbers(reader, column, |value| decode_decimal(value.data()))
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            read_texts(reader, column, |value| String::from_utf8_lossy(value.data()).into_owned())
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            read_numbers(reader, column, |value| decode_decimal(value.data()))
        }
        ColumnReader::Int96ColumnReader(_) => Err("unexpected INT96 column".into()),
    }
}

fn read_numbers<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    convert: impl Fn(T::T) -> f64,
) -> ReadResult<Option<Chunk>> {
    let Some(Slots { values, repetition_levels }) = read_slots(reader, column, f64::NAN, convert)?
    else {
        return Ok(None);
    };
    if column.max_rep_level() == 0 {
        return Ok(Some(Chunk::Numbers(values)));
    }
    // An empty or null list has one slot, with a missing value, so all its elements are missing.
    let lengths = repetition_levels.chunk_by(|_, &level| level > 0).map(<[i16]>::len).collect();
    Ok(Some(Chunk::Lists { lengths, values }))
}

fn read_texts<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    convert: impl Fn(T::T) -> String,
) -> ReadResult<Option<Chunk>> {
    Ok(read_slots(reader, column, String::new(), convert)?.map(|slots| Chunk::Texts(slots.values)))
}

/// The values and nulls of some rows. In a list, repetition level 0 starts a row.
struct Slots<V> {
    values: Vec<V>,
    repetition_levels: Vec<i16>,
}

fn read_slots<T: DataType, V: Clone>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    missing_value: V,
    convert: impl Fn(T::T) -> V,
) -> ReadResult<Option<Slots<V>>> {
    let (mut definition_levels, mut repetition_levels, mut stored) =
        (Vec::new(), Vec::new(), Vec::new());
    let (_, value_count, slot_count) = reader.read_records(
        CHUNK_ROW_COUNT,
        Some(&mut definition_levels),
        Some(&mut repetition_levels),
        &mut stored,
    )?;
    let mut stored = stored.into_iter().map(convert);
    let values = if value_count == slot_count {
        stored.collect()
    } else {
        let take_value =
            |&level: &i16| (level == column.max_def_level()).then(|| stored.next()).flatten();
        definition_levels
            .iter()
            .map(take_value)
            .map(|value| value.unwrap_or_else(|| missing_value.clone()))
            .collect()
    };
    Ok((slot_count > 0).then_some(Slots { values, repetition_levels }))
}
