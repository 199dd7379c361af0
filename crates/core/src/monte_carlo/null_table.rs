//! The observed and null values of each member statistic, and their ranks.

use sigtest_numerics::stats::{argsort, compute_mean, compute_variance};

use crate::{Result, check};

/// The sample index of the observed data. Null draw `i` has the sample index `i + 1`.
pub(super) const OBSERVED_INDEX: usize = 0;

/// Values that differ by at most this fraction of their magnitude are ties.
const RELATIVE_TIE_TOLERANCE: f64 = 1e-11;
/// z-scores that differ by at most this are ties.
const Z_TIE_TOLERANCE: f64 = 1e-6;

/// The value of each member statistic on the observed data and on every null draw so far.
pub(super) struct NullTable {
    /// Indexed by `[member][sample]`. The observed value is stored with the draws because an exact
    /// p-value requires that all are ranked and standardised symmetrically.
    values: Vec<Vec<f64>>,
}

impl NullTable {
    /// A table without draws. `observed` must not be empty.
    pub(super) fn new(observed: &[f64]) -> Self {
        Self { values: observed.iter().map(|&value| vec![value]).collect() }
    }

    pub(super) fn get_draw_count(&self) -> usize {
        self.values[0].len() - 1
    }

    /// The observed value of a member, followed by its first `draw_count` null values.
    pub(super) fn get_values(&self, member_index: usize, draw_count: usize) -> &[f64] {
        &self.values[member_index][..=draw_count]
    }

    /// Appends draws that are indexed by `[draw][member]`.
    pub(super) fn append_draws(&mut self, draws: Vec<Vec<f64>>) -> Result<()> {
        for draw in draws {
            check::length(
                "a null draw (one value for each statistic)",
                self.values.len(),
                draw.len(),
            )?;
            self.values.iter_mut().zip(draw).for_each(|(member, value)| member.push(value));
        }
        Ok(())
    }

    /// Appends a batch of at least one draw that is indexed by `[member][draw]`, and returns its size.
    pub(super) fn append_batch(&mut self, batch: Vec<Vec<f64>>) -> Result<usize> {
        check::length("`batch` (one list for each statistic)", self.values.len(), batch.len())?;
        let batch_size = batch[0].len().max(1);
        for (member, draws) in self.values.iter_mut().zip(batch) {
            check::length("the draws of one statistic in `batch`", batch_size, draws.len())?;
            member.extend(draws);
        }
        Ok(batch_size)
    }

    /// Ranks the observed value and the first `draw_count` draws. The result is indexed by
    /// `[member][sample]`.
    pub(super) fn rank_members(&self, draw_count: usize) -> Result<Vec<Vec<Rank>>> {
        let rank_member = |member: &Vec<f64>| {
            check::finite("statistic and its null draws", member)?;
            Ok(rank_values(&member[..=draw_count]))
        };
        self.values.iter().map(rank_member).collect()
    }
}

/// The extremeness of one value among the observed value and the draws.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    /// The number of values that are greater than or equal to this one, including itself.
    pub(super) tail_count: usize,
    /// The standardised value. It breaks ties between members, which would otherwise raise the
    /// smallest attainable p-value.
    pub(super) z: f64,
}

impl Rank {
    /// A rank that is ordered by `score` alone.
    pub(super) fn from_score(score: f64) -> Self {
        Self { tail_count: 0, z: score }
    }

    pub(super) fn is_more_extreme_than(self, other: Self) -> bool {
        self.tail_count < other.tail_count
            || (self.tail_count == other.tail_count && self.z > other.z + Z_TIE_TOLERANCE)
    }
}

fn rank_values(values: &[f64]) -> Vec<Rank> {
    let centre = compute_mean(values);
    let sd = compute_variance(values).sqrt();
    let sorted_indices = argsort(values);
    // Values that differ only by rounding are ties, and ties count as exceedances. The quartiles give
    // the scale of the rounding error for values near 0.
    let lower_quartile = values[sorted_indices[values.len() / 4]];
    let upper_quartile = values[sorted_indices[values.len() * 3 / 4]];
    let typical_magnitude = lower_quartile.abs().max(upper_quartile.abs());
    let are_tied = |&lower: &usize, &upper: &usize| {
        values[upper] - values[lower]
            <= RELATIVE_TIE_TOLERANCE * values[upper].abs().max(typical_magnitude)
    };
    let mut ranks = vec![Rank::from_score(0.0); values.len()];
    let mut tail_count = values.len();
    for tied_indices in sorted_indices.chunk_by(are_tied) {
        let z = if sd > 0.0 { (values[tied_indices[0]] - centre) / sd } else { 0.0 };
        tied_indices.iter().for_each(|&index| ranks[index] = Rank { tail_count, z });
        tail_count -= tied_indices.len();
    }
    ranks
}
