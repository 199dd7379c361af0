//! Records of the stored format. Field names and order are part of the format and must not change.

use gmm::Labeller;
use serde::{Deserialize, Serialize};
use sigtest_core::{Evidence, Interval, Screening, Valley};

use crate::{Compared, Comparison, RiftTest, Sequence, Step};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ComparedRecord {
    evidence: Evidence,
    effect: Interval,
    /// Since format 2.
    #[serde(default = "sigtest_core::internal::get_format_1_confidence_level")]
    confidence_level: f64,
}

impl From<Compared> for ComparedRecord {
    fn from(result: Compared) -> Self {
        Self {
            evidence: result.evidence,
            effect: result.effect,
            confidence_level: result.confidence_level,
        }
    }
}

impl From<ComparedRecord> for Compared {
    fn from(record: ComparedRecord) -> Self {
        Self {
            evidence: record.evidence,
            effect: record.effect,
            confidence_level: record.confidence_level,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RiftTestRecord {
    evidence: Evidence,
    comparison: Comparison,
    effect: Interval,
    sizes: [usize; 2],
    positions: Vec<f64>,
    valley: Valley,
    labeller: Labeller,
    /// Since format 2.
    #[serde(default = "sigtest_core::internal::get_format_1_confidence_level")]
    confidence_level: f64,
    /// Since format 2.
    #[serde(default)]
    screening: Screening,
}

impl From<RiftTest> for RiftTestRecord {
    fn from(result: RiftTest) -> Self {
        Self {
            evidence: result.evidence,
            comparison: result.comparison,
            effect: result.effect,
            confidence_level: result.confidence_level,
            sizes: result.half_sizes,
            positions: result.discriminant_scores,
            valley: result.valley,
            labeller: result.labeller,
            screening: result.screening,
        }
    }
}

impl From<RiftTestRecord> for RiftTest {
    fn from(record: RiftTestRecord) -> Self {
        Self {
            evidence: record.evidence,
            comparison: record.comparison,
            effect: record.effect,
            confidence_level: record.confidence_level,
            half_sizes: record.sizes,
            discriminant_scores: record.positions,
            valley: record.valley,
            labeller: record.labeller,
            screening: record.screening,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SequenceRecord {
    steps: Vec<Step>,
    labels: Vec<usize>,
    labeller: Labeller,
    /// Since format 2.
    #[serde(default)]
    screening: Screening,
}

impl From<Sequence> for SequenceRecord {
    fn from(result: Sequence) -> Self {
        Self {
            steps: result.steps,
            labels: result.labels,
            labeller: result.labeller,
            screening: result.screening,
        }
    }
}

impl From<SequenceRecord> for Sequence {
    fn from(record: SequenceRecord) -> Self {
        Self {
            steps: record.steps,
            labels: record.labels,
            labeller: record.labeller,
            screening: record.screening,
        }
    }
}

#[cfg(test)]
mod tests {
    use gmm::Mixture;
    use serde::de::DeserializeOwned;
    use sigtest_core::{Data, Result, store};

    use super::*;
    use crate::{Rift, Sequential};

    /// Saves `value` and loads it as a `T`.
    fn save_and_load<T: DeserializeOwned>(value: &impl Serialize) -> Result<T> {
        store::from_json(&store::to_json(value)?)
    }

    fn sample_two_clusters() -> Result<Data> {
        Mixture::spherical(&[1.0, 1.0], &[[0.0], [6.0]], 1.0)?.sample(100, 1)
    }

    #[test]
    fn confidence_is_stored_and_defaults_for_format_1() -> Result<()> {
        #[derive(Serialize)]
        struct Format1Compared {
            evidence: Evidence,
            effect: Interval,
        }

        let result = Rift::new().confidence_level(0.9).test(&sample_two_clusters()?)?;
        assert_eq!(save_and_load::<RiftTest>(&result)?.confidence_level(), 0.9);
        let format_1 = Format1Compared { evidence: result.evidence, effect: result.effect };
        assert_eq!(save_and_load::<Compared>(&format_1)?.confidence_level(), 0.95);
        Ok(())
    }

    #[test]
    fn rift_test_does_not_load_as_compared() -> Result<()> {
        let result = Rift::new().test(&sample_two_clusters()?)?;
        assert!(save_and_load::<Compared>(&result).is_err());
        Ok(())
    }

    #[test]
    fn results_with_extreme_outlier_load() -> Result<()> {
        let inliers =
            Data::from_rows(sample_two_clusters()?.iter_rows().map(|row| [row[0] * 1e-90]))?;
        let x = inliers.stack(&Data::from_rows([[1e100]])?)?;
        // The seed determines which half contains the outlier.
        for seed in 0..4 {
            save_and_load::<RiftTest>(&Rift::new().seed(seed).test(&x)?)?;
            save_and_load::<Sequence>(&Sequential::new().max_components(3).seed(seed).fit(&x)?)?;
        }
        Ok(())
    }
}
