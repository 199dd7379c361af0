//! Invariance of results to offsets, scales, row order and column order.

use sigtest::classtest::{Search, SemiSupervised, Supervised};
use sigtest::gmm::Em;
use sigtest::relfit::{Rift, Sequential};
use sigtest::sigclust::SigClust;
use sigtest::{Data, Result};
use sigtest_core::Seed;
use sigtest_scenarios::assertions::{
    assert_close, assert_error_contains, assert_level, estimate_event_rate,
};
use sigtest_scenarios::distributions::{Gaussian, GaussianPair};

#[test]
fn offset_and_scale_change_no_label_or_p_value() -> Result<()> {
    let data = GaussianPair::new(200, 3, 4.0).sample(0);
    let outputs = |transform: fn(f64) -> f64| -> Result<_> {
        let data = Data::from_row_major(
            200,
            3,
            data.values().iter().map(|&value| transform(value)).collect(),
        )?;
        let labels = [
            sigtest::clusters(&data)?.labels().to_vec(),
            Em::new(2).fit(&data)?.mixture().labels(&data)?,
            Sequential::new().fit(&data)?.labels().into(),
        ];
        Ok((
            labels,
            [
                SigClust::new().test(&data)?.log_p_value(),
                Rift::new().test(&data)?.log_p_value(),
                Rift::median().test(&data)?.log_p_value(),
            ],
        ))
    };
    let baseline = outputs(|value| value)?;
    for changed in [outputs(|value| value + 1e9)?, outputs(|value| value * 1e-9)?] {
        assert_eq!(changed.0, baseline.0);
        assert_close(&changed.1, &baseline.1, 1e-4);
    }
    Ok(())
}

#[test]
fn row_order_changes_neither_power_nor_level() {
    let power = |shuffle: bool| {
        let data = |seed| {
            GaussianPair::new(200, 2, 3.5).sample(seed).select_rows(&if shuffle {
                Seed::new(seed).permutation(200)
            } else {
                (0..200).collect()
            })
        };
        estimate_event_rate(200, |seed| Rift::new().seed(seed).test(&data(seed)?)?.rejects(0.05))
            .get_fraction()
    };
    assert!((power(true) - power(false)).abs() < 0.2);
    assert_level("a sorted Gaussian", 400, |seed| {
        let data = Gaussian::Spherical.sample(60, 3, seed);
        Ok(SigClust::new()
            .seed(seed)
            .test(&data.select_rows(&sigtest_numerics::stats::argsort(&data.column(0)?))?)?
            .p_value())
    });
}

#[test]
fn columns_are_matched_by_name() -> Result<()> {
    let [background, experimental] = [0, 1].map(|seed| {
        Gaussian::UnequalMeans.sample(200, 3, seed).with_column_names(["a", "b", "c"]).unwrap()
    });
    let reordered = experimental.select_columns(["c", "a", "b"])?;
    assert_eq!(
        Search::new().test(&background, &reordered)?.scores(),
        Search::new().test(&background, &experimental)?.scores()
    );
    assert_eq!(
        Em::new(2).fit(&background)?.mixture().log_density(&reordered)?,
        Em::new(2).fit(&background)?.mixture().log_density(&experimental)?
    );
    let unnamed = Gaussian::UnequalMeans.sample(200, 3, 2);
    let [by_name, in_order] = [&reordered, &experimental]
        .map(|signal| Supervised::new().test(&unnamed, signal, &background));
    assert_eq!(by_name?.scores(), in_order?.scores());
    assert_error_contains(
        SemiSupervised::new().test(&background, &experimental.with_column_names(["a", "b", "z"])?),
        &["missing: \"c\"", "unexpected: \"z\""],
    );
    Ok(())
}
