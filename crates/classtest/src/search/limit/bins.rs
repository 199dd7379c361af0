//! Bins of the score that are large enough for the asymptotic distribution of the statistic.

use super::scoring::ScoredRow;

/// The minimum fraction of the signal in each bin but the last.
const MIN_SIGNAL_FRACTION: f64 = 1.0 / 12.0;
/// The minimum number of effective signal rows in each bin but the last.
const MIN_SIGNAL_ROW_COUNT: f64 = 10.0;
/// The minimum number of effective background rows in a bin.
const MIN_BACKGROUND_ROW_COUNT: f64 = 5.0;
/// The minimum number of effective experimental rows that the background predicts in a bin.
const MIN_EXPECTED_ROW_COUNT: f64 = 3.0;

#[derive(Clone, Copy, Default)]
pub(super) struct WeightSums {
    pub sum: f64,
    pub sum_of_squares: f64,
}

impl WeightSums {
    fn add_weight(&mut self, weight: f64) {
        self.sum += weight;
        self.sum_of_squares += weight * weight;
    }

    /// Returns Kish's effective size, or 0 unless the sum is positive.
    pub fn count_effective_rows(self) -> f64 {
        if self.sum > 0.0 { self.sum * self.sum / self.sum_of_squares } else { 0.0 }
    }
}

pub(super) struct Histogram {
    pub bins: Vec<WeightSums>,
}

impl Histogram {
    pub fn compute_total(&self) -> WeightSums {
        WeightSums {
            sum: self.bins.iter().map(|bin| bin.sum).sum(),
            sum_of_squares: self.bins.iter().map(|bin| bin.sum_of_squares).sum(),
        }
    }

    pub fn compute_fraction(&self, index: usize) -> f64 {
        self.bins[index].sum / self.compute_total().sum
    }
}

pub(super) struct ScoreBins {
    /// The lowest score of each bin but the last, in descending order.
    lower_edges: Vec<f64>,
}

impl ScoreBins {
    /// Starts from the highest score, and closes each bin as soon as it meets every minimum.
    pub fn fit(
        background: &[ScoredRow],
        signal: &[ScoredRow],
        experimental_row_count: f64,
    ) -> Self {
        let [background_total, signal_total] =
            [background, signal].map(|rows| rows.iter().map(|row| row.weight).sum::<f64>());
        let has_enough_background = |sums: WeightSums| {
            sums.count_effective_rows() >= MIN_BACKGROUND_ROW_COUNT
                && sums.sum / background_total * experimental_row_count >= MIN_EXPECTED_ROW_COUNT
        };
        let mut rows: Vec<(ScoredRow, usize)> = background.iter().map(|&row| (row, 0)).collect();
        rows.extend(signal.iter().map(|&row| (row, 1)));
        rows.sort_by(|(left, _), (right, _)| right.score.total_cmp(&left.score));

        let mut bins = Self { lower_edges: Vec::new() };
        let mut sums = [WeightSums::default(); 2];
        for tied_rows in rows.chunk_by(|(left, _), (right, _)| left.score == right.score) {
            tied_rows.iter().for_each(|&(row, class)| sums[class].add_weight(row.weight));
            if has_enough_background(sums[0])
                && sums[1].sum >= MIN_SIGNAL_FRACTION * signal_total
                && sums[1].count_effective_rows() >= MIN_SIGNAL_ROW_COUNT
            {
                bins.lower_edges.push(tied_rows[0].0.score);
                sums = Default::default();
            }
        }
        // With negative weights, one merge may not be enough for the last bin.
        let mut background_bins = bins.fill_histogram(background).bins;
        while background_bins.last().is_some_and(|&sums| !has_enough_background(sums))
            && bins.lower_edges.pop().is_some()
        {
            background_bins = bins.fill_histogram(background).bins;
        }
        bins
    }

    pub fn fill_histogram(&self, rows: &[ScoredRow]) -> Histogram {
        let mut bins = vec![WeightSums::default(); self.lower_edges.len() + 1];
        for row in rows {
            bins[self.lower_edges.partition_point(|&edge| edge > row.score)].add_weight(row.weight);
        }
        Histogram { bins }
    }
}
