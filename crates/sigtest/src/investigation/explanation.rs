//! The active subspace of a search's scores, with bands from retraining the selected member.

use activesub::internal::fit_selected_columns;
use activesub::{ActiveSubspace, Smoother, Subspace};
use classtest::Classifier;
use classtest::internal::SearchRun;
use sigtest_core::{Data, Monitor, Result, Seed};
use sigtest_numerics::stats::{argsort, compute_mean};

use super::{BACKGROUND_ROWS_STREAM, ROW_ORDER_STREAM, SUBSPACE_STREAM};

const MAX_EXPLANATION_COLUMNS: usize = 30;
/// The limit on the smoothed rows, and on each bootstrap training sample.
const MAX_EXPLANATION_ROWS: usize = 100_000;

// Children of a replicate's seed.
const BACKGROUND_BOOTSTRAP_STREAM: usize = 0;
const EXPERIMENTAL_BOOTSTRAP_STREAM: usize = 1;

/// The inputs of an explanation.
pub(super) struct Explainer<'a> {
    pub run: &'a SearchRun,
    pub confidence_level: f64,
    /// The seed of the search.
    pub seed: Seed,
    pub monitor: &'a Monitor,
}

struct ScoredRows {
    rows: Data,
    scores: Vec<f64>,
}

impl Explainer<'_> {
    pub fn fit_subspace(&self) -> Result<Subspace> {
        let ScoredRows { rows, scores } = self.sample_explanation_rows()?;
        let normal_scores = self.run.compute_normal_scores(&rows)?;
        let column_indices = screen_columns(&normal_scores, &scores)?;
        let retrain = |replicate_seed: u64| {
            let seed = Seed::new(replicate_seed);
            let background = resample_training_rows(
                &self.run.background,
                seed.child(BACKGROUND_BOOTSTRAP_STREAM),
            )?;
            let experimental = resample_training_rows(
                &self.run.experimental,
                seed.child(EXPERIMENTAL_BOOTSTRAP_STREAM),
            )?;
            // With the seed of the search, the member samples the same columns as in the search.
            self.run.member.train(&background, &experimental, self.seed.get())?.score(&rows)
        };
        // Few rows lie near a narrow signal, so this replaces the default limit of 2,000 gradients.
        let smoother = Smoother::new().at_most(100_000_000 / rows.rows());
        let settings = ActiveSubspace::new()
            .smoother(smoother)
            .confidence_level(self.confidence_level)
            .seed(self.seed.child(SUBSPACE_STREAM).get())
            .monitor(self.monitor);
        fit_selected_columns(&settings, &normal_scores, &column_indices, &scores, retrain)
    }

    /// The rows to smooth over. They are shuffled, so that a stable sort breaks ties at random.
    fn sample_explanation_rows(&self) -> Result<ScoredRows> {
        let mut rows = self.run.experimental.clone().without_weights();
        let mut scores = self.run.test.scores().experimental().to_vec();
        if has_collapsed_column(&self.run.background, &self.run.experimental) {
            let indices = self
                .seed
                .child(BACKGROUND_ROWS_STREAM)
                .sample(self.run.background.rows(), rows.rows());
            rows =
                rows.stack(&self.run.background.clone().without_weights().select_rows(&indices)?)?;
            scores.extend(indices.iter().map(|&row| self.run.test.scores().background()[row]));
        }
        let mut indices = self.seed.child(ROW_ORDER_STREAM).permutation(rows.rows());
        indices.truncate(MAX_EXPLANATION_ROWS);
        Ok(ScoredRows {
            rows: rows.select_rows(&indices)?,
            scores: indices.iter().map(|&row| scores[row]).collect(),
        })
    }
}

/// Whether a column is constant in `experimental`, although `background` predicts at least 10 rows
/// with another value. The experimental rows alone give no gradient along such a column.
fn has_collapsed_column(background: &Data, experimental: &Data) -> bool {
    let sds = experimental.moments().sds;
    (0..sds.len()).filter(|&column| sds[column] == 0.0).any(|column| {
        let constant = experimental.row(0)[column];
        let differing_count = background.iter_rows().filter(|row| row[column] != constant).count();
        differing_count * experimental.rows() >= 10 * background.rows()
    })
}

/// A bootstrap sample of the rows. Limiting its size only widens the bands.
fn resample_training_rows(x: &Data, seed: Seed) -> Result<Data> {
    let resample_rows = |is_candidate: fn(f64) -> bool| {
        let candidates: Vec<usize> =
            (0..x.rows()).filter(|&row| is_candidate(x.weight(row))).collect();
        let draws = seed.resample(candidates.len(), candidates.len().min(MAX_EXPLANATION_ROWS));
        x.select_rows(&draws.iter().map(|&index| candidates[index]).collect::<Vec<_>>())
    };
    // In a small sample, the negative weights can outweigh the others.
    resample_rows(|weight| weight != 0.0).or_else(|_| resample_rows(|weight| weight > 0.0))
}

/// The ascending indices of the min(30, rows / 4) columns with the largest between-decile sum of
/// squares of `scores`. Constant columns rank last.
fn screen_columns(x: &Data, scores: &[f64]) -> Result<Vec<usize>> {
    let mean_score = compute_mean(scores);
    let compute_sort_key = |column: usize| {
        let values = x.column(column)?;
        if values.iter().all(|&value| value == values[0]) {
            return Ok(1.0);
        }
        let mut sum_of_squares = 0.0;
        for decile in argsort(&values).chunks(x.rows().div_ceil(10)) {
            sum_of_squares +=
                decile.iter().map(|&row| scores[row] - mean_score).sum::<f64>().powi(2);
        }
        Ok(-sum_of_squares)
    };
    let sort_keys = (0..x.columns()).map(compute_sort_key).collect::<Result<Vec<_>>>()?;
    let mut column_indices = argsort(&sort_keys);
    column_indices.truncate(MAX_EXPLANATION_COLUMNS.min(x.rows() / 4));
    column_indices.sort_unstable();
    Ok(column_indices)
}
