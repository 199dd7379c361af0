//! Level and power of SigClust.

use gmm::KMeans;
use sigclust::{Data, Null, Result, SigClust};
use sigtest_scenarios::assertions::{
    assert_error_contains, assert_level, assert_power, estimate_event_rate,
};
use sigtest_scenarios::distributions::{GaussianPair, sample_normal, sample_varied_gaussian};

#[test]
fn insufficient_draw_count_reports_unattainable_alpha() -> Result<()> {
    let test = SigClust::new().simulations(9).test(&GaussianPair::new(50, 2, 9.0).sample(0))?;
    assert!(test.at_floor() && test.to_string().contains("cannot be reached"));
    assert_error_contains(test.rejects(0.05), &["at least 19 draws"]);
    Ok(())
}

#[test]
fn sigclust_holds_level_and_has_power() {
    for test in [SigClust::new(), SigClust::new().size_weighted()] {
        assert_level("SigClust", 1000, |seed| {
            Ok(test.clone().seed(seed).test(&sample_varied_gaussian(seed))?.p_value())
        });
        for pair in [GaussianPair::new(200, 10, 3.2), GaussianPair::new(60, 500, 6.5)] {
            assert_power("SigClust", |seed| {
                Ok(test.clone().simulations(99).seed(seed).test(&pair.sample(seed))?.p_value())
            });
        }
    }
    assert_power("the size-weighted index", |seed| {
        Ok(SigClust::new()
            .size_weighted()
            .seed(seed)
            .test(
                &GaussianPair { first_fraction: 0.1, ..GaussianPair::new(200, 5, 5.0) }
                    .sample(seed),
            )?
            .p_value())
    });
}

#[test]
fn labels_fitted_on_same_rows_keep_level() {
    let p_value = |data: Data, seed| {
        Ok(SigClust::new()
            .labels(KMeans::new(2).fit(&data)?.labels())
            .seed(seed)
            .test(&data)?
            .p_value())
    };
    assert_level("given labels", 600, |seed| p_value(sample_varied_gaussian(seed), seed));
    assert_power("given labels", |seed| p_value(GaussianPair::new(100, 3, 4.0).sample(seed), seed));
}

#[test]
fn parametric_nulls_hold_level_under_their_assumptions() {
    let p_value =
        |null, data: Data, seed| Ok(SigClust::new().null(null).seed(seed).test(&data)?.p_value());
    let spiked = |seed| {
        sample_normal(40, 150, seed, |_, row| {
            row.iter_mut().enumerate().for_each(|(column_index, value)| {
                *value = if column_index == 0 { 6.0 * *value } else { *value + column_index as f64 }
            })
        })
    };
    assert_level("sample", 400, |seed| p_value(Null::Sample, sample_varied_gaussian(seed), seed));
    assert_level("soft, with unequal means", 400, |seed| {
        p_value(Null::SoftThreshold, spiked(seed), seed)
    });
    assert!(
        estimate_event_rate(100, |seed| Ok(
            p_value(Null::HardThreshold, spiked(seed), seed)? <= 0.05
        ))
        .get_fraction()
            > 0.15
    );
    for null in [Null::Sample, Null::HardThreshold, Null::SoftThreshold] {
        assert_power("a published null", |seed| {
            p_value(null, GaussianPair::new(60, 100, 16.0).sample(seed), seed)
        });
    }
}

#[test]
fn covariates_remove_batch_effect() -> Result<()> {
    let batch = Data::indicators((0..80).map(|row| row % 2))?;
    let data = |separation, seed| {
        sample_normal(80, 6, seed, |index, row| {
            (row[0], row[1]) =
                (row[0] + 6.0 * (index % 2) as f64, row[1] + separation * f64::from(index < 40))
        })
    };
    assert_power("ignoring the batch", |seed| {
        Ok(SigClust::new().seed(seed).test(&data(0.0, seed))?.p_value())
    });
    assert_level("given the batch", 1000, |seed| {
        Ok(SigClust::new().covariates(&batch).seed(seed).test(&data(0.0, seed))?.p_value())
    });
    assert!(
        estimate_event_rate(30, |seed| Ok(sigclust::Hierarchical::new()
            .covariates(&batch)
            .seed(seed)
            .fit(&data(7.0, seed))?
            .count()
            == 2))
        .get_fraction()
            > 0.7
    );
    Ok(())
}

#[test]
fn rounded_duplicate_column_and_rounding_error_keep_level() {
    let transforms: [fn(&mut [f64]); 2] = [
        |row| row[1] = (1000.0 * row[0] / 2.54).round() / 1000.0,
        |row| row[1] = if row[1] > 0.0 { 0.3 } else { 0.1 + 0.2 },
    ];
    for transform in transforms {
        assert_level("SigClust", 150, |seed| {
            Ok(SigClust::new()
                .seed(seed)
                .test(&sample_normal(300, 3, seed, |_, row| transform(row)))?
                .p_value())
        });
    }
}

#[test]
fn small_cluster_and_low_variance_bimodality_are_detected() {
    let pair =
        GaussianPair { first_fraction: 0.1, second_sd: 5.0, ..GaussianPair::new(400, 10, 8.0) };
    assert_power("SigClust", |seed| {
        Ok(SigClust::new().simulations(39).seed(seed).test(&pair.sample(seed))?.p_value())
    });
    assert_power("the dip test", |seed| {
        let data = sample_normal(200, 12, seed, |index, row| {
            row[0] = 0.01 * (row[0] + 20.0 * (index % 2) as f64)
        });
        Ok(SigClust::new().simulations(39).seed(seed).test(&data)?.valley().p_value)
    });
}
