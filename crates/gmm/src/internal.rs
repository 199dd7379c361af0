//! Items for the other crates of this workspace. They are not part of the public API.

pub use crate::clustering::builder::{ClusteringBuilder, GivenClusters, Leaves};
pub use crate::clustering::create_labeller;
pub use crate::clustering::refinement::fit_mixture_from_labels;
pub use crate::clustering::stability::estimate_stability;
pub use crate::kmeans::create_rough_kmeans;
pub use crate::labels::renumber_labels;
pub use crate::mixture::{compute_fisher_discriminant, reduce_components};
