//! The window scan, which assumes nothing about the shape of the density.
//!
//! A unimodal density is never lower in a window than in both a window to its left and one to its
//! right. Each comparison is a binomial test, and the larger of the two p-values tests the valley.

use super::Profile;
use crate::stats::compute_log_normal_survival;

/// The valley windows have their edges on this many equal steps between the peaks.
const STEP_COUNT: usize = 12;
/// The widths of the valley windows, in steps.
const VALLEY_WIDTHS: [usize; 7] = [1, 2, 3, 4, 6, 8, 10];
/// The half-widths of the peak windows, in standard deviations.
const PEAK_HALF_WIDTHS: [f64; 4] = [0.5, 1.0, 1.7, 2.5];

/// The rows in an interval.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The number of rows.
    pub row_count: f64,
    /// The length of the interval.
    pub width: f64,
}

impl Window {
    /// Half a row is added, so that ratios of densities are finite.
    pub(super) fn estimate_density(self) -> f64 {
        (self.row_count + 0.5) / self.width
    }
}

/// The log p-value of the null hypothesis that the density in `valley` is at least that in `peak`.
///
/// It is the binomial tail, by the signed root of the deviance with a continuity correction.
pub fn compute_log_deficit_p_value(valley: Window, peak: Window) -> f64 {
    let total = valley.row_count + peak.row_count;
    let probability = valley.width / (valley.width + peak.width);
    if valley.row_count == 0.0 && total > 0.0 {
        return total * (-probability).ln_1p();
    }
    let (observed, expected) = (valley.row_count + 0.5, total * probability);
    if observed >= expected {
        return 0.0;
    }
    let half_deviance = observed * (observed / expected).ln()
        + (total - observed) * ((total - observed) / (total - expected)).ln();
    compute_log_normal_survival((2.0 * half_deviance).max(0.0).sqrt())
}

/// A candidate for the valley, and the number of disjoint candidates that it stands for.
struct Candidate {
    low: f64,
    high: f64,
    multiplicity: f64,
}

impl Profile {
    /// The smallest log p-value of any valley window between the peaks, with narrow windows penalised
    /// for their number. The caller corrects for the choice of the peaks and of the axis.
    pub fn scan_windows(&self) -> f64 {
        if self.peaks[0].centre >= self.peaks[1].centre {
            return 0.0;
        }
        let get_edge = |step: usize| self.interpolate_peaks(step as f64 / STEP_COUNT as f64);
        let grid = VALLEY_WIDTHS.into_iter().flat_map(|width| {
            (1..STEP_COUNT - width).map(move |start| Candidate {
                low: get_edge(start),
                high: get_edge(start + width),
                multiplicity: (STEP_COUNT as f64 / (2 * width) as f64).max(1.0),
            })
        });
        grid.chain(self.find_widest_gap())
            .filter(|candidate| candidate.low < candidate.high)
            .map(|candidate| self.test_candidate(&candidate) + candidate.multiplicity.ln())
            .fold(0.0, f64::min)
    }

    fn test_candidate(&self, &Candidate { low, high, .. }: &Candidate) -> f64 {
        let valley = self.count_window(low, high);
        let test_side = |side: usize, min: f64, max: f64| {
            let peak = self.peaks[side];
            let windows = PEAK_HALF_WIDTHS.into_iter().map(|half_width| {
                let radius = half_width * peak.sd;
                self.count_window((peak.centre - radius).max(min), (peak.centre + radius).min(max))
            });
            windows
                .filter(|window| window.width > 0.0)
                .map(|window| compute_log_deficit_p_value(valley, window))
                .fold(0.0, f64::min)
        };
        test_side(0, f64::MIN, low).max(test_side(1, high, f64::MAX))
    }

    /// The longest empty interval between the peaks, which is the only evidence for a small group.
    fn find_widest_gap(&self) -> Option<Candidate> {
        let between = self.select_range(self.peaks[0].centre, self.peaks[1].centre);
        let gaps = between.array_windows().enumerate();
        let (index, &[low, high]) =
            gaps.max_by(|(_, [a, b]), (_, [c, d])| (b - a).total_cmp(&(d - c)))?;
        let margin = 1e-6 * (high - low);
        let multiplicity = (index + 1).min(between.len() - index - 1) as f64;
        Some(Candidate { low: low + margin, high: high - margin, multiplicity })
    }
}
