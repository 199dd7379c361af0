//! Centres the rows and regresses out covariates.

use nalgebra::DMatrix;
use sigtest_core::internal::{centre_columns, require_unweighted};
use sigtest_core::{Data, Result, check};
use sigtest_numerics::linalg::ResidualSpace;

const MAX_COVARIATE_COUNT: f64 = 1000.0;
const MIN_DEGREES_OF_FREEDOM: usize = 3;
/// A residual column whose norm is below this fraction of the centred column's is rounding error.
const RELATIVE_ZERO_TOLERANCE: f64 = 1e-7;

/// Returns the orthogonal complement of the intercept and `covariates`, and `x` projected onto it.
pub(crate) fn compute_residuals(
    x: &Data,
    covariates: Option<&Data>,
) -> Result<(ResidualSpace, DMatrix<f64>)> {
    let moments = x.moments();
    moments.varying()?;
    let mut residuals = centre_columns(x, &moments.means);
    for (mut column, &sd) in residuals.column_iter_mut().zip(&moments.sds) {
        if sd == 0.0 {
            column.fill(0.0);
        }
    }
    let Some(covariates) = covariates else {
        return Ok((ResidualSpace::centred(x.rows()), residuals));
    };
    check_covariates(x, covariates)?;
    let space =
        ResidualSpace::from_covariates(centre_columns(covariates, &covariates.moments().means));
    let min_row_count = x.rows() - space.dimension() + MIN_DEGREES_OF_FREEDOM;
    check::rows("`SigClust` with these `covariates`", min_row_count, x.rows())?;
    space.project(&mut residuals);
    // The residual of a column in the span of the covariates is rounding error, and must not be tested.
    for (mut column, sd) in residuals.column_iter_mut().zip(&moments.sds) {
        if column.norm() <= RELATIVE_ZERO_TOLERANCE * sd * (x.rows() as f64).sqrt() {
            column.fill(0.0);
        }
    }
    Ok((space, residuals))
}

/// Checks that `covariates` has the rows of `x`, at most 1,000 columns and no weights.
pub(crate) fn check_covariates(x: &Data, covariates: &Data) -> Result<()> {
    check::length("`covariates` (one row for each row of `x`)", x.rows(), covariates.rows())?;
    check::size(
        "the column count of `covariates`",
        covariates.columns() as f64,
        MAX_COVARIATE_COUNT,
        "select fewer covariates",
    )?;
    require_unweighted(covariates, "`covariates`")
}
