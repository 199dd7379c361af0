//! Scores of signal against background that have one distribution for training rows and new rows.

use sigtest_core::internal::{clone_without_listener, start_task};
use sigtest_core::{Data, Monitor, Result, Seed};
use sigtest_forest::{FittedForest, Forest};

use crate::samples::select_training_rows;
use crate::search::preparation::copies::DistinctRows;

const FOLD_COUNT: usize = 5;
const TREE_COUNT: usize = 50;
/// The maximum number of rows of each class on which one forest is trained.
const MAX_TRAINING_ROW_COUNT: usize = 20_000;
const FOLD_STREAM: usize = 0;
const SUBSAMPLE_STREAM: usize = 1;
const FOREST_STREAM: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct ScoredRow {
    pub score: f64,
    pub weight: f64,
}

/// One forest for each fold, trained on the other folds. Every row of any sample is scored by the
/// forest of its fold, which depends only on its index, so the variations of an event share a fold.
pub(super) struct CrossFittedForest<'a> {
    forests: Vec<FittedForest>,
    seed: Seed,
    monitor: &'a Monitor,
}

impl<'a> CrossFittedForest<'a> {
    pub fn fit(background: &Data, signal: &Data, seed: Seed, monitor: &'a Monitor) -> Result<Self> {
        let samples = [DistinctRows::new(background)?.data, DistinctRows::new(signal)?.data];
        let task = start_task(monitor, "forests", FOLD_COUNT);
        let forest = Forest::new().trees(TREE_COUNT).monitor(&clone_without_listener(monitor));
        let fit_forest = |fold: usize| {
            let [background, signal] = samples.each_ref().map(|sample| {
                let rows = seed.child(SUBSAMPLE_STREAM).child(fold).permutation(sample.rows());
                let training_rows = rows.into_iter().filter(|&row| assign_fold(seed, row) != fold);
                select_training_rows(sample, training_rows.take(MAX_TRAINING_ROW_COUNT))
            });
            let forest = forest.clone().seed(seed.child(FOREST_STREAM).child(fold).get());
            let fitted = forest.fit(&background?, &signal?)?;
            task.advance(1).map(|()| fitted)
        };
        Ok(Self { forests: (0..FOLD_COUNT).map(fit_forest).collect::<Result<_>>()?, seed, monitor })
    }

    /// Scores the rows of `data` in no particular order. Copies are merged into one row.
    pub fn score_rows(&self, data: &Data) -> Result<Vec<ScoredRow>> {
        let data = DistinctRows::new(data)?.data;
        let mut scored_rows = Vec::with_capacity(data.rows());
        let unweighted = data.clone().without_weights();
        for (fold, forest) in self.forests.iter().enumerate() {
            self.monitor.check()?;
            let rows: Vec<usize> =
                (0..data.rows()).filter(|&row| assign_fold(self.seed, row) == fold).collect();
            if !rows.is_empty() {
                let scores = forest.predict(&unweighted.select_rows(&rows)?)?;
                let build_row = |(row, score)| ScoredRow { score, weight: data.weight(row) };
                scored_rows.extend(rows.into_iter().zip(scores).map(build_row));
            }
        }
        Ok(scored_rows)
    }
}

fn assign_fold(seed: Seed, row: usize) -> usize {
    (seed.child(FOLD_STREAM).child(row).get() % FOLD_COUNT as u64) as usize
}
