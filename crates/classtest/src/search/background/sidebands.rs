//! Turns sidebands in one column into a background for the window between them.
//!
//! 1. Remove the linear drift of every other column's location and scale along that column.
//! 2. Weight the sidebands so that their mean and variance of the column equal the window's. Any
//!    feature whose mean is quadratic in the column then has no expected contrast.
//! 3. Leave the column out of the search.

use nalgebra::{Matrix3, Vector3};
use sigtest_core::internal::format_column_label;
use sigtest_core::{Data, Error, Result};
use sigtest_numerics::stats::{compute_quantile, compute_range};

use super::marginal::{Displacement, Support, compute_key};
use crate::samples::replace_all_values;

/// The effective number of rows that the weighted sidebands must keep.
const MIN_EFFECTIVE_SIZE: f64 = 20.0;
/// The sidebands are tapered by a Gaussian with this many standard deviations of the window, since
/// a quadratic is accurate only locally.
const TAPER_WIDTH: f64 = 7.0;
/// The drift blurs each half of the rows, so it is estimated again from its residuals.
const DRIFT_ITERATION_COUNT: usize = 3;

/// The drift of every column along the conditioning column.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(crate) struct Conditioning {
    pub column: usize,
    /// The mean and the standard deviation of the column in the window.
    centre: f64,
    sd: f64,
    /// For each column, its support and its displacement for one `sd` of the conditioning column.
    drifts: Vec<(Support, Displacement)>,
}

impl Conditioning {
    pub fn fit(sidebands: &Data, window: &Data, column: usize) -> Result<Self> {
        let moments = window.select_columns([column])?.moments();
        let pooled = sidebands.stack(window)?;
        let [low, high] = compute_range(pooled.column(column)?);
        let mut conditioning = Self {
            column,
            centre: moments.means[0],
            sd: if moments.sds[0] > 0.0 { moments.sds[0] } else { (high - low) / TAPER_WIDTH },
            drifts: Vec::from_fn(pooled.columns(), |column| {
                (Support::fit(&[&pooled], column), Displacement::default())
            }),
        };
        conditioning.compute_weights(sidebands, window)?;

        // The drift is the map between the rows below and above the centre, near the window.
        let select_half = |sign: f64| -> Result<(Data, f64)> {
            let get_position = |row: usize| conditioning.standardise_position(pooled.row(row));
            let is_selected =
                |&row: &usize| (0.0..2.0 * TAPER_WIDTH).contains(&(sign * get_position(row)));
            let rows: Vec<usize> = (0..pooled.rows()).filter(is_selected).collect();
            let mean_position =
                rows.iter().map(|&row| get_position(row)).sum::<f64>() / rows.len() as f64;
            Ok((pooled.clone().without_weights().select_rows(&rows)?, mean_position))
        };
        let [(lower, lower_position), (upper, upper_position)] =
            [select_half(-1.0)?, select_half(1.0)?];
        for _ in 0..DRIFT_ITERATION_COUNT {
            let halves = [conditioning.remove_drift(&lower)?, conditioning.remove_drift(&upper)?];
            for (column, (support, drift)) in conditioning.drifts.iter_mut().enumerate() {
                let residual = Displacement::fit(halves.each_ref(), column, support);
                *drift =
                    drift.add_scaled((upper_position - lower_position).max(0.1).recip(), residual);
            }
        }
        Ok(conditioning)
    }

    /// Returns whether this can transform rows of `column_count` values.
    #[cfg(feature = "serde")]
    pub fn is_compatible(&self, column_count: usize) -> bool {
        self.column < column_count && self.drifts.len() == column_count
    }

    /// Moves every row to the centre of the window, which makes the conditioning column constant.
    pub fn remove_drift(&self, data: &Data) -> Result<Data> {
        let mut values = data.values().to_vec();
        for row in values.chunks_exact_mut(data.columns()) {
            let position = self.standardise_position(row);
            let row_hash =
                row.iter().fold(0, |hash: u64, value| hash.rotate_left(13) ^ value.to_bits());
            for (column, (value, (support, drift))) in row.iter_mut().zip(&self.drifts).enumerate()
            {
                let source = drift.find_flow_source(
                    *value,
                    position.clamp(-3.0 * TAPER_WIDTH, 3.0 * TAPER_WIDTH),
                );
                *value =
                    support.displace_value(*value, source - *value, compute_key(row_hash, column));
            }
            row[self.column] = self.centre;
        }
        replace_all_values(data, values)
    }

    /// Returns the weights of least variance that give `sidebands` the window's mean and variance of
    /// the conditioning column. Their total is unchanged, and those of the outer rows are negative.
    pub fn compute_weights(&self, sidebands: &Data, window: &Data) -> Result<Vec<f64>> {
        let sideband_range = compute_range(sidebands.column(self.column)?);
        let mut window_values = window.column(self.column)?;
        let [low, high] =
            [0.05, 0.95].map(|probability| compute_quantile(&mut window_values, probability));
        let build_error = |problem| Error::Sidebands {
            column: format_column_label(sidebands.column_names(), self.column),
            window_range: compute_range(window_values.iter().copied()),
            sideband_range,
            problem,
        };
        if sideband_range[0] > low || sideband_range[1] < high || self.sd <= 0.0 {
            return Err(build_error("they do not extend to both sides of it"));
        }
        let compute_powers = |data: &Data, row: usize| {
            let position = self.standardise_position(data.row(row));
            Vector3::new(1.0, position, position * position)
        };
        let compute_tapered_weight = |row: usize| {
            sidebands.weight(row)
                * (-0.5 * compute_powers(sidebands, row)[2] / TAPER_WIDTH.powi(2)).exp()
        };
        let window_sums: Vector3<f64> =
            (0..window.rows()).map(|row| window.weight(row) * compute_powers(window, row)).sum();
        let target = window_sums * (sidebands.total_weight() / window.total_weight());
        let mut gram = Matrix3::zeros();
        for row in 0..sidebands.rows() {
            let powers = compute_powers(sidebands, row);
            gram += compute_tapered_weight(row) * powers * powers.transpose();
        }
        let coefficients = gram.lu().solve(&target).unwrap_or_default();
        let weights = Vec::from_fn(sidebands.rows(), |row| {
            compute_tapered_weight(row) * coefficients.dot(&compute_powers(sidebands, row))
        });
        match sidebands.clone().with_weights(weights.clone()) {
            Ok(weighted) if weighted.effective_rows() >= MIN_EFFECTIVE_SIZE => Ok(weights),
            _ => Err(build_error("interpolating them leaves fewer than 20 effective rows")),
        }
    }

    fn standardise_position(&self, row: &[f64]) -> f64 {
        (row[self.column] - self.centre) / self.sd
    }
}
