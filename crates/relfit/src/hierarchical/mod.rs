//! H-RIFT: a cluster tree with a RIFT at each node.

mod growth;

use gmm::Clustering;
use gmm::internal::{ClusteringBuilder, Leaves, estimate_stability};
use sigtest_core::internal::clone_without_listener;
use sigtest_core::{Data, Draws, Error, Monitor, Result, Seed};

use self::growth::TreeGrower;
use crate::Comparison;
use crate::holdout::projection::fit_projection;
use crate::holdout::screening::screen_data;

/// The minimum row count of a component. Fewer rows that lie far out are outliers to the screening.
const MIN_CLUSTER_SIZE: usize = 5;

// Children of the root seed.
const SPLIT_STREAM: usize = 0;
const TREE_STREAM: usize = 1;
const REFINEMENT_STREAM: usize = 2;
const SCREENING_STREAM: usize = 3;
const STABILITY_STREAM: usize = 4;

/// H-RIFT: a tree that splits wherever [`Rift`](crate::Rift) rejects.
///
/// 1. **Screen** the rows (see [`Screening`](crate::Screening)), and split them into halves.
/// 2. **Split.** A node with nⱼ of the N rows tests the **null hypothesis** of one Gaussian at level
///    `alpha` (nⱼ − 1) / (N − 1). It fits on one half and calibrates by
///    [rotations](crate::Rift::rotation) of the other, then swaps the halves, and doubles the smaller
///    p-value. Each row is routed to a child at random by its posterior probabilities, so that each
///    child has the distribution of its component and not a truncated one.
/// 3. **Join.** The leaves start a mixture on all rows. Its adjacent components form one cluster
///    unless a valley separates them; [`Clustering::get_component_labels`] keeps them apart.
///
/// It **assumes** independent rows. Error control below the root is approximate, since the routing
/// is estimated.
///
/// ```
/// use relfit::{Hierarchical, Mixture};
///
/// let x = Mixture::spherical(&[1.0; 3], &[[0.0], [9.0], [30.0]], 1.0)?.sample(900, 1)?;
/// assert_eq!(Hierarchical::new().fit(&x)?.count(), 3);
/// # Ok::<(), relfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "H-RIFT")]
pub struct Hierarchical {
    alpha: f64,
    comparison: Comparison,
    is_bottom_up: bool,
    is_truncated: bool,
    is_screened: bool,
    resample_count: Option<usize>,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Hierarchical {
    fn default() -> Self {
        Self {
            alpha: 0.05,
            comparison: Comparison::default(),
            is_bottom_up: false,
            is_truncated: false,
            is_screened: true,
            resample_count: None,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
    }
}

impl Hierarchical {
    /// The default settings: top-down, with random routing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The family-wise significance level of the tree, and of the valley tests (default 0.05).
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// How each node compares its two models (default [`Comparison::Mean`]).
    pub fn comparison(self, comparison: Comparison) -> Self {
        Self { comparison, ..self }
    }

    /// Splits to depth 6 regardless of the p-values, then prunes every subtree without a rejection.
    /// This finds clusters below a node that two components fit poorly.
    pub fn bottom_up(self) -> Self {
        Self { is_bottom_up: true, ..self }
    }

    /// The published form: a node at depth t runs one z-test at level `alpha` / 2²ᵗ⁺¹, each row is
    /// routed to its most probable component, and both densities are truncated to the child's region.
    /// It has far less power, and on many rows it over-splits clusters that overlap. It requires
    /// [`Comparison::Mean`].
    pub fn truncated(self) -> Self {
        Self { is_truncated: true, ..self }
    }

    /// Also estimates each cluster's [stability](gmm::ClusterSummary::stability), by repeating the
    /// work on `resample_count` subsamples of 80% of the rows. Twenty are usually enough.
    #[doc(alias = "clusterboot")]
    pub fn estimate_stability(self, resample_count: usize) -> Self {
        Self { resample_count: Some(resample_count), ..self }
    }

    /// Uses the rows and columns as they are, with no [`Screening`](crate::Screening).
    pub fn without_screening(self) -> Self {
        Self { is_screened: false, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Builds the tree and labels the rows.
    ///
    /// # Errors
    /// If `x` has fewer than 20 distinct rows, has weights, or has no varying column, or a setting is
    /// out of range. `alpha` must lie in [1e-6, 1).
    pub fn fit(&self, x: &Data) -> Result<Clustering> {
        Draws::check_level(self.alpha)?;
        if self.is_truncated && self.comparison != Comparison::Mean {
            return Err(Error::Unsupported {
                what: "`Hierarchical::truncated` requires `Comparison::Mean`",
                remedy: "remove the call to `truncated` or to `comparison`",
            });
        }
        let screened = screen_data(x, self.is_screened, self.seed.child(SCREENING_STREAM))?;
        let grower = TreeGrower::new(self, &screened.data, self.seed.child(SPLIT_STREAM))?;
        let (tree, labels) = grower.grow_tree(self.seed.child(TREE_STREAM))?;
        let builder = ClusteringBuilder {
            title: "H-RIFT",
            data: x,
            projection: fit_projection(&screened.data)?,
            screened,
            tree,
            alpha: self.alpha,
            min_cluster_size: MIN_CLUSTER_SIZE,
            is_covariate_adjusted: false,
            seed: self.seed.child(REFINEMENT_STREAM),
            monitor: &self.monitor,
        };
        let mut clustering = builder.build_from_leaves(Leaves {
            labels,
            provisional_nodes: Default::default(),
            test_rows: &|rows, seed| grower.test_rows(rows, seed),
            find_gap: None,
        })?;
        if let Some(resample_count) = self.resample_count {
            let fit_labels = |rows: &[usize], seed| {
                let monitor = clone_without_listener(&self.monitor);
                let settings = Self { resample_count: None, seed, monitor, ..self.clone() };
                Ok(settings.fit(&x.select_rows(rows)?)?.labels().to_vec())
            };
            let seed = self.seed.child(STABILITY_STREAM);
            estimate_stability(&mut clustering, resample_count, seed, &self.monitor, fit_labels)?;
        }
        Ok(clustering)
    }
}

#[cfg(test)]
mod tests {
    use gmm::Mixture;
    use sigtest_core::Decision;

    use super::*;

    #[test]
    fn report_acknowledges_rejection_with_undersized_side() -> Result<()> {
        let majority = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?.sample(200, 1)?;
        let minority = Mixture::spherical(&[1.0], &[[50.0, 50.0]], 1.0)?.sample(6, 2)?;
        let x = majority.stack(&minority)?;
        // A side is too small if a half has one row of `minority`, as in a fifth of the splits.
        let mut results = (0..100).map(|seed| Hierarchical::new().seed(seed).fit(&x));
        let is_undersized =
            |clustering: &Clustering| clustering.tree().root().decision == Decision::SideTooSmall;
        let clustering = results
            .find(|result| result.as_ref().map_or(true, is_undersized))
            .expect("a seed gives an undersized side")?;
        let root = clustering.tree().root();
        assert!(
            root.evidence.as_ref().is_some_and(|evidence| evidence.p_value() <= root.threshold)
        );
        let report = clustering.to_string();
        assert!(!report.contains("no evidence"), "{report}");
        Ok(())
    }
}
