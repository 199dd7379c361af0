use nalgebra::{DMatrix, DVector};
use sigtest_core::{Data, Result};

use super::Em;
use crate::mixture::Mixture;

/// The sizes are not multiples of the block or tile sizes. A small separation gives dense
/// responsibilities; a large one makes the kernel skip rows of negligible mass.
#[test]
fn one_iteration_matches_naive_covariance() -> Result<()> {
    let cases = [(301, 5, 0.5), (1003, 10, 0.5), (1003, 14, 9.0), (2500, 51, 0.3)];
    for (row_count, dimension, separation) in cases {
        let means = [0.0, separation, -separation].map(|mean| vec![mean; dimension]);
        let initial = Mixture::spherical(&[1.0, 2.0, 1.0], &means, 1.0)?;
        let data = initial.sample(row_count, 0)?;
        let fit = Em::new(3).start_from(&initial).max_iterations(1).floor(0.0).fit(&data)?;
        for (component, actual) in fit.mixture().covariances().iter().enumerate() {
            let responsibilities = DVector::from(initial.memberships(&data)?.column(component)?);
            let mean = data.to_matrix().tr_mul(&responsibilities) / responsibilities.sum();
            let deviations = DMatrix::from_fn(row_count, dimension, |row, column| {
                (data.row(row)[column] - mean[column]) * responsibilities[row].sqrt()
            });
            let expected = deviations.tr_mul(&deviations) / responsibilities.sum();
            assert!(
                (expected - actual).amax() < 1e-10,
                "dimension {dimension}, component {component}"
            );
        }
    }
    Ok(())
}

#[test]
fn largest_component_losing_all_mass_is_degenerate() -> Result<()> {
    let initial = Mixture::spherical(&[2.0, 1.0], &[[5.0; 10], [0.0; 10]], 1.0)?;
    let data = Mixture::spherical(&[1.0], &[[0.0; 10]], 1.0)?.sample(1000, 0)?;
    assert!(Em::new(2).start_from(&initial).max_iterations(2).fit(&data)?.collapsed());
    Ok(())
}

#[test]
fn likelihood_decrease_is_not_convergence() -> Result<()> {
    let data = Mixture::spherical(&[1.0, 1.0], &[[0.0], [3.0]], 1.0)?.sample(500, 1)?;
    let em = Em::new(2).floor(0.1).starts(1);
    let fit = em.fit(&data)?;
    assert!(!fit.trace()[1..].is_sorted(), "the floor must decrease the likelihood");
    assert!(fit.converged());
    let fixed_point = em.tolerance(0.0).fit(&data)?;
    for (actual, expected) in fit.mixture().means().iter().zip(fixed_point.mixture().means()) {
        assert!((actual[0] - expected[0]).abs() < 0.005, "{actual:?} != {expected:?}");
    }
    Ok(())
}

/// Collinear columns make the rounding error of the log-likelihood larger than the tolerance.
#[test]
fn collinear_columns_converge() -> Result<()> {
    for seed in 0..10 {
        let sample =
            Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [3.0, 0.0]], 1.0)?.sample(500, seed)?;
        let rows: Vec<_> =
            sample.iter_rows().map(|row| [row[0], row[1], row[0] + row[1]]).collect();
        let fit = Em::new(2).starts(1).fit(&Data::from_rows(rows)?)?;
        assert!(fit.converged() && fit.iterations() < 200, "seed {seed}: {}", fit.iterations());
    }
    Ok(())
}
