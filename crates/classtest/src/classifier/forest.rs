//! The built-in random forest as a [`Classifier`].

use sigtest_core::{Data, Result};
use sigtest_forest::{FittedForest, Forest};

use super::{Classifier, Relabel, Scorer};

impl Classifier for Forest {
    fn train(&self, background: &Data, target: &Data, seed: u64) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.clone().seed(seed).fit(background, target)?))
    }

    fn relabel<'a>(&'a self, pooled: &'a Data) -> Result<Relabel<'a>> {
        let binned = self.bin(pooled)?;
        Ok(Box::new(move |labels, seed| self.clone().seed(seed).out_of_bag(&binned, labels)))
    }
}

impl Scorer for FittedForest {
    fn score(&self, data: &Data) -> Result<Vec<f64>> {
        self.predict(data)
    }
}
