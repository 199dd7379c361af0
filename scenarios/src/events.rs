//! Simulated events with the complications of real backgrounds: weights, nuisance parameters and
//! sidebands.

use rand::RngExt;
use rand_distr::{Beta, Exp1, StandardNormal};
use sigtest_core::{Data, Result, Seed};

use crate::distributions::sample_normal;

const EVENT_STREAM: usize = 1 << 44;

/// Two samples of one weighted distribution, in three columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightScenario {
    /// The background is shifted by this many standard deviations, and weighted back.
    Tilted(f64),
    /// Log-normal weights with this σ, independent of the columns.
    LogNormal(f64),
    /// The upper tail of a column is simulated ten times as densely as the rest.
    Sliced,
    /// Weights of ±1, with 18.5% negative.
    Negative,
    /// Weights of ±1, with up to 40% negative at high values of a column.
    LocallyNegative,
    /// The background has a correlation of 0.4, and is weighted to none.
    Decorrelated,
    /// The spread of the weights grows with a column, and their mean does not.
    Heteroscedastic,
    /// One row in 50 has 20 times the weight of the others.
    Spiked,
    /// The experimental sample has a contamination that sWeights subtract.
    Subtracted,
    /// Both samples are surveys with their own inclusion probabilities.
    Surveys,
}

impl WeightScenario {
    /// The scenarios in which only the background has weights.
    pub const BACKGROUND: [Self; 10] = [
        Self::Tilted(1.0),
        Self::Tilted(1.5),
        Self::LogNormal(0.3),
        Self::LogNormal(1.0),
        Self::Sliced,
        Self::Negative,
        Self::LocallyNegative,
        Self::Decorrelated,
        Self::Heteroscedastic,
        Self::Spiked,
    ];
    /// The scenarios in which the experimental sample has weights.
    pub const EXPERIMENTAL: [Self; 2] = [Self::Subtracted, Self::Surveys];

    /// A background and an experimental sample with these row counts.
    pub fn sample_pair(self, row_counts: [usize; 2], seed: u64) -> Result<[Data; 2]> {
        let [background_count, experimental_count] = row_counts;
        let background = match self {
            Self::Subtracted => sample_normal(background_count, 3, seed, |_, _| {}),
            _ => self.sample_weighted(background_count, seed)?,
        };
        let experimental = match self {
            Self::Subtracted => self.sample_weighted(experimental_count, !seed)?,
            Self::Surveys => Self::Tilted(-0.5).sample_weighted(experimental_count, !seed)?,
            _ => sample_normal(experimental_count, 3, !seed, |_, _| {}),
        };
        Ok([background, experimental])
    }

    /// Rows whose weighted distribution is standard normal.
    fn sample_weighted(self, row_count: usize, seed: u64) -> Result<Data> {
        let mut rng = Seed::new(seed).child(EVENT_STREAM).stream();
        let mut weights = Vec::new();
        let data = sample_normal(row_count, 3, seed, |_, row| {
            let noise: f64 = rng.sample(StandardNormal);
            let uniform: f64 = rng.random();
            weights.push(match self {
                Self::Tilted(shift) => {
                    row[0] += shift;
                    (-shift * row[0]).exp()
                }
                Self::LogNormal(sigma) => (sigma * noise).exp(),
                Self::Sliced => {
                    while row[0] < 1.0 && rng.random_bool(0.9) {
                        row[0] = rng.sample(StandardNormal);
                    }
                    if row[0] < 1.0 { 10.0 } else { 1.0 }
                }
                Self::Negative => (uniform - 0.185).signum(),
                Self::LocallyNegative => {
                    let get_fraction = |value: f64| 0.4 / (1.0 + (2.0 - 2.0 * value).exp());
                    // Rows are denser where more of them cancel.
                    while rng.random::<f64>() > 0.2 / (1.0 - 2.0 * get_fraction(row[0])) {
                        row[0] = rng.sample(StandardNormal);
                    }
                    (uniform - get_fraction(row[0])).signum()
                }
                Self::Decorrelated => {
                    let deviate = row[1];
                    row[1] = 0.4 * row[0] + 0.84f64.sqrt() * deviate;
                    (0.5 * (deviate * deviate - row[1] * row[1])).exp()
                }
                Self::Heteroscedastic => {
                    let sigma = 1.2 / (1.0 + (-2.0 * row[2]).exp());
                    (sigma * noise - 0.5 * sigma * sigma).exp()
                }
                Self::Spiked => {
                    if uniform < 0.02 {
                        20.0
                    } else {
                        1.0
                    }
                }
                Self::Subtracted if uniform < 0.5 => 1.0,
                Self::Subtracted => {
                    row[1] = 1.0 + 0.7 * row[1];
                    if uniform < 0.5 + 0.5 / 3.0 { 1.0 } else { -0.5 }
                }
                Self::Surveys => {
                    row[1] *= 1.4;
                    (0.5 * (row[1] / 1.4).powi(2) - 0.5 * row[1].powi(2)).exp()
                }
            });
        });
        data.with_weights(weights)
    }
}

/// One nuisance parameter of a standard normal sample in three columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NuisanceScenario {
    /// Shifts two columns.
    Shift,
    /// Changes the spread of a column.
    Resolution,
    /// Changes the correlation of two columns, and no marginal distribution.
    Correlation,
    /// Stretches only the upper half of a column.
    Nonlinear,
    /// Moves rows between the levels of a rounded column.
    Migration,
}

impl NuisanceScenario {
    /// Every variant.
    pub const ALL: [Self; 5] =
        [Self::Shift, Self::Resolution, Self::Correlation, Self::Nonlinear, Self::Migration];

    /// The sample at `value` standard deviations of the parameter. Equal seeds give the same events.
    pub fn sample_rows(self, row_count: usize, value: f64, seed: u64) -> Data {
        sample_normal(row_count, 3, seed, |_, row| match self {
            Self::Shift => row[..2].iter_mut().for_each(|entry| *entry += 0.4 * value),
            Self::Resolution => row[0] *= 1.0 + 0.3 * value,
            Self::Correlation => {
                row[1] = (0.4 * value).sin() * row[0] + (0.4 * value).cos() * row[1]
            }
            Self::Nonlinear => row[2] += 0.5 * value * row[2].max(0.0),
            Self::Migration => row[0] = (row[0] + 0.4 * value).round(),
        })
    }
}

/// 9,000 events with a falling `mass` and four features, two of which drift with it. The last
/// `signal_count` events are a resonance at a mass of 3.5.
pub fn sample_resonance_events(signal_count: usize, seed: u64) -> Result<Data> {
    const ROW_COUNT: usize = 9000;
    let mut rng = Seed::new(seed).child(EVENT_STREAM).stream();
    let beta = Beta::new(4.0, 3.0).expect("the shape parameters are positive");
    let data = sample_normal(ROW_COUNT + signal_count, 5, seed, |row_index, row| {
        if row_index < ROW_COUNT {
            let mass = 3.1 + 0.4 * rng.sample::<f64, _>(Exp1);
            let [first, second] = [row[1], row[2]].map(|value| 0.08 * value.abs());
            row.copy_from_slice(&[mass, first, second, rng.sample(beta), rng.sample(beta)]);
        } else {
            let moments = [(3.5, 0.08), (0.12, 0.01), (0.2, 0.02), (0.3, 0.06), (0.3, 0.06)];
            row.iter_mut().zip(moments).for_each(|(value, (mean, sd))| *value = mean + sd * *value);
        }
        row[1] += 0.1 * row[0];
        row[2] += 0.1 * row[0];
    });
    data.with_column_names(["mass", "m1", "m2", "tau1", "tau2"])
}

/// The sidebands and the signal region of `events`. The four `edges` in `column` delimit the lower
/// sideband, the signal region and the upper sideband.
pub fn split_sidebands(events: &Data, column: &str, edges: [f64; 4]) -> Result<[Data; 2]> {
    let values = events.column(column)?;
    let (window_rows, sideband_rows): (Vec<usize>, Vec<usize>) = (0..values.len())
        .filter(|&row| (edges[0]..edges[3]).contains(&values[row]))
        .partition(|&row| (edges[1]..edges[2]).contains(&values[row]));
    Ok([events.select_rows(&sideband_rows)?, events.select_rows(&window_rows)?])
}

/// A Gaussian signal of random position, width and orientation, on a standard normal background.
pub struct RandomSignal {
    /// The mean and the standard deviation along each of the first axes.
    axes: Vec<[f64; 2]>,
    /// The rotation of the first two axes.
    angle: f64,
    column_count: usize,
}

impl RandomSignal {
    /// Draws a shape that differs from the background along one to three axes.
    pub fn new(column_count: usize, seed: u64) -> Self {
        let mut rng = Seed::new(seed).child(EVENT_STREAM).stream();
        let axis_count = rng.random_range(1..=column_count.min(3));
        let axes = Vec::from_fn(axis_count, |_| {
            let width = rng.random_range(-3.0..0.7f64).exp().powf(1.0 / axis_count as f64);
            let max_mean = 3.5 / (axis_count as f64).sqrt() / (1.0 + width * width);
            [rng.random_range(-max_mean..max_mean), width]
        });
        let is_oblique = column_count > 1 && rng.random_bool(0.4);
        Self {
            axes,
            angle: if is_oblique { rng.random_range(0.3..1.3) } else { 0.0 },
            column_count,
        }
    }

    /// A background and an experimental sample, with as much signal as gives the likelihood ratio test
    /// a median significance of about `sigmas`, up to half of the rows.
    pub fn sample_pair(&self, row_counts: [usize; 2], sigmas: f64, seed: u64) -> [Data; 2] {
        let [background_count, experimental_count] = row_counts;
        let harmonic_count =
            1.0 / (1.0 / background_count as f64 + 1.0 / experimental_count as f64);
        let draws = sample_normal(500, self.axes.len(), seed, |_, _| {});
        // The background's density relative to the signal's, at rows of the signal.
        let compute_ratio = |draw: &[f64]| -> f64 {
            let factors = draw.iter().zip(&self.axes).map(|(z, [mean, width])| {
                width * ((z * z - (mean + width * z).powi(2)) / 2.0).exp()
            });
            factors.product()
        };
        let ratios: Vec<f64> = draws.iter_rows().map(compute_ratio).collect();
        let is_too_faint = |&signal_count: &usize| {
            let lambda = signal_count as f64 / experimental_count as f64;
            // The Kullback–Leibler divergence of the mixture, as an expectation under the signal.
            let terms = ratios.iter().map(|ratio| {
                let mixture = (1.0 - lambda) * ratio + lambda;
                mixture * (mixture / ((1.0 - lambda) * ratio)).ln() - lambda
            });
            let divergence =
                terms.sum::<f64>() / ratios.len() as f64 + (1.0 - lambda).ln() + lambda;
            2.0 * harmonic_count * divergence < sigmas * sigmas
        };
        let signal_count =
            Vec::from_iter(1..experimental_count / 2).partition_point(is_too_faint) + 1;
        let experimental =
            sample_normal(experimental_count, self.column_count, !seed, |index, row| {
                if index < signal_count {
                    row.iter_mut()
                        .zip(&self.axes)
                        .for_each(|(value, [mean, width])| *value = mean + width * *value);
                    if let [first, second, ..] = row {
                        let (sin, cos) = self.angle.sin_cos();
                        (*first, *second) =
                            (cos * *first - sin * *second, sin * *first + cos * *second);
                    }
                }
            });
        let experimental =
            experimental.select_rows(&Seed::new(seed).permutation(experimental_count));
        [
            sample_normal(background_count, self.column_count, seed, |_, _| {}),
            experimental.expect("the indices are rows"),
        ]
    }
}
