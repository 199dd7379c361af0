//! Grows the tree of relative-fit tests on screened rows.

use gmm::Mixture;
use gmm::internal::compute_fisher_discriminant;
use sigtest_core::internal::{
    NodeOutcome, Task, build_cluster_tree, clone_without_listener, compute_node_level, create_node,
    merge_split_evidence, project_with_jitter, start_task,
};
use sigtest_core::{
    Data, Decision, Draws, Error, Evidence, Node, Reason, Result, Seed, Tree, Valley,
};
use sigtest_numerics::stats::argsort;

use super::Hierarchical;
use crate::comparison::nested::{MIN_DRAW_BUDGET, PValueMethod};
use crate::holdout::split::{HoldoutIndices, HoldoutSplit, MIN_HALF_ROW_COUNT};
use crate::rift::FittedModels;
use crate::{Comparison, Rift};

/// The depth to which a bottom-up tree is built before it is pruned.
const BOTTOM_UP_DEPTH: usize = 6;
/// The sample size for estimating the probability of a node's region under a model.
const REGION_SAMPLE_SIZE: usize = 100_000;
/// A split requires this many rows in each half of each child.
const MIN_CHILD_HALF_ROW_COUNT: usize = 2;
/// A node with a smaller fraction of the rows is not tested, which bounds the number of leaves and
/// of rotations.
const MIN_NODE_FRACTION: f64 = 1.0 / 256.0;
/// A z-test that rejects at this fraction of a fold's level makes its rotations unnecessary.
const ANALYTIC_LEVEL_FRACTION: f64 = 0.01;

// Children of the seed of the holdout split.
const ROOT_PROJECTION_STREAM: usize = 0;

// Children of a node's seed.
const CHILD_STREAMS: [usize; 2] = [0, 1];
const TEST_STREAM: usize = 2;
const SPLIT_STREAM: usize = 3;
const TRAINING_ROUTING_STREAM: usize = 4;
const VALIDATION_ROUTING_STREAM: usize = 5;
const DIP_TEST_STREAM: usize = 6;
const JITTER_STREAM: usize = 7;

// Children of a fold's seed.
const PROJECTION_STREAM: usize = 0;
const FIT_STREAM: usize = 1;
const REGION_STREAM: usize = 2;
const NULL_STREAM: usize = 3;

/// The screened rows, and their split into halves.
pub(super) struct TreeGrower<'a> {
    settings: &'a Hierarchical,
    x: Data,
    root_rows: HoldoutIndices,
}

/// One ancestor's condition on a node's region: `mixture` assigns the point to `component`.
#[derive(Clone, Copy)]
struct RegionConstraint<'a> {
    mixture: &'a Mixture,
    component: usize,
}

struct Subtree {
    node: Node,
    rows: HoldoutIndices,
    children: Option<Box<[Subtree; 2]>>,
}

/// The test of a node with one half as the training half.
struct FoldTest {
    evidence: Evidence,
    rows: HoldoutIndices,
    /// The values of `rows`, in the columns of `mixture`.
    split: HoldoutSplit,
    mixture: Mixture,
}

impl<'a> TreeGrower<'a> {
    pub fn new(settings: &'a Hierarchical, x: &Data, seed: Seed) -> Result<Self> {
        let root_rows = HoldoutIndices::sample_indices(x.rows(), seed);
        if !settings.is_truncated {
            return Ok(Self { settings, x: x.clone(), root_rows });
        }
        // All regions must lie in one space, so the truncated form projects once, at the root.
        let (_, split) = HoldoutSplit::from_indices(x, &root_rows)?
            .reduce_dimension(seed.child(ROOT_PROJECTION_STREAM))?;
        let original_indices: Vec<f64> = root_rows.iter_indices().map(|row| row as f64).collect();
        let x =
            split.training.stack(&split.validation)?.select_rows(&argsort(&original_indices))?;
        Ok(Self { settings, x, root_rows })
    }

    /// Returns the tree, and the leaf index of each row.
    pub fn grow_tree(&self, seed: Seed) -> Result<(Tree, Vec<usize>)> {
        let task = start_task(&self.settings.monitor, "rows assigned", self.x.rows());
        let root = self.build_subtree(self.root_rows.clone(), &[], seed, &task)?;
        let (tree, leaves) = build_cluster_tree(&root, |&subtree, _| {
            Ok(NodeOutcome {
                node: subtree.node.clone(),
                children: subtree.children.iter().flat_map(|children| children.iter()).collect(),
            })
        })?;
        let mut labels = vec![0; self.x.rows()];
        for (leaf_index, leaf) in leaves.iter().enumerate() {
            leaf.rows.iter_indices().for_each(|row| labels[row] = leaf_index);
        }
        Ok((tree, labels))
    }

    /// Whether a node that held `rows`, with no ancestor, would reject one Gaussian.
    pub fn test_rows(&self, rows: &[usize], seed: Seed) -> Result<bool> {
        if rows.len() < 2 * MIN_HALF_ROW_COUNT {
            return Ok(false);
        }
        let threshold = self.compute_threshold(rows.len(), 0);
        let halves = HoldoutIndices::sample_from(rows, seed.child(SPLIT_STREAM));
        let test = self.test_node(&halves, &[], threshold, seed.child(TEST_STREAM))?;
        Ok(test.evidence.p_value() <= threshold)
    }

    /// The significance level of a node: by its depth as published, and otherwise by its row count
    /// (Kimes et al. 2017).
    fn compute_threshold(&self, row_count: usize, depth: usize) -> f64 {
        if self.settings.is_truncated {
            self.settings.alpha * 0.5f64.powi(2 * depth as i32 + 1)
        } else {
            compute_node_level(self.settings.alpha, row_count, self.x.rows())
        }
    }

    /// Tests the node that holds `rows` and recurses. `region` has one constraint for each ancestor.
    fn build_subtree(
        &self,
        rows: HoldoutIndices,
        region: &[RegionConstraint],
        seed: Seed,
        task: &Task,
    ) -> Result<Subtree> {
        let (row_count, depth) = (rows.count_rows(), region.len());
        let threshold = self.compute_threshold(row_count, depth);
        let build_node = |evidence, decision| create_node(row_count, threshold, evidence, decision);
        let build_leaf = |rows, evidence, decision| {
            task.advance(row_count)?;
            Ok(Subtree { node: build_node(evidence, decision), rows, children: None })
        };
        if let Some(reason) = self.find_reason_to_skip(&rows, threshold) {
            return build_leaf(rows, None, Decision::Untested(reason));
        }
        let FoldTest { evidence, rows, split, mixture } =
            match self.test_node(&rows, region, threshold, seed.child(TEST_STREAM)) {
                Err(Error::NoSpread) => {
                    return build_leaf(rows, None, Decision::Untested(Reason::NoSpread));
                }
                result => result?,
            };
        let is_rejected = evidence.p_value() <= threshold;
        if !is_rejected && (!self.settings.is_bottom_up || depth >= BOTTOM_UP_DEPTH) {
            return build_leaf(rows, Some(evidence), Decision::NotSignificant);
        }

        let [left_rows, right_rows] = self.route_rows(&mixture, &split, &rows, seed)?;
        if left_rows.count_rows_in_smaller_half() < MIN_CHILD_HALF_ROW_COUNT
            || right_rows.count_rows_in_smaller_half() < MIN_CHILD_HALF_ROW_COUNT
        {
            let decision =
                if is_rejected { Decision::SideTooSmall } else { Decision::NotSignificant };
            return build_leaf(rows, Some(evidence), decision);
        }
        let build_child = |component: usize, rows| {
            let region = [region, &[RegionConstraint { mixture: &mixture, component }]].concat();
            self.build_subtree(rows, &region, seed.child(CHILD_STREAMS[component]), task)
        };
        let children = [build_child(0, left_rows)?, build_child(1, right_rows)?];
        if !is_rejected && children.iter().all(|child| child.children.is_none()) {
            // Pruned. The children have already advanced `task` by these rows.
            let node = build_node(Some(evidence), Decision::NotSignificant);
            return Ok(Subtree { node, rows, children: None });
        }
        let mut node = build_node(Some(evidence), Decision::Split);
        let scores = project_with_jitter(
            &split.validation.to_matrix(),
            &compute_fisher_discriminant(&mixture)?,
            seed.child(JITTER_STREAM),
        );
        node.valley = Some(Valley::test(scores, seed.child(DIP_TEST_STREAM).get())?);
        Ok(Subtree { node, rows, children: Some(Box::new(children)) })
    }

    fn find_reason_to_skip(&self, rows: &HoldoutIndices, threshold: f64) -> Option<Reason> {
        if rows.count_rows_in_smaller_half() < MIN_HALF_ROW_COUNT {
            Some(Reason::TooFewRows { needed: 2 * MIN_HALF_ROW_COUNT })
        } else if self.settings.is_truncated {
            None
        } else if (rows.count_rows() as f64) < MIN_NODE_FRACTION * self.x.rows() as f64 {
            Some(Reason::NodeLimit)
        } else {
            (!Draws::can_reach(threshold / 2.0)).then_some(Reason::LevelTooSmall)
        }
    }

    /// Tests with each half as the training half, until one rejects, and applies the Bonferroni
    /// correction. The published form has only the first fold.
    fn test_node(
        &self,
        rows: &HoldoutIndices,
        region: &[RegionConstraint],
        threshold: f64,
        seed: Seed,
    ) -> Result<FoldTest> {
        if self.settings.is_truncated {
            return self.test_fold(rows.clone(), region, threshold, seed);
        }
        let level = threshold / 2.0;
        let mut best = self.test_fold(rows.clone(), region, level, seed.child(0))?;
        if best.evidence.p_value() > level {
            let second = self.test_fold(rows.swap_halves(), region, level, seed.child(1))?;
            best = std::cmp::min_by(best, second, |a, b| {
                a.evidence.log_p_value().total_cmp(&b.evidence.log_p_value())
            });
        }
        Ok(FoldTest { evidence: merge_split_evidence(best.evidence, 2), ..best })
    }

    /// Runs RIFT on `rows`, with enough rotations for a p-value below `level`.
    fn test_fold(
        &self,
        rows: HoldoutIndices,
        region: &[RegionConstraint],
        level: f64,
        seed: Seed,
    ) -> Result<FoldTest> {
        let Hierarchical { comparison, is_truncated, ref monitor, .. } = *self.settings;
        let mut rift = Rift::by(comparison).monitor(&clone_without_listener(monitor));
        let mut split = HoldoutSplit::from_indices(&self.x, &rows)?;
        if !is_truncated {
            (_, split) = split.reduce_dimension(seed.child(PROJECTION_STREAM))?;
            rift.draws = Draws::for_level(level, MIN_DRAW_BUDGET);
            // One Gaussian can violate the null hypothesis of the sign test.
            rift.p_value_method = match comparison {
                Comparison::Mean => PValueMethod::MonteCarloAbove(ANALYTIC_LEVEL_FRACTION * level),
                _ => PValueMethod::MonteCarlo,
            };
        }
        let FittedModels { gaussian, mixture } =
            rift.fit_models(&split.training, seed.child(FIT_STREAM))?;
        let compute_log_normaliser = |model: &Mixture| {
            if is_truncated {
                estimate_log_region_probability(model, region, seed.child(REGION_STREAM))
            } else {
                Ok(0.0)
            }
        };
        let evidence = rift
            .build_nested_test(&gaussian, &[&mixture], seed.child(NULL_STREAM))
            .run_truncated_test(&split.validation, &compute_log_normaliser)?
            .compared
            .evidence;
        Ok(FoldTest { evidence, rows, split, mixture })
    }

    /// Partitions `rows`, whose values are in `split`, between the two components of `mixture`.
    fn route_rows(
        &self,
        mixture: &Mixture,
        split: &HoldoutSplit,
        rows: &HoldoutIndices,
        seed: Seed,
    ) -> Result<[HoldoutIndices; 2]> {
        let assign_labels = |x: &Data, stream_index: usize| {
            if self.settings.is_truncated {
                mixture.labels(x)
            } else {
                mixture.draw_labels(x, seed.child(stream_index).get())
            }
        };
        let training_labels = assign_labels(&split.training, TRAINING_ROUTING_STREAM)?;
        let validation_labels = assign_labels(&split.validation, VALIDATION_ROUTING_STREAM)?;
        let mut children: [HoldoutIndices; 2] = Default::default();
        for (&row, label) in rows.training.iter().zip(training_labels) {
            children[label].training.push(row);
        }
        for (&row, label) in rows.validation.iter().zip(validation_labels) {
            children[label].validation.push(row);
        }
        Ok(children)
    }
}

/// Estimates the log probability of `region` under `model` by Monte Carlo.
fn estimate_log_region_probability(
    model: &Mixture,
    region: &[RegionConstraint],
    seed: Seed,
) -> Result<f64> {
    let sample = model.sample(REGION_SAMPLE_SIZE, seed.get())?;
    let mut is_inside = vec![true; REGION_SAMPLE_SIZE];
    for constraint in region {
        for (is_inside, label) in is_inside.iter_mut().zip(constraint.mixture.labels(&sample)?) {
            *is_inside &= label == constraint.component;
        }
    }
    let inside_count = is_inside.iter().filter(|&&is_inside| is_inside).count();
    Ok((inside_count.max(1) as f64 / REGION_SAMPLE_SIZE as f64).ln())
}
