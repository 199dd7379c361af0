//! Hartigan and Hartigan's (1985) dip test of unimodality, on projections that may have ties.

use std::fmt::{self, Display};

use nalgebra::DMatrix;
use rand::RngExt;
use sigtest_numerics::stats::{argsort, compute_dip, compute_range};
use sigtest_report::number;

use crate::data::jitter_ties;
use crate::{Draws, Monitor, MonteCarlo, Resampling, Result, Seed, check};

/// Above this row count the null distribution of √n × dip is practically constant.
const MAX_SIMULATED_ROW_COUNT: usize = 2000;
const MAX_DRAW_COUNT: usize = 199;
/// Fewer than 1 in 100,000 uniform samples exceed this √n × dip, so a larger value needs no simulation.
const MAX_SIMULATED_STATISTIC: f64 = 0.9;

/// In a sum of more columns than this, the other columns smooth out the discreteness of each.
const MAX_JITTERED_COLUMN_COUNT: usize = 10;
/// A column is jittered only if its range along the direction is at least this fraction of the largest.
const MIN_JITTERED_RANGE_FRACTION: f64 = 0.1;

/// Hartigan's dip test of unimodality: whether the density has a minimum between two groups.
///
/// A cluster test rejects any distribution that is far from Gaussian, such as a uniform or a skewed
/// one. A significant dip is a stronger result: the density has at least two modes. A mixture of
/// overlapping clusters can be unimodal.
#[doc(alias("dip_test", "diptest", "unimodality"))]
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct Valley {
    /// The distance from the empirical distribution function to the nearest unimodal one.
    pub dip: f64,
    /// The p-value against up to 199 uniform samples, the least favourable unimodal case. It cannot be
    /// below 0.005.
    pub p_value: f64,
}

impl Valley {
    /// Tests `projections`, the coordinates of rows along a direction that was chosen independently of
    /// those rows.
    ///
    /// # Errors
    /// If `projections` is empty, or a value is not finite.
    pub fn test(mut projections: Vec<f64>, seed: u64) -> Result<Self> {
        check::rows("`Valley::test`", 1, projections.len())?;
        check::finite("`projections`", &projections)?;
        jitter_ties(&mut projections, |index, tie_count| (index as f64 + 0.5) / tie_count as f64);
        projections.sort_unstable_by(f64::total_cmp);
        let observed_dip = compute_dip(&projections);
        let statistic = observed_dip * (projections.len() as f64).sqrt();

        if statistic > MAX_SIMULATED_STATISTIC {
            return Ok(Self { dip: observed_dip, p_value: 1.0 / (MAX_DRAW_COUNT + 1) as f64 });
        }
        let simulated_row_count = projections.len().min(MAX_SIMULATED_ROW_COUNT);
        let monte_carlo = MonteCarlo {
            resampling: Resampling::Simulation,
            draws: Draws::UpTo(MAX_DRAW_COUNT),
            seed: Seed::new(seed),
            monitor: &Monitor::new(),
        };
        let evidence = monte_carlo
            .single(statistic, |seed| Ok(simulate_null_statistic(simulated_row_count, seed)))?;
        Ok(Self { dip: observed_dip, p_value: evidence.p_value() })
    }

    /// Whether the observed dip exceeds every draw, so that the p-value is only an upper bound.
    pub(super) fn is_at_floor(&self) -> bool {
        self.p_value <= 1.0 / (MAX_DRAW_COUNT + 1) as f64
    }
}

/// √n × dip of a uniform sample of n = `row_count` values.
fn simulate_null_statistic(row_count: usize, seed: Seed) -> f64 {
    // Cumulative sums of exponential spacings are uniform order statistics, up to a scale factor that
    // does not affect the dip.
    let spacings = seed.stream().sample_iter::<f64, _>(rand_distr::Exp1).take(row_count);
    let order_statistics = spacings.scan(0.0, |sum, spacing| {
        *sum += spacing;
        Some(*sum)
    });
    compute_dip(&order_statistics.collect::<Vec<_>>()) * (row_count as f64).sqrt()
}

impl Display for Valley {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conclusion = if self.p_value <= 0.05 {
            "Held-out rows show a valley between two groups"
        } else {
            "Held-out rows show no clear valley, as with one cloud or with groups that overlap"
        };
        let relation = if self.is_at_floor() { "≤" } else { "=" };
        write!(f, "{conclusion} (dip test, p {relation} {}).", number(self.p_value))
    }
}

/// The projections of the rows of `data` on `direction`, scaled to [-1, 1].
///
/// A dominant column of counts or rounded values would create a mode at each of its values, so its
/// ties are jittered first.
pub fn project_with_jitter(data: &DMatrix<f64>, direction: &[f64], seed: Seed) -> Vec<f64> {
    let projected_ranges: Vec<f64> = data
        .column_iter()
        .zip(direction)
        .map(|(column, coefficient)| coefficient.abs() * (column.max() - column.min()))
        .collect();
    let min_jittered_range =
        MIN_JITTERED_RANGE_FRACTION * compute_range(projected_ranges.iter().copied())[1];
    let mut rng = seed.stream();
    let mut projections = vec![0.0; data.nrows()];
    for (rank, &index) in argsort(&projected_ranges).iter().rev().enumerate() {
        let mut column: Vec<f64> = data.column(index).iter().copied().collect();
        // Jittering a binary column would merge the two groups that it defines.
        let extremes = compute_range(column.iter().copied());
        if rank < MAX_JITTERED_COLUMN_COUNT
            && projected_ranges[index] >= min_jittered_range
            && column.iter().any(|value| !extremes.contains(value))
        {
            jitter_ties(&mut column, |_, _| rng.random());
        }
        let terms = column.iter().map(|value| (value - data[(0, index)]) * direction[index]);
        projections.iter_mut().zip(terms).for_each(|(projection, term)| *projection += term);
    }
    let [min, max] = compute_range(projections.iter().copied());
    projections
        .iter()
        .map(|projection| (2.0 * projection - min - max) / (max - min).max(1e-300))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster_tree::create_node;
    use crate::{Decision, Node, Tree};

    #[test]
    fn smallest_attainable_p_value_is_shown_as_an_upper_bound() -> Result<()> {
        let bimodal =
            Valley::test(Vec::from_fn(100, |index| (index + index / 50 * 500) as f64), 0)?;
        assert!(bimodal.to_string().contains("p ≤ 0.005"), "{bimodal}");
        assert!(Valley { p_value: 0.01, ..bimodal }.to_string().contains("p = 0.01"));

        let node = Node { valley: Some(bimodal), ..create_node(100, 0.05, None, Decision::Split) };
        assert!(Tree { nodes: vec![node] }.to_string().contains("≤ 0.005"));
        Ok(())
    }
}
