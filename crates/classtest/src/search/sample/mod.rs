//! The input of every member: the pooled rows as normal scores, and permutations of their labels.

pub(super) mod normal_scores;
pub(super) mod permutations;
pub(super) mod pooled;
