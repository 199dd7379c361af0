//! The row counts that every two-sample result reports.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rayon::prelude::*;
use sigtest_core::Data;

/// The sizes of the samples that a result was computed from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Sizes {
    /// The number of background rows.
    pub background: usize,
    /// The background's effective sample size, (Σw)² / Σw²; `None` without weights.
    #[doc(alias = "effective_sample_size")]
    pub effective_background: Option<f64>,
    /// The number of experimental rows.
    pub experimental: usize,
    /// The number of rows that occur exactly once in each sample. Duplicates make the samples more
    /// similar than independent ones, which reduces power.
    pub shared: usize,
}

impl Sizes {
    /// `experimental` must have the column order of `background`.
    pub(super) fn from_samples(background: &Data, experimental: &Data) -> Self {
        Self {
            background: background.rows(),
            effective_background: background.weights().map(|_| background.effective_rows()),
            experimental: experimental.rows(),
            shared: count_shared_rows(background, experimental),
        }
    }

    /// Formats the sizes as sentences for a report.
    pub(crate) fn format_notes(&self) -> Vec<String> {
        let effective_size = self
            .effective_background
            .map_or(String::new(), |row_count| format!(" (weighted, worth {row_count:.0})"));
        let mut notes = vec![format!(
            "{} background rows{effective_size} and {} experimental rows.",
            self.background, self.experimental
        )];
        if self.shared > 0 {
            notes.push(format!(
                "The samples share rows: {} occur once in each. If they are copies, remove them.",
                self.shared
            ));
        }
        notes
    }
}

/// Counts the rows that occur exactly once in each sample, comparing 63-bit hashes.
fn count_shared_rows(background: &Data, experimental: &Data) -> usize {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let hash_row = |row: &[f64]| {
        hasher.hash_one(row.iter().fold(0, |hash: u64, value| {
            (hash.rotate_left(29) ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        }))
    };
    // The lowest bit of a key identifies the sample.
    let mut keys = Vec::with_capacity(background.rows() + experimental.rows());
    keys.extend(background.iter_rows().map(|row| hash_row(row) << 1));
    keys.extend(experimental.iter_rows().map(|row| hash_row(row) << 1 | 1));
    keys.par_sort_unstable();
    keys.chunk_by(|left, right| left >> 1 == right >> 1)
        .filter(|equal_rows| matches!(equal_rows, [first, second] if first != second))
        .count()
}
