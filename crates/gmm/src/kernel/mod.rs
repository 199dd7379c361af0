//! The blocked, vectorised and parallel pass over the rows that EM and k-means share.
//!
//! A pass computes a block's responsibilities and accumulates its moments while the block is in
//! cache, so the rows × components matrix of responsibilities is never stored.

mod blocks;
mod e_step;
mod m_step;
mod sufficient_statistics;

use std::ops::Range;

pub(crate) use blocks::{BLOCK_ROWS, BlockColumn, Blocks, PackedData, pack_block};
pub(crate) use e_step::{Assignment, compute_responsibilities};
pub(crate) use m_step::{run_m_step, update_means};
use rayon::prelude::*;
use sigtest_numerics::linalg::compute_dot_product;
use sigtest_numerics::simd::{Level, dispatch};
use sigtest_numerics::stats::argmax;
use sufficient_statistics::{MIN_HIGH_DIMENSION, SufficientStatistics, count_scratch_columns};

use crate::model::MixtureParameters;

/// The min number of multiplications in one task of a pass.
const MIN_TASK_COST: usize = 400_000;

/// What a pass accumulates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PassOutput {
    /// The log-likelihoods only, when no M step follows.
    Likelihood,
    /// Also the moments for the M step.
    Moments,
}

/// Runs E steps over one set of blocks, reusing its scratch space.
pub(crate) struct EStepKernel<'a> {
    blocks: &'a Blocks,
    tasks: Vec<BlockTask>,
    /// The moments of all rows about the origin, computed on first use.
    total_statistics: Option<SufficientStatistics>,
}

/// The blocks and scratch space of one parallel task.
struct BlockTask {
    block_range: Range<usize>,
    /// A column for each component, then the rows' log densities.
    responsibilities: Vec<BlockColumn>,
    scratch: Vec<BlockColumn>,
    statistics: SufficientStatistics,
}

impl<'a> EStepKernel<'a> {
    pub fn new(blocks: &'a Blocks, parameters: &MixtureParameters) -> Self {
        let block_count = blocks.count_blocks();
        let task_count = choose_task_count(blocks, parameters);
        let tasks = Vec::from_fn(task_count, |index| BlockTask {
            block_range: index * block_count / task_count..(index + 1) * block_count / task_count,
            responsibilities: vec![BlockColumn::ZERO; parameters.count_components() + 1],
            scratch: vec![BlockColumn::ZERO; count_scratch_columns(parameters)],
            statistics: SufficientStatistics::new(parameters),
        });
        Self { blocks, tasks, total_statistics: None }
    }

    /// Returns the log-likelihood of `parameters` and, if `output` requests them, the moments.
    pub fn run_e_step(
        &mut self,
        parameters: &MixtureParameters,
        assignment: Assignment,
        output: PassOutput,
    ) -> &SufficientStatistics {
        let skipped_component = if output == PassOutput::Moments && assignment.is_soft() {
            self.select_skipped_component(parameters)
        } else {
            None
        };
        self.accumulate_blocks(parameters, assignment, output, skipped_component);
        // If the skipped component lost over 90% of its mass, cancellation dominates its moments.
        if let Some(component) = skipped_component
            && let Some(total) = &self.total_statistics
            && self.tasks[0].statistics.get_mass(component)
                < 0.1 * parameters.weights[component] * total.get_mass(0)
        {
            self.accumulate_blocks(parameters, assignment, output, None);
        }
        &self.tasks[0].statistics
    }

    /// Accumulates the statistics of all blocks into those of the first task.
    fn accumulate_blocks(
        &mut self,
        parameters: &MixtureParameters,
        assignment: Assignment,
        output: PassOutput,
        skipped_component: Option<usize>,
    ) {
        let blocks = self.blocks;
        let run_task = |task: &mut BlockTask| {
            let BlockTask { block_range, responsibilities, scratch, statistics } = task;
            statistics.reset_sums(skipped_component);
            for index in block_range.clone() {
                let block = blocks.get_block(index);
                let row_count = blocks.count_block_rows(index);
                let assignment = assignment.skip_rows(index * BLOCK_ROWS);
                let sums = compute_responsibilities(
                    parameters,
                    block,
                    row_count,
                    assignment,
                    responsibilities,
                );
                statistics.log_likelihood += sums.log_likelihood;
                statistics.classification_log_likelihood += sums.classification_log_likelihood;
                if output == PassOutput::Moments {
                    dispatch!(Level::new(), simd => {
                        statistics.add_block(simd, parameters, block, row_count, responsibilities, scratch)
                    });
                }
            }
        };
        match &mut self.tasks[..] {
            [task] => run_task(task),
            tasks => tasks.par_iter_mut().for_each(run_task),
        }
        let (first, others) = self.tasks.split_first_mut().expect("`task_count` is at least 1");
        others.iter().for_each(|other| first.statistics.add_statistics(&other.statistics));
        if let Some(total) = &self.total_statistics {
            first.statistics.derive_skipped_component(parameters, total);
        }
    }

    /// Selects a component whose moments can be derived as the total minus those of the others. Its
    /// weight and smallest variance must be large enough for about 11 digits to survive cancellation.
    fn select_skipped_component(&mut self, parameters: &MixtureParameters) -> Option<usize> {
        let MixtureParameters { family, dimension, .. } = *parameters;
        if !family.is_full() || dimension < MIN_HIGH_DIMENSION || parameters.count_components() < 2
        {
            return None;
        }
        let component = argmax(&parameters.weights);
        let whitener = parameters.get_whitener(component);
        if compute_dot_product(whitener, whitener) > 1e4 * parameters.weights[component] {
            return None;
        }
        self.total_statistics.get_or_insert_with(|| {
            let single = MixtureParameters::new_standard(family, 1, dimension);
            let labels = vec![0; self.blocks.row_count];
            EStepKernel::new(self.blocks, &single)
                .run_e_step(&single, Assignment::Fixed(&labels), PassOutput::Moments)
                .clone()
        });
        Some(component)
    }
}

/// Returns a power of two that depends on the problem size only. The order of summation, and so the
/// result, is then independent of the thread count.
fn choose_task_count(blocks: &Blocks, parameters: &MixtureParameters) -> usize {
    let component_count = parameters.count_components();
    let entry_count = component_count * parameters.get_stride();
    let min_blocks_per_task = (4 + entry_count / 2000).min(12);
    let max_task_count = (4_000_000 / entry_count)
        .clamp(2, 64)
        .min(blocks.count_blocks().div_ceil(min_blocks_per_task));
    // The approximate number of multiplications in one pass.
    let pass_cost = blocks.row_count
        * component_count
        * (parameters.get_stride() + 4 * parameters.dimension + 30);
    1 << (pass_cost / MIN_TASK_COST).clamp(1, max_task_count).ilog2()
}
