//! Parallel reductions whose result does not depend on the thread count.

use std::ops::Range;

/// Applies `map_range` to consecutive subranges of `range`, each at least `min_length` long, and
/// merges the results in an order that depends only on `range` and `min_length`.
pub fn fold_ranges<T: Send>(
    range: Range<usize>,
    min_length: usize,
    map_range: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if range.len() < 2 * min_length.max(1) {
        return map_range(range);
    }
    let middle = range.start + range.len() / 2;
    let (left, right) = rayon::join(
        || fold_ranges(range.start..middle, min_length, map_range, merge),
        || fold_ranges(middle..range.end, min_length, map_range, merge),
    );
    merge(left, right)
}

/// The elementwise sum, as a `merge` for [`fold_ranges`].
pub fn add_elementwise(mut total: Vec<f64>, addend: Vec<f64>) -> Vec<f64> {
    total.iter_mut().zip(addend).for_each(|(total, addend)| *total += addend);
    total
}
