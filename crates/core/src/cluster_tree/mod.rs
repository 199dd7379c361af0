//! The structure of a cluster tree, and the test result at each node.

mod dip_test;
mod report;

pub use dip_test::project_with_jitter;
use std::fmt::{self, Display};

use rayon::prelude::*;

pub use self::dip_test::Valley;
use crate::{Evidence, Result};

/// Why a node was not tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Reason {
    /// A test needs more rows.
    TooFewRows {
        /// The minimum row count.
        needed: usize,
    },
    /// Its threshold is below the smallest p-value of 1,000,000 draws.
    LevelTooSmall,
    /// All rows are equal.
    NoSpread,
    /// The node is one of the clusters that the user supplied.
    Given,
    /// The tree has its maximum number of nodes.
    NodeLimit,
}

/// The outcome at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Decision {
    /// It has children: two, or after a `merge` one for each given cluster.
    Split,
    /// A leaf, since its test did not reject.
    NotSignificant,
    /// A leaf, since one side of its split would be too small to count as a cluster.
    SideTooSmall,
    /// A leaf, since it could not be tested.
    Untested(Reason),
}

impl Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Split => write!(f, "split"),
            Self::NotSignificant => write!(f, "not significant"),
            Self::SideTooSmall => write!(f, "one side too small"),
            Self::Untested(Reason::TooFewRows { needed }) => {
                write!(f, "untested: under {needed} rows")
            }
            Self::Untested(Reason::LevelTooSmall) => write!(f, "untested: threshold out of reach"),
            Self::Untested(Reason::NoSpread) => write!(f, "untested: rows all alike"),
            Self::Untested(Reason::NodeLimit) => write!(f, "untested: too many nodes"),
            Self::Untested(Reason::Given) => write!(f, "untested: one given cluster"),
        }
    }
}

/// One node of a [`Tree`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Node {
    /// The index of its parent; `None` for the root.
    pub parent: Option<usize>,
    /// The number of rows that were routed to it for testing.
    pub size: usize,
    /// The level at which it is tested.
    pub threshold: f64,
    /// Its test, if there was one.
    pub evidence: Option<Evidence>,
    /// If it was split, the dip test on held-out rows across its best two-way split.
    pub valley: Option<Valley>,
    /// The outcome.
    pub decision: Decision,
    /// For a leaf, the label of its cluster. Leaves that no valley separates share one.
    pub cluster: Option<usize>,
}

/// A method's result for one node during [`build_cluster_tree`].
#[derive(Debug)]
pub struct NodeOutcome<S> {
    /// The node's statistics.
    pub node: Node,
    /// The method's state for each child; empty for a leaf.
    pub children: Vec<S>,
}

impl<S> From<Node> for NodeOutcome<S> {
    fn from(node: Node) -> Self {
        Self { node, children: Vec::new() }
    }
}

/// A tree of tests. The root comes first, and every parent before its children.
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::TreeRecord", try_from = "crate::format_v1::TreeRecord")
)]
pub struct Tree {
    pub(crate) nodes: Vec<Node>,
}

impl Tree {
    /// The nodes.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node that holds all rows.
    pub fn root(&self) -> &Node {
        &self.nodes[0]
    }
}

/// The level of a node that holds `row_count` of the root's `root_row_count` rows (Kimes et al. 2017).
pub fn compute_node_level(alpha: f64, row_count: usize, root_row_count: usize) -> f64 {
    // Dividing first makes the root's level exactly `alpha`, which a p-value can equal.
    alpha * (row_count.saturating_sub(1) as f64 / (root_row_count - 1) as f64)
}

/// A node that is not yet in a tree.
pub fn create_node(
    size: usize,
    threshold: f64,
    evidence: Option<Evidence>,
    decision: Decision,
) -> Node {
    Node { parent: None, size, threshold, evidence, valley: None, decision, cluster: None }
}

/// Builds a tree level by level, and returns it with the state of each leaf. `visit` is given a
/// node's state and index, and runs on the nodes of one level in parallel.
pub fn build_cluster_tree<S: Send + Sync>(
    root: S,
    visit: impl Fn(&S, usize) -> Result<NodeOutcome<S>> + Sync,
) -> Result<(Tree, Vec<S>)> {
    let mut nodes = Vec::new();
    let mut leaves = Vec::new();
    let mut level = vec![(None, root)];
    while !level.is_empty() {
        let outcomes = (level.par_iter().enumerate())
            .map(|(offset, (_, state))| visit(state, nodes.len() + offset))
            .collect::<Result<Vec<_>>>()?;
        for ((parent, state), NodeOutcome { node, children }) in
            std::mem::take(&mut level).into_iter().zip(outcomes)
        {
            let cluster = children.is_empty().then_some(leaves.len());
            leaves.extend(children.is_empty().then_some(state));
            level.extend(children.into_iter().map(|child| (Some(nodes.len()), child)));
            nodes.push(Node { parent, cluster, ..node });
        }
    }
    Ok((Tree { nodes }, leaves))
}

/// Replaces each leaf's cluster `label` by `labels[label]`.
pub fn relabel_leaves(tree: &mut Tree, labels: &[usize]) {
    tree.nodes
        .iter_mut()
        .flat_map(|node| &mut node.cluster)
        .for_each(|label| *label = labels[*label]);
}
