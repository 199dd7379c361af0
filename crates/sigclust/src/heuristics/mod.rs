//! The common heuristics for the number of k-means clusters, for comparison with a test.

mod gap;
mod result;
mod silhouette;

use gmm::{KMeans, Partition};
use rayon::prelude::*;
use sigtest_core::internal::{clone_without_listener, require_unweighted, start_task};
use sigtest_core::{Data, Monitor, Result, Seed, check};

use self::gap::{REFERENCE_SAMPLE_COUNT, UniformReference, compute_gap};
pub use self::result::{Count, Counts};
use self::silhouette::{MAX_SILHOUETTE_ROW_COUNT, compute_mean_silhouette};

const MAX_CLUSTER_COUNT: usize = 1000;
const OBSERVED_START_COUNT: usize = 10;
const REFERENCE_START_COUNT: usize = 3;
/// Wₖ is at least this fraction of W₁, so that its logarithm and ratios are finite.
const MIN_RELATIVE_INERTIA: f64 = 1e-15;

/// The child seed of the reference samples. K-means with k ≥ 1 clusters uses child k.
const REFERENCE_STREAM: usize = 0;

/// Settings for the gap statistic, the silhouette and Hartigan's index. None controls an error rate.
///
/// ```
/// use sigclust::{Heuristics, Mixture};
///
/// let means = [[0.0, 0.0], [9.0, 0.0], [0.0, 9.0]];
/// let x = Mixture::spherical(&[1.0; 3], &means, 1.0)?.sample(300, 1)?;
/// let counts = Heuristics::new(6).fit(&x)?;
/// assert_eq!((counts.by_gap(), counts.by_silhouette()), (3, 3));
/// # Ok::<(), sigclust::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "gap_statistic", alias = "clusGap", alias = "silhouette_score")]
pub struct Heuristics {
    max_cluster_count: usize,
    seed: Seed,
    monitor: Monitor,
}

impl Heuristics {
    /// Evaluates 1 to `max_cluster_count` clusters.
    pub fn new(max_cluster_count: usize) -> Self {
        Self { max_cluster_count, seed: Seed::default(), monitor: Monitor::new() }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs k-means for each cluster count.
    ///
    /// # Errors
    /// If `x` has fewer than `max_cluster_count + 2` rows, has weights, or has no varying column, or if
    /// `max_cluster_count` is outside 1 to 1,000.
    pub fn fit(&self, x: &Data) -> Result<Counts> {
        require_unweighted(x, "`Heuristics`")?;
        check::count("`max_cluster_count`", self.max_cluster_count, MAX_CLUSTER_COUNT)?;
        check::rows(
            "`Heuristics` with this `max_cluster_count`",
            self.max_cluster_count + 2,
            x.rows(),
        )?;
        // The principal components preserve every distance, in at most as many columns as rows.
        let x = x.principal_components(x.columns())?;
        // Hartigan's index for k clusters also requires k + 1.
        let partitions = (1..=self.max_cluster_count + 1)
            .map(|cluster_count| self.fit_kmeans(&x, cluster_count, OBSERVED_START_COUNT))
            .collect::<Result<Vec<_>>>()?;
        let min_inertia = MIN_RELATIVE_INERTIA * partitions[0].within_squares();
        let inertias: Vec<f64> = partitions
            .iter()
            .map(|partition| partition.within_squares().max(min_inertia))
            .collect();
        let reference_table = self.simulate_reference_log_inertias(&x)?;
        let silhouette_rows = self.seed.sample(x.rows(), MAX_SILHOUETTE_ROW_COUNT);

        let counts = (0..self.max_cluster_count).into_par_iter().map(|index| {
            let cluster_count = index + 1;
            let log_inertias: Vec<f64> =
                reference_table.iter().map(|sample| sample[index]).collect();
            let gap = compute_gap(inertias[index], &log_inertias);
            let labels = partitions[index].labels();
            Count {
                clusters: cluster_count,
                gap: gap.value,
                gap_error: gap.standard_error,
                silhouette: compute_mean_silhouette(&x, labels, cluster_count, &silhouette_rows),
                hartigan: (inertias[index] / inertias[index + 1] - 1.0)
                    * (x.rows() - cluster_count - 1) as f64,
            }
        });
        Ok(Counts { counts: counts.collect() })
    }

    fn fit_kmeans(&self, x: &Data, cluster_count: usize, start_count: usize) -> Result<Partition> {
        KMeans::new(cluster_count)
            .starts(start_count)
            .seed(self.seed.child(cluster_count).get())
            .monitor(&clone_without_listener(&self.monitor))
            .fit(x)
    }

    /// Returns log Wₖ of the uniform reference samples, indexed by `[sample][k - 1]`.
    fn simulate_reference_log_inertias(&self, x: &Data) -> Result<Vec<Vec<f64>>> {
        let reference = UniformReference::new(x)?;
        let task = start_task(&self.monitor, "reference samples", REFERENCE_SAMPLE_COUNT);
        let simulate_sample = |sample_index: usize| -> Result<Vec<f64>> {
            let sample =
                reference.sample_rows(self.seed.child(REFERENCE_STREAM).child(sample_index))?;
            task.advance(1)?;
            (1..=self.max_cluster_count)
                .map(|cluster_count| {
                    let partition =
                        self.fit_kmeans(&sample, cluster_count, REFERENCE_START_COUNT)?;
                    Ok(partition.within_squares().ln())
                })
                .collect()
        };
        (0..REFERENCE_SAMPLE_COUNT).into_par_iter().map(simulate_sample).collect()
    }
}
