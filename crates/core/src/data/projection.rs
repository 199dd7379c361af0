//! Removal of constant columns, and projection on principal components.

use nalgebra::DMatrix;
use rayon::prelude::*;
use sigtest_numerics::linalg::{Pca, View, as_transposed_view, multiply_matrices};

use sigtest_numerics::stats::{compute_quantile, compute_range};

use super::{
    align_columns, centre_columns, describe_constant_columns, format_column_label, replace_values,
    require_nonnegative_weights, require_unweighted,
};
use crate::error::EIGENDECOMPOSITION_ERROR;
use crate::{Data, Error, Result, check};

/// The map from a caller's columns to those that a model was fitted on: constant columns are
/// removed, and the rest may be projected on some axes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::ProjectionRecord",
        try_from = "crate::format_v1::ProjectionRecord"
    )
)]
pub struct Projection {
    pub(crate) column_names: Option<Vec<String>>,
    pub(crate) means: Vec<f64>,
    pub(crate) varying_indices: Vec<usize>,
    /// Column-major, with a row for each input column. Empty when columns are only selected.
    pub(crate) axes: Vec<f64>,
}

impl Projection {
    /// Keeps the columns of `data` that vary.
    ///
    /// # Errors
    /// If none does, or a weight is negative.
    pub fn varying(data: &Data) -> Result<Self> {
        require_nonnegative_weights(data)?;
        let moments = data.moments();
        let names = data.column_names().map(<[String]>::to_vec);
        Ok(Self {
            column_names: names,
            varying_indices: moments.varying()?,
            means: moments.means,
            axes: Vec::new(),
        })
    }

    /// Projects on the leading `component_count` principal components of `data`, or on as many as it has.
    ///
    /// # Errors
    /// If `component_count` is 0, no column varies, the rows have weights, or `data` has more than 3,000 rows and
    /// more than 3,000 columns.
    pub fn principal(data: &Data, component_count: usize) -> Result<Self> {
        check_decomposable(data)?;
        Self::fit_principal_axes(data, component_count, Pca::fit_exact)
    }

    fn fit_principal_axes(
        data: &Data,
        component_count: usize,
        decompose: fn(&DMatrix<f64>, usize) -> Option<Pca>,
    ) -> Result<Self> {
        require_unweighted(data, "a principal component analysis")?;
        check::count("`component_count`", component_count, usize::MAX)?;
        let varying = Self::varying(data)?;
        let pca =
            decompose(&centre_columns(data, &varying.means), component_count.min(data.columns()));
        set_projection_axes(varying, &pca.ok_or(EIGENDECOMPOSITION_ERROR)?.axes)
    }

    /// The axes, one in each column; `None` when columns are only selected.
    pub fn axes(&self) -> Option<DMatrix<f64>> {
        (!self.axes.is_empty())
            .then(|| DMatrix::from_column_slice(self.means.len(), self.dimensions(), &self.axes))
    }

    /// The mean of each input column.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The number of output columns.
    pub fn dimensions(&self) -> usize {
        if self.axes.is_empty() {
            self.varying_indices.len()
        } else {
            self.axes.len() / self.means.len()
        }
    }

    /// The indices of the constant columns.
    pub fn left_out(&self) -> Vec<usize> {
        (0..self.means.len())
            .filter(|index| self.varying_indices.binary_search(index).is_err())
            .collect()
    }

    /// Sentences that say which columns were removed, and whether the rest were projected.
    pub fn notes(&self) -> Vec<String> {
        let constant = describe_constant_columns(self.column_names.as_deref(), &self.left_out());
        constant.into_iter().chain(self.describe_axes()).collect()
    }

    pub(crate) fn describe_axes(&self) -> Option<String> {
        (!self.axes.is_empty()).then(|| {
            format!(
                "The {} columns were projected on {} principal components.",
                self.varying_indices.len(),
                self.dimensions()
            )
        })
    }

    /// The rows of `data` in the model's columns. Named columns are matched by name.
    ///
    /// # Errors
    /// If the columns differ from those that the projection was fitted on.
    #[doc(alias = "transform")]
    pub fn apply(&self, data: &Data) -> Result<Data> {
        const BLOCK_ROW_COUNT: usize = 256;
        let names = self.column_names.as_deref();
        let column_count = self.means.len();
        let data = align_columns(data, column_count, names)?;
        let Some(axes) = self.axes() else {
            let labels =
                self.varying_indices.iter().map(|&index| format_column_label(names, index));
            return data
                .select_columns(self.varying_indices.iter().copied())?
                .with_column_names(labels);
        };
        let component_count = axes.ncols();
        let mut scores = vec![0.0; data.rows() * component_count];
        let blocks = data.values().par_chunks(BLOCK_ROW_COUNT * column_count);
        scores.par_chunks_mut(BLOCK_ROW_COUNT * component_count).zip(blocks).for_each(
            |(output, block)| {
                let centred: Vec<f64> = block
                    .iter()
                    .zip(self.means.iter().cycle())
                    .map(|(value, mean)| value - mean)
                    .collect();
                let row_count = block.len() / column_count;
                let centred = View::from_slice_with_strides(
                    &centred,
                    column_count,
                    row_count,
                    1,
                    column_count,
                );
                output.copy_from_slice(
                    multiply_matrices(as_transposed_view(&axes), centred).as_slice(),
                );
            },
        );
        let labels = (1..=component_count).map(|number| format!("component {number}"));
        replace_values(&data, component_count, scores)?.with_column_names(labels)
    }
}

/// Returns an error for data whose full eigendecomposition would take minutes.
pub fn check_decomposable(data: &Data) -> Result<()> {
    let min_dimension = data.rows().min(data.columns()) as f64;
    let remedy = "keep fewer columns with `Data::most_variable`";
    check::size("the smaller of the row and column counts", min_dimension, 3000.0, remedy)
}

/// As [`principal`](Projection::principal), with approximate axes where exact ones would be slow.
pub fn fit_randomised_projection(data: &Data, component_count: usize) -> Result<Projection> {
    Projection::fit_principal_axes(data, component_count, Pca::fit_randomised)
}

/// Keeps the columns that vary if the rows can support a mixture in that many, and otherwise
/// projects on one principal component for each ten rows, from 2 to 24. Columns in
/// [mixed units](has_mixed_units) are standardised first.
pub fn fit_mixture_projection(data: &Data) -> Result<Projection> {
    let varying = Projection::varying(data)?;
    if varying.dimensions() <= get_max_mixture_columns(data.rows()) {
        return Ok(varying);
    }
    let component_count = (data.rows() / 10).clamp(2, 24);
    if !has_mixed_units(data) {
        return fit_randomised_projection(data, component_count);
    }
    let standardised = fit_randomised_projection(&data.standardise()?, component_count)?;
    let mut axes = standardised.axes().expect("a principal projection has axes");
    for (mut row, sd) in axes.row_iter_mut().zip(data.moments().sds) {
        row *= if sd > 0.0 { sd.recip() } else { 0.0 };
    }
    set_projection_axes(varying, &axes)
}

/// Whether the columns' scales differ so much that distances would ignore some of them.
///
/// Sparse columns are not compared: they have a small standard deviation in any unit.
pub fn has_mixed_units(data: &Data) -> bool {
    const MAX_SD_RATIO: f64 = 30.0;
    const MAX_CHECKED_ROW_COUNT: usize = 200;
    let sds = data.moments().sds;
    let [_, max_sd] = compute_range(sds.iter().copied());
    let row_count = data.rows().min(MAX_CHECKED_ROW_COUNT);
    let is_dense = |column: usize| {
        let mut values =
            Vec::from_fn(row_count, |index| data.row(index * data.rows() / row_count)[column]);
        compute_quantile(&mut values, 0.25) < compute_quantile(&mut values, 0.75)
    };
    (0..sds.len())
        .any(|column| sds[column] > 0.0 && MAX_SD_RATIO * sds[column] < max_sd && is_dense(column))
}

/// The maximum number of columns in which `row_count` rows can support a mixture.
pub fn get_max_mixture_columns(row_count: usize) -> usize {
    (row_count / 5).clamp(2, 50)
}

/// The names of the columns that `projection` was fitted on.
pub fn get_input_names(projection: &Projection) -> Option<&[String]> {
    projection.column_names.as_deref()
}

/// The same centring, followed by projection on the columns of `axes`.
pub fn set_projection_axes(projection: Projection, axes: &DMatrix<f64>) -> Result<Projection> {
    if axes.is_empty() {
        Err(Error::NoSpread)
    } else {
        Ok(Projection { axes: axes.as_slice().into(), ..projection })
    }
}
