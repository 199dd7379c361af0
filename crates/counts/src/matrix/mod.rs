//! The sparse matrix of counts.

mod build;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::sync::Arc;

use sigtest_core::internal::collect_names;
use sigtest_core::report::{Mark, Panel, Plot, Report, number};
use sigtest_core::{Data, Result, check};

use self::build::CompressedRows;

/// The largest number of values that [`CountMatrix::to_data`] creates.
const MAX_DENSE_VALUE_COUNT: f64 = 5e8;

/// A sparse matrix of counts with one cell in each row and one gene in each column, and optional names.
///
/// It has at least one cell and one gene. Counts are finite and not negative; they may be fractional, as
/// some aligners' estimates are. Each count that is not zero takes 8 bytes, and cloning copies none.
///
/// ```
/// use sigtest_counts::CountMatrix;
///
/// let counts = CountMatrix::from_triplets(2, 3, [(0, 2, 5.0), (1, 0, 1.0), (0, 1, 2.0)])?
///     .with_gene_names(["CD3E", "MS4A1", "LYZ"])?;
/// assert_eq!(counts.get_cell(0).gene_indices, [1, 2]);
/// assert_eq!(counts.compute_depths(), [7.0, 1.0]);
/// # Ok::<(), sigtest_core::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct CountMatrix {
    gene_count: usize,
    rows: Arc<CompressedRows>,
    cell_names: Option<Arc<[String]>>,
    gene_names: Option<Arc<[String]>>,
    gene_ids: Option<Arc<[String]>>,
}

/// The counts of one cell that are not zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellCounts<'a> {
    /// In increasing order.
    pub gene_indices: &'a [u32],
    /// The count of each of those genes.
    pub counts: &'a [f32],
}

impl<'a> CellCounts<'a> {
    /// Each gene's index with its count.
    pub fn iter_entries(self) -> impl Iterator<Item = (usize, f32)> + Clone + 'a {
        self.gene_indices.iter().zip(self.counts).map(|(&index, &count)| (index as usize, count))
    }
}

impl CountMatrix {
    /// Names the cells, as by their barcodes.
    ///
    /// # Errors
    /// Unless there is one name for each cell.
    pub fn with_cell_names(self, names: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let names = collect_names("the cell names (one for each cell)", self.count_cells(), names)?;
        Ok(Self { cell_names: Some(names), ..self })
    }

    /// Names the genes, as by their symbols, which need not be distinct.
    ///
    /// # Errors
    /// Unless there is one name for each gene.
    pub fn with_gene_names(self, names: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let names = collect_names("the gene names (one for each gene)", self.gene_count, names)?;
        Ok(Self { gene_names: Some(names), ..self })
    }

    /// Gives the genes stable identifiers, such as Ensembl's.
    ///
    /// # Errors
    /// Unless there is one identifier for each gene.
    pub fn with_gene_ids(self, ids: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let ids = collect_names("the gene ids (one for each gene)", self.gene_count, ids)?;
        Ok(Self { gene_ids: Some(ids), ..self })
    }

    /// The number of rows.
    pub fn count_cells(&self) -> usize {
        self.rows.offsets.len() - 1
    }

    /// The number of columns.
    pub fn count_genes(&self) -> usize {
        self.gene_count
    }

    /// The number of counts that are not zero.
    #[doc(alias = "nnz")]
    pub fn count_nonzeros(&self) -> usize {
        self.rows.values.len()
    }

    /// The cell names, if there are any.
    pub fn get_cell_names(&self) -> Option<&[String]> {
        self.cell_names.as_deref()
    }

    /// The gene names, if there are any.
    pub fn get_gene_names(&self) -> Option<&[String]> {
        self.gene_names.as_deref()
    }

    /// The gene identifiers, if there are any.
    pub fn get_gene_ids(&self) -> Option<&[String]> {
        self.gene_ids.as_deref()
    }

    /// One row.
    ///
    /// # Panics
    /// Like a slice, if `cell_index` is out of range.
    pub fn get_cell(&self, cell_index: usize) -> CellCounts<'_> {
        self.rows.get_row(cell_index)
    }

    /// The rows in order.
    pub fn iter_cells(&self) -> impl ExactSizeIterator<Item = CellCounts<'_>> + Clone {
        (0..self.count_cells()).map(|cell_index| self.get_cell(cell_index))
    }

    /// The total count of each cell.
    #[doc(alias("library_size", "total_counts"))]
    pub fn compute_depths(&self) -> Vec<f64> {
        self.iter_cells().map(|cell| cell.counts.iter().copied().map(f64::from).sum()).collect()
    }

    /// The genes whose entry of `is_selected` is true.
    ///
    /// # Errors
    /// Unless there is one entry for each gene, and at least one is true.
    pub fn filter_genes(&self, is_selected: &[bool]) -> Result<Self> {
        check::length("`is_selected` (one for each gene)", self.gene_count, is_selected.len())?;
        let old_indices: Vec<usize> = (0..self.gene_count).filter(|&i| is_selected[i]).collect();
        if old_indices.len() == self.gene_count {
            return Ok(self.clone());
        }
        let mut new_indices = vec![None; self.gene_count];
        old_indices.iter().zip(0..).for_each(|(&old, new)| new_indices[old] = Some(new));
        let rows = CompressedRows::collect_rows(self.iter_cells().map(|cell| {
            cell.iter_entries().filter_map(|(index, count)| Some((new_indices[index]?, count)))
        }));
        let filter_names =
            |names: &[String]| old_indices.iter().map(|&index| names[index].clone()).collect();
        Ok(Self {
            cell_names: self.cell_names.clone(),
            gene_names: self.get_gene_names().map(filter_names),
            gene_ids: self.get_gene_ids().map(filter_names),
            ..Self::from_rows(old_indices.len(), rows)?
        })
    }

    /// The dense matrix, with the cell and gene names.
    ///
    /// # Errors
    /// If it would have more than 5 × 10⁸ values.
    pub fn to_data(&self) -> Result<Data> {
        let value_count = self.count_cells() as f64 * self.gene_count as f64;
        let remedy = "select genes with `CountMatrix::filter_genes`";
        check::size("cells × genes", value_count, MAX_DENSE_VALUE_COUNT, remedy)?;
        let mut values = vec![0.0; self.count_cells() * self.gene_count];
        for (row, cell) in values.chunks_exact_mut(self.gene_count).zip(self.iter_cells()) {
            cell.iter_entries().for_each(|(index, count)| row[index] = count.into());
        }
        let data = Data::from_row_major(self.count_cells(), self.gene_count, values)?;
        let data = self.get_cell_names().into_iter().try_fold(data, Data::with_row_names)?;
        self.get_gene_names().into_iter().try_fold(data, Data::with_column_names)
    }

    /// The dimensions, the density and the median depth.
    pub fn report(&self) -> Report {
        let (cell_count, gene_count) = (self.count_cells(), self.gene_count);
        let density = self.count_nonzeros() as f64 / cell_count as f64 / gene_count as f64;
        let mut depths = self.compute_depths();
        let median_depth = *depths.select_nth_unstable_by(cell_count / 2, f64::total_cmp).1;
        Report::new("Counts").say(format!("{cell_count} cells and {gene_count} genes.")).say(
            format!(
                "{}% of the counts are not zero, and the median cell has a total of {}.",
                number(100.0 * density),
                number(median_depth)
            ),
        )
    }

    /// Each cell's number of detected genes against its total count.
    pub fn plot(&self) -> Plot {
        let depths = self.compute_depths();
        let get_point = |index: usize| [depths[index], self.get_cell(index).counts.len() as f64];
        Panel::new("Cells", "total count", "detected genes")
            .draw(0, Mark::scatter(self.count_cells(), get_point))
            .into()
    }
}

sigtest_core::report::impl_result_display!(CountMatrix);
