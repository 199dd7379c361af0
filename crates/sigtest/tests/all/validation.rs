//! Errors for invalid inputs and settings.

use sigtest::activesub::{ActiveSubspace, Shapley};
use sigtest::classtest::{FixedBackground, Forest, Neighbours, Search};
use sigtest::gmm::{Em, KMeans, Mixture, Select};
use sigtest::relfit::{Comparison, Rift, Sequential};
use sigtest::sigclust::SigClust;
use sigtest::{Data, Investigation, Result};
use sigtest_scenarios::assertions::{assert_close, assert_error_contains};
use sigtest_scenarios::distributions::{Gaussian, GaussianPair};

#[test]
fn weights_act_as_frequencies_and_invalid_weights_are_errors() -> Result<()> {
    let data = GaussianPair::new(60, 2, 4.0).sample(0);
    let mut weights = vec![1.0; 60];
    (weights[0], weights[1]) = (3.0, 0.0);
    let copied = data.select_rows(&[0, 0, 0].into_iter().chain(2..60).collect::<Vec<_>>())?;
    let em = Em::new(2).start_from(&Mixture::spherical(&[1.0; 2], &[[0.0, 0.0], [4.0, 0.0]], 1.0)?);
    let weighted = data.clone().with_weights(weights.clone())?;
    assert_close(&[em.fit(&weighted)?.bic()], &[em.fit(&copied)?.bic()], 1e-10);
    assert_close(
        &[KMeans::new(2).fit(&weighted)?.within_squares()],
        &[KMeans::new(2).fit(&copied)?.within_squares()],
        1e-2,
    );
    assert_error_contains(SigClust::new().test(&weighted), &["weights", "without_weights"]);
    assert_error_contains(Rift::new().test(&weighted), &["weights"]);
    assert_error_contains(data.clone().with_weights(vec![1.0; 59]), &["60", "59"]);
    assert_error_contains(
        Select::new(1..=3).fit(&data.clone().with_weights(vec![0.01; 60])?),
        &["scale the weights"],
    );
    weights[7] = -1.0;
    assert_error_contains(em.fit(&data.with_weights(weights)?), &["row 7", "frequency weight"]);
    Ok(())
}

#[test]
fn invalid_input_errors_name_index_and_remedy() -> Result<()> {
    assert_error_contains(Data::from_row_major(0, 2, vec![]), &["0 rows"]);
    assert_error_contains(
        Data::from_rows([[1.0, 2.0], [3.0, f64::NAN]]),
        &["row 1, column 1", "drop"],
    );
    assert_error_contains(Data::from_rows([[f64::INFINITY]]), &["row 0", "finite"]);
    assert_error_contains(Data::from_rows([vec![1.0, 2.0], vec![3.0]]), &["row 1", "got 1"]);
    let (one, data) = (Data::from_rows([[1.0, 2.0]])?, Gaussian::Spherical.sample(30, 2, 0));
    assert_error_contains(sigtest::clusters(&one), &["at least 6 rows"]);
    assert_error_contains(Rift::new().test(&one), &["at least 20 rows"]);
    assert_error_contains(Em::new(31).fit(&data), &["31", "lower `component_count`"]);
    for alpha in [0.0, 1.0, f64::NAN] {
        assert_error_contains(
            Sequential::new().alpha(alpha).fit(&data),
            &["alpha", "between 0 and 1"],
        );
        assert_error_contains(sigclust::Hierarchical::new().alpha(alpha).fit(&data), &["alpha"]);
    }
    Ok(())
}

#[test]
fn sizes_above_limits_are_errors() {
    let (wide, data) =
        (Gaussian::Spherical.sample(10, 20_000, 0), Gaussian::Spherical.sample(30, 2, 0));
    assert_error_contains(Em::new(2).fit(&wide), &["20000", "Covariance::Diagonal"]);
    assert_error_contains(Em::new(2).starts(usize::MAX).fit(&data), &["starts", "limit"]);
    assert_error_contains(SigClust::new().simulations(usize::MAX).test(&data), &["draws", "limit"]);
    assert_error_contains(
        Shapley::new().samples(20_000_000).explain(|data| data.column(0), &data, &data),
        &["samples"],
    );
    assert_error_contains(
        Neighbours::new().neighbours(usize::MAX).test(&data, &data),
        &["neighbours", "limit"],
    );
    assert_error_contains(
        ActiveSubspace::new().replicates(usize::MAX).fit(&data, &[0.0; 30]),
        &["replicates"],
    );
    assert_error_contains(
        Sequential::new().comparison(Comparison::Median).alpha(1e-9).fit(&data),
        &["alpha"],
    );
    let (tall, levels) =
        (Gaussian::Spherical.sample(5000, 1, 0), (0..300_000).map(|row| row % 1000));
    assert_error_contains(Select::new(1..=5000).fit(&tall), &["counts", "narrow the range"]);
    assert_error_contains(Data::indicators(levels), &["rows × levels"]);
    assert_error_contains(SigClust::new().covariates(&wide).test(&wide), &["covariates", "limit"]);
    assert_error_contains(FixedBackground::new().test(&wide, &wide), &["columns", "Search"]);
    assert_error_contains(Search::new().sensitivity(&data, &data, &data, 3e-7), &["alpha"]);
    assert_error_contains(Investigation::new().alpha(3e-7).run(&data, &data), &["draws"]);
    assert_error_contains(Search::new().budget(usize::MAX).test(&data, &data), &["draws", "limit"]);
    assert_error_contains(Forest::new().trees(usize::MAX).fit(&data, &data), &["trees", "limit"]);
    assert_error_contains(
        Em::new(1).fit(&data).and_then(|fit| fit.mixture().sample(usize::MAX, 0)),
        &["lower `row_count`"],
    );
}
