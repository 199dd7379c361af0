//! Counts in AnnData's and Cell Ranger's HDF5 files.

use std::path::Path;

use sigtest_core::Error;
use sigtest_core::internal::format_names;
use sigtest_counts::CountMatrix;

use super::Names;
use crate::error::{ReadResult, reject_request};
use crate::hdf5::{AnnData, Hdf5File, Matrix, Storage};
use crate::table::source::convert_to_texts;

/// The column of `var` in which scanpy keeps the identifiers.
const GENE_ID_COLUMN: &str = "gene_ids";

pub(super) fn read_anndata(path: &Path, name: Option<&str>) -> ReadResult<(CountMatrix, Names)> {
    let file = AnnData::open_matrix(path, name)?;
    let (cells, genes) = (file.observations.read_index()?, file.read_variable_names()?);
    if cells.len() != file.matrix.shape[0] {
        return Err(format!(
            "obs has {} rows, and the matrix {}",
            cells.len(),
            file.matrix.shape[0]
        )
        .into());
    }
    let counts = file.matrix.read_counts().map_err(|error| match error.downcast_ref() {
        Some(Error::BadCount { .. }) => reject_request(format!(
            "{error}, which `CountReader::select_object` chooses (its matrices: {})",
            format_names(&file.matrix_names)
        )),
        _ => error,
    })?;
    let variables =
        file.variables.filter(|frame| frame.column_names.iter().any(|name| name == GENE_ID_COLUMN));
    let gene_ids = variables
        .map(|frame| frame.read_column(GENE_ID_COLUMN).map(convert_to_texts))
        .transpose()?;
    Ok((counts, Names { cells: Some(cells), genes, gene_ids, feature_types: None }))
}

/// Cell Ranger 3 and later write one group, `matrix`. Cell Ranger 2 writes one for each genome.
pub(super) fn read_tenx(path: &Path, name: Option<&str>) -> ReadResult<(CountMatrix, Names)> {
    let file = Hdf5File::open_file(path)?;
    let mut groups = file.file.root().groups()?;
    groups.retain(|group| file.has_dataset(&format!("{group}/barcodes")));
    let group = match (name, groups.as_slice()) {
        (Some(name), _) if groups.iter().any(|group| group == name) => name,
        (None, [only]) => only,
        (_, []) => {
            return Err(reject_request(
                "it has no Cell Ranger matrix; if it is AnnData, name it .h5ad",
            ));
        }
        _ => {
            let groups = format_names(&groups);
            return Err(reject_request(format!(
                "its matrices are {groups}; choose one with `CountReader::select_object`"
            )));
        }
    };
    let read_strings = |name: &str| file.read_strings(&format!("{group}/{name}"));
    let cells = read_strings("barcodes")?;
    let (genes, gene_ids, feature_types) = if file.has_group(&format!("{group}/features")) {
        (
            read_strings("features/name")?,
            read_strings("features/id")?,
            Some(read_strings("features/feature_type")?),
        )
    } else {
        (read_strings("gene_names")?, read_strings("genes")?, None)
    };
    // Compressed columns of genes × cells are compressed rows of cells × genes.
    let storage = Storage::Sparse { file: file.clone(), group: group.into(), is_row_major: true };
    let counts = Matrix { shape: [cells.len(), genes.len()], storage }.read_counts()?;
    Ok((
        counts,
        Names { cells: Some(cells), genes: Some(genes), gene_ids: Some(gene_ids), feature_types },
    ))
}
