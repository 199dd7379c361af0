//! Active subspaces of known functions.

use activesub::{ActiveSubspace, Data, Gradients, Result, Smoother};
use sigtest_numerics::linalg::compute_dot_product;
use sigtest_scenarios::assertions::{assert_close, assert_error_contains, estimate_event_rate};
use sigtest_scenarios::distributions::{Gaussian, sample_normal};

#[test]
fn ridge_function_directions_are_recovered_within_5_degrees() {
    let recovery_rate = estimate_event_rate(4, |seed| {
        let (data, expected) = (
            Gaussian::Spherical.sample(5000, 10, seed),
            [[1.0; 10], std::array::from_fn(|column_index| [1.0, -1.0][column_index % 2])],
        );
        let project = |row: &[f64]| {
            expected.map(|direction| compute_dot_product(row, &direction) / 10f64.sqrt())
        };
        let subspace = ActiveSubspace::new().fit(
            &data,
            &data
                .iter_rows()
                .map(project)
                .map(|[u, value]| u.sin() + 0.5 * value * value)
                .collect::<Vec<_>>(),
        )?;
        let outside: f64 = subspace.active().vectors[..2]
            .iter()
            .map(|vector| 1.0 - compute_dot_product(&project(vector), &project(vector)))
            .sum();
        Ok(subspace.dimension() == 2 && outside.sqrt().asin().to_degrees() < 5.0)
    });
    assert_eq!(recovery_rate.event_count, 4);
}

#[test]
fn sparse_pca_equals_pca_without_penalty_and_recovers_support_with_penalty() -> Result<()> {
    let data = Gaussian::Spherical.sample(2000, 12, 0);
    let gradients = Gradients::supplied(&sample_normal(2000, 12, 1, |_, row| {
        let factors = [4.0 * row[0], 2.0 * row[5]];
        (0..3).for_each(|column_index| {
            (row[column_index], row[5 + column_index]) =
                (factors[0] + 0.3 * row[column_index], factors[1] + 0.3 * row[5 + column_index])
        });
    }));
    let [baseline, none, sparse] = [
        ActiveSubspace::new(),
        ActiveSubspace::new().sparsity(0.0),
        ActiveSubspace::new().sparsity(0.3),
    ]
    .map(|settings| settings.fit_gradients(&data, &gradients).unwrap().principal().clone());
    assert_close(&none.vectors.concat(), &baseline.vectors[..5].concat(), 1e-8);
    assert_close(&none.values, &baseline.values[..5], 1e-8);
    let support = |component_index: usize| {
        (0..12)
            .filter(|&column_index| sparse.vectors[component_index][column_index] != 0.0)
            .collect::<Vec<_>>()
    };
    assert_eq!([support(0), support(1)], [[0, 1, 2], [5, 6, 7]]);
    assert!(sparse.values[..2].iter().sum::<f64>() <= baseline.values[..2].iter().sum());
    Ok(())
}

#[test]
fn constant_and_collinear_columns_and_empty_neighbourhoods_give_finite_gradients() -> Result<()> {
    let data = sample_normal(60, 4, 0, |_, row| (row[1], row[3]) = (7.0, row[0]));
    let scores: Vec<f64> =
        data.iter_rows().map(|row| 2.0 * row[0] + 0.01 * row[2].powi(2)).collect();
    for smoother in [Smoother::new(), Smoother::new().bandwidth(0.01)] {
        let subspace =
            ActiveSubspace::new().smoother(smoother.standard_errors()).fit(&data, &scores)?;
        assert_close(subspace.mean_gradient(), &[1.0, 0.0, 0.0, 1.0], 0.05);
    }
    assert_eq!(
        ActiveSubspace::new().divide_by_errors().fit(&data, &scores)?.ranking()[3].column,
        1
    );
    assert_error_contains(
        ActiveSubspace::new().fit(&data.select_rows(&[0, 1, 2])?, &scores[..3]),
        &["at least 5 rows"],
    );
    Ok(())
}

#[test]
fn isolated_row_does_not_dominate_error_scaled_subspace() -> Result<()> {
    let data =
        Gaussian::Spherical.sample(1000, 3, 0).stack(&Data::from_rows([[15.3, 14.1, 16.7]])?)?;
    let scores: Vec<f64> =
        data.iter_rows().map(|row| row[0].sin() + (0.7 * row[1]).cos()).collect();
    let values =
        ActiveSubspace::new().divide_by_errors().fit(&data, &scores)?.active().values.clone();
    assert!(values[0] < 1e5 && values[2] < 0.01 * values[0], "{values:?}");
    Ok(())
}
