//! The settings for reading single-cell counts.

mod directory;
#[cfg(feature = "hdf5")]
mod hdf5;
mod matrix_market;

use std::path::Path;

use sigtest_core::Result;
use sigtest_counts::CountMatrix;

use crate::error::{ReadResult, guard_read, reject_request};
use crate::format::Format;

/// 10x's type of the features that are genes, and not antibodies, guides or peaks.
const GENE_FEATURE_TYPE: &str = "Gene Expression";

/// Reads counts with the default settings of [`CountReader`]. The result has one cell in each row.
///
/// # Errors
/// As [`CountReader::read`].
#[doc(alias("read_10x_mtx", "read_10x_h5", "Read10X", "mmread"))]
pub fn read_counts(path: impl AsRef<Path>) -> Result<CountMatrix> {
    CountReader::new().read(path)
}

/// Settings for reading a 10x directory, a Matrix Market file, a 10x `.h5` file or an `.h5ad` file into a
/// [`CountMatrix`].
///
/// A directory has `matrix.mtx`, `barcodes.tsv`, and `features.tsv` or `genes.tsv`, each plain or gzipped.
/// The three names may share a prefix, as in downloads from GEO. A Matrix Market file takes its names from
/// such files if they are beside it. Of a 10x matrix that has several types of feature, only the genes
/// are kept.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CountReader {
    object: Option<String>,
    has_cells_in_rows: bool,
    keeps_all_features: bool,
}

impl CountReader {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the matrix of an `.h5ad` file, such as `layers/counts` or `raw/X` (default `X`), or the
    /// genome of a Cell Ranger 2 `.h5` file that has several.
    #[doc(alias("layer", "genome"))]
    pub fn select_object(self, name: impl Into<String>) -> Self {
        Self { object: Some(name.into()), ..self }
    }

    /// A Matrix Market file has one cell in each row. By default it has one in each column, as 10x writes
    /// it, unless the numbers of names show otherwise.
    pub fn assume_cells_in_rows(self) -> Self {
        Self { has_cells_in_rows: true, ..self }
    }

    /// Keeps the features of a 10x matrix that are not genes, such as antibodies.
    pub fn keep_all_features(self) -> Self {
        Self { keeps_all_features: true, ..self }
    }

    /// Reads the counts and their names.
    ///
    /// # Errors
    /// If a file cannot be opened or is damaged, its format's feature is not enabled, the names do not fit
    /// the matrix, or a value is negative or not finite.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<CountMatrix> {
        let path = path.as_ref();
        guard_read(path, || {
            let _object = self.object.as_deref();
            let (counts, names) = match Format::identify_format(path)? {
                Format::Directory => {
                    directory::read_matrix(&directory::find_matrix(path)?, self.has_cells_in_rows)?
                }
                Format::MatrixMarket => directory::read_matrix(path, self.has_cells_in_rows)?,
                #[cfg(feature = "hdf5")]
                Format::AnnData => hdf5::read_anndata(path, _object)?,
                #[cfg(feature = "hdf5")]
                Format::TenxHdf5 => hdf5::read_tenx(path, _object)?,
                #[cfg(not(feature = "hdf5"))]
                format @ (Format::AnnData | Format::TenxHdf5) => {
                    return Err(format.report_disabled_feature());
                }
                _ => {
                    return Err(reject_request(
                        "it is not a directory or an .mtx, .h5 or .h5ad file; read a dense table with \
                         `read_table`, and convert it with `CountMatrix::from_data`",
                    ));
                }
            };
            self.attach_names(counts, names)
        })
    }

    fn attach_names(&self, mut counts: CountMatrix, names: Names) -> ReadResult<CountMatrix> {
        counts = names.cells.into_iter().try_fold(counts, CountMatrix::with_cell_names)?;
        counts = names.genes.into_iter().try_fold(counts, CountMatrix::with_gene_names)?;
        counts = names.gene_ids.into_iter().try_fold(counts, CountMatrix::with_gene_ids)?;
        let is_gene: Vec<bool> =
            names.feature_types.iter().flatten().map(|kind| kind == GENE_FEATURE_TYPE).collect();
        if !self.keeps_all_features && is_gene.contains(&true) {
            counts = counts.filter_genes(&is_gene)?;
        }
        Ok(counts)
    }
}

/// What a file says about the rows and columns of its matrix.
#[derive(Default)]
struct Names {
    cells: Option<Vec<String>>,
    genes: Option<Vec<String>>,
    gene_ids: Option<Vec<String>>,
    feature_types: Option<Vec<String>>,
}
