//! The split into a training and a validation half.

use sigtest_core::{Data, Error, Projection, Result, Seed};

use super::projection::project_training_rows;

/// The minimum row count of either half.
pub(crate) const MIN_HALF_ROW_COUNT: usize = 10;

/// The row indices of each half.
#[derive(Clone, Default)]
pub(crate) struct HoldoutIndices {
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
}

impl HoldoutIndices {
    /// Splits `0..row_count` into halves at random.
    pub fn sample_indices(row_count: usize, seed: Seed) -> Self {
        let [training, validation] = seed.split(row_count, row_count / 2);
        Self { training, validation }
    }

    /// Splits `rows` into halves at random.
    pub fn sample_from(rows: &[usize], seed: Seed) -> Self {
        let [training, validation] = (seed.split(rows.len(), rows.len() / 2))
            .map(|indices| indices.into_iter().map(|index| rows[index]).collect());
        Self { training, validation }
    }

    pub fn swap_halves(&self) -> Self {
        Self { training: self.validation.clone(), validation: self.training.clone() }
    }

    pub fn count_rows(&self) -> usize {
        self.training.len() + self.validation.len()
    }

    pub fn count_rows_in_smaller_half(&self) -> usize {
        self.training.len().min(self.validation.len())
    }

    /// Iterates over the training indices, then the validation indices.
    pub fn iter_indices(&self) -> impl Iterator<Item = usize> {
        self.training.iter().chain(&self.validation).copied()
    }
}

/// Models are fitted on `training` and compared on `validation`.
pub(crate) struct HoldoutSplit {
    pub training: Data,
    pub validation: Data,
}

impl HoldoutSplit {
    pub fn from_indices(x: &Data, indices: &HoldoutIndices) -> Result<Self> {
        Ok(Self {
            training: x.select_rows(&indices.training)?,
            validation: x.select_rows(&indices.validation)?,
        })
    }

    /// Splits `x` at random, and checks that a column varies in the training half.
    pub fn sample_split(x: &Data, seed: Seed) -> Result<Self> {
        let split = Self::from_indices(x, &HoldoutIndices::sample_indices(x.rows(), seed))?;
        if split.training.moments().varying().is_err() {
            return Err(Error::TooFewRows {
                what: "the training half, counted in distinct rows,",
                needed: 2,
                found: 1,
                remedy: "nearly all rows of `x` are identical, so there is nothing to cluster",
            });
        }
        Ok(split)
    }

    /// Projects both halves onto as many columns as the training half can support.
    pub fn reduce_dimension(&self, seed: Seed) -> Result<(Projection, Self)> {
        let (projection, training) = project_training_rows(&self.training, seed)?;
        let validation = projection.apply(&self.validation)?;
        Ok((projection, Self { training, validation }))
    }
}
