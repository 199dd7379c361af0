//! Estimates the effect of covariates within clusters.
//!
//! A regression over all rows takes a difference in composition for an effect: if one batch is mostly
//! of one type and the other of another, it moves the types onto each other. So the clusters of each
//! batch are found first and matched across batches, and the regression runs within them.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};
use sigtest_core::internal::{
    centre_columns, copy_column_names, fit_mixture_projection, replace_values,
};
use sigtest_core::{Data, Error, Result};
use sigtest_numerics::linalg::{as_transposed_view, as_view, multiply_matrices};
use sigtest_numerics::stats::group_indices_by_label;

/// A covariate with at most this many values is a factor, whose combinations are the batches.
const MAX_FACTOR_LEVEL_COUNT: usize = 10;
/// The rows are not divided into more batches than this, or into ones smaller than this on average.
const MAX_BATCH_COUNT: usize = 100;
const MIN_MEAN_BATCH_SIZE: usize = 20;
/// The weight of the regression over all rows, which decides what the clusters leave undetermined.
const MARGINAL_WEIGHT: f64 = 1e-4;
/// Two centroids match within this squared distance, in within-cluster variances, plus their noise.
const MAX_MATCH_SQUARED_DISTANCE: f64 = 9.0;

/// Returns the cluster label of each row.
pub(super) type ClusterFinder<'a> = dyn Fn(&Data) -> Result<Vec<usize>> + 'a;

/// The linear effect of the covariates on each column.
pub(super) struct Adjustment {
    covariate_means: Vec<f64>,
    /// One row for each covariate.
    slopes: DMatrix<f64>,
}

impl Adjustment {
    /// Estimates the effect of `covariates` on `x` within the clusters that `find_clusters` gives.
    pub fn estimate_within_clusters(
        x: &Data,
        covariates: &Data,
        find_clusters: &ClusterFinder,
    ) -> Result<Self> {
        let find_clusters = |x: &Data| match find_clusters(x) {
            Err(Error::TooFewRows { .. } | Error::NoSpread) => Ok(vec![0; x.rows()]),
            labels => labels,
        };
        let batch_labels = label_batches(covariates);
        let batches = group_indices_by_label(&batch_labels, count_labels(&batch_labels));

        // A continuous covariate can blur the clusters, and its regression can erase them.
        let adjusted =
            Self::regress_within(x, covariates, &batch_labels)?.remove_effect(x, covariates)?;
        let mut labels = vec![0; x.rows()];
        let mut cluster_count = 0;
        for rows in &batches {
            let mut batch_labels = find_clusters(&adjusted.select_rows(rows)?)?;
            if covariates.select_rows(rows)?.moments().varying().is_ok() {
                let unadjusted_labels = find_clusters(&x.select_rows(rows)?)?;
                batch_labels = std::cmp::max_by_key(unadjusted_labels, batch_labels, |labels| {
                    count_labels(labels)
                });
            }
            rows.iter()
                .zip(&batch_labels)
                .for_each(|(&row, label)| labels[row] = cluster_count + label);
            cluster_count += count_labels(&batch_labels);
        }
        if batches.len() > 1 {
            labels = match_clusters(x, &batches, &labels)?;
        }

        // Clusters that were too small to find in one batch show once the batches are aligned.
        let aligned = Self::regress_within(x, covariates, &labels)?.remove_effect(x, covariates)?;
        Self::regress_within(x, covariates, &find_clusters(&aligned)?)
    }

    /// `x` less the effect of `covariates`. A column that they determine becomes constant.
    pub fn remove_effect(&self, x: &Data, covariates: &Data) -> Result<Data> {
        let centred = centre_columns(covariates, &self.covariate_means);
        let effects =
            multiply_matrices(as_transposed_view(&self.slopes), as_transposed_view(&centred));
        let values =
            x.values().iter().zip(&effects).map(|(value, effect)| value - effect).collect();
        let adjusted = replace_values(x, x.columns(), values)?;
        let (before, after) = (x.moments(), adjusted.moments());
        let mut values = adjusted.values().to_vec();
        for column in
            (0..x.columns()).filter(|&column| after.sds[column] <= 1e-7 * before.sds[column])
        {
            values[column..]
                .iter_mut()
                .step_by(x.columns())
                .for_each(|value| *value = after.means[column]);
        }
        Ok(copy_column_names(replace_values(x, x.columns(), values)?, x))
    }

    /// Least squares with an intercept for each of `labels`.
    fn regress_within(x: &Data, covariates: &Data, labels: &[usize]) -> Result<Self> {
        let moments = covariates.moments();
        let centred = covariates.standardise()?.to_matrix();
        let mut design = centred.clone();
        for rows in group_indices_by_label(labels, count_labels(labels))
            .iter()
            .filter(|rows| !rows.is_empty())
        {
            let shift = centred.select_rows(rows).row_mean() * (1.0 - MARGINAL_WEIGHT);
            rows.iter().for_each(|&row| {
                design.row_mut(row).zip_apply(&shift, |value, shift| *value -= shift)
            });
        }
        let gram = design.tr_mul(&centred);
        let inverse = gram.pseudo_inverse(1e-9 * x.rows() as f64);
        let inverse =
            inverse.map_err(|_| Error::NoConvergence { what: "the regression on `covariates`" })?;
        let responses = centre_columns(x, &x.moments().means);
        let mut slopes =
            inverse * multiply_matrices(as_transposed_view(&design), as_view(&responses));
        for (mut row, sd) in slopes.row_iter_mut().zip(moments.sds) {
            row *= if sd > 0.0 { sd.recip() } else { 0.0 };
        }
        Ok(Self { covariate_means: moments.means, slopes })
    }
}

fn count_labels(labels: &[usize]) -> usize {
    labels.iter().max().map_or(0, |max_label| max_label + 1)
}

/// One label for each combination of the factors; all 0 if that makes the batches too small.
fn label_batches(covariates: &Data) -> Vec<usize> {
    let label_rows = |columns: &[usize]| {
        let mut batches = BTreeMap::new();
        let label_row = |row: &[f64]| {
            let next_label = batches.len();
            *batches
                .entry(Vec::from_iter(columns.iter().map(|&column| row[column].to_bits())))
                .or_insert(next_label)
        };
        covariates.iter_rows().map(label_row).collect::<Vec<usize>>()
    };
    let factors: Vec<usize> = (0..covariates.columns())
        .filter(|&column| count_labels(&label_rows(&[column])) <= MAX_FACTOR_LEVEL_COUNT)
        .collect();
    let labels = label_rows(&factors);
    let max_batch_count = MAX_BATCH_COUNT.min(labels.len() / MIN_MEAN_BATCH_SIZE);
    if count_labels(&labels) <= max_batch_count { labels } else { vec![0; labels.len()] }
}

/// The mean of one cluster in one batch, in units of the spread within clusters.
#[derive(Clone)]
struct Centroid {
    label: usize,
    position: DVector<f64>,
    row_count: f64,
}

impl Centroid {
    /// 1 if `other`, moved by `shift`, coincides with this centroid, falling to 0 where it does not match.
    fn score_match(&self, other: &Self, shift: &DVector<f64>) -> f64 {
        let noise = self.position.len() as f64 * (self.row_count.recip() + other.row_count.recip());
        let squared_distance = (&other.position + shift - &self.position).norm_squared();
        (1.0 - squared_distance / (MAX_MATCH_SQUARED_DISTANCE + 3.0 * noise)).max(0.0)
    }
}

/// Gives matching clusters of different batches one label. Each batch is moved by the shift that
/// matches the most clusters, whatever their sizes, or by the smallest of such shifts.
fn match_clusters(x: &Data, batches: &[Vec<usize>], labels: &[usize]) -> Result<Vec<usize>> {
    let points = fit_mixture_projection(x)?.apply(x)?.standardise()?.to_matrix();
    let cluster_rows = group_indices_by_label(labels, count_labels(labels));
    let mut within = DMatrix::identity(points.ncols(), points.ncols()) * 1e-6;
    let mut centroids = Vec::new();
    for (label, rows) in cluster_rows.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
        let members = points.select_rows(rows);
        let (position, row_count) = (members.row_mean_tr(), rows.len() as f64);
        within += (members.tr_mul(&members) - &position * position.transpose() * row_count)
            / x.rows() as f64;
        centroids.push(Centroid { label, position, row_count });
    }
    let factor =
        within.cholesky().ok_or(Error::NoConvergence { what: "the matching of batches" })?.unpack();
    centroids
        .iter_mut()
        .for_each(|centroid| factor.solve_lower_triangular_unchecked_mut(&mut centroid.position));

    let mut batch_centroids: Vec<Vec<Centroid>> = (batches.iter())
        .map(|rows| {
            let is_in_batch =
                |centroid: &&Centroid| rows.binary_search(&cluster_rows[centroid.label][0]).is_ok();
            centroids.iter().filter(is_in_batch).cloned().collect()
        })
        .collect();
    batch_centroids.sort_by_key(|centroids| std::cmp::Reverse(centroids.len()));
    let mut references = batch_centroids.remove(0);
    let mut matched_labels: Vec<usize> = (0..cluster_rows.len()).collect();
    for batch in batch_centroids {
        let find_match = |centroid: &Centroid, shift: &DVector<f64>| {
            let scores = references
                .iter()
                .map(|reference| (reference.score_match(centroid, shift), reference.label));
            scores.filter(|&(score, _)| score > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let score_shift = |shift: &DVector<f64>| {
            let matches = batch.iter().filter_map(|centroid| find_match(centroid, shift));
            matches.map(|(score, _)| score).sum::<f64>() - 1e-3 * shift.norm().ln_1p()
        };
        let shifts = references.iter().flat_map(|reference| {
            batch.iter().map(|centroid| &reference.position - &centroid.position)
        });
        let scored_shifts = shifts.map(|shift| (score_shift(&shift), shift));
        let (_, shift) =
            scored_shifts.max_by(|a, b| a.0.total_cmp(&b.0)).expect("each batch has a cluster");
        let matches: Vec<_> = batch.iter().map(|centroid| find_match(centroid, &shift)).collect();
        for (centroid, best_match) in batch.into_iter().zip(matches) {
            match best_match {
                Some((_, label)) => matched_labels[centroid.label] = label,
                None => {
                    references.push(Centroid { position: &centroid.position + &shift, ..centroid })
                }
            }
        }
    }
    Ok(labels.iter().map(|&label| matched_labels[label]).collect())
}
