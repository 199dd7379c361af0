//! Builds a [`CountMatrix`] from the usual sparse and dense layouts.

use std::sync::Arc;

use rayon::prelude::*;
use sigtest_core::{Data, Error, Result, check};

use super::{CellCounts, CountMatrix};

/// The largest number of cells or genes.
const MAX_DIMENSION: f64 = 1e8;

/// Compressed sparse rows: row `i` has the entries `offsets[i]..offsets[i + 1]`.
#[derive(PartialEq)]
pub(super) struct CompressedRows {
    pub(super) offsets: Vec<usize>,
    indices: Vec<u32>,
    pub(super) values: Vec<f32>,
}

impl CountMatrix {
    /// Takes compressed sparse rows, as SciPy's `indptr`, `indices` and `data`: cell `i` has the entries
    /// `offsets[i]..offsets[i + 1]`. Entries may be in any order; those of one gene are added.
    ///
    /// # Errors
    /// If there are no cells or genes, or more than 10⁸ of either, `offsets` does not increase from 0 to
    /// the number of entries, an index is out of range, or a count is negative or not finite.
    pub fn from_csr(
        gene_count: usize,
        offsets: Vec<usize>,
        gene_indices: Vec<u32>,
        counts: Vec<f32>,
    ) -> Result<Self> {
        Self::from_rows(gene_count, CompressedRows::new(offsets, gene_indices, counts)?)
    }

    /// Takes compressed sparse columns: gene `j` has the entries `offsets[j]..offsets[j + 1]`.
    ///
    /// # Errors
    /// As [`from_csr`](Self::from_csr).
    pub fn from_csc(
        cell_count: usize,
        offsets: Vec<usize>,
        cell_indices: Vec<u32>,
        counts: Vec<f32>,
    ) -> Result<Self> {
        let columns = CompressedRows::new(offsets, cell_indices, counts)?;
        let gene_count = columns.offsets.len() - 1;
        let triplets = (0..gene_count).flat_map(|gene_index| {
            let entries = columns.get_row(gene_index).iter_entries();
            entries.map(move |(cell_index, count)| (cell_index, gene_index, count))
        });
        Self::from_triplets(cell_count, gene_count, triplets)
    }

    /// Takes `(cell index, gene index, count)` in any order; counts at one position are added.
    ///
    /// # Errors
    /// As [`from_csr`](Self::from_csr).
    pub fn from_triplets(
        cell_count: usize,
        gene_count: usize,
        triplets: impl IntoIterator<Item = (usize, usize, f32), IntoIter: Clone>,
    ) -> Result<Self> {
        check_dimensions(cell_count, gene_count)?;
        let triplets = triplets.into_iter();
        let mut offsets = vec![0; cell_count + 1];
        triplets.clone().try_for_each(|(cell_index, gene_index, _)| {
            if cell_index >= cell_count || gene_index >= gene_count {
                check_index("cell index", cell_index, cell_count)?;
                check_index("gene index", gene_index, gene_count)?;
            }
            offsets[cell_index + 1] += 1;
            Ok::<(), Error>(())
        })?;
        (0..cell_count).for_each(|index| offsets[index + 1] += offsets[index]);
        let mut next_offsets = offsets.clone();
        let (mut indices, mut values) =
            (vec![0; offsets[cell_count]], vec![0.0; offsets[cell_count]]);
        triplets.for_each(|(cell_index, gene_index, count)| {
            let offset = &mut next_offsets[cell_index];
            (indices[*offset], values[*offset]) = (gene_index as u32, count);
            *offset += 1;
        });
        Self::from_rows(gene_count, CompressedRows { offsets, indices, values })
    }

    /// Takes a dense table with cells in rows, and its names.
    ///
    /// # Errors
    /// If the rows have weights, or a value is negative or beyond the range of `f32`.
    pub fn from_data(data: &Data) -> Result<Self> {
        sigtest_core::internal::require_unweighted(data, "`CountMatrix`")?;
        let rows = CompressedRows::collect_rows(data.iter_rows().map(|row| {
            (0..).zip(row).filter(|(_, value)| **value != 0.0).map(|(index, &x)| (index, x as f32))
        }));
        Ok(Self {
            cell_names: data.row_names().map(Arc::from),
            gene_names: data.column_names().map(Arc::from),
            ..Self::from_rows(data.columns(), rows)?
        })
    }

    pub(super) fn from_rows(gene_count: usize, mut rows: CompressedRows) -> Result<Self> {
        let cell_count = rows.offsets.len() - 1;
        check_dimensions(cell_count, gene_count)?;
        if !(0..cell_count)
            .into_par_iter()
            .all(|index| is_canonical(rows.get_row(index), gene_count))
        {
            rows.canonicalise_rows(gene_count)?;
        }
        let rows = Arc::new(rows);
        Ok(Self { gene_count, rows, cell_names: None, gene_names: None, gene_ids: None })
    }
}

impl CompressedRows {
    fn new(offsets: Vec<usize>, indices: Vec<u32>, values: Vec<f32>) -> Result<Self> {
        check::length("`counts` (one for each index)", indices.len(), values.len())?;
        if offsets.first() != Some(&0)
            || offsets.last() != Some(&values.len())
            || !offsets.is_sorted()
        {
            return Err(Error::Unsupported {
                what: "`offsets` does not increase from 0 to the number of counts",
                remedy: "check that the three arrays belong to one matrix",
            });
        }
        Ok(Self { offsets, indices, values })
    }

    pub(super) fn collect_rows(
        rows: impl Iterator<Item = impl Iterator<Item = (u32, f32)>>,
    ) -> Self {
        let mut offsets = vec![0];
        let mut entries = (Vec::new(), Vec::new());
        for row in rows {
            entries.extend(row);
            offsets.push(entries.0.len());
        }
        Self { offsets, indices: entries.0, values: entries.1 }
    }

    pub(super) fn get_row(&self, row_index: usize) -> CellCounts<'_> {
        let range = self.offsets[row_index]..self.offsets[row_index + 1];
        CellCounts { gene_indices: &self.indices[range.clone()], counts: &self.values[range] }
    }

    /// Validates the entries, sorts each row, adds duplicates and removes zeros, in place.
    fn canonicalise_rows(&mut self, gene_count: usize) -> Result<()> {
        let mut entries = Vec::new();
        let mut length = 0;
        for cell_index in 0..self.offsets.len() - 1 {
            entries.clear();
            entries.extend(self.get_row(cell_index).iter_entries());
            entries.sort_unstable_by_key(|&(gene_index, _)| gene_index);
            self.offsets[cell_index] = length;
            for duplicates in entries.chunk_by(|a, b| a.0 == b.0) {
                let gene_index = duplicates[0].0;
                check_index("gene index", gene_index, gene_count)?;
                let counts = duplicates.iter().map(|&(_, count)| count);
                let count: f32 = counts.clone().sum();
                if let Some(value) = counts.chain([count]).find(|x| !(0.0..=f32::MAX).contains(x)) {
                    return Err(Error::BadCount { cell: cell_index, gene: gene_index, value });
                }
                if count > 0.0 {
                    (self.indices[length], self.values[length]) = (gene_index as u32, count);
                    length += 1;
                }
            }
        }
        *self.offsets.last_mut().expect("`offsets` starts with 0") = length;
        self.indices.truncate(length);
        self.values.truncate(length);
        Ok(())
    }
}

/// Whether the indices increase and are in range, and the counts are positive and finite. The folds have
/// no early exit, so that they are vectorised.
fn is_canonical(CellCounts { gene_indices, counts }: CellCounts, gene_count: usize) -> bool {
    gene_indices.array_windows().fold(true, |is_valid, [a, b]| is_valid & (a < b))
        && gene_indices.last().is_none_or(|&index| (index as usize) < gene_count)
        && counts.iter().fold(true, |is_valid, &x| is_valid & (x > 0.0) & (x <= f32::MAX))
}

fn check_dimensions(cell_count: usize, gene_count: usize) -> Result<()> {
    if cell_count == 0 || gene_count == 0 {
        return Err(Error::Empty { rows: cell_count, columns: gene_count });
    }
    let dimension = cell_count.max(gene_count) as f64;
    check::size("the number of cells or genes", dimension, MAX_DIMENSION, "check the dimensions")
}

fn check_index(what: &'static str, index: usize, dimension: usize) -> Result<()> {
    check::setting(index < dimension, what, index as f64, "an index below the matrix's dimension")
}
