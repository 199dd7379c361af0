//! A linear model on features, as fitted by ridge regression.

use rayon::prelude::*;
use sigtest_numerics::linalg::PANEL_WIDTH;

use super::features::{BLOCK_ROW_COUNT, Features};

#[derive(Clone, Debug)]
pub(crate) struct LinearModel {
    pub features: Features,
    pub coefficients: Vec<f64>,
    pub intercept: f64,
}

impl LinearModel {
    pub fn score_points(&self, points: &[f32], column_count: usize) -> Vec<f64> {
        let map_features = self.features.build_map(column_count);
        let stride = self.coefficients.len().next_multiple_of(PANEL_WIDTH);
        let mut scores = vec![0.0; points.len() / column_count];
        let blocks = scores
            .par_chunks_mut(BLOCK_ROW_COUNT)
            .zip(points.par_chunks(BLOCK_ROW_COUNT * column_count));
        blocks.for_each_init(Vec::new, |features, (scores, points)| {
            map_features(points, features);
            for (score, row) in scores.iter_mut().zip(features.chunks_exact(stride)) {
                let terms = row.iter().zip(&self.coefficients);
                let products = terms.map(|(&value, coefficient)| f64::from(value) * coefficient);
                *score = self.intercept + products.sum::<f64>();
            }
        });
        scores
    }
}
