//! The stored records of the types outside `search`. Field names and their order are the file format.

use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Evidence};

use crate::{Auc, HeldOutTest, NeighboursTest, Scores, Sizes};

fn validate_confidence_level(confidence_level: f64) -> Result<f64, Error> {
    if confidence_level > 0.0 && confidence_level < 1.0 {
        Ok(confidence_level)
    } else {
        Err(Error::Damaged { what: "`confidence_level` is outside (0, 1)" })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScoresRecord {
    background: Vec<f64>,
    experimental: Vec<f64>,
    weights: Option<Vec<f64>>,
    rows: Option<[Vec<usize>; 2]>,
    training_share: f64,
    cross_fitted: bool,
    /// Since format 2.
    #[serde(default = "sigtest_core::internal::get_format_1_confidence_level")]
    confidence_level: f64,
    /// Since format 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    experimental_weights: Option<Vec<f64>>,
    /// Since format 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    predicted_log_weights: Option<Vec<f64>>,
}

impl From<Scores> for ScoresRecord {
    fn from(scores: Scores) -> Self {
        Self {
            background: scores.background,
            experimental: scores.experimental,
            weights: scores.weights,
            experimental_weights: scores.experimental_weights,
            predicted_log_weights: scores.predicted_log_weights,
            rows: scores.row_indices,
            training_share: scores.positive_class_fraction,
            cross_fitted: scores.cross_fitted,
            confidence_level: scores.confidence_level,
        }
    }
}

impl TryFrom<ScoresRecord> for Scores {
    type Error = Error;

    fn try_from(record: ScoresRecord) -> Result<Self, Error> {
        let row_counts = [record.background.len(), record.experimental.len()];
        let is_consistent = row_counts.iter().all(|&row_count| row_count >= 2)
            && record.weights.as_ref().is_none_or(|weights| weights.len() == row_counts[0])
            && record
                .experimental_weights
                .as_ref()
                .is_none_or(|weights| weights.len() == row_counts[1])
            && record
                .predicted_log_weights
                .as_ref()
                .is_none_or(|values| values.len() == row_counts[0] + row_counts[1])
            && record.rows.as_ref().is_none_or(|rows| rows.each_ref().map(Vec::len) == row_counts);
        if !is_consistent {
            return Err(Error::Damaged { what: "the array lengths of `Scores` are inconsistent" });
        }
        Ok(Self {
            background: record.background,
            experimental: record.experimental,
            weights: record.weights,
            experimental_weights: record.experimental_weights,
            predicted_log_weights: record.predicted_log_weights,
            row_indices: record.rows,
            positive_class_fraction: record.training_share,
            cross_fitted: record.cross_fitted,
            confidence_level: validate_confidence_level(record.confidence_level)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AucRecord {
    value: f64,
    sizes: [f64; 2],
    delong_variance: f64,
    /// Since format 2.
    #[serde(default = "sigtest_core::internal::get_format_1_confidence_level")]
    confidence_level: f64,
}

impl From<Auc> for AucRecord {
    fn from(auc: Auc) -> Self {
        Self {
            value: auc.value,
            sizes: auc.sample_sizes,
            delong_variance: auc.delong_variance,
            confidence_level: auc.confidence_level,
        }
    }
}

impl TryFrom<AucRecord> for Auc {
    type Error = Error;

    fn try_from(record: AucRecord) -> Result<Self, Error> {
        Ok(Self {
            value: record.value,
            sample_sizes: record.sizes,
            delong_variance: record.delong_variance,
            confidence_level: validate_confidence_level(record.confidence_level)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HeldOutTestRecord {
    title: String,
    evidence: Evidence,
    scores: Scores,
    sizes: Sizes,
    lambda: Option<f64>,
    mean_ratio: Option<f64>,
}

impl From<HeldOutTest> for HeldOutTestRecord {
    fn from(test: HeldOutTest) -> Self {
        let HeldOutTest { title, evidence, scores, sizes, lambda, mean_ratio } = test;
        Self { title, evidence, scores, sizes, lambda, mean_ratio }
    }
}

impl From<HeldOutTestRecord> for HeldOutTest {
    fn from(record: HeldOutTestRecord) -> Self {
        let HeldOutTestRecord { title, evidence, scores, sizes, lambda, mean_ratio } = record;
        Self { title, evidence, scores, sizes, lambda, mean_ratio }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NeighboursTestRecord {
    evidence: Evidence,
    sizes: Sizes,
}

impl From<NeighboursTest> for NeighboursTestRecord {
    fn from(test: NeighboursTest) -> Self {
        Self { evidence: test.evidence, sizes: test.sizes }
    }
}

impl From<NeighboursTestRecord> for NeighboursTest {
    fn from(record: NeighboursTestRecord) -> Self {
        Self { evidence: record.evidence, sizes: record.sizes }
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::{Data, Result, store};

    use super::*;
    use crate::SemiSupervised;

    const FORMAT_1_SCORES: &str = r#"{"background":[0.1,0.2],"experimental":[0.3,0.4],
        "weights":null,"rows":[[1,3],[5,7]],"training_share":0.25,"cross_fitted":false}"#;

    #[test]
    fn scores_with_inconsistent_lengths_are_rejected() -> Result<()> {
        let scores: Scores = serde_json::from_str(FORMAT_1_SCORES)?;
        assert_eq!(scores.most_signal_like(1)[0].row, 7);
        let truncated = FORMAT_1_SCORES.replace("[5,7]", "[5]");
        let error = serde_json::from_str::<Scores>(&truncated).unwrap_err();
        assert!(error.to_string().contains("array lengths"), "{error}");
        Ok(())
    }

    #[test]
    fn held_out_test_does_not_load_as_neighbours_test() -> Result<()> {
        let data = Data::from_rows((0..20).map(|index| [f64::from(index)]))?;
        let json = store::to_json(&SemiSupervised::new().test(&data, &data)?)?;
        assert!(store::from_json::<HeldOutTest>(&json).is_ok());
        assert!(store::from_json::<NeighboursTest>(&json).is_err());
        Ok(())
    }

    #[test]
    fn confidence_level_is_stored_and_defaults_for_format_1() -> Result<()> {
        let auc: Auc =
            serde_json::from_str(r#"{"value":0.5,"sizes":[2,2],"delong_variance":0.1}"#)?;
        assert_eq!(auc.confidence_level(), 0.95);
        let scores: Scores = serde_json::from_str(FORMAT_1_SCORES)?;
        assert_eq!(scores.confidence_level(), 0.95);

        let scores = scores.with_confidence_level(0.68)?;
        assert_eq!(store::from_json::<Scores>(&store::to_json(&scores)?)?, scores);
        assert_eq!(store::from_json::<Auc>(&store::to_json(&scores.auc())?)?, scores.auc());
        let out_of_range = serde_json::to_string(&scores)?.replace("0.68", "1.68");
        assert!(serde_json::from_str::<Scores>(&out_of_range).is_err());
        Ok(())
    }
}
