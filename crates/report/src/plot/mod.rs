//! The description of a plot, independent of the rendering backend.

#[cfg(feature = "plot")]
mod svg;

use std::fmt::{self, Display};

use crate::{notebook, sanitise_text};

/// A position in data units: x, then y.
pub type Point = [f64; 2];

/// A scatter shows an evenly spaced sample of at most this many points.
const MAX_SCATTER_POINT_COUNT: usize = 2000;
const HISTOGRAM_BIN_COUNT: usize = 40;

/// Something drawn in a [`Panel`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mark {
    /// A line through the points.
    Line(Vec<Point>),
    /// A dot at each point.
    Dots(Vec<Point>),
    /// A translucent polygon.
    Area(Vec<Point>),
    /// A vertical line across the panel at this x.
    Rule(f64),
    /// Text centred above a point.
    Text(Point, String),
}

impl Mark {
    /// Dots for an evenly spaced sample of `point_count` points, which bounds the file size.
    pub fn scatter(point_count: usize, point: impl Fn(usize) -> Point) -> Self {
        Self::Dots(Self::sample(point_count).map(point).collect())
    }

    /// The indices that [`scatter`](Self::scatter) shows.
    pub fn sample(point_count: usize) -> impl Iterator<Item = usize> {
        let sample_size = point_count.min(MAX_SCATTER_POINT_COUNT);
        (0..sample_size).map(move |index| index * point_count / sample_size)
    }

    /// The density histogram of `values` between `low` and `high`, with optional weights.
    pub fn histogram(values: &[f64], weights: Option<&[f64]>, [low, high]: [f64; 2]) -> Self {
        let bin_width = if high > low { (high - low) / HISTOGRAM_BIN_COUNT as f64 } else { 1.0 };
        let mut bin_weights = [0.0; HISTOGRAM_BIN_COUNT];
        let mut total_weight = 0.0;
        for (index, value) in values.iter().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[index]);
            total_weight += weight;
            if (low..=high).contains(value) {
                bin_weights[(((value - low) / bin_width) as usize).min(HISTOGRAM_BIN_COUNT - 1)] +=
                    weight;
            }
        }
        let get_edge = |bin: usize| low + bin_width * bin as f64;
        let steps = bin_weights.iter().enumerate().flat_map(|(bin, weight)| {
            [bin, bin + 1].map(|side| [get_edge(side), weight / (total_weight * bin_width)])
        });
        Self::Area(
            [[low, 0.0]]
                .into_iter()
                .chain(steps)
                .chain([[get_edge(HISTOGRAM_BIN_COUNT), 0.0]])
                .collect(),
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Layer {
    mark: Mark,
    colour_index: usize,
    label: Option<String>,
}

/// One pair of axes and what is drawn on them.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    title: String,
    /// The x and y labels. An empty label hides the ticks of its axis.
    axis_labels: [String; 2],
    categories: Vec<String>,
    layers: Vec<Layer>,
    lower_panel: Option<Box<Panel>>,
}

impl Panel {
    /// An empty panel. An axis with an empty label has no ticks.
    pub fn new(title: impl Display, x_label: impl Display, y_label: impl Display) -> Self {
        let axis_labels = [sanitise_text(x_label), sanitise_text(y_label)];
        Self {
            title: sanitise_text(title),
            axis_labels,
            categories: Vec::new(),
            layers: Vec::new(),
            lower_panel: None,
        }
    }

    /// Labels the ticks at y = 0, 1, 2 and so on.
    pub fn categories(mut self, names: impl IntoIterator<Item = impl Display>) -> Self {
        self.categories = names.into_iter().map(|name| sanitise_text(name)).collect();
        self
    }

    /// Draws `panel`, such as a ratio or residuals, below this one and over the same x range. Only
    /// the x label of `panel` and the title of this one are shown.
    pub fn attach_lower_panel(self, panel: Self) -> Self {
        Self { lower_panel: Some(Box::new(panel)), ..self }
    }

    /// Draws `mark` in the palette colour at `colour_index`.
    pub fn draw(mut self, colour_index: usize, mark: Mark) -> Self {
        self.layers.push(Layer { mark, colour_index, label: None });
        self
    }

    /// Draws `mark` and adds `label` to the legend.
    pub fn draw_named(mut self, label: impl Display, colour_index: usize, mark: Mark) -> Self {
        self.layers.push(Layer { mark, colour_index, label: Some(sanitise_text(label)) });
        self
    }
}

/// One or more panels. With the `plot` feature it saves as SVG and shows itself in evcxr.
#[derive(Clone, Default, PartialEq)]
pub struct Plot {
    panels: Vec<Panel>,
}

impl Plot {
    /// This plot's panels followed by another's.
    pub fn beside(mut self, other: impl Into<Self>) -> Self {
        self.panels.extend(other.into().panels);
        self
    }

    /// Shows the plot in an evcxr notebook.
    pub fn evcxr_display(&self) {
        print!("{}", notebook::format_blocks(&format!("{self:?}"), &self.render_html()));
    }

    pub(crate) fn render_html(&self) -> String {
        #[cfg(feature = "plot")]
        if !self.panels.is_empty() {
            return self.svg();
        }
        String::new()
    }
}

impl From<Panel> for Plot {
    fn from(panel: Panel) -> Self {
        Self { panels: vec![panel] }
    }
}

impl FromIterator<Panel> for Plot {
    fn from_iter<I: IntoIterator<Item = Panel>>(panels: I) -> Self {
        Self { panels: panels.into_iter().collect() }
    }
}

impl fmt::Debug for Plot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles: Vec<&str> = self.panels.iter().map(|panel| panel.title.as_str()).collect();
        write!(f, "Plot: {}", titles.join("; "))
    }
}
