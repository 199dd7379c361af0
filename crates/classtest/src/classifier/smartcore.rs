//! smartcore's models as [`Classifier`]s.

use sigtest_core::internal::require_unweighted;
use sigtest_core::{Data, Error, Result};
use smartcore::ensemble::random_forest_regressor::{
    RandomForestRegressor, RandomForestRegressorParameters,
};
use smartcore::error::Failed;
use smartcore::linalg::basic::{arrays::Array, matrix::DenseMatrix};
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};

use super::{Classifier, Scorer};
use crate::samples::normalise_weights;

/// smartcore's regression forest on labels of 0 and 1, which makes it a probability forest.
///
/// Row weights are rescaled to a mean of 1 within each class, and set the bootstrap probabilities.
#[derive(Clone, Debug)]
pub struct RandomForest(pub RandomForestRegressorParameters);

impl Default for RandomForest {
    /// 100 trees, with leaves of at least 20 rows.
    fn default() -> Self {
        Self(RandomForestRegressorParameters::default().with_n_trees(100).with_min_samples_leaf(20))
    }
}

impl Classifier for RandomForest {
    fn train(&self, background: &Data, target: &Data, seed: u64) -> Result<Box<dyn Scorer>> {
        // The tests assume that the class prior is the fraction of rows, whatever the weights' scale.
        let pooled = normalise_weights(background)?.stack(&normalise_weights(target)?)?;
        let labels = Vec::from_fn(pooled.rows(), |row| f64::from(row >= background.rows()));
        let features = to_dense_matrix(&pooled)?;
        let parameters = self.0.clone().with_seed(seed);
        let forest = match pooled.weights() {
            Some(weights) => {
                RandomForestRegressor::fit_with_weights(&features, &labels, weights, parameters)
            }
            None => RandomForestRegressor::fit(&features, &labels, parameters),
        }
        .map_err(wrap_error)?;
        let schema = pooled.without_weights().select_rows(&[0])?;
        Ok(Box::new(move |data: &Data| {
            forest.predict(&to_dense_matrix(&schema.aligned(data)?)?).map_err(wrap_error)
        }))
    }
}

/// smartcore's logistic regression, on standardised columns. It does not support row weights.
#[derive(Clone, Debug)]
#[doc(alias = "LogisticRegression")]
pub struct Logistic(pub LogisticRegressionParameters<f64>);

impl Default for Logistic {
    /// A ridge penalty of 1.
    fn default() -> Self {
        Self(LogisticRegressionParameters::default().with_alpha(1.0))
    }
}

impl Classifier for Logistic {
    fn train(&self, background: &Data, target: &Data, _seed: u64) -> Result<Box<dyn Scorer>> {
        let pooled = background.stack(target)?;
        require_unweighted(&pooled, "`smartcore::Logistic`")?;
        let labels = Vec::from_fn(pooled.rows(), |row| u8::from(row >= background.rows()));
        let features = to_dense_matrix(&pooled.standardise()?)?;
        let model =
            LogisticRegression::fit(&features, &labels, self.0.clone()).map_err(wrap_error)?;

        // smartcore predicts only classes, so the probability is computed from the coefficients.
        let moments = pooled.moments();
        let intercept = *model.intercept().get((0, 0));
        let slopes: Vec<f64> = (model.coefficients().iterator(0).zip(&moments.sds))
            .map(|(coefficient, &sd)| if sd > 0.0 { coefficient / sd } else { 0.0 })
            .collect();
        let predict_probability = move |row: &[f64]| {
            let terms =
                (0..row.len()).map(|column| slopes[column] * (row[column] - moments.means[column]));
            let logit = intercept + terms.sum::<f64>();
            1.0 / (1.0 + (-logit).exp())
        };
        let schema = pooled.select_rows(&[0])?;
        Ok(Box::new(move |data: &Data| {
            Ok(schema.aligned(data)?.iter_rows().map(&predict_probability).collect())
        }))
    }
}

fn to_dense_matrix(data: &Data) -> Result<DenseMatrix<f64>> {
    DenseMatrix::new(data.rows(), data.columns(), data.values().into(), false).map_err(wrap_error)
}

fn wrap_error(error: Failed) -> Error {
    Error::Model(Box::new(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forest_uses_weights_normalised_within_each_class() -> Result<()> {
        let target = Data::from_rows((0..400).map(|row| [f64::from(row >= 200)]))?;
        let background = target
            .clone()
            .with_weights(Vec::from_fn(400, |row| if row < 200 { 1.0 } else { 9.0 }))?;
        let scores = RandomForest::default().train(&background, &target, 0)?.score(&target)?;
        // The normalised background weights are 0.2 and 1.8.
        assert!((scores[0] - 1.0 / 1.2).abs() < 0.03, "{}", scores[0]);
        assert!((scores[399] - 1.0 / 2.8).abs() < 0.03, "{}", scores[399]);
        assert!(matches!(
            Logistic::default().train(&background, &target, 0),
            Err(Error::Weighted { .. })
        ));
        Ok(())
    }
}
