//! The multi-scale scan: the largest likelihood ratio of an excess, which stays accurate for a few rows.

use std::ops::Range;

use super::ranks::MAX_SCANNED_COLUMN_COUNT;
use super::{ScanStatistic, WindowMoments};
use crate::search::sample::permutations::BATCH_SIZE;
use crate::search::sample::pooled::PooledSample;

/// Added to the deviance of a window that includes either end, since there are few such windows.
const END_WINDOW_BONUS: f32 = 3.0;
/// The threshold, above the floor of the maximum, that gives the statistic about the variance and the
/// upper tail of χ²(1).
const SOFTPLUS_THRESHOLD: f32 = 8.0;
/// In a single column the other members largely repeat each other, and this scan has power against
/// every alternative. A higher threshold gives it more weight at small p-values.
const SINGLE_COLUMN_SOFTPLUS_THRESHOLD: f32 = 12.0;

/// Returns, for each permutation, an increasing function of the largest deviance in one column.
/// `sum_window` returns the moments of a range of cells, and its excess under each permutation.
#[inline(always)]
pub(super) fn compute_max_deviances<I: Iterator<Item = f32>>(
    sample: &PooledSample,
    cell_count: usize,
    sum_window: impl Fn(Range<usize>) -> (WindowMoments, I),
) -> [f32; BATCH_SIZE] {
    // The maximum over all columns almost always exceeds this floor, which saves most logarithms.
    let floor =
        END_WINDOW_BONUS + 2.0 * (sample.column_count.min(MAX_SCANNED_COLUMN_COUNT) as f32).ln();
    let mut maxima = [floor; BATCH_SIZE];
    let mut buffer = [0.0; BATCH_SIZE];
    for cells in ScanStatistic::MaxDeviance.enumerate_windows(cell_count) {
        let bonus = get_window_bonus(&cells, cell_count);
        let (moments, excesses) = sum_window(cells);
        if moments.variance == 0.0 {
            continue;
        }
        let bound_factor = 2.0 / moments.variance;
        let window = BinomialWindow::new(sample, moments);
        buffer.iter_mut().zip(excesses).for_each(|(output, excess)| *output = excess);
        let may_exceed =
            |excess: f32, maximum: f32| bound_factor * excess * excess.abs() + bonus > maximum;
        let blocks = maxima.as_chunks_mut::<16>().0.iter_mut().zip(buffer.as_chunks::<16>().0);
        for (maxima, excesses) in blocks {
            // This check has no branch, so it is vectorised. Few blocks pass it.
            if (0..16).fold(false, |any, lane| any | may_exceed(excesses[lane], maxima[lane])) {
                for (maximum, &excess) in maxima.iter_mut().zip(excesses) {
                    if may_exceed(excess, *maximum) {
                        *maximum = maximum.max(window.compute_deviance(excess) + bonus);
                    }
                }
            }
        }
    }
    let threshold = if sample.column_count == 1 {
        SINGLE_COLUMN_SOFTPLUS_THRESHOLD
    } else {
        SOFTPLUS_THRESHOLD
    };
    maxima.map(|maximum| compute_softplus(maximum - floor - threshold))
}

pub(super) fn get_window_bonus(cells: &Range<usize>, cell_count: usize) -> f32 {
    if cells.start == 0 || cells.end == cell_count { END_WINDOW_BONUS } else { 0.0 }
}

/// Returns the deviance of a positive `z_score` in a window of `row_count` rows of average variance.
pub(super) fn convert_to_deviance(sample: &PooledSample, z_score: f32, row_count: f32) -> f32 {
    let variance = row_count * sample.contrast_variance;
    let moments = WindowMoments { variance, asymmetry: sample.contrast_asymmetry };
    BinomialWindow::new(sample, moments).compute_deviance(z_score * variance.sqrt()).max(0.0)
}

fn compute_softplus(value: f32) -> f32 {
    value.max(0.0) + (-value.abs()).exp().ln_1p()
}

/// A window's sum of contrasts as a scaled binomial count with the same variance and third moment.
/// Without weights it is the count of experimental rows.
struct BinomialWindow {
    trial_count: f32,
    probability: f32,
    /// The excess if every trial succeeds.
    max_excess: f32,
}

impl BinomialWindow {
    #[inline(always)]
    fn new(sample: &PooledSample, moments: WindowMoments) -> Self {
        // A contrast that is `positive` or minus `negative` has their product as its variance, and
        // their difference as its asymmetry.
        let asymmetry = sample.contrast_asymmetry;
        let span = (asymmetry * asymmetry + 4.0 * sample.contrast_variance).sqrt();
        let negative = ((span - asymmetry) / 2.0).max(1e-7 * span);
        let positive = (negative + moments.asymmetry).max(0.1 * (span - negative)).max(1e-7 * span);
        let trial_count = moments.variance / (positive * negative);
        Self {
            trial_count,
            probability: negative / (positive + negative),
            max_excess: trial_count * positive,
        }
    }

    /// Returns twice the log likelihood ratio of a positive `excess`. It is at most twice the squared
    /// z-score, and linear beyond `max_excess`.
    fn compute_deviance(&self, excess: f32) -> f32 {
        let probability = f64::from(self.probability);
        let relative_excess = f64::from(excess / self.max_excess);
        let failure_ratio = (1.0 - relative_excess).max(1e-30);
        let failure_fraction = (1.0 - probability) * failure_ratio;
        let success_fraction = 1.0 - failure_fraction;
        let divergence = success_fraction * (success_fraction / probability).ln()
            + failure_fraction * failure_ratio.ln();
        2.0 * self.trial_count * (divergence * relative_excess.max(1.0)) as f32
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::{Data, Result, Seed};
    use sigtest_scenarios::assertions::assert_close;

    use super::*;

    #[test]
    fn deviance_without_weights_is_the_binomial_likelihood_ratio() -> Result<()> {
        let [background, experimental] =
            [Data::from_rows([[0.0]; 90])?, Data::from_rows([[1.0]; 10])?];
        let sample = PooledSample::new(&background, &experimental, Seed::new(0))?;
        // Five rows, each experimental with probability 0.1.
        let window = BinomialWindow::new(&sample, WindowMoments { variance: 0.45, asymmetry: 0.8 });
        let actual = [5.0, 3.0].map(|count| f64::from(window.compute_deviance(count - 0.5)));
        let expected = [10.0 * 10f64.ln(), 6.0 * 6f64.ln() + 4.0 * (4.0f64 / 9.0).ln()];
        assert_close(&actual, &expected, 1e-4);
        Ok(())
    }
}
