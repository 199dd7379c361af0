//! The experimental sample against the background in one column, with a ratio panel.

use sigtest_core::report::{Mark, Panel, Point};
use sigtest_numerics::stats::{compute_quantile, compute_range};

use super::region::ColumnBounds;

const BIN_COUNT: usize = 30;
/// The fraction of the rows on each side that the range may omit.
const OMITTED_FRACTION: f64 = 0.005;

const BACKGROUND_COLOUR: usize = 0;
const CUT_COLOUR: usize = 1;
const EXPERIMENTAL_COLOUR: usize = 6;
const REFERENCE_COLOUR: usize = 10;

/// The sum of the weights in a bin, and of their squares.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
struct BinContent {
    count: f64,
    variance: f64,
}

#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(super) struct ColumnHistogram {
    range: [f64; 2],
    /// For each bin, the background and the experimental sample.
    bins: Vec<[BinContent; 2]>,
}

impl ColumnHistogram {
    /// Bins the [value, weight] pairs of the background and of the experimental sample, over a range
    /// that holds most of them and most of those within `bounds`.
    pub fn new(samples: &[Vec<[f64; 2]>; 2], bounds: &ColumnBounds) -> Self {
        let mut values: Vec<f64> = samples.iter().flatten().map(|&[value, _]| value).collect();
        let find_extent = |values: &mut [f64]| {
            [OMITTED_FRACTION, 1.0 - OMITTED_FRACTION].map(|level| compute_quantile(values, level))
        };
        let extent = find_extent(&mut values);
        values.retain(|value| (bounds.low..=bounds.high).contains(value));
        let limits = [extent, find_extent(&mut values)].into_iter().flatten();
        let [low, high] = compute_range(limits.chain(list_closed_limits(bounds)));
        let range = if high > low { [low, high] } else { [low - 0.5, high + 0.5] };

        let mut bins = vec![[BinContent::default(); 2]; BIN_COUNT];
        for (sample, rows) in samples.iter().enumerate() {
            for &[value, weight] in rows.iter().filter(|[value, _]| (low..=high).contains(value)) {
                let position = (value - range[0]) / (range[1] - range[0]) * BIN_COUNT as f64;
                let content = &mut bins[(position as usize).min(BIN_COUNT - 1)][sample];
                content.count += weight;
                content.variance += weight * weight;
            }
        }
        Self { range, bins }
    }

    /// Draws the counts above their ratio, with error bars of one standard deviation.
    pub fn build_panel(&self, bounds: &ColumnBounds, kind: &str) -> Panel {
        let [low, high] = self.range;
        let get_x = |position: f64| low + (high - low) * position / self.bins.len() as f64;
        let mut outline = vec![[low, 0.0]];
        let mut counts = Vec::new();
        let mut ratios = Vec::new();
        for (bin, [background, experimental]) in self.bins.iter().enumerate() {
            let [left, centre, right] = [0.0, 0.5, 1.0].map(|offset| get_x(bin as f64 + offset));
            outline.extend([[left, background.count], [right, background.count]]);
            if experimental.variance > 0.0 {
                counts.push(([centre, experimental.count], experimental.variance.sqrt()));
            }
            if background.count > 0.0 {
                let ratio = experimental.count / background.count;
                let variance = experimental.variance + ratio * ratio * background.variance;
                ratios.push(([centre, ratio], variance.sqrt() / background.count));
            }
        }
        outline.push([high, 0.0]);

        let mark_cut = |panel: Panel| {
            list_closed_limits(bounds).fold(panel, |panel, x| panel.draw(CUT_COLOUR, Mark::Rule(x)))
        };
        let ratio_panel = Panel::new("", &bounds.name, "ratio")
            .draw(REFERENCE_COLOUR, Mark::Line(vec![[low, 1.0], [high, 1.0]]));
        let (ratio_panel, ratio_dots) = draw_error_bars(mark_cut(ratio_panel), &ratios);
        let panel = Panel::new(format!("The {kind} at {bounds}"), &bounds.name, "events")
            .draw_named("background", BACKGROUND_COLOUR, Mark::Area(outline));
        let (panel, dots) = draw_error_bars(mark_cut(panel), &counts);
        panel
            .draw_named("experimental", EXPERIMENTAL_COLOUR, dots)
            .attach_lower_panel(ratio_panel.draw(EXPERIMENTAL_COLOUR, ratio_dots))
    }
}

fn list_closed_limits(bounds: &ColumnBounds) -> impl Iterator<Item = f64> {
    let limits = [(bounds.low, bounds.is_open_below), (bounds.high, bounds.is_open_above)];
    limits.into_iter().filter_map(|(limit, is_open)| (!is_open).then_some(limit))
}

/// Draws a bar for each point and standard error, and returns the dots to draw over them.
fn draw_error_bars(panel: Panel, points: &[(Point, f64)]) -> (Panel, Mark) {
    let panel = points.iter().fold(panel, |panel, &([x, y], error)| {
        panel.draw(EXPERIMENTAL_COLOUR, Mark::Line(vec![[x, y - error], [x, y + error]]))
    });
    (panel, Mark::Dots(points.iter().map(|&(point, _)| point).collect()))
}
