//! Agreement with the reference values that the scripts in `tests/fixtures` compute.

use gmm::{Covariance, Em, Mixture, Result};
use serde_json::Value;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::fixtures::{flatten_numbers, parse_data};

fn load_python_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/python.json")).unwrap()
}

fn load_r_reference() -> Value {
    serde_json::from_str(include_str!("../fixtures/r.json")).unwrap()
}

#[test]
fn em_matches_scikit_learn_from_same_start() -> Result<()> {
    let data = parse_data(&load_python_reference()["x"]);
    let (start, subset) = (
        Mixture::spherical(&[1.0; 2], &[data.row(0), data.row(44)], 1.0)?,
        data.select_rows(&[0, 9, 18, 27, 36])?,
    );
    for (name, family) in [
        ("full", Covariance::Full),
        ("tied", Covariance::SharedFull),
        ("diag", Covariance::Diagonal),
        ("spherical", Covariance::Spherical),
    ] {
        let fit = Em::new(2)
            .covariance(family)
            .start_from(&start)
            .max_iterations(15)
            .tolerance(0.0)
            .floor(0.0)
            .fit(&data)?;
        let (mixture, expected) = (fit.mixture(), &load_python_reference()["em"][name]);
        assert_eq!(fit.iterations(), 15);
        assert_close(mixture.weights(), &flatten_numbers(&expected["weights"]), 1e-10);
        assert_close(&mixture.means().concat(), &flatten_numbers(&expected["means"]), 1e-10);
        assert_close(
            &mixture.covariances().iter().flatten().copied().collect::<Vec<_>>(),
            &flatten_numbers(&expected["covariances"]),
            1e-10,
        );
        assert_close(
            &[fit.log_likelihood(), fit.aic(), fit.bic()],
            &flatten_numbers(&expected["criteria"]),
            1e-10,
        );
        assert_close(
            &mixture.log_density(&subset)?,
            &flatten_numbers(&expected["log_density"]),
            1e-10,
        );
        assert_close(
            mixture.memberships(&subset)?.values(),
            &flatten_numbers(&expected["memberships"]),
            1e-10,
        );
    }
    Ok(())
}

#[test]
fn shared_families_and_icl_match_mclust() -> Result<()> {
    let labels: Vec<usize> = (0..45).map(|row| usize::from(row >= 25)).collect();
    for (name, family) in
        [("EII", Covariance::SharedSpherical), ("EEI", Covariance::SharedDiagonal)]
    {
        let fit = Em::new(2)
            .covariance(family)
            .start_from_labels(&labels)
            .tolerance(0.0)
            .fit(&parse_data(&load_python_reference()["x"]))?;
        assert_close(
            &[fit.log_likelihood(), fit.bic(), fit.icl()],
            &flatten_numbers(&load_r_reference()[name]),
            1e-7,
        );
    }
    Ok(())
}
