//! Matrix Market files and 10x directories.

use sigtest_io::{CountReader, read_counts};
use sigtest_scenarios::assertions::assert_error_contains;

use super::*;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

#[test]
fn both_directory_layouts_give_the_genes() -> Result<()> {
    for name in ["tenx_v2", "tenx_v3", "tenx_v3/matrix.mtx.gz"] {
        assert_eq!(read_counts(locate_fixture(name))?, create_expected_counts()?, "{name}");
    }
    let all_features = CountReader::new().keep_all_features().read(locate_fixture("tenx_v3"))?;
    assert_eq!(all_features.to_data()?.column("CD4")?, [9.0, 9.0, 0.0, 9.0]);
    Ok(())
}

#[test]
fn names_determine_the_orientation() -> Result<()> {
    let directory = TempDir::new()?;
    let path = write_file(
        &directory,
        "GSM1_matrix.mtx",
        format!("{BANNER}% note\r\n\r\n2 3 2\r\n1 3 2.5e0\r\n2\t1  4 \r\n"),
    );
    let expected = Data::from_rows([[0.0, 0.0, 2.5], [4.0, 0.0, 0.0]])?;
    assert_eq!(read_counts(&path)?.to_data()?, expected.transpose()?);
    assert_eq!(CountReader::new().assume_cells_in_rows().read(&path)?.to_data()?, expected);
    write_file(&directory, "GSM1_barcodes.tsv", "a\nb\n");
    assert_eq!(read_counts(directory.path())?.to_data()?, expected.with_row_names(["a", "b"])?);
    write_file(&directory, "GSM1_genes.tsv", "g\n");
    assert_error_contains(read_counts(&path), &["2 × 3", "1 features and 2 barcodes"]);
    Ok(())
}

#[test]
fn symmetric_pattern_is_mirrored() -> Result<()> {
    let directory = TempDir::new()?;
    let text = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n";
    assert_eq!(
        read_counts(write_file(&directory, "a.mtx", text))?.to_data()?.values(),
        [1.0, 1.0, 1.0, 0.0]
    );
    Ok(())
}

#[test]
fn entries_and_line_numbers_span_blocks() -> Result<()> {
    let directory = TempDir::new()?;
    let triplets = (0..100_000).map(|index| (index / 100, index % 100, (index % 7) as f32));
    let lines: String = triplets
        .clone()
        .map(|(cell, gene, x)| format!("{} {} {x}\n", gene + 1, cell + 1))
        .collect();
    let text = format!("{BANNER}100 1000 100000\n{lines}");
    assert_eq!(
        read_counts(write_file(&directory, "a.mtx", &text))?,
        CountMatrix::from_triplets(1000, 100, triplets)?
    );
    assert_error_contains(
        read_counts(write_file(&directory, "a.mtx", text + "1 1")),
        &["line 100003"],
    );
    Ok(())
}

#[test]
fn invalid_files_are_errors() -> Result<()> {
    let directory = TempDir::new()?;
    for (body, message) in [
        ("", "no size line"),
        ("2 2 2\n1 1 1\n", "declares 2 entries, and it has 1"),
        ("2 2 999999999999999\n1 1 1\n", "declares 999999999999999 entries"),
        ("2 4000000000 1\n1 1 1\n", "declares 2 × 4000000000"),
        ("2 2 1\n3 1 1\n", "line 3"),
        ("2 2 1\n0 1 1\n", "line 3"),
        ("2 2 1\n1 2 -0.5\n", "gene 0 in cell 1"),
    ] {
        assert_error_contains(
            read_counts(write_file(&directory, "a.mtx", format!("{BANNER}{body}"))),
            &[message],
        );
    }
    let compressed = std::fs::read(locate_fixture("tenx_v3/matrix.mtx.gz"))?;
    for length in 0..compressed.len() {
        assert_error_contains(
            read_counts(write_file(&directory, "a.mtx.gz", &compressed[..length])),
            &["truncated"],
        );
    }
    Ok(())
}
