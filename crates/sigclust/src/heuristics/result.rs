//! The values of the heuristics, and the cluster count that each selects.

use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};
use sigtest_numerics::stats::argmax;

/// Hartigan's rule adds a cluster while the index exceeds this value.
const HARTIGAN_THRESHOLD: f64 = 10.0;

/// The heuristics for one number of clusters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Count {
    /// The number of clusters, k.
    pub clusters: usize,
    /// The mean of log Wₖ over 20 uniform samples in the bounding box of the principal components,
    /// minus the observed log Wₖ. Wₖ is the within-cluster sum of squares.
    pub gap: f64,
    /// The simulation standard error of `gap`.
    pub gap_error: f64,
    /// The mean silhouette width, over at most 2,000 rows; 0 for one cluster.
    pub silhouette: f64,
    /// (Wₖ / Wₖ₊₁ − 1)(n − k − 1), for n rows.
    pub hartigan: f64,
}

/// The result of [`Heuristics`](crate::Heuristics).
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::CountsRecord", from = "crate::format_v1::CountsRecord")
)]
pub struct Counts {
    pub(crate) counts: Vec<Count>,
}

impl Counts {
    /// The values for each cluster count, in increasing order from 1.
    pub fn counts(&self) -> &[Count] {
        &self.counts
    }

    /// The smallest cluster count whose gap is at least the next gap minus its standard error.
    pub fn by_gap(&self) -> usize {
        self.counts
            .array_windows()
            .find(|[current, next]| current.gap >= next.gap - next.gap_error)
            .map_or(self.counts.len(), |[current, _]| current.clusters)
    }

    /// The cluster count with the maximum silhouette width, which is almost never 1.
    pub fn by_silhouette(&self) -> usize {
        1 + argmax(&self.counts.iter().map(|count| count.silhouette).collect::<Vec<_>>())
    }

    /// The smallest cluster count whose Hartigan index is at most 10.
    pub fn by_hartigan(&self) -> usize {
        self.counts
            .iter()
            .find(|count| count.hartigan <= HARTIGAN_THRESHOLD)
            .map_or(self.counts.len(), |count| count.clusters)
    }

    /// The cluster count that each heuristic selects, and a table of the values.
    pub fn report(&self) -> Report {
        let rows = self.counts.iter().map(|count| {
            [
                count.clusters.to_string(),
                number(count.gap),
                number(count.silhouette),
                number(count.hartigan),
            ]
        });
        Report::new("Counts by heuristics")
            .say(format!(
                "The gap statistic prefers {}, the silhouette {} and Hartigan's rule {}.",
                self.by_gap(),
                self.by_silhouette(),
                self.by_hartigan()
            ))
            .table(Table::new(["clusters", "gap", "silhouette", "Hartigan"]).with_rows(rows))
    }

    /// The gap and the silhouette against the cluster count.
    pub fn plot(&self) -> Plot {
        let build_panel = |name: &str, get_value: fn(&Count) -> f64| {
            let points =
                self.counts.iter().map(|count| [count.clusters as f64, get_value(count)]).collect();
            Panel::new(name, "clusters", name.to_lowercase()).draw(0, Mark::Line(points))
        };
        [build_panel("Gap", |count| count.gap), build_panel("Silhouette", |count| count.silhouette)]
            .into_iter()
            .collect()
    }
}

impl_result_display!(Counts);
