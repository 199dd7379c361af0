//! Tables, plots and notebook output for [`sigtest`](https://docs.rs/sigtest).
//!
//! Every result builds a [`Report`], which prints as text or HTML, and a [`Plot`], which the `plot`
//! feature draws as SVG. Names and other text from users are escaped in both.

#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "file")]
mod file;
#[doc(hidden)]
pub mod internal;
mod notebook;
mod plot;
mod report;
mod table;

#[cfg(feature = "csv")]
pub use csv::save_csv_records;
pub use plot::{Mark, Panel, Plot, Point};
pub use report::Report;
pub use table::{Table, number};

/// Formats `text` on one line, replacing control characters and those invalid in XML by spaces.
fn sanitise_text(text: impl std::fmt::Display) -> String {
    text.to_string().replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}
