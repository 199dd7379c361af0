//! Dense and compressed sparse matrices in an HDF5 file.

use hdf5_pure::Dataset;
use sigtest_counts::CountMatrix;

use super::array::{Element, Hdf5File, count_block_rows};
use crate::error::{ReadResult, reject_request};

pub(crate) struct Matrix {
    /// The numbers of rows and columns.
    pub(crate) shape: [usize; 2],
    pub(crate) storage: Storage,
}

pub(crate) enum Storage {
    Dense(Box<Dataset>),
    /// Row-major.
    InMemory(Vec<f64>),
    /// A group of `indptr`, `indices` and `data`.
    Sparse {
        file: Hdf5File,
        group: String,
        is_row_major: bool,
    },
}

impl Matrix {
    /// Opens a matrix in one of AnnData's encodings.
    pub(super) fn open_matrix(file: &Hdf5File, name: &str) -> ReadResult<Self> {
        let not_a_matrix =
            || reject_request(format!("{name} is not a dense, CSR or CSC matrix; save it as one"));
        let (shape, storage) = if file.has_dataset(name) {
            let dataset = file.open_dataset(name)?;
            (dataset.shape()?, Storage::Dense(dataset.into()))
        } else {
            let attributes = file.file.group(name)?.attrs()?;
            let get_attribute = |keys: [&str; 2]| keys.iter().find_map(|key| attributes.get(*key));
            let is_row_major = match get_attribute(["encoding-type", "h5sparse_format"])
                .and_then(|v| v.as_str())
            {
                Some("csr_matrix" | "csr") => true,
                Some("csc_matrix" | "csc") => false,
                _ => return Err(not_a_matrix()),
            };
            let shape =
                get_attribute(["shape", "h5sparse_shape"]).and_then(|value| value.to_u64s());
            let storage = Storage::Sparse { file: file.clone(), group: name.into(), is_row_major };
            (shape.ok_or_else(|| format!("{name} has no shape"))?, storage)
        };
        let [row_count, column_count] = shape[..] else { return Err(not_a_matrix()) };
        Ok(Self { shape: [row_count.try_into()?, column_count.try_into()?], storage })
    }

    /// The number of rows to request from [`read_dense_rows`](Self::read_dense_rows) at once.
    pub(crate) fn count_block_rows(&self) -> ReadResult<usize> {
        match &self.storage {
            Storage::Dense(dataset) => count_block_rows(dataset, self.shape[1]),
            _ => Ok(self.shape[0].max(1)),
        }
    }

    pub(crate) fn read_dense_rows(&self, start: usize, count: usize) -> ReadResult<Vec<f64>> {
        match &self.storage {
            Storage::Dense(dataset) => f64::read_rows(dataset, start as u64, count as u64),
            Storage::InMemory(values) => {
                Ok(values[start * self.shape[1]..][..count * self.shape[1]].to_vec())
            }
            Storage::Sparse { .. } => Err("expected a dense matrix".into()),
        }
    }

    /// The offsets, which are validated, the indices and the values.
    pub(crate) fn read_sparse<T: Element>(&self) -> ReadResult<(Vec<usize>, Vec<u32>, Vec<T>)> {
        let Storage::Sparse { file, group, is_row_major } = &self.storage else {
            return Err("expected a sparse matrix".into());
        };
        let offsets: Vec<f64> = file.read_vector(&format!("{group}/indptr"))?;
        let offsets: Vec<usize> = offsets.into_iter().map(|offset| offset as usize).collect();
        let indices = file.read_vector(&format!("{group}/indices"))?;
        let values = file.read_vector(&format!("{group}/data"))?;
        if offsets.len().checked_sub(1) != Some(self.shape[usize::from(!is_row_major)])
            || [offsets.first(), offsets.last()] != [Some(&0), Some(&values.len())]
            || !offsets.is_sorted()
            || indices.len() != values.len()
        {
            return Err(format!(
                "the arrays of {group} do not form a matrix of shape {:?}",
                self.shape
            )
            .into());
        }
        Ok((offsets, indices, values))
    }

    /// The counts, with one cell in each row.
    pub(crate) fn read_counts(&self) -> ReadResult<CountMatrix> {
        let [cell_count, gene_count] = self.shape;
        if let Storage::Sparse { is_row_major, .. } = self.storage {
            let (offsets, indices, counts) = self.read_sparse()?;
            return Ok(if is_row_major {
                CountMatrix::from_csr(gene_count, offsets, indices, counts)?
            } else {
                CountMatrix::from_csc(cell_count, offsets, indices, counts)?
            });
        }
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        let block_row_count = self.count_block_rows()?;
        for start in (0..cell_count).step_by(block_row_count) {
            let block = self.read_dense_rows(start, block_row_count.min(cell_count - start))?;
            for row in block.chunks_exact(gene_count.max(1)) {
                entries.extend(
                    (0u32..)
                        .zip(row)
                        .filter(|(_, x)| **x != 0.0)
                        .map(|(index, &x)| (index, x as f32)),
                );
                offsets.push(entries.0.len());
            }
        }
        Ok(CountMatrix::from_csr(gene_count, offsets, entries.0, entries.1)?)
    }
}
