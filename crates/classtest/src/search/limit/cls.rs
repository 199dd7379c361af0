//! Asymptotic CLs with the statistic q̃, and its inversion (Cowan et al., arXiv:1007.1727).

use sigtest_core::{Error, Monitor, Result};
use sigtest_numerics::stats::compute_log_normal_survival;

use super::likelihood::{BinnedModel, Observation};
use super::result::{ClsPoint, UpperLimit};

/// The quantiles of the expected limits, in standard deviations.
const BAND_SIGMAS: [f64; 5] = [-2.0, -1.0, 0.0, 1.0, 2.0];
const BISECTION_COUNT: usize = 18;
const MAX_DOUBLING_COUNT: usize = 80;
const CURVE_POINT_COUNT: usize = 60;

pub(super) struct ClsCalculator<'a> {
    model: &'a BinnedModel,
    monitor: &'a Monitor,
    observation: Observation,
    asimov_observation: Observation,
    /// The maximum-likelihood signal count, which is at least 0.
    fitted_count: f64,
    min_deviance: f64,
    /// The weight of one event: 1 without weights.
    event_weight: f64,
}

impl<'a> ClsCalculator<'a> {
    pub fn new(model: &'a BinnedModel, monitor: &'a Monitor) -> Result<Self> {
        let observation = model.build_observation();
        let compute_deviance =
            |count| model.fit_profile(&observation, count).map(|fit| fit.deviance);
        let event_weight = model.bins.iter().map(|bin| bin.dispersion).fold(f64::MAX, f64::min);
        let background_fit = model.fit_profile(&observation, 0.0)?;
        let is_past_minimum =
            |count: f64| Ok(compute_deviance(1.01 * count)? >= compute_deviance(0.99 * count)?);
        let fitted_count = find_threshold(event_weight, is_past_minimum)?;
        let fitted_deviance = compute_deviance(fitted_count)?;
        Ok(Self {
            model,
            monitor,
            asimov_observation: model.build_asimov_observation(&background_fit),
            observation,
            fitted_count: if fitted_deviance < background_fit.deviance {
                fitted_count
            } else {
                0.0
            },
            min_deviance: fitted_deviance.min(background_fit.deviance),
            event_weight,
        })
    }

    pub fn compute_limit(&self, confidence_level: f64) -> Result<UpperLimit> {
        let alpha = 1.0 - confidence_level;
        let observed = find_threshold(self.event_weight, |count| {
            Ok(self.compute_point(count)?.observed <= alpha)
        })?;
        let mut expected = [0.0; 5];
        for (limit, sigmas) in expected.iter_mut().zip(BAND_SIGMAS) {
            *limit = find_threshold(self.event_weight, |count| {
                Ok(self.compute_cls(count, self.compute_separation(count)?, -sigmas) <= alpha)
            })?;
        }
        let step = 1.2 * observed.max(expected[4]) / CURVE_POINT_COUNT as f64;
        let curve = (0..=CURVE_POINT_COUNT).map(|index| self.compute_point(index as f64 * step));
        Ok(UpperLimit {
            observed,
            expected,
            confidence_level,
            fitted_count: self.fitted_count,
            experimental_count: self.model.bins.iter().map(|bin| bin.observed_count).sum(),
            uses_expected_count: self.model.normalisation_uncertainty.is_some(),
            curve: curve.collect::<Result<_>>()?,
        })
    }

    fn compute_point(&self, signal_count: f64) -> Result<ClsPoint> {
        let separation = self.compute_separation(signal_count)?;
        let statistic = if signal_count > self.fitted_count {
            let deviance = self.model.fit_profile(&self.observation, signal_count)?.deviance;
            (deviance - self.min_deviance).max(0.0)
        } else {
            0.0
        };
        // Equations 65 and 66: the second branch is that of a negative unconstrained estimate.
        let deficit = if statistic.sqrt() <= separation {
            statistic.sqrt() - separation
        } else {
            (statistic - separation * separation) / (2.0 * separation)
        };
        Ok(ClsPoint {
            signal_count,
            observed: self.compute_cls(signal_count, separation, deficit),
            expected: BAND_SIGMAS.map(|sigmas| self.compute_cls(signal_count, separation, -sigmas)),
        })
    }

    /// Returns √q̃ on the Asimov observation: `signal_count` in units of its standard error.
    fn compute_separation(&self, signal_count: f64) -> Result<f64> {
        self.monitor.check()?;
        let deviance = self.model.fit_profile(&self.asimov_observation, signal_count)?.deviance;
        Ok(deviance.max(1e-6).sqrt())
    }

    /// Returns CLs for an observation that is `deficit` standard deviations below the background.
    /// Exact CLs is never below the probability of no signal event, but the asymptotic formula can be.
    fn compute_cls(&self, signal_count: f64, separation: f64, deficit: f64) -> f64 {
        let log_ratio = compute_log_normal_survival(deficit + separation)
            - compute_log_normal_survival(deficit);
        log_ratio.max(-signal_count / self.event_weight).exp()
    }
}

/// Returns the positive value at which the monotone `is_above` becomes true, doubling from `start`.
fn find_threshold(start: f64, is_above: impl Fn(f64) -> Result<bool>) -> Result<f64> {
    let [mut low, mut high] = [0.0, start];
    for _ in 0..MAX_DOUBLING_COUNT {
        if is_above(high)? {
            for _ in 0..BISECTION_COUNT {
                let middle = f64::midpoint(low, high);
                *(if is_above(middle)? { &mut high } else { &mut low }) = middle;
            }
            return Ok(high);
        }
        [low, high] = [high, 2.0 * high];
    }
    Err(Error::NoConvergence { what: "the search for the upper limit" })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use sigtest_scenarios::assertions::assert_close;
    use sigtest_scenarios::fixtures::flatten_numbers;

    use super::*;
    use crate::search::limit::likelihood::{Bin, ShapeNuisance};

    fn parse_model(case: &Value) -> BinnedModel {
        let get_number = |list: &Value, index: usize| list[index].as_f64().unwrap();
        let bins = Vec::from_fn(flatten_numbers(&case["observed"]).len(), |index| Bin {
            observed_count: get_number(&case["observed"], index),
            dispersion: 1.0,
            background_count: get_number(&case["background"], index),
            background_row_count: get_number(&case["background_rows"], index),
            signal_fraction: get_number(&case["signal"], index),
            signal_row_count: get_number(&case["signal_rows"], index),
        });
        let nuisances = case["nuisances"].as_array().unwrap().iter().map(|sides| ShapeNuisance {
            reference_value: 0.0,
            drift: 0.0,
            standard_error: 1.0,
            changes: Vec::from_fn(bins.len(), |index| {
                [0, 1].map(|side| get_number(&sides[side], index) - bins[index].background_count)
            }),
        });
        BinnedModel {
            nuisances: nuisances.collect(),
            bins,
            reference_signal_count: 0.0,
            normalisation_uncertainty: case["normalisation_uncertainty"].as_f64(),
        }
    }

    #[test]
    fn limits_match_pyhf() -> Result<()> {
        let text = include_str!("../../../tests/fixtures/pyhf.json");
        let reference: Value = serde_json::from_str(text).unwrap();
        for case in reference["cases"].as_array().unwrap() {
            let model = parse_model(case);
            let monitor = Monitor::new();
            let calculator = ClsCalculator::new(&model, &monitor)?;
            let limit = calculator.compute_limit(0.95)?;
            let expected_limit = case["limit"].as_f64().unwrap();
            assert_close(&[limit.observed], &[expected_limit], 2e-3);
            let point = calculator.compute_point(expected_limit)?;
            let actual = [point.observed].into_iter().chain(point.expected);
            for (actual, expected) in actual.zip(flatten_numbers(&case["cls_at_limit"])) {
                assert_close(&[actual.ln()], &[expected.ln()], 5e-3);
            }
            for (index, signal_count) in limit.expected.into_iter().enumerate() {
                assert_close(
                    &[calculator.compute_point(signal_count)?.expected[index]],
                    &[0.05],
                    1e-4,
                );
            }
        }
        Ok(())
    }
}
