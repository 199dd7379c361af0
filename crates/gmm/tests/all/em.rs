//! Convergence and numerical stability of EM.

use gmm::{Covariance, DMatrix, Data, Em, Mixture, Result};
use sigtest_scenarios::assertions::{assert_close, estimate_event_rate};
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::{
    Gaussian, GaussianPair, sample_gaussian_clusters, sample_normal,
};

#[test]
fn em_separates_clusters_along_oblique_low_variance_direction() {
    let expected: Vec<bool> = (0..400).map(|row| row < 200).collect();
    for slope in [0.0, 1.0] {
        let recovery_rate = estimate_event_rate(20, |seed| {
            let data = sample_normal(400, 2, seed, |index, row| {
                (row[0], row[1]) = (
                    100.0 * row[0],
                    slope * 100.0 * row[0] + row[1] + if index < 200 { -3.0 } else { 3.0 },
                )
            });
            Ok(compute_adjusted_rand_index(
                &Em::new(2).seed(seed).fit(&data)?.mixture().labels(&data)?,
                &expected,
            ) > 0.9)
        });
        assert_eq!(recovery_rate.event_count, 20);
    }
}

#[test]
fn duplicate_rows_and_columns_give_finite_fit() -> Result<()> {
    let data = sample_normal(
        100,
        3,
        0,
        |index, row| if index < 40 { row.fill(1.0) } else { row[2] = row[0] },
    );
    for family in Covariance::ALL {
        let fit = Em::new(3).covariance(family).fit(&data)?;
        assert!(
            fit.log_likelihood().is_finite()
                && fit.mixture().log_density(&data)?.iter().all(|value| value.is_finite())
        );
    }
    Ok(())
}

#[test]
fn em_does_not_stop_early_on_overlapping_clusters() -> Result<()> {
    let covariances = [[5.0, 2.0, 2.0, 6.0], [4.0, 2.0, 2.0, 3.0]]
        .map(|values| DMatrix::from_row_slice(2, 2, &values));
    let expected = Mixture::new(&[3.0, 1.0], &[[2.0, 4.0], [0.0, 0.0]], &covariances)?;
    let convergence_rate = estimate_event_rate(20, |seed| {
        let data = expected.sample(400, seed)?;
        let fit = Em::new(2).fit(&data)?;
        Ok(Em::new(2)
            .start_from(fit.mixture())
            .tolerance(0.0)
            .max_iterations(10_000)
            .fit(&data)?
            .log_likelihood()
            < fit.log_likelihood() + 1e-3)
    });
    assert!(convergence_rate.event_count >= 18, "{convergence_rate}");
    Ok(())
}

#[test]
fn more_starts_never_lower_likelihood_and_fit_describes_best_start() {
    let consistency_rate = estimate_event_rate(30, |seed| {
        let data = sample_gaussian_clusters(150, 2, 5, 2.0, seed);
        let [one, ten] =
            [1, 10].map(|starts| Em::new(4).starts(starts).seed(seed).fit(&data).unwrap());
        assert_close(
            &[ten.mixture().log_density(&data)?.iter().sum()],
            &[ten.log_likelihood()],
            1e-10,
        );
        Ok(ten.log_likelihood() >= one.log_likelihood()
            && ten.trace().len() == ten.iterations() + 1)
    });
    assert_eq!(consistency_rate.event_count, 30);
}

#[test]
fn small_variances_and_distant_rows_give_finite_densities() -> Result<()> {
    let mixture = Em::new(2)
        .fit(&sample_normal(400, 70, 0, |_, row| row.iter_mut().for_each(|value| *value *= 1e-5)))?
        .mixture()
        .clone();
    let distant_rows = Data::from_rows([[1e-3; 70], [1e100; 70]])?;
    assert!(mixture.log_density(&distant_rows)?.iter().all(|value| value.is_finite()));
    assert_close(
        &mixture
            .memberships(&distant_rows)?
            .iter_rows()
            .map(|row| row.iter().sum())
            .collect::<Vec<_>>(),
        &[1.0; 2],
        1e-12,
    );
    Ok(())
}

#[test]
fn squarem_reaches_em_optimum_in_fewer_iterations() {
    let speedup_rate = estimate_event_rate(20, |seed| {
        let (data, em) = (GaussianPair::new(2000, 2, 1.5).sample(seed), Em::new(2).starts(1));
        let fit = em.fit(&data)?;
        assert!(fit.trace().is_sorted_by(|previous, next| *previous <= next + 1e-8));
        let baseline = em.tolerance(0.0).max_iterations(2 * fit.iterations()).fit(&data)?;
        Ok(fit.converged() && fit.log_likelihood() > baseline.log_likelihood())
    });
    assert!(speedup_rate.event_count >= 14, "{speedup_rate}");
}

#[test]
fn component_on_two_distinct_rows_is_reported_as_collapsed() -> Result<()> {
    let copies = Data::from_rows([[20.0, 20.0], [21.0, 22.0]].repeat(10))?;
    let data = Gaussian::Spherical.sample(100, 2, 0).stack(&copies)?;
    let labels: Vec<usize> = (0..120).map(|row| row / 100).collect();
    assert!(Em::new(2).start_from_labels(&labels).fit(&data)?.collapsed());
    Ok(())
}
