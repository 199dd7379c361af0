//! Imputes the magnitude of the weight that a row would have in one class.
//!
//! The log magnitude is a [`Trend`] plus a residual. A regression tree partitions the rows until the
//! residuals no longer depend on the columns, which captures steps such as those between slices of
//! a simulation. A row takes the residual of a donor in its leaf. Donors are drawn in proportion to
//! their magnitude, since a row of weight w represents w events.

use rayon::prelude::*;
use sigtest_numerics::stats::{compute_mean, compute_range, compute_variance};

use super::trend::Trend;

const MIN_LEAF_SIZE: usize = 16;
const MAX_DEPTH: usize = 12;
/// The candidate thresholds divide the normal scores from −4 to 4 into this many bins.
const BIN_COUNT: usize = 256;
/// Residuals with a smaller variance have no effect on a null distribution.
const NEGLIGIBLE_VARIANCE: f64 = 1e-3;

pub(super) struct MagnitudeModel {
    pub trend: Trend,
    root: Node,
    /// The smallest observed magnitude, below which the trend is not extrapolated.
    min_magnitude: f64,
}

pub(super) struct Imputation {
    pub magnitude: f64,
    pub donor_row: usize,
}

#[derive(Clone, Copy)]
struct Donor<'a> {
    row: usize,
    point: &'a [f32],
    residual: f64,
}

enum Node {
    Branch { split: Split, children: Box<[Node; 2]> },
    Leaf(Vec<LeafEntry>),
}

struct LeafEntry {
    row: usize,
    residual: f64,
    /// The sum of exp(residual) up to and including this entry.
    cumulative_size: f64,
}

#[derive(Clone, Copy)]
struct Split {
    column: usize,
    last_left_bin: usize,
    /// The χ² statistic of the difference between the two sides.
    gain: f64,
}

impl Split {
    fn is_right(self, point: &[f32]) -> bool {
        find_bin(point[self.column]) > self.last_left_bin
    }
}

impl MagnitudeModel {
    /// Models the positive entries of `magnitudes`, of which there must be at least one.
    pub fn fit(points: &[f32], column_count: usize, magnitudes: &[f64]) -> Self {
        let rows: Vec<usize> = (0..magnitudes.len()).filter(|&row| magnitudes[row] > 0.0).collect();
        let points: Vec<&[f32]> =
            rows.iter().map(|row| &points[row * column_count..][..column_count]).collect();
        // Negligible weights would dominate a regression of logarithms.
        let floor = 1e-3 * rows.iter().map(|&row| magnitudes[row]).sum::<f64>() / rows.len() as f64;
        let logarithms: Vec<f64> =
            rows.iter().map(|&row| magnitudes[row].max(floor).ln()).collect();
        let trend = if compute_variance(&logarithms) > NEGLIGIBLE_VARIANCE {
            Trend::fit(&points, &logarithms)
        } else {
            Trend::default()
        };
        let donors = Vec::from_fn(rows.len(), |index| Donor {
            row: rows[index],
            point: points[index],
            residual: logarithms[index] - trend.evaluate(points[index]),
        });
        let min_magnitude = compute_range(logarithms)[0].exp();
        Self { trend, root: grow_tree(donors, 0), min_magnitude }
    }

    /// Returns the magnitude at `point` for a uniform `key` in [0, 1). It is at most 1, the total
    /// weight of a sample.
    pub fn impute(&self, point: &[f32], key: f64) -> Imputation {
        let mut node = &self.root;
        let entries = loop {
            match node {
                Node::Branch { split, children } => {
                    node = &children[usize::from(split.is_right(point))];
                }
                Node::Leaf(entries) => break entries,
            }
        };
        let last_index = entries.len() - 1;
        let size = key * entries[last_index].cumulative_size;
        let donor =
            &entries[entries[..last_index].partition_point(|entry| entry.cumulative_size <= size)];
        let magnitude = (self.trend.evaluate(point) + donor.residual).exp();
        Imputation { magnitude: magnitude.max(self.min_magnitude).min(1.0), donor_row: donor.row }
    }
}

fn grow_tree(donors: Vec<Donor>, depth: usize) -> Node {
    if depth < MAX_DEPTH
        && let Some(split) = find_significant_split(&donors)
    {
        let (right, left) = donors.into_iter().partition(|donor| split.is_right(donor.point));
        let children = Box::new([left, right].map(|donors| grow_tree(donors, depth + 1)));
        return Node::Branch { split, children };
    }
    let mut cumulative_size = 0.0;
    let build_entry = |Donor { row, residual, .. }| {
        cumulative_size += f64::exp(residual);
        LeafEntry { row, residual, cumulative_size }
    };
    Node::Leaf(donors.into_iter().map(build_entry).collect())
}

/// Returns the split that best separates the residuals in location and in spread.
fn find_significant_split(donors: &[Donor]) -> Option<Split> {
    let residuals: Vec<f64> = donors.iter().map(|donor| donor.residual).collect();
    if donors.len() < 2 * MIN_LEAF_SIZE || compute_variance(&residuals) < NEGLIGIBLE_VARIANCE {
        return None;
    }
    let locations = standardise_values(residuals);
    let spreads = standardise_values(locations.iter().map(|location| location.abs()).collect());
    let row_count = donors.len() as f64;
    let find_column_split = |column: usize| {
        let mut histogram = [[0.0; 3]; BIN_COUNT];
        for ((donor, location), spread) in donors.iter().zip(&locations).zip(&spreads) {
            let sums = &mut histogram[find_bin(donor.point[column])];
            *sums = [sums[0] + 1.0, sums[1] + location, sums[2] + spread];
        }
        let mut best = Split { column, last_left_bin: 0, gain: 0.0 };
        let mut left_sums = [0.0; 3];
        for (bin, sums) in histogram.iter().enumerate() {
            left_sums = std::array::from_fn(|index| left_sums[index] + sums[index]);
            let [left_count, location, spread] = left_sums;
            let right_count = row_count - left_count;
            let gain =
                location.abs().max(spread.abs()).powi(2) * row_count / (left_count * right_count);
            if left_count.min(right_count) >= MIN_LEAF_SIZE as f64 && gain > best.gain {
                best = Split { column, last_left_bin: bin, gain };
            }
        }
        best
    };
    let column_count = donors[0].point.len();
    let splits: Vec<Split> = (0..column_count).into_par_iter().map(find_column_split).collect();
    let threshold = 2.0 * (column_count as f64).ln() + 12.0;
    let significant_splits = splits.into_iter().filter(|split| split.gain > threshold);
    significant_splits.max_by(|left, right| left.gain.total_cmp(&right.gain))
}

fn standardise_values(mut values: Vec<f64>) -> Vec<f64> {
    let mean = compute_mean(&values);
    let sd = compute_variance(&values).sqrt() + 1e-6;
    values.iter_mut().for_each(|value| *value = (*value - mean) / sd);
    values
}

fn find_bin(normal_score: f32) -> usize {
    (((normal_score + 4.0) * (BIN_COUNT / 8) as f32) as usize).min(BIN_COUNT - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit_model(compute_magnitude: impl Fn(usize, f32) -> f64) -> MagnitudeModel {
        let points = Vec::from_fn(1000, |row| row as f32 / 250.0 - 2.0);
        let magnitudes = Vec::from_fn(1000, |row| 1e-4 * compute_magnitude(row, points[row]));
        MagnitudeModel::fit(&points, 1, &magnitudes)
    }

    #[test]
    fn smooth_weights_are_extrapolated_and_steps_are_kept() {
        let smooth = fit_model(|_, value| f64::from(value).exp());
        assert!((smooth.impute(&[3.0], 0.5).magnitude / 1e-4 - 3f64.exp()).abs() < 0.1);
        let sliced = fit_model(|_, value| if value < 0.5 { 10.0 } else { 1.0 });
        for (value, expected) in [(0.4, 10.0), (0.6, 1.0)] {
            let actual = sliced.impute(&[value], 0.5).magnitude / 1e-4;
            assert!((actual / expected - 1.0).abs() < 0.15, "{actual} at {value}");
        }
    }

    #[test]
    fn donors_are_drawn_in_proportion_to_their_magnitude() {
        let model = fit_model(|row, _| [1.0, 3.0][row % 2]);
        let is_heavy =
            |&index: &u32| model.impute(&[0.0], f64::from(index) / 997.0).magnitude > 2e-4;
        assert!((730..770).contains(&(0..997).filter(is_heavy).count()));
    }
}
