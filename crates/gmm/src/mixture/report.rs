//! The report and the plots of a mixture.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use sigtest_core::internal::{
    align_columns, describe_screening, format_column_label, sample_scatter_points,
};
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};
use sigtest_core::{Data, Result, Screening};
use sigtest_numerics::stats::argsort;

use super::Mixture;

const MAX_REPORTED_COLUMNS: usize = 6;
const MAX_PLOTTED_COMPONENTS: usize = 50;
const CURVE_SEGMENT_COUNT: u32 = 64;

impl Mixture {
    fn get_column_label(&self, column: usize) -> String {
        format_column_label(self.scaling.names.as_deref(), column)
    }

    /// Reports the weights, and the means in the first six columns.
    pub fn report(&self) -> Report {
        self.build_report(&Screening::default())
    }

    /// The report of a mixture that was fitted after `screening`.
    pub(crate) fn build_report(&self, screening: &Screening) -> Report {
        let column_count = self.columns().min(MAX_REPORTED_COLUMNS);
        let header = ["component".into(), "weight".into()]
            .into_iter()
            .chain((0..column_count).map(|column| self.get_column_label(column)));
        let rows = self.means().into_iter().enumerate().map(|(component, mean)| {
            let cells = [component.to_string(), number(self.weights()[component])];
            cells.into_iter().chain(mean.into_iter().take(column_count).map(number))
        });
        Report::new("Gaussian mixture")
            .say(format!(
                "{} component(s) in {} column(s), with {} covariances.",
                self.components(),
                self.columns(),
                self.family()
            ))
            .say_each(describe_screening(screening, self.scaling.names.as_deref(), self.left_out()))
            .table(Table::new(header).with_rows(rows))
    }

    /// Plots the contours at one and two standard deviations in the first two columns; with one
    /// column, each component's weighted density.
    pub fn plot(&self) -> Plot {
        self.plot_groups(&[])
    }

    /// As [`plot`](Self::plot), over the rows of `data` coloured by their most probable component.
    ///
    /// # Errors
    /// If the columns of `data` differ from the mixture's.
    pub fn plot_over(&self, data: &Data) -> Result<Plot> {
        let data = align_columns(data, self.columns(), self.scaling.names.as_deref())?;
        let labels = self.labels(&data)?;
        let mut groups = vec![Vec::new(); self.components()];
        sample_scatter_points(&data).for_each(|(row, point)| groups[labels[row]].push(point));
        Ok(self.plot_groups(&groups))
    }

    fn plot_groups(&self, groups: &[Vec<[f64; 2]>]) -> Plot {
        let colours = Vec::from_iter(0..self.components());
        self.add_contours(self.plot_points("Mixture", [0, 1], groups, &colours), [0, 1], &colours)
            .into()
    }

    /// The two columns in which the means differ most, relative to the spread within components.
    pub(crate) fn find_separating_columns(&self) -> [usize; 2] {
        let (means, variances) = (self.means(), self.variances());
        let average = |get_value: &dyn Fn(usize) -> f64| {
            self.weights()
                .iter()
                .enumerate()
                .map(|(component, weight)| weight * get_value(component))
                .sum::<f64>()
        };
        let negated_ratios = Vec::from_fn(self.columns(), |column| {
            let centre = average(&|component| means[component][column]);
            -average(&|component| (means[component][column] - centre).powi(2))
                / average(&|component| variances[component][column]).max(f64::MIN_POSITIVE)
        });
        match argsort(&negated_ratios)[..] {
            [first, second, ..] if self.components() > 1 => [first.min(second), first.max(second)],
            _ => [0, 1],
        }
    }

    /// Plots one group of points for each component, in its entry of `colours`; with one column, as a
    /// rug plot.
    pub(crate) fn plot_points(
        &self,
        title: &str,
        columns: [usize; 2],
        groups: &[Vec<[f64; 2]>],
        colours: &[usize],
    ) -> Panel {
        let is_univariate = self.columns() == 1;
        let y_label =
            if is_univariate { "density".into() } else { self.get_column_label(columns[1]) };
        let mut points_by_colour: BTreeMap<usize, Vec<[f64; 2]>> = BTreeMap::new();
        for (points, &colour) in groups.iter().zip(colours) {
            let points = points.iter().map(|&[x, y]| [x, if is_univariate { 0.0 } else { y }]);
            points_by_colour.entry(colour).or_default().extend(points);
        }
        let panel = Panel::new(title, self.get_column_label(columns[0]), y_label);
        points_by_colour
            .into_iter()
            .fold(panel, |panel, (colour, points)| panel.draw(colour, Mark::Dots(points)))
    }

    /// Draws each component's contours in `columns`; with one column, its weighted density.
    pub(crate) fn add_contours(
        &self,
        mut panel: Panel,
        columns: [usize; 2],
        colours: &[usize],
    ) -> Panel {
        for (component, mean) in self.means().iter().enumerate().take(MAX_PLOTTED_COMPONENTS) {
            if self.columns() == 1 {
                panel =
                    panel.draw(colours[component], self.build_density_curve(component, mean[0]));
            } else {
                for radius in [1.0, 2.0] {
                    panel = panel.draw(
                        colours[component],
                        self.build_ellipse(component, mean, columns, radius),
                    );
                }
            }
        }
        panel
    }

    /// The weighted density of a univariate component within four standard deviations of `mean`.
    fn build_density_curve(&self, component: usize, mean: f64) -> Mark {
        let sd = self.get_covariance(component, 0, 0).sqrt();
        let weight = self.weights()[component];
        build_curve(|fraction| {
            let z = 8.0 * fraction - 4.0;
            [mean + sd * z, weight * (-0.5 * z * z).exp() / (sd * TAU.sqrt())]
        })
    }

    /// The contour at Mahalanobis distance `radius` in the columns `i` and `j`.
    fn build_ellipse(
        &self,
        component: usize,
        mean: &[f64],
        [i, j]: [usize; 2],
        radius: f64,
    ) -> Mark {
        // The Cholesky factor of the 2 × 2 covariance is [[l11, 0], [l21, l22]].
        let l11 = self.get_covariance(component, i, i).sqrt();
        let l21 = if l11 > 0.0 { self.get_covariance(component, i, j) / l11 } else { 0.0 };
        let l22 = (self.get_covariance(component, j, j) - l21 * l21).max(0.0).sqrt();
        build_curve(|fraction| {
            let (sin, cos) = (TAU * fraction).sin_cos();
            [mean[i] + radius * l11 * cos, mean[j] + radius * (l21 * cos + l22 * sin)]
        })
    }
}

/// Evaluates a parametric curve on a uniform grid over [0, 1].
fn build_curve(compute_point: impl Fn(f64) -> [f64; 2]) -> Mark {
    let grid =
        (0..=CURVE_SEGMENT_COUNT).map(|step| f64::from(step) / f64::from(CURVE_SEGMENT_COUNT));
    Mark::Line(grid.map(compute_point).collect())
}

impl_result_display!(Mixture);
