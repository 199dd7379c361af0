//! Tables of text, and the number format of their cells.

use std::fmt::{self, Display};

use html_escape::encode_text;
use unicode_width::UnicodeWidthStr;

use crate::{notebook, sanitise_text};

/// Rows beyond this limit are replaced by one line that gives their count.
const MAX_DISPLAYED_ROW_COUNT: usize = 60;
/// Cells are padded to at most this many terminal columns.
const MAX_PADDED_WIDTH: usize = 200;

/// A small table of text cells under a header.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column headings and no rows.
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> Self {
        Self { header: format_cells(header), rows: Vec::new() }
    }

    /// Adds a row, padded or truncated to the header's width.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl Display>) {
        let mut row = format_cells(row);
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
    }

    /// The table with these rows added.
    pub fn with_rows<R: IntoIterator<Item: Display>>(
        mut self,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        rows.into_iter().for_each(|row| self.push(row));
        self
    }

    /// All rows, including those beyond the display limit.
    pub fn rows(&self) -> &[Vec<String>] {
        &self.rows
    }

    /// The table as HTML.
    pub fn html(&self) -> String {
        let format_row = |cells: &[String], tag: &str| {
            let format_cell =
                |text| format!("<{tag} style=\"text-align:left\">{}</{tag}>", encode_text(text));
            format!("<tr>{}</tr>", cells.iter().map(format_cell).collect::<String>())
        };
        let body: String =
            self.get_displayed_rows().iter().map(|row| format_row(row, "td")).collect();
        format!("<table>{}{body}</table>", format_row(&self.header, "th"))
    }

    /// Writes the header and all rows as CSV in UTF-8, and replaces any earlier file atomically.
    ///
    /// A cell that a spreadsheet would evaluate, such as `=A1`, gets a leading apostrophe, so it stays
    /// text. The file has a byte-order mark unless it is all ASCII.
    ///
    /// # Errors
    /// If the file or its directory is not writable.
    #[cfg(feature = "csv")]
    #[doc(alias("to_csv", "write_csv"))]
    pub fn save_csv(&self, path: impl AsRef<std::path::Path>) -> std::io::Result<()> {
        let path = path.as_ref();
        crate::save_csv_records(path, &self.header, self.rows.iter()).map_err(|error| {
            let message = format!("cannot save the table to {}: {error}", path.display());
            std::io::Error::new(error.kind(), message)
        })
    }

    /// Shows the table in an evcxr notebook.
    pub fn evcxr_display(&self) {
        print!("{}", notebook::format_blocks(&self.to_string(), &self.html()));
    }

    fn get_displayed_rows(&self) -> Vec<Vec<String>> {
        let mut rows: Vec<_> = self.rows.iter().take(MAX_DISPLAYED_ROW_COUNT).cloned().collect();
        if self.rows.len() > MAX_DISPLAYED_ROW_COUNT {
            rows.push(vec![format!("and {} more", self.rows.len() - MAX_DISPLAYED_ROW_COUNT)]);
        }
        rows
    }
}

fn format_cells(row: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    row.into_iter().map(|cell| sanitise_text(cell)).collect()
}

/// Plain text that is also a Markdown table.
impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.get_displayed_rows();
        lines.insert(0, self.header.clone());
        lines.iter_mut().flatten().for_each(|cell| *cell = cell.replace('|', "\\|"));
        let measure_column = |column: usize| {
            let cells = lines.iter().filter_map(|line| line.get(column));
            cells.map(|cell| cell.width()).max().unwrap_or(0).min(MAX_PADDED_WIDTH)
        };
        let widths = Vec::from_fn(self.header.len(), measure_column);
        lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        for line in lines {
            for (cell, width) in line.iter().zip(&widths) {
                // The formatter pads by character count, which differs from the display width.
                let padding = width.saturating_sub(cell.width());
                write!(f, "| {cell}{:padding$} ", "")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

/// `value` to three significant digits or to the unit, in scientific form where that is shorter.
pub fn number(value: f64) -> String {
    let magnitude = value.abs();
    if magnitude == 0.0 {
        "0".into()
    } else if (1e-3..1e7).contains(&magnitude) {
        format!("{value:.*}", (2.0 - magnitude.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.2e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_with_wide_and_combining_characters() {
        let table = Table::new(["name"]).with_rows([["遺伝子"], ["e\u{301}"]]);
        assert_eq!(table.to_string(), "| name   |\n| ------ |\n| 遺伝子 |\n| e\u{301}      |\n");
    }
}
