//! The children of a search's seed. Changing an index changes the results for every seed.

/// The row order of the pooled sample.
pub(super) const ROW_ORDER_STREAM: usize = 0;
/// The members' label-independent choices, such as column subsets.
pub(super) const MEMBER_STREAM: usize = 1;
/// The permutations.
pub(super) const CALIBRATION_STREAM: usize = 2;
/// The trials of `Search::sensitivity`.
pub(super) const SENSITIVITY_STREAM: usize = 3;
/// The folds and forests of `Search::compute_upper_limit`.
pub(super) const LIMIT_STREAM: usize = 16;
