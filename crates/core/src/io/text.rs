//! Reads a byte stream once, as blocks of whole lines of UTF-8, and parses blocks in parallel.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

use crate::{Error, Result};

const BLOCK_SIZE: usize = 1 << 18;
const BLOCKS_PER_BATCH: usize = 32;
/// Bounds the memory that a file without line breaks can take.
const MAX_LINE_LENGTH: usize = 1 << 27;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// Consecutive whole lines.
pub struct TextBlock {
    /// The lines, with their terminators.
    pub text: String,
    /// The number of the first line in the input, from 1.
    pub first_line: u64,
}

impl TextBlock {
    /// The number of the line that holds the byte at `offset`.
    pub fn get_line_number(&self, offset: usize) -> u64 {
        let bytes = &self.text.as_bytes()[..offset];
        let count_bytes = |byte| memchr::memchr_iter(byte, bytes).count() as u64;
        let line_feed_count = count_bytes(b'\n');
        self.first_line + if line_feed_count > 0 { line_feed_count } else { count_bytes(b'\r') }
    }

    /// Removes the first `offset` bytes.
    pub fn remove_prefix(&mut self, offset: usize) {
        self.first_line = self.get_line_number(offset);
        self.text.drain(..offset);
    }
}

/// Decompresses gzip, and decodes any common text encoding.
pub struct TextReader<'a> {
    input: Box<dyn Read + 'a>,
    path: Option<&'a Path>,
    /// The start of a line whose end has not been read.
    partial_line: Vec<u8>,
    next_line: u64,
    is_at_end: bool,
    /// Detected in the first block that is not UTF-8.
    legacy_encoding: Option<&'static Encoding>,
}

impl<'a> TextReader<'a> {
    /// `path` only names `input` in errors. `encoding` is detected if it is `None`.
    pub fn new(
        mut input: impl Read + 'a,
        path: Option<&'a Path>,
        encoding: Option<&'static Encoding>,
    ) -> Result<Self> {
        let mut signature = Vec::new();
        let result = input.by_ref().take(GZIP_SIGNATURE.len() as u64).read_to_end(&mut signature);
        result.map_err(|source| convert_io_error(path, source))?;
        let is_compressed = signature == GZIP_SIGNATURE;
        let input = Cursor::new(signature).chain(input);
        let input: Box<dyn Read> =
            if is_compressed { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).utf8_passthru(true).strip_bom(true);
        Ok(Self {
            input: Box::new(decoder.build(input)),
            path,
            partial_line: Vec::new(),
            next_line: 1,
            is_at_end: false,
            legacy_encoding: None,
        })
    }

    /// The next block, or `None` at the end of the input.
    pub fn read_block(&mut self) -> Result<Option<TextBlock>> {
        let bytes = self.read_lines().map_err(|source| convert_io_error(self.path, source))?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let block = TextBlock { text: self.decode_text(bytes), first_line: self.next_line };
        self.next_line = block.get_line_number(block.text.len());
        Ok(Some(block))
    }

    fn read_lines(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = std::mem::take(&mut self.partial_line);
        while !self.is_at_end {
            let start = bytes.len();
            if start > MAX_LINE_LENGTH {
                let line = self.next_line;
                return Err(io::Error::other(format!(
                    "line {line} is longer than {MAX_LINE_LENGTH} bytes; check that the file is text"
                )));
            }
            bytes.reserve(BLOCK_SIZE);
            let byte_count = self.input.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut bytes)?;
            self.is_at_end = byte_count < BLOCK_SIZE;
            let find_last = |byte| memchr::memrchr(byte, &bytes[start..]);
            if !self.is_at_end
                && let Some(index) = find_last(b'\n').or_else(|| find_last(b'\r'))
            {
                self.partial_line = bytes.split_off(start + index + 1);
                break;
            }
        }
        Ok(bytes)
    }

    fn decode_text(&mut self, bytes: Vec<u8>) -> String {
        String::from_utf8(bytes).unwrap_or_else(|error| {
            let encoding = self.legacy_encoding.get_or_insert_with(|| {
                let name = csv_nose::detect_encoding(error.as_bytes()).name;
                Encoding::for_label(name.as_bytes()).unwrap_or(encoding_rs::WINDOWS_1252)
            });
            encoding.decode_without_bom_handling(error.as_bytes()).0.into_owned()
        })
    }
}

/// Opens `path` for reading.
pub fn open_file(path: &Path) -> Result<File> {
    File::open(path).map_err(|source| convert_io_error(Some(path), source))
}

fn convert_io_error(path: Option<&Path>, mut source: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    if matches!(source.kind(), InvalidData | InvalidInput | UnexpectedEof) {
        let message = format!("the data is truncated or damaged ({source}); copy it again");
        source = io::Error::new(source.kind(), message);
    }
    match path {
        Some(path) => Error::File { path: path.into(), source },
        None => Error::Io(source),
    }
}

/// Applies `parse_block` to every block on the rayon pool, while the calling thread reads the next
/// blocks and passes the earlier results to `consume`, in order.
pub fn parse_blocks<T: Send>(
    mut read_block: impl FnMut() -> Result<Option<TextBlock>>,
    parse_block: impl Fn(&TextBlock) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut read_batch = || -> Result<Vec<TextBlock>> {
        std::iter::from_fn(|| read_block().transpose()).take(BLOCKS_PER_BATCH).collect()
    };
    let mut batch = read_batch()?;
    let mut parsed = Vec::new();
    while !batch.is_empty() {
        let earlier = std::mem::take(&mut parsed);
        batch = rayon::in_place_scope(|scope| {
            scope.spawn(|_| parsed = batch.par_iter().map(&parse_block).collect());
            earlier.into_iter().try_for_each(&mut consume)?;
            read_batch()
        })?;
    }
    parsed.into_iter().try_for_each(consume)
}
