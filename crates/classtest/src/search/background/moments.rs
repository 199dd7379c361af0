//! Low-order features whose means summarise a sample: polynomials in each column's quantile, and
//! products of the quantiles of two columns.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use sigtest_core::Data;
use sigtest_numerics::linalg::{as_transposed_view, as_view, multiply_matrices};
use sigtest_numerics::parallel::{add_elementwise, fold_ranges};

use super::marginal::{Marginal, Support};

const MAX_DEGREE: usize = 8;
/// Products are formed among this many columns.
const MAX_PAIRED_COLUMN_COUNT: usize = 40;
const KNOT_COUNT: usize = 64;
const BLOCK_ROW_COUNT: usize = 1024;

pub(super) struct MomentFeatures {
    /// For each column, its distribution in the reference sample; `None` if it is constant there.
    marginals: Vec<Option<Marginal>>,
    /// The two factors of each feature, as indices into a row's table of polynomials.
    terms: Vec<[usize; 2]>,
}

impl MomentFeatures {
    /// Creates features that have about unit variance on `reference`, if its columns are continuous.
    pub fn new(reference: &Data) -> Self {
        let marginals = Vec::from_fn(reference.columns(), |column| {
            Marginal::fit(reference, column, &Support::default())
                .map(|marginal| marginal.thin_knots(KNOT_COUNT))
        });
        let offsets: Vec<usize> = (0..marginals.len())
            .filter(|&column| marginals[column].is_some())
            .map(|column| column * (MAX_DEGREE + 1))
            .collect();
        let mut terms = Vec::new();
        for (index, &offset) in offsets.iter().enumerate() {
            terms.extend((1..=MAX_DEGREE).map(|degree| [offset + degree, offset]));
            if index < MAX_PAIRED_COLUMN_COUNT {
                terms.extend(offsets[..index].iter().map(|other| [offset + 1, other + 1]));
            }
        }
        Self { marginals, terms }
    }

    pub fn count_features(&self) -> usize {
        self.terms.len()
    }

    pub fn select_features(self, indices: &[usize]) -> Self {
        Self { terms: indices.iter().map(|&index| self.terms[index]).collect(), ..self }
    }

    /// Returns the weighted mean of each feature.
    pub fn compute_means(&self, data: &Data) -> DVector<f64> {
        let sum_rows = |rows: Range<usize>| {
            let mut sums = vec![0.0; self.terms.len()];
            self.visit_rows(data, rows, |weight, features| {
                sums.iter_mut().zip(features).for_each(|(sum, feature)| *sum += weight * feature);
            });
            sums
        };
        DVector::from_vec(fold_ranges(0..data.rows(), BLOCK_ROW_COUNT, &sum_rows, &add_elementwise))
            / data.total_weight()
    }

    /// Returns the sampling covariance of [`compute_means`](Self::compute_means), given its result.
    pub fn compute_mean_covariance(&self, data: &Data, means: &DVector<f64>) -> DMatrix<f64> {
        let total_weight = data.total_weight();
        let multiply_rows = |rows: Range<usize>| {
            let mut deviations = Vec::new();
            self.visit_rows(data, rows.clone(), |weight, features| {
                let pairs = features.iter().zip(means);
                deviations
                    .extend(pairs.map(|(feature, mean)| weight / total_weight * (feature - mean)));
            });
            let deviations = DMatrix::from_vec(self.terms.len(), rows.len(), deviations);
            multiply_matrices(as_view(&deviations), as_transposed_view(&deviations))
        };
        fold_ranges(0..data.rows(), BLOCK_ROW_COUNT, &multiply_rows, &|left, right| left + right)
    }

    /// Calls `visit(weight, features)` for each of `rows`.
    fn visit_rows(&self, data: &Data, rows: Range<usize>, mut visit: impl FnMut(f64, &[f64])) {
        let norms: [f64; MAX_DEGREE + 1] =
            std::array::from_fn(|degree| (2.0 * degree as f64 + 1.0).sqrt());
        let mut polynomials = vec![[1.0; MAX_DEGREE + 1]; self.marginals.len()];
        let mut features = vec![0.0; self.terms.len()];
        for row in rows {
            for ((output, marginal), &value) in
                polynomials.iter_mut().zip(&self.marginals).zip(data.row(row))
            {
                if let Some(marginal) = marginal {
                    let values = evaluate_legendre(2.0 * marginal.compute_probability(value) - 1.0);
                    *output = std::array::from_fn(|degree| norms[degree] * values[degree]);
                }
            }
            let table = polynomials.as_flattened();
            for (feature, &[first, second]) in features.iter_mut().zip(&self.terms) {
                *feature = table[first] * table[second];
            }
            visit(data.weight(row), &features);
        }
    }
}

/// Returns the Legendre polynomials at `x`, by Bonnet's recurrence.
fn evaluate_legendre(x: f64) -> [f64; MAX_DEGREE + 1] {
    let mut values = [1.0; MAX_DEGREE + 1];
    values[1] = x;
    for degree in 2..=MAX_DEGREE {
        let ratio = 1.0 - (degree as f64).recip();
        values[degree] = (1.0 + ratio) * x * values[degree - 1] - ratio * values[degree - 2];
    }
    values
}
