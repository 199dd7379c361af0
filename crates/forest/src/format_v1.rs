//! The stored form of [`FittedForest`]. Field names, order and values are frozen.

use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Result};

use crate::FittedForest;
use crate::binning::{BinEdges, MAX_BIN_COUNT};
use crate::tree::Node;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FittedForestRecord {
    edges: EdgesRecord,
    trees: Vec<Vec<NodeRecord>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EdgesRecord {
    names: Option<Vec<String>>,
    columns: Vec<Vec<f64>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum NodeRecord {
    Leaf(f32),
    Split { column: u32, bin: u8, left: u32 },
}

impl From<FittedForest> for FittedForestRecord {
    fn from(forest: FittedForest) -> Self {
        let BinEdges { column_names, columns } = forest.edges;
        let convert_tree = |tree: Vec<Node>| tree.into_iter().map(NodeRecord::from).collect();
        Self {
            edges: EdgesRecord { names: column_names, columns },
            trees: forest.trees.into_iter().map(convert_tree).collect(),
        }
    }
}

impl TryFrom<FittedForestRecord> for FittedForest {
    type Error = Error;

    fn try_from(FittedForestRecord { edges, trees }: FittedForestRecord) -> Result<Self> {
        let EdgesRecord { names, columns } = edges;
        if names.as_ref().is_some_and(|names| names.len() != columns.len())
            || !columns.iter().all(|edges| edges.len() < MAX_BIN_COUNT && edges.is_sorted())
        {
            return Err(Error::Damaged { what: "invalid `edges` in `FittedForest`" });
        }
        if trees.is_empty() || !trees.iter().all(|tree| is_valid_tree(tree, columns.len())) {
            return Err(Error::Damaged { what: "invalid `trees` in `FittedForest`" });
        }
        let convert_tree = |tree: Vec<NodeRecord>| tree.into_iter().map(Node::from).collect();
        Ok(Self {
            edges: BinEdges { column_names: names, columns },
            trees: trees.into_iter().map(convert_tree).collect(),
        })
    }
}

/// Children must follow their parent, which guarantees that a traversal terminates.
fn is_valid_tree(tree: &[NodeRecord], column_count: usize) -> bool {
    !tree.is_empty()
        && tree.iter().enumerate().all(|(index, node)| match *node {
            NodeRecord::Leaf(probability) => (0.0..=1.0).contains(&probability),
            NodeRecord::Split { column, left, .. } => {
                (column as usize) < column_count
                    && (index + 1..tree.len() - 1).contains(&(left as usize))
            }
        })
}

impl From<Node> for NodeRecord {
    fn from(node: Node) -> Self {
        match node {
            Node::Leaf(probability) => Self::Leaf(probability),
            Node::Split { column, bin, left } => Self::Split { column, bin, left },
        }
    }
}

impl From<NodeRecord> for Node {
    fn from(record: NodeRecord) -> Self {
        match record {
            NodeRecord::Leaf(probability) => Self::Leaf(probability),
            NodeRecord::Split { column, bin, left } => Self::Split { column, bin, left },
        }
    }
}
