//! Background and experimental samples for the classifier tests.

use rand::RngExt;
use sigtest_core::{Data, Result, Seed};

use crate::distributions::{sample_normal, sample_student_t};

const WEIGHT_STREAM: usize = 1 << 43;

/// Draws a sample, given its row count and a seed.
pub type Sampler = Box<dyn Fn(usize, u64) -> Data + Sync + Send>;

/// A background and a signal to inject into it.
pub struct Scenario {
    /// The label in the scorecard.
    pub name: &'static str,
    /// The row count of each sample.
    pub row_count: usize,
    /// Draws distinct background rows.
    pub sample_background: Sampler,
    /// Draws distinct signal rows.
    pub sample_signal: Sampler,
}

impl Scenario {
    /// A background, and an experimental sample whose last `lambda` of the rows are signal.
    pub fn sample_pair(&self, lambda: f64, seed: u64) -> Result<[Data; 2]> {
        let (row_count, signal_row_count) = (
            self.row_count,
            ((lambda * self.row_count as f64).round() as usize).min(self.row_count - 1),
        );
        let [background, mut experimental] = split_rows(
            &(self.sample_background)(2 * row_count - signal_row_count, seed),
            row_count,
        )?;
        if signal_row_count > 0 {
            experimental = experimental.stack(&(self.sample_signal)(signal_row_count, !seed))?;
        }
        Ok([background, experimental])
    }

    /// A standard normal background, and a signal that is `transform` of it.
    pub fn new_gaussian(
        name: &'static str,
        row_count: usize,
        column_count: usize,
        transform: fn(&mut [f64]),
    ) -> Self {
        let sample_background = Box::new(move |row_count, seed| {
            sample_normal(row_count, column_count, seed, |_, _| {})
        });
        Self {
            name,
            row_count,
            sample_background,
            sample_signal: Box::new(move |row_count, seed| {
                sample_normal(row_count, column_count, seed, |_, row| transform(row))
            }),
        }
    }

    /// A narrow bump in three of ten columns.
    pub fn new_narrow_bump() -> Self {
        Self::new_gaussian("bump", 10_000, 10, apply_narrow_bump)
    }

    /// Signals of other kinds, on 2,000 + 2,000 rows.
    pub fn list_alternatives() -> Vec<Self> {
        vec![
            Self::new_gaussian("oblique bump", 2000, 10, |row| {
                let row_mean = row.iter().sum::<f64>() / 10.0;
                row.iter_mut().for_each(|value| *value += 1.5 / 10f64.sqrt() - 0.85 * row_mean);
            }),
            Self::new_gaussian("correlation only", 2000, 10, |row| {
                row[1] = 0.9 * row[0] + 0.19f64.sqrt() * row[1]
            }),
            Self::new_gaussian("far tail", 2000, 10, |row| row[4] = 4.0 + 0.5 * row[4]),
            Self::new_gaussian("195 noise columns", 2000, 200, |row| {
                row[..5].iter_mut().for_each(|value| *value += 1.0)
            }),
            Self::new_gaussian("clump in all columns", 2000, 10, |row| {
                row.iter_mut().enumerate().for_each(|(column_index, value)| {
                    *value = 0.4 * *value + [0.6, -0.6][column_index % 2]
                })
            }),
            Self::new_gaussian("ring", 2000, 5, |row| {
                let radius = row[0].hypot(row[1]);
                row[..2].iter_mut().for_each(|value| *value *= (1.4 + 0.05 * radius) / radius);
            }),
        ]
    }
}

/// Turns a standard normal row into one with sd 0.15 around (0.8, −0.5, 0.3) in its first columns.
pub fn apply_narrow_bump(row: &mut [f64]) {
    row.iter_mut()
        .zip([0.8, -0.5, 0.3])
        .for_each(|(value, centre)| *value = centre + 0.15 * *value);
}

fn split_rows(data: &Data, first_row_count: usize) -> Result<[Data; 2]> {
    let indices: Vec<usize> = (0..data.rows()).collect();
    Ok([
        data.select_rows(&indices[..first_row_count])?,
        data.select_rows(&indices[first_row_count..])?,
    ])
}

/// Two samples of one distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NullScenario {
    /// 300 + 300 Gaussian rows.
    EqualSizes,
    /// 1,000 + 100 Gaussian rows.
    TenToOne,
    /// 25 + 25 Gaussian rows.
    Small,
    /// 300 + 300 Cauchy rows.
    HeavyTails,
    /// 300 + 300 rows with a binary column, a rounded one, and −999 markers.
    Tied,
    /// 1,000 importance-weighted rows from a wider, shifted Gaussian, against 500.
    Weighted,
    /// The same with a tenth of the weights negative.
    NegativeWeights,
    /// 200 rows with weights from 0.5 to 1.5 against 3,000, so that the background misses rare rows.
    FewWeighted,
}

impl NullScenario {
    /// Every variant.
    pub const ALL: [Self; 8] = [
        Self::EqualSizes,
        Self::TenToOne,
        Self::Small,
        Self::HeavyTails,
        Self::Tied,
        Self::Weighted,
        Self::NegativeWeights,
        Self::FewWeighted,
    ];

    /// A background and an experimental sample, in four columns.
    pub fn sample_pair(self, seed: u64) -> Result<[Data; 2]> {
        let sample_standard = |row_count| sample_normal(row_count, 4, seed, |_, _| {});
        match self {
            Self::EqualSizes => split_rows(&sample_standard(600), 300),
            Self::TenToOne => split_rows(&sample_standard(1100), 1000),
            Self::Small => split_rows(&sample_standard(50), 25),
            Self::HeavyTails => split_rows(&sample_student_t(600, 4, 1.0, seed), 300),
            Self::Tied => {
                let introduce_ties = |_, row: &mut [f64]| {
                    row.copy_from_slice(&[
                        f64::from(row[0] > 1.0),
                        row[1].round(),
                        if row[2] < 0.0 { -999.0 } else { row[2] },
                        f64::from(row[3] > 0.0),
                    ])
                };
                split_rows(&sample_normal(600, 4, seed, introduce_ties), 300)
            }
            Self::FewWeighted => {
                let ([background, experimental], mut rng) = (
                    split_rows(&sample_standard(3200), 200)?,
                    Seed::new(seed).child(WEIGHT_STREAM).stream(),
                );
                let weights = (0..200).map(|_| rng.random_range(0.5..1.5)).collect();
                Ok([background.with_weights(weights)?, experimental])
            }
            Self::Weighted | Self::NegativeWeights => {
                let (mut rng, mut weights) =
                    (Seed::new(seed).child(WEIGHT_STREAM).stream(), Vec::new());
                let background = sample_normal(1000, 4, !seed, |_, row| {
                    let (deviate, negative) =
                        (row[0], self == Self::NegativeWeights && rng.random_bool(0.1));
                    row[0] = 0.5 + 1.3 * deviate;
                    weights.push(
                        (0.5 * (deviate * deviate - row[0] * row[0])).exp()
                            * if negative { -1.0 } else { 1.0 },
                    );
                });
                Ok([background.with_weights(weights)?, sample_standard(500)])
            }
        }
    }
}

/// A signal shifted by 3 in the first of 4 columns, on 400 + 400 rows.
pub fn create_shift_scenario() -> Scenario {
    Scenario::new_gaussian("shift", 400, 4, |row| row[0] += 3.0)
}
