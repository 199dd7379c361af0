//! Single-cell counts for [`sigtest`](https://docs.rs/sigtest).
//!
//! [`CountMatrix`] holds the counts of genes in cells, without storing the zeros.

mod matrix;

pub use matrix::{CellCounts, CountMatrix};
