//! Comparison of JSON values.

use serde_json::Value;

/// The permitted difference between two floating-point numbers.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// The bits must be equal.
    Exact,
    /// The difference must be at most `ratio * max(|expected|, min_scale)`.
    Relative { ratio: f64, min_scale: f64 },
    /// The field is not compared.
    Ignored,
}

/// Lists the fields of `expected` that are missing from `actual` or differ from it. Additional
/// object fields in `actual` are ignored. `get_tolerance` receives the path of a field.
pub fn find_differences(
    path: &str,
    actual: &Value,
    expected: &Value,
    get_tolerance: fn(&str) -> Tolerance,
) -> Vec<String> {
    let is_equal = match (get_tolerance(path), actual, expected) {
        (Tolerance::Ignored, ..) => true,
        (_, Value::Object(actual), Value::Object(expected)) => {
            let compare_field = |(key, expected)| match actual.get(key) {
                Some(actual) => {
                    find_differences(&format!("{path}/{key}"), actual, expected, get_tolerance)
                }
                None => vec![format!("{path}/{key} is missing")],
            };
            return expected.iter().flat_map(compare_field).collect();
        }
        (_, Value::Array(actual), Value::Array(expected)) => {
            if actual.len() != expected.len() {
                return vec![format!(
                    "{path} has length {}, expected {}",
                    actual.len(),
                    expected.len()
                )];
            }
            let compare_item = |(index, (actual, expected))| {
                find_differences(&format!("{path}/{index}"), actual, expected, get_tolerance)
            };
            return actual.iter().zip(expected).enumerate().flat_map(compare_item).collect();
        }
        (tolerance, ..) if actual.is_f64() && expected.is_f64() => {
            let [actual, expected] = [actual, expected].map(|value| value.as_f64().unwrap());
            match tolerance {
                Tolerance::Relative { ratio, min_scale } => {
                    (actual - expected).abs() <= ratio * expected.abs().max(min_scale)
                }
                _ => actual.to_bits() == expected.to_bits(),
            }
        }
        _ => actual == expected,
    };
    if is_equal { Vec::new() } else { vec![format!("{path} is {actual}, expected {expected}")] }
}

#[test]
fn changed_and_missing_fields_differ_but_additional_fields_do_not() {
    let expected = serde_json::json!({"a": [{"b": 0.0}], "c": null, "d": [1], "e": 1});
    let actual = serde_json::json!({"a": [{"b": -0.0, "added": 1}], "d": [1, 2], "e": 1});
    assert_eq!(
        find_differences("", &actual, &expected, |_| Tolerance::Exact),
        ["/a/0/b is -0.0, expected 0.0", "/c is missing", "/d has length 2, expected 1"]
    );
}
