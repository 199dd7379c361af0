//! The stored records. Their field names and order are the file format, and must not change.

use serde::{Deserialize, Serialize};
use sigtest_core::{Error, Result};

use crate::subspace::ColumnScaling;
use crate::{Attributions, Bands, Directions, Subspace};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnScalingRecord {
    names: Option<Vec<String>>,
    means: Vec<f64>,
    scales: Vec<f64>,
    weights: Vec<f64>,
}

impl From<ColumnScaling> for ColumnScalingRecord {
    fn from(scaling: ColumnScaling) -> Self {
        let ColumnScaling { names, means, scales, gradient_factors } = scaling;
        Self { names, means, scales, weights: gradient_factors }
    }
}

impl From<ColumnScalingRecord> for ColumnScaling {
    fn from(record: ColumnScalingRecord) -> Self {
        let ColumnScalingRecord { names, means, scales, weights } = record;
        Self { names, means, scales, gradient_factors: weights }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SubspaceRecord {
    frame: ColumnScalingRecord,
    mean_gradient: Vec<f64>,
    principal: Directions,
    active: Directions,
    bands: Option<Bands>,
    evaluated: usize,
    bandwidth: Option<f64>,
    scatter: Vec<[f64; 2]>,
}

impl SubspaceRecord {
    fn is_consistent(&self) -> bool {
        let column_count = self.mean_gradient.len();
        let are_directions_valid = |directions: &Directions| {
            !directions.vectors.is_empty()
                && directions.values.len() == directions.vectors.len()
                && directions.vectors.iter().all(|vector| vector.len() == column_count)
        };
        let are_bands_valid = |bands: &Bands| {
            bands.mean_gradient.len() == column_count
                && bands.principal.iter().all(|band| band.len() == column_count)
                && bands.confidence_level > 0.0
                && bands.confidence_level < 1.0
                && bands.unestimated.is_sorted()
                && bands.unestimated.iter().all(|&column| column < column_count)
        };
        self.frame.means.len() == column_count
            && self.frame.scales.len() == column_count
            && self.frame.names.as_ref().is_none_or(|names| names.len() == column_count)
            && are_directions_valid(&self.principal)
            && are_directions_valid(&self.active)
            && self.bands.as_ref().is_none_or(are_bands_valid)
    }
}

impl From<Subspace> for SubspaceRecord {
    fn from(subspace: Subspace) -> Self {
        Self {
            frame: subspace.scaling.into(),
            mean_gradient: subspace.mean_gradient,
            principal: subspace.principal,
            active: subspace.active,
            bands: subspace.bands,
            evaluated: subspace.gradient_count,
            bandwidth: subspace.bandwidth,
            scatter: subspace.projected_rows,
        }
    }
}

impl TryFrom<SubspaceRecord> for Subspace {
    type Error = Error;

    fn try_from(record: SubspaceRecord) -> Result<Self> {
        if !record.is_consistent() {
            return Err(Error::Damaged { what: "the fields of a `Subspace` are inconsistent" });
        }
        Ok(Self {
            scaling: record.frame.into(),
            mean_gradient: record.mean_gradient,
            principal: record.principal,
            active: record.active,
            bands: record.bands,
            gradient_count: record.evaluated,
            bandwidth: record.bandwidth,
            projected_rows: record.scatter,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AttributionsRecord {
    names: Vec<String>,
    values: Vec<Vec<f64>>,
    errors: Vec<Vec<f64>>,
    /// Since format 2.
    #[serde(default)]
    base_value: Option<f64>,
}

impl From<Attributions> for AttributionsRecord {
    fn from(attributions: Attributions) -> Self {
        let Attributions { column_names, values, standard_errors, base_value } = attributions;
        Self { names: column_names, values, errors: standard_errors, base_value }
    }
}

impl TryFrom<AttributionsRecord> for Attributions {
    type Error = Error;

    fn try_from(record: AttributionsRecord) -> Result<Self> {
        let AttributionsRecord { names, values, errors, base_value } = record;
        let has_consistent_shapes = !values.is_empty()
            && values.len() == errors.len()
            && values.iter().chain(&errors).all(|row| row.len() == names.len());
        if !has_consistent_shapes {
            return Err(Error::Damaged {
                what: "the fields of an `Attributions` are inconsistent",
            });
        }
        Ok(Self { column_names: names, values, standard_errors: errors, base_value })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::ActiveSubspace;
    use crate::subspace::tests::build_scored_rows;

    #[test]
    fn format_1_bands_load_with_defaults() -> Result<()> {
        let bands: Bands =
            from_value(json!({"mean_gradient": [], "principal": [], "retrained": true}))?;
        assert_eq!(bands.confidence_level, 0.95);
        assert!(bands.unestimated.is_empty());
        Ok(())
    }

    #[test]
    fn invalid_or_unknown_fields_are_rejected() -> Result<()> {
        let (x, scores) = build_scored_rows()?;
        let stored = json!(ActiveSubspace::new().replicates(10).fit(&x, &scores)?);
        assert!(from_value::<Subspace>(stored.clone()).is_ok());
        for (field, value) in
            [("confidence_level", json!(1.5)), ("unestimated", json!([4])), ("unknown", json!(0))]
        {
            let mut corrupted = stored.clone();
            corrupted["bands"][field] = value;
            assert!(from_value::<Subspace>(corrupted).is_err(), "{field}");
        }
        Ok(())
    }
}
