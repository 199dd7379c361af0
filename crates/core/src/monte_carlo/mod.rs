//! Monte Carlo p-values: extend the null table, combine its members, apply the stopping rule.

mod combiner;
mod null_table;
mod stopping_rule;

use rayon::prelude::*;
pub use stopping_rule::check_alpha_attainable;

use self::combiner::{Combination, Combiner};
use self::null_table::{NullTable, OBSERVED_INDEX};
pub use self::stopping_rule::Draws;
use crate::monitor::start_task;
use crate::{Calibration, Evidence, Monitor, Resampling, Result, Seed, check};

const MAX_MEMBER_COUNT: usize = 10_000;
/// Limits the memory of the draws that are computed in parallel before they enter the table.
const MAX_PARALLEL_DRAW_COUNT: usize = 4096;

/// Calibrates one or several statistics, larger being more extreme, against null draws.
#[derive(Clone, Copy, Debug)]
#[doc(alias("monte_carlo_test", "permutation_test"))]
pub struct MonteCarlo<'a> {
    /// The source of the draws.
    pub resampling: Resampling,
    /// The number of draws.
    pub draws: Draws,
    /// The parent of each draw's seed.
    pub seed: Seed,
    /// Receives the progress of the draws, and can cancel them.
    pub monitor: &'a Monitor,
}

/// The p-values of one of several statistics.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct Standing {
    /// The observed value.
    pub statistic: f64,
    /// The marginal p-value, without adjustment for the other statistics.
    pub p_value: f64,
    /// The p-value adjusted for all statistics that were tested.
    pub adjusted_p_value: f64,
}

/// Several statistics calibrated jointly.
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// The global p-value, with the pooled statistic or else that of the most extreme member.
    pub evidence: Evidence,
    /// The index of the most extreme member.
    pub best: usize,
    /// The p-values of each member.
    pub members: Vec<Standing>,
}

impl MonteCarlo<'_> {
    /// The p-value of one statistic; `draw` computes it on one null draw.
    ///
    /// # Errors
    /// If the number of draws is out of range, a value is not finite, the work is cancelled, or `draw`
    /// fails.
    pub fn single(
        &self,
        observed: f64,
        draw: impl Fn(Seed) -> Result<f64> + Sync,
    ) -> Result<Evidence> {
        Ok(self.joint(&[observed], |seed| Ok(vec![draw(seed)?]))?.evidence)
    }

    /// The p-value of the most extreme of several statistics; `draw` computes all on one null draw.
    ///
    /// # Errors
    /// If `draw` does not return one value for each of `observed`, and as [`single`](Self::single).
    #[doc(alias("min_p", "westfall_young"))]
    pub fn joint(
        &self,
        observed: &[f64],
        draw: impl Fn(Seed) -> Result<Vec<f64>> + Sync,
    ) -> Result<Calibrated> {
        let task = start_task(self.monitor, "draws", self.draws.budget());
        self.calibrate_statistics(observed, Combiner::MinP, &mut |table, target_draw_count| {
            let start_index = table.get_draw_count();
            let end_index = target_draw_count.min(start_index + MAX_PARALLEL_DRAW_COUNT);
            let draws = (start_index..end_index).into_par_iter().map(|draw_index| {
                task.advance(1)?;
                draw(self.seed.child(draw_index))
            });
            table.append_draws(draws.collect::<Result<_>>()?)
        })
    }

    /// The p-value of the sum of several statistics' evidence, for draws that come in batches.
    ///
    /// Each member is standardised over the observed value and the draws, and its entry of `z_offsets`
    /// is added. The statistic is the sum of the squares of the positive results. Unlike the smallest
    /// p-value, it gains power when members agree. `batch` returns a list of null values for each
    /// member, all of one length.
    ///
    /// # Errors
    /// If `z_offsets` or a batch has the wrong length, and as [`single`](Self::single).
    pub fn pooled(
        &self,
        observed: &[f64],
        z_offsets: &[f64],
        batch: impl Fn(Seed) -> Result<Vec<Vec<f64>>>,
    ) -> Result<Calibrated> {
        check::length("`z_offsets` (one for each statistic)", observed.len(), z_offsets.len())?;
        let task = start_task(self.monitor, "draws", self.draws.budget());
        self.calibrate_statistics(
            observed,
            Combiner::SumOfSquares { z_offsets },
            &mut |table, _| {
                let batch_seed = self.seed.child(table.get_draw_count());
                task.advance(table.append_batch(batch(batch_seed)?)?)
            },
        )
    }

    /// `extend_table` receives the target draw count and appends at least one draw. Draws beyond the
    /// target are ignored until a later checkpoint.
    fn calibrate_statistics(
        &self,
        observed: &[f64],
        combiner: Combiner,
        extend_table: &mut dyn FnMut(&mut NullTable, usize) -> Result<()>,
    ) -> Result<Calibrated> {
        self.draws.check()?;
        check::count("number of statistics", observed.len(), MAX_MEMBER_COUNT)?;
        let mut table = NullTable::new(observed);
        let mut draw_count = self.draws.get_first_checkpoint();
        loop {
            while table.get_draw_count() < draw_count {
                extend_table(&mut table, draw_count)?;
            }
            let combination = combiner.combine_members(&table, draw_count)?;
            match self.draws.get_next_checkpoint(draw_count, combination.count_exceedances()) {
                Some(next_draw_count) => draw_count = next_draw_count,
                None => return Ok(self.build_result(combination, draw_count)),
            }
        }
    }

    fn build_result(&self, combination: Combination, draw_count: usize) -> Calibrated {
        let p_value = combination.compute_p_value();
        let at_floor = combination.is_at_floor();
        let members = combination.compute_standings();
        let calibration = Calibration::MonteCarlo {
            resampling: self.resampling,
            draws: draw_count,
            budget: self.draws.budget(),
        };
        let mut null_draws = combination.statistics;
        let statistic = null_draws.remove(OBSERVED_INDEX);
        let evidence = Evidence {
            statistic,
            p_value,
            log_p_value: p_value.ln(),
            calibration,
            at_floor,
            null_draws,
        };
        Calibrated { evidence, best: combination.best_member_index, members }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use rand::RngExt;

    use super::*;
    use crate::Error;

    fn create_test(draws: Draws, seed: Seed, monitor: &Monitor) -> MonteCarlo<'_> {
        MonteCarlo { resampling: Resampling::Simulation, draws, seed, monitor }
    }

    fn simulate_null_p_value(seed: Seed, member_count: usize) -> f64 {
        let draw = |seed: Seed| {
            let mut rng = seed.stream();
            Ok(Vec::from_fn(member_count, |index| rng.random::<f64>().powi(index as i32 + 1)))
        };
        let observed = draw(seed.child(1)).unwrap();
        let result =
            create_test(Draws::UpTo(399), seed.child(0), &Monitor::new()).joint(&observed, draw);
        result.unwrap().evidence.p_value()
    }

    #[test]
    fn p_value_is_uniform_with_early_stopping_and_several_members() {
        for member_count in [1, 5] {
            let p_values: Vec<f64> = (0..8000)
                .into_par_iter()
                .map(|seed| simulate_null_p_value(Seed::new(seed), member_count))
                .collect();
            for alpha in [0.01, 0.05, 0.2] {
                let rate =
                    p_values.iter().filter(|&&p_value| p_value <= alpha).count() as f64 / 8000.0;
                assert!((rate - alpha).abs() < 4.0 * (alpha / 8000f64).sqrt(), "{rate} at {alpha}");
            }
        }
    }

    #[test]
    fn ties_up_to_rounding_count_as_exceedances() {
        let monitor = Monitor::new();
        let test = create_test(Draws::Exactly(9), Seed::new(0), &monitor);
        assert_eq!(test.single(0.1 + 0.2 + 0.3, |_| Ok(0.3 + 0.2 + 0.1)).unwrap().p_value(), 1.0);
        let extreme = test.single(1.0, |_| Ok(0.0)).unwrap();
        assert!(extreme.at_floor() && extreme.p_value() == 0.1);
        assert!(extreme.rejects(0.05).is_err());
        assert!(extreme.to_string().contains("The 5% level cannot be reached"));
    }

    #[test]
    fn sum_of_squares_ignores_constant_members_and_surplus_draws() {
        let monitor = Monitor::new();
        let test = create_test(Draws::Exactly(3), Seed::new(0), &monitor);
        let batch = |_| Ok(vec![vec![7.0; 2], vec![0.0; 2]]);
        let result = test.pooled(&[7.0, 4.0], &[9.0, 0.5], batch).unwrap();
        let z = 3.0 / sigtest_numerics::stats::compute_variance(&[4.0, 0.0, 0.0, 0.0]).sqrt();
        assert_eq!(result.evidence.statistic(), (z + 0.5).powi(2));
        assert_eq!(result.evidence.p_value(), 0.25);
        assert_eq!(result.best, 1);
        assert_eq!(result.members[0].p_value, 1.0);
    }

    #[test]
    fn draws_of_the_wrong_shape_are_rejected() {
        let monitor = Monitor::new();
        let test = create_test(Draws::Exactly(3), Seed::new(0), &monitor);
        assert_matches!(test.joint(&[1.0, 2.0], |_| Ok(vec![0.0])), Err(Error::Length { .. }));
        for batch in [vec![], vec![vec![], vec![]], vec![vec![0.0], vec![0.0, 1.0]]] {
            let result = test.pooled(&[1.0, 2.0], &[0.0; 2], |_| Ok(batch.clone()));
            assert_matches!(result, Err(Error::Length { .. }));
        }
    }
}
