//! Combines several member statistics into one, on the observed data and on each null draw alike.

use super::Standing;
use super::null_table::{NullTable, OBSERVED_INDEX, Rank};
use crate::Result;

/// The function of the members that is the test's statistic.
#[derive(Clone, Copy)]
pub(super) enum Combiner<'a> {
    /// The smallest p-value of any member (Tippett; Westfall and Young's single-step min-P).
    MinP,
    /// Σ max(z + offset, 0)² over the members, where z is the standardised member.
    SumOfSquares { z_offsets: &'a [f64] },
}

impl Combiner<'_> {
    /// Combines the members on the observed data and on the first `draw_count` draws of `table`.
    pub(super) fn combine_members(
        self,
        table: &NullTable,
        draw_count: usize,
    ) -> Result<Combination> {
        let ranks = table.rank_members(draw_count)?;
        let compute_scores = |sample_index: usize| {
            let score_member = move |(member_index, member): (usize, &Vec<Rank>)| {
                self.score_member(member_index, member[sample_index])
            };
            ranks.iter().enumerate().map(score_member)
        };
        let combined_ranks: Vec<Rank> = Vec::from_fn(draw_count + 1, |sample_index| match self {
            Self::MinP => find_most_extreme(compute_scores(sample_index)).1,
            Self::SumOfSquares { .. } => {
                Rank::from_score(compute_scores(sample_index).map(|score| score.z).sum())
            }
        });
        let (best_member_index, _) = find_most_extreme(compute_scores(OBSERVED_INDEX));
        let statistics = match self {
            Self::MinP => table.get_values(best_member_index, draw_count).to_vec(),
            Self::SumOfSquares { .. } => combined_ranks.iter().map(|rank| rank.z).collect(),
        };
        let observe_member = |(member_index, score): (usize, Rank)| ObservedMember {
            statistic: table.get_values(member_index, draw_count)[OBSERVED_INDEX],
            tail_count: ranks[member_index][OBSERVED_INDEX].tail_count,
            score,
        };
        let members = compute_scores(OBSERVED_INDEX).enumerate().map(observe_member).collect();
        Ok(Combination { best_member_index, statistics, combined_ranks, members })
    }

    /// Converts a member's rank to the scale on which members are compared.
    fn score_member(self, member_index: usize, rank: Rank) -> Rank {
        match self {
            Self::MinP => rank,
            // A constant member has z = 0, and must contribute nothing whatever its offset.
            Self::SumOfSquares { .. } if rank.z == 0.0 => Rank::from_score(0.0),
            Self::SumOfSquares { z_offsets } => {
                Rank::from_score((rank.z + z_offsets[member_index]).max(0.0).powi(2))
            }
        }
    }
}

/// The index and value of the most extreme score; the first of them in a tie.
fn find_most_extreme(scores: impl Iterator<Item = Rank>) -> (usize, Rank) {
    scores
        .enumerate()
        .reduce(|best, next| if next.1.is_more_extreme_than(best.1) { next } else { best })
        .expect("a null table has at least one member")
}

/// One member on the observed data.
struct ObservedMember {
    statistic: f64,
    /// The tail count among this member's values alone.
    tail_count: usize,
    /// The rank on the scale of the combined statistic.
    score: Rank,
}

/// The combined statistic on the observed data and on each draw.
pub(super) struct Combination {
    /// The member that is most extreme on the observed data.
    pub(super) best_member_index: usize,
    /// The statistic to report for each sample: the sum of squares, or the best member for min-P.
    pub(super) statistics: Vec<f64>,
    combined_ranks: Vec<Rank>,
    members: Vec<ObservedMember>,
}

impl Combination {
    /// The number of null draws that are at least as extreme as the observed data.
    pub(super) fn count_exceedances(&self) -> usize {
        self.count_tail(self.combined_ranks[OBSERVED_INDEX]) - 1
    }

    /// (1 + exceedances) / (1 + draws).
    pub(super) fn compute_p_value(&self) -> f64 {
        self.convert_to_probability(1 + self.count_exceedances())
    }

    /// Whether the observed data exceed every draw, in the combined statistic or in one min-P member.
    pub(super) fn is_at_floor(&self) -> bool {
        self.combined_ranks[OBSERVED_INDEX].tail_count == 1 || self.count_exceedances() == 0
    }

    /// The marginal and the multiplicity-adjusted p-value of each member.
    pub(super) fn compute_standings(&self) -> Vec<Standing> {
        let compute_standing = |member: &ObservedMember| Standing {
            statistic: member.statistic,
            p_value: self.convert_to_probability(member.tail_count),
            adjusted_p_value: self.convert_to_probability(self.count_tail(member.score)),
        };
        self.members.iter().map(compute_standing).collect()
    }

    /// The number of samples, the observed one included, that are at least as extreme as `rank`.
    fn count_tail(&self, rank: Rank) -> usize {
        self.combined_ranks.iter().filter(|&&other| !rank.is_more_extreme_than(other)).count()
    }

    fn convert_to_probability(&self, tail_count: usize) -> f64 {
        tail_count as f64 / self.combined_ranks.len() as f64
    }
}
