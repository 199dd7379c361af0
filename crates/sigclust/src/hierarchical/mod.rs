//! Clusters of any shape: a tree of tests finds Gaussian components, and valley tests join them.

mod adjustment;
mod growth;
mod node_test;
mod partition_search;
mod routing;
mod ward;

use std::collections::BTreeSet;

use gmm::Clustering;
use gmm::internal::{ClusteringBuilder, GivenClusters, Leaves, estimate_stability};
use nalgebra::DMatrix;
use sigtest_core::internal::{
    NodeOutcome, ScreenedData, ScreeningRule, build_cluster_tree, clone_without_listener,
    create_node, fit_mixture_projection, require_unweighted, set_projection_axes,
};
use sigtest_core::{Data, Decision, Draws, Monitor, Projection, Reason, Result, Seed, Tree, check};

use self::adjustment::Adjustment;
use self::growth::TreeGrower;
use self::node_test::Alternatives;
use crate::index::group_rows_by_label;
use crate::split_test::residuals::check_covariates;
use crate::split_test::{MIN_CLUSTER_SIZE, SigClust};

const MAX_GIVEN_CLUSTER_COUNT: f64 = 200.0;
/// The clusters are found in a random subsample of at most this many rows, and then label all.
const MAX_FITTED_ROW_COUNT: usize = 50_000;

// Children of the root seed.
const TREE_STREAM: usize = 0;
const REFINEMENT_STREAM: usize = 1;
const SCREENING_STREAM: usize = 2;
const SUBSAMPLE_STREAM: usize = 3;
const ADJUSTMENT_STREAM: usize = 4;
const STABILITY_STREAM: usize = 5;
const GIVEN_TREE_STREAM: usize = 6;

/// Finds the groups of any shape that valleys in the density separate.
///
/// 1. **Screen.** Outliers, copied rows, row counters and discrete columns are set aside or made
///    continuous; see [`Screening`](crate::Screening).
/// 2. **Split.** A node with nⱼ of the N rows tests the **null hypothesis** of one Gaussian at level
///    `alpha` (nⱼ − 1) / (N − 1) (Kimes et al. 2017): by a bound over all partitions, which also sees
///    many groups at once and small ones, or else by [`SigClust`]. The leaves start a mixture.
/// 3. **Join.** Adjacent components are tested against the **null hypothesis** of no valley between
///    them, and joined unless that is rejected.
///
/// It **assumes** independent rows. One Gaussian is split with probability `alpha`, to within a
/// thousandth of it. The tests below the root and the valley tests are approximate.
///
/// ```
/// use sigclust::{Data, Hierarchical, Mixture};
///
/// let means = [[0.0, 0.0], [8.0, 0.0], [0.0, 8.0]];
/// let x = Mixture::spherical(&[1.0; 3], &means, 1.0)?.sample(300, 1)?;
/// let clustering = Hierarchical::new().alpha(0.01).fit(&x)?;
/// assert_eq!(clustering.count(), 3);
/// assert_eq!(clustering.predict(&x)?, clustering.labels());
///
/// // A uniform line is not Gaussian, but it is one cluster.
/// let line = Data::from_rows((0..400).map(|row| [0.05 * f64::from(row)]))?;
/// let clustering = Hierarchical::new().fit(&line)?;
/// assert!(clustering.count() == 1 && clustering.count_components() > 1);
/// # Ok::<(), sigclust::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "shc", alias = "sigclust2")]
pub struct Hierarchical {
    alpha: f64,
    node_test: SigClust,
    resample_count: Option<usize>,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Hierarchical {
    fn default() -> Self {
        Self {
            alpha: 0.05,
            node_test: SigClust::default(),
            resample_count: None,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
        .min_size(5)
    }
}

/// The caller's rows and the screened ones, both less any effect of covariates.
struct PreparedData {
    data: Data,
    screened: ScreenedData,
}

impl Hierarchical {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The family-wise significance level of the tree, and of the valley tests (default 0.05).
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The minimum row count of a component (default 5, and at least 3). Fewer rows that lie far out
    /// are outliers.
    #[doc(alias = "min_cluster_size")]
    pub fn min_size(mut self, row_count: usize) -> Self {
        self.node_test.min_cluster_size = row_count;
        self
    }

    /// Adds the size-weighted index to each test, as [`SigClust::size_weighted`] does.
    pub fn size_weighted(self) -> Self {
        Self { node_test: self.node_test.size_weighted(), ..self }
    }

    /// Removes the linear effect of `covariates`, such as the [`Data::indicators`] of a batch.
    ///
    /// The effect is estimated within clusters, so batches may differ in composition. A cluster that
    /// coincides with a batch is removed with it.
    pub fn covariates(self, covariates: &Data) -> Self {
        Self { node_test: self.node_test.covariates(covariates), ..self }
    }

    /// Uses the rows and columns as they are, with no [`Screening`](crate::Screening).
    pub fn without_screening(self) -> Self {
        Self { node_test: self.node_test.without_screening(), ..self }
    }

    /// Also estimates each cluster's [stability](crate::ClusterSummary::stability), by repeating the
    /// work on `resample_count` subsamples of 80% of the rows. Twenty are usually enough.
    #[doc(alias = "clusterboot")]
    pub fn estimate_stability(self, resample_count: usize) -> Self {
        Self { resample_count: Some(resample_count), ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Finds the clusters and labels the rows. A node that cannot be tested becomes a leaf that records
    /// the [`Reason`].
    ///
    /// # Errors
    /// If `x` has fewer than 6 rows, has weights, or has no varying column, or a setting is out of range.
    pub fn fit(&self, x: &Data) -> Result<Clustering> {
        let prepared = self.prepare_data(x, MAX_FITTED_ROW_COUNT)?;
        let grower = self.create_grower(&prepared)?;
        let grown = grower.grow_tree(
            (0..prepared.screened.data.rows()).collect(),
            self.seed.child(TREE_STREAM),
        )?;
        let test_rows = |rows: &[usize], seed| {
            Ok(grower.test_node(rows, Alternatives::TwoGroups, seed)?.0.decision == Decision::Split)
        };
        let leaves = Leaves {
            labels: grown.leaf_labels,
            provisional_nodes: grown.provisional_nodes,
            test_rows: &test_rows,
            find_gap: Some(&|rows, seed| grower.find_gap(rows, seed)),
        };
        let projection = fit_projection(&prepared.screened.data, &grown.splitting_columns)?;
        let clustering =
            self.create_builder(&prepared, projection, grown.tree).build_from_leaves(leaves)?;
        self.add_stability(clustering, |settings, rows| settings.fit(&x.select_rows(rows)?))
    }

    /// Tests each pair of adjacent clusters in `labels` for a valley, and joins those that have none.
    /// [`Clustering::get_pair_tests`] has the verdicts.
    ///
    /// The labels may come from clustering the same rows. No cluster is split, and one below
    /// [`min_size`](Self::min_size) joins its nearest neighbour with a verdict that says so.
    ///
    /// ```
    /// use sigclust::{Hierarchical, Mixture, PairVerdict};
    ///
    /// let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [9.0, 0.0]], 1.0)?.sample(400, 1)?;
    /// // Labels 1 and 2 cut one Gaussian in half.
    /// let get_label = |row: &[f64]| if row[0] < 4.5 { 0 } else { 1 + usize::from(row[1] > 0.0) };
    /// let labels: Vec<usize> = x.iter_rows().map(get_label).collect();
    ///
    /// let merged = Hierarchical::new().merge(&x, &labels)?;
    /// assert_eq!(merged.count(), 2);
    /// let halves = merged.get_pair_tests().iter().find(|test| test.labels == [1, 2]).unwrap();
    /// assert_eq!(halves.verdict, PairVerdict::Joined);
    /// # Ok::<(), sigclust::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless `labels` has one entry for each row and at most 200 distinct values, and as
    /// [`fit`](Self::fit).
    pub fn merge(&self, x: &Data, labels: &[usize]) -> Result<Clustering> {
        let given_rows = group_rows_by_label(x, labels)?;
        let given_count = given_rows.len() as f64;
        check::size(
            "the number of distinct `labels`",
            given_count,
            MAX_GIVEN_CLUSTER_COUNT,
            "use fewer clusters",
        )?;
        let prepared = self.prepare_data(x, usize::MAX)?;
        let ScreenedData { data: screened, row_indices, .. } = &prepared.screened;
        let groups = group_rows_by_label(
            screened,
            &Vec::from_iter(row_indices.iter().map(|&row| labels[row])),
        )?;

        let grower = self.create_grower(&prepared)?;
        let all_rows = Vec::from_iter(0..screened.rows());
        let (root, _) = grower.test_node(
            &all_rows,
            Alternatives::Given(&groups),
            self.seed.child(TREE_STREAM),
        )?;
        let is_rejected = root.decision == Decision::Split;
        let (tree, _) = build_cluster_tree(None, |given: &Option<&Vec<usize>>, _| {
            let children = given_rows.iter().filter(|_| is_rejected).map(Some).collect();
            Ok(given.map_or(NodeOutcome { node: root.clone(), children }, |rows| {
                create_node(rows.len(), self.alpha, None, Decision::Untested(Reason::Given)).into()
            }))
        })?;
        let mut part_labels = vec![0; screened.rows()];
        for (index, rows) in groups.iter().enumerate().filter(|_| is_rejected && groups.len() > 1) {
            let grown =
                grower.grow_tree(rows.clone(), self.seed.child(GIVEN_TREE_STREAM).child(index))?;
            rows.iter().for_each(|&row| part_labels[row] = grown.leaf_labels[row]);
        }

        let builder =
            self.create_builder(&prepared, fit_projection(screened, &BTreeSet::new())?, tree);
        let clustering =
            builder.build_from_given(GivenClusters { labels, part_labels: &part_labels })?;
        self.add_stability(clustering, |settings, rows| {
            settings
                .merge(&x.select_rows(rows)?, &Vec::from_iter(rows.iter().map(|&row| labels[row])))
        })
    }

    /// Validates the settings and `x`, screens it, and removes the effect of the covariates.
    fn prepare_data(&self, x: &Data, max_row_count: usize) -> Result<PreparedData> {
        let min_cluster_size = self.node_test.min_cluster_size;
        Draws::check_level(self.alpha)?;
        check::setting(
            (MIN_CLUSTER_SIZE..1 << 30).contains(&min_cluster_size),
            "`Hierarchical::min_size`",
            min_cluster_size as f64,
            "a value >= 3 and < 2^30",
        )?;
        check::rows("`sigclust::Hierarchical`", 2 * MIN_CLUSTER_SIZE, x.rows())?;
        require_unweighted(x, "`sigclust::Hierarchical`")?;
        x.moments().varying()?;
        self.node_test
            .covariates
            .iter()
            .try_for_each(|covariates| check_covariates(x, covariates))?;

        let rule = ScreeningRule { min_cluster_size, ..ScreeningRule::default() };
        let mut screened =
            self.node_test.screen_data(x, rule, self.seed.child(SCREENING_STREAM))?;
        screened.retain_rows(
            &self.seed.child(SUBSAMPLE_STREAM).sample(screened.data.rows(), max_row_count),
        )?;
        let Some(covariates) = &self.node_test.covariates else {
            return Ok(PreparedData { data: x.clone(), screened });
        };
        let screened_covariates = covariates.select_rows(&screened.row_indices)?;
        let mut plain = self
            .derive_settings(self.node_test.clone(), self.seed.child(ADJUSTMENT_STREAM))
            .without_screening();
        plain.node_test.covariates = None;
        let find_clusters = |x: &Data| Ok(plain.fit(x)?.labels().to_vec());
        let adjustment = Adjustment::estimate_within_clusters(
            &screened.data,
            &screened_covariates,
            &find_clusters,
        )?;
        screened.data = adjustment.remove_effect(&screened.data, &screened_covariates)?;
        Ok(PreparedData { data: adjustment.remove_effect(x, covariates)?, screened })
    }

    /// The settings of an inner fit, which reports no progress and estimates no stability.
    fn derive_settings(&self, node_test: SigClust, seed: Seed) -> Self {
        Self {
            alpha: self.alpha,
            node_test,
            resample_count: None,
            seed,
            monitor: clone_without_listener(&self.monitor),
        }
    }

    fn create_grower(
        &self,
        PreparedData { screened, .. }: &PreparedData,
    ) -> Result<TreeGrower<'_>> {
        TreeGrower::new(
            &screened.data,
            self.node_test.select_rows(&screened.row_indices)?,
            self.alpha,
            &self.monitor,
        )
    }

    fn create_builder<'a>(
        &'a self,
        prepared: &'a PreparedData,
        projection: Projection,
        tree: Tree,
    ) -> ClusteringBuilder<'a> {
        ClusteringBuilder {
            title: "Significance tree",
            data: &prepared.data,
            screened: prepared.screened.clone(),
            projection,
            tree,
            alpha: self.alpha,
            min_cluster_size: self.node_test.min_cluster_size,
            is_covariate_adjusted: self.node_test.covariates.is_some(),
            seed: self.seed.child(REFINEMENT_STREAM),
            monitor: &self.monitor,
        }
    }

    /// `refit(settings, rows)` repeats the work on those of the caller's rows.
    fn add_stability(
        &self,
        mut clustering: Clustering,
        refit: impl Fn(&Self, &[usize]) -> Result<Clustering>,
    ) -> Result<Clustering> {
        if let Some(resample_count) = self.resample_count {
            let seed = self.seed.child(STABILITY_STREAM);
            estimate_stability(
                &mut clustering,
                resample_count,
                seed,
                &self.monitor,
                |rows, seed| {
                    let settings = self.derive_settings(self.node_test.select_rows(rows)?, seed);
                    Ok(refit(&settings, rows)?.labels().to_vec())
                },
            )?;
        }
        Ok(clustering)
    }
}

/// The projection for the final mixture. Principal components could lose `splitting_columns`, so these
/// are added to them.
fn fit_projection(x: &Data, splitting_columns: &BTreeSet<usize>) -> Result<Projection> {
    let projection = fit_mixture_projection(x)?;
    let Some(axes) = projection.axes().filter(|_| !splitting_columns.is_empty()) else {
        return Ok(projection);
    };
    let columns = Vec::from_iter(splitting_columns);
    let extended = DMatrix::from_fn(axes.nrows(), axes.ncols() + columns.len(), |row, axis| {
        axis.checked_sub(axes.ncols())
            .map_or_else(|| axes[(row, axis)], |index| f64::from(row == *columns[index]))
    });
    set_projection_axes(projection, &extended)
}
