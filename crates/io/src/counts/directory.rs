//! A Matrix Market file with the files of names that 10x writes beside it.

use std::path::{Path, PathBuf};

use sigtest_core::internal::{TextReader, format_names, open_file};
use sigtest_counts::CountMatrix;

use super::Names;
use super::matrix_market::Entries;
use crate::error::{ReadResult, guard_read, reject_request};

/// The only Matrix Market file in `directory`. A file and its gzipped copy count as one.
pub(super) fn find_matrix(directory: &Path) -> ReadResult<PathBuf> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let mut matrices = names.clone();
    matrices.retain(|name| name.trim_suffix(".gz").ends_with(".mtx") && !name.starts_with('.'));
    matrices.dedup_by(|later, earlier| later.trim_suffix(".gz") == earlier);
    match matrices.as_slice() {
        [only] => Ok(directory.join(only)),
        [] => Err(reject_request(format!(
            "it has no matrix.mtx or matrix.mtx.gz; pass the directory that has one (its entries: {})",
            format_names(&names)
        ))),
        _ => Err(reject_request(format!(
            "it has the matrices {}; pass the path of one",
            format_names(&matrices)
        ))),
    }
}

pub(super) fn read_matrix(
    path: &Path,
    has_cells_in_rows: bool,
) -> ReadResult<(CountMatrix, Names)> {
    let barcodes = read_sibling(path, &["barcodes"])?;
    let features = read_sibling(path, &["features", "genes"])?;
    let entries = guard_read(path, || Entries::read_entries(path))?;

    let name_counts = [&barcodes, &features].map(|lines| lines.as_ref().map(Vec::len));
    let matches_names = |shape: [usize; 2]| {
        name_counts.iter().zip(shape).all(|(count, n)| count.is_none_or(|c| c == n))
    };
    let [row_count, column_count] = entries.shape;
    let has_cells_in_rows = has_cells_in_rows || !matches_names([column_count, row_count]);
    if has_cells_in_rows && !matches_names(entries.shape) {
        let [barcode_count, feature_count] = name_counts.map(|count| count.unwrap_or(0));
        return Err(reject_request(format!(
            "the matrix is {row_count} × {column_count}, but there are {feature_count} features and \
             {barcode_count} barcodes; check that the files are complete, have no header, and belong together"
        )));
    }

    let get_column = |lines: &Option<Vec<String>>, index: usize| -> Option<Vec<String>> {
        lines
            .as_ref()?
            .iter()
            .map(|line| Some(line.split('\t').nth(index)?.trim().to_owned()))
            .collect()
    };
    let (genes, gene_ids) = match (get_column(&features, 0), get_column(&features, 1)) {
        (ids, Some(symbols)) => (Some(symbols), ids),
        (names, None) => (names, None),
    };
    let names = Names {
        cells: get_column(&barcodes, 0),
        genes,
        gene_ids,
        feature_types: get_column(&features, 2),
    };
    Ok((entries.build_counts(has_cells_in_rows)?, names))
}

/// The lines of the file whose name is that of the matrix with `STEM.tsv` for `matrix.mtx`, if it exists.
fn read_sibling(matrix_path: &Path, stems: &[&str]) -> ReadResult<Option<Vec<String>>> {
    let name = matrix_path.file_name().unwrap_or_default().to_string_lossy();
    let Some(prefix) = name.trim_suffix(".gz").strip_suffix("matrix.mtx") else { return Ok(None) };
    let names = stems
        .iter()
        .flat_map(|stem| [format!("{prefix}{stem}.tsv"), format!("{prefix}{stem}.tsv.gz")]);
    let Some(path) = names.map(|name| matrix_path.with_file_name(name)).find(|path| path.is_file())
    else {
        return Ok(None);
    };
    let mut reader = TextReader::new(open_file(&path)?, Some(&path), None)?;
    let mut lines = Vec::new();
    while let Some(block) = reader.read_block()? {
        lines.extend(block.text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
    }
    Ok(Some(lines))
}
