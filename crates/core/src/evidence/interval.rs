//! Confidence intervals.

use std::fmt::{self, Display};

use sigtest_numerics::stats::invert_normal_survival;
use sigtest_report::number;

/// An estimate with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[doc(alias = "confidence_interval")]
pub struct Interval {
    /// The estimate.
    pub estimate: f64,
    /// The lower limit.
    pub low: f64,
    /// The upper limit.
    pub high: f64,
}

impl Interval {
    /// Whether `value` lies in the interval.
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

impl Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} to {})", number(self.estimate), number(self.low), number(self.high))
    }
}

/// `estimate ± z × standard_error`, two-sided at a `confidence` such as 0.95.
pub fn compute_normal_interval(estimate: f64, standard_error: f64, confidence: f64) -> Interval {
    let half_width = invert_normal_survival((1.0 - confidence) / 2.0) * standard_error;
    Interval { estimate, low: estimate - half_width, high: estimate + half_width }
}

/// The interval with all three values clamped to [0, 1].
pub fn clamp_to_unit_interval(interval: Interval) -> Interval {
    let [estimate, low, high] =
        [interval.estimate, interval.low, interval.high].map(|value| value.clamp(0.0, 1.0));
    Interval { estimate, low, high }
}
