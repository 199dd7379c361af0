//! The stored form of this crate's types that have private fields.
//!
//! The names, order and meaning of the fields are frozen since format 1. A field that is added later
//! needs `#[serde(default)]`, so that earlier files still load.

use serde::{Deserialize, Serialize};

use crate::{Calibration, Error, Evidence, Node, Projection, Result, Tree};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a stored `Evidence`")]
pub(crate) struct EvidenceRecord {
    statistic: f64,
    p_value: f64,
    log_p_value: f64,
    calibration: Calibration,
    at_floor: bool,
    null: Vec<f64>,
}

impl From<Evidence> for EvidenceRecord {
    fn from(evidence: Evidence) -> Self {
        let Evidence { statistic, p_value, log_p_value, calibration, at_floor, null_draws } =
            evidence;
        Self { statistic, p_value, log_p_value, calibration, at_floor, null: null_draws }
    }
}

impl From<EvidenceRecord> for Evidence {
    fn from(record: EvidenceRecord) -> Self {
        let EvidenceRecord { statistic, p_value, log_p_value, calibration, at_floor, null } =
            record;
        Self { statistic, p_value, log_p_value, calibration, at_floor, null_draws: null }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a stored `Projection`")]
pub(crate) struct ProjectionRecord {
    names: Option<Vec<String>>,
    means: Vec<f64>,
    varying: Vec<usize>,
    axes: Vec<f64>,
}

impl From<Projection> for ProjectionRecord {
    fn from(projection: Projection) -> Self {
        let Projection { column_names, means, varying_indices, axes } = projection;
        Self { names: column_names, means, varying: varying_indices, axes }
    }
}

impl TryFrom<ProjectionRecord> for Projection {
    type Error = Error;

    fn try_from(record: ProjectionRecord) -> Result<Self> {
        let ProjectionRecord { names, means, varying, axes } = record;
        let column_count = means.len();
        let is_valid = names.as_ref().is_none_or(|names| names.len() == column_count)
            && varying.is_sorted_by(|a, b| a < b)
            && varying.last().is_some_and(|&max_index| max_index < column_count)
            && axes.len().is_multiple_of(column_count);
        if !is_valid {
            return Err(Error::Damaged { what: "the fields of a `Projection` are inconsistent" });
        }
        Ok(Self { column_names: names, means, varying_indices: varying, axes })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a stored `Tree`")]
pub(crate) struct TreeRecord {
    nodes: Vec<Node>,
}

impl From<Tree> for TreeRecord {
    fn from(tree: Tree) -> Self {
        Self { nodes: tree.nodes }
    }
}

impl TryFrom<TreeRecord> for Tree {
    type Error = Error;

    fn try_from(TreeRecord { nodes }: TreeRecord) -> Result<Self> {
        let follows_parent =
            |(index, node): (usize, &Node)| node.parent.map_or(index == 0, |parent| parent < index);
        if nodes.is_empty() || !nodes.iter().enumerate().all(follows_parent) {
            let what = "a `Tree` must start with its root and list each parent before its children";
            return Err(Error::Damaged { what });
        }
        Ok(Self { nodes })
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::{from_str, to_string};

    use super::*;
    use crate::evidence::run_z_test;
    use crate::{Interval, Standing, Valley};

    const EVIDENCE: &str = r#"{"statistic":2.0,"p_value":0.5,"log_p_value":-0.7,"calibration":{"MonteCarlo":{"resampling":"Rotation","draws":1,"budget":1}},"at_floor":true,"null":[1.0]}"#;
    const PROJECTION: &str = r#"{"names":["a","b"],"means":[0.0,1.0],"varying":[1],"axes":[]}"#;
    const TREE: &str = r#"{"nodes":[{"parent":null,"size":3,"threshold":0.05,"evidence":null,"valley":null,"decision":{"Untested":{"TooFewRows":{"needed":9}}},"cluster":0}]}"#;

    fn assert_exact_fields<T: Serialize + DeserializeOwned>(json: &str) {
        assert_eq!(to_string(&from_str::<T>(json).unwrap()).unwrap(), json);
        for (index, _) in json.match_indices('{') {
            let extended = format!("{}\"extra\":0,{}", &json[..=index], &json[index + 1..]);
            assert!(from_str::<T>(&extended).is_err(), "{extended}");
        }
    }

    #[test]
    fn format_1_fields_round_trip_and_unknown_fields_are_rejected() {
        assert_exact_fields::<Evidence>(EVIDENCE);
        assert_exact_fields::<Projection>(PROJECTION);
        assert_exact_fields::<Tree>(TREE);
        assert_exact_fields::<Interval>(r#"{"estimate":1.0,"low":0.0,"high":2.0}"#);
        assert_exact_fields::<Valley>(r#"{"dip":0.1,"p_value":0.5}"#);
        assert_exact_fields::<Standing>(
            r#"{"statistic":1.0,"p_value":0.1,"adjusted_p_value":0.2}"#,
        );
    }

    #[test]
    fn inconsistent_records_are_rejected() {
        assert!(from_str::<Projection>(&PROJECTION.replace("[1]", "[2]")).is_err());
        assert!(
            from_str::<Projection>(r#"{"names":null,"means":[],"varying":[],"axes":[]}"#).is_err()
        );
        assert!(from_str::<Tree>(&TREE.replace("\"parent\":null", "\"parent\":0")).is_err());
        assert!(from_str::<Tree>(r#"{"nodes":[]}"#).is_err());
    }

    #[test]
    fn extreme_evidence_round_trips() {
        for (excess, standard_error) in [(1e100, 1e-300), (-1e100, 1e-300), (1.0, 0.0)] {
            let evidence = run_z_test(excess, excess, standard_error);
            assert_eq!(from_str::<Evidence>(&to_string(&evidence).unwrap()).unwrap(), evidence);
        }
    }
}
