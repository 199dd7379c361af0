//! Cluster labels for new rows.

use sigtest_core::internal::{align_columns, copy_column_names, get_input_names, replace_values};
use sigtest_core::report::Plot;
use sigtest_core::{Data, Projection, Result};

use crate::mixture::Mixture;

/// Assigns rows to clusters: projects them, takes the most probable component of a mixture, and
/// returns the cluster that holds this component.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::LabellerRecord",
        try_from = "crate::format_v1::LabellerRecord"
    )
)]
pub struct Labeller {
    pub(crate) projection: Projection,
    pub(crate) mixture: Mixture,
    /// The cluster of each component.
    pub(crate) component_clusters: Vec<usize>,
    /// The interval to which each input column is clamped; empty if none is.
    pub(crate) ranges: Vec<[f64; 2]>,
}

impl Labeller {
    /// The map from the input columns to the mixture's columns.
    pub fn projection(&self) -> &Projection {
        &self.projection
    }

    /// The mixture. Each of its components lies in one cluster.
    pub fn mixture(&self) -> &Mixture {
        &self.mixture
    }

    /// The cluster of each component of the [`mixture`](Self::mixture).
    pub fn get_component_clusters(&self) -> &[usize] {
        &self.component_clusters
    }

    /// The cluster label of each row of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from those of the fit.
    pub fn predict(&self, data: &Data) -> Result<Vec<usize>> {
        Ok(self.convert_to_clusters(&self.predict_components(data)?))
    }

    /// The most probable component of each row of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from those of the fit.
    pub fn predict_components(&self, data: &Data) -> Result<Vec<usize>> {
        self.mixture.labels(&self.project_rows(data)?)
    }

    /// Plots the mixture's contours over the rows of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from those of the fit.
    pub fn plot_over(&self, data: &Data) -> Result<Plot> {
        self.mixture.plot_over(&self.projection.apply(data)?)
    }

    pub(crate) fn count_clusters(&self) -> usize {
        self.component_clusters.iter().max().map_or(0, |max_label| max_label + 1)
    }

    pub(crate) fn convert_to_clusters(&self, component_labels: &[usize]) -> Vec<usize> {
        component_labels.iter().map(|&component| self.component_clusters[component]).collect()
    }

    /// The rows in the mixture's columns. One gross value would decide a row's label by the variances
    /// of its column, so values are first clamped to `ranges`.
    pub(crate) fn project_rows(&self, data: &Data) -> Result<Data> {
        let data =
            align_columns(data, self.projection.means().len(), get_input_names(&self.projection))?;
        let pairs = || data.values().iter().zip(self.ranges.iter().cycle());
        if pairs().all(|(value, [min, max])| (min..=max).contains(&value)) {
            return self.projection.apply(&data);
        }
        let values = pairs().map(|(value, &[min, max])| value.clamp(min, max)).collect();
        self.projection
            .apply(&copy_column_names(replace_values(&data, data.columns(), values)?, &data))
    }
}

/// Creates a labeller with one cluster for each component of `mixture`, which was fitted to
/// `fitted_rows` under `projection`.
pub fn create_labeller(projection: Projection, mixture: Mixture, fitted_rows: &Data) -> Labeller {
    /// The ranges extend beyond the fitted rows by this fraction of their span.
    const RANGE_MARGIN: f64 = 0.1;
    let mut ranges = vec![[f64::MAX, f64::MIN]; fitted_rows.columns()];
    for row in fitted_rows.iter_rows() {
        for ([min, max], &value) in ranges.iter_mut().zip(row) {
            (*min, *max) = (min.min(value), max.max(value));
        }
    }
    for [min, max] in &mut ranges {
        let margin = RANGE_MARGIN * (*max - *min);
        (*min, *max) = (*min - margin, *max + margin);
    }
    Labeller {
        component_clusters: (0..mixture.components()).collect(),
        projection,
        mixture,
        ranges,
    }
}
