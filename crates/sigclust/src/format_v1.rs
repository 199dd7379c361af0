//! Records of the stored format. Field names and order are part of the format and must not change.

use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Evidence, Projection, Screening, Standing, Valley};

use crate::{Count, Counts, Effect, Index, NullModel, SigClustTest};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SigClustTestRecord {
    evidence: Evidence,
    index: Index,
    standings: Vec<(Index, Standing)>,
    cluster_index: f64,
    labels: Vec<usize>,
    effects: Vec<Effect>,
    valley: Valley,
    model: Option<NullModel>,
    projection: Projection,
    /// Since format 2.
    #[serde(default)]
    screening: Screening,
}

impl From<SigClustTest> for SigClustTestRecord {
    fn from(result: SigClustTest) -> Self {
        Self {
            evidence: result.evidence,
            index: result.index,
            standings: result.standings,
            cluster_index: result.cluster_index,
            labels: result.labels,
            effects: result.effects,
            valley: result.valley,
            model: result.null_model,
            projection: result.projection,
            screening: result.screening,
        }
    }
}

impl TryFrom<SigClustTestRecord> for SigClustTest {
    type Error = Error;

    fn try_from(record: SigClustTestRecord) -> Result<Self, Error> {
        if record.labels.iter().any(|&label| label > 1) {
            return Err(Error::Damaged { what: "`labels` of a `SigClustTest` must be 0 or 1" });
        }
        Ok(Self {
            evidence: record.evidence,
            index: record.index,
            standings: record.standings,
            cluster_index: record.cluster_index,
            labels: record.labels,
            effects: record.effects,
            valley: record.valley,
            null_model: record.model,
            projection: record.projection,
            screening: record.screening,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CountsRecord {
    counts: Vec<Count>,
}

impl From<Counts> for CountsRecord {
    fn from(result: Counts) -> Self {
        Self { counts: result.counts }
    }
}

impl From<CountsRecord> for Counts {
    fn from(record: CountsRecord) -> Self {
        Self { counts: record.counts }
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::{Data, Result, store};

    use super::*;
    use crate::{Heuristics, Null, SigClust};

    /// Two point masses, so that the within-cluster sum of squares is 0.
    fn build_point_masses(separation: f64) -> Result<Data> {
        Data::from_rows((0..40).map(|row| [f64::from(row % 2) * separation, 0.0]))
    }

    #[test]
    fn results_at_extreme_scales_load() -> Result<()> {
        for separation in [1e-90, 1.0, 1e99] {
            let x = build_point_masses(separation)?;
            for null in [Null::Rotation, Null::SoftThreshold] {
                let result = SigClust::new().null(null).simulations(19).test(&x)?;
                store::from_json::<SigClustTest>(&store::to_json(&result)?)?;
            }
            store::from_json::<Counts>(&store::to_json(&Heuristics::new(3).fit(&x)?)?)?;
        }
        Ok(())
    }

    #[test]
    fn label_above_one_is_rejected() -> Result<()> {
        let mut result = SigClust::new().simulations(19).test(&build_point_masses(1.0)?)?;
        result.labels[0] = 2;
        let error = store::from_json::<SigClustTest>(&store::to_json(&result)?).err();
        assert!(error.is_some_and(|error| error.to_string().contains("`labels`")));
        Ok(())
    }
}
