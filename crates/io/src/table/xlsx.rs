//! Excel workbooks, through the `calamine` crate. A sheet is converted to CSV, so that titles, headers and
//! numbers typed as text are treated as in a text file. A line number is the sheet's row number.

use std::io::BufReader;
use std::path::Path;

use calamine::{Cell, Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};
use sigtest_core::internal::{
    Dialect, TableBuilder, TableSettings, format_names, open_file, read_delimited,
};

use crate::error::{ReadResult, reject_request};

/// Excel's limit.
const MAX_ROW_COUNT: u32 = 1 << 20;
/// The largest number of cells, with the empty ones, in the rows that have a value.
const MAX_CELL_COUNT: usize = 1 << 28;

type Workbook = Xlsx<BufReader<std::fs::File>>;

pub(super) fn read_sheet(
    path: &Path,
    name: Option<&str>,
    dialect: &Dialect,
    settings: &TableSettings,
) -> ReadResult<TableBuilder> {
    let cells = choose_cells(&mut Xlsx::new(BufReader::new(open_file(path)?))?, name)?;
    let has_fraction =
        |cell: &Cell<Data>| matches!(cell.get_value(), Data::Float(x) if x.fract() != 0.0);
    let (dialect, decimal_separator) = dialect.adapt_to_spreadsheet(cells.iter().any(has_fraction));
    let text = convert_to_csv(&cells, decimal_separator)?;
    Ok(read_delimited(&mut text.as_bytes(), Some(path), &dialect, settings)?)
}

/// The cells of the named sheet, or else of the first visible sheet that has two rows with numbers, or else
/// of the first that has any cells.
fn choose_cells(workbook: &mut Workbook, name: Option<&str>) -> ReadResult<Vec<Cell<Data>>> {
    if let Some(name) = name {
        let names = workbook.sheet_names();
        if !names.iter().any(|sheet| sheet == name) {
            let names = format_names(&names);
            return Err(reject_request(format!(
                "it has no sheet named {name:?}; its sheets are {names}"
            )));
        }
        return read_cells(workbook, name);
    }
    let mut fallback = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.visible != SheetVisible::Visible || sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let cells = read_cells(workbook, &sheet.name)?;
        let numbers =
            cells.iter().filter(|cell| matches!(cell.get_value(), Data::Float(_) | Data::Int(_)));
        let mut row_indices = numbers.map(|cell| cell.get_position().0);
        if row_indices.next().is_some_and(|first| row_indices.any(|index| index != first)) {
            return Ok(cells);
        }
        if fallback.is_empty() {
            fallback = cells;
        }
    }
    Ok(fallback)
}

/// The cells that have a value, by row. A dense range would allocate whatever size the file claims.
fn read_cells(workbook: &mut Workbook, name: &str) -> ReadResult<Vec<Cell<Data>>> {
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell()? {
        if *cell.get_value() != DataRef::Empty {
            cells.push(Cell::new(cell.get_position(), cell.get_value().clone().into()));
        }
    }
    cells.sort_by_key(Cell::get_position);
    cells.dedup_by_key(|cell| cell.get_position());
    Ok(cells)
}

fn convert_to_csv(cells: &[Cell<Data>], decimal_separator: &str) -> ReadResult<String> {
    let column_indices = cells.iter().map(|cell| cell.get_position().1 as usize);
    let first_column = column_indices.clone().min().unwrap_or(0);
    let width = column_indices.max().unwrap_or(0) - first_column + 1;
    let rows = cells.chunk_by(|a, b| a.get_position().0 == b.get_position().0);
    if cells.last().is_some_and(|cell| cell.get_position().0 >= MAX_ROW_COUNT)
        || rows.clone().count().saturating_mul(width) > MAX_CELL_COUNT
    {
        return Err(reject_request(format!(
            "its sheet spans more than {MAX_ROW_COUNT} rows or {MAX_CELL_COUNT} cells; delete the cells \
             that are far from the table"
        )));
    }
    let mut text = String::new();
    let mut line_index = 0;
    for row in rows {
        let row_index = row[0].get_position().0;
        text.extend((std::mem::replace(&mut line_index, row_index)..row_index).map(|_| '\n'));
        let mut field_index = 0;
        for cell in row {
            let index = cell.get_position().1 as usize - first_column;
            text.extend((std::mem::replace(&mut field_index, index)..index).map(|_| ','));
            let field = format_cell(cell.get_value(), decimal_separator);
            if field.contains([',', '"']) {
                text.extend(["\"", &field.replace('"', "\"\""), "\""]);
            } else {
                text.push_str(&field);
            }
        }
        text.extend((field_index + 1..width).map(|_| ','));
    }
    Ok(text)
}

fn format_cell(value: &Data, decimal_separator: &str) -> String {
    match value {
        Data::Float(number) => number.to_string().replace('.', decimal_separator),
        // A date is stored as a number of days, which must not become a feature.
        Data::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                .trim_suffix(" 00:00:00")
                .into()
        }
        other => other.to_string().replace(['\r', '\n'], " "),
    }
}
