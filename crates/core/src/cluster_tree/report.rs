//! The table and the plot of a cluster tree.

use sigtest_report::{Mark, Panel, Plot, Report, Table, number};

use super::Tree;
use crate::Evidence;

const EDGE_COLOUR_INDEX: usize = 10;
const P_VALUE_COLOUR_INDEX: usize = 6;

impl Tree {
    /// A row for each node: its size, statistic, p-value, threshold and decision.
    pub fn table(&self) -> Table {
        let header = [
            "node",
            "parent",
            "rows",
            "statistic",
            "p-value",
            "threshold",
            "decision",
            "valley p",
            "cluster",
        ];
        Table::new(header).with_rows(self.nodes.iter().enumerate().map(|(index, node)| {
            let evidence = node.evidence.as_ref();
            let cells = [
                Some(index.to_string()),
                node.parent.map(|parent| parent.to_string()),
                Some(node.size.to_string()),
                evidence.map(Evidence::statistic).map(number),
                evidence.map(|evidence| format_p_value(evidence.p_value(), evidence.at_floor())),
                Some(number(node.threshold)),
                Some(node.decision.to_string()),
                node.valley.map(|valley| format_p_value(valley.p_value, valley.is_at_floor())),
                node.cluster.map(|label| label.to_string()),
            ];
            cells.map(Option::unwrap_or_default)
        }))
    }

    /// The table of nodes.
    pub fn report(&self) -> Report {
        Report::new("Cluster tree").say(format!("{} nodes.", self.nodes.len())).table(self.table())
    }

    /// The tree, with the p-value at each split and the size of each leaf.
    #[doc(alias = "dendrogram")]
    pub fn plot(&self) -> Plot {
        let widths = self.count_subtree_leaves();
        let node_coordinates = self.compute_node_coordinates(&widths);
        let frame = Mark::Area(vec![[0.0, 0.2], [widths[0], 0.2]]);
        let mut panel = Panel::new("Cluster tree: p-values and leaf sizes", "", "")
            .draw(EDGE_COLOUR_INDEX, frame);
        for (node, &[x, y]) in self.nodes.iter().zip(&node_coordinates) {
            if let Some(parent) = node.parent {
                let [parent_x, parent_y] = node_coordinates[parent];
                let edge = Mark::Line(vec![[parent_x, parent_y], [x, parent_y], [x, y]]);
                panel = panel.draw(EDGE_COLOUR_INDEX, edge);
            }
            if let Some(cluster) = node.cluster {
                panel = panel.draw(cluster, Mark::Dots(vec![[x, y]]));
                panel = panel.draw(cluster, Mark::Text([x, y - 0.4], node.size.to_string()));
            } else if let Some(evidence) = &node.evidence {
                let label = Mark::Text([x, y - 0.3], format!("{:.0e}", evidence.p_value()));
                panel = panel.draw(P_VALUE_COLOUR_INDEX, label);
            }
        }
        panel.into()
    }

    /// The number of leaves in each node's subtree, which is its width in the plot.
    fn count_subtree_leaves(&self) -> Vec<f64> {
        let mut leaf_counts: Vec<f64> =
            self.nodes.iter().map(|node| f64::from(node.cluster.is_some())).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                leaf_counts[parent] += leaf_counts[index];
            }
        }
        leaf_counts
    }

    /// Centres each child in the next unused interval of its parent's width, one unit lower.
    fn compute_node_coordinates(&self, widths: &[f64]) -> Vec<[f64; 2]> {
        let mut next_child_x = vec![0.0; widths.len()];
        let mut coordinates = vec![[widths[0] / 2.0, 0.0]; widths.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                next_child_x[index] = next_child_x[parent];
                next_child_x[parent] += widths[index];
                coordinates[index] =
                    [next_child_x[index] + widths[index] / 2.0, coordinates[parent][1] - 1.0];
            }
        }
        coordinates
    }
}

fn format_p_value(p_value: f64, is_at_floor: bool) -> String {
    format!("{}{}", if is_at_floor { "≤ " } else { "" }, number(p_value))
}

sigtest_report::impl_result_display!(Tree);
