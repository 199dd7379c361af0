//! CSV output in which users' text stays text in a spreadsheet.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use crate::file::write_atomically;

/// The characters at which a spreadsheet starts to evaluate a cell.
const FORMULA_PREFIXES: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Writes `header` and `rows` as [`Table::save_csv`](crate::Table::save_csv) describes.
#[doc(hidden)]
pub fn save_csv_records(
    path: &Path,
    header: &[String],
    rows: impl Iterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    write_record(&mut writer, header)?;
    rows.into_iter().try_for_each(|row| write_record(&mut writer, row))?;
    let mut bytes = writer.into_inner().map_err(|error| error.into_error())?;
    // Without the mark, Excel decodes the file in the system's legacy encoding.
    if !bytes.is_ascii() {
        bytes.splice(..0, BYTE_ORDER_MARK.bytes());
    }
    write_atomically(path, &bytes)
}

fn write_record(
    writer: &mut csv::Writer<Vec<u8>>,
    cells: impl IntoIterator<Item = impl AsRef<str>>,
) -> csv::Result<()> {
    for cell in cells {
        writer.write_field(escape_formula(cell.as_ref()).as_bytes())?;
    }
    writer.write_record(None::<&[u8]>)
}

fn escape_formula(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.trim_start_matches(' ').starts_with(FORMULA_PREFIXES)
        && !cell.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
