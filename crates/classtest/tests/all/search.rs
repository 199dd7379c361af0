//! Level, power and invariance of `Search`.

use classtest::{Classifier, Data, Forest, Member, Method, Result, Scorer, Search, SemiSupervised};
use sigtest_scenarios::assertions::{
    assert_error_contains, assert_level, assert_power, estimate_event_rate,
};
use sigtest_scenarios::distributions::{Gaussian, sample_normal};
use sigtest_scenarios::two_sample::{
    NullScenario, Scenario, apply_narrow_bump, create_shift_scenario,
};

use crate::common::{UNWEIGHTED, WEIGHTED, assert_level_and_power};

#[test]
fn equal_weights_give_unweighted_p_values() -> Result<()> {
    let [background, experimental] = [0, 1].map(|seed| Gaussian::Spherical.sample(40, 2, seed));
    let p_values = |background: &Data| -> Result<_> {
        let held_out =
            SemiSupervised::new().method(Method::Permutation).test(background, &experimental)?;
        Ok([Search::new().test(background, &experimental)?.p_value(), held_out.p_value()])
    };
    assert_eq!(
        p_values(&background.clone().with_weights(vec![0.25; 40])?)?,
        p_values(&background)?
    );
    Ok(())
}

#[test]
fn variations_and_custom_classifiers_match_columns_by_name() -> Result<()> {
    #[derive(Debug)]
    struct Mass;
    impl Classifier for Mass {
        fn train(&self, _: &Data, _: &Data, _: u64) -> Result<Box<dyn Scorer>> {
            Ok(Box::new(|data: &Data| data.column("mass")))
        }
    }
    let sample = |shift: f64, seed| {
        sample_normal(200, 2, seed, |_, row| row.copy_from_slice(&[1.0, row[1] + shift]))
    };
    let (background, experimental) =
        (sample(0.0, 0).with_column_names(["run", "mass"])?, sample(2.0, 1));
    let search = Search::new().members([]).classifier("mass", Mass).simulations(19);
    assert!(search.test(&background, &experimental)?.scores().auc().value() > 0.8);

    let variation =
        experimental.clone().with_column_names(["run", "mass"])?.select_columns(["mass", "run"])?;
    assert!(
        Search::new().variations(&[variation]).test(&background, &experimental)?.p_value() > 0.5
    );
    Ok(())
}

#[test]
fn search_holds_level_with_and_without_weights() {
    for nulls in [UNWEIGHTED, WEIGHTED] {
        assert_level_and_power("Search", 500, nulls, |background, experimental, seed| {
            Ok(Search::new().budget(255).seed(seed).test(background, experimental)?.p_value())
        });
    }
    let custom_search = Search::new()
        .members([Member::Shift])
        .classifier("forest", Forest::new().trees(5))
        .simulations(39);
    assert_level_and_power("a custom member", 200, UNWEIGHTED, |background, experimental, seed| {
        Ok(custom_search.clone().seed(seed).test(background, experimental)?.p_value())
    });
    assert_power("weighted Search", |seed| {
        let [background, experimental] = create_shift_scenario().sample_pair(0.3, seed)?;
        Ok(Search::new()
            .budget(255)
            .seed(seed)
            .test(
                &background
                    .with_weights((0..400).map(|index| f64::from(1 + index % 3)).collect())?,
                &experimental,
            )?
            .p_value())
    });
}

#[test]
fn each_member_detects_its_target_signal() {
    type Transform = fn(&mut [f64]);
    let correlate: Transform = |row| row[1] = row[0];
    let cases: [(Member, Transform, f64); 13] = [
        (Member::Shift, |row| row.iter_mut().for_each(|value| *value += 1.0), 0.15),
        (Member::Column, |row| row[2] *= 3.0, 0.2),
        (Member::Quadratic, correlate, 0.4),
        (Member::Pair, correlate, 0.35),
        (Member::Smooth, |row| row.iter_mut().for_each(|value| *value *= 0.3), 0.2),
        (Member::Clump, |row| row.iter_mut().for_each(|value| *value = 1.0 + 0.3 * *value), 0.1),
        (Member::Tail, |row| row[3] += 5.0, 0.04),
        (Member::Outlier, |row| row.iter_mut().for_each(|value| *value *= 3.0), 0.1),
        (Member::Grid, |row| row[1] = row[0].abs() * row[1].signum(), 0.35),
        (Member::Boxes, apply_narrow_bump, 0.1),
        (Member::Slab, |row| (row[0], row[1]) = (row[0] * 0.7 + 1.3, 1.3 - row[0] * 0.7), 0.12),
        (Member::Window, |row| row[1] = 2.5 + 0.05 * row[1], 0.03),
        (Member::Band, |row| row[2] = row[0] + 0.5 + 0.05 * row[2], 0.15),
    ];
    for (member, transform, lambda) in cases {
        assert_power(&member.name(), |seed| {
            let [background, experimental] =
                Scenario::new_gaussian("", 1000, 5, transform).sample_pair(lambda, seed)?;
            Ok(Search::new()
                .members([member.clone()])
                .simulations(99)
                .seed(seed)
                .test(&background, &experimental)?
                .p_value())
        });
    }
}

#[test]
fn search_is_invariant_to_monotone_column_transforms() -> Result<()> {
    let [background, experimental] = create_shift_scenario().sample_pair(0.1, 0)?;
    let transform_columns = |data: &Data| {
        Data::from_rows(
            data.iter_rows().map(|row| [row[0].exp(), row[1].powi(3), 1e9 + row[2], row[3].atan()]),
        )
    };
    let (baseline, transformed) = (
        Search::new().test(&background, &experimental)?,
        Search::new().test(&transform_columns(&background)?, &transform_columns(&experimental)?)?,
    );
    assert_eq!(
        (baseline.p_value(), baseline.scores()),
        (transformed.p_value(), transformed.scores())
    );
    assert_eq!(
        baseline.score(&experimental)?,
        transformed.score(&transform_columns(&experimental)?)?
    );
    Ok(())
}

#[test]
fn cross_fitted_scores_do_not_leak_labels() {
    let above_half = estimate_event_rate(100, |seed| {
        let [background, experimental] = NullScenario::EqualSizes.sample_pair(seed)?;
        Ok(Search::new()
            .members([Member::Smooth])
            .simulations(1)
            .seed(seed)
            .test(&background, &experimental)?
            .scores()
            .auc()
            .value()
            > 0.5)
    });
    assert!((0.25..0.72).contains(&above_half.get_fraction()), "{above_half}");
}

#[test]
fn mismodelling_covered_by_variation_is_not_significant() {
    let sample = |shift: f64, seed| sample_normal(500, 2, seed, |_, row| row[0] += shift);
    let p_values = |seed: u64| {
        Search::new()
            .budget(255)
            .variations(&[sample(0.4, seed ^ 1 << 60)])
            .seed(seed)
            .test(&sample(0.0, !seed), &sample(0.4, seed))
    };
    assert_power("the mismodelled background", |seed| Ok(p_values(seed)?.p_values()[0]));
    assert_level("with its variation", 100, |seed| Ok(p_values(seed)?.p_value()));
}

#[test]
fn sensitivity_is_signal_fraction_at_half_power() -> Result<()> {
    let ([background, experimental], search) =
        (create_shift_scenario().sample_pair(0.0, 0)?, Search::new().budget(255));
    let lambda = search.sensitivity(
        &background,
        &(create_shift_scenario().sample_signal)(400, 7),
        &experimental,
        0.05,
    )?;
    let power = |lambda| {
        estimate_event_rate(60, |seed| {
            create_shift_scenario().sample_pair(lambda, seed).and_then(
                |[background, experimental]| search.test(&background, &experimental)?.rejects(0.05),
            )
        })
        .get_fraction()
    };
    assert!(power(0.5 * lambda) < 0.5 && power(2.0 * lambda) > 0.5, "{lambda}");
    assert_error_contains(
        search.sensitivity(&background, &background.select_rows(&[0, 1])?, &experimental, 0.001),
        &["larger `signal`"],
    );
    Ok(())
}
