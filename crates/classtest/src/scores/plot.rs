//! The ROC curve, and histograms that compare the two samples.

use sigtest_core::report::{Mark, Panel, Plot};
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::{argsort, compute_quantile};

use super::Scores;
use crate::samples::validate_weighted_pair;

const MAX_PANEL_COUNT: usize = 18;
const MAX_ROC_POINT_COUNT: usize = 300;

/// Plots each variable's density in the two samples, for the first 18 columns.
///
/// # Errors
/// If the columns differ.
pub fn plot_variables(background: &Data, experimental: &Data) -> Result<Plot> {
    let (experimental, _) = validate_weighted_pair(background, experimental, 1)?;
    let build_panel = |(column, name): (usize, &String)| {
        Ok(build_density_panel(
            name,
            [&background.column(column)?, &experimental.column(column)?],
            [background.weights(), experimental.weights()],
        ))
    };
    background.column_labels().iter().enumerate().take(MAX_PANEL_COUNT).map(build_panel).collect()
}

pub(super) fn plot_scores(scores: &Scores) -> Plot {
    let curve = compute_roc_curve(scores);
    let stride = curve.len().div_ceil(MAX_ROC_POINT_COUNT);
    let plotted_points = curve.into_iter().step_by(stride).chain([[1.0; 2]]).collect();
    let roc_panel =
        Panel::new("ROC curve", "share of background kept", "share of experimental kept")
            .draw(10, Mark::Line(vec![[0.0; 2], [1.0; 2]]))
            .draw(0, Mark::Line(plotted_points));
    let weights = [scores.weights.as_deref(), scores.experimental_weights.as_deref()];
    let density_panel =
        build_density_panel("score", [&scores.background, &scores.experimental], weights);
    Plot::from(roc_panel).beside(density_panel)
}

/// Returns the origin, then [false positive rate, true positive rate] at each distinct score in
/// descending order.
fn compute_roc_curve(scores: &Scores) -> Vec<[f64; 2]> {
    let pooled = scores.concatenate_samples();
    let mut point = [0.0; 2];
    let mut curve = vec![point];
    for tied_rows in argsort(&pooled).chunk_by(|&left, &right| pooled[left] == pooled[right]).rev()
    {
        for &row in tied_rows {
            if row < scores.background.len() {
                point[0] += scores.get_weight(row);
            } else {
                point[1] += scores.get_experimental_weight(row - scores.background.len())
                    / scores.experimental.len() as f64;
            }
        }
        curve.push(point);
    }
    curve
}

/// Draws a histogram of each sample over the central 99.8% of the pooled values.
fn build_density_panel(
    name: &str,
    [background, experimental]: [&[f64]; 2],
    [background_weights, experimental_weights]: [Option<&[f64]>; 2],
) -> Panel {
    let mut pooled = [background, experimental].concat();
    let range = [0.001, 0.999].map(|probability| compute_quantile(&mut pooled, probability));
    Panel::new(name, name, "density")
        .draw_named("background", 0, Mark::histogram(background, background_weights, range))
        .draw_named("experimental", 1, Mark::histogram(experimental, experimental_weights, range))
}
