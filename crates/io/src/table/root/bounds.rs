//! Checks the sizes that a ROOT file declares, which `hep-root` allocates unchecked.

use std::path::Path;

use hep_root::file::{parse_directory, parse_header};
use hep_root::{Branch, ByteSource, Error, LocalFile, RootFile};

use crate::error::ReadResult;

/// An object up to this size is accepted at any compression ratio.
const UNCHECKED_OBJECT_SIZE: u64 = 1 << 26;
/// For larger objects other than baskets.
const MAX_COMPRESSION_RATIO: u64 = 100;
const FILE_HEADER_SIZE: usize = 100;
const DIRECTORY_SIZE: usize = 64;
/// The offset in a key of the object's decompressed size, a big-endian `u32`.
const OBJECT_SIZE_OFFSET: u64 = 6;

/// Rejects a range beyond the end of the file before memory is allocated for it.
pub(super) struct BoundedFile(LocalFile);

impl BoundedFile {
    fn check_range(&self, offset: u64, size: usize) -> hep_root::Result<()> {
        if offset.saturating_add(size as u64) > self.len() {
            return Err(Error::format(offset, format!("{size} bytes exceed the file")));
        }
        Ok(())
    }
}

impl ByteSource for BoundedFile {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> hep_root::Result<()> {
        self.0.read_at(offset, buffer)
    }

    fn describe(&self) -> String {
        self.0.describe()
    }

    fn read_ranges(&self, ranges: &[(u64, usize)]) -> hep_root::Result<Vec<Vec<u8>>> {
        ranges.iter().try_for_each(|&(offset, size)| self.check_range(offset, size))?;
        self.0.read_ranges(ranges)
    }
}

/// Opens the file, and checks its top directory and the trees in it.
pub(super) fn open_checked_file(path: &Path) -> ReadResult<RootFile<BoundedFile>> {
    let source = BoundedFile(LocalFile::open(path)?);
    let header = parse_header(&source.read_ranges(&[(0, FILE_HEADER_SIZE)])?[0])?;
    let offset = header.begin.saturating_add(header.nbytes_name.into());
    let directory = parse_directory(&source.read_ranges(&[(offset, DIRECTORY_SIZE)])?[0], offset)?;
    source.check_range(directory.seek_keys, directory.nbytes_keys as usize)?;

    let file = RootFile::open(source)?;
    for key in file.keys().iter().filter(|key| hep_root::file::is_tree(&key.class_name)) {
        file.source().inner().check_range(key.seek_key, key.nbytes as usize)?;
        check_size(&key.name, key.obj_len, MAX_COMPRESSION_RATIO * u64::from(key.nbytes))?;
    }
    Ok(file)
}

/// No basket is larger than the file, or decompresses to more than its whole branch.
pub(super) fn check_baskets(file: &RootFile<BoundedFile>, branch: &Branch) -> ReadResult<()> {
    let source = file.source().inner();
    let baskets = branch.basket_seek.iter().zip(&branch.basket_bytes);
    for (&offset, &size) in baskets.take(branch.write_basket.try_into()?) {
        let offset = u64::try_from(offset)?;
        source.check_range(offset, size.try_into()?)?;
        let mut object_size = [0; 4];
        source.read_at(offset + OBJECT_SIZE_OFFSET, &mut object_size)?;
        check_size(&branch.name, u32::from_be_bytes(object_size), branch.tot_bytes.try_into()?)?;
    }
    Ok(())
}

fn check_size(name: &str, size: u32, limit: u64) -> ReadResult<()> {
    if u64::from(size) > limit.max(UNCHECKED_OBJECT_SIZE) {
        return Err(format!("a record of {name:?} declares {size} bytes").into());
    }
    Ok(())
}
