//! Level and power of the tests on weighted samples.

use classtest::{Data, Forest, Member, Result, Search, SemiSupervised};
use sigtest_scenarios::assertions::{assert_level, assert_power};
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::WeightScenario;
use sigtest_scenarios::two_sample::create_shift_scenario;
use sigtest_scenarios::{Rate, run_replicates};

fn select_scenario(scenarios: &[WeightScenario], seed: u64) -> WeightScenario {
    scenarios[seed as usize % scenarios.len()]
}

#[test]
fn weighted_search_has_uniform_p_values() {
    let scenarios = [&WeightScenario::BACKGROUND[..], &WeightScenario::EXPERIMENTAL].concat();
    let p_values = run_replicates(360, |seed| {
        let [background, experimental] =
            select_scenario(&scenarios, seed).sample_pair([600, 200], seed).unwrap();
        let test = Search::new().simulations(63).seed(seed).test(&background, &experimental);
        // A few backgrounds have too few effective rows.
        test.map_or(1.0, |test| test.p_value())
    });
    for alpha in [0.05, 0.25] {
        let rate = Rate::from_p_values(&p_values, alpha);
        let [low, high] = rate.compute_wilson_interval(4.0);
        assert!(low <= alpha && 0.9 * alpha <= high, "{rate} at alpha = {alpha}");
    }
}

#[test]
fn held_out_test_holds_level_when_weights_depend_on_columns() {
    let scenarios =
        [WeightScenario::Tilted(1.0), WeightScenario::Sliced, WeightScenario::LocallyNegative];
    assert_level("the held-out test", 210, |seed| {
        let [background, experimental] =
            select_scenario(&scenarios, seed).sample_pair([1000, 300], seed)?;
        let test = SemiSupervised::new().classifier(Forest::new().trees(5)).simulations(99);
        Ok(test.seed(seed).test(&background, &experimental)?.p_value())
    });
}

#[test]
fn nearly_equal_weights_give_nearly_equal_statistics() -> Result<()> {
    let [background, experimental] = create_shift_scenario().sample_pair(0.1, 0)?;
    let weights = Vec::from_fn(400, |row| if row == 0 { 1.0001 } else { 1.0 });
    let search = Search::new().simulations(1);
    let exact = search.test(&background, &experimental)?;
    let weighted = search.test(&background.with_weights(weights)?, &experimental)?;
    for (exact, weighted) in exact.members().iter().zip(weighted.members()) {
        let ratio = weighted.standing.statistic / exact.standing.statistic;
        // With weights, the variance of a cell uses its observed fraction of the background.
        // The binomial deviance amplifies that difference where nearly all rows are experimental.
        let tolerance = if exact.name == "window" { 0.25 } else { 0.1 };
        assert!((ratio - 1.0).abs() < tolerance, "{}: {ratio}", exact.name);
    }
    Ok(())
}

#[test]
fn experimental_weights_enter_the_test_and_the_auc() -> Result<()> {
    let search = Search::new().members([Member::Shift]).simulations(99);
    let tilt = |data: Data| {
        let weights = data.iter_rows().map(|row| (0.5 * row[0]).exp()).collect();
        data.with_weights(weights)
    };
    let sample = |seed| sample_normal(500, 2, seed, |_, _| {});
    assert_power("tilting weights", |seed| {
        Ok(search.test(&sample(seed), &tilt(sample(!seed))?)?.p_value())
    });
    // Two normal distributions 0.5 sd apart have an AUC of 0.638.
    let auc = search.test(&sample(0), &tilt(sample(1))?)?.scores().auc().value();
    assert!((auc - 0.638).abs() < 0.07, "{auc}");
    Ok(())
}

#[test]
fn custom_member_holds_level_with_weights() {
    let search =
        Search::new().members([]).classifier("forest", Forest::new().trees(2)).simulations(19);
    let test_shift = |shift: f64, seed| {
        let [background, _] = WeightScenario::Tilted(0.7).sample_pair([150, 4], seed)?;
        let experimental = sample_normal(100, 3, !seed, |_, row| row[1] += shift);
        Ok(search.clone().seed(seed).test(&background, &experimental)?.p_value())
    };
    assert_level("a weighted custom member", 100, |seed| test_shift(0.0, seed));
    assert_power("a weighted custom member", |seed| test_shift(3.0, seed));
}

#[test]
fn weighted_sensitivity_ignores_a_hidden_signal() -> Result<()> {
    let scenario = create_shift_scenario();
    let search = Search::new().members([Member::Column, Member::Tail]);
    let estimate_sensitivity = |lambda: f64| {
        let [background, experimental] = scenario.sample_pair(lambda, 0)?;
        let background = background.with_weights(Vec::from_fn(400, |row| (1 + row % 3) as f64))?;
        search.sensitivity(&background, &(scenario.sample_signal)(400, 7), &experimental, 0.05)
    };
    let [clean, contaminated] = [estimate_sensitivity(0.0)?, estimate_sensitivity(0.04)?];
    assert!(contaminated > 0.7 * clean, "{contaminated} against {clean}");
    Ok(())
}
