//! The projection onto as many columns as the rows can support.

use nalgebra::{DMatrix, DVector};
use sigtest_core::internal::{
    fit_mixture_projection, fit_randomised_projection, has_mixed_units, replace_values,
    set_projection_axes,
};
use sigtest_core::{Data, Error, Projection, Result, Seed};
use sigtest_numerics::linalg::{as_transposed_view, as_view, multiply_matrices};

const FOLD_COUNT: usize = 5;
const MAX_SVD_ITERATIONS: usize = 10_000;
/// Kurtosis − skewness² is 1 for two values, 3 for a Gaussian, and at least 1.512 for any unimodal
/// density (Klaassen, Mokveld and van Es 2000).
const MIN_UNIMODAL_EXCESS: f64 = 189.0 / 125.0;
/// Among more columns than this, some are bimodal by chance or by sparsity.
const MAX_SEARCHED_COLUMN_COUNT: usize = 64;
/// A column is omitted if the principal components explain less than this fraction of its variance.
const MAX_EXPLAINED_FRACTION: f64 = 0.8;

/// Fits the projection for a mixture of the rows of `x`.
pub(crate) fn fit_projection(x: &Data) -> Result<Projection> {
    append_bimodal_column(fit_mixture_projection(x)?, x)
}

/// Fits the projection to `training`, and returns it with the rows to which models are fitted.
pub(crate) fn project_training_rows(training: &Data, seed: Seed) -> Result<(Projection, Data)> {
    let principal = fit_mixture_projection(training)?;
    let axes = principal.axes();
    let projection = append_bimodal_column(principal, training)?;
    let mut scores = projection.apply(training)?;
    if let Some(mut axes) = axes {
        scores = if has_mixed_units(training) {
            // The folds must be in the units in which `axes` are orthonormal.
            axes.row_iter_mut().zip(training.moments().sds).for_each(|(mut row, sd)| row *= sd);
            cross_fit_scores(&training.standardise()?, &scores, &axes, seed)?
        } else {
            cross_fit_scores(training, &scores, &axes, seed)?
        };
    }
    Ok((projection, scores))
}

/// Adds an axis for the most bimodal column of `x` that the principal components of `projection`
/// omit, if there is one. They omit groups that differ in one column of small variance.
fn append_bimodal_column(projection: Projection, x: &Data) -> Result<Projection> {
    let Some(axes) = projection.axes().filter(|_| x.columns() <= MAX_SEARCHED_COLUMN_COUNT) else {
        return Ok(projection);
    };
    let (moments, scores) = (x.moments(), projection.apply(x)?.to_matrix());
    let standardise = |column: usize| {
        let values = x.iter_rows().map(|row| row[column] - moments.means[column]);
        DVector::from_iterator(x.rows(), values).normalize()
    };
    // The scores are uncorrelated, so their squared correlations with a column add up.
    let is_omitted = |values: &DVector<f64>| {
        let explained =
            scores.column_iter().map(|axis| axis.dot(values).powi(2) / axis.norm_squared());
        explained.sum::<f64>() < MAX_EXPLAINED_FRACTION
    };
    let compute_excess = |values: &DVector<f64>| {
        let sum_powers = |order| values.iter().map(|value| value.powi(order)).sum::<f64>();
        x.rows() as f64 * (sum_powers(4) - sum_powers(3).powi(2))
    };
    let candidates = moments.varying()?.into_iter().filter_map(|column| {
        let values = standardise(column);
        let excess = compute_excess(&values);
        (excess < MIN_UNIMODAL_EXCESS && is_omitted(&values)).then_some((column, excess))
    });
    let Some((column, _)) = candidates.min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Ok(projection);
    };
    // The initial partitions of EM follow the axis with the most variance.
    let sd = 2.0 * scores.column(0).norm() / (x.rows() as f64).sqrt();
    let axis_count = axes.ncols();
    let mut extended = axes.insert_column(axis_count, 0.0);
    extended[(column, axis_count)] = sd / moments.sds[column];
    set_projection_axes(projection, &extended)
}

/// Returns principal component scores of `x` with their out-of-sample variance.
///
/// In-sample scores have a larger variance than the scores of new rows, many times larger when
/// columns outnumber rows. A model fitted to them is overdispersed, and any alternative with a
/// low-variance component fits new rows better. So each fold is scored on the components of the
/// other folds, aligned to `axes` by an orthogonal Procrustes rotation. Any further columns of
/// `in_sample_scores` are unchanged.
fn cross_fit_scores(
    x: &Data,
    in_sample_scores: &Data,
    axes: &DMatrix<f64>,
    seed: Seed,
) -> Result<Data> {
    let axis_count = axes.ncols();
    let score_count = in_sample_scores.columns();
    let mut scores = in_sample_scores.values().to_vec();
    for fold in seed.permutation(x.rows()).chunks(x.rows().div_ceil(FOLD_COUNT)) {
        let mut is_in_fold = vec![false; x.rows()];
        fold.iter().for_each(|&row| is_in_fold[row] = true);
        let other_rows: Vec<usize> = (0..x.rows()).filter(|&row| !is_in_fold[row]).collect();
        let fold_projection =
            match fit_randomised_projection(&x.select_rows(&other_rows)?, axis_count) {
                Err(Error::NoSpread) => continue,
                result => result?,
            };
        let fold_axes = fold_projection.axes().expect("a PCA projection has axes");
        let fold_scores = fold_projection.apply(&x.select_rows(fold)?)?.to_matrix()
            * solve_procrustes(&fold_axes, axes)?;
        for (&row, values) in fold.iter().zip(fold_scores.row_iter()) {
            for (score, value) in scores[row * score_count..].iter_mut().zip(&values) {
                *score = *value;
            }
        }
    }
    replace_values(in_sample_scores, score_count, scores)?
        .with_column_names(in_sample_scores.column_labels())
}

/// Returns the orthogonal matrix Q that minimises ‖`source` Q − `target`‖.
fn solve_procrustes(source: &DMatrix<f64>, target: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    multiply_matrices(as_transposed_view(source), as_view(target))
        .try_svd(true, true, f64::EPSILON, MAX_SVD_ITERATIONS)
        .and_then(|svd| Some(svd.u? * svd.v_t?))
        .ok_or(Error::NoConvergence { what: "the Procrustes alignment of principal components" })
}
