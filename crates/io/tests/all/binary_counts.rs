//! Counts in HDF5 files.

use sigtest_io::{CountReader, read_counts};
use sigtest_scenarios::assertions::assert_error_contains;

use super::*;

#[test]
fn every_encoding_gives_the_same_counts() -> Result<()> {
    let expected = create_expected_counts()?;
    for name in ["tenx_v2.h5", "tenx_v3.h5", "cells.h5ad"] {
        assert_eq!(read_counts(locate_fixture(name))?, expected, "{name}");
    }
    for (name, object) in
        [("cells.h5ad", "layers/csc"), ("cells.h5ad", "layers/dense"), ("legacy.h5ad", "raw/X")]
    {
        let counts = CountReader::new().select_object(object).read(locate_fixture(name))?;
        assert_eq!(counts.to_data()?, expected.to_data()?, "{object}");
    }
    Ok(())
}

#[test]
fn scaled_values_point_to_the_other_matrices() {
    assert_error_contains(
        read_counts(locate_fixture("legacy.h5ad")),
        &["-0.5", "select_object", "\"raw/X\""],
    );
}
