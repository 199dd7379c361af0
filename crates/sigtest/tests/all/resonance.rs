//! The resonance scan, and explanations against a fitted background.

use sigtest::classtest::{Member, Search};
use sigtest::{Data, Investigation, ResonanceSearch, Result};
use sigtest_scenarios::assertions::{assert_error_contains, assert_level};
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::{NuisanceScenario, sample_resonance_events};

fn create_scan(seed: u64) -> ResonanceSearch {
    ResonanceSearch::new()
        .search(Search::new().members([Member::Quadratic, Member::Boxes]).budget(511))
        .seed(seed)
}

#[test]
fn scan_holds_its_global_level() {
    assert_level("the scan", 40, |seed| {
        let events = sample_normal(600, 3, seed, |_, row| row[1] += 2.0 * row[0]);
        Ok(create_scan(seed).run(&events, 0)?.p_value())
    });
}

#[test]
fn scan_names_the_window_and_the_rows_of_a_resonance() -> Result<()> {
    let scan = create_scan(0).run(&sample_resonance_events(250, 0)?, "mass")?;
    let window = scan.get_best_window();
    assert!(scan.rejects(0.05)? && (window.low..window.high).contains(&3.5), "{scan}");
    assert_eq!(scan.p_value(), window.p_value * scan.get_windows().len() as f64);
    assert!(matches!(scan.rejects(0.002), Err(sigtest::Error::LevelUnreachable { .. })));
    let findings = scan.get_findings();
    assert!(findings.most_signal_like().iter().filter(|event| event.row >= 9000).count() >= 5);
    assert_ne!(findings.explanation().unwrap().ranking()[0].column, 0);

    #[cfg(feature = "serde")]
    {
        let restored: sigtest::Resonance = serde_json::from_str(&serde_json::to_string(&scan)?)?;
        assert_eq!(restored.to_string(), scan.to_string());
        let events = sample_resonance_events(0, 1)?.select_rows(&[0, 1, 2])?;
        assert_eq!(restored.get_findings().test().score(&events)?, findings.test().score(&events)?);
    }
    Ok(())
}

#[test]
fn scan_refuses_tables_without_windows() -> Result<()> {
    let events = sample_normal(500, 2, 0, |_, row| row[0] = f64::from(row[0] > 0.0));
    assert!(sigtest::search_resonance(&events, 0).is_err());
    assert_error_contains(
        sigtest::search_resonance(&events.select_columns([1])?, 0),
        &["column count"],
    );
    assert_error_contains(
        sigtest::search_resonance(&Data::from_rows([[0.0; 2]; 9])?, 0),
        &["400 rows"],
    );
    Ok(())
}

#[test]
fn explanation_uses_the_fitted_background() -> Result<()> {
    let [down, nominal, up] =
        [-2.0, 0.0, 2.0].map(|value| NuisanceScenario::Shift.sample_rows(600, value, 0));
    let signal = sample_normal(100, 3, 1, |_, row| {
        row.iter_mut().zip([0.8, 0.8, 3.0]).for_each(|(value, shift)| *value += shift);
    });
    let experimental = NuisanceScenario::Shift.sample_rows(500, 2.0, 2).stack(&signal)?;
    let search =
        Search::new().members([Member::Shift]).budget(99).add_nuisance("shift", &down, &up);
    let findings = Investigation::new().search(search).run(&nominal, &experimental)?;
    assert_eq!(findings.explanation().unwrap().ranking()[0].column, 2);
    Ok(())
}

#[test]
fn scan_refuses_one_expected_count_for_all_windows() {
    let scan = ResonanceSearch::new().search(Search::new().set_expected_count(100.0, 0.02));
    assert!(matches!(
        scan.run(&sample_normal(600, 3, 0, |_, _| {}), 0),
        Err(sigtest::Error::Unsupported { .. })
    ));
}

#[test]
fn row_counter_is_not_a_resonance() {
    assert_level("the scan with a row counter", 20, |seed| {
        let events = sample_normal(600, 2, seed, |_, _| {});
        let mut rows = Vec::from_iter(0..600);
        rows.sort_by(|&a, &b| events.row(a)[0].total_cmp(&events.row(b)[0]));
        let numbered = rows
            .iter()
            .enumerate()
            .map(|(index, &row)| [events.row(row)[0], events.row(row)[1], index as f64]);
        Ok(create_scan(seed).run(&Data::from_rows(numbered)?, 0)?.p_value())
    });
}
