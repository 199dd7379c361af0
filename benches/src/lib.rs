//! Data files, workloads and timing shared by the scorecard and the benchmarks.

pub mod datasets;
pub mod timing;
pub mod workloads;
