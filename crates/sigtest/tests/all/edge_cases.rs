//! Degenerate inputs, across methods.

use sigtest::classtest::{Scores, Search, SemiSupervised, Supervised};
use sigtest::gmm::{Covariance, Em, Select};
use sigtest::relfit::{Rift, Sequential};
use sigtest::sigclust::{Decision, SigClust, Valley};
use sigtest::{Data, Result};
use sigtest_scenarios::assertions::{
    assert_close, assert_error_contains, assert_level, estimate_event_rate,
};
use sigtest_scenarios::distributions::{Gaussian, sample_normal, sample_with_outlier};

#[test]
fn constant_column_is_excluded_and_reported() -> Result<()> {
    let data = sample_normal(100, 3, 0, |index, row| {
        (row[0], row[1]) = (row[0] + 8.0 * (index % 2) as f64, 0.1)
    })
    .with_column_names(["a", "still", "c"])?;
    let (fit, without) = (Em::new(2).fit(&data)?, Em::new(2).fit(&data.drop_columns(["still"])?)?);
    assert_eq!(
        (fit.mixture().left_out(), fit.mixture().family(), fit.mixture().means()[0][1]),
        (vec![1], Covariance::Full, 0.1)
    );
    assert_close(&[fit.bic()], &[without.bic()], 1e-6);
    let reports = [
        fit.report(),
        SigClust::new().test(&data)?.report(),
        Rift::new().test(&data)?.report(),
        sigtest::clusters(&data)?.report(),
        Search::new().test(&data, &data)?.report(),
    ];
    assert!(reports.iter().all(|report| report.to_string().contains("constant: still")));
    Ok(())
}

#[test]
fn high_dimensional_node_is_tested_validly_or_marked_untested() -> Result<()> {
    let data = sample_normal(72, 30, 0, |index, row| row[0] += if index < 12 { 40.0 } else { 0.0 });
    for clustering in [
        sigclust::Hierarchical::new().min_size(8).fit(&data)?,
        relfit::Hierarchical::new().fit(&data)?,
    ] {
        let node = clustering.tree().nodes().iter().find(|node| node.size == 12).unwrap();
        assert!(matches!(node.decision, Decision::Untested(_)), "{clustering}");
    }
    assert_level("12 rows in 30 columns", 400, |seed| {
        Ok(SigClust::new().seed(seed).test(&Gaussian::Spiked.sample(12, 30, seed))?.p_value())
    });
    Ok(())
}

#[test]
fn single_outlier_is_not_a_cluster() {
    for distance in [8.0, 1000.0] {
        let data = |seed| sample_with_outlier(150, 3, distance, seed);
        assert!(
            estimate_event_rate(100, |seed| Ok(sigclust::Hierarchical::new()
                .seed(seed)
                .fit(&data(seed))?
                .count()
                > 1))
            .is_consistent_with_max(0.05)
        );
        assert!(
            estimate_event_rate(100, |seed| Ok(Sequential::new()
                .seed(seed)
                .fit(&data(seed))?
                .count()
                > 1))
            .is_consistent_with_max(0.05)
        );
        assert!(
            estimate_event_rate(100, |seed| Ok(relfit::Hierarchical::new()
                .seed(seed)
                .fit(&data(seed))?
                .count()
                > 1))
            .is_consistent_with_max(0.05)
        );
        assert!(
            estimate_event_rate(100, |seed| Rift::new()
                .seed(seed)
                .test(&data(seed))?
                .rejects(0.05))
            .is_consistent_with_max(0.05)
        );
        let outlier_labels: Vec<usize> = (0..150).map(|row| usize::from(row == 0)).collect();
        assert_eq!(
            sigclust::Hierarchical::new().merge(&data(0), &outlier_labels).unwrap().count(),
            1
        );
        assert_error_contains(
            SigClust::new().labels(&outlier_labels).test(&data(0)),
            &["3 rows", "outliers"],
        );
    }
}

#[test]
fn rounded_values_cause_neither_collapse_nor_dip_rejection() -> Result<()> {
    let data = sample_normal(1000, 1, 0, |_, row| row[0] = row[0].round());
    assert!(
        Select::new(1..=8)
            .fit(&data)?
            .best()
            .mixture()
            .variances()
            .iter()
            .all(|variances| variances[0] > 1e-6)
    );
    assert_level("the dip test", 100, |seed| {
        // One value off the grid must not make the tied values count as modes.
        let round = |index, row: &mut [f64]| {
            row[0] = if index == 0 { 0.001 } else { (3.0 * row[0]).round() }
        };
        Ok(Valley::test(sample_normal(500, 1, seed, round).column(0)?, seed)?.p_value)
    });
    Ok(())
}

#[test]
fn em_converges_from_other_family_or_fewer_columns() -> Result<()> {
    let data = sample_normal(400, 2, 0, |index, row| row[index % 2] = 3.0 * row[index % 2] + 2.0);
    let em = Em::new(2)
        .covariance(Covariance::SharedSpherical)
        .start_from(Em::new(2).fit(&data)?.mixture());
    assert_close(
        &[em.fit(&data)?.log_likelihood()],
        &[em.tolerance(0.0).fit(&data)?.log_likelihood()],
        1e-5,
    );
    let with_constant_column = Data::from_rows(data.iter_rows().map(|row| [row[0], 0.0]))?;
    assert!(
        Em::new(2)
            .start_from(Em::new(2).fit(&with_constant_column)?.mixture())
            .fit(&data)?
            .converged()
    );
    let named = with_constant_column.clone().with_column_names(["a", "b"])?;
    assert_eq!(
        sigtest::clusters(&named)?.predict(&with_constant_column)?,
        sigtest::clusters(&with_constant_column)?.predict(&named)?
    );
    Ok(())
}

#[test]
fn binary_scores_give_valid_p_values_and_signal_fraction() -> Result<()> {
    let build_scores = |row_count: usize, flagged_count: usize| {
        Scores::new(
            &vec![0.0; row_count],
            &(0..row_count).map(|row| f64::from(row < flagged_count)).collect::<Vec<_>>(),
        )
    };
    for row_count in [500, 2000, 3000] {
        assert!(SemiSupervised::new().test_scores(&build_scores(row_count, 1)?)?.p_value() > 0.2);
    }
    assert_close(
        &[Supervised::new().test_scores(&build_scores(1000, 10)?)?.lambda().unwrap()],
        &[0.01],
        0.002,
    );
    let [few, many] = [30, 70].map(|row_count| Data::from_rows(vec![[1.0]; row_count]).unwrap());
    assert_eq!(Search::new().test(&few, &many)?.p_value(), 1.0);
    assert!(sigtest::search(&few, &Data::from_rows([[2.0]; 30])?)?.rejects(0.01)?);
    Ok(())
}
