//! Truncated files, and headers that declare absurd sizes.

use sigtest_io::{TableReader, read_counts, read_table};
use sigtest_scenarios::assertions::assert_error_contains;

use super::*;

#[test]
fn truncated_file_is_an_error() -> Result<()> {
    let directory = TempDir::new()?;
    for name in
        ["zstd.parquet", "tree.root", "rows.npy", "workbook.xlsx", "cells.h5ad", "tenx_v3.h5"]
    {
        let bytes = std::fs::read(locate_fixture(name))?;
        for length in (0..40).map(|index| index * bytes.len() / 40).chain([bytes.len() - 1]) {
            let path = write_file(&directory, name, &bytes[..length]);
            if name.ends_with(".h5") {
                assert_error_contains(read_counts(path), &[name, "truncated"]);
            } else {
                assert_error_contains(
                    TableReader::new().ignore_text_columns().read(path),
                    &[name, "truncated"],
                );
            }
        }
    }
    Ok(())
}

#[test]
fn absurd_size_is_an_error() -> Result<()> {
    assert_error_contains(read_table(locate_fixture("absurd.h5ad")), &["[1000000000, 10000]"]);
    assert_error_contains(read_counts(locate_fixture("absurd.h5ad")), &["[1000000000, 10000]"]);

    let directory = TempDir::new()?;
    let mut bytes = std::fs::read(locate_fixture("rows.npy"))?;
    let shape = b"(4000000000000, 3), }";
    let start = bytes.iter().position(|&byte| byte == b'(').unwrap();
    bytes[start..start + shape.len()].copy_from_slice(shape);
    assert_error_contains(
        read_table(write_file(&directory, "a.npy", bytes)),
        &["96000000000000 bytes"],
    );
    let path = write_file(&directory, "a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}");
    assert_error_contains(read_table(path), &["header is longer"]);
    Ok(())
}

#[test]
fn absurd_basket_size_is_an_error() -> Result<()> {
    let mut bytes = std::fs::read(locate_fixture("tree.root"))?;
    // In a 64-bit key, the class name is 28 bytes after the decompressed size.
    let class_offset =
        bytes.array_windows().position(|name| name == b"\x07TBasket\x04mass").unwrap();
    bytes[class_offset - 28] = 0xff;
    let directory = TempDir::new()?;
    assert_error_contains(read_table(write_file(&directory, "a.root", bytes)), &["declares 4278"]);
    Ok(())
}
