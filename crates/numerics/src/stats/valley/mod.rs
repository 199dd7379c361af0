//! Evidence that a density in one dimension has a valley between two peaks.

mod gaussian_pair;
mod scan;

pub use gaussian_pair::fit_exponential_power;
pub use scan::{Window, compute_log_deficit_p_value};

/// The location and spread of the rows on one side of a suspected valley.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    /// The median.
    pub centre: f64,
    /// The standard deviation; positive.
    pub sd: f64,
}

/// Positions along an axis, with a suspected valley between two peaks.
#[derive(Clone, Debug)]
pub struct Profile {
    sorted: Vec<f64>,
    peaks: [Peak; 2],
}

impl Profile {
    /// The profile of `positions`. It has no valley unless the first of `peaks` lies below the second.
    pub fn new(mut positions: Vec<f64>, peaks: [Peak; 2]) -> Self {
        positions.sort_unstable_by(f64::total_cmp);
        Self { sorted: positions, peaks }
    }

    /// The number of positions between the peaks or within two standard deviations of one.
    pub fn count_rows(&self) -> usize {
        self.select_around_peaks(2.0).len()
    }

    /// The rows for each unit of length within one standard deviation of each peak.
    pub fn estimate_peak_densities(&self) -> [f64; 2] {
        self.peaks.map(|Peak { centre, sd }| {
            self.count_window(centre - sd, centre + sd).estimate_density()
        })
    }

    /// The lowest density over a third of the interval between the peaks, as a fraction of the density
    /// at the lower peak; at most 1.
    pub fn estimate_density_ratio(&self) -> f64 {
        let [first_density, second_density] = self.estimate_peak_densities();
        let windows = (1..8).map(|start| {
            let [low, high] =
                [start, start + 4].map(|step| self.interpolate_peaks(f64::from(step) / 12.0));
            self.count_window(low, high)
        });
        let min_density = windows
            .filter(|window| window.width > 0.0)
            .map(Window::estimate_density)
            .fold(f64::INFINITY, f64::min);
        (min_density / first_density.min(second_density)).min(1.0)
    }

    fn interpolate_peaks(&self, fraction: f64) -> f64 {
        self.peaks[0].centre + fraction * (self.peaks[1].centre - self.peaks[0].centre)
    }

    fn select_range(&self, low: f64, high: f64) -> &[f64] {
        let rest = &self.sorted[self.sorted.partition_point(|&position| position < low)..];
        &rest[..rest.partition_point(|&position| position <= high)]
    }

    fn select_around_peaks(&self, sd_count: f64) -> &[f64] {
        let [first, second] = self.peaks;
        self.select_range(first.centre - sd_count * first.sd, second.centre + sd_count * second.sd)
    }

    fn count_window(&self, low: f64, high: f64) -> Window {
        Window { row_count: self.select_range(low, high).len() as f64, width: high - low }
    }
}
