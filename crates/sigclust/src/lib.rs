//! Significance of clusters: tests of the cluster index against one Gaussian.
//!
//! - [`SigClust`] tests one split. Its default is exact; the published forms are under [`Null`].
//! - [`Hierarchical`] finds the clusters of any shape that valleys separate, and labels every row.
//! - [`cluster_index`] is the statistic, and [`Heuristics`] gives the gap statistic, the silhouette
//!   and Hartigan's index for comparison.
//!
//! SigClust is due to Liu, Hayes, Nobel and Marron (2008).
//!
//! ```
//! use sigclust::{Mixture, SigClust};
//!
//! let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [4.0, 0.0]], 1.0)?.sample(200, 1)?;
//! assert!(SigClust::new().test(&x)?.p_value() < 0.01);
//! # Ok::<(), sigclust::Error>(())
//! ```

#[cfg(feature = "serde")]
mod format_v1;
mod heuristics;
mod hierarchical;
mod index;
mod null;
mod split_test;
mod streams;

pub use gmm::{
    ClusterSummary, Clustering, ColumnContrast, Covariance, Labeller, Mixture, PairTest,
    PairVerdict,
};
pub use heuristics::{Count, Counts, Heuristics};
pub use hierarchical::Hierarchical;
pub use index::{Index, cluster_index};
pub use null::{Null, NullModel};
pub use sigtest_core::internal::common::*;
pub use sigtest_core::{Decision, Node, Reason, Standing, Tree, Valley};
pub use split_test::{Effect, SigClust, SigClustTest};
