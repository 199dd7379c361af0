//! SIMD functions, generic over the vector width, which is selected at run time.
//!
//! A kernel is an `#[inline(always)]` function generic over [`Simd`], entered through
//! [`dispatch!`].

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

pub use fearless_simd::{Level, Simd, dispatch, f32x8, f32x16, prelude, u8x32, u16x16, u32x8};
use prelude::*;

/// The vector of `f64` that starts at `values[offset]`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64], offset: usize) -> S::f64s {
    S::f64s::from_slice(simd, &values[offset..offset + S::f64s::LEN])
}

/// Writes `vector` from `values[offset]` on.
#[inline(always)]
pub fn store<S: Simd>(vector: S::f64s, values: &mut [f64], offset: usize) {
    vector.store_slice(&mut values[offset..offset + S::f64s::LEN]);
}

/// 1 / k!, the Taylor coefficients of exp.
const INVERSE_FACTORIALS: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut k = 1;
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// eˣ for x ≤ 0, to a relative error of 1e-15 × (1 + |x|). Arguments below −300 are clamped,
/// so that later products avoid slow subnormal numbers.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    // Adding 1.5 × 2⁵² rounds to an integer and leaves that integer in the low bits.
    const ROUNDING_BIAS: f64 = 6_755_399_441_055_744.0 + 1023.0;
    let x = x.max(-300.0);
    let shifted = x.mul_add(LOG2_E, ROUNDING_BIAS);
    let r = (shifted - ROUNDING_BIAS).mul_add(-LN_2, x);
    let square = r * r;
    let mut even = S::f64s::splat(simd, INVERSE_FACTORIALS[12]);
    let mut odd = S::f64s::splat(simd, INVERSE_FACTORIALS[11]);
    for k in (0..5).rev() {
        even = even.mul_add(square, INVERSE_FACTORIALS[2 * k + 2]);
        odd = odd.mul_add(square, INVERSE_FACTORIALS[2 * k + 1]);
    }
    even.mul_add(square, odd.mul_add(r, 1.0)) * S::f64s::from_bits(shifted.to_bits() << 52)
}

/// ln x for positive normal x.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    const TWO_52: f64 = 4_503_599_627_370_496.0;
    // x = 2ᵉ m with m in [1/√2, √2), and ln m = 2 atanh((m − 1) / (m + 1)).
    let offset = (SQRT_2 / 2.0).to_bits();
    let bits = x.to_bits() + (1f64.to_bits() - offset);
    let exponent = S::f64s::from_bits((bits >> 52) | TWO_52.to_bits()) - (TWO_52 + 1023.0);
    let m = S::f64s::from_bits((bits & ((1u64 << 52) - 1)) + offset);
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let mut series = S::f64s::splat(simd, 2.0 / 19.0);
    for k in (0..9).rev() {
        series = series.mul_add(square, 2.0 / f64::from(2 * k + 1));
    }
    exponent.mul_add(LN_2, series * s)
}

/// Replaces each x ≤ 0 by eˣ in single precision, and by 0 below −30.
pub fn exp_in_place(values: &mut [f32]) {
    dispatch!(Level::new(), _simd => {
        // Free of branches and calls, so the compiler vectorises it at the level dispatched.
        for value in values {
            const ROUNDING_BIAS: f32 = 12_582_912.0 + 127.0;
            let x = if *value > -30.0 { *value } else { -30.0 };
            let shifted = x * LOG2_E as f32 + ROUNDING_BIAS;
            let r = x - (shifted - ROUNDING_BIAS) * LN_2 as f32;
            let series = INVERSE_FACTORIALS[..6].iter().rfold(1.0 / 720.0, |s, &c| s * r + c as f32);
            *value = if x > -30.0 { series * f32::from_bits(shifted.to_bits() << 23) } else { 0.0 };
        }
    });
}

/// The inner product of two slices of one length.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let lanes = S::f64s::LEN;
    let (a, b) = (a.chunks_exact(4 * lanes), b.chunks_exact(4 * lanes));
    let rest: f64 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum();
    let mut sums = [S::f64s::splat(simd, 0.0); 4];
    for (a, b) in a.zip(b) {
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, a, i * lanes).mul_add(load(simd, b, i * lanes), *sum);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library_at_every_width() {
        for level in [Level::new(), Level::baseline()] {
            for i in 0..30_000 {
                let x = -f64::from(i) * 0.00999;
                let (actual_exp, actual_ln) =
                    dispatch!(level, simd => evaluate_exp_and_ln(simd, x));
                assert!((actual_exp / x.exp() - 1.0).abs() < 1e-15 * (1.0 - x), "exp({x})");
                assert!((actual_ln + x).abs() < 1e-15 * (1.0 - x), "ln(exp({}))", -x);
            }
        }
    }

    #[inline(always)]
    fn evaluate_exp_and_ln<S: Simd>(simd: S, x: f64) -> (f64, f64) {
        let (small, large) = (S::f64s::splat(simd, x), S::f64s::splat(simd, (-x).exp()));
        (exp(simd, small).as_slice()[0], ln(simd, large).as_slice()[0])
    }

    #[test]
    fn single_precision_exp_is_close_and_flushes_to_zero() {
        let x: Vec<f32> = (0..1001).map(|i| -0.04 * i as f32).collect();
        let mut actual = x.clone();
        exp_in_place(&mut actual);
        for (x, actual) in x.iter().zip(actual) {
            let expected = if *x > -30.0 { x.exp() } else { 0.0 };
            assert!((actual - expected).abs() <= 3e-6 * expected, "exp({x})");
        }
    }

    #[test]
    fn dot_matches_scalar_loop_at_boundary_lengths() {
        for length in [0, 1, 15, 16, 17, 67] {
            let a: Vec<f64> = (0..length).map(f64::from).collect();
            let expected: f64 = a.iter().map(|a| a * a).sum();
            assert_eq!(dispatch!(Level::new(), simd => dot(simd, &a, &a)), expected);
        }
    }
}
