//! Replaces files atomically, so that a failed write leaves an earlier file intact.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// Writes `contents` to `path`, or to the target of a symbolic link.
///
/// # Errors
/// If the file or its directory is not writable.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let target_path = if path.is_file() {
        // Renaming ignores the permissions of the file that it replaces, so they are checked here.
        File::options().write(true).open(path)?;
        path.canonicalize()?
    } else if path.symlink_metadata().is_ok() {
        // A device, a pipe or a dangling link has no contents to lose, and must not be replaced.
        return fs::write(path, contents);
    } else {
        path.to_owned()
    };
    let mut file = AtomicWriteFile::open(target_path)?;
    file.write_all(contents)?;
    file.commit()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn dangling_link_is_followed_and_retained() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let [link_path, target_path] = ["link", "target"].map(|name| directory.path().join(name));
        std::os::unix::fs::symlink(&target_path, &link_path)?;
        write_atomically(&link_path, b"contents")?;
        assert!(link_path.is_symlink());
        assert_eq!(fs::read(target_path)?, b"contents");
        Ok(())
    }
}
