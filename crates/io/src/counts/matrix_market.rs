//! The coordinate format of Matrix Market, parsed in parallel.

use std::path::Path;

use sigtest_core::internal::{TextBlock, TextReader, open_file, parse_blocks};
use sigtest_counts::CountMatrix;

use crate::error::{ReadResult, reject_request};

/// A dimension above this, and above the number of entries, is taken for damage. A raw 10x matrix has
/// about 7 million barcodes.
const MAX_UNFILLED_DIMENSION: usize = 1 << 24;

/// The entries of a matrix in the file's order, with indices from 0.
#[derive(Default)]
pub(super) struct Entries {
    /// The numbers of rows and columns.
    pub(super) shape: [usize; 2],
    row_indices: Vec<u32>,
    column_indices: Vec<u32>,
    values: Vec<f32>,
}

struct Header {
    shape: [usize; 2],
    entry_count: usize,
    /// The entries have no value, and are all 1.
    is_pattern: bool,
    is_symmetric: bool,
}

impl Entries {
    /// Nothing is allocated for the sizes that the header declares until the entries confirm them.
    pub(super) fn read_entries(path: &Path) -> ReadResult<Self> {
        let mut reader = TextReader::new(open_file(path)?, Some(path), None)?;
        let (header, first_block) = read_header(&mut reader)?;
        let mut entries = Self { shape: header.shape, ..Self::default() };
        let mut first_block = Some(first_block);
        parse_blocks(
            || first_block.take().map_or_else(|| reader.read_block(), |block| Ok(Some(block))),
            |block| parse_entries(block, &header),
            |parsed| {
                let parsed = parsed.map_err(|line| sigtest_core::Error::Unreadable {
                    path: path.into(),
                    problem: format!(
                        "line {line} is not an entry of a {} × {} matrix; the file is truncated or \
                         damaged, so copy or write it again",
                        header.shape[0], header.shape[1]
                    ),
                })?;
                entries.row_indices.extend(parsed.row_indices);
                entries.column_indices.extend(parsed.column_indices);
                entries.values.extend(parsed.values);
                Ok(())
            },
        )?;
        let (expected, actual) = (header.entry_count, entries.values.len());
        if expected != actual {
            return Err(
                format!("its header declares {expected} entries, and it has {actual}").into()
            );
        }
        if header.is_symmetric {
            for index in 0..actual {
                let (row, column) = (entries.row_indices[index], entries.column_indices[index]);
                if row != column {
                    entries.push_entry(column, row, entries.values[index]);
                }
            }
        }
        Ok(entries)
    }

    pub(super) fn build_counts(self, has_cells_in_rows: bool) -> ReadResult<CountMatrix> {
        let Self { shape: [row_count, column_count], row_indices, column_indices, values } = self;
        let ((cell_count, cells), (gene_count, genes)) = if has_cells_in_rows {
            ((row_count, row_indices), (column_count, column_indices))
        } else {
            ((column_count, column_indices), (row_count, row_indices))
        };
        // 10x sorts the entries by cell, so they need not be copied.
        if cells.is_sorted() {
            let find_offset =
                |cell_index| cells.partition_point(|&cell| (cell as usize) < cell_index);
            return Ok(CountMatrix::from_csr(
                gene_count,
                Vec::from_fn(cell_count + 1, find_offset),
                genes,
                values,
            )?);
        }
        let entries = cells.iter().zip(&genes).zip(&values);
        let triplets =
            entries.map(|((&cell, &gene), &count)| (cell as usize, gene as usize, count));
        Ok(CountMatrix::from_triplets(cell_count, gene_count, triplets)?)
    }

    fn push_entry(&mut self, row_index: u32, column_index: u32, value: f32) {
        self.row_indices.push(row_index);
        self.column_indices.push(column_index);
        self.values.push(value);
    }
}

/// The header, and the rest of the block in which it ends.
fn read_header(reader: &mut TextReader) -> ReadResult<(Header, TextBlock)> {
    let mut block = reader.read_block()?.ok_or("it is empty")?;
    let banner = block.text.lines().next().unwrap_or_default().to_lowercase();
    let (is_pattern, is_symmetric) = match banner.split_whitespace().collect::<Vec<_>>()[..] {
        [
            "%%matrixmarket",
            "matrix",
            "coordinate",
            field @ ("integer" | "unsigned-integer" | "real" | "double" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] => (field == "pattern", symmetry == "symmetric"),
        ["%%matrixmarket", ..] => {
            return Err(reject_request(format!(
                "its type is {banner:?}; write a real or integer matrix in the coordinate format, as \
                 `scipy.io.mmwrite` does for a sparse matrix"
            )));
        }
        _ => return Err("it does not start with %%MatrixMarket".into()),
    };
    loop {
        let mut end = 0;
        for line in block.text.split_inclusive('\n') {
            end += line.len();
            if line.starts_with('%') || line.trim().is_empty() {
                continue;
            }
            let sizes: Vec<usize> =
                line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
            let [row_count, column_count, entry_count] = sizes[..] else {
                return Err("its size line does not have three numbers".into());
            };
            if row_count.max(column_count)
                > entry_count.clamp(MAX_UNFILLED_DIMENSION, u32::MAX as usize)
                || is_symmetric && row_count != column_count
            {
                return Err(format!(
                    "its header declares {row_count} × {column_count} with {entry_count} entries"
                )
                .into());
            }
            block.remove_prefix(end);
            return Ok((
                Header { shape: [row_count, column_count], entry_count, is_pattern, is_symmetric },
                block,
            ));
        }
        block = reader.read_block()?.ok_or("it has no size line")?;
    }
}

/// The error is the number of the invalid line.
fn parse_entries(block: &TextBlock, header: &Header) -> Result<Entries, u64> {
    let mut entries = Entries::default();
    let mut rest = block.text.as_bytes().trim_ascii_start();
    while !rest.is_empty() {
        let offset = block.text.len() - rest.len();
        let (row_index, column_index, value) =
            parse_entry(&mut rest, header).ok_or_else(|| block.get_line_number(offset))?;
        entries.push_entry(row_index, column_index, value);
        rest = rest.trim_ascii_start();
    }
    Ok(entries)
}

#[inline]
fn parse_entry(rest: &mut &[u8], header: &Header) -> Option<(u32, u32, f32)> {
    let mut parse_index = |dimension: usize| {
        let index = parse_integer(rest)?.checked_sub(1)?;
        skip_spaces(rest);
        ((index as usize) < dimension).then_some(index)
    };
    let (row_index, column_index) = (parse_index(header.shape[0])?, parse_index(header.shape[1])?);
    let mut value = 1.0;
    if !header.is_pattern {
        let start = *rest;
        value = match parse_integer(rest) {
            Some(count) => count as f32,
            None => {
                let (value, length) = fast_float2::parse_partial(start).ok()?;
                *rest = &start[length..];
                value
            }
        };
        skip_spaces(rest);
    }
    matches!(rest.first(), None | Some(b'\r' | b'\n')).then_some((row_index, column_index, value))
}

/// Consumes up to nine digits that are followed by whitespace or the end.
#[inline]
fn parse_integer(rest: &mut &[u8]) -> Option<u32> {
    let (mut value, mut length) = (0u32, 0);
    while let Some(digit @ b'0'..=b'9') = rest.get(length) {
        value = value.wrapping_mul(10).wrapping_add(u32::from(digit - b'0'));
        length += 1;
    }
    *rest = &rest[length..];
    ((1..=9).contains(&length) && rest.first().is_none_or(u8::is_ascii_whitespace)).then_some(value)
}

#[inline]
fn skip_spaces(rest: &mut &[u8]) {
    while let [b' ' | b'\t', tail @ ..] = rest {
        *rest = tail;
    }
}
