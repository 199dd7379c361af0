//! Nuisance parameters, variations, event counts and sidebands.

use classtest::{Data, Error, Member, Result, Search};
use sigtest_scenarios::assertions::{assert_error_contains, assert_level, assert_power};
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::{NuisanceScenario, sample_resonance_events, split_sidebands};

fn create_search(seed: u64) -> Search {
    let members = [Member::Column, Member::Quadratic, Member::Boxes];
    Search::new().members(members).simulations(99).seed(seed)
}

/// Returns the samples at −1, 0 and +1, which are the same events for even seeds.
fn sample_variations(scenario: NuisanceScenario, seed: u64) -> [Data; 3] {
    [0u32, 1, 2].map(|index| {
        scenario.sample_rows(
            600,
            f64::from(index) - 1.0,
            seed ^ (seed % 2 * u64::from(index)) << 50,
        )
    })
}

#[test]
fn truth_between_the_variations_is_not_a_discovery() {
    assert_level("a fitted background", 120, |seed| {
        let scenario = NuisanceScenario::ALL[seed as usize % 5];
        let [down, nominal, up] = sample_variations(scenario, seed);
        let search = match seed % 3 {
            0 => create_search(seed).variations(&[down, up]),
            _ => create_search(seed).add_nuisance("v", &down, &up),
        };
        Ok(search.test(&nominal, &scenario.sample_rows(600, 0.6, !seed))?.p_value())
    });
}

#[test]
fn signal_survives_the_fit() {
    assert_power("a fitted background", |seed| {
        let [down, nominal, up] = sample_variations(NuisanceScenario::Shift, seed);
        let signal = sample_normal(60, 3, seed ^ 1 << 55, |_, row| row[2] = 2.5 + 0.2 * row[2]);
        let experimental = NuisanceScenario::Shift.sample_rows(540, -0.5, !seed).stack(&signal)?;
        Ok(create_search(seed)
            .add_nuisance("v", &down, &up)
            .test(&nominal, &experimental)?
            .p_value())
    });
}

#[test]
fn fitted_value_has_the_analytic_error_and_large_pulls_are_flagged() -> Result<()> {
    let [down, nominal, up] = sample_variations(NuisanceScenario::Shift, 0);
    let search =
        create_search(0).add_nuisance("shift", &down, &up).add_nuisance("idle", &nominal, &nominal);
    // Two unit-variance columns move by 0.4 each, in two samples of 600 rows.
    let expected_error = (2.0f64 / 600.0 / 0.32).sqrt();
    for truth in [-0.5, 2.8] {
        let test = search.test(&nominal, &NuisanceScenario::Shift.sample_rows(600, truth, 1))?;
        let [shift, idle] = test.get_nuisances() else { panic!("expected two parameters") };
        assert!((shift.value - truth).abs() < 4.0 * expected_error, "{shift:?}");
        assert!((shift.standard_error / expected_error - 1.0).abs() < 0.25, "{shift:?}");
        assert_eq!([idle.value, idle.standard_error], [0.0, 1.0]);
        assert_eq!(test.to_string().contains("pull \"shift\" beyond 2 sd"), truth > 2.0);
    }
    Ok(())
}

#[test]
fn event_count_joins_the_test() -> Result<()> {
    let sample = |row_count, seed| sample_normal(row_count, 2, seed, |_, _| {});
    let test_count = |row_count, seed| {
        create_search(seed)
            .set_expected_count(200.0, 0.02)
            .test(&sample(300, seed), &sample(row_count, !seed))
    };
    assert_level("the count", 100, |seed| {
        let row_count = 200.0 + 200f64.sqrt() * sample(1, seed ^ 1 << 55).row(0)[0];
        Ok(test_count(row_count as usize, seed)?.p_value())
    });
    assert_power("an excess", |seed| Ok(test_count(270, seed)?.p_value()));
    let deficit = test_count(100, 0)?;
    assert_eq!(deficit.best().name, "count");
    assert!(deficit.rejects(0.01)? && deficit.to_string().contains("a deficit"), "{deficit}");

    let weighted = sample(500, 0).with_weights(vec![2.0; 500])?;
    let report = create_search(0).test(&weighted, &sample(2000, 1))?.to_string();
    for substring in ["1000", "2000 in the experimental", "Only the shape was tested"] {
        assert!(report.contains(substring), "{report}");
    }
    let invalid = create_search(0).set_expected_count(100.0, 5.0);
    assert_error_contains(invalid.test(&weighted, &weighted), &["relative_uncertainty", "got 5"]);
    Ok(())
}

#[test]
fn weight_variation_widens_the_expected_count() -> Result<()> {
    let nominal = sample_normal(400, 2, 0, |_, _| {});
    let [down, up] = [0.7, 1.3].map(|weight| nominal.clone().with_weights(vec![weight; 400]));
    let search = create_search(0).set_expected_count(400.0, 0.0).add_nuisance("rate", &down?, &up?);
    let count =
        search.test(&nominal, &sample_normal(520, 2, 1, |_, _| {}))?.get_count_test().unwrap();
    assert!((count.relative_uncertainty - 0.3).abs() < 1e-6 && count.z_score < 1.0, "{count:?}");
    Ok(())
}

#[test]
fn sidebands_hold_level_and_find_a_resonance() {
    let test_window = |signal_count, seed| {
        let events = sample_resonance_events(signal_count, seed)?;
        let events = events.select_rows(&(0..events.rows()).step_by(4).collect::<Vec<_>>())?;
        let [sidebands, window] = split_sidebands(&events, "mass", [3.1, 3.3, 3.7, 3.9])?;
        Ok(create_search(seed).condition_on_column("mass").test(&sidebands, &window)?.p_value())
    };
    assert_level("sidebands", 60, |seed| test_window(0, seed));
    assert_power("sidebands", |seed| test_window(500, seed));
}

#[test]
fn invalid_variations_and_sidebands_are_named() -> Result<()> {
    let events = sample_resonance_events(0, 0)?;
    let [upper_sideband, window] = split_sidebands(&events, "mass", [3.3, 3.3, 3.7, 3.9])?;
    let result = Search::new().condition_on_column("mass").test(&upper_sideband, &window);
    assert_error_contains(result, &["\"mass\"", "both sides", "widen"]);
    let result = Search::new().condition_on_column("energy").test(&events, &window);
    std::assert_matches!(result, Err(Error::NoSuchColumn { .. }));
    let search = Search::new().add_nuisance("scale", &events, &events.drop_columns(["m2"])?);
    assert_error_contains(search.test(&events, &window), &["`up`", "\"scale\"", "missing: \"m2\""]);
    Ok(())
}
