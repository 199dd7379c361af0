//! A sparse polynomial regression, which extrapolates weights to where their class has few rows.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sigtest_numerics::stats::{argmax, compute_mean, compute_variance};

const MAX_TERM_COUNT: usize = 24;
/// The number of rows that each term requires.
const MIN_ROWS_PER_TERM: usize = 10;
/// Limits rows × columns in the selection of terms.
const MAX_VALUE_COUNT: usize = 400_000;
/// The rows that are used however many columns there are.
const MIN_SUBSAMPLE_SIZE: usize = 1000;

/// The product of two columns, or one column if the second is `None`.
#[derive(Clone, Copy, PartialEq)]
struct Term(usize, Option<usize>);

impl Term {
    fn evaluate(self, point: &[f32]) -> f64 {
        f64::from(point[self.0] * self.1.map_or(1.0, |column| point[column]))
    }
}

/// A function of a row, without an intercept.
#[derive(Default)]
pub(super) struct Trend {
    terms: Vec<Term>,
    coefficients: Vec<f64>,
}

impl Trend {
    /// Regresses `responses` on `points` by orthogonal matching pursuit, for as long as a term is
    /// significant. The candidates are the columns, their squares, and products of selected columns.
    pub fn fit(points: &[&[f32]], responses: &[f64]) -> Self {
        let column_count = points[0].len();
        let step = points.len().div_ceil((MAX_VALUE_COUNT / column_count).max(MIN_SUBSAMPLE_SIZE));
        let points: Vec<&[f32]> = points.iter().copied().step_by(step).collect();
        let responses = centre_values(responses.iter().copied().step_by(step).collect());
        let evaluate_term =
            |term: Term| centre_values(points.iter().map(|point| term.evaluate(point)).collect());

        let mut candidates: Vec<Term> = (0..column_count)
            .flat_map(|column| [Term(column, None), Term(column, Some(column))])
            .collect();
        let mut trend = Self::default();
        let mut design = Vec::new();
        let mut residuals = responses.clone();
        let max_term_count = MAX_TERM_COUNT.min(points.len() / MIN_ROWS_PER_TERM);
        while trend.terms.len() < max_term_count && !candidates.is_empty() {
            let compute_gain = |&term: &Term| {
                let values = evaluate_term(term);
                values.dot(&residuals).powi(2) / (values.norm_squared() + 1e-9)
            };
            let gains: Vec<f64> = candidates.par_iter().map(compute_gain).collect();
            let best_index = argmax(&gains);
            let threshold = 2.0 * (candidates.len() as f64).ln() + 4.0;
            if gains[best_index] <= threshold * compute_variance(residuals.as_slice()) + 1e-9 {
                break;
            }
            let term = candidates.swap_remove(best_index);
            design.push(evaluate_term(term));
            let matrix = DMatrix::from_columns(&design);
            let Some(factor) = matrix.tr_mul(&matrix).cholesky() else { break };
            let coefficients = factor.solve(&matrix.tr_mul(&responses));
            residuals = &responses - matrix * &coefficients;
            if trend.terms.iter().all(|other| other.0 != term.0) {
                candidates.extend(trend.terms.iter().map(|other| Term(other.0, Some(term.0))));
            }
            trend.terms.push(term);
            trend.coefficients = coefficients.as_slice().to_vec();
        }
        trend
    }

    pub fn evaluate(&self, point: &[f32]) -> f64 {
        let terms = self.terms.iter().zip(&self.coefficients);
        terms.map(|(term, coefficient)| coefficient * term.evaluate(point)).sum()
    }
}

fn centre_values(values: Vec<f64>) -> DVector<f64> {
    let mean = compute_mean(&values);
    DVector::from_vec(values).add_scalar(-mean)
}
