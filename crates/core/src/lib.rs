//! The foundations of [`sigtest`](https://docs.rs/sigtest).
//!
//! - [`Data`] is the validated matrix that every method takes, and [`Error`] is the error type of all.
//! - [`Evidence`] is the p-value in every test's result, and [`Tree`] the structure of a cluster tree.
//! - [`Monitor`] reports progress and cancels long computations.
//! - [`Seed`] and [`MonteCarlo`] are for implementing a test.

pub mod check;
mod cluster_tree;
mod data;
mod error;
mod evidence;
#[cfg(feature = "serde")]
mod format_v1;
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "csv")]
mod io;
mod monitor;
mod monte_carlo;
mod seed;
#[cfg(feature = "serde")]
pub mod store;

pub use cluster_tree::{Decision, Node, Reason, Tree, Valley};
pub use data::screening::{ColumnFinding, ScreenedColumn, Screening};
pub use data::{Column, Data, Moments, Projection};
pub use error::{Error, Result};
pub use evidence::{Calibration, Evidence, Interval, Resampling};
#[cfg(feature = "csv")]
pub use io::{Csv, CsvProblem, LoadedTable, RowTable};
pub use monitor::{Monitor, Progress};
pub use monte_carlo::{Calibrated, Draws, MonteCarlo, Standing};
pub use nalgebra;
pub use seed::{Seed, Stream, choose};
pub use sigtest_report as report;
