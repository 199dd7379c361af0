//! The skewness correction that puts statistics of rare features on the scale of the others.

/// Returns the skewness of a sum of contrasts whose standard deviation is 1 / `inverse_sd`, or 0 if
/// it is negative. `asymmetry` is the ratio of the sum's third moment to its variance.
#[inline(always)]
pub(super) fn compute_count_skewness(asymmetry: f32, inverse_sd: f32) -> f32 {
    asymmetry.max(0.0) * inverse_sd
}

/// Returns z |z|, shrunk according to the `skewness` of the null distribution of `z`, so that a rare
/// feature does not attain the maximum merely through its heavy tail.
#[inline(always)]
pub(super) fn compute_skew_corrected_square(z: f32, skewness: f32) -> f32 {
    z * z.abs() / (1.0 + skewness * z.abs() / 3.0)
}
