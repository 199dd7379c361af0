//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use classtest::{Method, Neighbours, Result, Scores, SemiSupervised, Statistic, Supervised};
use serde_json::Value;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

fn load_r_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/r.json")).unwrap()
}

fn load_scores() -> Scores {
    Scores::new(
        &flatten_numbers(&load_python_reference()["scores"]["background"]),
        &flatten_numbers(&load_python_reference()["scores"]["experimental"]),
    )
    .unwrap()
}

#[test]
fn auc_and_intervals_match_proc_and_newcombe() -> Result<()> {
    let delong = load_scores().auc().delong();
    assert_close(
        &[delong.low, delong.estimate, delong.high],
        &flatten_numbers(&load_r_reference()["delong"]),
        1e-10,
    );
    let weighted = load_scores().with_background_weights(
        &(0..60).map(|index| f64::from(1 + index % 3)).collect::<Vec<_>>(),
    )?;
    assert_close(
        &[weighted.auc().value()],
        &flatten_numbers(&load_python_reference()["scores"]["weighted_auc"]),
        1e-12,
    );

    // Newcombe's variance for an area of 0.7 from 50 and 80 rows is 0.0022851.
    let auc =
        Scores::new(&[0.5; 50], &(0..80).map(|index| f64::from(index < 56)).collect::<Vec<_>>())?
            .auc();
    assert_close(&[((auc.newcombe_wald().high - 0.7) / 1.959964).powi(2)], &[0.0022851], 1e-7);
    assert!(
        auc.newcombe_score().low < auc.newcombe_wald().low
            && auc.newcombe_score().high < auc.newcombe_wald().high
    );
    Ok(())
}

#[test]
fn held_out_statistics_match_scipy_and_scikit_learn() -> Result<()> {
    let (semi_supervised, expected) =
        (SemiSupervised::new().method(Method::Asymptotic), &load_python_reference()["scores"]);
    assert_close(
        &[semi_supervised.test_scores(&load_scores())?.p_value()],
        &flatten_numbers(&expected["mann_whitney"]),
        1e-12,
    );
    assert_close(
        &[semi_supervised
            .statistic(Statistic::Misclassification)
            .test_scores(&load_scores())?
            .statistic()],
        &flatten_numbers(&expected["error"]),
        1e-12,
    );
    let supervised = Supervised::new().test_scores(&load_scores())?;
    assert_close(
        &[supervised.lambda().unwrap(), supervised.statistic()],
        &flatten_numbers(&expected["likelihood_ratio"]),
        1e-7,
    );

    let (data, rows): (_, Vec<usize>) =
        (parse_data(&load_python_reference()["x"]), (0..45).collect());
    let test = Neighbours::new()
        .neighbours(4)
        .test(&data.select_rows(&rows[..25])?, &data.select_rows(&rows[25..])?)?;
    assert_close(
        &[test.statistic()],
        &flatten_numbers(&load_python_reference()["neighbours"]),
        1e-12,
    );
    Ok(())
}

#[test]
fn signal_strength_matches_poisson_regression() -> Result<()> {
    let counts = flatten_numbers(&load_python_reference()["strength"]["counts"]);
    let mut experimental: Vec<f64> =
        (0..10).flat_map(|bin| vec![10.0 * bin as f64 + 4.5; counts[bin] as usize]).collect();
    experimental.resize(200, 150.5);
    let strength = Scores::new(&(0..200).map(f64::from).collect::<Vec<_>>(), &experimental)?
        .signal_strength(0);
    assert_close(
        &[strength.estimate],
        &flatten_numbers(&load_python_reference()["strength"]["lambda"]),
        1e-6,
    );
    Ok(())
}
