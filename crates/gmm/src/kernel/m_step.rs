//! The M step: parameters from sufficient statistics.

use sigtest_core::Result;

use super::sufficient_statistics::SufficientStatistics;
use crate::model::MixtureParameters;

/// Keeps divisions finite for a component without rows.
const MIN_MASS: f64 = 1e-300;

/// Sets `parameters` to the maximiser of the expected complete-data log-likelihood within its
/// covariance family, then adds `variance_floor` to every variance.
///
/// `statistics` must be centred on the current means of `parameters`.
pub(crate) fn run_m_step(
    parameters: &mut MixtureParameters,
    statistics: &SufficientStatistics,
    variance_floor: f64,
) -> Result<()> {
    let get_mass = |component: usize| statistics.get_mass(component).max(MIN_MASS);
    let total_mass: f64 = (0..parameters.count_components()).map(get_mass).sum();
    for (component, weight) in parameters.weights.iter_mut().enumerate() {
        *weight = get_mass(component) / total_mass;
    }
    // The moments are centred on the previous means, which are near the new ones, so the
    // subtraction does not cancel.
    parameters.set_covariances(|component, i, j| {
        let mass = get_mass(component);
        let correction = statistics.get_first_moment(component, i)
            * (statistics.get_first_moment(component, j) / mass);
        (statistics.get_second_moment(component, i, j) - correction) / mass
    });
    update_means(parameters, statistics);
    if parameters.family.is_shared() {
        pool_covariances(parameters);
    }
    constrain_variances(parameters, variance_floor);
    parameters.update_cholesky_factors()
}

/// Sets each mean to the responsibility-weighted mean of the rows.
pub(crate) fn update_means(parameters: &mut MixtureParameters, statistics: &SufficientStatistics) {
    for (component, mean) in parameters.means.chunks_exact_mut(parameters.dimension).enumerate() {
        let mass = statistics.get_mass(component).max(MIN_MASS);
        for (column, value) in mean.iter_mut().enumerate() {
            *value += statistics.get_first_moment(component, column) / mass;
        }
    }
}

/// Replaces every covariance by the weighted mean of all covariances.
fn pool_covariances(parameters: &mut MixtureParameters) {
    let stride = parameters.get_stride();
    let MixtureParameters { weights, covariances, .. } = parameters;
    for index in 0..stride {
        let entries = covariances[index..].iter().step_by(stride);
        let pooled = weights.iter().zip(entries).map(|(weight, entry)| weight * entry).sum();
        covariances[index..].iter_mut().step_by(stride).for_each(|entry| *entry = pooled);
    }
}

/// Averages the variances of a spherical family, and adds `variance_floor` to every variance.
fn constrain_variances(parameters: &mut MixtureParameters, variance_floor: f64) {
    let MixtureParameters { family, dimension, .. } = *parameters;
    let stride = parameters.get_stride();
    let diagonal_step = if family.is_full() { dimension + 1 } else { 1 };
    for covariance in parameters.covariances.chunks_exact_mut(stride) {
        if family.is_spherical() {
            covariance.fill(covariance.iter().sum::<f64>() / dimension as f64);
        }
        for variance in covariance.iter_mut().step_by(diagonal_step) {
            *variance = variance.max(0.0) + variance_floor;
        }
    }
}
