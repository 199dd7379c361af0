//! The settings and training of a forest.

mod fitted;

use std::ops::{AddAssign, Range};

pub use fitted::FittedForest;
use rayon::prelude::*;
use sigtest_core::internal::start_task;
use sigtest_core::{Data, Monitor, Result, Seed, check};
use sigtest_numerics::parallel::fold_ranges;

use crate::binning::Binned;
use crate::tree::{TrainingSet, TreeBuilder, TreeTraversal};

/// Settings for a probability forest.
///
/// Each tree is trained on a random 60% of the rows, and each split is the best by Gini impurity
/// among a random subset of the columns. A row's score is the fraction of its leaf that belongs to
/// the second sample, averaged over the trees.
///
/// Weights are normalised to a mean of 1 within each sample, so where the two distributions agree
/// the score is the second sample's fraction of the rows. Rows with a weight <= 0 are excluded from
/// training.
#[derive(Clone, Debug)]
#[doc(alias = "RandomForestClassifier")]
#[must_use]
pub struct Forest {
    tree_count: usize,
    min_leaf_size: Option<usize>,
    columns_per_split: Option<usize>,
    bin_count: usize,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Forest {
    fn default() -> Self {
        Self {
            tree_count: 200,
            min_leaf_size: None,
            columns_per_split: None,
            bin_count: 64,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
    }
}

impl Forest {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of trees (default 200).
    #[doc(alias = "n_estimators")]
    pub fn trees(self, tree_count: usize) -> Self {
        Self { tree_count, ..self }
    }

    /// The minimum number of distinct training rows in a leaf (default √rows / 2).
    #[doc(alias = "min_samples_leaf")]
    pub fn min_leaf(self, row_count: usize) -> Self {
        Self { min_leaf_size: Some(row_count), ..self }
    }

    /// The number of candidate columns at each split (default √columns, rounded up).
    #[doc(alias("max_features", "mtry"))]
    pub fn columns_per_split(self, column_count: usize) -> Self {
        Self { columns_per_split: Some(column_count), ..self }
    }

    /// The maximum number of bins in a column, from 2 to 256 (default 64).
    #[doc(alias = "max_bins")]
    pub fn bins(self, bin_count: usize) -> Self {
        Self { bin_count, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Trains a forest with `experimental` as class 1 and `background` as class 0.
    ///
    /// # Errors
    /// If the samples' columns differ, or a setting is out of range.
    pub fn fit(&self, background: &Data, experimental: &Data) -> Result<FittedForest> {
        let pooled = background.stack(experimental)?;
        let labels = Vec::from_fn(pooled.rows(), |row| row >= background.rows());
        // With pooled quantiles, a small sample in the tail of a large one would occupy one bin.
        let samples = [0..background.rows(), background.rows()..pooled.rows()];
        let binned = Binned::new(&pooled, &samples, self.bin_count)?;
        let training = self.build_training_set(&binned, &labels)?;
        let task = start_task(&self.monitor, "trees", self.tree_count);
        let trees = (0..self.tree_count).into_par_iter().map_init(
            || Box::new(TreeBuilder::new(&training)),
            |builder, tree_index| {
                task.advance(1).map(|()| builder.build_tree(self.seed.child(tree_index)))
            },
        );
        Ok(FittedForest { trees: trees.collect::<Result<_>>()?, edges: binned.edges.clone() })
    }

    /// Discretises the columns of `data` into quantile bins.
    ///
    /// # Errors
    /// If the number of bins is out of range.
    pub fn bin(&self, data: &Data) -> Result<Binned> {
        Binned::new(data, std::slice::from_ref(&(0..data.rows())), self.bin_count)
    }

    /// Trains on `binned` and `labels`, and scores each row with the trees not trained on it. A row
    /// that is in every bag, or has a weight <= 0, gets the fraction of `true` labels.
    ///
    /// # Errors
    /// Unless there is one label for each row and both values occur, or if a setting is out of range.
    #[doc(alias = "oob_decision_function")]
    pub fn out_of_bag(&self, binned: &Binned, labels: &[bool]) -> Result<Vec<f64>> {
        let training = self.build_training_set(binned, labels)?;
        let row_count = binned.row_count;
        let task = start_task(&self.monitor, "trees", self.tree_count);
        let collect_votes = |tree_indices: Range<usize>| -> Result<Vec<Votes>> {
            let mut builder = Box::new(TreeBuilder::new(&training));
            let mut votes = vec![Votes::default(); row_count];
            for tree_index in tree_indices {
                task.advance(1)?;
                let tree = &builder.build_tree(self.seed.child(tree_index));
                let traversal = TreeTraversal { tree, bin_indices: &binned.bin_indices, row_count };
                traversal.visit_leaves(
                    &mut builder.out_of_bag_rows,
                    &mut builder.scratch,
                    |probability, rows| {
                        for &row in rows {
                            votes[row as usize] += Votes { sum: probability, count: 1.0 };
                        }
                    },
                );
            }
            Ok(votes)
        };
        let votes = fold_ranges(0..self.tree_count, 8, &collect_votes, &|left, right| {
            let mut totals = left?;
            totals.iter_mut().zip(right?).for_each(|(total, votes)| *total += votes);
            Ok(totals)
        })?;
        let [negative_count, positive_count] =
            training.class_rows.each_ref().map(|rows| rows.len() as f64);
        let prior = positive_count / (negative_count + positive_count);
        let average_votes = |&Votes { sum, count }: &Votes| {
            if count > 0.0 { f64::from(sum / count) } else { prior }
        };
        Ok(votes.iter().map(average_votes).collect())
    }

    /// Validates the settings and resolves their defaults.
    fn build_training_set<'a>(
        &self,
        binned: &'a Binned,
        labels: &[bool],
    ) -> Result<TrainingSet<'a>> {
        let row_count = binned.row_count;
        let column_count = binned.edges.columns.len();
        let min_leaf_size = self.min_leaf_size.unwrap_or(row_count.isqrt().div_ceil(2));
        let columns_per_split =
            self.columns_per_split.unwrap_or((column_count as f64).sqrt().ceil() as usize);
        check::length("`labels` (one for each row)", row_count, labels.len())?;
        check::count("`Forest::trees`", self.tree_count, 100_000)?;
        check::count("`Forest::min_leaf`", min_leaf_size, u32::MAX as usize / 2)?;
        check::count("`Forest::columns_per_split`", columns_per_split, usize::MAX)?;
        check::size(
            "the leaf count (`trees` × rows / `min_leaf`)",
            self.tree_count as f64 * (row_count / min_leaf_size) as f64,
            2e8,
            "raise `Forest::min_leaf` or lower `Forest::trees`",
        )?;

        let mut class_rows = [Vec::new(), Vec::new()];
        for (row, &label) in labels.iter().enumerate() {
            if binned.weights.as_ref().is_none_or(|weights| weights[row] > 0.0) {
                class_rows[usize::from(label)].push(row as u32);
            }
        }
        check::rows("each class of a forest", 1, class_rows[0].len().min(class_rows[1].len()))?;
        let weights =
            binned.weights.as_ref().map(|weights| normalise_weights(weights, labels, &class_rows));
        Ok(TrainingSet { binned, class_rows, weights, min_leaf_size, columns_per_split })
    }
}

/// Divides each weight by the mean weight of its class.
fn normalise_weights(weights: &[f64], labels: &[bool], class_rows: &[Vec<u32>; 2]) -> Vec<f32> {
    let means = class_rows
        .each_ref()
        .map(|rows| rows.iter().map(|&row| weights[row as usize]).sum::<f64>() / rows.len() as f64);
    Vec::from_fn(weights.len(), |row| (weights[row] / means[usize::from(labels[row])]) as f32)
}

/// The sum and count of one row's out-of-bag leaf probabilities.
#[derive(Clone, Copy, Default)]
struct Votes {
    sum: f32,
    count: f32,
}

impl AddAssign for Votes {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
    }
}
