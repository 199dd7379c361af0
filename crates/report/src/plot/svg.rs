//! Renders a [`Plot`] as SVG with plotters.

use std::io;
use std::{error::Error, ops::Range, path::Path};

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Mark, Panel, Plot, Point};
use crate::file::write_atomically;
use crate::sanitise_text;

/// Okabe and Ito's colours, which colour-blind readers can distinguish, and four more.
const PALETTE: [u32; 12] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x444444, 0x882255, 0x999933,
    0x332288, 0xaaaaaa, 0x661100,
];
const FONT: &str = "sans-serif";
/// Category labels are truncated to this many characters.
const MAX_CATEGORY_LENGTH: usize = 24;

impl Plot {
    /// The plot as an SVG document.
    pub fn svg(&self) -> String {
        let panel_count = self.panels.len().max(1);
        let (column_count, width, height) = match panel_count {
            1 => (1, 620, 380),
            2 | 4 => (2, 450, 340),
            _ => (3, 330, 280),
        };
        let has_lower_panel = self.panels.iter().any(|panel| panel.lower_panel.is_some());
        let height = if has_lower_panel { height * 4 / 3 } else { height };
        let row_count = panel_count.div_ceil(column_count);
        let mut svg = String::new();
        let size = (width * column_count as u32, height * row_count as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let render = || -> Result<(), Box<dyn Error>> {
            root.fill(&WHITE)?;
            let areas = root.split_evenly((row_count, column_count));
            self.panels.iter().zip(&areas).try_for_each(|(panel, area)| draw_panel(panel, area))?;
            Ok(root.present()?)
        };
        render().expect("rendering into a string is infallible");
        drop(root);
        svg
    }

    /// Writes the plot to an SVG file. An existing file is replaced atomically, so a failed write
    /// leaves it intact.
    ///
    /// # Errors
    /// If `path` has an extension other than `svg`, or the file cannot be written. The message
    /// includes `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        check_extension(path).and_then(|()| write_atomically(path, self.svg().as_bytes())).map_err(
            |error| {
                let message = format!("cannot save the plot to {}: {error}", path.display());
                io::Error::new(error.kind(), message)
            },
        )
    }
}

fn check_extension(path: &Path) -> io::Result<()> {
    match path.extension() {
        Some(extension) if !extension.eq_ignore_ascii_case("svg") => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("expected the extension \"svg\", got {extension:?}"),
        )),
        _ => Ok(()),
    }
}

/// Returns a padded range that contains every mark along `axis`, 0 (x) or 1 (y).
fn compute_axis_range(panel: &Panel, axis: usize) -> Range<f64> {
    let values = panel.layers.iter().flat_map(|layer| match &layer.mark {
        Mark::Line(points) | Mark::Dots(points) | Mark::Area(points) => {
            points.iter().map(|point| point[axis]).collect()
        }
        Mark::Rule(x) if axis == 0 => vec![*x],
        Mark::Rule(_) => Vec::new(),
        Mark::Text(point, _) => vec![point[axis]],
    });
    let bounds = values.filter(|value| value.abs() < 1e300).map(|value| (value, value));
    let (low, high) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
    let span =
        if high - low > 1e-12 * high.abs() + 1e-200 { high - low } else { high.abs().max(1.0) };
    let label_count = panel.layers.iter().filter(|layer| layer.label.is_some()).count();
    let legend_padding = if axis == 1 { 0.09 * label_count.min(3) as f64 } else { 0.0 };
    low - 0.06 * span..high + (0.08 + legend_padding) * span
}

fn format_tick(value: f64, range: &Range<f64>) -> String {
    let span = range.end - range.start;
    if value.abs() < 1e-9 * span {
        "0".into()
    } else if (1e-3..1e6).contains(&span) {
        let text = format!("{value:.*}", (2.0 - span.log10().floor()).max(1.0) as usize);
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        format!("{value:.2e}")
    }
}

fn draw_panel(panel: &Panel, area: &DrawingArea<SVGBackend, Shift>) -> Result<(), Box<dyn Error>> {
    let x = compute_axis_range(panel, 0);
    let caption_area = area.margin(5, 0, 0, 0).titled(&panel.title, (FONT, 17))?;
    let Some(lower_panel) = &panel.lower_panel else {
        return draw_axes(panel, &caption_area, x, &panel.axis_labels[0]);
    };
    let (upper_area, lower_area) = caption_area.split_vertically(62.percent_height());
    draw_axes(panel, &upper_area, x.clone(), "")?;
    draw_axes(lower_panel, &lower_area, x, &lower_panel.axis_labels[0])
}

/// Draws the axes and the marks of `panel` over the range `x`.
fn draw_axes(
    panel: &Panel,
    area: &DrawingArea<SVGBackend, Shift>,
    x: Range<f64>,
    x_label: &str,
) -> Result<(), Box<dyn Error>> {
    let y = compute_axis_range(panel, 1);
    let max_label_length =
        panel.categories.iter().map(|name| name.chars().count().min(MAX_CATEGORY_LENGTH)).max();
    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .x_label_area_size(if panel.lower_panel.is_some() { 1 } else { 38 })
        .y_label_area_size(max_label_length.map_or(58, |length| 14 + 6 * length as u32))
        .build_cartesian_2d(x.clone(), y.clone())?;
    let format_x_tick = |value: &f64| format_tick(*value, &x);
    let format_y_tick = |value: &f64| match panel.categories.get(value.round() as usize) {
        _ if panel.categories.is_empty() => format_tick(*value, &y),
        Some(name) if (value - value.round().abs()).abs() < 1e-6 => {
            name.chars().take(MAX_CATEGORY_LENGTH).collect()
        }
        _ => String::new(),
    };
    let y_tick_count = if panel.axis_labels[1].is_empty() { 2 * panel.categories.len() } else { 6 };
    (chart.configure_mesh().disable_mesh())
        .x_desc(x_label)
        .y_desc(&panel.axis_labels[1])
        .x_labels(if x_label.is_empty() { 0 } else { 6 })
        .y_labels(y_tick_count)
        .x_label_formatter(&format_x_tick)
        .y_label_formatter(&format_y_tick)
        .label_style((FONT, 13))
        .draw()?;

    let clip_points = |points: &[Point]| -> Vec<(f64, f64)> {
        let visible = points.iter().filter(|p| x.contains(&p[0]) && y.contains(&p[1]));
        visible.map(|&point| point.into()).collect()
    };
    for layer in &panel.layers {
        let [_, red, green, blue] = PALETTE[layer.colour_index % PALETTE.len()].to_be_bytes();
        let colour = RGBColor(red, green, blue);
        let build_path = |points| [PathElement::new(points, colour.stroke_width(2))];
        let series = match &layer.mark {
            Mark::Line(points) => chart.draw_series(build_path(clip_points(points)))?,
            Mark::Rule(x) => chart.draw_series(build_path(vec![(*x, y.start), (*x, y.end)]))?,
            Mark::Area(points) => {
                chart.draw_series([Polygon::new(clip_points(points), colour.mix(0.4))])?
            }
            Mark::Dots(points) => {
                let (radius, opacity) = if points.len() > 40 { (2, 0.55) } else { (3, 1.0) };
                let build_dot = |point| Circle::new(point, radius, colour.mix(opacity).filled());
                chart.draw_series(clip_points(points).into_iter().map(build_dot))?
            }
            Mark::Text(point, text) => {
                let style =
                    (FONT, 13).into_font().color(&colour).pos(Pos::new(HPos::Center, VPos::Bottom));
                chart.draw_series([Text::new(sanitise_text(text), (point[0], point[1]), style)])?
            }
        };
        if let Some(label) = &layer.label {
            let build_swatch =
                move |(x, y)| Rectangle::new([(x, y - 4), (x + 12, y + 4)], colour.filled());
            series.label(label).legend(build_swatch);
        }
    }
    if panel.layers.iter().any(|layer| layer.label.is_some()) {
        (chart.configure_series_labels().position(SeriesLabelPosition::UpperRight))
            .legend_area_size(18)
            .label_font((FONT, 13))
            .background_style(WHITE.mix(0.8))
            .draw()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn save_rejects_other_extensions_and_reports_the_path() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        for (name, expected_kind) in [
            ("plot.png", io::ErrorKind::InvalidInput),
            ("missing/plot.svg", io::ErrorKind::NotFound),
        ] {
            let path = directory.path().join(name);
            let error = Plot::default().save(&path).unwrap_err();
            assert_eq!(error.kind(), expected_kind);
            assert!(error.to_string().contains(name), "{error}");
            assert!(!path.exists());
        }
        Plot::default().save(directory.path().join("plot.SVG"))
    }

    #[cfg(unix)]
    #[test]
    fn save_replaces_the_link_target_atomically_with_default_permissions() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let [path, link, new_path] =
            ["plot.svg", "link.svg", "new.svg"].map(|name| directory.path().join(name));
        fs::write(&path, "previous")?;
        std::os::unix::fs::symlink(&path, &link)?;
        let previous_file = fs::File::open(&path)?;
        let expected_permissions = previous_file.metadata()?.permissions();

        Plot::default().save(&link)?;
        Plot::default().save(&new_path)?;

        // A write in place would be visible through the open handle.
        assert_eq!(io::read_to_string(previous_file)?, "previous");
        for path in [path, new_path] {
            assert_eq!(fs::read_to_string(&path)?, Plot::default().svg());
            assert_eq!(fs::metadata(&path)?.permissions(), expected_permissions);
        }
        Ok(())
    }
}
