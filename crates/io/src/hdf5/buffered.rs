//! A buffered source for `hdf5-pure`, whose own makes two system calls for each string that it reads.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::sync::{Mutex, PoisonError};

use hdf5_pure::{FormatError, Source};

pub(super) struct BufferedFile {
    length: u64,
    /// The reader, and its position if that is known.
    state: Mutex<(BufReader<File>, Option<u64>)>,
}

impl BufferedFile {
    pub(super) fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), state: Mutex::new((BufReader::new(file), None)) })
    }

    fn read_bytes(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (reader, position) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match position.take().and_then(|position| offset.checked_signed_diff(position)) {
            Some(distance) => reader.seek_relative(distance)?,
            None => _ = reader.seek(io::SeekFrom::Start(offset))?,
        }
        reader.read_exact(buffer)?;
        *position = Some(offset + buffer.len() as u64);
        Ok(())
    }
}

impl Source for BufferedFile {
    fn len(&self) -> u64 {
        self.length
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.read_bytes(offset, buffer).map_err(|error| FormatError::Source(error.to_string()))
    }
}
