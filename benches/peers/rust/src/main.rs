//! Times one workload in linfa or smartcore, for `compare.py`.

#[path = "../../../src/timing.rs"]
mod timing;

use linfa::prelude::*;
use linfa_clustering::{GaussianMixtureModel, GmmError, GmmInitMethod};
use smartcore::ensemble::random_forest_regressor::{
    RandomForestRegressor, RandomForestRegressorParameters,
};
use smartcore::linalg::basic::matrix::DenseMatrix;
use timing::{Job, print_timing};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let job = Job::from_arguments();
    if job.workload == "em" {
        let x = Dataset::from(
            job.read("x", |n, d, values| ndarray::Array2::from_shape_vec((n, d), values))?,
        );
        let settings = GaussianMixtureModel::params(job.parameters[0])
            .init_method(GmmInitMethod::Random)
            .max_n_iterations(job.parameters[1] as u64)
            .tolerance(1e-300);
        // Running out of iterations, which is the aim here, is an error in linfa.
        let fit = || match settings.fit(&x) {
            Ok(_) | Err(GmmError::NotConverged(_)) => Ok(()),
            Err(error) => Err(error),
        };
        return Ok(print_timing(fit, |()| Ok(f64::NAN))?);
    }
    let [(n, d, first), (_, _, second)] =
        ["x", "y"].map(|name| job.read(name, |n, d, values| (n, d, values)));
    let x = DenseMatrix::new(2 * n, d, [first, second].concat(), false)?;
    let labels: Vec<f64> = (0..2 * n).map(|row| f64::from(row >= n)).collect();
    let settings = RandomForestRegressorParameters::default()
        .with_n_trees(200)
        .with_min_samples_leaf(50)
        .with_m(4);
    Ok(print_timing(
        || RandomForestRegressor::fit(&x, &labels, settings.clone()),
        |_| Ok(f64::NAN),
    )?)
}
