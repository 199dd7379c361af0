//! Grows the tree of tests on screened rows.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use sigtest_core::internal::{
    EIGENDECOMPOSITION_ERROR, NodeOutcome, build_cluster_tree, centre_columns,
    clone_without_listener, compute_node_level, create_node, has_mixed_units, start_task,
};
use sigtest_core::{
    Calibration, Data, Decision, Error, Monitor, Node, Reason, Result, Seed, Tree, Valley,
};
use sigtest_numerics::linalg::{Eigen, as_transposed_view, as_view, multiply_matrices};

use super::node_test::{Alternatives, NodeResult, NodeTest};
use super::partition_search::PartitionKind;
use super::routing::route_rows;
use crate::Index;
use crate::split_test::SigClust;
use crate::split_test::residuals::compute_residuals;

/// Later nodes are not tested, which bounds the mixture at 512 components.
const MAX_TESTED_NODE_COUNT: usize = 511;
/// With at most this many rows and twice as many columns, the rows are rotated into their own span.
const MAX_SPANNING_ROW_COUNT: usize = 1500;
/// The dip test of a node uses at most this many rows.
const MAX_DIP_TEST_ROW_COUNT: usize = 1000;

// Children of a node's seed.
const TEST_STREAM: usize = 0;
const ROUTING_STREAM: usize = 1;
const DIP_TEST_STREAM: usize = 2;

/// The rows to test, and the settings of each node's test.
pub(super) struct TreeGrower<'a> {
    x: Data,
    /// Whether the columns of `x` are still the caller's.
    has_original_columns: bool,
    sigclust: SigClust,
    alpha: f64,
    monitor: &'a Monitor,
}

/// A complete tree.
pub(super) struct GrownTree {
    pub tree: Tree,
    /// The leaf index of each row.
    pub leaf_labels: Vec<usize>,
    /// The nodes that were split by another search than the two-way one.
    pub provisional_nodes: HashSet<usize>,
    /// The columns that split a node by themselves.
    pub splitting_columns: BTreeSet<usize>,
}

impl<'a> TreeGrower<'a> {
    /// `sigclust` has the covariates of the rows of `x`, if any.
    pub fn new(x: &Data, sigclust: SigClust, alpha: f64, monitor: &'a Monitor) -> Result<Self> {
        // Both steps depend only on the covariance, so the root's test stays exact.
        let mut x = if has_mixed_units(x) { x.standardise()? } else { x.clone() };
        let has_original_columns =
            x.rows() > MAX_SPANNING_ROW_COUNT || x.columns() <= (2 * x.rows()).max(100);
        if !has_original_columns {
            x = rotate_into_span(&x)?;
        }
        let sigclust = sigclust.monitor(&clone_without_listener(monitor));
        Ok(Self { x, has_original_columns, sigclust, alpha, monitor })
    }

    /// Grows the tree under the node that holds `rows`.
    pub fn grow_tree(&self, rows: Vec<usize>, seed: Seed) -> Result<GrownTree> {
        let task = start_task(self.monitor, "rows assigned", rows.len());
        let split_kinds = Mutex::new(Vec::new());
        let (tree, leaves) = build_cluster_tree(rows, |rows, node_index| {
            let (outcome, kind) = self.visit_node(rows, node_index, seed.child(node_index))?;
            split_kinds
                .lock()
                .expect("no holder panics")
                .extend(kind.map(|kind| (node_index, kind)));
            task.advance(if kind.is_none() { rows.len() } else { 0 })?;
            Ok(outcome)
        })?;
        let mut grown = GrownTree {
            tree,
            leaf_labels: vec![0; self.x.rows()],
            provisional_nodes: HashSet::new(),
            splitting_columns: BTreeSet::new(),
        };
        for (leaf_index, rows) in leaves.iter().enumerate() {
            rows.iter().for_each(|&row| grown.leaf_labels[row] = leaf_index);
        }
        for (node_index, kind) in split_kinds.into_inner().expect("no holder panics") {
            grown.provisional_nodes.extend((kind != PartitionKind::TwoWay).then_some(node_index));
            if let PartitionKind::Column(column) = kind
                && self.has_original_columns
            {
                grown.splitting_columns.insert(column);
            }
        }
        Ok(grown)
    }

    /// Tests `rows` as a node. The node is a leaf that records the reason if they cannot be tested.
    pub fn test_node(
        &self,
        rows: &[usize],
        alternatives: Alternatives,
        seed: Seed,
    ) -> Result<(Node, Option<NodeResult>)> {
        let threshold = self.compute_threshold(rows.len());
        let test = self.build_node_test(self.sigclust.select_rows(rows)?, rows, alternatives, seed);
        let (decision, result) = match test.run_test(&self.select_rows(rows)?) {
            Ok(result) if result.split.is_some() => (Decision::Split, Some(result)),
            Ok(result) => (Decision::NotSignificant, Some(result)),
            Err(Error::TooFewRows { needed, .. }) => {
                (Decision::Untested(Reason::TooFewRows { needed }), None)
            }
            Err(Error::NoSpread) => (Decision::Untested(Reason::NoSpread), None),
            Err(error) => return Err(error),
        };
        let evidence = result.as_ref().map(|result| result.evidence.clone());
        Ok((create_node(rows.len(), threshold, evidence, decision), result))
    }

    /// The sides of a split of `rows` across a gap, if there is one.
    pub fn find_gap(&self, rows: &[usize], seed: Seed) -> Result<Option<Vec<usize>>> {
        let test = self.build_node_test(self.sigclust.clone(), rows, Alternatives::TwoGroups, seed);
        match test.find_gap(&self.select_rows(rows)?) {
            Err(Error::TooFewRows { .. } | Error::NoSpread) => Ok(None),
            sides => sides,
        }
    }

    /// Tests one node and, if the test rejects, routes its rows to two children.
    fn visit_node(
        &self,
        rows: &[usize],
        node_index: usize,
        seed: Seed,
    ) -> Result<(NodeOutcome<Vec<usize>>, Option<PartitionKind>)> {
        if node_index >= MAX_TESTED_NODE_COUNT {
            let decision = Decision::Untested(Reason::NodeLimit);
            return Ok((
                create_node(rows.len(), self.compute_threshold(rows.len()), None, decision).into(),
                None,
            ));
        }
        let (mut node, result) =
            self.test_node(rows, Alternatives::Any, seed.child(TEST_STREAM))?;
        let Some(mut split) = result.and_then(|result| result.split) else {
            return Ok((node.into(), None));
        };
        let x = self.select_rows(rows)?;
        if self.sigclust.covariates.is_some()
            && node
                .evidence
                .as_ref()
                .is_some_and(|evidence| evidence.calibration() != Calibration::PartitionBound)
        {
            // The test's regression also removes part of the difference between clusters of unequal
            // composition, which the adjusted rows retain.
            let mut sigclust = self.sigclust.clone();
            sigclust.covariates = None;
            let test =
                self.build_node_test(sigclust, rows, Alternatives::Any, seed.child(TEST_STREAM));
            split = test.run_test(&x)?.split.unwrap_or(split);
        }
        let min_size = self.sigclust.min_cluster_size;
        let Some(sides) =
            route_rows(&x, &split, min_size, seed.child(ROUTING_STREAM), self.monitor)?
        else {
            node.decision = Decision::SideTooSmall;
            return Ok((node.into(), None));
        };
        let index = if split.direction.is_some() { Index::Whitened } else { Index::Plain };
        node.valley = self.run_dip_test(&x, index, seed.child(DIP_TEST_STREAM))?;
        let children =
            sides.iter().map(|side| side.iter().map(|&index| rows[index]).collect()).collect();
        Ok((NodeOutcome { node, children }, Some(split.kind)))
    }

    fn build_node_test<'b>(
        &self,
        sigclust: SigClust,
        rows: &[usize],
        alternatives: Alternatives<'b>,
        seed: Seed,
    ) -> NodeTest<'b> {
        let is_root =
            rows.len() == self.x.rows() && !matches!(alternatives, Alternatives::TwoGroups);
        // The root may need many draws before any row is assigned.
        let sigclust = if is_root { sigclust.monitor(self.monitor) } else { sigclust };
        NodeTest {
            sigclust,
            level: self.compute_threshold(rows.len()),
            is_root,
            alternatives,
            seed,
        }
    }

    fn run_dip_test(&self, x: &Data, index: Index, seed: Seed) -> Result<Option<Valley>> {
        match compute_residuals(
            &x.select_rows(&seed.sample(x.rows(), MAX_DIP_TEST_ROW_COUNT))?,
            None,
        ) {
            Err(Error::NoSpread) => Ok(None),
            residuals => {
                self.sigclust.clone().seed(seed.get()).run_dip_test(&residuals?.1, index).map(Some)
            }
        }
    }

    /// The rows of a node are distinct, so as many as there are in all need no copy.
    fn select_rows(&self, rows: &[usize]) -> Result<Data> {
        if rows.len() == self.x.rows() && rows.is_sorted() {
            Ok(self.x.clone())
        } else {
            self.x.select_rows(rows)
        }
    }

    /// The significance level of a node (Kimes et al. 2017).
    fn compute_threshold(&self, row_count: usize) -> f64 {
        compute_node_level(self.alpha, row_count, self.x.rows())
    }
}

/// The principal scores of wide `x`, from the inner products of its rows. The axes, which are as large
/// as `x`, are never formed.
fn rotate_into_span(x: &Data) -> Result<Data> {
    const MIN_RELATIVE_EIGENVALUE: f64 = 1e-14;
    let centred = centre_columns(x, &x.moments().means);
    let gram = multiply_matrices(as_view(&centred), as_transposed_view(&centred));
    let Eigen { values, vectors } = Eigen::new(gram).ok_or(EIGENDECOMPOSITION_ERROR)?;
    let rank = values.partition_point(|&value| value > MIN_RELATIVE_EIGENVALUE * values[0]);
    let mut scores = vectors.resize_horizontally(rank.clamp(1, x.rows() - 1), 0.0);
    scores.column_iter_mut().zip(values).for_each(|(mut column, value)| column *= value.sqrt());
    Data::from_matrix(&scores)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_threshold_equals_alpha() -> Result<()> {
        let monitor = Monitor::new();
        for row_count in 6..500 {
            let x = Data::from_rows((0..row_count).map(|row| [row as f64]))?;
            for alpha in [0.01, 0.05, 0.1] {
                let grower = TreeGrower::new(&x, SigClust::new(), alpha, &monitor)?;
                assert_eq!(grower.compute_threshold(row_count), alpha, "{row_count} rows");
            }
        }
        Ok(())
    }
}
