//! Level and power of the held-out classifier tests.

use classtest::{
    Data, Forest, Method, Result, Scores, SemiSupervised, Statistic, Supervised,
    SupervisedStatistic,
};
use sigtest_scenarios::assertions::assert_error_contains;
use sigtest_scenarios::two_sample::{NullScenario, create_shift_scenario};

use crate::common::{UNWEIGHTED, assert_level_and_power};

fn create_small_forest() -> Forest {
    Forest::new().trees(15)
}

#[test]
fn semi_supervised_tests_hold_level_and_have_power() {
    for statistic in [Statistic::Auc, Statistic::LikelihoodRatio, Statistic::Misclassification] {
        for (method, nulls) in [
            (Method::Permutation, UNWEIGHTED),
            (Method::Bootstrap, &NullScenario::ALL),
            (Method::Asymptotic, &NullScenario::ALL),
        ] {
            let test = SemiSupervised::new()
                .classifier(create_small_forest())
                .statistic(statistic)
                .method(method)
                .simulations(199);
            assert_level_and_power(
                &format!("{statistic:?} by {method:?}"),
                500,
                nulls,
                |background, experimental, seed| {
                    Ok(test.clone().seed(seed).test(background, experimental)?.p_value())
                },
            );
        }
    }
    let test = SemiSupervised::new()
        .classifier(Forest::new().trees(8))
        .method(Method::Retraining)
        .simulations(39);
    assert_level_and_power("retraining", 300, UNWEIGHTED, |background, experimental, seed| {
        Ok(test.clone().seed(seed).test(background, experimental)?.p_value())
    });
}

#[test]
fn supervised_tests_hold_level_and_have_power() {
    let (ratio, score) = (SupervisedStatistic::LikelihoodRatio, SupervisedStatistic::Score);
    for (statistic, method, nulls) in [
        (ratio, Method::Permutation, UNWEIGHTED),
        (ratio, Method::Bootstrap, &NullScenario::ALL),
        (
            ratio,
            Method::Asymptotic,
            &[
                NullScenario::EqualSizes,
                NullScenario::TenToOne,
                NullScenario::Tied,
                NullScenario::Weighted,
            ],
        ),
        (score, Method::Permutation, UNWEIGHTED),
        (score, Method::Bootstrap, &NullScenario::ALL),
    ] {
        let test = Supervised::new()
            .classifier(create_small_forest())
            .statistic(statistic)
            .method(method)
            .simulations(199);
        let p_value = |background: &Data, experimental: &Data, seed| {
            Ok(test
                .clone()
                .seed(seed)
                .test(
                    background,
                    &(create_shift_scenario().sample_signal)(200, seed ^ 1 << 60),
                    experimental,
                )?
                .p_value())
        };
        assert_level_and_power(&format!("{statistic:?} by {method:?}"), 500, nulls, p_value);
    }
}

#[test]
fn unsupported_setting_combinations_are_errors() -> Result<()> {
    let ([weighted, experimental], scores) =
        (NullScenario::Weighted.sample_pair(0)?, Scores::new(&[0.1, 2.0], &[0.3, 0.4])?);
    for method in [Method::Permutation, Method::Retraining] {
        assert_error_contains(
            SemiSupervised::new().method(method).test(&weighted, &experimental),
            &["not exchangeable", "Bootstrap"],
        );
    }
    assert_error_contains(
        SemiSupervised::new().test(&experimental, &weighted),
        &["experimental", "weights"],
    );
    assert_error_contains(
        SemiSupervised::new().method(Method::Retraining).test_scores(&scores),
        &["retraining"],
    );
    assert_error_contains(Supervised::new().test_scores(&scores), &["probabilities"]);
    assert_error_contains(
        Supervised::new().statistic(SupervisedStatistic::Score).method(Method::Asymptotic).test(
            &experimental,
            &experimental,
            &experimental,
        ),
        &["asymptotic"],
    );
    Ok(())
}

#[cfg(feature = "smartcore")]
#[test]
fn smartcore_classifiers_hold_level_and_have_power() {
    use classtest::smartcore::{Logistic, RandomForest};
    let forest =
        SemiSupervised::new().classifier(RandomForest(RandomForest::default().0.with_n_trees(5)));
    let logistic = SemiSupervised::new().classifier(Logistic::default());
    for test in [forest, logistic.clone(), logistic.method(Method::Retraining).simulations(19)] {
        assert_level_and_power(
            "smartcore",
            60,
            &[NullScenario::Small],
            |background, experimental, seed| {
                Ok(test.clone().seed(seed).test(background, experimental)?.p_value())
            },
        );
    }
}
