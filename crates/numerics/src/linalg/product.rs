//! Matrix products: threaded in double precision, and a SIMD kernel in single precision.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Dyn};

use crate::simd::{Level, Simd, dispatch, f32x16, prelude::*};

/// A borrowed matrix with any strides, so that a transpose costs nothing.
pub type View<'a> = DMatrixView<'a, f64, Dyn, Dyn>;

/// A view of `matrix`.
pub fn as_view(matrix: &DMatrix<f64>) -> View<'_> {
    let (row_count, column_count) = matrix.shape();
    View::from_slice_with_strides(matrix.as_slice(), row_count, column_count, 1, row_count)
}

/// A view of the transpose of `matrix`.
pub fn as_transposed_view(matrix: &DMatrix<f64>) -> View<'_> {
    let (row_count, column_count) = matrix.shape();
    View::from_slice_with_strides(matrix.as_slice(), column_count, row_count, row_count, 1)
}

/// The number of multiplications below which a second thread costs more than it saves.
const MIN_PARALLEL_MULTIPLICATION_COUNT: usize = 1 << 21;

/// If a dimension is at most this, nalgebra 0.35 uses a fallback loop that reads out of bounds on a
/// transposed view. Such products use contiguous copies.
const MAX_SMALL_DIMENSION: usize = 5;

/// The product `a b`.
pub fn multiply_matrices(a: View, b: View) -> DMatrix<f64> {
    let row_count = a.nrows();
    let column_count = b.ncols();
    if row_count.min(column_count).min(a.ncols()) <= MAX_SMALL_DIMENSION {
        let b = b.clone_owned();
        return if a.ncols() > row_count { a.transpose().tr_mul(&b) } else { a.clone_owned() * b };
    }
    let mut result = DMatrix::zeros(row_count, column_count);
    multiply_halves(a, b, result.as_mut_slice());
    result
}

/// Splits the columns of `b` between threads, keeping each part wider than `MAX_SMALL_DIMENSION`.
fn multiply_halves(a: View, b: View, output: &mut [f64]) {
    let row_count = a.nrows();
    let half = b.ncols() / 2;
    if half <= MAX_SMALL_DIMENSION
        || row_count * half * a.ncols() < MIN_PARALLEL_MULTIPLICATION_COUNT / 2
    {
        return DMatrixViewMut::from_slice(output, row_count, b.ncols()).gemm(1.0, &a, &b, 0.0);
    }
    let (left, right) = output.split_at_mut(row_count * half);
    let multiply_part = |first_column: usize, output: &mut [f64]| {
        let column_count = output.len() / row_count;
        if column_count > 128 {
            multiply_halves(a, b.columns(first_column, column_count), output);
        } else {
            DMatrixViewMut::from_slice(output, row_count, column_count).gemm(
                1.0,
                &a,
                &b.columns(first_column, column_count),
                0.0,
            );
        }
    };
    rayon::join(|| multiply_part(0, left), || multiply_part(half, right));
}

/// The scalar dot product over the common length of `a` and `b`, for short slices.
#[inline]
pub fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The width of the second factor of [`accumulate_products`] is a multiple of this.
pub const PANEL_WIDTH: usize = 16;

/// Adds `aᵀ b` to `sums` in single precision. All three are row-major; `a` has `a_width` columns
/// (an even number) and `b` has `b_width` (a multiple of [`PANEL_WIDTH`]). Meant for blocks that fit the
/// cache, where a general product would spend a third of its time repacking them.
pub fn accumulate_products(a: &[f32], a_width: usize, b: &[f32], b_width: usize, sums: &mut [f32]) {
    dispatch!(Level::new(), simd => {
        // Six rows of a panel fill the registers; the remaining rows are processed in pairs.
        let (full_tile_sums, remaining_sums) = sums.split_at_mut(a_width / 6 * 6 * b_width);
        accumulate_tiles::<_, 6>(simd, a, a_width, 0, b, b_width, full_tile_sums);
        accumulate_tiles::<_, 2>(simd, a, a_width, a_width / 6 * 6, b, b_width, remaining_sums);
    });
}

/// Processes the columns of `a` from `first_column` on, `TILE_HEIGHT` at a time.
#[inline(always)]
fn accumulate_tiles<S: Simd, const TILE_HEIGHT: usize>(
    simd: S,
    a: &[f32],
    a_width: usize,
    first_column: usize,
    b: &[f32],
    b_width: usize,
    sums: &mut [f32],
) {
    for b_offset in (0..b_width).step_by(PANEL_WIDTH) {
        for (a_offset, output) in
            (first_column..).step_by(TILE_HEIGHT).zip(sums.chunks_exact_mut(TILE_HEIGHT * b_width))
        {
            assert!(
                a_offset < a_width
                    && TILE_HEIGHT <= a_width - a_offset
                    && PANEL_WIDTH <= b_width - b_offset
            );
            let mut tile = [f32x16::splat(simd, 0.0); TILE_HEIGHT];
            for (a, b) in a.chunks_exact(a_width).zip(b.chunks_exact(b_width)) {
                let b = f32x16::from_slice(simd, &b[b_offset..b_offset + PANEL_WIDTH]);
                for (sum, &factor) in tile.iter_mut().zip(&a[a_offset..a_offset + TILE_HEIGHT]) {
                    *sum = b.mul_add(factor, *sum);
                }
            }
            for (row, sum) in tile.into_iter().enumerate() {
                let output = &mut output[row * b_width + b_offset..][..PANEL_WIDTH];
                (f32x16::from_slice(simd, output) + sum).store_slice(output);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_test_matrix(row_count: usize, column_count: usize) -> DMatrix<f64> {
        DMatrix::from_fn(row_count, column_count, |i, j| {
            ((i * 7 + j * j * 3 + i * j) % 11) as f64 - 5.0
        })
    }

    #[test]
    fn products_match_nalgebra_at_boundary_sizes() {
        for (row_count, column_count) in [(1, 1), (7, 3), (200, 5), (4, 9), (300, 131), (90, 261)] {
            let a = build_test_matrix(row_count, column_count);
            assert_eq!(multiply_matrices(as_transposed_view(&a), as_view(&a)), a.tr_mul(&a));
        }
        for (row_count, a_width, b_width) in [(1, 4, 16), (9, 8, 32), (33, 12, 80), (5, 4, 112)] {
            let (a, b) = (
                build_test_matrix(a_width, row_count).cast::<f32>(),
                build_test_matrix(b_width, row_count).cast::<f32>(),
            );
            let mut sums = vec![1.0; a_width * b_width];
            accumulate_products(a.as_slice(), a_width, b.as_slice(), b_width, &mut sums);
            assert_eq!(sums, (b * a.transpose()).add_scalar(1.0).as_slice());
        }
    }
}
