//! Every fixture holds the table or the counts below; `fixtures/make.py` wrote them.

#[cfg(feature = "formats")]
mod binary_counts;
#[cfg(feature = "formats")]
mod binary_tables;
#[cfg(feature = "formats")]
mod damage;
mod matrix_market;
mod text_tables;

use std::path::{Path, PathBuf};

use sigtest_core::{Data, Result};
use sigtest_io::CountMatrix;
use tempfile::TempDir;

const CELLS: [&str; 4] = ["AAAC-1", "AAAG-1", "AACT-1", "AAGT-1"];

fn create_expected_table() -> Result<Data> {
    let rows = [[1.5, 10.5, 3.0], [-2.25, 20.0, -1.0], [0.125, 30.25, 1200.0], [4.0, 40.0, 7.0]];
    Data::from_rows(rows)?.with_column_names(["mass", "energy", "count"])
}

fn create_expected_counts() -> Result<CountMatrix> {
    CountMatrix::from_triplets(
        4,
        3,
        [(0, 1, 2.0), (0, 2, 5.0), (2, 0, 1.0), (2, 2, 3.0), (3, 0, 4.0)],
    )?
    .with_cell_names(CELLS)?
    .with_gene_names(["CD3E", "MS4A1", "LYZ"])?
    .with_gene_ids(["ENSG1", "ENSG2", "ENSG3"])
}

fn locate_fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn write_file(directory: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = directory.path().join(name);
    std::fs::write(&path, contents).unwrap();
    path
}
