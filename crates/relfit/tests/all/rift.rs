//! Level and power of RIFT.

use relfit::{Comparison, Data, Result, Rift, Sequential};
use sigtest_scenarios::assertions::{assert_level, assert_power, estimate_event_rate};
use sigtest_scenarios::distributions::{
    Gaussian, GaussianPair, sample_normal, sample_varied_gaussian, sample_with_outlier,
};

#[test]
fn log_p_value_is_finite_when_p_value_underflows() -> Result<()> {
    let test = Rift::new().test(&GaussianPair::new(20_000, 1, 30.0).sample(0))?;
    assert!(
        test.log_p_value().is_finite() && test.sigmas() > 40.0 && test.to_string().contains("10^-")
    );
    Ok(())
}

#[test]
fn every_rift_variant_holds_level_and_has_power() {
    for (name, rift) in [
        ("RIFT", Rift::new()),
        ("M-RIFT", Rift::median()),
        ("L2", Rift::by(Comparison::L2)),
        ("rotation", Rift::new().rotation()),
        ("5 splits", Rift::new().splits(5)),
    ] {
        assert_level(name, 600, |seed| {
            Ok(rift.clone().seed(seed).test(&sample_varied_gaussian(seed))?.p_value())
        });
        for pair in [GaussianPair::new(300, 2, 5.0), GaussianPair::new(200, 300, 14.0)]
            .iter()
            .take(if name == "L2" { 1 } else { 2 })
        {
            assert_power(name, |seed| {
                Ok(rift.clone().seed(seed).test(&pair.sample(seed))?.p_value())
            });
        }
    }
}

#[test]
fn published_sign_test_has_power_but_exceeds_level() {
    let p_value = |data: Data, seed| Ok(Rift::published_median().seed(seed).test(&data)?.p_value());
    assert_power("the sign test", |seed| {
        p_value(GaussianPair::new(300, 2, 5.0).sample(seed), seed)
    });
    assert!(
        estimate_event_rate(300, |seed| Ok(p_value(
            Gaussian::Spherical.sample(1000, 1, seed),
            seed
        )? <= 0.05))
        .get_fraction()
            > 0.08
    );
}

#[test]
fn single_outlier_affects_neither_power_nor_level() {
    for distance in [12.0, 999.0] {
        let sample = |seed| {
            sample_normal(600, 2, seed, |index, row| {
                row[0] += if index == 0 { -distance } else { 6.0 * (index % 2) as f64 }
            })
        };
        assert_power("RIFT", |seed| Ok(Rift::new().seed(seed).test(&sample(seed))?.p_value()));
        let two_cluster_rate = estimate_event_rate(30, |seed| {
            let sequence = Sequential::new().seed(seed).fit(&sample(seed))?;
            Ok([
                sequence.count(),
                relfit::Hierarchical::new().seed(seed).fit(&sample(seed))?.count(),
            ] == [2; 2])
        });
        assert!(two_cluster_rate.event_count >= 25, "{two_cluster_rate}");
    }
    assert_level("RIFT by rotation", 200, |seed| {
        Ok(Rift::new()
            .rotation()
            .seed(seed)
            .test(&sample_with_outlier(200, 2, 999.0, seed))?
            .p_value())
    });
}
