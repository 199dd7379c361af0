//! The held-out AUC of a user-defined classifier, which is retrained for every permutation.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use sigtest_core::{Data, Result, Seed};
use sigtest_numerics::stats::compute_weighted_midranks;

use super::MemberStatistic;
use crate::classifier::compute_validated_scores;
use crate::search::model::Model;
use crate::search::sample::normal_scores::convert_to_data;
use crate::search::sample::permutations::PermutationBatch;
use crate::search::sample::pooled::PooledSample;
use crate::{Classifier, Scores};

pub(crate) struct RetrainedClassifier<'a> {
    sample: &'a PooledSample,
    /// The normal scores of `sample`, with the original column indices and names.
    data: Data,
    classifier: &'a dyn Classifier,
    seed: Seed,
}

impl<'a> RetrainedClassifier<'a> {
    pub fn new(
        sample: &'a PooledSample,
        classifier: &'a dyn Classifier,
        seed: Seed,
    ) -> Result<Self> {
        let points = convert_to_data(&sample.points, sample.column_count)?;
        let data = sample.normal_scores.expand_to_all_columns(&points)?;
        Ok(Self { sample, data, classifier, seed })
    }

    /// Trains on the first half of the rows and returns the AUC on the second half, or 0.5 if either
    /// half has fewer than 2 rows of a class.
    fn compute_held_out_auc(&self, is_experimental: impl Fn(usize) -> bool) -> Result<f64> {
        let split_by_class = |rows: Range<usize>| -> [Vec<usize>; 2] {
            rows.partition(|&row| !is_experimental(row)).into()
        };
        let row_count = self.data.rows();
        let training_rows = split_by_class(0..row_count / 2);
        let held_out_rows = split_by_class(row_count / 2..row_count);
        if training_rows.iter().chain(&held_out_rows).any(|rows| rows.len() < 2) {
            return Ok(0.5);
        }
        let [background, experimental] = training_rows.map(|rows| self.data.select_rows(&rows));
        let scorer = self.classifier.train(&background?, &experimental?, self.seed.get())?;
        let score_rows =
            |rows: &[usize]| compute_validated_scores(&*scorer, &self.data.select_rows(rows)?);
        let [background, experimental] = held_out_rows;
        Ok(Scores::new(&score_rows(&background)?, &score_rows(&experimental)?)?.auc().value())
    }

    /// Returns the weighted counterpart of the held-out AUC, given the contrast of each row.
    fn compute_weighted_auc(&self, contrasts: &[f32]) -> Result<f64> {
        let (training, held_out) = contrasts.split_at(contrasts.len() / 2);
        let count_class = |sign: f32| training.iter().filter(|&&value| sign * value > 0.0).count();
        if count_class(-1.0).min(count_class(1.0)) < 2 {
            return Ok(0.5);
        }
        let [negative, positive] = [-1.0, 1.0].map(|sign| self.select_class(training, sign));
        let scorer = self.classifier.train(&negative?, &positive?, self.seed.get())?;
        let held_out_rows: Vec<usize> = (training.len()..contrasts.len()).collect();
        let scores = compute_validated_scores(&*scorer, &self.data.select_rows(&held_out_rows)?)?;
        let get_weight = |index: usize, sign: f32| f64::from((sign * held_out[index]).max(0.0));
        let sum_weights =
            |sign| (0..held_out.len()).map(|index| get_weight(index, sign)).sum::<f64>();
        let ranks = compute_weighted_midranks(&scores, |index| get_weight(index, -1.0));
        let rank_sum: f64 =
            (0..ranks.len()).map(|index| ranks[index] * get_weight(index, 1.0)).sum();
        Ok(rank_sum / (sum_weights(-1.0) * sum_weights(1.0)).max(1e-300))
    }

    /// Returns the rows whose target has this `sign`, weighted by its magnitude unless that is constant.
    fn select_class(&self, targets: &[f32], sign: f32) -> Result<Data> {
        let rows: Vec<usize> =
            (0..targets.len()).filter(|&row| sign * targets[row] > 0.0).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| f64::from(sign * targets[row])).collect();
        let data = self.data.select_rows(&rows)?;
        if weights.iter().all(|&weight| weight == weights[0]) {
            Ok(data)
        } else {
            data.with_weights(weights)
        }
    }

    fn fit_model(&self, targets: &[f32]) -> Result<Model> {
        let background = self.select_class(targets, -1.0)?;
        let experimental = self.select_class(targets, 1.0)?;
        let scorer = self.classifier.train(&background, &experimental, self.seed.get())?;
        let normal_scores = self.sample.normal_scores.clone();
        Ok(Model::Own(Arc::new(move |points: &Data| {
            scorer.score(&normal_scores.expand_to_all_columns(points)?)
        })))
    }
}

impl MemberStatistic for RetrainedClassifier<'_> {
    fn compute_statistics(&self, batch: &PermutationBatch) -> Result<Vec<f64>> {
        let compute_statistic = |permutation: usize| {
            let is_positive = |row| batch.is_positive(row, permutation);
            let auc = match batch.weighted_null {
                Some(null) => self
                    .compute_weighted_auc(&Vec::from_fn(null.states.len(), |row| {
                        null.states[row].get_contrast(is_positive(row))
                    }))?,
                None => self.compute_held_out_auc(is_positive)?,
            };
            Ok((auc - 0.5).max(0.0).powi(2))
        };
        (0..batch.permutation_count).into_par_iter().map(compute_statistic).collect()
    }

    fn fit_models(&self, target_vectors: &[Vec<f32>]) -> Result<Vec<Model>> {
        target_vectors.iter().map(|targets| self.fit_model(targets)).collect()
    }
}
