//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use gmm::Mixture;
use relfit::{Comparison, Result};
use serde_json::Value;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

#[test]
fn comparisons_match_scipy() -> Result<()> {
    let (one, two) = (
        Mixture::spherical(&[1.0], &[[0.3]], 2.25)?,
        Mixture::spherical(&[0.3, 0.7], &[[-1.0], [2.0]], 1.0)?,
    );
    let (data, expected) = (
        parse_data(&load_python_reference()["x"]).select_columns([0])?,
        &load_python_reference()["comparison"],
    );
    let actual = [Comparison::Mean, Comparison::Median, Comparison::L2]
        .map(|case| case.test(&one, &two, &data).unwrap().p_value());
    assert_close(&actual, &flatten_numbers(&expected["p"]), 1e-10);
    assert_close(&[two.log_square_integral()?.exp()], &flatten_numbers(&expected["square"]), 1e-12);
    Ok(())
}
