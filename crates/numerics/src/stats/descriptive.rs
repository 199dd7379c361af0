//! Order statistics and simple moments.

/// The indices that sort `values` in ascending order. The sort is stable.
pub fn argsort(values: &[f64]) -> Vec<usize> {
    // Integer keys in the same order as the floats sort about twice as fast. Adding 0 merges ±0.
    let compute_key = |value: f64| {
        let bits = (value + 0.0).to_bits();
        u128::from(if bits >> 63 == 1 { !bits } else { bits | 1 << 63 })
    };
    let mut keyed: Vec<u128> = values
        .iter()
        .enumerate()
        .map(|(index, &value)| compute_key(value) << 64 | index as u128)
        .collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|key| key as u64 as usize).collect()
}

/// The index of the first largest value; 0 if there is none.
pub fn argmax(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// For each value, the total weight of the smaller values plus half that of the equal ones.
pub fn compute_weighted_midranks(values: &[f64], get_weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut midranks = vec![0.0; values.len()];
    let mut weight_below = 0.0;
    for tied in argsort(values).chunk_by(|&a, &b| values[a] == values[b]) {
        let tied_weight: f64 = tied.iter().map(|&index| get_weight(index)).sum();
        tied.iter().for_each(|&index| midranks[index] = weight_below + tied_weight / 2.0);
        weight_below += tied_weight;
    }
    midranks
}

/// The quantile of at least one value, interpolated as in NumPy. Reorders `values`.
pub fn compute_quantile(values: &mut [f64], probability: f64) -> f64 {
    let rank = probability * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    low + (high - low) * rank.fract()
}

/// The mean of at least one value.
pub fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The variance with divisor n − 1; 0 for a single value.
pub fn compute_variance(values: &[f64]) -> f64 {
    let mean = compute_mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
        / (values.len().max(2) - 1) as f64
}

/// The minimum and the maximum; `[∞, −∞]` if `values` is empty.
pub fn compute_range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let extend_range = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], extend_range)
}

/// Returns, for each label in `0..label_count`, the indices at which it occurs in `labels`.
pub fn group_indices_by_label(labels: &[usize], label_count: usize) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); label_count];
    for (index, &label) in labels.iter().enumerate() {
        groups[label].push(index);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_get_equal_midranks() {
        assert_eq!(argsort(&[2.0, -1.0, 0.0, -0.0, -3.0]), [4, 1, 2, 3, 0]);
        assert_eq!(compute_weighted_midranks(&[5.0, 1.0, 5.0], |_| 1.0), [2.0, 0.5, 2.0]);
        assert_eq!(compute_quantile(&mut [4.0, 1.0, 3.0, 2.0], 0.5), 2.5);
    }
}
