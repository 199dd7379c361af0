//! The fitted models of the members. They only score rows; `statistic` fits them.

pub(super) mod band;
pub(super) mod features;
pub(super) mod linear;
pub(super) mod region;
pub(super) mod slab;

use std::sync::Arc;

use band::Band;
use linear::LinearModel;
use rayon::prelude::*;
use region::Region;
use sigtest_core::{Data, Result};
use slab::Slab;

use super::sample::normal_scores::{NormalScores, convert_to_data};
use crate::Scorer;
use crate::classifier::compute_validated_scores;

/// A fitted member, which scores row-major normal scores.
#[derive(Clone)]
pub(crate) enum Model {
    Linear(LinearModel),
    Boxes(Vec<Region>),
    Bands(Vec<Band>),
    Slab(Slab),
    /// The scorer of a user-defined classifier, which cannot be stored.
    Own(Arc<dyn Scorer>),
}

impl Model {
    pub fn score_points(&self, points: &[f32], column_count: usize) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Linear(model) => model.score_points(points, column_count),
            Self::Boxes(regions) => sum_scores(points, column_count, regions, Region::score_point),
            Self::Bands(bands) => sum_scores(points, column_count, bands, Band::score_point),
            Self::Slab(slab) => {
                sum_scores(points, column_count, std::slice::from_ref(slab), Slab::score_point)
            }
            Self::Own(scorer) => {
                compute_validated_scores(&**scorer, &convert_to_data(points, column_count)?)?
            }
        })
    }
}

/// Returns, for each point, the sum of `score_point` over `terms`.
fn sum_scores<T: Sync>(
    points: &[f32],
    column_count: usize,
    terms: &[T],
    score_point: impl Fn(&T, &[f32]) -> f64 + Sync,
) -> Vec<f64> {
    let sum_terms = |point| terms.iter().map(|term| score_point(term, point)).sum();
    points.par_chunks_exact(column_count).with_min_len(256).map(sum_terms).collect()
}

/// The normal-score transformation followed by a model, which scores rows in the input's units.
#[derive(Clone)]
pub(crate) struct ScoringPipeline {
    pub normal_scores: NormalScores,
    pub model: Model,
}

impl Scorer for ScoringPipeline {
    fn score(&self, data: &Data) -> Result<Vec<f64>> {
        let points = self.normal_scores.transform_varying_columns(data)?;
        if points.is_empty() {
            return Ok(vec![0.0; data.rows()]);
        }
        self.model.score_points(&points, points.len() / data.rows())
    }
}
