//! Converts the failures of the format libraries into errors that name the file.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use sigtest_core::{Error, Result};

pub(crate) type ReadError = Box<dyn std::error::Error + Send + Sync>;
/// Any error other than an [`Error`] or one from [`reject_request`] means that the file is damaged.
pub(crate) type ReadResult<T> = Result<T, ReadError>;

/// The file is valid, but cannot be read as requested. `problem` includes the remedy.
pub(crate) fn reject_request(problem: impl Into<String>) -> ReadError {
    Box::new(Error::Unreadable { path: Default::default(), problem: problem.into() })
}

/// Runs `read` on the file at `path`. Some format libraries panic on damaged files.
pub(crate) fn guard_read<T>(path: &Path, read: impl FnOnce() -> ReadResult<T>) -> Result<T> {
    std::fs::metadata(path).map_err(|source| Error::File { path: path.into(), source })?;
    let result = catch_unwind(AssertUnwindSafe(read));
    result.unwrap_or_else(|_| Err("its decoder panicked".into())).map_err(|error| {
        let problem = match error.downcast::<Error>().map(|error| *error) {
            Ok(Error::Unreadable { path, problem }) if path.as_os_str().is_empty() => problem,
            Ok(error) => return error,
            Err(cause) => format!(
                "the file is truncated, damaged or in another format ({cause}); copy or write it again"
            ),
        };
        Error::Unreadable { path: path.into(), problem }
    })
}
