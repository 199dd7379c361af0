//! Clusterwise stability under subsampling (Hennig 2007).

use std::collections::HashMap;

use sigtest_core::internal::start_task;
use sigtest_core::{Error, Monitor, Result, Seed, check};

use super::Clustering;

const MAX_RESAMPLE_COUNT: usize = 1000;
/// Rows are drawn without replacement, since copies would be counted once.
const SUBSAMPLE_FRACTION: f64 = 0.8;

// Children of a subsample's seed.
const ROW_STREAM: usize = 0;
const FIT_STREAM: usize = 1;

/// Sets the stability of each cluster from `resample_count` subsamples. `fit_labels(rows, seed)`
/// clusters those rows of the data again.
///
/// # Errors
/// If `resample_count` is outside `1..=1000`, or `fit_labels` fails for another reason than too few
/// or equal rows, which count as one cluster.
pub fn estimate_stability(
    clustering: &mut Clustering,
    resample_count: usize,
    seed: Seed,
    monitor: &Monitor,
    fit_labels: impl Fn(&[usize], Seed) -> Result<Vec<usize>>,
) -> Result<()> {
    check::count("`resample_count`", resample_count, MAX_RESAMPLE_COUNT)?;
    let task = start_task(monitor, "subsamples", resample_count);
    let row_count = clustering.labels.len();
    let mut jaccard_sums = vec![0.0; clustering.count()];
    for resample in 0..resample_count {
        let seed = seed.child(resample);
        let rows = seed
            .child(ROW_STREAM)
            .sample(row_count, (SUBSAMPLE_FRACTION * row_count as f64).ceil() as usize);
        let labels = match fit_labels(&rows, seed.child(FIT_STREAM)) {
            Err(Error::TooFewRows { .. } | Error::NoSpread) => vec![0; rows.len()],
            labels => labels?,
        };
        let mut original_sizes = vec![0.0; jaccard_sums.len()];
        let mut new_sizes: HashMap<usize, f64> = HashMap::new();
        let mut overlaps: HashMap<[usize; 2], f64> = HashMap::new();
        for (&row, &label) in rows.iter().zip(&labels) {
            original_sizes[clustering.labels[row]] += 1.0;
            *new_sizes.entry(label).or_default() += 1.0;
            *overlaps.entry([clustering.labels[row], label]).or_default() += 1.0;
        }
        let mut max_jaccards = vec![0.0f64; jaccard_sums.len()];
        for ([original, new], overlap) in overlaps {
            let jaccard = overlap / (original_sizes[original] + new_sizes[&new] - overlap);
            max_jaccards[original] = max_jaccards[original].max(jaccard);
        }
        jaccard_sums.iter_mut().zip(max_jaccards).for_each(|(sum, jaccard)| *sum += jaccard);
        task.advance(1)?;
    }
    for (summary, sum) in clustering.summaries.iter_mut().zip(jaccard_sums) {
        summary.stability = Some(sum / resample_count as f64);
    }
    Ok(())
}
