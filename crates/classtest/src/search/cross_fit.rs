//! Cross-fitting: one member's score for every row, from a model fitted without that row's label.

use sigtest_core::Result;
use sigtest_numerics::stats::compute_variance;

use super::model::Model;
use super::sample::pooled::PooledSample;
use super::statistic::MemberStatistic;

const FOLD_COUNT: usize = 5;

pub(super) struct CrossFit {
    /// In the input order: the background, then the experimental sample.
    pub scores: Vec<f64>,
    /// The correlation of `scores` with the labels, times a factor that is equal for all members.
    pub scaled_correlation: f64,
    /// The model fitted to all rows.
    pub model: Model,
}

impl CrossFit {
    pub fn new(sample: &PooledSample, statistic: &dyn MemberStatistic) -> Result<Self> {
        let row_count = sample.row_count();
        // The row order is random, so consecutive rows form a random fold.
        let folds = Vec::from_fn(FOLD_COUNT, |fold| {
            fold * row_count / FOLD_COUNT..(fold + 1) * row_count / FOLD_COUNT
        });
        let mut target_vectors: Vec<_> =
            folds.iter().map(|fold| sample.compute_targets(fold.clone())).collect();
        // The last target vector holds out no rows.
        target_vectors.push(sample.compute_targets(0..0));
        let mut models = statistic.fit_models(&target_vectors)?;

        let mut scores = vec![0.0; row_count];
        let mut cross_product = 0.0;
        for (fold, model) in folds.into_iter().zip(&models) {
            let fold_scores =
                model.score_points(sample.get_points(fold.clone()), sample.column_count)?;
            for (row, score) in fold.zip(fold_scores) {
                scores[sample.source_indices[row]] = score;
                cross_product += score * f64::from(target_vectors[FOLD_COUNT][row]);
            }
        }
        let scaled_correlation = cross_product / compute_variance(&scores).sqrt().max(1e-300);
        Ok(Self { scores, scaled_correlation, model: models.remove(FOLD_COUNT) })
    }
}
