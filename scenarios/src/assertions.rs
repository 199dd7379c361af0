//! Assertions on rejection rates, floating-point values and error messages.

use sigtest_core::Result;

use crate::{Rate, run_replicates};

/// Returns the rate at which `run` returns `true` over `run_count` seeds.
pub fn estimate_event_rate(
    run_count: usize,
    run: impl Fn(u64) -> Result<bool> + Sync + Send,
) -> Rate {
    Rate::from_outcomes(&run_replicates(run_count, |seed| run(seed).unwrap()), |&occurred| occurred)
}

/// Simulates a test's p-values under its null hypothesis, and checks the 5% and the 1% level.
#[track_caller]
pub fn assert_level(
    description: &str,
    run_count: usize,
    p_value: impl Fn(u64) -> Result<f64> + Sync + Send,
) {
    let p_values = run_replicates(run_count, |seed| p_value(seed).unwrap());
    for alpha in [0.05, 0.01] {
        let rate = Rate::from_p_values(&p_values, alpha);
        assert!(
            rate.is_consistent_with_max(alpha),
            "{description} has rejection rate {rate} at alpha = {alpha}"
        );
    }
}

/// Simulates a test against an alternative at which its power is near 1.
#[track_caller]
pub fn assert_power(description: &str, p_value: impl Fn(u64) -> Result<f64> + Sync + Send) {
    let rate = estimate_event_rate(30, |seed| Ok(p_value(seed)? <= 0.05));
    assert!(rate.get_fraction() >= 0.75, "{description} has power {rate}, expected >= 0.75");
}

/// Checks that each value is within `tolerance * max(|expected|, 1)` of the expected one.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(actual, expected): (&f64, &f64)| {
        (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
    };
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "expected {expected:?}\ngot {actual:?}\nwith tolerance {tolerance}"
    );
}

/// Checks that `result` is an error whose message contains all of `substrings`.
#[track_caller]
pub fn assert_error_contains<T: std::fmt::Debug>(result: Result<T>, substrings: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        substrings.iter().all(|substring| message.contains(substring)),
        "{message:?} lacks one of {substrings:?}"
    );
}
