//! NumPy arrays: matrices, vectors and structured arrays. The `npyz` crate parses the header.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use sigtest_core::internal::{format_column_label, open_file};

use super::source::{Chunk, Chunks, ColumnKind, Description, Source, Target, copy_targets};
use crate::binary::{NumberClass, NumberType};
use crate::error::{ReadResult, reject_request};

const BLOCK_SIZE: usize = 1 << 20;

pub(super) struct NpyArray {
    path: PathBuf,
    data_offset: u64,
    layout: Layout,
    description: Description,
}

enum Layout {
    RowMajor(NumberType),
    ColumnMajor(NumberType),
    /// The size of a record, and the offset and type of each field.
    Records(usize, Vec<(usize, Option<NumberType>)>),
}

impl NpyArray {
    pub(super) fn open_array(path: &Path) -> ReadResult<Self> {
        let mut file = open_file(path)?;
        let file_size = file.metadata()?.len();
        // From version 2, the header's length has four bytes, and `npyz` allocates it unchecked.
        let mut preamble = [0; 12];
        file.read_exact(&mut preamble)?;
        if let [.., 2..=u8::MAX, _, a, b, c, d] = preamble
            && u64::from(u32::from_le_bytes([a, b, c, d])) > file_size
        {
            return Err("its header is longer than the file".into());
        }
        file.rewind()?;
        let header = NpyHeader::from_reader(&mut file)?;
        let data_offset = file.stream_position()?;

        let dtype = header.dtype();
        let unsupported = || {
            reject_request(format!(
                "its array has the shape {:?} and the type {}; save a matrix, a vector or a structured \
                 vector of integers, float32 or float64",
                header.shape(),
                dtype.descr()
            ))
        };
        let item_size = dtype.num_bytes().filter(|&size| size > 0 && !dtype.uses_pickled_array());
        let item_size = item_size.ok_or_else(unsupported)?;
        let (row_count, width) = match *header.shape() {
            [row_count] => (usize::try_from(row_count)?, 1),
            [row_count @ (1..), width] if !matches!(dtype, DType::Record(_)) => {
                (row_count.try_into()?, width.try_into()?)
            }
            _ => return Err(unsupported()),
        };
        let (expected, actual) =
            (row_count.saturating_mul(width).saturating_mul(item_size), file_size - data_offset);
        if expected as u64 != actual {
            return Err(format!(
                "its header declares {expected} bytes of data, and it has {actual}"
            )
            .into());
        }

        let mut description = Description { row_count, ..Description::default() };
        let layout = if let DType::Record(fields) = &dtype {
            let mut offset = 0;
            let mut types = Vec::new();
            for field in fields {
                let number_type = find_number_type(&field.dtype);
                // An unnamed field is padding.
                if !field.name.is_empty() {
                    let kind = number_type.map_or(ColumnKind::Unsupported, |_| ColumnKind::Number);
                    description.columns.push((field.name.clone(), kind));
                    types.push((offset, number_type));
                }
                offset += field.dtype.num_bytes().ok_or_else(unsupported)?;
            }
            Layout::Records(item_size, types)
        } else {
            description.has_generated_names = true;
            description.columns =
                Vec::from_fn(width, |index| (format_column_label(None, index), ColumnKind::Matrix));
            let number_type = find_number_type(&dtype).ok_or_else(unsupported)?;
            match header.order() {
                Order::C => Layout::RowMajor(number_type),
                Order::Fortran => Layout::ColumnMajor(number_type),
            }
        };
        Ok(Self { path: path.into(), data_offset, layout, description })
    }

    /// The bytes of the items of `item_size` bytes from `start` on, one for each row, in blocks.
    fn read_blocks(
        &self,
        start: usize,
        item_size: usize,
    ) -> impl Iterator<Item = ReadResult<Vec<u8>>> {
        let (row_count, block_row_count) =
            (self.description.row_count, count_block_rows(item_size));
        (0..row_count).step_by(block_row_count).map(move |first_row| {
            let mut bytes = vec![0; block_row_count.min(row_count - first_row) * item_size];
            let mut file = open_file(&self.path)?;
            file.seek(SeekFrom::Start(self.data_offset + (start + first_row * item_size) as u64))?;
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        })
    }
}

fn count_block_rows(item_size: usize) -> usize {
    BLOCK_SIZE.div_ceil(item_size)
}

fn find_number_type(dtype: &DType) -> Option<NumberType> {
    let DType::Plain(plain) = dtype else { return None };
    let class = match plain.type_char() {
        TypeChar::Float => NumberClass::Float,
        TypeChar::Int => NumberClass::Signed,
        TypeChar::Uint | TypeChar::Bool => NumberClass::Unsigned,
        _ => return None,
    };
    NumberType::new(class, plain.num_bytes()?, plain.endianness() == Endianness::Big)
}

impl Source for NpyArray {
    fn get_description(&self) -> &Description {
        &self.description
    }

    fn read_column(&self, index: usize, as_text: bool) -> ReadResult<Chunks<'_>> {
        let Layout::Records(record_size, fields) = &self.layout else {
            return Err("expected records".into());
        };
        let (offset, number_type) = fields[index];
        let number_type = number_type.ok_or("expected a numeric field")?;
        Ok(Box::new(self.read_blocks(0, *record_size).map(move |bytes| {
            let bytes = &bytes?[offset..];
            Ok(if as_text {
                Chunk::Texts(number_type.decode_texts(bytes, *record_size))
            } else {
                Chunk::Numbers(number_type.decode_numbers(bytes, *record_size))
            })
        })))
    }

    fn fill_matrix(&self, targets: &[Target], values: &mut [f64], width: usize) -> ReadResult<()> {
        // Copies from a row-major matrix that is `stored_width` wide and begins at the byte `start`.
        let mut copy_matrix =
            |number_type: NumberType, start, stored_width: usize, targets: &[Target]| {
                let row_size = stored_width * number_type.size;
                let outputs = values.chunks_mut(count_block_rows(row_size) * width);
                self.read_blocks(start, row_size).zip(outputs).try_for_each(|(bytes, output)| {
                    let block = number_type.decode_numbers(&bytes?, number_type.size);
                    copy_targets(&block, stored_width, targets, output, width);
                    Ok(())
                })
            };
        match self.layout {
            Layout::RowMajor(number_type) => {
                copy_matrix(number_type, 0, self.description.columns.len(), targets)
            }
            Layout::ColumnMajor(number_type) => {
                targets.iter().try_for_each(|&(source_index, output_index)| {
                    let start = source_index * self.description.row_count * number_type.size;
                    copy_matrix(number_type, start, 1, &[(0, output_index)])
                })
            }
            Layout::Records(..) => Ok(()),
        }
    }
}
