//! The covariance families.

use std::fmt;

/// The constraint on a mixture's covariance matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[doc(alias("covariance_type", "mclustModelNames"))]
#[non_exhaustive]
pub enum Covariance {
    /// An unconstrained matrix for each component (mclust's VVV).
    #[default]
    #[doc(alias = "VVV")]
    Full,
    /// One unconstrained matrix for all components (EEE; scikit-learn's `tied`).
    #[doc(alias("EEE", "tied"))]
    SharedFull,
    /// A variance for each column and component (VVI).
    #[doc(alias("VVI", "diag"))]
    Diagonal,
    /// A variance for each column (EEI).
    #[doc(alias = "EEI")]
    SharedDiagonal,
    /// A variance for each component (VII).
    #[doc(alias = "VII")]
    Spherical,
    /// One variance for all columns and components (EII).
    #[doc(alias = "EII")]
    SharedSpherical,
}

impl Covariance {
    /// All six families, from the most to the least constrained.
    pub const ALL: [Self; 6] = [
        Self::SharedSpherical,
        Self::Spherical,
        Self::SharedDiagonal,
        Self::Diagonal,
        Self::SharedFull,
        Self::Full,
    ];

    /// The number of free parameters of a mixture in this family.
    #[doc(alias("nMclustParams", "degrees_of_freedom"))]
    pub fn parameters(self, component_count: usize, column_count: usize) -> usize {
        // `f64` is exact for any model within the size limits, and cannot overflow.
        let component_count = component_count as f64;
        let dimension = column_count as f64;
        let parameters_per_covariance = match (self.is_full(), self.is_spherical()) {
            (true, _) => dimension * (dimension + 1.0) / 2.0,
            (_, true) => 1.0,
            _ => dimension,
        };
        let covariance_count = if self.is_shared() { 1.0 } else { component_count };
        (component_count * (dimension + 1.0) - 1.0 + parameters_per_covariance * covariance_count)
            as usize
    }

    pub(crate) fn is_full(self) -> bool {
        matches!(self, Self::Full | Self::SharedFull)
    }

    pub(crate) fn is_spherical(self) -> bool {
        matches!(self, Self::Spherical | Self::SharedSpherical)
    }

    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::SharedFull | Self::SharedDiagonal | Self::SharedSpherical)
    }

    /// Returns the min number of rows for a component with a non-degenerate covariance.
    pub(crate) fn get_min_component_rows(self, column_count: usize) -> usize {
        match self {
            Self::Full => column_count + 2,
            Self::Diagonal | Self::Spherical => 3,
            _ => 0,
        }
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = match (self.is_full(), self.is_spherical()) {
            (true, _) => "full",
            (_, true) => "spherical",
            _ => "diagonal",
        };
        write!(f, "{}{shape}", if self.is_shared() { "shared " } else { "" })
    }
}
