//! Indicator features: whether a column lies beyond a threshold in its upper or lower tail.

use sigtest_numerics::linalg::PANEL_WIDTH;
use sigtest_numerics::stats::invert_normal_survival;

/// The probability beyond each threshold, in either tail of a column.
///
/// Frozen: it interprets stored models.
pub(crate) const TAIL_PROBABILITIES: [f64; 3] = [0.02, 0.005, 0.001];

pub(super) fn count_features(column_count: usize) -> usize {
    2 * TAIL_PROBABILITIES.len() * column_count
}

/// Features are ordered by threshold, then by column, with the upper tail before the lower.
pub(super) fn build_map(column_count: usize) -> impl Fn(&[f32], &mut Vec<f32>) + Sync {
    let stride = count_features(column_count).next_multiple_of(PANEL_WIDTH);
    let thresholds =
        TAIL_PROBABILITIES.map(|probability| invert_normal_survival(probability) as f32);
    move |points, output| {
        output.resize(points.len() / column_count * stride, 0.0);
        let output_rows = output.chunks_exact_mut(stride);
        for (point, features) in points.chunks_exact(column_count).zip(output_rows) {
            for (group, threshold) in features.chunks_exact_mut(2 * column_count).zip(thresholds) {
                for (indicators, &value) in group.as_chunks_mut().0.iter_mut().zip(point) {
                    *indicators = [f32::from(value > threshold), f32::from(value < -threshold)];
                }
            }
        }
    }
}
