//! The records of stored format 1. Their field names, order and values are frozen.

use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Projection, Result, Screening, Tree};

use crate::clustering::{Scatter, count_members};
use crate::model::{MixtureParameters, Scaling};
use crate::{
    Candidate, ClusterSummary, Clustering, Covariance, Criterion, Fit, Labeller, Mixture, PairTest,
    Partition, Selection,
};

fn check_consistency(is_consistent: bool, what: &'static str) -> Result<()> {
    if is_consistent { Ok(()) } else { Err(Error::Damaged { what }) }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScalingRecord {
    names: Option<Vec<String>>,
    centre: Vec<f64>,
    varying: Vec<usize>,
    scale: Vec<f64>,
}

impl From<Scaling> for ScalingRecord {
    fn from(scaling: Scaling) -> Self {
        Self {
            names: scaling.names,
            centre: scaling.centre,
            varying: scaling.varying,
            scale: scaling.scale,
        }
    }
}

impl TryFrom<ScalingRecord> for Scaling {
    type Error = Error;

    fn try_from(record: ScalingRecord) -> Result<Self> {
        let ScalingRecord { names, centre, varying, scale } = record;
        let is_consistent = scale.len() == varying.len()
            && varying.is_sorted_by(|a, b| a < b)
            && varying.iter().all(|&column| column < centre.len())
            && names.as_ref().is_none_or(|names| names.len() == centre.len())
            && scale.iter().all(|&factor| factor > 0.0);
        check_consistency(is_consistent, "the `scaling` of a `Mixture` is inconsistent")?;
        Ok(Self { names, centre, varying, scale })
    }
}

/// `whiteners`, `shifts` and `peaks` are copied, never recomputed: k-means stores `peaks` of 0, and
/// a loaded model must predict the same bits as the saved one.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ParametersRecord {
    family: Covariance,
    d: usize,
    weights: Vec<f64>,
    means: Vec<f64>,
    covariances: Vec<f64>,
    whiteners: Vec<f64>,
    shifts: Vec<f64>,
    peaks: Vec<f64>,
}

impl From<MixtureParameters> for ParametersRecord {
    fn from(parameters: MixtureParameters) -> Self {
        Self {
            family: parameters.family,
            d: parameters.dimension,
            weights: parameters.weights,
            means: parameters.means,
            covariances: parameters.covariances,
            whiteners: parameters.whiteners,
            shifts: parameters.shifts,
            peaks: parameters.log_normalisers,
        }
    }
}

impl From<ParametersRecord> for MixtureParameters {
    fn from(record: ParametersRecord) -> Self {
        Self {
            family: record.family,
            dimension: record.d,
            weights: record.weights,
            means: record.means,
            covariances: record.covariances,
            whiteners: record.whiteners,
            shifts: record.shifts,
            log_normalisers: record.peaks,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MixtureRecord {
    scaling: ScalingRecord,
    components: ParametersRecord,
}

impl From<Mixture> for MixtureRecord {
    fn from(mixture: Mixture) -> Self {
        Self { scaling: mixture.scaling.into(), components: mixture.parameters.into() }
    }
}

impl TryFrom<MixtureRecord> for Mixture {
    type Error = Error;

    fn try_from(record: MixtureRecord) -> Result<Self> {
        let scaling = Scaling::try_from(record.scaling)?;
        let parameters = MixtureParameters::from(record.components);
        let component_count = parameters.count_components();
        let dimension = scaling.get_dimension();
        let is_consistent = component_count * dimension > 0
            && parameters.dimension == dimension
            && parameters.means.len() == component_count * dimension
            && parameters.shifts.len() == component_count * dimension
            && parameters.log_normalisers.len() == component_count
            && parameters.covariances.len() == component_count * parameters.get_stride()
            && parameters.whiteners.len() == parameters.covariances.len()
            && parameters.weights.iter().all(|&weight| weight >= 0.0)
            && (parameters.weights.iter().sum::<f64>() - 1.0).abs() < 1e-9
            && parameters.clone().update_cholesky_factors().is_ok();
        check_consistency(is_consistent, "the `components` of a `Mixture` are inconsistent")?;
        Ok(Self { scaling, parameters })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PartitionRecord {
    centres: Mixture,
    labels: Vec<usize>,
    within_squares: f64,
}

impl From<Partition> for PartitionRecord {
    fn from(Partition { centres, labels, within_squares }: Partition) -> Self {
        Self { centres, labels, within_squares }
    }
}

impl From<PartitionRecord> for Partition {
    fn from(PartitionRecord { centres, labels, within_squares }: PartitionRecord) -> Self {
        Self { centres, labels, within_squares }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FitRecord {
    mixture: Mixture,
    trace: Vec<f64>,
    log_likeliest: f64,
    total_weight: f64,
    converged: bool,
    collapsed: bool,
}

impl From<Fit> for FitRecord {
    fn from(fit: Fit) -> Self {
        Self {
            mixture: fit.mixture,
            trace: fit.trace,
            log_likeliest: fit.classification_log_likelihood,
            total_weight: fit.total_weight,
            converged: fit.converged,
            collapsed: fit.collapsed,
        }
    }
}

impl TryFrom<FitRecord> for Fit {
    type Error = Error;

    fn try_from(record: FitRecord) -> Result<Self> {
        check_consistency(!record.trace.is_empty(), "the `trace` of a `Fit` is empty")?;
        check_consistency(record.total_weight > 0.0, "the `total_weight` of a `Fit` is <= 0")?;
        Ok(Self {
            mixture: record.mixture,
            trace: record.trace,
            classification_log_likelihood: record.log_likeliest,
            total_weight: record.total_weight,
            converged: record.converged,
            collapsed: record.collapsed,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SelectionRecord {
    best: Fit,
    candidates: Vec<Candidate>,
    criterion: Criterion,
    /// Since format 2.
    #[serde(default)]
    screening: Screening,
}

impl From<Selection> for SelectionRecord {
    fn from(Selection { best, candidates, criterion, screening }: Selection) -> Self {
        Self { best, candidates, criterion, screening }
    }
}

impl From<SelectionRecord> for Selection {
    fn from(SelectionRecord { best, candidates, criterion, screening }: SelectionRecord) -> Self {
        Self { best, candidates, criterion, screening }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LabellerRecord {
    projection: Projection,
    mixture: Mixture,
    /// Since format 2; before it, each component was a cluster.
    #[serde(default)]
    component_clusters: Option<Vec<usize>>,
    /// Since format 2.
    #[serde(default)]
    ranges: Vec<[f64; 2]>,
}

impl From<Labeller> for LabellerRecord {
    fn from(Labeller { projection, mixture, component_clusters, ranges }: Labeller) -> Self {
        Self { projection, mixture, component_clusters: Some(component_clusters), ranges }
    }
}

impl TryFrom<LabellerRecord> for Labeller {
    type Error = Error;

    fn try_from(record: LabellerRecord) -> Result<Self> {
        let LabellerRecord { projection, mixture, component_clusters, ranges } = record;
        let component_count = mixture.components();
        let component_clusters =
            component_clusters.unwrap_or_else(|| (0..component_count).collect());
        let is_consistent = component_clusters.len() == component_count
            && component_clusters.iter().all(|&label| label < component_count)
            && [0, projection.means().len()].contains(&ranges.len())
            && ranges.iter().all(|[min, max]| min <= max);
        check_consistency(is_consistent, "the fields of a `Labeller` are inconsistent")?;
        Ok(Self { projection, mixture, component_clusters, ranges })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClusteringRecord {
    title: String,
    tree: Tree,
    labels: Vec<usize>,
    labeller: Labeller,
    adjusted: bool,
    scatter: Vec<Vec<[f64; 2]>>,
    /// Since format 2; before it, the first two columns.
    #[serde(default)]
    scatter_columns: Option<[usize; 2]>,
    /// Since format 2; before it, equal to `labels`.
    #[serde(default)]
    component_labels: Option<Vec<usize>>,
    /// Since format 2.
    #[serde(default)]
    pair_tests: Vec<PairTest>,
    /// Since format 2; before it, derived from `labels`.
    #[serde(default)]
    summaries: Option<Vec<ClusterSummary>>,
    /// Since format 2.
    #[serde(default)]
    screening: Screening,
}

impl From<Clustering> for ClusteringRecord {
    fn from(clustering: Clustering) -> Self {
        Self {
            title: clustering.title,
            tree: clustering.tree,
            labels: clustering.labels,
            labeller: clustering.labeller,
            adjusted: clustering.is_covariate_adjusted,
            scatter: clustering.scatter.points,
            scatter_columns: Some(clustering.scatter.columns),
            component_labels: Some(clustering.component_labels),
            pair_tests: clustering.pair_tests,
            summaries: Some(clustering.summaries),
            screening: clustering.screening,
        }
    }
}

impl TryFrom<ClusteringRecord> for Clustering {
    type Error = Error;

    fn try_from(record: ClusteringRecord) -> Result<Self> {
        let ClusteringRecord { labels, labeller, .. } = record;
        let component_labels = record.component_labels.unwrap_or_else(|| labels.clone());
        check_consistency(
            component_labels.iter().all(|&label| label < labeller.mixture.components())
                && labeller.convert_to_clusters(&component_labels) == labels,
            "the `labels` of a `Clustering` disagree with its components",
        )?;
        let cluster_count = labeller.count_clusters();
        let summaries = record
            .summaries
            .unwrap_or_else(|| count_members(&labels, &labeller.component_clusters, cluster_count));
        let columns = record.scatter_columns.unwrap_or([0, 1]);
        check_consistency(
            summaries.len() == cluster_count
                && columns[0] < columns[1]
                && columns[1] < labeller.mixture.columns().max(2),
            "the `summaries` or `scatter_columns` of a `Clustering` disagree with its mixture",
        )?;
        Ok(Self {
            title: record.title,
            tree: record.tree,
            labels,
            component_labels,
            labeller,
            pair_tests: record.pair_tests,
            summaries,
            screening: record.screening,
            is_covariate_adjusted: record.adjusted,
            scatter: Scatter { columns, points: record.scatter },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use sigtest_core::{Data, store};

    use super::*;
    use crate::KMeans;

    #[test]
    fn partition_round_trip_keeps_derived_parameters() -> Result<()> {
        let partition = KMeans::new(2).fit(&Data::from_rows([[0.0], [1.0], [10.0], [11.0]])?)?;
        let loaded: Partition = store::from_json(&store::to_json(&partition)?)?;
        assert_eq!(loaded.centres, partition.centres);
        assert_eq!(MixtureRecord::from(loaded.centres).components.peaks, [0.0, 0.0]);
        Ok(())
    }

    #[test]
    fn mixture_with_wrong_mean_length_is_rejected() -> Result<()> {
        let mut record = MixtureRecord::from(Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?);
        record.components.means.pop();
        assert_matches!(Mixture::try_from(record), Err(Error::Damaged { .. }));
        Ok(())
    }
}
