//! The Gaussian mixture: its constructors and parameters.

mod density;
mod merge;
mod report;
mod sampling;

pub use merge::{compute_fisher_discriminant, reduce_components};
use nalgebra::DMatrix;
use sigtest_core::{Data, Error, Result, check};

use crate::model::{Covariance, MixtureParameters, Scaling};

/// The max number of values in a sample or a matrix of responsibilities (16 GB).
const MAX_OUTPUT_VALUES: f64 = 2e9;

/// The density p(y) = Σₖ wₖ N(y; mₖ, Cₖ).
///
/// A column that was constant in the fit is excluded from the density. It keeps its index in the
/// means, the covariances (as zeros) and the samples. Named columns are matched by name.
///
/// ```
/// use gmm::{Data, Mixture};
///
/// let mixture = Mixture::spherical(&[0.5, 0.5], &[[-2.0], [2.0]], 1.0)?;
/// let data = Data::from_rows([[0.0], [3.0]])?;
/// assert!((mixture.memberships(&data)?.row(0)[0] - 0.5).abs() < 1e-12);
/// assert_eq!(mixture.labels(&data)?[1], 1);
/// # Ok::<(), gmm::Error>(())
/// ```
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::MixtureRecord", try_from = "crate::format_v1::MixtureRecord")
)]
#[doc(alias("GMM", "gaussian_mixture_model"))]
pub struct Mixture {
    pub(crate) scaling: Scaling,
    pub(crate) parameters: MixtureParameters,
}

impl Mixture {
    /// Creates a mixture from `weights` (normalised to sum to 1), `means` and `covariances`.
    ///
    /// # Errors
    /// If the lengths differ, a weight is not positive, a value is not finite, or a covariance is
    /// not symmetric and positive definite.
    pub fn new(
        weights: &[f64],
        means: &[impl AsRef<[f64]>],
        covariances: &[DMatrix<f64>],
    ) -> Result<Self> {
        let means = Data::from_rows(means)?;
        check::length("`covariances` (one for each mean)", means.rows(), covariances.len())?;
        for (component, covariance) in covariances.iter().enumerate() {
            check::length(
                "the rows of a matrix in `covariances`",
                means.columns(),
                covariance.nrows(),
            )?;
            check::length(
                "the columns of a matrix in `covariances`",
                means.columns(),
                covariance.ncols(),
            )?;
            let is_symmetric = |i: usize, j: usize| {
                let scale = covariance[(i, i)].sqrt() * covariance[(j, j)].sqrt();
                scale > 0.0 && (covariance[(i, j)] - covariance[(j, i)]).abs() <= 1e-8 * scale
            };
            if !(0..means.columns()).all(|i| (0..=i).all(|j| is_symmetric(i, j))) {
                return Err(Error::BadCovariance { component });
            }
        }
        Self::from_entries(Covariance::Full, weights, &means, |component, i, j| {
            covariances[component][(i, j)]
        })
    }

    /// Creates a mixture in which every covariance is `variance` times the identity.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn spherical(weights: &[f64], means: &[impl AsRef<[f64]>], variance: f64) -> Result<Self> {
        let means = Data::from_rows(means)?;
        Self::from_entries(Covariance::SharedSpherical, weights, &means, |_, _, _| variance)
    }

    /// `get_entry(component, i, j)` gives the covariances. The first component sets the scaling.
    fn from_entries(
        family: Covariance,
        weights: &[f64],
        means: &Data,
        get_entry: impl Fn(usize, usize, usize) -> f64,
    ) -> Result<Self> {
        let dimension = means.columns();
        check::length("`weights` (one for each mean)", means.rows(), weights.len())?;
        check::finite("`weights`", weights)?;
        for &weight in weights {
            check::setting(weight > 0.0, "entry of `weights`", weight, "a value > 0")?;
        }
        let scaling = Scaling {
            centre: means.row(0).to_vec(),
            scale: Vec::from_fn(dimension, |column| get_entry(0, column, column).sqrt()),
            ..Scaling::new_identity(dimension)
        };
        let mut parameters = MixtureParameters::new_standard(family, means.rows(), dimension);
        let total_weight: f64 = weights.iter().sum();
        parameters.weights = weights.iter().map(|weight| weight / total_weight).collect();
        parameters.means = means.iter_rows().flat_map(|mean| scaling.scale_row(mean)).collect();
        parameters.set_covariances(|component, i, j| {
            get_entry(component, i, j) / (scaling.scale[i] * scaling.scale[j])
        });
        parameters.update_cholesky_factors()?;
        check::finite("`means` (in standard deviations)", &parameters.shifts)?;
        Ok(Self { scaling, parameters })
    }

    /// The number of components.
    pub fn components(&self) -> usize {
        self.parameters.count_components()
    }

    /// The number of columns, including constant ones.
    pub fn columns(&self) -> usize {
        self.scaling.centre.len()
    }

    /// The indices of the columns that were constant in the fit.
    pub fn left_out(&self) -> Vec<usize> {
        let is_constant = |column: &usize| self.scaling.varying.binary_search(column).is_err();
        (0..self.columns()).filter(is_constant).collect()
    }

    /// The covariance family.
    pub fn family(&self) -> Covariance {
        self.parameters.family
    }

    /// The weight (mixing proportion) of each component.
    #[doc(alias = "mixing_proportions")]
    pub fn weights(&self) -> &[f64] {
        &self.parameters.weights
    }

    /// The mean of each component.
    pub fn means(&self) -> Vec<Vec<f64>> {
        let mut means = vec![vec![0.0; self.columns()]; self.components()];
        for (component, mean) in means.iter_mut().enumerate() {
            self.scaling.unscale_point(self.parameters.get_mean(component).iter().copied(), mean);
        }
        means
    }

    /// The variance of each column within each component.
    pub fn variances(&self) -> Vec<Vec<f64>> {
        Vec::from_fn(self.components(), |component| {
            Vec::from_fn(self.columns(), |column| self.get_covariance(component, column, column))
        })
    }

    /// The dense covariance matrix of each component. For a diagonal family with thousands of
    /// columns, use [`variances`](Self::variances).
    pub fn covariances(&self) -> Vec<DMatrix<f64>> {
        let size = self.columns();
        Vec::from_fn(self.components(), |component| {
            DMatrix::from_fn(size, size, |i, j| self.get_covariance(component, i, j))
        })
    }

    /// Returns entry (`i`, `j`) of a component's covariance, in input columns and units.
    pub(crate) fn get_covariance(&self, component: usize, i: usize, j: usize) -> f64 {
        let Scaling { varying, scale, .. } = &self.scaling;
        match [i, j].map(|column| varying.binary_search(&column)) {
            [Ok(i), Ok(j)] => {
                self.parameters.get_covariance(component, i, j) * (scale[i] * scale[j])
            }
            _ => 0.0,
        }
    }
}
