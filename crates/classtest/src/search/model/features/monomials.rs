//! Polynomial features: products of up to three normal scores.

use sigtest_numerics::linalg::PANEL_WIDTH;

#[derive(Clone, Debug)]
pub(crate) struct Monomials {
    /// The column indices of each term's factors. The index `column_count` denotes the constant 1.
    pub terms: Vec<[usize; 3]>,
}

impl Monomials {
    pub(super) fn build_map(&self, column_count: usize) -> impl Fn(&[f32], &mut Vec<f32>) + Sync {
        let stride = self.terms.len().next_multiple_of(PANEL_WIDTH);
        move |points, output| {
            output.resize(points.len() / column_count * stride, 0.0);
            let mut factors = vec![1.0; column_count + 1];
            let output_rows = output.chunks_exact_mut(stride);
            for (point, features) in points.chunks_exact(column_count).zip(output_rows) {
                factors[..column_count].copy_from_slice(point);
                for (feature, &[first, second, third]) in features.iter_mut().zip(&self.terms) {
                    *feature = factors[first] * factors[second] * factors[third];
                }
            }
        }
    }
}
