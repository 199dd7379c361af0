//! The children of a `SigClust` seed.
//!
//! Null draw i uses child i, below 2 × 10⁷. `Mixture::sample` uses children that count down from
//! `usize::MAX - 1`, and a caller may give it the same seed. The named streams lie between these ranges.

/// The search for the best split of the observed rows.
pub(crate) const OBSERVED_SEARCH_STREAM: usize = 1 << 30;
/// The holdout split, the direction and the draws of the dip test.
pub(crate) const VALLEY_STREAM: usize = (1 << 30) + 1;
/// The dequantisation of discrete columns.
pub(crate) const SCREENING_STREAM: usize = (1 << 30) + 2;

/// The child of a null draw's seed for the search on that draw.
pub(crate) const NULL_SEARCH_STREAM: usize = 0;

#[cfg(test)]
mod tests {
    use sigtest_core::Draws;

    use super::*;

    #[test]
    fn named_streams_are_disjoint_from_null_draws_and_mixture_sampling() {
        // `Mixture::sample` takes one child for each 2,048 rows, of at most 2 × 10⁹.
        let min_sampling_stream = usize::MAX - 1 - 2_000_000_000usize.div_ceil(2048);
        for stream_index in [OBSERVED_SEARCH_STREAM, VALLEY_STREAM, SCREENING_STREAM] {
            assert!(stream_index < min_sampling_stream);
            assert!(Draws::Exactly(stream_index).check().is_err());
        }
        assert_ne!(OBSERVED_SEARCH_STREAM, VALLEY_STREAM);
    }
}
