//! The test statistics of the members, each evaluated for a batch of permutations at once.

pub(super) mod projection_pursuit;
pub(super) mod retrained;
pub(super) mod ridge;
pub(super) mod scan;
mod skewness;

use sigtest_core::Result;

use super::model::Model;
use super::sample::permutations::PermutationBatch;

/// The maximum number of target vectors that [`MemberStatistic::fit_models`] accepts.
const MAX_MODEL_COUNT: usize = 8;

/// A member after all the computation that does not depend on the labels.
pub(crate) trait MemberStatistic: Sync {
    /// Returns the statistic for each permutation; larger is more extreme. The upper tail of its null
    /// distribution should resemble that of χ²(1), so that members are comparable.
    fn compute_statistics(&self, batch: &PermutationBatch) -> Result<Vec<f64>>;

    /// Fits one model to each of at most [`MAX_MODEL_COUNT`] vectors, which have one target for each row.
    fn fit_models(&self, target_vectors: &[Vec<f32>]) -> Result<Vec<Model>>;
}

/// Returns the variance of zero-mean `targets`, plus a constant that keeps it positive.
fn compute_target_variance(targets: &[f32]) -> f32 {
    let sum_of_squares: f64 = targets.iter().map(|&target| f64::from(target * target)).sum();
    (sum_of_squares / targets.len() as f64) as f32 + 1e-20
}

/// Writes the target of `row` in each of `target_vectors` to the start of `output`.
fn write_row_targets(target_vectors: &[Vec<f32>], row: usize, output: &mut [f32]) {
    for (target, targets) in output.iter_mut().zip(target_vectors) {
        *target = targets[row];
    }
}
