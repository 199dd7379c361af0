//! The report and the plot of a [`Subspace`].

use sigtest_core::Interval;
use sigtest_core::internal::DEFAULT_CONFIDENCE_LEVEL;
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};

use super::result::{Subspace, Variable};

const MAX_DISPLAYED_VARIABLES: usize = 20;

/// The mean gradient or a principal direction, with an interval for each column.
struct Loadings {
    title: &'static str,
    intervals: Vec<Interval>,
}

impl Subspace {
    /// The variables by activity, with the mean gradient and two principal directions.
    pub fn report(&self) -> Report {
        let ranking = self.rank_estimated_variables();
        let leading_count = (ranking.iter().take(5))
            .take_while(|variable| variable.activity >= 0.1 * ranking[0].activity)
            .count();
        let bandwidth_note = self.bandwidth.map(|bandwidth| {
            let bandwidth = number(bandwidth);
            format!("Gradients at {} rows, with a bandwidth of {bandwidth}.", self.gradient_count)
        });
        let confidence_note = (self.bands.as_ref().map(|bands| bands.confidence_level))
            .filter(|&confidence_level| confidence_level != DEFAULT_CONFIDENCE_LEVEL)
            .map(|confidence_level| {
                format!("The bands have confidence {confidence_level} for all variables.")
            });
        let screening_note = (self.bands.as_ref().map(|bands| bands.unestimated.len()))
            .filter(|&column_count| column_count > 0)
            .map(|column_count| {
                format!("{column_count} variable(s) were screened out and not estimated.")
            });
        Report::new("Active subspace")
            .say(format!(
                "The score changes along {} direction(s), mostly with: {}.",
                self.dimension(),
                join_names(&ranking[..leading_count])
            ))
            .say_each(self.describe_significant_variables())
            .table(self.build_table(&ranking))
            .say_each(screening_note)
            .say_each(confidence_note)
            .say_each(bandwidth_note)
    }

    /// The loadings with their bands, the eigenvalues, and the rows on two active directions.
    pub fn plot(&self) -> Plot {
        let variables: Vec<Variable> = self
            .rank_estimated_variables()
            .into_iter()
            .take(MAX_DISPLAYED_VARIABLES)
            .rev()
            .collect();
        let loading_panels = self.collect_loadings().into_iter().map(|loadings| {
            let panel = Panel::new(loadings.title, "loading", "")
                .categories(variables.iter().map(|variable| &variable.name))
                .draw(10, Mark::Rule(0.0));
            variables.iter().zip(0..).fold(panel, |panel, (variable, index)| {
                let Interval { estimate, low, high } = loadings.intervals[variable.column];
                let y = f64::from(index);
                panel
                    .draw(5, Mark::Line(vec![[low, y], [high, y]]))
                    .draw(0, Mark::Dots(vec![[estimate, y]]))
            })
        });
        let spectrum = (self.active.values.iter().take(MAX_DISPLAYED_VARIABLES).zip(1..))
            .map(|(&value, rank)| [f64::from(rank), value])
            .collect();
        let spectrum_panel = Panel::new("Eigenvalues", "active direction", "mean square")
            .draw(0, Mark::Dots(spectrum));
        let rows_panel = Panel::new("Rows", "direction 1", "direction 2")
            .draw(0, Mark::Dots(self.projected_rows.clone()));
        loading_panels.collect::<Plot>().beside(spectrum_panel).beside(rows_panel)
    }

    fn rank_estimated_variables(&self) -> Vec<Variable> {
        let mut ranking = self.ranking();
        if let Some(bands) = &self.bands {
            ranking.retain(|variable| bands.unestimated.binary_search(&variable.column).is_err());
        }
        ranking
    }

    /// The mean gradient and two principal directions. Without bands, the intervals have width 0.
    fn collect_loadings(&self) -> Vec<Loadings> {
        let to_interval = |&value: &f64| Interval { estimate: value, low: value, high: value };
        let interval_lists: Vec<Vec<Interval>> = match &self.bands {
            Some(bands) => {
                [&bands.mean_gradient].into_iter().chain(&bands.principal).cloned().collect()
            }
            None => ([&self.mean_gradient].into_iter().chain(&self.principal.vectors).take(3))
                .map(|values| values.iter().map(to_interval).collect())
                .collect(),
        };
        (["mean gradient", "eigenvector 1", "eigenvector 2"].into_iter().zip(interval_lists))
            .map(|(title, intervals)| Loadings { title, intervals })
            .collect()
    }

    fn build_table(&self, ranking: &[Variable]) -> Table {
        let all_loadings = self.collect_loadings();
        let total_activity =
            ranking.iter().map(|variable| variable.activity).sum::<f64>().max(1e-300);
        let format_interval = |Interval { estimate, high, .. }: Interval| match self.bands {
            Some(_) => format!("{} ± {}", number(estimate), number(high - estimate)),
            None => number(estimate),
        };
        let titles = all_loadings.iter().map(|loadings| loadings.title);
        let rows = ranking.iter().take(MAX_DISPLAYED_VARIABLES).map(|variable| {
            let activity = format!("{:.0}%", 100.0 * variable.activity / total_activity);
            let cells = (all_loadings.iter())
                .map(|loadings| format_interval(loadings.intervals[variable.column]));
            [variable.name.clone(), activity].into_iter().chain(cells)
        });
        Table::new(["variable", "activity"].into_iter().chain(titles)).with_rows(rows)
    }

    /// `None` unless the bands come from retraining.
    fn describe_significant_variables(&self) -> Option<String> {
        self.bands.as_ref().filter(|bands| bands.retrained)?;
        let variables = self.claimed();
        Some(if variables.is_empty() {
            "No variable's mean gradient is clear of 0 when the model is retrained.".into()
        } else {
            let names = join_names(&variables);
            format!("With the model retrained, the mean gradient stays clear of 0 for: {names}.")
        })
    }
}

impl_result_display!(Subspace);

fn join_names(variables: &[Variable]) -> String {
    variables.iter().map(|variable| variable.name.as_str()).collect::<Vec<_>>().join(", ")
}
