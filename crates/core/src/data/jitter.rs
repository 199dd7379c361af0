//! Spreads tied values over the interval that they were rounded from.

use sigtest_numerics::stats::argsort;

/// The indices of all rows that have one value.
struct TieGroup<'a> {
    value: f64,
    row_indices: &'a [usize],
}

/// Distributes equal values over the interval that extends halfway to the adjacent values. Value
/// `index` of `tie_count` moves to the fraction `get_fraction(index, tie_count)` of that interval.
pub(crate) fn jitter_ties(values: &mut [f64], mut get_fraction: impl FnMut(usize, usize) -> f64) {
    let sorted_indices = argsort(values);
    let groups: Vec<TieGroup> = sorted_indices
        .chunk_by(|&a, &b| values[a] == values[b])
        .map(|row_indices| TieGroup { value: values[row_indices[0]], row_indices })
        .collect();
    for (group_index, group) in groups.iter().enumerate() {
        let tie_count = group.row_indices.len();
        if tie_count > 1 {
            let [below, above] = compute_jitter_extents(&groups, group_index);
            for (index, &row_index) in group.row_indices.iter().enumerate() {
                values[row_index] += get_fraction(index, tie_count) * (below + above) - below;
            }
        }
    }
}

/// The distances below and above a group's value over which its ties are distributed.
fn compute_jitter_extents(groups: &[TieGroup], group_index: usize) -> [f64; 2] {
    let group = &groups[group_index];
    // The distances to the two nearest values on each side that occur in at least `min_row_count` rows.
    let find_gaps = |min_row_count: usize| {
        let measure_gap = |other: &TieGroup| {
            (other.row_indices.len() >= min_row_count).then(|| (other.value - group.value).abs())
        };
        let mut below = groups[..group_index].iter().rev().filter_map(measure_gap);
        let mut above = groups[group_index + 1..].iter().filter_map(measure_gap);
        [[below.next(), below.next()], [above.next(), above.next()]]
    };
    // Rare values are skipped if possible, so that one off-grid value does not narrow the interval.
    let [below, above] = match find_gaps(group.row_indices.len() / 10) {
        [[None, _], [None, _]] => find_gaps(0),
        gaps => gaps,
    };
    // A gap much wider than the spacings on both sides of it is not due to rounding, and is preserved.
    let limit_gap = |[gap, second_gap]: [Option<f64>; 2], opposite_gap: Option<f64>| {
        let next_spacing = second_gap.zip(gap).map(|(second_gap, gap)| second_gap - gap);
        let max_spacing = [next_spacing, opposite_gap].into_iter().flatten().reduce(f64::max);
        gap.map(|gap| max_spacing.map_or(gap, |spacing| gap.min(3.0 * spacing)))
    };
    let [below, above] = [limit_gap(below, above[0]), limit_gap(above, below[0])];
    [below.or(above), above.or(below)].map(|gap| gap.unwrap_or(0.0) / 2.0)
}
