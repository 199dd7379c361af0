//! The distribution of one column: its discrete values, its quantiles, and affine maps between samples.

use nalgebra::{Matrix2, Vector2};
use sigtest_core::Data;
use sigtest_numerics::stats::{argsort, compute_quantile};

/// A column with at most this many values is categorical.
const MAX_CATEGORY_COUNT: usize = 4;
/// A rounded column is coarse if its central 90% has at most this many values.
const MAX_COARSE_LEVEL_COUNT: usize = 20;
/// The number of quantiles through which an affine map is fitted.
const QUANTILE_COUNT: usize = 24;
/// The effective number of rows beyond the outermost of those quantiles.
const TAIL_ROW_COUNT: f64 = 10.0;

/// The values to which a column is restricted. Moving a row off them would reveal its sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(super) struct Support {
    /// The ascending values that are categories or markers, such as −999, rather than measurements.
    atoms: Vec<f64>,
    /// The other values in ascending order if they are rounded, and otherwise empty.
    levels: Vec<f64>,
}

impl Support {
    pub fn fit(samples: &[&Data], column: usize) -> Self {
        let mut values: Vec<f64> =
            samples.iter().flat_map(|sample| sample.iter_rows().map(|row| row[column])).collect();
        values.sort_unstable_by(f64::total_cmp);
        let groups: Vec<&[f64]> = values.chunk_by(|left, right| left == right).collect();
        let distinct_values: Vec<f64> = groups.iter().map(|group| group[0]).collect();
        if groups.len() <= MAX_CATEGORY_COUNT {
            return Self { atoms: distinct_values, levels: Vec::new() };
        }
        let is_rounded = 3 * groups.iter().filter(|group| group.len() > 1).count() > groups.len();
        let gaps: Vec<f64> =
            distinct_values.array_windows().map(|[low, high]| high - low).collect();
        let max_gap = 10.0 * compute_quantile(&mut gaps.clone(), 0.5);
        let mut support = Self::default();
        for (index, group) in groups.iter().enumerate() {
            let adjacent_gaps = &gaps[index.saturating_sub(1)..gaps.len().min(index + 1)];
            let is_isolated = adjacent_gaps.iter().all(|&gap| gap > max_gap);
            if group.len() >= (values.len() / 200).max(3) && (is_isolated || !is_rounded) {
                support.atoms.push(group[0]);
            } else if is_rounded {
                support.levels.push(group[0]);
            }
        }
        support
    }

    /// Adds the values of `samples` that lie beyond the levels, so that a variation can move a
    /// rounded value out of the nominal range.
    pub fn extend_range(mut self, samples: &[Data], column: usize) -> Self {
        if let [min, .., max] = self.levels[..] {
            let values =
                samples.iter().flat_map(|sample| sample.iter_rows().map(|row| row[column]));
            let outside: Vec<f64> = values
                .filter(|&value| !(min..=max).contains(&value) && !self.is_atom(value))
                .collect();
            self.levels.extend(outside);
            self.levels.sort_unstable_by(f64::total_cmp);
            self.levels.dedup();
        }
        self
    }

    pub fn is_rounded(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn is_atom(&self, value: f64) -> bool {
        self.atoms.get(self.atoms.partition_point(|&atom| atom < value)) == Some(&value)
    }

    /// Returns `value + displacement` on the support. An atom does not move, and a rounded value is
    /// rounded again, up or down according to a uniform `key` so that its mean is kept.
    pub fn displace_value(&self, value: f64, displacement: f64, key: f64) -> f64 {
        if displacement == 0.0 || self.is_atom(value) {
            return value;
        }
        let target = value + displacement;
        let index = self.levels.partition_point(|&level| level < target);
        match (index.checked_sub(1).map(|index| self.levels[index]), self.levels.get(index)) {
            (Some(low), Some(&high)) if key * (high - low) < target - low => high,
            (Some(level), _) | (None, Some(&level)) => level,
            (None, None) => target,
        }
    }
}

/// Returns a pseudorandom number in [0, 1) that is a fixed function of its arguments (SplitMix64).
pub(super) fn compute_key(first: u64, second: usize) -> f64 {
    let mut state = first.wrapping_add((second as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((state ^ state >> 31) >> 11) as f64 / (1u64 << 53) as f64
}

/// The mid-distribution function of weighted values, which is continuous even if they are tied.
pub(super) struct Marginal {
    values: Vec<f64>,
    probabilities: Vec<f64>,
    effective_size: f64,
}

impl Marginal {
    /// Returns the distribution of `column` without its atoms; `None` if that leaves under two values.
    pub fn fit(data: &Data, column: usize, support: &Support) -> Option<Self> {
        let rows = data.iter_rows().enumerate().filter(|(_, row)| !support.is_atom(row[column]));
        let (values, weights): (Vec<f64>, Vec<f64>) =
            rows.map(|(index, row)| (row[column], data.weight(index))).unzip();
        let total: f64 = weights.iter().sum();
        let squares = weights.iter().map(|weight| (weight / total).powi(2));
        let effective_size = squares.sum::<f64>().recip();
        let mut marginal = Self { values: Vec::new(), probabilities: Vec::new(), effective_size };
        let mut cumulative = 0.0;
        for rows in argsort(&values).chunk_by(|&left, &right| values[left] == values[right]) {
            let mass = rows.iter().map(|&row| weights[row]).sum::<f64>() / total;
            let probability = cumulative + mass / 2.0;
            cumulative += mass;
            // Negative weights can make the function decrease.
            if probability > marginal.probabilities.last().copied().unwrap_or(0.0) {
                marginal.values.push(values[rows[0]]);
                marginal.probabilities.push(probability);
            }
        }
        (total > 0.0 && marginal.values.len() >= 2).then_some(marginal)
    }

    /// Keeps at most about `knot_count` knots, which makes evaluation faster and smoother.
    pub fn thin_knots(self, knot_count: usize) -> Self {
        let last_index = self.values.len() - 1;
        let indices = (0..last_index).step_by(last_index.div_ceil(knot_count)).chain([last_index]);
        let (values, probabilities) =
            indices.map(|index| (self.values[index], self.probabilities[index])).unzip();
        Self { values, probabilities, ..self }
    }

    pub fn compute_probability(&self, value: f64) -> f64 {
        interpolate_linearly(&self.values, &self.probabilities, value)
    }

    pub fn compute_quantile(&self, probability: f64) -> f64 {
        interpolate_linearly(&self.probabilities, &self.values, probability)
    }
}

/// Requires at least two strictly ascending `inputs`. The result is constant beyond them.
fn interpolate_linearly(inputs: &[f64], outputs: &[f64], input: f64) -> f64 {
    let index = inputs.partition_point(|&knot| knot < input).clamp(1, inputs.len() - 1);
    let fraction = (input - inputs[index - 1]) / (inputs[index] - inputs[index - 1]);
    outputs[index - 1] + fraction.clamp(0.0, 1.0) * (outputs[index] - outputs[index - 1])
}

/// The displacement `offset + slope × value`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(super) struct Displacement {
    offset: f64,
    slope: f64,
}

impl Displacement {
    /// Fits the displacement that moves `column` of `source` to that of `target`.
    pub fn fit([source, target]: [&Data; 2], column: usize, support: &Support) -> Self {
        let marginals =
            Marginal::fit(source, column, support).zip(Marginal::fit(target, column, support));
        let Some((source, target)) = marginals else { return Self::default() };
        let displacement = Self::fit_quantiles(&source, &target).unwrap_or_default();
        // Rounding again after less than one coarse step would add more variance than mixing does.
        let [low, high] = [0.05, 0.95].map(|probability| source.compute_quantile(probability));
        let level_count =
            support.levels.iter().filter(|level| (low..=high).contains(level)).count();
        let step = (high - low) / level_count as f64;
        let is_within_step =
            [low, high].iter().all(|&value| displacement.evaluate(value).abs() < step);
        if (1..=MAX_COARSE_LEVEL_COUNT).contains(&level_count) && is_within_step {
            Self::default()
        } else {
            displacement
        }
    }

    /// Generalised least squares on the differences of quantiles. Their errors times the density form
    /// a Brownian bridge, whose increments are independent. Peaks and sharp edges therefore count most.
    fn fit_quantiles(source: &Marginal, target: &Marginal) -> Option<Self> {
        let effective_size = source.effective_size.min(target.effective_size);
        let max_logit = (effective_size / TAIL_ROW_COUNT).clamp(3.0, 1000.0).ln();
        let probabilities = Vec::from_fn(QUANTILE_COUNT, |index| {
            let logit = max_logit * (2.0 * index as f64 / (QUANTILE_COUNT - 1) as f64 - 1.0);
            (1.0 + (-logit).exp()).recip()
        });
        let compute_midpoint = |probability| {
            source.compute_quantile(probability).midpoint(target.compute_quantile(probability))
        };
        let centre = compute_midpoint(0.5);
        let scale = compute_midpoint(0.95) - compute_midpoint(0.05);
        // Each point is the density times [1, midpoint, difference], with values in units of `scale`.
        let points = probabilities.iter().map(|&probability| {
            let bandwidth = probability
                * (1.0 - probability)
                * (1000.0 / effective_size).powf(0.2).min(2.0)
                * 0.4;
            let spacing = compute_midpoint(probability + bandwidth)
                - compute_midpoint(probability - bandwidth);
            let density = if spacing > 0.0 { 2.0 * bandwidth / spacing } else { 0.0 };
            let difference =
                target.compute_quantile(probability) - source.compute_quantile(probability);
            (
                probability,
                [scale, compute_midpoint(probability) - centre, difference]
                    .map(|term| density * term),
            )
        });
        let points: Vec<_> =
            [(0.0, [0.0; 3])].into_iter().chain(points).chain([(1.0, [0.0; 3])]).collect();
        let mut gram = Matrix2::identity() * 1e-9;
        let mut cross_products = Vector2::zeros();
        for [(low, before), (high, after)] in points.array_windows() {
            let regressors = Vector2::new(after[0] - before[0], after[1] - before[1]);
            gram += regressors * regressors.transpose() / (high - low);
            cross_products += regressors * (after[2] - before[2]) / (high - low);
        }
        let solution = gram.cholesky()?.solve(&cross_products);
        // The regressor is the midpoint of source and target, so that neither's noise biases the slope.
        let stretch = solution[1].clamp(-1.5, 1.5);
        let factor = (1.0 - stretch / 2.0).recip();
        let offset = (solution[0] * scale - stretch * centre) * factor;
        offset.is_finite().then_some(Self { offset, slope: stretch * factor })
    }

    pub fn evaluate(self, value: f64) -> f64 {
        self.offset + self.slope * value
    }

    /// Returns the value that this displacement moves to `target`.
    pub fn find_source(self, target: f64) -> f64 {
        (target - self.offset) / (1.0 + self.slope)
    }

    /// Returns the value that reaches `target` after `duration`, with this displacement as its velocity.
    /// Unlike a multiple of the displacement, this never reverses the order of two values.
    pub fn find_flow_source(self, target: f64, duration: f64) -> f64 {
        let exponent = (-self.slope * duration).min(10.0);
        let factor = if exponent == 0.0 { 1.0 } else { exponent.exp_m1() / exponent };
        target - duration * factor * self.evaluate(target)
    }

    /// Returns `self + factor × other`.
    pub fn add_scaled(self, factor: f64, other: Self) -> Self {
        Self {
            offset: self.offset + factor * other.offset,
            slope: self.slope + factor * other.slope,
        }
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::Result;
    use sigtest_scenarios::distributions::sample_normal;

    use super::*;

    #[test]
    fn affine_map_is_recovered_beside_a_marker() {
        let sample = |scale: f64, shift: f64, seed| {
            sample_normal(5000, 1, seed, |index, row| {
                row[0] = if index % 5 == 0 { -999.0 } else { shift + scale * row[0] }
            })
        };
        let [source, target] = [sample(1.0, 0.0, 0), sample(1.5, 2.0, 1)];
        let support = Support::fit(&[&source], 0);
        let displacement = Displacement::fit([&source, &target], 0, &support);
        for (value, expected) in [(-1.0, 0.5), (1.0, 3.5), (-999.0, -999.0)] {
            let actual = support.displace_value(value, displacement.evaluate(value), 0.5);
            assert!((actual - expected).abs() < 0.15, "expected {expected}, got {actual}");
        }
    }

    #[test]
    fn rounded_values_stay_rounded_and_keep_their_mean() -> Result<()> {
        let support =
            Support::fit(&[&Data::from_rows((0..100).map(|row| [f64::from(row % 10)]))?], 0);
        let values =
            Vec::from_fn(2000, |row| support.displace_value(4.0, 1.25, compute_key(0, row)));
        assert!(values.iter().all(|value| [5.0, 6.0].contains(value)));
        assert!((values.iter().sum::<f64>() / 2000.0 - 5.25).abs() < 0.04);
        Ok(())
    }
}
