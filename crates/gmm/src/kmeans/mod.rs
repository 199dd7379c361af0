//! K-means: its settings and its result.

mod init;
mod lloyd;

pub(crate) use lloyd::run_lloyd;
use rayon::prelude::*;
use sigtest_core::internal::{describe_constant_columns, start_task};
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};
use sigtest_core::{Data, Monitor, Result, Seed, check};

use crate::kernel::PackedData;
use crate::mixture::Mixture;
use crate::model::{Covariance, MAX_START_COUNT, ScaleMode, check_model_size, check_row_count};

/// The relative decrease of the within-cluster sum of squares at which a start stops.
const TOLERANCE: f64 = 1e-7;

/// Settings for k-means: greedy k-means++ initialisation, then Lloyd's algorithm.
///
/// Row weights are frequency weights. Distances are Euclidean, in the units of the input columns.
///
/// ```
/// use gmm::{Data, KMeans};
///
/// let data = Data::from_rows([[0.0], [1.0], [10.0], [11.0]])?;
/// let partition = KMeans::new(2).fit(&data)?;
/// assert!((partition.within_squares() - 1.0).abs() < 1e-9);
/// assert_ne!(partition.labels()[0], partition.labels()[3]);
/// # Ok::<(), gmm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("Lloyd", "kmeans_plusplus"))]
pub struct KMeans {
    cluster_count: usize,
    start_count: usize,
    tolerance: f64,
    seed: Seed,
    monitor: Monitor,
}

impl KMeans {
    /// Creates the settings for `cluster_count` clusters.
    #[doc(alias = "n_clusters")]
    pub fn new(cluster_count: usize) -> Self {
        Self {
            cluster_count,
            start_count: 10,
            tolerance: TOLERANCE,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }

    /// Sets the number of initialisations (default 10). The lowest sum of squares is kept.
    #[doc(alias("n_init", "nstart"))]
    pub fn starts(self, start_count: usize) -> Self {
        Self { start_count, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Partitions the rows of `data`.
    ///
    /// # Errors
    /// If there are fewer rows than clusters, all columns are constant, or a weight is negative.
    pub fn fit(&self, data: &Data) -> Result<Partition> {
        check::count("`KMeans::starts`", self.start_count, MAX_START_COUNT)?;
        check_row_count(data, self.cluster_count)?;
        check_model_size(Covariance::SharedSpherical, self.cluster_count, data.columns())?;
        let packed = PackedData::new(data, &data.moments(), ScaleMode::Isotropic)?;
        let task = start_task(&self.monitor, "starts", self.start_count);
        let run_start = |index: usize| {
            let seed = self.seed.child(index);
            task.advance(1).map(|()| run_lloyd(&packed, self.cluster_count, self.tolerance, seed))
        };
        let best = (0..self.start_count)
            .into_par_iter()
            .map(run_start)
            .try_reduce_with(|a, b| Ok(if b.inertia < a.inertia { b } else { a }))
            .expect("`start_count` is at least 1")?;
        check::finite("k-means centres", &best.centres.parameters.means)?;
        Ok(Partition {
            labels: best.centres.labels(data)?,
            within_squares: best.inertia * packed.scaling.scale[0].powi(2),
            centres: best.centres,
        })
    }
}

/// The settings for one short run, whose cells need only follow the larger gaps in the data.
pub fn create_rough_kmeans(cluster_count: usize) -> KMeans {
    KMeans { start_count: 1, tolerance: 5e-3, ..KMeans::new(cluster_count) }
}

/// The result of [`KMeans::fit`].
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::PartitionRecord", from = "crate::format_v1::PartitionRecord")
)]
pub struct Partition {
    pub(crate) centres: Mixture,
    pub(crate) labels: Vec<usize>,
    pub(crate) within_squares: f64,
}

impl Partition {
    /// The centre of each cluster.
    #[doc(alias("cluster_centers_", "centers", "centroids"))]
    pub fn centres(&self) -> Vec<Vec<f64>> {
        self.centres.means()
    }

    /// The cluster label of each row.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The weighted sum of squared distances from the rows to their centres.
    #[doc(alias("inertia", "tot.withinss", "WCSS"))]
    pub fn within_squares(&self) -> f64 {
        self.within_squares
    }

    /// The index of the nearest centre for each row of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from those of the fit.
    pub fn predict(&self, data: &Data) -> Result<Vec<usize>> {
        self.centres.labels(data)
    }

    /// Reports the sum of squares and the size of each cluster.
    pub fn report(&self) -> Report {
        let cluster_count = self.centres.components();
        let count_rows = |cluster| self.labels.iter().filter(|&&label| label == cluster).count();
        let sizes = (0..cluster_count).map(|cluster| [cluster, count_rows(cluster)]);
        Report::new("K-means")
            .say(format!(
                "{cluster_count} cluster(s), with a sum of squares of {} within them.",
                number(self.within_squares)
            ))
            .table(Table::new(["cluster", "rows"]).with_rows(sizes))
            .say_each(describe_constant_columns(
                self.centres.scaling.names.as_deref(),
                &self.centres.left_out(),
            ))
    }

    /// Plots the centres in the first two columns.
    pub fn plot(&self) -> Plot {
        let project = |centre: &Vec<f64>| [centre[0], centre.get(1).copied().unwrap_or(0.0)];
        let points = self.centres().iter().map(project).collect();
        Panel::new("Centres", "first column", "second column").draw(0, Mark::Dots(points)).into()
    }
}

impl_result_display!(Partition);
