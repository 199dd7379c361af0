//! Conversions and preprocessing of `Data`.

use sigtest_core::{Data, Result};

#[test]
fn conversions_and_preprocessing_preserve_rows_and_names() -> Result<()> {
    let data = Data::from_rows([[7.0, 1.0, 10.0], [8.0, 2.0, 30.0]])?
        .with_column_names(["id", "a", "b"])?
        .row_names_from("id")?;
    assert_eq!(data.row_names().unwrap(), ["7", "8"]);
    assert_eq!(Data::from_matrix(&data.to_matrix())?.values(), data.values());
    assert_eq!(data.transpose()?.transpose()?, data);
    assert_eq!(data.most_variable(1)?, data.select_columns(["b"])?);
    assert_eq!(data.standardise()?.values(), [-1.0, -1.0, 1.0, 1.0]);
    #[cfg(feature = "ndarray")]
    assert_eq!(Data::from_array(&data.to_array().t())?.values(), data.transpose()?.values());
    Ok(())
}
