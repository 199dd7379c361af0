//! Moment-matched merging of components, and the separation between components.

use nalgebra::DMatrix;
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::group_indices_by_label;

use super::Mixture;
use crate::labels::{iter_pairs, replace_label};
use crate::model::{Covariance, MixtureParameters, Scaling, check_model_size};

impl Mixture {
    /// The single Gaussian with this mixture's mean and covariance.
    ///
    /// # Errors
    /// If that covariance is not positive definite, or there are more than 2,000 columns.
    pub fn moment_matched(&self) -> Result<Self> {
        self.merge_components(&[(0..self.components()).collect()])
    }

    /// Replaces each group of components by one Gaussian with the same weight, mean and covariance.
    fn merge_components(&self, groups: &[Vec<usize>]) -> Result<Self> {
        let source = &self.parameters;
        let dimension = source.dimension;
        check_model_size(Covariance::Full, groups.len(), dimension)?;
        let group_weights: Vec<f64> = groups
            .iter()
            .map(|group| group.iter().map(|&component| source.weights[component]).sum())
            .collect();
        let average_over_group = |group: usize, get_term: &dyn Fn(usize) -> f64| {
            let terms = groups[group]
                .iter()
                .map(|&component| source.weights[component] * get_term(component));
            terms.sum::<f64>() / group_weights[group]
        };
        let means = Vec::from_fn(groups.len() * dimension, |index| {
            average_over_group(index / dimension, &|component| {
                source.get_mean(component)[index % dimension]
            })
        });
        let mut merged = MixtureParameters::new_standard(Covariance::Full, groups.len(), dimension);
        // The law of total covariance.
        merged.set_covariances(|group, i, j| {
            let group_mean = &means[group * dimension..];
            average_over_group(group, &|component| {
                let mean = source.get_mean(component);
                source.get_covariance(component, i, j)
                    + (mean[i] - group_mean[i]) * (mean[j] - group_mean[j])
            })
        });
        let total_weight: f64 = group_weights.iter().sum();
        merged.weights = group_weights.iter().map(|weight| weight / total_weight).collect();
        merged.means = means;
        merged.update_cholesky_factors()?;
        Ok(Self { scaling: self.scaling.clone(), parameters: merged })
    }

    /// Returns all pairs of components, closest first. The distance of a pair is the smaller of the
    /// two Mahalanobis distances from one component to the mean of the other.
    pub(crate) fn sort_pairs_by_distance(&self) -> Result<Vec<[usize; 2]>> {
        let means = Data::from_rows(self.means())?;
        // Indexed by [component][mean].
        let log_densities = (0..self.components())
            .map(|component| self.select_components(&[component]).log_density(&means))
            .collect::<Result<Vec<_>>>()?;
        let get_log_ratio = |a: usize, b: usize| log_densities[a][b] - log_densities[a][a];
        let get_similarity = |&[a, b]: &[usize; 2]| get_log_ratio(a, b).max(get_log_ratio(b, a));
        let mut pairs: Vec<_> = iter_pairs(self.components()).collect();
        pairs.sort_by(|left, right| get_similarity(right).total_cmp(&get_similarity(left)));
        Ok(pairs)
    }

    /// The mixture of the components at `indices`.
    pub(crate) fn retain_components(&self, indices: &[usize]) -> Self {
        let mut mixture = self.select_components(indices);
        let total_weight: f64 = mixture.weights().iter().sum();
        mixture.parameters.weights.iter_mut().for_each(|weight| *weight /= total_weight);
        mixture.parameters.log_normalisers.iter_mut().for_each(|value| *value -= total_weight.ln());
        mixture
    }

    /// Returns the components at `indices`, without renormalising the weights.
    fn select_components(&self, indices: &[usize]) -> Self {
        Self {
            scaling: self.scaling.clone(),
            parameters: self.parameters.select_components(indices),
        }
    }
}

/// Drops the components with a weight below `min_weight` (capped at half the mean weight), then
/// merges the closest pairs until at most `max_component_count` components remain.
pub fn reduce_components(
    mixture: &Mixture,
    max_component_count: usize,
    min_weight: f64,
) -> Result<Mixture> {
    let min_weight = min_weight.min(0.5 / mixture.components() as f64);
    let retained_indices: Vec<usize> =
        (0..mixture.components()).filter(|&index| mixture.weights()[index] >= min_weight).collect();
    let retained = mixture.select_components(&retained_indices);
    let mut group_count = retained.components();
    let mut group_labels: Vec<usize> = (0..group_count).collect();
    for pair in retained.sort_pairs_by_distance()? {
        let [first, second] = pair.map(|component| group_labels[component]);
        if group_count > max_component_count && first != second {
            replace_label(&mut group_labels, second, first);
            group_count -= 1;
        }
    }
    let mut groups = group_indices_by_label(&group_labels, retained.components());
    groups.retain(|group| !group.is_empty());
    retained.merge_components(&groups)
}

/// Fisher's linear discriminant between the first two components, in input columns and units.
pub fn compute_fisher_discriminant(mixture: &Mixture) -> Result<Vec<f64>> {
    let dimension = mixture.parameters.dimension;
    let pooled = mixture.moment_matched()?.parameters;
    let whitener = DMatrix::from_row_slice(dimension, dimension, &pooled.whiteners);
    let first_mean = mixture.parameters.get_mean(0);
    let second_mean = mixture.parameters.get_mean(1.min(mixture.components() - 1));
    let difference = DMatrix::from_fn(dimension, 1, |i, _| second_mean[i] - first_mean[i]);
    let scaled_direction = whitener.tr_mul(&(&whitener * difference));
    let Scaling { varying, scale, .. } = &mixture.scaling;
    let mut direction = vec![0.0; mixture.columns()];
    for ((&column, scale), value) in varying.iter().zip(scale).zip(&scaled_direction) {
        direction[column] = value / scale;
    }
    Ok(direction)
}
