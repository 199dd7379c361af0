//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use serde_json::Value;
use sigtest_numerics::stats::valley::{Window, compute_log_deficit_p_value, fit_exponential_power};
use sigtest_numerics::stats::{self, WilksLambda, compute_dip};
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::flatten_numbers;

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

#[test]
fn tails_match_scipy_up_to_1000_sigmas_and_2_million_trials() {
    let (z, log_tails) = (
        flatten_numbers(&load_python_reference()["normal"]["z"]),
        flatten_numbers(&load_python_reference()["normal"]["log_tail"]),
    );
    assert_close(
        &z.iter().map(|&z| stats::compute_log_normal_survival(z)).collect::<Vec<_>>(),
        &log_tails,
        1e-13,
    );
    assert_close(
        &log_tails[2..]
            .iter()
            .map(|&log| stats::invert_log_normal_survival(log))
            .collect::<Vec<_>>(),
        &z[2..],
        1e-10,
    );
    let actual: Vec<f64> = flatten_numbers(&load_python_reference()["sign"]["cases"])
        .chunks(2)
        .map(|case| stats::compute_log_binomial_survival(case[0] as usize, case[1] as usize))
        .collect();
    assert_close(&actual, &flatten_numbers(&load_python_reference()["sign"]["log_tail"]), 1e-8);
}

#[test]
fn dip_statistic_matches_diptest() {
    let sorted_dip = |sample: &Value| {
        let mut values = flatten_numbers(sample);
        values.sort_by(f64::total_cmp);
        compute_dip(&values)
    };
    let actual: Vec<f64> = load_python_reference()["dip"]["samples"]
        .as_array()
        .unwrap()
        .iter()
        .map(sorted_dip)
        .collect();
    assert_close(&actual, &flatten_numbers(&load_python_reference()["dip"]["dip"]), 1e-12);
}

#[test]
fn wilks_bound_is_above_and_near_the_exact_tail() {
    let reference = &load_python_reference()["wilks"];
    let expected = flatten_numbers(&reference["log_tail"]);
    for (case, exact) in flatten_numbers(&reference["cases"]).chunks(4).zip(expected) {
        let wilks = WilksLambda {
            log_lambda: case[0].ln(),
            dimension: case[1] as usize,
            degrees_of_freedom: case[2] as usize,
            group_sizes: &vec![1; case[3] as usize],
        };
        let excess = wilks.bound_log_tail() - exact;
        // Chernoff's bound exceeds a tail p by a factor that grows like |ln p|.
        assert!((0.0..3.0 + (1.0 - exact).ln()).contains(&excess), "{case:?}: {excess}");
    }
}

#[test]
fn partition_weights_sum_to_at_most_one() {
    // With Λ = 1e-30 in one column, the bound is below 1 for every partition of ten rows in two.
    let weight_sum: f64 = (1..1u32 << 9)
        .map(|subset| {
            let group_sizes = &[subset.count_ones() as usize, 10 - subset.count_ones() as usize];
            let wilks =
                WilksLambda { log_lambda: -69.0, dimension: 1, degrees_of_freedom: 9, group_sizes };
            (wilks.bound_log_tail() - wilks.bound_log_p_value()).exp()
        })
        .sum();
    // Two groups have half of the weight, less that of the 2 of 11 sizes that leave one group empty.
    assert_close(&[weight_sum], &[0.5 * 9.0 / 11.0], 1e-9);
}

#[test]
fn deficit_p_value_is_near_the_binomial_tail() {
    let reference = &load_python_reference()["deficit"];
    let compute_case = |case: &[f64]| {
        let [valley, peak] =
            [0, 2].map(|offset| Window { row_count: case[offset], width: case[offset + 1] });
        compute_log_deficit_p_value(valley, peak)
    };
    let actual: Vec<f64> =
        flatten_numbers(&reference["cases"]).chunks(4).map(compute_case).collect();
    assert_close(&actual, &flatten_numbers(&reference["log_tail"]), 0.04);
}

#[test]
fn exponential_power_likelihood_matches_scipy() {
    let reference = &load_python_reference()["exponential_power"];
    let actual = fit_exponential_power(&flatten_numbers(&reference["counts"]));
    assert_close(&[actual], &flatten_numbers(&reference["log_likelihood"]), 1e-7);
}
