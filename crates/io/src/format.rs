//! Selects a file's format by its extension.

use std::path::Path;

use crate::error::{ReadError, ReadResult, reject_request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Delimited,
    Parquet,
    Root,
    Npy,
    Xlsx,
    AnnData,
    TenxHdf5,
    MatrixMarket,
    Directory,
}

impl Format {
    pub(crate) fn identify_format(path: &Path) -> ReadResult<Self> {
        if path.is_dir() {
            return Ok(Self::Directory);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extension = name.trim_suffix(".gz").rsplit_once('.').map_or("", |parts| parts.1);
        let format = match extension {
            "parquet" | "pq" => Self::Parquet,
            "root" => Self::Root,
            "npy" => Self::Npy,
            "xlsx" | "xlsm" => Self::Xlsx,
            "h5ad" => Self::AnnData,
            "h5" | "hdf5" => Self::TenxHdf5,
            "mtx" => Self::MatrixMarket,
            "xls" | "xlsb" | "ods" | "npz" | "feather" | "arrow" | "rds" | "rdata" | "loom"
            | "zip" | "tar" | "bz2" | "xz" | "zst" => {
                return Err(reject_request(format!(
                    "the format .{extension} is not supported; extract the file, or save it as .csv, \
                     .xlsx, .parquet, .npy or .h5ad"
                )));
            }
            _ => Self::Delimited,
        };
        if name.ends_with(".gz") && !matches!(format, Self::Delimited | Self::MatrixMarket) {
            return Err(reject_request("only text is read from gzip; decompress the file"));
        }
        Ok(format)
    }

    /// The error for a format whose reader is not compiled.
    pub(crate) fn report_disabled_feature(self) -> ReadError {
        let feature = match self {
            Self::Parquet => "parquet",
            Self::Root => "root",
            Self::Npy => "npy",
            Self::Xlsx => "xlsx",
            _ => "hdf5",
        };
        reject_request(format!(
            "the reader of its format is not compiled; run `cargo add sigtest --features {feature}`, \
             or enable `formats` for every reader"
        ))
    }
}
