//! Reads whole datasets, after checking that the file can hold them.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use hdf5_pure::{DType, Dataset, File, Layout};
use rayon::prelude::*;
use sigtest_core::internal::open_file;

use super::buffered::BufferedFile;
use super::records::find_number_type;
use crate::binary::{NumberClass, NumberType};
use crate::error::{ReadResult, reject_request};

/// About twice what deflate can reach.
const MAX_COMPRESSION_RATIO: u64 = 2048;
/// The number of elements that one task reads.
const BLOCK_LENGTH: usize = 1 << 18;

#[derive(Clone)]
pub(crate) struct Hdf5File {
    pub(crate) file: std::sync::Arc<File>,
    path: PathBuf,
}

/// A type that a dataset of any numeric type can be read as.
pub(crate) trait Element: bytemuck::Pod + Send + Sync {
    /// Whether values of `stored` have this type's representation, if they are valid.
    fn has_representation(stored: NumberType) -> bool;

    fn read_rows(dataset: &Dataset, start: u64, count: u64) -> ReadResult<Vec<Self>>;
}

impl Element for f32 {
    fn has_representation(stored: NumberType) -> bool {
        stored.class == NumberClass::Float
    }

    fn read_rows(dataset: &Dataset, start: u64, count: u64) -> ReadResult<Vec<Self>> {
        Ok(dataset.read_f32_rows(start, count)?)
    }
}

impl Element for f64 {
    fn has_representation(stored: NumberType) -> bool {
        stored.class == NumberClass::Float
    }

    fn read_rows(dataset: &Dataset, start: u64, count: u64) -> ReadResult<Vec<Self>> {
        Ok(dataset.read_f64_rows(start, count)?)
    }
}

/// An index. A negative or oversized one becomes a value beyond any dimension.
impl Element for u32 {
    fn has_representation(stored: NumberType) -> bool {
        stored.class != NumberClass::Float
    }

    fn read_rows(dataset: &Dataset, start: u64, count: u64) -> ReadResult<Vec<Self>> {
        let indices = dataset.read_i64_rows(start, count)?;
        Ok(indices.into_iter().map(|index| index.try_into().unwrap_or(Self::MAX)).collect())
    }
}

impl Hdf5File {
    pub(crate) fn open_file(path: &Path) -> ReadResult<Self> {
        Ok(Self {
            file: File::from_source(BufferedFile::new(open_file(path)?)?)?.into(),
            path: path.into(),
        })
    }

    pub(crate) fn has_group(&self, name: &str) -> bool {
        self.file.group(name).is_ok()
    }

    pub(crate) fn has_dataset(&self, name: &str) -> bool {
        self.file.dataset(name).is_ok()
    }

    /// The names of the datasets and groups in a group; none if there is no such group.
    pub(crate) fn list_members(&self, name: &str) -> ReadResult<Vec<String>> {
        let Ok(group) = self.file.group(name) else { return Ok(Vec::new()) };
        Ok([group.datasets()?, group.groups()?].concat())
    }

    pub(crate) fn open_dataset(&self, name: &str) -> ReadResult<Dataset> {
        let dataset = self.file.dataset(name)?;
        let element_size = dataset.element_size()?;
        for shape in [Some(dataset.shape()?), dataset.chunk_shape()?].into_iter().flatten() {
            let size =
                shape.iter().fold(element_size, |size, &length| size.saturating_mul(length.max(1)));
            if size / MAX_COMPRESSION_RATIO > self.file.file_size() {
                return Err(format!(
                    "{name} declares the shape {shape:?}, which the file cannot hold"
                )
                .into());
            }
        }
        Ok(dataset)
    }

    pub(crate) fn read_strings(&self, name: &str) -> ReadResult<Vec<String>> {
        Ok(self.open_dataset(name)?.read_string()?)
    }

    pub(crate) fn is_text(&self, name: &str) -> ReadResult<bool> {
        Ok(matches!(self.open_dataset(name)?.dtype()?, DType::String | DType::VariableLengthString))
    }

    /// A dataset of one dimension, read in parallel.
    pub(crate) fn read_vector<T: Element>(&self, name: &str) -> ReadResult<Vec<T>> {
        let dataset = self.open_dataset(name)?;
        let [length] = dataset.shape()?[..] else {
            return Err(format!("{name} is not a vector").into());
        };
        let mut values =
            bytemuck::allocation::try_zeroed_vec::<T>(length.try_into()?).map_err(|()| {
                reject_request(format!("the {length} values of {name} do not fit in memory"))
            })?;
        let is_native = find_number_type(&dataset.datatype()?).is_some_and(|stored| {
            T::has_representation(stored)
                && stored.size == size_of::<T>()
                && stored.is_big_endian == cfg!(target_endian = "big")
        });
        if is_native && let Some((run_length, addresses)) = locate_raw_runs(&dataset, values.len())?
        {
            // Such bytes are read straight into the result, which saves two copies.
            let runs = values.par_chunks_mut(run_length).zip(addresses);
            runs.try_for_each_init(
                || std::fs::File::open(&self.path),
                |file, (run, address)| -> ReadResult<()> {
                    let file = file.as_mut().map_err(|error| error.to_string())?;
                    file.seek(SeekFrom::Start(address))?;
                    Ok(file.read_exact(bytemuck::cast_slice_mut(run))?)
                },
            )?;
            return Ok(values);
        }
        let block_length = count_block_rows(&dataset, 1)?;
        values.par_chunks_mut(block_length).enumerate().try_for_each(|(index, block)| {
            let rows = T::read_rows(&dataset, (index * block_length) as u64, block.len() as u64);
            rows.map(|rows| block.copy_from_slice(&rows))
        })?;
        Ok(values)
    }
}

/// If a vector of `length` elements is stored whole and unfiltered: a number of elements, and the address
/// of each consecutive run of that many.
fn locate_raw_runs(dataset: &Dataset, length: usize) -> ReadResult<Option<(usize, Vec<u64>)>> {
    let element_size = dataset.element_size()?;
    Ok(match dataset.layout()? {
        Layout::Contiguous { address: Some(address), size, .. }
            if size == length as u64 * element_size =>
        {
            let offsets = (0..size).step_by(BLOCK_LENGTH * element_size as usize);
            Some((BLOCK_LENGTH, offsets.map(|offset| address.saturating_add(offset)).collect()))
        }
        Layout::Chunked { chunk_shape, .. }
            if let [run_length] = chunk_shape[..]
                && run_length > 0
                && dataset.filter_pipeline()?.is_empty() =>
        {
            let mut chunks = dataset.chunks()?;
            chunks.sort_by(|a, b| a.offset.cmp(&b.offset));
            let is_complete = chunks.len() as u64 == (length as u64).div_ceil(run_length)
                && chunks.iter().zip(0..).all(|(chunk, index)| {
                    chunk.offset == [index * run_length]
                        && chunk.storage_size == run_length * element_size
                });
            is_complete
                .then(|| (run_length as usize, chunks.iter().map(|chunk| chunk.address).collect()))
        }
        _ => None,
    })
}

/// The number of rows to read at once, so that no chunk is decompressed twice.
pub(super) fn count_block_rows(dataset: &Dataset, width: usize) -> ReadResult<usize> {
    let chunk_row_count =
        dataset.chunk_shape()?.and_then(|shape| shape.first().copied()).unwrap_or(1);
    Ok(BLOCK_LENGTH.div_ceil(width.max(1)).next_multiple_of(chunk_row_count.max(1).try_into()?))
}
