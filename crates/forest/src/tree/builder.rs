//! Builds one tree, choosing each split from histograms of the bin indices.
//!
//! Arrays of length 2 are indexed by class: negative, then positive.

use std::ops::AddAssign;

use rand::{Rng, RngExt};
use sigtest_core::{Seed, Stream};
use sigtest_numerics::simd::{Level, dispatch};

use super::{Node, partition_rows};
use crate::binning::{Binned, MAX_BIN_COUNT};

/// The probability that a row trains a given tree. Sampling without replacement keeps
/// `min_leaf_size` a count of distinct rows.
const IN_BAG_PROBABILITY: f64 = 0.6;
/// The number of columns whose histograms are filled in one pass over a node's rows.
const GROUP_SIZE: usize = 4;

/// The rows and settings that all trees of a forest use.
pub(crate) struct TrainingSet<'a> {
    pub binned: &'a Binned,
    /// The rows of each class that have a positive weight.
    pub class_rows: [Vec<u32>; 2],
    /// Each row's weight, normalised to a mean of 1 within its class.
    pub weights: Option<Vec<f32>>,
    pub min_leaf_size: usize,
    pub columns_per_split: usize,
}

impl TrainingSet<'_> {
    fn get_bin_indices(&self, column: usize) -> &[u8] {
        &self.binned.bin_indices[column * self.binned.row_count..][..self.binned.row_count]
    }

    fn count_bins(&self, column: usize) -> usize {
        self.binned.edges.columns[column].len() + 1
    }

    fn sum_weights(&self, rows: &[u32]) -> f32 {
        self.weights.as_ref().map_or(rows.len() as f32, |weights| {
            rows.iter().map(|&row| weights[row as usize]).sum()
        })
    }
}

/// One class's histogram for each column of a group.
type Histograms<T> = [[T; MAX_BIN_COUNT]; GROUP_SIZE];

struct Split {
    /// The decrease in Gini impurity, up to a factor that is constant within a node.
    gain: f32,
    column: usize,
    bin: u8,
}

/// Builds trees one after another, reusing its buffers.
pub(crate) struct TreeBuilder<'a> {
    training: &'a TrainingSet<'a>,
    /// The rows that were not used to train the last tree.
    pub out_of_bag_rows: Vec<u32>,
    pub scratch: Vec<u32>,
    counts: [Histograms<u32>; 2],
    weight_sums: [Histograms<f32>; 2],
}

impl<'a> TreeBuilder<'a> {
    pub fn new(training: &'a TrainingSet<'a>) -> Self {
        Self {
            training,
            out_of_bag_rows: Vec::new(),
            scratch: vec![0; training.binned.row_count],
            counts: [[[0; MAX_BIN_COUNT]; GROUP_SIZE]; 2],
            weight_sums: [[[0.0; MAX_BIN_COUNT]; GROUP_SIZE]; 2],
        }
    }

    pub fn build_tree(&mut self, seed: Seed) -> Vec<Node> {
        let training = self.training;
        let mut rng = seed.stream();
        self.out_of_bag_rows.clear();
        let mut in_bag_rows =
            training.class_rows.each_ref().map(|rows| self.sample_bag(rows, &mut rng));
        let mut columns: Vec<usize> = (0..training.binned.edges.columns.len()).collect();
        let mut tree = vec![Node::Leaf(0.5)];
        let mut stack = vec![(0, in_bag_rows.each_mut().map(Vec::as_mut_slice))];
        while let Some((node_index, rows)) = stack.pop() {
            let Some(Split { column, bin, .. }) =
                self.find_best_split([rows[0], rows[1]], &mut columns, &mut rng)
            else {
                let [negative_weight, positive_weight] =
                    rows.map(|rows| training.sum_weights(rows));
                let total_weight = negative_weight + positive_weight;
                tree[node_index] = Node::Leaf(if total_weight > 0.0 {
                    positive_weight / total_weight
                } else {
                    0.5
                });
                continue;
            };
            let left = tree.len();
            tree[node_index] = Node::Split { column: column as u32, bin, left: left as u32 };
            tree.extend([Node::Leaf(0.5); 2]);
            let [(negative_left, negative_right), (positive_left, positive_right)] =
                rows.map(|rows| {
                    let left_count = partition_rows(
                        rows,
                        &mut self.scratch,
                        training.get_bin_indices(column),
                        bin,
                    );
                    rows.split_at_mut(left_count)
                });
            stack.push((left + 1, [negative_right, positive_right]));
            stack.push((left, [negative_left, positive_left]));
        }
        tree
    }

    /// Returns a random subset of `rows`, and appends its complement to `out_of_bag_rows`.
    fn sample_bag(&mut self, rows: &[u32], rng: &mut Stream) -> Vec<u32> {
        let mut in_bag_rows = vec![0; rows.len()];
        let mut in_bag_count = 0;
        for (chunk_index, chunk) in rows.chunks(8).enumerate() {
            let random_bytes = rng.next_u64().to_le_bytes();
            for (offset, (&row, byte)) in chunk.iter().zip(random_bytes).enumerate() {
                in_bag_rows[in_bag_count] = row;
                self.scratch[8 * chunk_index + offset - in_bag_count] = row;
                in_bag_count += usize::from(byte < (IN_BAG_PROBABILITY * 256.0) as u8);
            }
        }
        self.out_of_bag_rows.extend_from_slice(&self.scratch[..rows.len() - in_bag_count]);
        in_bag_rows.truncate(in_bag_count);
        in_bag_rows
    }

    /// Returns the best split among `columns_per_split` random columns. If none of them has a valid
    /// split, the search continues with the remaining columns.
    fn find_best_split(
        &mut self,
        rows: [&[u32]; 2],
        columns: &mut [usize],
        rng: &mut Stream,
    ) -> Option<Split> {
        let training = self.training;
        if rows[0].is_empty()
            || rows[1].is_empty()
            || rows[0].len() + rows[1].len() < 2 * training.min_leaf_size
        {
            return None;
        }
        let mut best: Option<Split> = None;
        let mut tried_count = 0;
        while tried_count < columns.len()
            && (tried_count < training.columns_per_split || best.is_none())
        {
            let group_size = match training.columns_per_split.saturating_sub(tried_count) {
                0 => GROUP_SIZE,
                remaining_count => remaining_count.min(GROUP_SIZE),
            };
            let group = tried_count..columns.len().min(tried_count + group_size);
            // A partial Fisher–Yates shuffle.
            for index in group.clone() {
                columns.swap(index, rng.random_range(index as u32..columns.len() as u32) as usize);
            }
            tried_count = group.end;
            let group = &columns[group];
            self.fill_histograms(rows, group);
            for (slot, &column) in group.iter().enumerate() {
                let split = self.scan_column(slot, column);
                if split.gain > best.as_ref().map_or(0.0, |best| best.gain) {
                    best = Some(split);
                }
            }
        }
        best
    }

    fn fill_histograms(&mut self, rows: [&[u32]; 2], group: &[usize]) {
        let training = self.training;
        let columns: [usize; GROUP_SIZE] =
            std::array::from_fn(|slot| group[slot.min(group.len() - 1)]);
        let bin_indices = columns.map(|column| training.get_bin_indices(column));
        let bin_counts = columns.map(|column| training.count_bins(column));
        for ((rows, counts), weight_sums) in
            rows.iter().zip(&mut self.counts).zip(&mut self.weight_sums)
        {
            accumulate_histograms(counts, bin_counts, bin_indices, rows, |_| 1);
            if let Some(weights) = &training.weights {
                accumulate_histograms(weight_sums, bin_counts, bin_indices, rows, |row| {
                    weights[row]
                });
            }
        }
    }

    /// Returns the best split of `column`, whose histograms are at index `slot` of the group. Its
    /// gain is 0 if no split leaves `min_leaf_size` rows on both sides.
    fn scan_column(&mut self, slot: usize, column: usize) -> Split {
        let bin_count = self.training.count_bins(column);
        let is_weighted = self.training.weights.is_some();
        let [negative_counts, positive_counts] =
            self.counts.each_mut().map(|counts| &mut counts[slot][..bin_count]);
        compute_prefix_sums(negative_counts, positive_counts);
        let [negative_weights, positive_weights] =
            self.weight_sums.each_mut().map(|sums| &mut sums[slot][..bin_count]);
        if is_weighted {
            compute_prefix_sums(negative_weights, positive_weights);
        }
        let last_bin = bin_count - 1;
        let min_size = self.training.min_leaf_size as u32;
        let max_size = negative_counts[last_bin] + positive_counts[last_bin] - min_size;
        let best_key = dispatch!(Level::new(), _simd => {
            let select_weight = |count: u32, weight: f32| if is_weighted { weight } else { count as i32 as f32 };
            let negative_total = select_weight(negative_counts[last_bin], negative_weights[last_bin]);
            let positive_total = select_weight(positive_counts[last_bin], positive_weights[last_bin]);
            // Positive floats order like their bits, so one integer maximum yields both gain and bin.
            let keys = (0..bin_count).map(|bin| {
                let negative = select_weight(negative_counts[bin], negative_weights[bin]);
                let positive = select_weight(positive_counts[bin], positive_weights[bin]);
                let right_weight = negative_total + positive_total - negative - positive;
                let imbalance = positive * negative_total - negative * positive_total;
                let gain = imbalance / ((negative + positive) * right_weight + 1e-3) * imbalance;
                let left_size = negative_counts[bin] + positive_counts[bin];
                let is_valid = (left_size >= min_size) & (left_size <= max_size);
                if is_valid { (gain.to_bits() as i32 & !0xff) | bin as i32 } else { 0 }
            });
            keys.fold(0, i32::max)
        });
        Split { gain: f32::from_bits((best_key & !0xff) as u32), column, bin: best_key as u8 }
    }
}

#[inline(always)]
fn compute_prefix_sums<T: Copy + Default + AddAssign>(first: &mut [T], second: &mut [T]) {
    let mut totals = [T::default(); 2];
    for (first, second) in first.iter_mut().zip(second) {
        totals[0] += *first;
        totals[1] += *second;
        [*first, *second] = totals;
    }
}

#[inline(always)]
fn accumulate_histograms<T: Copy + Default + AddAssign>(
    histograms: &mut Histograms<T>,
    bin_counts: [usize; GROUP_SIZE],
    bin_indices: [&[u8]; GROUP_SIZE],
    rows: &[u32],
    get_increment: impl Fn(usize) -> T,
) {
    for (histogram, bin_count) in histograms.iter_mut().zip(bin_counts) {
        histogram[..bin_count].fill(T::default());
    }
    // Slices of equal length need only one bounds check for each row.
    let bin_indices = bin_indices.map(|column| &column[..bin_indices[0].len()]);
    for &row in rows {
        let increment = get_increment(row as usize);
        for (histogram, column) in histograms.iter_mut().zip(bin_indices) {
            histogram[usize::from(column[row as usize])] += increment;
        }
    }
}
