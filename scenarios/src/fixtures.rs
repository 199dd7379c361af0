//! Conversions of the JSON reference values in each crate's `tests/fixtures`.

use serde_json::Value;
use sigtest_core::Data;

/// Returns the numbers of a scalar or of nested arrays, in row-major order.
pub fn flatten_numbers(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(flatten_numbers).collect(),
        None => vec![value.as_f64().expect("`value` is a number or an array")],
    }
}

/// Converts an array of rows to `Data`.
pub fn parse_data(value: &Value) -> Data {
    let rows = value.as_array().expect("`value` is an array of rows");
    Data::from_rows(rows.iter().map(flatten_numbers)).expect("rows are finite and of equal length")
}
