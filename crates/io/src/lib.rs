//! Reads tables and single-cell counts for [`sigtest`](https://docs.rs/sigtest).
//!
//! The extension selects the format. The feature `formats` enables them all.
//!
//! | Format | Extension | Feature | [`read_table`] | [`read_counts`] |
//! |---|---|---|---|---|
//! | Delimited text, plain or gzipped | `.csv`, `.tsv`, any other | | yes | |
//! | Parquet | `.parquet`, `.pq` | `parquet` | yes | |
//! | ROOT `TTree` | `.root` | `root` | yes | |
//! | NumPy | `.npy` | `npy` | yes | |
//! | Excel | `.xlsx`, `.xlsm` | `xlsx` | yes | |
//! | AnnData | `.h5ad` | `hdf5` | yes | yes |
//! | 10x HDF5 | `.h5` | `hdf5` | | yes |
//! | Matrix Market, plain or gzipped | `.mtx`, a 10x directory | | | yes |
//!
//! ```no_run
//! use sigtest_io::{TableReader, read_counts, read_table};
//!
//! let events = read_table("events.parquet")?;
//! let muons = TableReader::new().columns(["MET_pt", "Muon_pt[0]"]).drop_incomplete_rows().read("nano.root")?;
//! let counts = read_counts("filtered_feature_bc_matrix")?;
//! # Ok::<(), sigtest_core::Error>(())
//! ```

#[cfg(any(feature = "hdf5", feature = "npy", feature = "root"))]
mod binary;
mod counts;
mod error;
mod format;
#[cfg(feature = "hdf5")]
mod hdf5;
mod table;

pub use counts::{CountReader, read_counts};
pub use sigtest_core::LoadedTable;
pub use sigtest_counts::CountMatrix;
pub use table::{TableReader, read_table};
