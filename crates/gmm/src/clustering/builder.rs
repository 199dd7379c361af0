//! Builds a [`Clustering`] from the leaves of a tree, or from clusters that the caller gave.

use std::collections::{BTreeMap, HashSet};

use sigtest_core::internal::{ScreenedData, relabel_leaves, sample_scatter_points, start_task};
use sigtest_core::{Data, Monitor, Projection, Result, Seed, Tree};
use sigtest_numerics::stats::{argmax, group_indices_by_label};

use super::linkage::{Contact, Groups, Linkage};
use super::pair_test::{PairTest, PairVerdict, find_weakest_contacts};
use super::refinement::{Components, GapSearch, Refiner, RowTest, fit_mixture_from_labels};
use super::summary::{add_contrasts, count_members};
use super::{Clustering, Labeller, Scatter, create_labeller};
use crate::labels::{iter_pairs, renumber_labels};
use crate::model::Covariance;

/// What a tree method knows before it has any clusters.
pub struct ClusteringBuilder<'a> {
    /// The name of the method, used as the report title.
    pub title: &'a str,
    /// All of the caller's rows, less any effect of covariates.
    pub data: &'a Data,
    /// The rows that were tested.
    pub screened: ScreenedData,
    /// The map from the columns of `screened` to those in which the mixture is fitted.
    pub projection: Projection,
    /// The tree of tests.
    pub tree: Tree,
    /// The level of the valley tests.
    pub alpha: f64,
    /// The minimum row count of a component.
    pub min_cluster_size: usize,
    /// Whether covariates were regressed out of `data`.
    pub is_covariate_adjusted: bool,
    /// The seed of the label draws and the pairwise tests.
    pub seed: Seed,
    /// Checked for cancellation.
    pub monitor: &'a Monitor,
}

/// The leaves of a tree of tests.
pub struct Leaves<'a> {
    /// The leaf index of each screened row.
    pub labels: Vec<usize>,
    /// The nodes whose split was not a test of two components against one. Their children are tested.
    pub provisional_nodes: HashSet<usize>,
    /// Tests screened rows as a node of the tree would. Too few or equal rows count as one component.
    pub test_rows: &'a RowTest<'a>,
    /// Splits a component that EM has spread over two clusters; with `None`, none is split.
    pub find_gap: Option<&'a GapSearch<'a>>,
}

/// Clusters that were made elsewhere.
pub struct GivenClusters<'a> {
    /// The caller's label of each row.
    pub labels: &'a [usize],
    /// For each screened row, a label that divides its given cluster into roughly Gaussian parts.
    pub part_labels: &'a [usize],
}

impl ClusteringBuilder<'_> {
    /// Refines `leaves` into Gaussian components, and joins those that no valley separates.
    ///
    /// # Errors
    /// If `leaves.test_rows` fails, or the monitor cancels the work.
    pub fn build_from_leaves(mut self, leaves: Leaves) -> Result<Clustering> {
        let task = start_task(self.monitor, "steps of joining components", 2);
        let projected = self.projection.apply(&self.screened.data)?;
        let leaf_parents: Vec<Option<usize>> = self
            .tree
            .nodes()
            .iter()
            .filter(|node| node.cluster.is_some())
            .map(|node| node.parent)
            .collect();
        let are_tested_siblings = |&[a, b]: &[usize; 2]| {
            leaf_parents[a] == leaf_parents[b]
                && leaf_parents[a].is_some_and(|parent| !leaves.provisional_nodes.contains(&parent))
        };
        let refiner = Refiner {
            data: &projected,
            families: self.list_families(),
            test_rows: leaves.test_rows,
            find_gap: leaves.find_gap,
            alpha: self.alpha,
            min_cluster_size: self.min_cluster_size,
            seed: self.seed,
            monitor: self.monitor,
        };
        let distinct_pairs = iter_pairs(leaf_parents.len()).filter(are_tested_siblings).collect();
        let mut components = refiner.refine_leaves(leaves.labels.clone(), distinct_pairs)?;
        task.advance(1)?;

        let mut linkage = self.link_separately(&projected, &components.rows)?;
        let compact = components.find_compact_components(&projected, &linkage.cluster_ids)?;
        if (1..components.rows.len()).contains(&compact.len()) {
            let mixture = components.mixture.retain_components(&compact);
            components = Components::assign_rows(mixture, &projected, components.outlier_rows)?;
            linkage = self.link_separately(&projected, &components.rows)?;
        }
        let mut labeller =
            create_labeller(self.projection.clone(), components.mixture, &self.screened.data);
        labeller.component_clusters = number_clusters(linkage.cluster_ids, &components.rows);
        let pair_tests = find_weakest_contacts(&linkage.contacts, &labeller.component_clusters)
            .values()
            .map(|contact| PairTest::from_contact(contact, PairVerdict::Separated))
            .collect();
        let component_labels = labeller.predict_components(self.data)?;
        let leaf_clusters: Vec<usize> = group_indices_by_label(&leaves.labels, leaf_parents.len())
            .iter()
            .map(|rows| rows.iter().map(|&row| component_labels[self.screened.row_indices[row]]))
            .map(|components| labeller.component_clusters[find_majority_label(components)])
            .collect();
        relabel_leaves(&mut self.tree, &leaf_clusters);
        self.screened.remove_outliers(&components.outlier_rows)?;
        task.advance(1)?;
        self.assemble_clustering(labeller, component_labels, pair_tests)
    }

    /// Joins the adjacent `given` clusters that no valley separates. The tree has one leaf for each
    /// distinct label, in increasing order, or only a root that did not reject one Gaussian.
    ///
    /// # Errors
    /// If no mixture can be fitted, or the monitor cancels the work.
    pub fn build_from_given(mut self, given: GivenClusters) -> Result<Clustering> {
        let mut given_indices = given.labels.to_vec();
        let given_values = renumber_labels(&mut given_indices);
        let screened_labels: Vec<usize> =
            self.screened.row_indices.iter().map(|&row| given_indices[row]).collect();
        let given_rows = group_indices_by_label(&screened_labels, given_values.len());

        // The components are the given clusters that have the minimum size, or else the largest one.
        let sizes: Vec<f64> = given_rows.iter().map(|rows| rows.len() as f64).collect();
        let mut large: Vec<usize> = (0..sizes.len())
            .filter(|&index| given_rows[index].len() >= self.min_cluster_size)
            .collect();
        if large.is_empty() {
            large.push(argmax(&sizes));
        }
        let component_rows: Vec<Vec<usize>> =
            large.iter().map(|&index| given_rows[index].clone()).collect();
        let projected = self.projection.apply(&self.screened.data)?;
        let initial_labels: Vec<usize> = component_rows
            .iter()
            .enumerate()
            .flat_map(|(index, rows)| vec![index; rows.len()])
            .collect();
        let mixture = if large.len() == 1 {
            fit_mixture_from_labels(
                &projected,
                &vec![0; projected.rows()],
                self.list_families(),
                1,
                self.monitor,
            )?
        } else {
            let rows = projected.select_rows(&component_rows.concat())?;
            fit_mixture_from_labels(&rows, &initial_labels, self.list_families(), 1, self.monitor)?
        };
        let mut labeller = create_labeller(self.projection.clone(), mixture, &self.screened.data);

        let (cluster_ids, contacts) =
            self.link_given(&projected, &component_rows, given.part_labels)?;
        labeller.component_clusters = number_clusters(cluster_ids, &component_rows);
        let build_pair_test = |contact: &Contact| {
            let [first, second] =
                contact.pair.map(|component| labeller.component_clusters[component]);
            let verdict = match (first == second, contact.log_p_value <= self.alpha.ln()) {
                (false, _) => PairVerdict::Separated,
                (true, true) => PairVerdict::JoinedIndirectly,
                (true, false) => PairVerdict::Joined,
            };
            let labels = contact.pair.map(|component| given_values[large[component]]);
            PairTest { labels, ..PairTest::from_contact(contact, verdict) }
        };
        let mut pair_tests: Vec<PairTest> = contacts.iter().map(build_pair_test).collect();

        let mut given_components = Vec::with_capacity(given_values.len());
        for (index, rows) in
            group_indices_by_label(&given_indices, given_values.len()).iter().enumerate()
        {
            if let Ok(component) = large.binary_search(&index) {
                given_components.push(component);
                continue;
            }
            let nearest = find_majority_label(
                labeller.predict_components(&self.data.select_rows(rows)?)?.into_iter(),
            );
            let mut labels = [given_values[index], given_values[large[nearest]]];
            labels.sort_unstable();
            pair_tests.push(PairTest {
                labels,
                p_value: 1.0,
                density_ratio: 1.0,
                verdict: PairVerdict::TooSmall,
            });
            given_components.push(nearest);
        }
        pair_tests.sort_by_key(|test| test.labels);
        relabel_leaves(&mut self.tree, &labeller.convert_to_clusters(&given_components));
        let component_labels = given_indices.iter().map(|&index| given_components[index]).collect();
        self.assemble_clustering(labeller, component_labels, pair_tests)
    }

    /// Principal components are uncorrelated overall, but not within clusters. BIC would still select
    /// a diagonal family for them, and EM would then move away from the leaves to fit it.
    fn list_families(&self) -> &'static [Covariance] {
        if self.projection.axes().is_some() { &[Covariance::SharedFull] } else { &Covariance::ALL }
    }

    fn link_separately(&self, projected: &Data, group_rows: &[Vec<usize>]) -> Result<Linkage> {
        let cluster_ids: Vec<usize> = (0..group_rows.len()).collect();
        if group_rows.len() == 1 {
            return Ok(Linkage { cluster_ids, contacts: Vec::new() });
        }
        Groups::new(projected, group_rows)?.link_groups(&cluster_ids, self.alpha, self.monitor)
    }

    /// Returns a cluster ID for each given cluster, and a contact for each adjacent pair.
    ///
    /// Two clusters are separate if a valley lies between them as wholes, or between their parts
    /// wherever those touch. Only the second can hold for curved shapes.
    fn link_given(
        &self,
        projected: &Data,
        given_rows: &[Vec<usize>],
        part_labels: &[usize],
    ) -> Result<(Vec<usize>, Vec<Contact>)> {
        let Linkage { mut cluster_ids, contacts } = self.link_separately(projected, given_rows)?;
        let mut contacts = find_weakest_contacts(&contacts, &Vec::from_iter(0..given_rows.len()));
        let mut parts: BTreeMap<[usize; 2], Vec<usize>> = BTreeMap::new();
        for (index, rows) in given_rows.iter().enumerate() {
            rows.iter()
                .for_each(|&row| parts.entry([index, part_labels[row]]).or_default().push(row));
        }
        if given_rows.len() > 1 && parts.len() > given_rows.len() {
            let (owners, part_rows): (Vec<usize>, Vec<Vec<usize>>) =
                parts.into_iter().map(|([owner, _], rows)| (owner, rows)).unzip();
            let linkage = Groups::new(projected, &part_rows)?.link_groups(
                &owners,
                self.alpha,
                self.monitor,
            )?;
            for (pair, contact) in find_weakest_contacts(&linkage.contacts, &owners) {
                let whole = contacts.entry(pair).or_insert(contact);
                if contact.log_p_value < whole.log_p_value {
                    *whole = contact;
                }
            }
            for (index, id) in cluster_ids.iter_mut().enumerate() {
                let first_part = owners.partition_point(|&owner| owner < index);
                *id = *id * given_rows.len() + linkage.cluster_ids[first_part];
            }
        }

        // No valley counts unless the exact test at the root rejected one Gaussian.
        let root = self.tree.root();
        let root_log_p_value =
            root.evidence.as_ref().map_or(0.0, |evidence| evidence.log_p_value());
        if self.tree.nodes().len() == 1 {
            cluster_ids.fill(0);
            contacts.values_mut().for_each(|contact| {
                contact.log_p_value = contact.log_p_value.max(root_log_p_value)
            });
        }
        // Two clusters whose parts do not touch are not adjacent, whatever their wholes suggest.
        contacts.retain(|&[a, b], contact| {
            cluster_ids[a] == cluster_ids[b] || contact.log_p_value <= self.alpha.ln()
        });
        Ok((cluster_ids, contacts.into_values().collect()))
    }

    fn assemble_clustering(
        self,
        labeller: Labeller,
        component_labels: Vec<usize>,
        pair_tests: Vec<PairTest>,
    ) -> Result<Clustering> {
        let labels = labeller.convert_to_clusters(&component_labels);
        let mut summaries =
            count_members(&labels, &labeller.component_clusters, labeller.count_clusters());
        add_contrasts(&mut summaries, self.data, &self.screened, &labels);

        let columns = labeller.mixture.find_separating_columns();
        // The plot shows the caller's values, without the noise that was added to ties.
        let plotted_rows: Vec<usize> = sample_scatter_points(&self.screened.data)
            .map(|(index, _)| self.screened.row_indices[index])
            .collect();
        let projected = self.projection.apply(&self.data.select_rows(&plotted_rows)?)?;
        let mut points = vec![Vec::new(); labeller.mixture.components()];
        for (row, &row_index) in projected.iter_rows().zip(&plotted_rows) {
            let point = columns.map(|column| row.get(column).copied().unwrap_or(0.0));
            points[component_labels[row_index]].push(point);
        }
        Ok(Clustering {
            title: self.title.into(),
            tree: self.tree,
            labels,
            component_labels,
            labeller,
            pair_tests,
            summaries,
            screening: self.screened.screening,
            is_covariate_adjusted: self.is_covariate_adjusted,
            scatter: Scatter { columns, points },
        })
    }
}

/// Replaces the cluster ID of each group by a label, with 0 for the cluster that has the most rows.
fn number_clusters(mut cluster_ids: Vec<usize>, group_rows: &[Vec<usize>]) -> Vec<usize> {
    let mut sizes = vec![0; renumber_labels(&mut cluster_ids).len()];
    cluster_ids.iter().zip(group_rows).for_each(|(&id, rows)| sizes[id] += rows.len());
    let get_key = |id: usize| (std::cmp::Reverse(sizes[id]), id);
    cluster_ids
        .iter()
        .map(|&id| (0..sizes.len()).filter(|&other| get_key(other) < get_key(id)).count())
        .collect()
}

/// The most frequent of `labels`; 0 if there are none.
fn find_majority_label(labels: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::new();
    labels.for_each(|label| *counts.entry(label).or_insert(0usize) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(label, _)| label)
}
