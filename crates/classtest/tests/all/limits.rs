//! Upper limits: coverage, sensitivity, reports and invalid input.

use classtest::{Data, Result, Search};
use rand::RngExt;
use rand_distr::{Exp1, Poisson};
use serde_json::Value;
use sigtest_core::Seed;
use sigtest_scenarios::assertions::{assert_close, assert_error_contains, estimate_event_rate};
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::{NuisanceScenario, WeightScenario};

fn sample_signal(row_count: usize, seed: u64) -> Data {
    sample_normal(row_count, 3, seed ^ 1 << 55, |_, row| row[0] = 1.5 + 0.3 * row[0])
}

fn sample_background(row_count: usize, seed: u64) -> Data {
    sample_normal(row_count, 3, seed, |_, _| {})
}

#[test]
fn limit_covers_a_hidden_signal_under_weights_and_nuisance_parameters() {
    const SIGNAL_COUNT: f64 = 60.0;
    let miss_rate = estimate_event_rate(120, |seed| {
        let mut search = Search::new().seed(seed);
        let [background, experimental] = if seed % 2 == 0 {
            WeightScenario::BACKGROUND[seed as usize / 2 % 10].sample_pair([800, 400], seed)?
        } else {
            let scenario = NuisanceScenario::ALL[seed as usize % 5];
            let [down, nominal, up] =
                [-1.0, 0.0, 1.0].map(|value| scenario.sample_rows(800, value, seed));
            search = search.add_nuisance("v", &down, &up);
            [nominal, scenario.sample_rows(400, -0.6, !seed)]
        };
        let count = Seed::new(seed).stream().sample(Poisson::new(SIGNAL_COUNT).unwrap());
        let experimental = experimental.stack(&sample_signal(count as usize, !seed))?;
        let limit =
            search.compute_upper_limit(&background, &experimental, &sample_signal(300, seed))?;
        Ok(limit.observed < SIGNAL_COUNT)
    });
    assert!(miss_rate.is_consistent_with_max(0.05), "{miss_rate}");
}

#[test]
fn median_limit_is_close_to_that_of_pyhf_with_exact_templates() -> Result<()> {
    let reference: Value = serde_json::from_str(include_str!("../fixtures/pyhf.json")).unwrap();
    let sample_exponential = |row_count, seed| {
        let mut rng = Seed::new(seed).stream();
        Data::from_rows(Vec::from_fn(row_count, |_| [rng.sample::<f64, _>(Exp1)]))
    };
    let signal = sample_normal(5000, 1, 3, |_, row| row[0] = 1.6 + 0.16 * row[0]);
    let limit = Search::new().set_expected_count(2000.0, 0.0).compute_upper_limit(
        &sample_exponential(200_000, 1)?,
        &sample_exponential(2000, 2)?,
        &signal,
    )?;
    let ratio = limit.expected[2] / reference["bulk_median_limit"].as_f64().unwrap();
    assert!((0.97..1.15).contains(&ratio), "the ratio of the median limits is {ratio}");
    Ok(())
}

#[test]
fn signal_with_the_background_shape_is_limited_only_by_the_count() -> Result<()> {
    let [background, experimental, signal] = [1, 2, 3].map(|seed| sample_background(1000, seed));
    let compute_limit =
        |search: Search| search.compute_upper_limit(&background, &experimental, &signal);
    let shape_limit = compute_limit(Search::new())?;
    assert!(shape_limit.expected[2] > 500.0, "{shape_limit}");
    // Both the experimental count and the background have a variance of 1,000.
    let count_limit = compute_limit(Search::new().set_expected_count(1000.0, 0.0))?;
    assert_close(&[count_limit.expected[2]], &[1.96 * 2000f64.sqrt()], 0.15);
    Ok(())
}

#[test]
fn separable_signal_has_limits_of_at_least_three_events() -> Result<()> {
    let signal = sample_normal(200, 3, 3, |_, row| row[0] += 50.0);
    let limit = Search::new().compute_upper_limit(
        &sample_background(5000, 1),
        &sample_background(200, 2),
        &signal,
    )?;
    assert!(
        limit.expected[0] > 2.99 && limit.observed > 2.99 && limit.expected[2] < 7.0,
        "{limit}"
    );
    Ok(())
}

#[test]
fn limit_follows_experimental_weights_variations_and_confidence_level() -> Result<()> {
    let [background, experimental] = [1, 2].map(|seed| sample_background(600, seed));
    let signal = sample_signal(300, 3);
    let compute_limit = |search: Search, experimental: &Data| {
        search.compute_upper_limit(&background, experimental, &signal).map(|limit| limit.observed)
    };
    let limit = compute_limit(Search::new(), &experimental)?;
    let weighted = experimental.clone().with_weights(vec![10.0; 600])?;
    assert_close(&[compute_limit(Search::new(), &weighted)?], &[10.0 * limit], 1e-3);
    assert!(compute_limit(Search::new().set_limit_confidence_level(0.9), &experimental)? < limit);
    let shifted = sample_normal(600, 3, 1, |_, row| row[0] -= 0.4);
    assert!(compute_limit(Search::new().variations(&[shifted]), &experimental)? > limit);
    Ok(())
}

#[test]
fn excess_is_reported_and_the_result_is_stored() -> Result<()> {
    let experimental = sample_background(500, 2).stack(&sample_signal(150, 4))?;
    let limit = Search::new().compute_upper_limit(
        &sample_background(2000, 1),
        &experimental,
        &sample_signal(500, 3),
    )?;
    assert_close(&[limit.fitted_count], &[150.0], 0.3);
    assert!(limit.to_string().contains("above its 2 sigma band"), "{limit}");
    #[cfg(feature = "serde")]
    assert_eq!(limit, classtest::store::from_json(&classtest::store::to_json(&limit)?)?);
    Ok(())
}

#[test]
fn invalid_input_is_an_error() {
    let [background, experimental] = [1, 2].map(|seed| sample_background(100, seed));
    let compute_limit =
        |search: Search, signal| search.compute_upper_limit(&background, &experimental, &signal);
    assert_error_contains(compute_limit(Search::new(), sample_signal(5, 3)), &["`signal`", "20"]);
    assert_error_contains(
        compute_limit(Search::new(), sample_normal(50, 2, 3, |_, _| {})),
        &["column"],
    );
    assert_error_contains(
        compute_limit(Search::new().set_limit_confidence_level(95.0), sample_signal(50, 3)),
        &["set_limit_confidence_level", "95"],
    );
}
