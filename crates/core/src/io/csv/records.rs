//! Divides text into records, and the input into blocks of whole records.

use csv::StringRecord;

use super::CsvProblem;
use super::problem::LocatedProblem;

#[derive(Clone, Default)]
pub(super) struct Record {
    pub(super) fields: StringRecord,
    /// The offset of the first byte in the block.
    pub(super) offset: usize,
}

impl Record {
    pub(super) fn locate_problem(&self, problem: CsvProblem) -> LocatedProblem {
        LocatedProblem { offset: self.offset, problem }
    }

    /// Removes the empty fields that columns aligned with spaces create.
    pub(super) fn remove_empty_fields(&mut self) {
        self.fields = self.fields.iter().filter(|field| !field.is_empty()).collect();
    }
}

pub(super) struct RecordReader<'a> {
    text: &'a str,
    parser: csv::Reader<&'a [u8]>,
}

impl<'a> RecordReader<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        Self { text, parser: builder.from_reader(text.as_bytes()) }
    }

    /// Reads the next record that is not blank. Returns false at the end of the text.
    pub(super) fn read_record(&mut self, record: &mut Record) -> bool {
        loop {
            let start = self.parser.position().byte() as usize;
            // Text in memory with an ASCII separator has no I/O or UTF-8 errors.
            if !self.parser.read_record(&mut record.fields).unwrap_or(false) {
                return false;
            }
            if record.fields.iter().any(|field| !field.trim().is_empty()) {
                // The parser's position is before any empty lines, and before the LF of a CRLF.
                let rest = self.text[start..].trim_start_matches(['\r', '\n']);
                record.offset = self.text.len() - rest.len();
                return true;
            }
        }
    }
}

impl Iterator for RecordReader<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        let mut record = Record::default();
        self.read_record(&mut record).then_some(record)
    }
}

/// Follows the quotes of a growing block, which must not end inside a quoted field.
#[derive(Default)]
pub(super) struct QuoteScanner {
    scanned_length: usize,
    /// The offset of the quote that opens the current field.
    pub(super) open_offset: Option<usize>,
}

impl QuoteScanner {
    /// Scans the bytes that were added to `text` since the last call. Returns false if a quoted field
    /// spans lines and ends in the middle of a field: the `csv` crate would merge those rows.
    pub(super) fn scan_quotes(&mut self, text: &[u8], separator: u8) -> bool {
        let start = std::mem::replace(&mut self.scanned_length, text.len());
        let is_boundary = |byte: &u8| [separator, b'\n', b'\r'].contains(byte);
        let mut offsets = memchr::memchr_iter(b'"', &text[start..]).map(|index| start + index);
        while let Some(offset) = offsets.next() {
            let rest = &text[offset + 1..];
            match self.open_offset {
                None if text[..offset].last().is_none_or(is_boundary) => {
                    self.open_offset = Some(offset);
                }
                None => {}
                Some(_) if rest.first() == Some(&b'"') => _ = offsets.next(),
                Some(open_offset) => {
                    if !rest.first().is_none_or(|byte| is_boundary(byte) || *byte == b' ')
                        && memchr::memchr2(b'\n', b'\r', &text[open_offset..offset]).is_some()
                    {
                        return false;
                    }
                    self.open_offset = None;
                }
            }
        }
        true
    }
}
