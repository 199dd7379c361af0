//! Saving and loading models and results.
//!
//! A stored value is JSON: `{"format": 2, "checksum": …, "value": …}`. The checksum is the CRC-32 of a
//! canonical encoding of `value`, so a changed value is rejected, while a file that was only
//! pretty-printed or given a byte-order mark still loads. Models also validate their dimensions as they
//! load. A loaded model predicts the same bits as the saved one.

mod checksum;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use sigtest_report::internal::write_atomically;

use self::checksum::{compute_canonical_checksum, compute_text_checksum};
use crate::{Error, Result};

/// The format version that this release writes. It reads every version from 1 to this one.
pub const FORMAT: u32 = 2;

/// Unknown fields are allowed, so that a later format is reported by its version.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: u32,
    checksum: u32,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// Serialises a model or result.
///
/// # Errors
/// If `value` holds a user-supplied classifier, which cannot be stored.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    let value = &serde_json::value::to_raw_value(value)?;
    let checksum = compute_canonical_checksum(value.get())?;
    Ok(serde_json::to_string(&Envelope { format: FORMAT, checksum, value })?)
}

/// Deserialises the model or result that [`to_json`] wrote.
///
/// # Errors
/// If `text` is damaged, holds a type other than `T`, or has a format version above [`FORMAT`].
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let Envelope { format, checksum, value } =
        serde_json::from_str(text.trim_prefix('\u{feff}'))
            .map_err(|_| Error::Damaged { what: "it is truncated, or was not saved by sigtest" })?;
    let actual_checksum = match format {
        0 => return Err(Error::Damaged { what: "its format version is 0" }),
        1 => Some(compute_text_checksum(value.get())),
        2..=FORMAT => compute_canonical_checksum(value.get()).ok(),
        _ => return Err(Error::FormatVersion { found: format, supported: FORMAT }),
    };
    if actual_checksum != Some(checksum) {
        return Err(Error::Damaged {
            what: "its checksum shows that it was changed after it was saved",
        });
    }
    Ok(serde_json::from_str(value.get())?)
}

/// Writes a model or result to a file.
///
/// The file is replaced atomically, so a failed save leaves an earlier file intact. An earlier file
/// keeps its permissions, and symbolic links are followed.
///
/// # Errors
/// If the file or its directory is not writable, and as [`to_json`].
pub fn save(value: &impl Serialize, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    write_atomically(path, to_json(value)?.as_bytes())
        .map_err(|source| Error::File { path: path.into(), source })
}

/// Reads what [`save`] wrote.
///
/// # Errors
/// If the file cannot be read, and as [`from_json`].
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let path = path.as_ref();
    let text = std::fs::read_to_string(path)
        .map_err(|source| Error::File { path: path.into(), source })?;
    from_json(&text)
}
