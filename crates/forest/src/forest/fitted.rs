//! Prediction with a trained forest, and its report.

use rayon::prelude::*;
use sigtest_core::internal::align_columns;
use sigtest_core::report::{Mark, Panel, Plot, Report, impl_result_display};
use sigtest_core::{Data, Result};

use crate::binning::BinEdges;
use crate::tree::{Node, TreeTraversal};

/// Bounds on the number of rows that traverse the trees together in a prediction.
const MIN_BLOCK_SIZE: usize = 256;
const MAX_BLOCK_SIZE: usize = 4096;

/// The trees trained by [`Forest::fit`](crate::Forest::fit).
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::FittedForestRecord",
        try_from = "crate::format_v1::FittedForestRecord"
    )
)]
pub struct FittedForest {
    pub(crate) edges: BinEdges,
    pub(crate) trees: Vec<Vec<Node>>,
}

impl FittedForest {
    /// Returns each row's estimated probability of belonging to the second sample.
    ///
    /// # Errors
    /// If the columns differ from the training columns. Named columns are matched by name.
    #[doc(alias = "predict_proba")]
    pub fn predict(&self, data: &Data) -> Result<Vec<f64>> {
        let data =
            align_columns(data, self.edges.columns.len(), self.edges.column_names.as_deref())?;
        let block_count = data.rows().div_ceil(MAX_BLOCK_SIZE).next_multiple_of(2);
        let block_size = data.rows().div_ceil(block_count).max(MIN_BLOCK_SIZE);
        let mut scores = vec![0.0; data.rows()];
        scores
            .par_chunks_mut(block_size)
            .zip(data.values().par_chunks(block_size * data.columns()))
            .for_each(|(scores, values)| self.predict_block(values, scores));
        Ok(scores)
    }

    /// Writes the scores of the row-major `values` to `scores`, which must be zeroed.
    fn predict_block(&self, values: &[f64], scores: &mut [f64]) {
        let bin_indices = &self.edges.assign_bins(values);
        let row_count = scores.len();
        let mut rows: Vec<u32> = (0..row_count as u32).collect();
        let mut scratch = vec![0; row_count];
        for tree in &self.trees {
            let traversal = TreeTraversal { tree, bin_indices, row_count };
            traversal.visit_leaves(&mut rows, &mut scratch, |probability, rows| {
                rows.iter().for_each(|&row| scores[row as usize] += f64::from(probability));
            });
        }
        scores.iter_mut().for_each(|score| *score /= self.trees.len() as f64);
    }

    /// The size of the forest.
    pub fn report(&self) -> Report {
        let tree_count = self.trees.len();
        let column_count = self.edges.columns.len();
        let mean_leaf_count =
            self.trees.iter().map(|tree| tree.len().div_ceil(2)).sum::<usize>() / tree_count;
        Report::new("Probability forest").say(format!(
            "{tree_count} trees of about {mean_leaf_count} leaves, on {column_count} columns."
        ))
    }

    /// The number of splits on each column, for the 2,000 columns with the most splits.
    pub fn plot(&self) -> Plot {
        let mut split_counts = vec![0.0; self.edges.columns.len()];
        for node in self.trees.iter().flatten() {
            if let Node::Split { column, .. } = node {
                split_counts[*column as usize] += 1.0;
            }
        }
        let top_columns =
            sigtest_numerics::stats::argsort(&split_counts).into_iter().rev().take(2000);
        let points = top_columns.map(|column| [column as f64, split_counts[column]]).collect();
        Panel::new("Splits", "column", "splits").draw(0, Mark::Dots(points)).into()
    }
}

impl_result_display!(FittedForest);
