//! The multi-scale window scan.

use classtest::{Member, Result, Search};
use sigtest_scenarios::assertions::{assert_level, estimate_event_rate};
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::WeightScenario;

use crate::common::{UNWEIGHTED, assert_level_and_power};

fn create_scan(seed: u64) -> Search {
    Search::new().members([Member::Window]).simulations(99).seed(seed)
}

#[test]
fn scan_holds_its_level_with_and_without_weights() {
    assert_level_and_power("the window scan", 300, UNWEIGHTED, |background, experimental, seed| {
        Ok(create_scan(seed).test(background, experimental)?.p_value())
    });
    let scenarios = [&WeightScenario::BACKGROUND[..], &WeightScenario::EXPERIMENTAL].concat();
    assert_level("the weighted window scan", 300, |seed| {
        let [background, experimental] =
            scenarios[seed as usize % scenarios.len()].sample_pair([900, 300], seed)?;
        Ok(create_scan(seed).test(&background, &experimental)?.p_value())
    });
}

#[test]
fn default_search_detects_five_rows_beyond_the_background() {
    let detection_rate = estimate_event_rate(8, |seed| {
        let shift = if seed % 2 == 0 { 50.0 } else { -50.0 };
        let experimental =
            sample_normal(300, 1, !seed, |index, row| row[0] += shift * f64::from(index % 60 == 0));
        let test = Search::new()
            .seed(seed)
            .test(&sample_normal(3000, 1, seed, |_, _| {}), &experimental)?;
        Ok(test.p_value() < 0.001)
    });
    assert!(detection_rate.event_count >= 5, "{detection_rate}");
}

#[test]
fn model_scores_the_window_with_the_excess() -> Result<()> {
    let experimental = sample_normal(400, 3, 2, |index, row| {
        if index % 20 == 0 {
            row[1] = 2.5 + 0.02 * row[1];
        }
    });
    let test = create_scan(0).test(&sample_normal(8000, 3, 1, |_, _| {}), &experimental)?;
    let scores =
        test.score(&classtest::Data::from_rows([1.5, 2.5, 3.5].map(|value| [0.0, value, 0.0]))?)?;
    assert!(scores[1] > 0.0 && scores[0] == 0.0 && scores[2] == 0.0, "{scores:?}");
    Ok(())
}
