//! Tests for clusters by relative fit: does a larger mixture describe held-out rows better?
//!
//! - [`Rift`] tests one Gaussian against a mixture of two (RIFT and M-RIFT).
//! - [`Sequential`] (S-RIFT) and [`Hierarchical`] (H-RIFT) count the clusters.
//! - [`Comparison`] compares any two [`Density`] values on held-out rows.
//!
//! The methods are those of Chakravarti, Balakrishnan and Wasserman (2019, arXiv:1910.02566).
//!
//! ```
//! use relfit::{Mixture, Rift};
//!
//! let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [5.0, 0.0]], 1.0)?.sample(600, 1)?;
//! assert!(Rift::new().test(&x)?.p_value() < 0.001);
//! # Ok::<(), relfit::Error>(())
//! ```

mod comparison;
#[cfg(feature = "serde")]
mod format_v1;
mod hierarchical;
mod holdout;
mod rift;
mod sequential;

pub use comparison::{Compared, Comparison, Density};
pub use gmm::{ClusterSummary, Clustering, Covariance, Labeller, Mixture};
pub use hierarchical::Hierarchical;
pub use rift::{Rift, RiftTest};
pub use sequential::{Sequence, Sequential, Step};
pub use sigtest_core::internal::common::*;
pub use sigtest_core::{
    ColumnFinding, Decision, Node, Reason, ScreenedColumn, Screening, Tree, Valley,
};
