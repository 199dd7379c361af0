//! The stored records. Their field names and order are the file format, and must not change.

use activesub::Subspace;
use classtest::{Event, SearchTest};
use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Evidence, Interval, Result};

use crate::{ExcessRegion, Findings, Resonance, WindowTest};

/// Since format 2.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResonanceRecord {
    evidence: Evidence,
    column_label: String,
    windows: Vec<WindowTest>,
    best_index: usize,
    findings: Findings,
    alpha: f64,
}

impl From<Resonance> for ResonanceRecord {
    fn from(resonance: Resonance) -> Self {
        let Resonance { evidence, column_label, windows, best_index, findings, alpha } = resonance;
        Self { evidence, column_label, windows, best_index, findings, alpha }
    }
}

impl TryFrom<ResonanceRecord> for Resonance {
    type Error = Error;

    fn try_from(record: ResonanceRecord) -> Result<Self> {
        let ResonanceRecord { evidence, column_label, windows, best_index, findings, alpha } =
            record;
        if best_index >= windows.len() {
            return Err(Error::Damaged {
                what: "`best_index` of a `Resonance` is not an index of `windows`",
            });
        }
        Ok(Self { evidence, column_label, windows, best_index, findings, alpha })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FindingsRecord {
    test: SearchTest,
    strength: Interval,
    top: Vec<Event>,
    top_names: Vec<String>,
    explanation: Option<Subspace>,
    /// Since format 2.
    #[serde(default = "sigtest_core::internal::get_format_1_confidence_level")]
    confidence_level: f64,
    /// Since format 2.
    #[serde(default = "get_format_1_alpha")]
    alpha: f64,
    /// Since format 2.
    #[serde(default)]
    excess_region: Option<ExcessRegion>,
}

/// The significance level of reports in format 1, which does not store it.
fn get_format_1_alpha() -> f64 {
    0.05
}

impl From<Findings> for FindingsRecord {
    fn from(findings: Findings) -> Self {
        Self {
            test: findings.test,
            strength: findings.strength,
            top: findings.top_events,
            top_names: findings.top_event_names,
            explanation: findings.explanation,
            confidence_level: findings.confidence_level,
            alpha: findings.alpha,
            excess_region: findings.excess_region,
        }
    }
}

impl TryFrom<FindingsRecord> for Findings {
    type Error = Error;

    fn try_from(record: FindingsRecord) -> Result<Self> {
        if !(record.confidence_level > 0.0 && record.confidence_level < 1.0) {
            return Err(Error::Damaged { what: "`Findings::confidence_level` is outside (0, 1)" });
        }
        if !(record.alpha > 0.0 && record.alpha < 1.0) {
            return Err(Error::Damaged { what: "`Findings::alpha` is outside (0, 1)" });
        }
        Ok(Self {
            test: record.test,
            strength: record.strength,
            top_events: record.top,
            top_event_names: record.top_names,
            explanation: record.explanation,
            confidence_level: record.confidence_level,
            alpha: record.alpha,
            excess_region: record.excess_region,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::Investigation;
    use crate::investigation::tests::run_on_shift;

    #[test]
    fn alpha_is_stored_and_defaults_for_format_1() -> Result<()> {
        let mut stored = json!(run_on_shift(Investigation::new().alpha(0.02), 2)?);
        assert_eq!(from_value::<Findings>(stored.clone())?.alpha(), 0.02);
        stored["alpha"] = json!(0.0);
        assert!(from_value::<Findings>(stored.clone()).is_err());
        stored.as_object_mut().unwrap().remove("alpha");
        assert_eq!(from_value::<Findings>(stored)?.alpha(), 0.05);
        Ok(())
    }

    #[test]
    fn excess_region_is_stored_and_absent_in_format_1() -> Result<()> {
        let findings = run_on_shift(Investigation::new(), 2)?;
        let mut stored = json!(findings);
        assert!(findings.get_excess_region().is_some());
        let loaded: Findings = from_value(stored.clone())?;
        assert_eq!(loaded.get_excess_region(), findings.get_excess_region());
        stored.as_object_mut().unwrap().remove("excess_region");
        assert!(from_value::<Findings>(stored)?.get_excess_region().is_none());
        Ok(())
    }

    #[test]
    fn confidence_is_stored_and_defaults_for_format_1() -> Result<()> {
        let mut stored = json!(run_on_shift(Investigation::new().confidence_level(0.9), 2)?);
        assert_eq!(from_value::<Findings>(stored.clone())?.confidence_level(), 0.9);
        stored["confidence_level"] = json!(2.0);
        assert!(from_value::<Findings>(stored.clone()).is_err());
        stored.as_object_mut().unwrap().remove("confidence_level");
        assert_eq!(from_value::<Findings>(stored)?.confidence_level(), 0.95);
        Ok(())
    }
}
