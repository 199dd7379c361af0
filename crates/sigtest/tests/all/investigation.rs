//! Detection and explanation of a signal.

use sigtest::activesub::ActiveSubspace;
use sigtest::classtest::{Classifier, Member, Search, SemiSupervised};
use sigtest::{Data, Investigation, Result};
use sigtest_core::Seed;
use sigtest_scenarios::assertions::{assert_error_contains, estimate_event_rate};
use sigtest_scenarios::distributions::{Gaussian, sample_normal};
use sigtest_scenarios::two_sample::{Scenario, apply_narrow_bump};

#[test]
fn identical_samples_give_no_detection_and_report_shared_rows() -> Result<()> {
    let data = Gaussian::Spherical.sample(300, 3, 0);
    let (detection, held_out) =
        (sigtest::search(&data, &data)?, SemiSupervised::new().test(&data, &data)?);
    assert!(
        detection.p_value() > 0.5 && held_out.p_value() > 0.5 && detection.explanation().is_none()
    );
    assert!(
        detection.to_string().contains("share rows: 300")
            && held_out.to_string().contains("share rows")
    );
    Ok(())
}

#[test]
fn explanation_of_wide_data_keeps_input_column_indices() -> Result<()> {
    let [background, experimental] = [0.0, 3.0].map(|shift| {
        sample_normal(300, 50, shift as u64, |index, row| row[45] += shift * (index % 2) as f64)
    });
    let detection =
        Investigation::new().search(Search::new().budget(99)).run(&background, &experimental)?;
    assert_eq!(
        detection
            .explanation()
            .map(|subspace| (subspace.ranking()[0].column, subspace.mean_gradient().len())),
        Some((45, 50))
    );
    let projection = detection.project(&experimental, 1)?.column(0)?;
    assert!(
        projection.iter().step_by(2).sum::<f64>() < -75.0,
        "expected negative projections for the unshifted rows"
    );
    assert_error_contains(
        SemiSupervised::new().test_scores(detection.test().scores()),
        &["not a valid test"],
    );
    Ok(())
}

#[test]
fn injected_signal_columns_rank_first() {
    let shift: fn(&mut [f64]) = |row| row[..3].iter_mut().for_each(|value| *value += 1.5);
    for (transform, lambda) in [(shift, 0.25), (apply_narrow_bump, 0.15)] {
        let success_rate = estimate_event_rate(6, |seed| {
            let [background, experimental] =
                Scenario::new_gaussian("", 1000, 8, transform).sample_pair(lambda, seed)?;
            let detection = Investigation::new()
                .search(Search::new().budget(255))
                .seed(seed)
                .run(&background, &experimental)?;
            Ok(detection.explanation().is_some_and(|subspace| {
                subspace.ranking()[..3].iter().all(|variable| variable.column < 3)
            }))
        });
        assert!(success_rate.event_count >= 4, "{success_rate}");
    }
}

#[test]
fn only_retrained_bands_select_variables_and_hold_level() {
    let claims = |lambda: f64, seed: u64| -> Result<_> {
        let [background, experimental] =
            Scenario::new_gaussian("", 150, 3, |row| row[1] += 2.0).sample_pair(lambda, seed)?;
        let resample = |data: &Data, seed| data.select_rows(&Seed::new(seed).resample(150, 150));
        let retrain = |seed: u64| {
            Member::Shift
                .train(&resample(&background, seed)?, &resample(&experimental, !seed)?, 0)?
                .score(&experimental)
        };
        let scores = Member::Shift.train(&background, &experimental, 0)?.score(&experimental)?;
        assert!(
            ActiveSubspace::new().replicates(10).fit(&experimental, &scores)?.claimed().is_empty()
        );
        Ok(ActiveSubspace::new()
            .replicates(20)
            .seed(seed)
            .fit_retraining(&experimental, &scores, retrain)?
            .claimed())
    };
    assert!(
        estimate_event_rate(300, |seed| Ok(!claims(0.0, seed)?.is_empty()))
            .is_consistent_with_max(0.05)
    );
    assert!(
        estimate_event_rate(20, |seed| Ok(claims(0.5, seed)?
            .first()
            .is_some_and(|variable| variable.column == 1)))
        .get_fraction()
            > 0.8
    );
}

#[test]
fn column_constant_only_in_experimental_sample_leads_explanation() -> Result<()> {
    let experimental = sample_normal(300, 4, 1, |_, row| row[2] = -999.0);
    let investigation = Investigation::new().search(Search::new().budget(99));
    let findings = investigation.run(&Gaussian::Spherical.sample(300, 4, 0), &experimental)?;
    let leading = &findings.explanation().expect("a detection").active().vectors[0];
    assert!(leading[2] > 0.9, "{leading:?}");
    Ok(())
}

#[test]
fn retraining_keeps_columns_sampled_by_member() {
    let claimed = estimate_event_rate(4, |seed| {
        let experimental = sample_normal(400, 30, !seed, |_, row| {
            row[..3].iter_mut().for_each(|value| *value += 1.0)
        });
        let search = Search::new().members([Member::Quadratic]).budget(99);
        let findings = Investigation::new()
            .search(search)
            .seed(seed)
            .run(&Gaussian::Spherical.sample(400, 30, seed), &experimental)?;
        let bands = findings.explanation().and_then(|explanation| explanation.bands());
        Ok(bands.is_some_and(|bands| bands.mean_gradient[..3].iter().any(|band| band.low > 0.0)))
    });
    assert!(claimed.event_count >= 3, "{claimed}");
}
