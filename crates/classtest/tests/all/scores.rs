//! Statistics computed from given scores.

use classtest::{Data, Result, Scores, Search, SemiSupervised, Statistic};
use sigtest_scenarios::assertions::{assert_close, estimate_event_rate};
use sigtest_scenarios::distributions::Gaussian;
use sigtest_scenarios::run_replicates;
use sigtest_scenarios::two_sample::Scenario;

#[test]
fn auc_is_unbiased_bounded_and_exact_at_extremes() -> Result<()> {
    let areas = run_replicates(400, |seed| {
        let data = Gaussian::Spherical.sample(300, 1, seed);
        Scores::new(&data.values()[..150], &data.values()[150..]).unwrap().auc().value()
    });
    assert!(
        (sigtest_numerics::stats::compute_mean(&areas) - 0.5).abs() < 0.008
            && areas.iter().any(|&area| area < 0.47)
    );

    let values: Vec<f64> = (0..200_000).map(f64::from).collect();
    let interval = Scores::new(&values[..100_000], &values[100_000..])?.auc().newcombe_score();
    assert!(
        interval.estimate == 1.0 && interval.high == 1.0 && (0.999..1.0).contains(&interval.low),
        "{interval:?}"
    );

    let [ones, twos] = [1.0, 2.0].map(|value| Data::from_rows([[value]; 5]).unwrap());
    assert_eq!(Scores::new(ones.values(), twos.values())?.auc().value(), 1.0);
    let same = SemiSupervised::new().test(&ones, &ones)?;
    assert_eq!(
        (same.statistic(), same.p_value(), Search::new().test(&ones, &ones)?.p_value()),
        (0.5, 1.0, 1.0)
    );
    Ok(())
}

#[test]
fn rounding_error_does_not_break_ties() -> Result<()> {
    // Of the 20 ways to choose three, 8 tie with the data and 6 lie above.
    for statistic in [Statistic::Auc, Statistic::LikelihoodRatio] {
        let test = SemiSupervised::new()
            .statistic(statistic)
            .simulations(9999)
            .test_scores(&Scores::new(&[0.1, 0.2, 0.3], &[0.3, 0.2, 0.1])?)?;
        assert_close(&[test.p_value()], &[0.7], 0.025);
    }
    Ok(())
}

#[test]
fn rare_score_absent_from_small_weighted_background_is_not_significant() -> Result<()> {
    let experimental: Vec<f64> = (0..20_000).map(|row| f64::from(row % 1000 == 0)).collect();
    let weights: Vec<f64> = (0..500).map(|row| f64::from(2 + row % 2)).collect();
    let scores = Scores::new(&[0.0; 500], &experimental)?.with_background_weights(&weights)?;
    assert!(SemiSupervised::new().test_scores(&scores)?.p_value() > 0.1);
    Ok(())
}

#[test]
fn signal_strength_interval_has_nominal_coverage() {
    for lambda in [0.0, 0.05, 0.2] {
        let miss_rate = estimate_event_rate(100, |seed| {
            let [background, experimental] =
                Scenario::new_gaussian("", 2000, 2, |row| row[0] += 5.0)
                    .sample_pair(lambda, seed)?;
            let strength = Scores::new(&background.column(0)?, &experimental.column(0)?)?
                .signal_strength(seed);
            Ok(!strength.contains(lambda) || strength.high - strength.low > 0.35)
        });
        assert!(miss_rate.is_consistent_with_max(0.05), "{miss_rate} at {lambda}");
    }
}
