//! The signal fraction at which a search has 50% power, estimated by signal injection.

use rand::seq::IndexedRandom;
use sigtest_core::internal::{clone_without_listener, start_task};
use sigtest_core::{Data, Draws, Error, Result, Seed};
use sigtest_numerics::stats::compute_mean;

use super::Search;
use super::preparation::copies::DistinctRows;
use super::sample::pooled::PooledSample;
use super::streams::SENSITIVITY_STREAM;
use crate::samples::{normalise_weights, select_signal_training_rows};

const TRIAL_COUNT: usize = 40;
/// The child of a trial's seed that permutes the pooled rows.
const TRIAL_PERMUTATION_STREAM: usize = 0;
/// The child of a trial's seed that samples the signal rows.
const TRIAL_SIGNAL_STREAM: usize = 1;
/// The child of a trial's seed that is the seed of its search.
const TRIAL_SEARCH_STREAM: usize = 2;

impl Search {
    /// Estimates the fraction λ of `signal` at which this search rejects at level `alpha` with
    /// probability one half.
    ///
    /// Each of 40 trials permutes the rows between the two samples, which removes any real signal,
    /// replaces a fraction of the experimental rows by distinct signal rows, and runs the search. The
    /// fraction decreases after a rejection and increases otherwise (a staircase procedure), and
    /// converges to within about 10%. With weights the rows are relabelled as in the null draws of the
    /// search. The background is the nominal one with its nuisance parameters fitted once; variations
    /// and the expected count are not used.
    ///
    /// # Errors
    /// If `alpha` is not between 1e-6 and 1, the columns differ, or the search does not reject even
    /// when all of `signal` is injected.
    #[doc(alias("power", "signal_injection", "minimum_detectable_effect"))]
    pub fn sensitivity(
        &self,
        background: &Data,
        signal: &Data,
        experimental: &Data,
        alpha: f64,
    ) -> Result<f64> {
        Draws::check_level(alpha)?;
        let injection = Injection::new(self, background, signal, experimental)?;
        let experimental_count =
            (injection.sample.row_count() - injection.sample.background_row_count) as f64;
        let max_signal_count = experimental_count.min(injection.signal.rows() as f64);
        let max_log_count = max_signal_count.ln();
        let task = start_task(&self.monitor, "injections", TRIAL_COUNT);

        let mut log_count = (3.0 * experimental_count.sqrt()).min(max_signal_count).ln();
        let mut log_counts = Vec::new();
        let mut previous_outcome = None;
        let mut reversal_count = 0;
        let mut failures_at_max_count = 0;
        for trial in 0..TRIAL_COUNT {
            let seeds = TrialSeeds::new(self.seed, trial);
            let is_rejected =
                self.run_trial(&injection, log_count.exp().round() as usize, seeds, alpha)?;
            failures_at_max_count += usize::from(!is_rejected && log_count >= max_log_count);
            reversal_count += u32::from(previous_outcome == Some(!is_rejected));
            previous_outcome = Some(is_rejected);
            let step_size = (0.7 / f64::from(reversal_count + 1)).max(0.12);
            log_count += if is_rejected { -step_size } else { step_size };
            log_count = log_count.clamp(0.0, max_log_count);
            log_counts.push(log_count);
            task.advance(1)?;
        }
        if failures_at_max_count > TRIAL_COUNT / 3 {
            return Err(Error::Unsupported {
                what: "the search does not detect `signal` even when all of its rows are injected",
                remedy: "pass a larger `signal`, or check that it differs from `background`",
            });
        }
        // The first quarter of the trials is burn-in.
        Ok(compute_mean(&log_counts[TRIAL_COUNT / 4..]).exp() / experimental_count)
    }

    /// Returns whether the search rejects at level `alpha` with `signal_count` injected rows.
    fn run_trial(
        &self,
        injection: &Injection,
        signal_count: usize,
        seeds: TrialSeeds,
        alpha: f64,
    ) -> Result<bool> {
        let TrialSamples { background, experimental } =
            injection.draw_samples(signal_count, seeds)?;
        let search = Self {
            draws: Some(Draws::for_level(alpha, 255)),
            seed: seeds.search,
            monitor: clone_without_listener(&self.monitor),
            ..self.clone()
        };
        let draws = search.validate_settings(&background, &experimental)?;
        let sample = search.pool_samples(&background, &experimental)?;
        let statistics = search.build_statistics(&sample)?;
        search.calibrate_statistics(&sample, &statistics, None, draws)?.evidence.rejects(alpha)
    }
}

#[derive(Clone, Copy)]
struct TrialSeeds {
    permutation: Seed,
    signal: Seed,
    search: Seed,
}

impl TrialSeeds {
    fn new(root: Seed, trial: usize) -> Self {
        let seed = root.child(SENSITIVITY_STREAM).child(trial);
        Self {
            permutation: seed.child(TRIAL_PERMUTATION_STREAM),
            signal: seed.child(TRIAL_SIGNAL_STREAM),
            search: seed.child(TRIAL_SEARCH_STREAM),
        }
    }
}

/// The rows from which every trial draws its samples.
struct Injection {
    /// The background, followed by the experimental sample.
    pooled: Data,
    sample: PooledSample,
    signal: Data,
}

struct TrialSamples {
    background: Data,
    experimental: Data,
}

impl Injection {
    fn new(search: &Search, background: &Data, signal: &Data, experimental: &Data) -> Result<Self> {
        let problem = search.prepare_problem(background, experimental)?;
        let background = DistinctRows::new(&problem.hypotheses[0].background)?.data;
        let experimental = DistinctRows::new(&problem.experimental)?.data;
        let signal = problem.prepare_signal(signal)?;
        Ok(Self {
            pooled: background.stack(&experimental)?.without_weights(),
            sample: search.pool_samples(&background, &experimental)?,
            signal: select_signal_training_rows(&signal, &background, &experimental)?,
        })
    }

    /// Relabels the pooled rows at random, which spreads any real signal over both samples. The
    /// experimental rows are in random order.
    fn draw_null_samples(&self, seed: Seed) -> Result<[Data; 2]> {
        let Some(null) = &self.sample.weighted_null else {
            let rows = seed.permutation(self.pooled.rows());
            let (background, experimental) = rows.split_at(self.sample.background_row_count);
            return Ok([
                self.pooled.select_rows(background)?,
                self.pooled.select_rows(experimental)?,
            ]);
        };
        let mut rows = [Vec::new(), Vec::new()];
        let mut weights = [Vec::new(), Vec::new()];
        let labelled_states = null.states.iter().zip(null.sample_labels(seed));
        for ((states, label), &row) in labelled_states.zip(&self.sample.source_indices) {
            let is_experimental = states.is_experimental(label);
            let contrast = f64::from(states.get_contrast(label));
            rows[usize::from(is_experimental)].push(row);
            weights[usize::from(is_experimental)].push(if is_experimental {
                contrast
            } else {
                -contrast
            });
        }
        let [background, experimental] = [0, 1].map(|index| {
            self.pooled.select_rows(&rows[index])?.with_weights(weights[index].clone())
        });
        Ok([background?, normalise_weights(&experimental?)?])
    }

    fn draw_samples(&self, signal_count: usize, seeds: TrialSeeds) -> Result<TrialSamples> {
        let [background, null_experimental] = self.draw_null_samples(seeds.permutation)?;
        let candidate_rows: Vec<usize> = (0..self.signal.rows()).collect();
        let signal_rows: Vec<usize> = candidate_rows
            .sample_weighted(&mut seeds.signal.stream(), signal_count, |&row| {
                self.signal.weight(row)
            })
            .map_err(|_| Error::NoWeight { total: 0.0 })?
            .copied()
            .collect();
        let mut experimental = self.signal.select_rows(&signal_rows)?.without_weights();
        let kept_rows: Vec<usize> = (signal_count..null_experimental.rows()).collect();
        if !kept_rows.is_empty() {
            experimental = experimental.stack(&null_experimental.select_rows(&kept_rows)?)?;
        }
        Ok(TrialSamples { background, experimental })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::search::streams::{CALIBRATION_STREAM, MEMBER_STREAM, ROW_ORDER_STREAM};

    fn list_search_streams(seed: Seed) -> [Seed; 3] {
        [ROW_ORDER_STREAM, MEMBER_STREAM, CALIBRATION_STREAM].map(|index| seed.child(index))
    }

    #[test]
    fn trials_and_their_searches_use_distinct_streams() {
        let root = Seed::new(0);
        let mut streams = list_search_streams(root).to_vec();
        for trial in 0..TRIAL_COUNT {
            let TrialSeeds { permutation, signal, search } = TrialSeeds::new(root, trial);
            streams.extend([permutation, signal, search]);
            streams.extend(list_search_streams(search));
        }
        let distinct_streams: HashSet<u64> = streams.iter().map(|seed| seed.get()).collect();
        assert_eq!(distinct_streams.len(), streams.len());
    }
}
