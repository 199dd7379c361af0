//! Items for the other crates of this workspace. They are not part of the public API.

use sigtest_core::{Data, Result};

use crate::{ActiveSubspace, Subspace};

/// Runs [`ActiveSubspace::fit_retraining`] on the columns of `x` at `column_indices`, and expresses
/// the result in all columns of `x`. The selection may depend on `scores`, so the bands are corrected
/// for all columns. The others are listed in [`Bands::unestimated`](crate::Bands::unestimated).
///
/// # Errors
/// As [`ActiveSubspace::fit_retraining`], and if an index is out of range.
pub fn fit_selected_columns(
    settings: &ActiveSubspace,
    x: &Data,
    column_indices: &[usize],
    scores: &[f64],
    retrain: impl Fn(u64) -> Result<Vec<f64>> + Sync,
) -> Result<Subspace> {
    let selected = x.select_columns(column_indices.iter().copied())?;
    let subspace = settings.fit_retraining_in_family(&selected, scores, retrain, x.columns())?;
    Ok(subspace.expand_to_all_columns(column_indices, x.column_labels()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subspace::tests::build_scored_rows;

    #[test]
    fn bands_are_corrected_for_omitted_columns() -> Result<()> {
        let (x, scores) = build_scored_rows()?;
        let retrain = |_| Ok(scores.clone());
        let settings = ActiveSubspace::new().replicates(10);
        let subspace = fit_selected_columns(&settings, &x, &[0, 2], &scores, retrain)?;
        let bands = subspace.bands().unwrap();

        // 0.05 / 4 columns = 0.025 / 2 columns.
        let selected = x.select_columns([0, 2])?;
        let reference =
            settings.confidence_level(0.975).fit_retraining(&selected, &scores, retrain)?;
        let expected = reference.bands().unwrap().mean_gradient[1];
        assert!(expected.high - expected.low > 1e-3);
        assert!((bands.mean_gradient[2].high - expected.high).abs() < 1e-9);

        assert_eq!(bands.unestimated, [1, 3]);
        assert!(bands.mean_gradient[1].contains(1e100) && bands.principal[0][3].contains(-1.0));
        assert!(subspace.claimed().iter().all(|variable| [0, 2].contains(&variable.column)));
        assert!(subspace.to_string().contains("2 variable(s) were screened out"));
        assert!(!subspace.to_string().contains("column 1"));
        #[cfg(feature = "serde")]
        {
            use sigtest_core::store::{from_json, to_json};
            assert_eq!(from_json::<Subspace>(&to_json(&subspace)?)?.bands(), Some(bands));
        }
        Ok(())
    }
}
