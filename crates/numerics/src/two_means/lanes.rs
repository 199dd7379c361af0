//! Operations on one vector in each SIMD lane.

use crate::simd::{Simd, f32x8, prelude::*};

pub(super) const LANE_COUNT: usize = 8;

#[inline(always)]
pub(super) fn compute_dot<S: Simd>(simd: S, left: &[f32x8<S>], right: &[f32x8<S>]) -> f32x8<S> {
    let mut sum = f32x8::splat(simd, 0.0);
    for (&left, &right) in left.iter().zip(right) {
        sum = left.mul_add(right, sum);
    }
    sum
}

/// Scales each lane's vector to unit norm, and returns its previous norm.
#[inline(always)]
pub(super) fn normalise_vectors<S: Simd>(simd: S, vectors: &mut [f32x8<S>]) -> f32x8<S> {
    let norm = compute_dot(simd, vectors, vectors).sqrt();
    let inverse_norm = norm.max(1e-18).recip();
    for coordinate in vectors {
        *coordinate *= inverse_norm;
    }
    norm
}
