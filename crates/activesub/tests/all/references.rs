//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use activesub::{Result, Smoother};
use serde_json::Value;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

#[test]
fn local_gradients_match_weighted_least_squares_up_to_ridge_penalty() -> Result<()> {
    let expected = &load_python_reference()["gradients"];
    let gradients = Smoother::new().bandwidth(1.0).standard_errors().gradients(
        &parse_data(&load_python_reference()["x"]),
        &flatten_numbers(&expected["response"]),
    )?;
    assert_close(&gradients.values().values()[..15], &flatten_numbers(&expected["slopes"]), 3e-3);
    assert_close(
        &gradients.standard_errors().unwrap().values()[..15],
        &flatten_numbers(&expected["errors"]),
        3e-3,
    );
    Ok(())
}
