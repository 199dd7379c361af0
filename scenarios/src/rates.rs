//! Seeded replication, event rates and the adjusted Rand index.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

use rayon::prelude::*;

/// The outcomes of `run` for the seeds `0..run_count`, shifted by `SIGTEST_SEED` if that is set. No
/// figure and no test may depend on the shift.
pub fn run_replicates<T: Send>(run_count: usize, run: impl Fn(u64) -> T + Sync + Send) -> Vec<T> {
    let seed_offset: u64 = std::env::var("SIGTEST_SEED")
        .map_or(0, |seed| seed.parse().expect("`SIGTEST_SEED` is an unsigned integer"));
    (0..run_count)
        .into_par_iter()
        .map(|run_index| run((seed_offset << 32) + run_index as u64))
        .collect()
}

/// The observed frequency of an event over replicated runs.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// The number of runs in which the event occurred.
    pub event_count: usize,
    /// The total number of runs.
    pub run_count: usize,
}

impl Rate {
    /// The fraction of `outcomes` for which `is_event` holds.
    pub fn from_outcomes<T>(outcomes: &[T], is_event: impl Fn(&T) -> bool) -> Self {
        Self {
            event_count: outcomes.iter().filter(|outcome| is_event(outcome)).count(),
            run_count: outcomes.len(),
        }
    }

    /// The fraction of p-values at or below `alpha`.
    pub fn from_p_values(p_values: &[f64], alpha: f64) -> Self {
        Self::from_outcomes(p_values, |&p| p <= alpha)
    }

    /// Returns `event_count / run_count`.
    pub fn get_fraction(self) -> f64 {
        self.event_count as f64 / self.run_count as f64
    }

    /// Wilson's interval at `z` standard errors.
    pub fn compute_wilson_interval(self, z: f64) -> [f64; 2] {
        let (p, z_term) = (self.get_fraction(), z * z / self.run_count as f64);
        let half_width = (z_term * p * (1.0 - p) + z_term * z_term / 4.0).sqrt();
        [-half_width, half_width]
            .map(|half_width| ((p + z_term / 2.0 + half_width) / (1.0 + z_term)).clamp(0.0, 1.0))
    }

    /// Whether the true rate may be at most `bound`. At 4 standard errors, nearly any seed passes
    /// when it is.
    pub fn is_consistent_with_max(self, bound: f64) -> bool {
        self.compute_wilson_interval(4.0)[0] <= bound
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.compute_wilson_interval(1.96);
        write!(f, "{:.3} ({low:.3}–{high:.3})", self.get_fraction())
    }
}

/// Hubert and Arabie's adjusted Rand index: 1 for equal partitions, about 0 for independent ones.
pub fn compute_adjusted_rand_index(first: &[impl Hash + Eq], second: &[impl Hash + Eq]) -> f64 {
    fn count_pairs(labels: impl Iterator<Item = impl Hash + Eq>) -> f64 {
        let mut counts = HashMap::new();
        labels.for_each(|label| *counts.entry(label).or_insert(0.0) += 1.0);
        counts.values().map(|count| count * (count - 1.0) / 2.0).sum()
    }
    let (first_pair_count, second_pair_count) =
        (count_pairs(first.iter()), count_pairs(second.iter()));
    let expected_pair_count =
        first_pair_count * second_pair_count / count_pairs(first.iter().map(|_| ()));
    (count_pairs(first.iter().zip(second)) - expected_pair_count)
        / ((first_pair_count + second_pair_count) / 2.0 - expected_pair_count)
}
