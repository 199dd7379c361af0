//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use serde_json::Value;
use sigtest_core::Result;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

#[test]
fn principal_components_match_scikit_learn_for_tall_and_wide_data() -> Result<()> {
    let data = parse_data(&load_python_reference()["x"]);
    for (index, data) in [data.clone(), data.transpose()?].iter().enumerate() {
        let sizes: Vec<f64> =
            data.principal_components(2)?.values().iter().map(|value| value.abs()).collect();
        assert_close(&sizes, &flatten_numbers(&load_python_reference()["pca"][index]), 1e-10);
    }
    Ok(())
}
