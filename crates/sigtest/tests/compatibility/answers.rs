//! The answers of each storable type: its accessors' values and its predictions on fixed rows.
//!
//! The type tags and the JSON keys occur in frozen files, so they must not change when a type or an
//! accessor is renamed. A key that starts with `f32_` marks a single-precision computation.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sigtest::activesub::{Attributions, Bands, Directions, Subspace, Variable};
use sigtest::classtest::{
    Auc, Event, FittedForest, HeldOutTest, MemberStanding, NeighboursTest, Sample, Scores,
    SearchTest, Sizes, Standing,
};
use sigtest::gmm::{
    Candidate, Covariance, Criterion, Decision, Fit, Labeller, Mixture, Node, Partition, Reason,
    Selection, Tree, Valley,
};
use sigtest::relfit::{Compared, Comparison, RiftTest, Sequence, Step};
use sigtest::sigclust::{Count, Counts, Effect, Index, Null, NullModel, SigClustTest};
use sigtest::store::{from_json, to_json};
use sigtest::{
    Calibration, Clustering, Data, Evidence, Findings, Interval, Projection, Resampling, Result,
};

use crate::TestResult;
use crate::samples::build_query_rows;

/// A value's stored document and its answers.
pub struct Output {
    pub document: String,
    pub answers: Value,
}

pub trait Answers: Serialize + DeserializeOwned {
    /// Collects the answers, with predictions on the rows `x`.
    fn collect_answers(&self, x: &Data) -> Result<Value>;
}

/// Saves `value` and collects its answers on query rows with `column_count` columns.
pub fn record_output(value: &impl Answers, column_count: usize) -> Result<Output> {
    let answers = value.collect_answers(&build_query_rows(column_count))?;
    Ok(Output { document: to_json(value)?, answers })
}

fn collect_each<'a, T: Answers + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    x: &Data,
) -> Result<Vec<Value>> {
    items.into_iter().map(|item| item.collect_answers(x)).collect()
}

/// Reduces `values` to their count, first elements and a mean that is sensitive to their order.
fn summarize_values(values: &[f64]) -> Value {
    if values.len() <= 12 {
        return json!(values);
    }
    let sum: f64 = values.iter().enumerate().map(|(index, value)| (index + 1) as f64 * value).sum();
    let weighted_mean = 2.0 * sum / (values.len() * (values.len() + 1)) as f64;
    json!({"length": values.len(), "first": values[..3], "weighted_mean": weighted_mean})
}

fn format_labels(labels: &[usize]) -> String {
    labels.iter().map(usize::to_string).collect()
}

/// Every variant of the public storable enums.
pub type Variants = (
    [Resampling; 4],
    [Calibration; 5],
    [Decision; 7],
    [Covariance; 6],
    [Criterion; 3],
    [Index; 3],
    [Null; 4],
    [Comparison; 3],
    [Sample; 2],
);

pub fn list_variants() -> Variants {
    (
        [
            Resampling::Rotation,
            Resampling::Permutation,
            Resampling::Bootstrap,
            Resampling::Simulation,
        ],
        [
            Calibration::Asymptotic,
            Calibration::Binomial,
            Calibration::Merged { splits: 3, budget: None },
            Calibration::Merged { splits: 3, budget: Some(99) },
            Calibration::MonteCarlo { resampling: Resampling::Rotation, draws: 19, budget: 99 },
        ],
        [
            Decision::Split,
            Decision::NotSignificant,
            Decision::SideTooSmall,
            Decision::Untested(Reason::TooFewRows { needed: 10 }),
            Decision::Untested(Reason::LevelTooSmall),
            Decision::Untested(Reason::NoSpread),
            Decision::Untested(Reason::Given),
        ],
        [
            Covariance::Full,
            Covariance::SharedFull,
            Covariance::Diagonal,
            Covariance::SharedDiagonal,
            Covariance::Spherical,
            Covariance::SharedSpherical,
        ],
        [Criterion::Aic, Criterion::Bic, Criterion::Icl],
        [Index::Plain, Index::Whitened, Index::SizeWeighted],
        [Null::Rotation, Null::Sample, Null::HardThreshold, Null::SoftThreshold],
        [Comparison::Mean, Comparison::Median, Comparison::L2],
        [Sample::Background, Sample::Experimental],
    )
}

/// Implements [`Answers`] for each type, and maps its tag to it in `reload_document`.
macro_rules! define_answers {
    ($($tag:literal: $type:ty => |$value:ident, $x:pat_param| $answers:tt)*) => {
        $(impl Answers for $type {
            fn collect_answers(&self, $x: &Data) -> Result<Value> {
                let $value = self;
                Ok(json!($answers))
            }
        })*

        /// Loads `document` as the type that has `type_tag`, and records the loaded value.
        pub fn reload_document(
            type_tag: &str,
            document: &str,
            column_count: usize,
        ) -> TestResult<Output> {
            match type_tag {
                $($tag => Ok(record_output(&from_json::<$type>(document)?, column_count)?),)*
                _ => Err(format!("unknown type tag {type_tag:?}").into()),
            }
        }
    };
}

define_answers! {
    "Variants": Variants => |value, _| {
        "is_complete": *value == list_variants(),
    }
    "Numbers": Vec<f64> => |value, _| {
        "values": value,
    }
    "Interval": Interval => |value, _| {
        "estimate": value.estimate,
        "low": value.low,
        "high": value.high,
    }
    "Valley": Valley => |value, _| {
        "dip": value.dip,
        "p_value": value.p_value,
    }
    "Standing": Standing => |value, _| {
        "statistic": value.statistic,
        "p_value": value.p_value,
        "adjusted_p_value": value.adjusted_p_value,
    }
    "Evidence": Evidence => |value, _| {
        "statistic": value.statistic(),
        "p_value": value.p_value(),
        "log_p_value": value.log_p_value(),
        "p_value_sigmas": value.sigmas(),
        "calibration": value.calibration(),
        "at_floor": value.at_floor(),
        "null_draws": summarize_values(value.null_draws()),
    }
    "Projection": Projection => |value, x| {
        "axes": value.axes().map(|axes| summarize_values(axes.as_slice())),
        "means": summarize_values(value.means()),
        "dimensions": value.dimensions(),
        "left_out": value.left_out(),
        "f32_apply": summarize_values(value.apply(x)?.values()),
    }
    "Node": Node => |value, x| {
        "parent": value.parent,
        "size": value.size,
        "threshold": value.threshold,
        "evidence": collect_each(&value.evidence, x)?,
        "valley": collect_each(&value.valley, x)?,
        "decision": value.decision,
        "cluster": value.cluster,
    }
    "Tree": Tree => |value, x| {
        "nodes": collect_each(value.nodes(), x)?,
    }
    "Mixture": Mixture => |value, x| {
        "components": value.components(),
        "columns": value.columns(),
        "left_out": value.left_out(),
        "family": value.family(),
        "weights": value.weights(),
        "means": summarize_values(&value.means().concat()),
        "variances": summarize_values(&value.variances().concat()),
        "covariances":
            summarize_values(&value.covariances().iter().flatten().copied().collect::<Vec<_>>()),
        "log_square_integral": value.log_square_integral()?,
        "f32_log_density": value.log_density(x)?,
        "f32_memberships": summarize_values(value.memberships(x)?.values()),
        "labels": value.labels(x)?,
    }
    "Fit": Fit => |value, x| {
        "mixture": value.mixture().collect_answers(x)?,
        "log_likelihood": value.log_likelihood(),
        "iterations": value.iterations(),
        "trace": summarize_values(value.trace()),
        "converged": value.converged(),
        "collapsed": value.collapsed(),
        "aic": value.aic(),
        "bic": value.bic(),
        "icl": value.icl(),
    }
    "Candidate": Candidate => |value, _| {
        "components": value.components,
        "family": value.family,
        "aic": value.aic,
        "bic": value.bic,
        "icl": value.icl,
    }
    "Selection": Selection => |value, x| {
        "best": value.best().collect_answers(x)?,
        "candidates": collect_each(value.candidates(), x)?,
    }
    "Partition": Partition => |value, x| {
        "centres": value.centres(),
        "labels": format_labels(value.labels()),
        "within_squares": value.within_squares(),
        "predict": value.predict(x)?,
    }
    "Labeller": Labeller => |value, x| {
        "projection": value.projection().collect_answers(x)?,
        "mixture": value.mixture().collect_answers(&build_query_rows(value.mixture().columns()))?,
        "predict": value.predict(x)?,
    }
    "Clustering": Clustering => |value, x| {
        "count": value.count(),
        "labels": format_labels(value.labels()),
        "tree": value.tree().collect_answers(x)?,
        "labeller": value.labeller().collect_answers(x)?,
        // A clustering that was adjusted for covariates refuses to predict.
        "predict": value.predict(x).ok(),
    }
    "NullModel": NullModel => |value, _| {
        "sample_eigenvalues": value.sample_eigenvalues,
        "eigenvalues": value.eigenvalues,
        "noise_variance": value.noise_variance,
    }
    "Effect": Effect => |value, _| {
        "column": value.column,
        "name": value.name,
        "difference": value.difference,
        "standardised": value.standardised,
    }
    "SigClustTest": SigClustTest => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "labels": format_labels(value.labels()),
        "sizes": value.sizes(),
        "index": value.index(),
        "standings":
            collect_each(list_variants().5.map(|index| value.standing(index)).iter().flatten(), x)?,
        "cluster_index": value.cluster_index(),
        "effects": collect_each(value.effects(), x)?,
        "valley": value.valley().collect_answers(x)?,
        "left_out": value.left_out(),
        "null_model": collect_each(value.null_model(), x)?,
        "normal_fit_p_value": value.normal_fit_p_value(),
    }
    "Count": Count => |value, _| {
        "clusters": value.clusters,
        "gap": value.gap,
        "gap_error": value.gap_error,
        "silhouette": value.silhouette,
        "hartigan": value.hartigan,
    }
    "Counts": Counts => |value, x| {
        "counts": collect_each(value.counts(), x)?,
        "by_gap": value.by_gap(),
        "by_silhouette": value.by_silhouette(),
        "by_hartigan": value.by_hartigan(),
    }
    "Compared": Compared => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "effect": value.effect().collect_answers(x)?,
    }
    "RiftTest": RiftTest => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "effect": value.effect().collect_answers(x)?,
        "valley": value.valley().collect_answers(x)?,
        "sizes": value.sizes(),
        "labeller": value.labeller().collect_answers(x)?,
    }
    "Step": Step => |value, x| {
        "components": value.components,
        "family": value.family,
        "aic": value.aic,
        "bic": value.bic,
        "held_out": value.held_out,
        "test": collect_each(&value.test, x)?,
        "rival": value.rival,
    }
    "Sequence": Sequence => |value, x| {
        "count": value.count(),
        "labels": format_labels(value.labels()),
        "labeller": value.labeller().collect_answers(x)?,
        "predict": value.predict(x)?,
        "steps": collect_each(value.steps(), x)?,
        "count_by_aic": value.count_by_aic(),
        "count_by_bic": value.count_by_bic(),
    }
    "FittedForest": FittedForest => |value, x| {
        "f32_predict": value.predict(x)?,
    }
    "Sizes": Sizes => |value, _| {
        "background": value.background,
        "effective_background": value.effective_background,
        "experimental": value.experimental,
        "shared": value.shared,
    }
    "Auc": Auc => |value, x| {
        "value": value.value(),
        "newcombe_wald": value.newcombe_wald().collect_answers(x)?,
        "newcombe_score": value.newcombe_score().collect_answers(x)?,
        "delong": value.delong().collect_answers(x)?,
    }
    "Event": Event => |value, _| {
        "sample": value.sample,
        "row": value.row,
        "score": value.score,
    }
    "Scores": Scores => |value, x| {
        "background": summarize_values(value.background()),
        "experimental": summarize_values(value.experimental()),
        "event_count": value.events().len(),
        "most_signal_like": collect_each(&value.most_signal_like(1), x)?,
        "auc": value.auc().collect_answers(x)?,
    }
    "HeldOutTest": HeldOutTest => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "scores": value.scores().collect_answers(x)?,
        "sizes": value.sizes().collect_answers(x)?,
        "lambda": value.lambda(),
        "mean_ratio": value.mean_ratio(),
    }
    "NeighboursTest": NeighboursTest => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "sizes": value.sizes().collect_answers(x)?,
    }
    "MemberStanding": MemberStanding => |value, x| {
        "name": value.name,
        "standing": value.standing.collect_answers(x)?,
    }
    "SearchTest": SearchTest => |value, x| {
        "evidence": Evidence::collect_answers(value, x)?,
        "members": collect_each(value.members(), x)?,
        "best": value.best().name,
        "scores": value.scores().collect_answers(x)?,
        "f32_score": value.score(x)?,
        "f32_normal_scores": summarize_values(value.normal_scores(x)?.values()),
        "sizes": value.sizes().collect_answers(x)?,
        "p_values": value.p_values(),
    }
    "Directions": Directions => |value, _| {
        "values": value.values,
        "vectors": value.vectors,
    }
    "Variable": Variable => |value, _| {
        "column": value.column,
        "name": value.name,
        "activity": value.activity,
    }
    "Bands": Bands => |value, x| {
        "mean_gradient": collect_each(&value.mean_gradient, x)?,
        "principal": collect_each(value.principal.iter().flatten(), x)?,
        "retrained": value.retrained,
    }
    "Subspace": Subspace => |value, x| {
        "mean_gradient": value.mean_gradient(),
        "principal": value.principal().collect_answers(x)?,
        "active": value.active().collect_answers(x)?,
        "dimension": value.dimension(),
        "ranking": collect_each(&value.ranking(), x)?,
        "bands": collect_each(value.bands(), x)?,
        "claimed": collect_each(&value.claimed(), x)?,
        "project": value.project(x, 1)?.values(),
    }
    "Attributions": Attributions => |value, _| {
        "values": [value.values(0), value.values(1)],
        "standard_errors": [value.standard_errors(0), value.standard_errors(1)],
        "importance": value.importance(),
    }
    "Findings": Findings => |value, x| {
        "test": value.test().collect_answers(x)?,
        "strength": value.strength().collect_answers(x)?,
        "most_signal_like":
            value.most_signal_like().iter().map(|event| event.row).collect::<Vec<_>>(),
        "explanation": collect_each(value.explanation(), x)?,
        "f32_project": value.project(x, 1).ok().map(|rows| rows.values().to_vec()),
    }
}
