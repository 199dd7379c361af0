//! The affine map between input units and the scaled units of the kernels.

use sigtest_core::{Data, Moments, Result};

use super::covariance::Covariance;

/// How the scale factors of the columns are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScaleMode {
    /// Each column's standard deviation.
    PerColumn,
    /// The root mean variance for all columns, which keeps a spherical covariance spherical.
    Isotropic,
}

impl From<Covariance> for ScaleMode {
    fn from(family: Covariance) -> Self {
        if family.is_spherical() { Self::Isotropic } else { Self::PerColumn }
    }
}

/// Centres and scales the input columns, and drops the constant ones.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scaling {
    /// The name of each input column.
    pub names: Option<Vec<String>>,
    /// The offset of each input column.
    pub centre: Vec<f64>,
    /// The indices of the modelled (non-constant) columns, in increasing order.
    pub varying: Vec<usize>,
    /// The scale factor of each modelled column.
    pub scale: Vec<f64>,
}

impl Scaling {
    pub fn new(data: &Data, moments: &Moments, mode: ScaleMode) -> Result<Self> {
        let varying = moments.varying()?;
        let mut scale: Vec<f64> = varying.iter().map(|&column| moments.sds[column]).collect();
        if mode == ScaleMode::Isotropic {
            let mean_variance = scale.iter().map(|sd| sd * sd).sum::<f64>() / scale.len() as f64;
            scale.fill(mean_variance.sqrt());
        }
        let names = data.column_names().map(<[String]>::to_vec);
        Ok(Self { names, centre: moments.means.clone(), varying, scale })
    }

    pub fn new_identity(column_count: usize) -> Self {
        Self {
            names: None,
            centre: vec![0.0; column_count],
            varying: (0..column_count).collect(),
            scale: vec![1.0; column_count],
        }
    }

    /// Returns the number of modelled columns.
    pub fn get_dimension(&self) -> usize {
        self.varying.len()
    }

    /// Returns the term to subtract from a log density in scaled units to convert it to input units.
    pub fn compute_log_jacobian(&self) -> f64 {
        self.scale.iter().map(|scale| scale.ln()).sum()
    }

    /// Converts `row` from input units to scaled units.
    pub fn scale_row<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let columns = self.varying.iter().zip(&self.scale);
        columns.map(|(&column, scale)| (row[column] - self.centre[column]) / scale)
    }

    /// Converts `point` from scaled units to input units, and writes it to `row`.
    pub fn unscale_point(&self, point: impl IntoIterator<Item = f64>, row: &mut [f64]) {
        row.copy_from_slice(&self.centre);
        for ((&column, scale), value) in self.varying.iter().zip(&self.scale).zip(point) {
            row[column] += scale * value;
        }
    }
}
