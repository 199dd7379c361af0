//! Tables in the binary formats.

use sigtest_io::{TableReader, read_table};
use sigtest_scenarios::assertions::assert_error_contains;

use super::*;

const KINDS: [&str; 4] = ["e", "mu", "e", "τ"];
const IDS: [&str; 4] = ["9007199254740993", "2", "3", "4"];

#[test]
fn every_format_gives_the_same_table() -> Result<()> {
    let expected = create_expected_table()?;
    for name in ["snappy.parquet", "zstd.parquet", "gzip.parquet", "lz4.parquet", "records.npy"] {
        assert_eq!(read_table(locate_fixture(name))?, expected, "{name}");
    }
    assert_eq!(read_table(locate_fixture("index.parquet"))?, expected.clone().with_row_names(IDS)?);
    for name in ["rows.npy", "columns.npy"] {
        assert_eq!(read_table(locate_fixture(name))?, Data::from_rows(expected.iter_rows())?);
        let data = TableReader::new().columns([2, 0]).read(locate_fixture(name))?;
        assert_eq!(data.values(), expected.select_columns([2, 0])?.values());
    }
    let reader = TableReader::new().columns(["mass", "energy", "count"]).keep_labels(["kind"]);
    let table =
        reader.read_files(["tree.root", "workbook.xlsx", "zstd.parquet"].map(locate_fixture))?;
    assert_eq!(*table.get_data(), expected.stack(&expected)?.stack(&expected)?);
    assert_eq!(table.get_labels("kind")?, KINDS.repeat(3));
    Ok(())
}

#[test]
fn elements_of_lists_are_columns() -> Result<()> {
    for path in ["tree.root", "snappy.parquet"].map(locate_fixture) {
        assert_eq!(TableReader::new().read_files([&path])?.get_skipped_columns(), ["kind", "jets"]);
        let reader = TableReader::new().columns(["mass", "jets[1]"]);
        assert_error_contains(
            reader.read(&path),
            &["row 1", "\"jets[1]\"", "drop_incomplete_rows"],
        );
        assert_eq!(reader.drop_incomplete_rows().read(&path)?.values(), [1.5, 6.0, 4.0, 9.0]);
        assert_error_contains(TableReader::new().columns(["jets"]).read(&path), &["\"jets[0]\""]);
        assert_error_contains(
            TableReader::new().weights("kind").read(&path),
            &["\"kind\" holds text"],
        );
    }
    Ok(())
}

#[test]
fn parquet_logical_types_keep_their_values() -> Result<()> {
    let table = TableReader::new()
        .drop_incomplete_columns()
        .read_files([locate_fixture("types.parquet")])?;
    let expected = Data::from_rows([[4_294_967_295.0, 1.0, -1.25, 1.0], [0.0, 0.0, 3.5, 2.0]])?;
    assert_eq!(
        *table.get_data(),
        expected.with_column_names(["unsigned", "flag", "price", "point.x"])?
    );
    assert_eq!(table.get_skipped_columns(), ["time", "nullable"]);
    Ok(())
}

#[test]
fn root_trees_are_chosen_by_name() -> Result<()> {
    let path = locate_fixture("tree.root");
    assert_eq!(TableReader::new().row_names("id").read(&path)?.row_names().unwrap(), IDS);
    assert_eq!(TableReader::new().select_object("Runs").read(&path)?.values(), [7.0]);
    assert_error_contains(
        TableReader::new().select_object("x").read(&path),
        &["\"Runs\"", "\"Events\""],
    );
    assert_error_contains(
        read_table(locate_fixture("rntuple.root")),
        &["\"Events\" is an RNTuple", "to_parquet"],
    );
    Ok(())
}

#[test]
fn spreadsheet_errors_give_the_row_number() -> Result<()> {
    let path = locate_fixture("workbook.xlsx");
    let error = TableReader::new().ignore(["kind"]).read(&path);
    assert_error_contains(error, &["line 4", "\"day\" holds text (\"2024-01-31\")"]);
    assert_eq!(TableReader::new().ignore_text_columns().read(&path)?, create_expected_table()?);
    assert_error_contains(TableReader::new().select_object("x").read(&path), &["\"Measurements\""]);
    Ok(())
}

#[test]
fn anndata_matrices_have_names_and_annotations() -> Result<()> {
    let counts = create_expected_counts()?.to_data()?;
    let embedding = Data::from_rows(create_expected_table()?.iter_rows())?.with_row_names(CELLS)?;
    for (name, object, expected) in [
        ("cells.h5ad", "X", &counts),
        ("cells.h5ad", "layers/csc", &counts),
        ("cells.h5ad", "layers/dense", &counts),
        ("cells.h5ad", "obsm/X_pca", &embedding),
        ("legacy.h5ad", "raw/X", &counts),
        ("legacy.h5ad", "obsm/X_pca", &embedding),
    ] {
        let reader = TableReader::new().select_object(object).keep_labels(["kind"]);
        let table = reader.read_files([locate_fixture(name)])?;
        assert_eq!(table.get_data(), expected, "{name} {object}");
        assert_eq!(table.get_labels("kind")?, KINDS);
    }
    let reader =
        TableReader::new().columns(["LYZ", "CD3E"]).weights("weight").drop_incomplete_rows();
    let expected = counts
        .select_columns([2, 0])?
        .select_rows(&[0, 2, 3])?
        .with_weights(vec![1.0, 2.0, 3.0])?;
    assert_eq!(reader.read(locate_fixture("cells.h5ad"))?, expected);
    Ok(())
}

#[test]
fn long_columns_span_batches() -> Result<()> {
    const ROW_COUNT: usize = 300_001;
    let header = format!(
        "{{'descr': [('a', '<i4'), ('b', '<i4')], 'fortran_order': False, 'shape': ({ROW_COUNT},)}}\n"
    );
    let mut bytes =
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    bytes.extend((0..2 * ROW_COUNT as i32).flat_map(i32::to_le_bytes));
    let directory = TempDir::new()?;
    let path = write_file(&directory, "a.npy", bytes);
    assert!(read_table(&path)?.values() == Vec::from_fn(2 * ROW_COUNT, |index| index as f64));
    let error = TableReader::new().add_missing_value(500_001.0).read(&path);
    assert_error_contains(error, &["row 250000 has no value in column \"b\""]);
    Ok(())
}
