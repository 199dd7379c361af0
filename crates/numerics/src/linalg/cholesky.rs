//! Cholesky factorisation and triangular inversion of small row-major matrices.

use super::compute_dot_product;

/// Overwrites the row-major lower triangle of the square `matrix` with its Cholesky factor,
/// without allocating. Returns false if the matrix is not positive definite.
pub fn factorise_cholesky_in_place(matrix: &mut [f64], dimension: usize) -> bool {
    for i in 0..dimension {
        let (above, rest) = matrix.split_at_mut((i + 1) * dimension);
        let row = &mut above[i * dimension..][..=i];
        let pivot = row[i] - compute_dot_product(&row[..i], row);
        if !(pivot > 0.0 && pivot.is_finite()) {
            return false;
        }
        row[i] = pivot.sqrt();
        // The dot products within a column are independent, so the processor can pipeline them.
        for later_row in rest.chunks_exact_mut(dimension) {
            later_row[i] = (later_row[i] - compute_dot_product(&later_row[..i], row)) / row[i];
        }
    }
    true
}

/// Overwrites a row-major lower triangle with its inverse, without allocating.
pub fn invert_lower_in_place(lower: &mut [f64], dimension: usize) {
    for i in 0..dimension {
        let (above, rest) = lower.split_at_mut(i * dimension);
        let row = &mut rest[..=i];
        let inverse = row[i].recip();
        for (j, earlier_row) in above.chunks_exact(dimension).enumerate() {
            let factor = -std::mem::take(&mut row[j]) * inverse;
            row[..=j]
                .iter_mut()
                .zip(earlier_row)
                .for_each(|(value, entry)| *value += factor * entry);
        }
        row[i] = inverse;
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn inverse_cholesky_factor_whitens_covariance() {
        let data = DMatrix::from_fn(20, 5, |i, j| ((i * 7 + j * j * 3 + i * j) % 11) as f64 - 5.0);
        let covariance = data.tr_mul(&data);
        let mut factor = covariance.as_slice().to_vec();
        assert!(factorise_cholesky_in_place(&mut factor, 5));
        invert_lower_in_place(&mut factor, 5);
        let whitener = DMatrix::from_row_slice(5, 5, &factor).lower_triangle();
        assert!((&whitener * covariance * whitener.transpose()).is_identity(1e-12));
        assert!(!factorise_cholesky_in_place(&mut [1.0, 2.0, 2.0, 1.0], 2));
    }
}
