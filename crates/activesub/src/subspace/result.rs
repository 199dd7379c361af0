//! The fitted subspace, and the quantities derived from it.

use sigtest_core::internal::{align_columns, format_column_label, replace_values};
use sigtest_core::{Data, Result, check};
use sigtest_numerics::stats::{argmax, argsort};

use super::bootstrap::{Bands, UNBOUNDED_INTERVAL};
use super::covariance::ColumnScaling;
use super::directions::Directions;

/// One column, and how much the score depends on it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Variable {
    /// The column's index.
    pub column: usize,
    /// The column's name.
    pub name: String,
    /// The activity score: the mean square of the gradient along the column. It sums over all
    /// directions, since a narrow bump contributes to those with small eigenvalues.
    pub activity: f64,
}

/// The result of [`ActiveSubspace`](crate::ActiveSubspace).
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::SubspaceRecord",
        try_from = "crate::format_v1::SubspaceRecord"
    )
)]
pub struct Subspace {
    pub(crate) scaling: ColumnScaling,
    pub(crate) mean_gradient: Vec<f64>,
    pub(crate) principal: Directions,
    pub(crate) active: Directions,
    pub(crate) bands: Option<Bands>,
    pub(crate) gradient_count: usize,
    pub(crate) bandwidth: Option<f64>,
    /// A subsample of the rows on the first two active directions, for the plot.
    pub(crate) projected_rows: Vec<[f64; 2]>,
}

impl Subspace {
    /// The mean gradient, with one entry for each column, in the original units of the columns.
    #[doc(alias = "average_derivative")]
    pub fn mean_gradient(&self) -> &[f64] {
        &self.mean_gradient
    }

    /// The directions in which the gradient varies about its mean: its PCA, or its sparse PCA.
    pub fn principal(&self) -> &Directions {
        &self.principal
    }

    /// The directions along which the score changes: the eigenvectors of E[∇ ∇′].
    pub fn active(&self) -> &Directions {
        &self.active
    }

    /// The suggested number of active directions: those before the largest ratio of consecutive
    /// eigenvalues, or all if every ratio is below 2. Eigenvalues are floored at 1% of the largest.
    pub fn dimension(&self) -> usize {
        let floor = 0.01 * self.active.values[0] + 1e-300;
        let values: Vec<f64> = self.active.values.iter().map(|value| value.max(floor)).collect();
        let ratios: Vec<f64> = values.array_windows().map(|[value, next]| value / next).collect();
        if ratios.iter().all(|&ratio| ratio < 2.0) { values.len() } else { 1 + argmax(&ratios) }
    }

    /// Every column, in descending order of activity. Those in [`Bands::unestimated`] have an
    /// activity of 0.
    #[doc(alias("activity_scores", "feature_importances"))]
    pub fn ranking(&self) -> Vec<Variable> {
        let Directions { values, vectors } = &self.active;
        let negative_activities = Vec::from_fn(self.mean_gradient.len(), |column| {
            let terms =
                values.iter().zip(vectors).map(|(value, vector)| value * vector[column].powi(2));
            -terms.sum::<f64>()
        });
        let build_variable = |column| Variable {
            column,
            name: format_column_label(self.scaling.names.as_deref(), column),
            activity: -negative_activities[column],
        };
        argsort(&negative_activities).into_iter().map(build_variable).collect()
    }

    /// The bootstrap bands, if there were replicates.
    pub fn bands(&self) -> Option<&Bands> {
        self.bands.as_ref()
    }

    /// The columns whose mean gradient's band excludes 0; none unless the model was retrained.
    #[doc(alias = "significant_variables")]
    pub fn claimed(&self) -> Vec<Variable> {
        let Some(bands) = self.bands.as_ref().filter(|bands| bands.retrained) else {
            return Vec::new();
        };
        let mut variables = self.ranking();
        variables.retain(|variable| !bands.mean_gradient[variable.column].contains(0.0));
        variables
    }

    /// The coordinates of each row on the first `direction_count` active directions.
    ///
    /// # Errors
    /// If the columns are not those of the fit, or `direction_count` is 0 or exceeds the number of
    /// directions.
    #[doc(alias = "transform")]
    pub fn project(&self, x: &Data, direction_count: usize) -> Result<Data> {
        let x = align_columns(x, self.mean_gradient.len(), self.scaling.names.as_deref())?;
        check::count("`direction_count`", direction_count, self.active.vectors.len())?;
        let directions = &self.active.vectors[..direction_count];
        let values = x.iter_rows().flat_map(|row| {
            directions.iter().map(|direction| self.scaling.project_row(row, direction))
        });
        replace_values(&x, direction_count, values.collect())?
            .with_column_names((1..=direction_count).map(|number| format!("direction {number}")))
    }

    /// Embeds the subspace in the columns `names`, among which the fitted columns are at
    /// `column_indices`. The other columns have loadings of 0, and are marked as unestimated.
    pub(crate) fn expand_to_all_columns(
        mut self,
        column_indices: &[usize],
        names: Vec<String>,
    ) -> Self {
        let column_count = names.len();
        let ColumnScaling { means, scales, gradient_factors, .. } = &mut self.scaling;
        let vectors = self.principal.vectors.iter_mut().chain(&mut self.active.vectors);
        for values in vectors.chain([means, scales, gradient_factors, &mut self.mean_gradient]) {
            *values = scatter_values(values, column_indices, vec![0.0; column_count]);
        }
        if let Some(bands) = &mut self.bands {
            bands.unestimated =
                (0..column_count).filter(|column| !column_indices.contains(column)).collect();
            for band in bands.principal.iter_mut().chain([&mut bands.mean_gradient]) {
                *band =
                    scatter_values(band, column_indices, vec![UNBOUNDED_INTERVAL; column_count]);
            }
        }
        self.scaling.names = Some(names);
        self
    }
}

/// Sets `output[indices[i]] = values[i]` for each i.
fn scatter_values<T: Copy>(values: &[T], indices: &[usize], mut output: Vec<T>) -> Vec<T> {
    indices.iter().zip(values).for_each(|(&index, &value)| output[index] = value);
    output
}
