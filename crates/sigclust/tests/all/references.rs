//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use gmm::KMeans;
use serde_json::Value;
use sigclust::{Heuristics, Null, Result, SigClust};
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

fn load_r_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/r.json")).unwrap()
}

#[test]
fn k_means_and_heuristics_match_scikit_learn() -> Result<()> {
    let (data, within) = (
        parse_data(&load_python_reference()["x"]),
        flatten_numbers(&load_python_reference()["kmeans"]["within"]),
    );
    assert_close(&[KMeans::new(2).starts(100).fit(&data)?.within_squares()], &within[1..], 1e-10);
    let counts = Heuristics::new(2).fit(&data)?;
    assert_close(
        &[counts.counts()[1].silhouette],
        &flatten_numbers(&load_python_reference()["kmeans"]["silhouette"]),
        1e-10,
    );
    assert_close(&[counts.counts()[0].hartigan], &[(within[0] / within[1] - 1.0) * 43.0], 1e-10);
    Ok(())
}

#[test]
fn parametric_nulls_match_r_on_centred_data() -> Result<()> {
    for case in load_r_reference()["sigclust"].as_array().unwrap() {
        for (index, null) in
            [Null::Sample, Null::HardThreshold, Null::SoftThreshold].into_iter().enumerate()
        {
            let test = SigClust::new().null(null).test(&parse_data(&case["x"]))?;
            assert_close(
                &test.null_model().unwrap().eigenvalues,
                &flatten_numbers(&case["eigenvalues"][index]),
                1e-10,
            );
            assert_close(
                &[test.null_model().unwrap().noise_variance],
                &flatten_numbers(&case["noise"]),
                1e-12,
            );
            assert!(test.cluster_index() <= flatten_numbers(&case["index"])[0] + 1e-12);
            assert_close(&[test.statistic()], &[test.cluster_index()], 1e-5);
        }
    }
    Ok(())
}
