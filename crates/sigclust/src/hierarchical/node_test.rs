//! The test of one Gaussian at a node: a bound on obvious partitions, and otherwise rotations.

use nalgebra::DVector;
use sigtest_core::internal::{build_evidence, rescale_evidence};
use sigtest_core::{Calibration, Data, Draws, Evidence, Result, Seed, check};
use sigtest_numerics::stats::{compute_mean, compute_variance};

use super::partition_search::{Partition, PartitionKind, PartitionSearch};
use crate::split_test::{SigClust, SplitTestResult};

/// The bound's part of a node's level. It is so small that the rotations keep the whole level.
const BOUND_LEVEL_FRACTION: f64 = 1e-3;
/// Below the root, rotations use at most this many values, but at least `MIN_ROTATED_ROW_COUNT` rows.
const MAX_ROTATED_VALUE_COUNT: usize = 40_000;
const MIN_ROTATED_ROW_COUNT: usize = 2000;
/// The root uses this many times as many rows.
const ROOT_ROW_FACTOR: usize = 10;
/// The root's minimum draw budget on at most `MAX_SMALL_ROOT_SIZE` rows, and on more.
const ROOT_DRAW_BUDGETS: [usize; 2] = [999, 199];
const MAX_SMALL_ROOT_SIZE: usize = 5000;
/// Below the root, a pilot run decides the plain cases and a longer run the others.
const STAGES: [Stage; 2] = [
    Stage { draws: Draws::Exactly(24), sd_inflation: 1.4 },
    Stage { draws: Draws::UpTo(299), sd_inflation: 1.1 },
];
/// The pilot run accepts if its p-value exceeds twice the level by this much.
const PILOT_ACCEPTANCE_MARGIN: f64 = 0.12;

// Children of the test's seed.
const SEARCH_STREAM: usize = 0;
const SUBSAMPLE_STREAM: usize = 1;
const ROTATION_STREAM: usize = 2;

struct Stage {
    draws: Draws,
    /// Allows for the error in the standard deviation of the draws, when their tail is extrapolated.
    sd_inflation: f64,
}

/// Which partitions a test looks for.
#[derive(Clone, Copy)]
pub(super) enum Alternatives<'a> {
    Any,
    /// Only two-way splits.
    TwoGroups,
    /// The partition into these groups of rows, or any other.
    Given(&'a [Vec<usize>]),
}

/// The two sides that a test found.
pub(super) struct Split {
    pub kind: PartitionKind,
    /// The rows that were tested, as indices into the node's.
    pub rows: Vec<usize>,
    /// The side of each of `rows`.
    pub labels: Vec<usize>,
    /// The direction across the split, if only a whitened index shows it.
    pub direction: Option<DVector<f64>>,
}

/// The outcome of a node's test.
pub(super) struct NodeResult {
    pub evidence: Evidence,
    /// `None` unless the test rejected.
    pub split: Option<Split>,
}

/// The settings of one node's test.
pub(super) struct NodeTest<'a> {
    /// Holds the indices, the minimum size, the monitor, and the covariates of the node's rows.
    pub sigclust: SigClust,
    pub level: f64,
    /// The root's p-value is exact. Below it, tails are extrapolated to keep the number of draws small.
    pub is_root: bool,
    pub alternatives: Alternatives<'a>,
    pub seed: Seed,
}

impl NodeTest<'_> {
    /// Tests whether the rows of `x` come from one Gaussian.
    ///
    /// # Errors
    /// If there are too few rows for two clusters, all are equal, or the monitor cancels the work.
    pub fn run_test(&self, x: &Data) -> Result<NodeResult> {
        check::rows("`sigclust::Hierarchical`", 2 * self.sigclust.min_cluster_size, x.rows())?;
        if let Some(Partition { kind, labels, log_lambda, log_p_value }) = self.find_partition(x)? {
            let log_p_value = log_p_value - BOUND_LEVEL_FRACTION.ln();
            return Ok(NodeResult {
                evidence: build_evidence(
                    log_lambda.exp(),
                    log_p_value,
                    Calibration::PartitionBound,
                ),
                split: Some(Split { kind, rows: (0..x.rows()).collect(), labels, direction: None }),
            });
        }

        let max_row_count = (MAX_ROTATED_VALUE_COUNT / x.columns())
            .max(MIN_ROTATED_ROW_COUNT)
            .max(4 * self.sigclust.min_cluster_size)
            * if self.is_root { ROOT_ROW_FACTOR } else { 1 };
        let rows = self.seed.child(SUBSAMPLE_STREAM).sample(x.rows(), max_row_count);
        let sigclust =
            self.sigclust.select_rows(&rows)?.seed(self.seed.child(ROTATION_STREAM).get());
        let subsample = if rows.len() < x.rows() { x.select_rows(&rows)? } else { x.clone() };
        let (evidence, result) = self.run_rotations(sigclust, &subsample)?;
        let split = (evidence.p_value() <= self.level).then(|| {
            let is_plain = result.calibrated.best == 0
                || result.calibrated.members[0].adjusted_p_value <= self.level;
            let direction = (result.evaluator.as_ref().filter(|_| !is_plain)).map(|evaluator| {
                evaluator.compute_direction(result.get_best_index(), &result.sides)
            });
            let labels = result.sides.iter().map(|&side| usize::from(side)).collect();
            Split { kind: PartitionKind::TwoWay, rows, labels, direction }
        });
        Ok(NodeResult { evidence: rescale_evidence(evidence, |explained| 1.0 - explained), split })
    }

    fn find_partition(&self, x: &Data) -> Result<Option<Partition>> {
        let covariates = self.sigclust.covariates.as_ref();
        let search = self.start_search(x, covariates)?;
        // Regression over all rows blurs clusters of unequal composition, which `x` retains.
        if covariates.is_some()
            && let Some(Partition { kind, labels, .. }) =
                self.search_alternatives(&self.start_search(x, None)?)?
            && !labels.is_empty()
            && let Some(partition) = search.test_sides(kind, labels)
        {
            return Ok(Some(partition));
        }
        self.search_alternatives(&search)
    }

    /// The sides of a two-way split of `x` across a gap, if the bound shows one.
    pub fn find_gap(&self, x: &Data) -> Result<Option<Vec<usize>>> {
        check::rows("`sigclust::Hierarchical`", 2 * self.sigclust.min_cluster_size, x.rows())?;
        Ok(self.start_search(x, None)?.find_gap())
    }

    fn start_search(&self, x: &Data, covariates: Option<&Data>) -> Result<PartitionSearch> {
        let max_log_p_value = (BOUND_LEVEL_FRACTION * self.level).ln();
        PartitionSearch::new(
            x,
            covariates,
            self.sigclust.min_cluster_size,
            max_log_p_value,
            self.seed.child(SEARCH_STREAM),
        )
    }

    fn search_alternatives(&self, search: &PartitionSearch) -> Result<Option<Partition>> {
        match self.alternatives {
            Alternatives::TwoGroups => Ok(search.find_two_groups()),
            Alternatives::Given(groups)
                if let Some(partition) = search.test_groups(PartitionKind::ManyGroups, groups) =>
            {
                Ok(Some(partition))
            }
            Alternatives::Given(_) | Alternatives::Any => search.find_any(),
        }
    }

    fn run_rotations(
        &self,
        mut sigclust: SigClust,
        x: &Data,
    ) -> Result<(Evidence, SplitTestResult)> {
        if self.is_root {
            let min_budget = ROOT_DRAW_BUDGETS[usize::from(x.rows() > MAX_SMALL_ROOT_SIZE)];
            sigclust.draws = Draws::for_level(self.level, min_budget);
            let result = sigclust.run_split_test(x)?;
            return Ok((result.calibrated.evidence.clone(), result));
        }
        let mut run_stage = |stage: &Stage| {
            sigclust.draws = stage.draws;
            let result = sigclust.run_split_test(x)?;
            Ok((self.extrapolate_tail(&result, stage), result))
        };
        let [pilot, longer] = &STAGES;
        let (evidence, result): (Evidence, _) = run_stage(pilot)?;
        let is_undecided = evidence.p_value() > self.level / 2.0
            && evidence.p_value() <= 2.0 * self.level + PILOT_ACCEPTANCE_MARGIN
            || (evidence.p_value() <= self.level
                && evidence.calibration() != Calibration::Asymptotic);
        if is_undecided { run_stage(longer) } else { Ok((evidence, result)) }
    }

    /// If the data beat every draw, returns the p-value of a Gumbel distribution with the draws' mean
    /// and variance, where that is smaller. Each index is a maximum, whose tail is no heavier.
    fn extrapolate_tail(&self, result: &SplitTestResult, stage: &Stage) -> Evidence {
        let evidence = &result.calibrated.evidence;
        let draws = evidence.null_draws();
        let scale =
            stage.sd_inflation * (6.0 * compute_variance(draws)).sqrt() / std::f64::consts::PI;
        let log_p_value = (result.calibrated.members.len() as f64).ln()
            - std::f64::consts::EULER_GAMMA
            - (evidence.statistic() - compute_mean(draws)) / scale;
        if evidence.at_floor() && log_p_value.is_finite() && log_p_value < evidence.log_p_value() {
            build_evidence(evidence.statistic(), log_p_value, Calibration::Asymptotic)
        } else {
            evidence.clone()
        }
    }
}
