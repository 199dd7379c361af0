//! The null distribution of a search: every member, refitted to batches of permutations.

use std::cell::Cell;

use sigtest_core::{Calibrated, MonteCarlo, Result, Seed};

use super::background::count::{CountTest, sample_count_statistics};
use super::sample::permutations::{BATCH_SIZE, FirstPermutation, PermutationBatch};
use super::sample::pooled::PooledSample;
use super::statistic::MemberStatistic;

/// The seed index of the batch that starts with the observed labels. Every later batch uses the index
/// of its first draw.
const FIRST_BATCH_STREAM: usize = 1 << 30;
/// The child of a batch's seed for the count. The permutations use the children below `BATCH_SIZE`.
const COUNT_STREAM: usize = BATCH_SIZE;

/// Refits every member for every permutation. With equal weights the test is exact.
pub(super) fn calibrate_by_permutation(
    sample: &PooledSample,
    statistics: &[Box<dyn MemberStatistic + '_>],
    count_test: Option<CountTest>,
    z_offsets: &[f64],
    monte_carlo: MonteCarlo,
) -> Result<Calibrated> {
    let remaining_count = Cell::new(monte_carlo.draws.budget() + 1);
    let evaluate_batch = |first_permutation, seed: Seed| -> Result<Vec<Vec<f64>>> {
        let permutation_count = remaining_count.get().min(BATCH_SIZE);
        remaining_count.update(|count| count - permutation_count);
        // If every column is constant, the statistics would be pure rounding error.
        let mut values = if sample.normal_scores.find_varying_columns().is_empty() {
            vec![vec![0.0; permutation_count]; statistics.len()]
        } else {
            let batch = PermutationBatch::new(sample, permutation_count, first_permutation, seed);
            let evaluate_member = |statistic: &dyn MemberStatistic| {
                monte_carlo.monitor.check()?;
                statistic.compute_statistics(&batch)
            };
            statistics
                .iter()
                .map(|statistic| evaluate_member(&**statistic))
                .collect::<Result<_>>()?
        };
        if let Some(count_test) = count_test {
            let mut draws = sample_count_statistics(permutation_count, seed.child(COUNT_STREAM));
            if first_permutation == FirstPermutation::Identity {
                draws[0] = count_test.compute_statistic();
            }
            values.push(draws);
        }
        Ok(values)
    };
    let mut first_batch =
        evaluate_batch(FirstPermutation::Identity, monte_carlo.seed.child(FIRST_BATCH_STREAM))?;
    let observed: Vec<f64> = first_batch.iter_mut().map(|values| values.remove(0)).collect();
    let first_batch = Cell::new(Some(first_batch));
    monte_carlo.pooled(&observed, z_offsets, |seed| {
        first_batch.take().map_or_else(|| evaluate_batch(FirstPermutation::Random, seed), Ok)
    })
}
