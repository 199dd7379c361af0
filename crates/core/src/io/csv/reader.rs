//! Reads a delimited input in one pass: the layout from its start, then its blocks in parallel.

use std::io::Read;
use std::path::Path;

use encoding_rs::Encoding;

use super::layout::{LayoutError, Sample};
use super::number_format::NumberFormat;
use super::problem::LocatedProblem;
use super::records::QuoteScanner;
use super::rows::RowParser;
use super::{CsvProblem, Dialect};
use crate::io::{TableBuilder, TableSettings, TextBlock, TextReader, parse_blocks};
use crate::{Error, Result, check};

/// The name in error messages of an input that has no path.
const UNNAMED_INPUT: &str = "<input>";
/// The sample has at least this many lines after those that `skip_lines` names.
const MIN_SAMPLE_LINE_COUNT: u64 = 8;
const TOTALS_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// Decodes the columns of a delimited input. `path` only names `input` in errors.
pub fn read_delimited(
    input: &mut dyn Read,
    path: Option<&Path>,
    dialect: &Dialect,
    settings: &TableSettings,
) -> Result<TableBuilder> {
    if let Some(separator) = dialect.separator {
        check::setting(separator.is_ascii(), "`separator`", separator.into(), "an ASCII byte")?;
    }
    let mut reader = TextReader::new(input, path, find_encoding(dialect)?)?;
    let mut first_block = read_sample(&mut reader, dialect)?;
    let sample = Sample { text: &first_block.text, dialect, settings };
    let layout = sample.find_layout().map_err(|error| match error {
        LayoutError::Syntax(problem) => build_error(path, &first_block, problem),
        LayoutError::Selection(error) => error,
    })?;
    let separator = layout.separator;
    let format =
        NumberFormat::infer_format(dialect, separator, &layout.schema, &layout.sample_rows)
            .map_err(|problem| build_error(path, &first_block, problem))?;
    first_block.remove_prefix(layout.sample_rows[0].offset);

    let parser = RowParser::new(&layout, format, settings);
    let mut table = parser.create_rows();
    let mut has_totals_label = false;
    let mut first_block = Some(first_block);
    parse_blocks(
        || read_whole_records(&mut reader, first_block.take(), separator, path),
        |block| {
            let rows = parser.parse_rows(&block.text);
            let rows = rows.map_err(|problem| build_error(path, block, problem))?;
            Ok((rows, ends_with_totals_label(&block.text, separator)))
        },
        |result| {
            let (rows, is_labelled) = result.map_err(|error| offset_row(error, table.row_count))?;
            if rows.row_count > 0 {
                has_totals_label = is_labelled;
            }
            table.row_count += rows.row_count;
            table.values.extend(rows.values);
            table.texts.iter_mut().zip(rows.texts).for_each(|(column, more)| column.extend(more));
            Ok(())
        },
    )?;
    let mut builder = TableBuilder {
        schema: layout.schema,
        row_count: table.row_count,
        values: table.values,
        texts: table.texts,
    };
    if has_totals_label {
        builder.drop_totals_row();
    }
    Ok(builder)
}

fn find_encoding(dialect: &Dialect) -> Result<Option<&'static Encoding>> {
    let find = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| Error::UnknownName {
            what: "`label` of `Csv::set_encoding`",
            found: label.clone(),
            allowed: "a WHATWG label, such as \"utf-8\", \"utf-16le\" or \"windows-1252\"",
        })
    };
    dialect.encoding.as_ref().map(find).transpose()
}

fn read_sample(reader: &mut TextReader, dialect: &Dialect) -> Result<TextBlock> {
    let line_count = MIN_SAMPLE_LINE_COUNT.saturating_add(dialect.skip_lines.unwrap_or(0) as u64);
    let mut sample = TextBlock { text: String::new(), first_line: 1 };
    let mut filled_line_count = 0;
    while filled_line_count < line_count
        && let Some(block) = reader.read_block()?
    {
        let lines = block.text.split(['\r', '\n']);
        filled_line_count += lines.filter(|line| !line.trim().is_empty()).count() as u64;
        sample.text.push_str(&block.text);
    }
    Ok(sample)
}

/// `first_block`, or else the next block, extended until it ends outside quotes.
fn read_whole_records(
    reader: &mut TextReader,
    first_block: Option<TextBlock>,
    separator: u8,
    path: Option<&Path>,
) -> Result<Option<TextBlock>> {
    let Some(mut block) =
        first_block.map_or_else(|| reader.read_block(), |block| Ok(Some(block)))?
    else {
        return Ok(None);
    };
    let mut scanner = QuoteScanner::default();
    loop {
        let is_valid = scanner.scan_quotes(block.text.as_bytes(), separator);
        let Some(offset) = scanner.open_offset else { return Ok(Some(block)) };
        if is_valid && let Some(next) = reader.read_block()? {
            block.text.push_str(&next.text);
        } else {
            let problem = LocatedProblem { offset, problem: CsvProblem::OpenQuote };
            return Err(build_error(path, &block, problem));
        }
    }
}

fn ends_with_totals_label(text: &str, separator: u8) -> bool {
    let separator = char::from(separator);
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == separator);
    let last_line = text.rsplit(['\r', '\n']).next().unwrap_or(text);
    last_line.split(separator).any(|field| {
        let field = field.trim_matches([' ', '"', ':']);
        TOTALS_LABELS.iter().any(|label| field.eq_ignore_ascii_case(label))
    })
}

fn build_error(path: Option<&Path>, block: &TextBlock, problem: LocatedProblem) -> Error {
    Error::Csv {
        path: path.unwrap_or(Path::new(UNNAMED_INPUT)).into(),
        line: block.get_line_number(problem.offset),
        problem: problem.problem,
    }
}

/// Converts a row index in a block to one in the input.
fn offset_row(mut error: Error, earlier_row_count: usize) -> Error {
    if let Error::Csv { problem: CsvProblem::Missing { row, .. }, .. } = &mut error {
        *row += earlier_row_count;
    }
    error
}
