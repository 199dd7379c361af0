//! The report and the plots of a clustering.

use sigtest_core::Decision;
use sigtest_core::internal::describe_preparation;
use sigtest_core::report::{Plot, Report, Table, impl_result_display, number};

use super::{ClusterSummary, Clustering, PairVerdict};

const REPORTED_CONTRAST_COUNT: usize = 3;
/// A larger tree is left to [`Clustering::tree`], since it would be illegible.
const MAX_SHOWN_NODE_COUNT: usize = 15;
const MAX_PLOTTED_NODE_COUNT: usize = 9;

impl Clustering {
    /// Reports the conclusion, each cluster, each pair of adjacent clusters, and a small tree.
    pub fn report(&self) -> Report {
        let mut report = Report::new(&self.title)
            .say(self.format_conclusion())
            .say_each(self.describe_components())
            .say_each(describe_preparation(&self.screening, self.labeller.projection()))
            .table(self.build_cluster_table());
        if !self.pair_tests.is_empty() {
            report = report.table(self.build_pair_table());
        }
        match self.tree.nodes().len() {
            ..=MAX_SHOWN_NODE_COUNT => report.table(self.tree.table()),
            node_count => {
                report.say(format!("`tree()` lists the {node_count} nodes behind the components."))
            }
        }
    }

    /// Plots the rows by cluster, the rows by component where the two differ, and a small tree.
    pub fn plot(&self) -> Plot {
        let plot_rows = |title: &str, colours: &[usize], has_contours: bool| {
            let mixture = self.labeller.mixture();
            let panel =
                mixture.plot_points(title, self.scatter.columns, &self.scatter.points, colours);
            Plot::from(if has_contours {
                mixture.add_contours(panel, self.scatter.columns, colours)
            } else {
                panel
            })
        };
        let is_gaussian = self.count() == self.count_components();
        let is_univariate = self.labeller.mixture().columns() == 1;
        let mut plot =
            plot_rows("Clusters", &self.labeller.component_clusters, is_gaussian || is_univariate);
        if !is_gaussian {
            plot = plot.beside(plot_rows(
                "Gaussian components",
                &Vec::from_iter(0..self.count_components()),
                true,
            ));
        }
        if self.tree.nodes().len() <= MAX_PLOTTED_NODE_COUNT {
            plot.beside(self.tree.plot())
        } else {
            plot
        }
    }

    fn format_conclusion(&self) -> String {
        let (row_count, cluster_count) = (self.labels.len(), self.count());
        if cluster_count > 1 {
            let separations =
                self.pair_tests.iter().filter(|test| test.verdict == PairVerdict::Separated);
            return match separations.map(|test| test.p_value).reduce(f64::max) {
                Some(p_value) => format!(
                    "The {row_count} rows form {cluster_count} clusters that valleys in the density separate \
                     (largest p = {}).",
                    number(p_value)
                ),
                // Stored in format 1, which has no valley tests.
                None => format!(
                    "The {row_count} rows form {cluster_count} significant Gaussian components."
                ),
            };
        }
        let root = self.tree.root();
        let Some(evidence) = &root.evidence else {
            return format!("The {row_count} rows could not be tested; the table says why.");
        };
        match (evidence.p_value() <= root.threshold, root.decision) {
            (true, Decision::SideTooSmall) => format!(
                "The test rejected one Gaussian for the {row_count} rows, but one side of the split is too \
                 small to count as a cluster."
            ),
            (true, _) => format!(
                "The test rejected one Gaussian for the {row_count} rows, but no significant valley divides \
                 them: they form one cluster."
            ),
            (false, _) => {
                format!("The {row_count} rows give no evidence of more than one cluster.")
            }
        }
    }

    fn describe_components(&self) -> Option<String> {
        let composite_count =
            self.summaries.iter().filter(|summary| summary.component_count > 1).count();
        (composite_count > 0).then(|| {
            format!(
                "{composite_count} cluster(s) join several of the {} components, with no significant valley \
                 between them: such a cluster is not Gaussian, or holds groups that overlap.",
                self.count_components()
            )
        })
    }

    fn build_cluster_table(&self) -> Table {
        let has_stability = self.summaries.iter().any(|summary| summary.stability.is_some());
        let header = ["cluster", "rows", "components", "set apart by (difference in sd)"];
        let build_row = |(label, summary): (usize, &ClusterSummary)| {
            let contrasts: Vec<String> = (summary.contrasts.iter().take(REPORTED_CONTRAST_COUNT))
                .map(|contrast| format!("{} {:+.1}", contrast.name, contrast.standardised))
                .collect();
            ([label, summary.size, summary.component_count]
                .map(|value| value.to_string())
                .into_iter())
            .chain([contrasts.join(", ")])
            .chain(summary.stability.map(|stability| format!("{stability:.2}")))
        };
        Table::new(header.into_iter().chain(has_stability.then_some("stability")))
            .with_rows(self.summaries.iter().enumerate().map(build_row))
    }

    /// The pairs that are least separated come first.
    fn build_pair_table(&self) -> Table {
        let mut tests = self.pair_tests.clone();
        tests.sort_by(|a, b| b.p_value.total_cmp(&a.p_value));
        Table::new(["adjacent pair", "valley p-value", "valley / peak density", "verdict"])
            .with_rows(tests.iter().map(|test| {
                let [first, second] = test.labels;
                [
                    format!("{first} and {second}"),
                    number(test.p_value),
                    format!("{:.2}", test.density_ratio),
                    test.verdict.to_string(),
                ]
            }))
    }
}

impl_result_display!(Clustering);
