//! Finds the components that only collect stray rows from around other clusters.
//!
//! Such a component has no peak of its own. Its rows lie on several sides of a real cluster, so the
//! valley tests would see that cluster's peak in its place and separate it from every neighbour.

use sigtest_core::{Data, Result};

use super::refinement::Components;

/// At most this many rows of each component are examined.
const MAX_PROBE_COUNT: usize = 200;
/// A component is diffuse if this fraction of its interior belongs to other clusters.
const MIN_FOREIGN_FRACTION: f64 = 1.0 / 3.0;

impl Components {
    /// The indices of the components that are not diffuse. `cluster_ids` has the cluster of each.
    ///
    /// The interior of a component is sampled halfway from the mean of its rows to each of them.
    pub(super) fn find_compact_components(
        &self,
        data: &Data,
        cluster_ids: &[usize],
    ) -> Result<Vec<usize>> {
        let mut compact = Vec::new();
        for (component, rows) in self.rows.iter().enumerate() {
            let step = rows.len().div_ceil(MAX_PROBE_COUNT);
            let probes = data.select_rows(&Vec::from_iter(rows.iter().copied().step_by(step)))?;
            let means = probes.moments().means;
            let midpoints = Data::from_rows(probes.iter_rows().map(|row| {
                Vec::from_iter(row.iter().zip(&means).map(|(value, &mean)| value.midpoint(mean)))
            }))?;
            let labels = self.mixture.labels(&midpoints)?;
            let foreign_count = labels
                .iter()
                .filter(|&&label| cluster_ids[label] != cluster_ids[component])
                .count();
            if (foreign_count as f64) < MIN_FOREIGN_FRACTION * labels.len() as f64 {
                compact.push(component);
            }
        }
        Ok(compact)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mixture;

    #[test]
    fn halo_is_diffuse_unless_it_is_in_the_cluster_of_its_core() -> Result<()> {
        let covariances =
            [1.0, 9.0, 1.0].map(|variance| nalgebra::DMatrix::identity(2, 2) * variance);
        let means = [[0.0, 0.0], [0.0, 0.0], [30.0, 0.0]];
        let mixture = Mixture::new(&[10.0, 1.0, 10.0], &means, &covariances)?;
        let data = mixture.sample(4000, 0)?;
        let components = Components::assign_rows(mixture, &data, Vec::new())?;
        assert_eq!(components.find_compact_components(&data, &[0, 1, 2])?, [0, 2]);
        assert_eq!(components.find_compact_components(&data, &[0, 0, 2])?, [0, 1, 2]);
        Ok(())
    }
}
