//! Operations on cluster labels.

/// Replaces every occurrence of `old_label` by `new_label`.
pub(crate) fn replace_label(labels: &mut [usize], old_label: usize, new_label: usize) {
    labels.iter_mut().filter(|label| **label == old_label).for_each(|label| *label = new_label);
}

/// Replaces each label by its rank among the distinct labels, and returns those in increasing order.
pub fn renumber_labels(labels: &mut [usize]) -> Vec<usize> {
    let mut distinct_labels = labels.to_vec();
    distinct_labels.sort_unstable();
    distinct_labels.dedup();
    for label in labels {
        *label = distinct_labels.partition_point(|other| other < label);
    }
    distinct_labels
}

/// Iterates over the pairs `[a, b]` with `a < b < label_count`.
pub(crate) fn iter_pairs(label_count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..label_count).flat_map(|b| (0..b).map(move |a| [a, b]))
}

/// Returns the first index at which the cumulative sum of `masses` exceeds `threshold`, or 0 if
/// there is none. A uniform `threshold` gives a draw from the categorical distribution.
pub(crate) fn find_categorical_index(masses: &[f64], mut threshold: f64) -> usize {
    let exceeds_threshold = |mass: &f64| {
        threshold -= mass;
        threshold < 0.0
    };
    masses.iter().position(exceeds_threshold).unwrap_or(0)
}
