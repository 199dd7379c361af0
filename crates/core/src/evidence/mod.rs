//! A p-value with its statistic and calibration.

mod interval;

pub use interval::{clamp_to_unit_interval, compute_normal_interval};
use std::fmt::{self, Display};

use sigtest_numerics::stats::{
    compute_log_normal_survival, compute_range, invert_log_normal_survival,
};
use sigtest_report::{Mark, Panel, Plot, Report, Table, number};

pub use self::interval::Interval;
use crate::monte_carlo::check_alpha_attainable;
use crate::{Result, check};

/// The significance level at which reports state a conclusion, unless another is given.
pub const DEFAULT_ALPHA: f64 = 0.05;

/// The source of the draws of a Monte Carlo p-value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Resampling {
    /// Rotations of the data: exact for one Gaussian.
    Rotation,
    /// Permutations of the sample labels: exact for exchangeable rows.
    Permutation,
    /// Rows drawn with replacement: approximate.
    Bootstrap,
    /// Draws from a fitted model: approximate.
    Simulation,
    /// Permutations of the labels of weighted rows, with odds that follow their weights. Approximate.
    WeightedPermutation,
}

/// The method by which a p-value was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub enum Calibration {
    /// A large-sample approximation.
    Asymptotic,
    /// The binomial distribution of the sign test.
    Binomial,
    /// An upper bound that holds for every partition of the rows, and so for the one that was found.
    PartitionBound,
    /// Twice the median of the p-values of several splits.
    Merged {
        /// The number of splits.
        splits: usize,
        /// The maximum number of draws on each split, if its p-value is a Monte Carlo one.
        budget: Option<usize>,
    },
    /// The rank of the data among random draws, (1 + exceedances) / (1 + draws).
    MonteCarlo {
        /// The source of the draws.
        resampling: Resampling,
        /// The number of draws made.
        draws: usize,
        /// The maximum number of draws.
        budget: usize,
    },
}

impl Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Asymptotic => write!(f, "asymptotic (approximate)"),
            Self::Binomial => write!(f, "sign test"),
            Self::PartitionBound => write!(f, "bound over all partitions"),
            Self::Merged { splits, .. } => write!(f, "twice the median of {splits} splits"),
            Self::MonteCarlo { resampling, draws, .. } => match resampling {
                Resampling::Rotation => write!(f, "{draws} rotations"),
                Resampling::Permutation => write!(f, "{draws} shuffles"),
                Resampling::WeightedPermutation => {
                    write!(f, "{draws} weighted permutations (approximate)")
                }
                Resampling::Bootstrap => write!(f, "{draws} bootstrap draws (approximate)"),
                Resampling::Simulation => write!(f, "{draws} simulations (approximate)"),
            },
        }
    }
}

/// A statistic, its p-value and how that was calibrated. Every test's result dereferences to it.
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::EvidenceRecord", from = "crate::format_v1::EvidenceRecord")
)]
pub struct Evidence {
    pub(crate) statistic: f64,
    pub(crate) p_value: f64,
    pub(crate) log_p_value: f64,
    pub(crate) calibration: Calibration,
    pub(crate) at_floor: bool,
    pub(crate) null_draws: Vec<f64>,
}

impl Evidence {
    /// The observed statistic.
    pub fn statistic(&self) -> f64 {
        self.statistic
    }

    /// The probability, under the null hypothesis, of a statistic at least this extreme. It underflows
    /// to 0 only past 38 sigmas, where [`log_p_value`](Self::log_p_value) still holds it.
    #[doc(alias = "pvalue")]
    pub fn p_value(&self) -> f64 {
        self.p_value
    }

    /// The natural logarithm of the p-value, always finite.
    pub fn log_p_value(&self) -> f64 {
        self.log_p_value
    }

    /// The one-sided significance in standard deviations; 0 for a p-value of one half or more.
    #[doc(alias("significance", "z_score"))]
    pub fn sigmas(&self) -> f64 {
        invert_log_normal_survival(self.log_p_value)
    }

    /// The method by which the p-value was computed.
    pub fn calibration(&self) -> Calibration {
        self.calibration
    }

    /// Whether the observed statistic exceeds every draw (for one statistic, if several were tested), so
    /// that more draws could give a smaller p-value.
    pub fn at_floor(&self) -> bool {
        self.at_floor
    }

    /// The statistic of each null draw; empty if the p-value comes from a formula.
    #[doc(alias = "null_distribution")]
    pub fn null_draws(&self) -> &[f64] {
        &self.null_draws
    }

    /// Whether the null hypothesis is rejected at level `alpha`.
    ///
    /// # Errors
    /// If `alpha` is outside (0, 1), or too few draws were allowed for any p-value to reach it.
    pub fn rejects(&self, alpha: f64) -> Result<bool> {
        check::share("`alpha`", alpha)?;
        let (budget, factor) = match self.calibration {
            Calibration::MonteCarlo { budget, .. } => (budget, 1.0),
            Calibration::Merged { budget: Some(budget), .. } => (budget, 2.0),
            _ => return Ok(self.p_value <= alpha),
        };
        check_alpha_attainable(crate::Draws::UpTo(budget), factor, alpha)?;
        Ok(self.p_value <= alpha)
    }

    /// The p-value in words and in a table.
    pub fn report(&self) -> Report {
        build_test_report(
            self,
            "Evidence",
            DEFAULT_ALPHA,
            "Significant at the 5% level",
            "Not significant at the 5% level",
        )
    }

    /// The null distribution with the observed value; empty if the p-value comes from a formula.
    pub fn plot(&self) -> Plot {
        if self.null_draws.is_empty() {
            return Plot::default();
        }
        let histogram =
            Mark::histogram(&self.null_draws, None, compute_range(self.null_draws.iter().copied()));
        let panel = Panel::new("Null distribution", "statistic", "density");
        let panel = panel.draw_named("null draws", 0, histogram);
        panel.draw_named("observed", 1, Mark::Rule(self.statistic)).into()
    }
}

sigtest_report::impl_result_display!(Evidence);

/// Evidence whose p-value comes from a formula.
pub fn build_evidence(statistic: f64, log_p_value: f64, calibration: Calibration) -> Evidence {
    let log_p_value = log_p_value.min(0.0);
    let p_value = log_p_value.exp();
    Evidence {
        statistic,
        p_value,
        log_p_value,
        calibration,
        at_floor: false,
        null_draws: Vec::new(),
    }
}

/// The one-sided normal test of `excess`. If `standard_error` is 0, the z-score is undefined
/// and the p-value is 1.
pub fn run_z_test(statistic: f64, excess: f64, standard_error: f64) -> Evidence {
    let log_p_value = if standard_error > 0.0 {
        compute_log_normal_survival(excess / standard_error)
    } else {
        0.0
    };
    build_evidence(statistic, log_p_value, Calibration::Asymptotic)
}

/// Bonferroni's adjustment of the most significant of `test_count` tests.
pub fn adjust_evidence(evidence: Evidence, test_count: f64) -> Evidence {
    let p_value = (test_count * evidence.p_value).min(1.0);
    Evidence { p_value, log_p_value: (evidence.log_p_value + test_count.ln()).min(0.0), ..evidence }
}

/// The evidence of several splits, given that of the one with the median p-value.
pub fn merge_split_evidence(evidence: Evidence, split_count: usize) -> Evidence {
    let budget = if let Calibration::MonteCarlo { budget, .. } = evidence.calibration {
        Some(budget)
    } else {
        None
    };
    Evidence {
        calibration: Calibration::Merged { splits: split_count, budget },
        ..adjust_evidence(evidence, 2.0)
    }
}

/// The same evidence with the statistic and its null draws on another scale.
pub fn rescale_evidence(mut evidence: Evidence, transform: impl Fn(f64) -> f64) -> Evidence {
    evidence
        .null_draws
        .iter_mut()
        .chain([&mut evidence.statistic])
        .for_each(|value| *value = transform(*value));
    evidence
}

/// A report that opens with `rejected` or `retained`, whichever holds at the level `alpha`.
pub fn build_test_report(
    evidence: &Evidence,
    title: impl Display,
    alpha: f64,
    rejected: &str,
    retained: &str,
) -> Report {
    let conclusion = match evidence.rejects(alpha) {
        Ok(true) => rejected.into(),
        Ok(false) => retained.into(),
        // Single precision hides the rounding error of the product, as in 100 × 0.07.
        Err(error) => {
            format!("The {}% level cannot be reached: {error}", (100.0 * alpha) as f32)
        }
    };
    let p_value = match evidence.p_value {
        0.0 => format!("10^{:.0}", evidence.log_p_value / std::f64::consts::LN_10),
        p_value => number(p_value),
    };
    let (relation, sigmas_prefix) =
        if evidence.at_floor { ("≤", "at least ") } else { ("=", "") };
    let sigmas = format!("{sigmas_prefix}{:.1}", evidence.sigmas());
    let row =
        [number(evidence.statistic), p_value.clone(), sigmas, evidence.calibration.to_string()];
    let table = Table::new(["statistic", "p-value", "sigmas", "calibration"]).with_rows([row]);
    Report::new(title).say(format!("{conclusion} (p {relation} {p_value}).")).table(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn report_states_the_conclusion_at_alpha() {
        let format_report = |calibration, alpha| {
            let evidence = build_evidence(1.0, 0.0034f64.ln(), calibration);
            build_test_report(&evidence, "Test", alpha, "Rejected", "Retained").to_string()
        };
        assert!(format_report(Calibration::Asymptotic, 0.05).contains("Rejected"));
        assert!(format_report(Calibration::Asymptotic, 0.001).contains("Retained"));
        let few_draws = Calibration::Merged { splits: 3, budget: Some(9) };
        assert!(format_report(few_draws, 0.07).contains("The 7% level cannot be reached"));
    }
}
