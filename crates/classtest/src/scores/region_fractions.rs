//! The bound on the signal fraction λ from one region.
//!
//! If a region holds the fractions P of the background and Q of the experimental sample, then
//! λ ≥ (Q − P) / (1 − P), with equality if it holds all of the signal.

use sigtest_core::Interval;

/// Keeps the bound finite for a region that holds the whole background.
const MIN_OUTSIDE_FRACTION: f64 = 1e-9;

/// The weighted fraction of a sample that lies in a region.
#[derive(Clone, Copy, Debug)]
pub struct Proportion {
    /// The fraction, in [0, 1].
    pub value: f64,
    /// The size of an unweighted sample whose fraction has the same variance.
    effective_size: f64,
}

impl Proportion {
    /// Sums `rows`, each a weight and whether the row is in the region. The total weight is positive.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool)>) -> Self {
        let mut sums = [0.0; 2];
        let mut square_sums = [0.0; 2];
        for (weight, is_inside) in rows {
            sums[usize::from(is_inside)] += weight;
            square_sums[usize::from(is_inside)] += weight * weight;
        }
        let total = sums[0] + sums[1];
        let value = (sums[1] / total).clamp(0.0, 1.0);
        let [outside, inside] = square_sums.map(|sum| sum / total / total);
        let effective_size = if value > 0.0 && value < 1.0 {
            value * (1.0 - value) / (outside * value.powi(2) + inside * (1.0 - value).powi(2))
        } else {
            (outside + inside).recip()
        };
        Self { value, effective_size }
    }

    /// Returns Wilson's score interval at `z` standard deviations.
    pub fn compute_interval(self, z: f64) -> Interval {
        let ratio = z * z / self.effective_size;
        let centre = (self.value + ratio / 2.0) / (1.0 + ratio);
        let half_width =
            (ratio * (self.value * (1.0 - self.value) + ratio / 4.0)).sqrt() / (1.0 + ratio);
        Interval { estimate: self.value, low: centre - half_width, high: centre + half_width }
    }
}

/// The fractions of both samples in one region.
#[derive(Clone, Copy, Debug)]
pub struct RegionFractions {
    /// P.
    pub background: Proportion,
    /// Q.
    pub experimental: Proportion,
}

impl RegionFractions {
    /// Returns (Q − P) / (1 − P), which is negative for a deficit. Its interval adds the effects of
    /// the Wilson limits of P and Q at `z` standard deviations in quadrature (Zou and Donner 2008).
    pub fn estimate_excess_fraction(self, z: f64) -> Interval {
        let [p, q] = [self.background, self.experimental].map(|part| part.compute_interval(z));
        let compute_excess = |p: f64, q: f64| (q - p) / (1.0 - p).max(MIN_OUTSIDE_FRACTION);
        let estimate = compute_excess(p.estimate, q.estimate);
        let compute_margin = |p_limit: f64, q_limit: f64| {
            (compute_excess(p_limit, q.estimate) - estimate)
                .hypot(compute_excess(p.estimate, q_limit) - estimate)
        };
        Interval {
            estimate,
            low: estimate - compute_margin(p.high, q.low),
            high: (estimate + compute_margin(p.low, q.high)).min(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_interval_matches_newcombe() {
        // Newcombe (1998), Statistics in Medicine 17, 857: Table II, method 3.
        for (count, size, low, high) in [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611)] {
            let proportion = Proportion::new((0..size).map(|row| (2.5, row < count)));
            let actual = proportion.compute_interval(1.96);
            assert!((actual.low - low).abs() + (actual.high - high).abs() < 1e-4, "{actual}");
        }
    }
}
