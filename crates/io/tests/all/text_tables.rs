//! The settings that every format shares, on text files.

use sigtest_core::Csv;
use sigtest_io::{TableReader, read_table};
use sigtest_scenarios::assertions::assert_error_contains;

use super::*;

#[test]
fn files_are_stacked_by_column_name() -> Result<()> {
    let directory = TempDir::new()?;
    let first = write_file(
        &directory,
        "a.csv",
        "mass,energy,count,w,kind\n1.5,10.5,3,1,e\n-2.25,20,-1,2,mu\n",
    );
    let second = "kind\tw\tcount\tmass\tenergy\ne\t3\t1200\t0.125\t30.25\nx\t9\t-999\t0\t0\ntau\t4\t7\t4\t40\n";
    let paths = [first, write_file(&directory, "b.TSV", second)];
    let reader = TableReader::new().weights("w").add_missing_value(-999.0).drop_incomplete_rows();

    let table = reader.clone().keep_labels(["kind"]).read_files(&paths)?;
    assert_eq!(*table.get_data(), create_expected_table()?.with_weights(vec![1.0, 2.0, 3.0, 4.0])?);
    assert_eq!(table.get_labels("kind")?, ["e", "mu", "e", "tau"]);
    assert_eq!(table.get_dropped_row_count(), 1);

    let data = reader.clone().encode_categories(["kind"]).read_files(&paths)?.into_data();
    assert_eq!(data.column_labels()[3..], ["kind=e", "kind=mu", "kind=tau"]);
    assert_eq!(data.row(3), [4.0, 40.0, 7.0, 0.0, 0.0, 1.0]);

    let other = write_file(&directory, "c.csv", "mass,w\n1,2\n");
    assert_error_contains(
        reader.ignore_text_columns().read_files([&paths[0], &other]),
        &["c.csv", "\"energy\""],
    );
    Ok(())
}

#[test]
fn csv_settings_carry_over() -> Result<()> {
    let directory = TempDir::new()?;
    let path = write_file(&directory, "a.txt", "1#2\n3#4\n");
    let reader = TableReader::from(Csv::new().separator(b'#').no_header().ignore([0]));
    assert_eq!(reader.read(path)?.values(), [2.0, 4.0]);
    Ok(())
}

#[test]
fn wrong_format_names_the_remedy() -> Result<()> {
    let directory = TempDir::new()?;
    assert_error_contains(read_table(locate_fixture("tenx_v3")), &["read_counts"]);
    assert_error_contains(read_table(write_file(&directory, "a.xls", "")), &["a.xls", ".xlsx"]);
    assert_error_contains(read_table("absent.parquet"), &["cannot access absent.parquet"]);
    assert_error_contains(Data::from_csv(locate_fixture("snappy.parquet")), &["read_table"]);
    assert_error_contains(TableReader::new().read_files(None::<&str>), &["`paths` is empty"]);
    #[cfg(not(feature = "parquet"))]
    assert_error_contains(read_table(locate_fixture("snappy.parquet")), &["--features parquet"]);
    Ok(())
}
