//! The result of a hierarchical significance clustering.

pub mod builder;
mod diffuse;
mod labeller;
mod linkage;
mod pair_test;
pub mod refinement;
mod report;
pub mod stability;
mod summary;

pub use labeller::{Labeller, create_labeller};
pub use pair_test::{PairTest, PairVerdict};
use sigtest_core::{Data, Error, Result, Screening, Tree};
#[cfg(feature = "serde")]
pub(crate) use summary::count_members;
pub use summary::{ClusterSummary, ColumnContrast};

/// Clusters at two levels, with a label for every row at each.
///
/// - **Components** are Gaussian. A tree of tests splits the rows until no part is significantly
///   different from one Gaussian, and the leaves initialise a mixture.
/// - **Clusters** have any shape. Adjacent components are joined unless the density between them has
///   a significant valley, so a uniform, skewed or curved cloud is one cluster of several components.
///
/// Clusters are numbered from the largest down.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::ClusteringRecord",
        try_from = "crate::format_v1::ClusteringRecord"
    )
)]
pub struct Clustering {
    pub(crate) title: String,
    pub(crate) tree: Tree,
    pub(crate) labels: Vec<usize>,
    pub(crate) component_labels: Vec<usize>,
    pub(crate) labeller: Labeller,
    pub(crate) pair_tests: Vec<PairTest>,
    pub(crate) summaries: Vec<ClusterSummary>,
    pub(crate) screening: Screening,
    pub(crate) is_covariate_adjusted: bool,
    pub(crate) scatter: Scatter,
}

/// A subsample of the rows in two of the mixture's columns.
#[derive(Clone)]
pub(crate) struct Scatter {
    pub columns: [usize; 2],
    /// The points of each component.
    pub points: Vec<Vec<[f64; 2]>>,
}

impl Clustering {
    /// The number of clusters that valleys separate.
    pub fn count(&self) -> usize {
        self.summaries.len()
    }

    /// The cluster label of each row, in `0..count`.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The number of Gaussian components.
    pub fn count_components(&self) -> usize {
        self.labeller.mixture().components()
    }

    /// The component of each row, in `0..count_components`. Each component lies in one cluster. After
    /// a `merge`, the components are the given clusters in increasing order of their labels.
    pub fn get_component_labels(&self) -> &[usize] {
        &self.component_labels
    }

    /// The valley test of each pair of adjacent clusters; after a `merge`, of adjacent given clusters.
    pub fn get_pair_tests(&self) -> &[PairTest] {
        &self.pair_tests
    }

    /// The size of each cluster, the columns that set it apart and, on request, its stability.
    pub fn get_summaries(&self) -> &[ClusterSummary] {
        &self.summaries
    }

    /// The indices of the outliers. They were left out of the fit, and have the nearest cluster's label.
    pub fn get_outlier_rows(&self) -> &[usize] {
        &self.screening.outlier_rows
    }

    /// The outliers, copied rows and columns that were not used as they are.
    pub fn get_screening(&self) -> &Screening {
        &self.screening
    }

    /// The tree of tests. Its root tests one Gaussian, and each leaf names its cluster.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The final mixture, the projection of its input, and the cluster of each component.
    pub fn labeller(&self) -> &Labeller {
        &self.labeller
    }

    /// The cluster of the most probable component for each row of `data`. After a `merge`, each given
    /// cluster is one Gaussian here, so this can differ from the given labels of curved clusters.
    ///
    /// # Errors
    /// If the columns of `data` differ from those of the fit, or the fit was adjusted for covariates.
    pub fn predict(&self, data: &Data) -> Result<Vec<usize>> {
        if self.is_covariate_adjusted {
            return Err(Error::Unsupported {
                what: "`Clustering::predict` does not support clusters that were adjusted for covariates",
                remedy: "fit again with the new rows and their covariates",
            });
        }
        self.labeller.predict(data)
    }
}
