//! Seeded samples of the distributions that the cluster tests are simulated on.

use rand::RngExt;
use rand_distr::ChiSquared;
use sigtest_core::{Data, Seed};
use sigtest_numerics::linalg::fill_normal;

const NORMAL_STREAM: usize = 1 << 40;
const CHI_SQUARED_STREAM: usize = 1 << 41;

/// Samples standard normal rows and applies `transform(row_index, row)` to each.
pub fn sample_normal(
    row_count: usize,
    column_count: usize,
    seed: u64,
    mut transform: impl FnMut(usize, &mut [f64]),
) -> Data {
    let mut values = vec![0.0; row_count * column_count];
    fill_normal(&mut values, &mut Seed::new(seed).child(NORMAL_STREAM).stream());
    values
        .chunks_exact_mut(column_count)
        .enumerate()
        .for_each(|(row_index, row)| transform(row_index, row));
    Data::from_row_major(row_count, column_count, values).expect("simulated values are finite")
}

/// One Gaussian.
#[derive(Clone, Copy, Debug)]
pub enum Gaussian {
    /// Unit variances.
    Spherical,
    /// A variance of 20 along the diagonal direction, and 1 across it.
    Spiked,
    /// A correlation of 0.7 between neighbouring columns.
    Correlated,
    /// Column means that differ by several standard deviations.
    UnequalMeans,
    /// Correlated, with every other column in units a million times smaller.
    MixedUnits,
}

impl Gaussian {
    /// Every variant.
    pub const ALL: [Self; 5] =
        [Self::Spherical, Self::Spiked, Self::Correlated, Self::UnequalMeans, Self::MixedUnits];

    /// Draws the sample determined by `seed`.
    pub fn sample(self, row_count: usize, column_count: usize, seed: u64) -> Data {
        sample_normal(row_count, column_count, seed, |_, row| match self {
            Self::Spherical => {}
            Self::Spiked => {
                let offset = (20f64.sqrt() - 1.0) * row.iter().sum::<f64>() / column_count as f64;
                row.iter_mut().for_each(|value| *value += offset);
            }
            Self::UnequalMeans => row
                .iter_mut()
                .enumerate()
                .for_each(|(column_index, value)| *value += (column_index * 7 % 11) as f64),
            Self::Correlated | Self::MixedUnits => {
                (1..column_count).for_each(|column_index| {
                    row[column_index] =
                        0.7 * row[column_index - 1] + 0.51f64.sqrt() * row[column_index]
                });
                if matches!(self, Self::MixedUnits) {
                    row.iter_mut().step_by(2).for_each(|value| *value *= 1e6);
                }
            }
        })
    }
}

/// Samples a multivariate t distribution.
pub fn sample_student_t(
    row_count: usize,
    column_count: usize,
    degrees_of_freedom: f64,
    seed: u64,
) -> Data {
    let (mut rng, chi_squared) = (
        Seed::new(seed).child(CHI_SQUARED_STREAM).stream(),
        ChiSquared::new(degrees_of_freedom).expect("`degrees_of_freedom` is positive"),
    );
    sample_normal(row_count, column_count, seed, |_, row| {
        let scale = (degrees_of_freedom / rng.sample(chi_squared)).sqrt();
        row.iter_mut().for_each(|value| *value *= scale);
    })
}

/// Samples independent log-normal columns.
pub fn sample_log_normal(row_count: usize, column_count: usize, sigma: f64, seed: u64) -> Data {
    sample_normal(row_count, column_count, seed, |_, row| {
        row.iter_mut().for_each(|value| *value = (sigma * *value).exp())
    })
}

/// One Gaussian whose first row is shifted by `distance` standard deviations.
pub fn sample_with_outlier(
    row_count: usize,
    column_count: usize,
    distance: f64,
    seed: u64,
) -> Data {
    sample_normal(row_count, column_count, seed, |row_index, row| {
        row[0] += if row_index == 0 { distance } else { 0.0 }
    })
}

/// Two unit Gaussians whose means are `separation` apart in the first column, sorted by class.
#[derive(Clone, Copy, Debug)]
pub struct GaussianPair {
    /// The total number of rows.
    pub row_count: usize,
    /// The number of columns.
    pub column_count: usize,
    /// The distance between the means.
    pub separation: f64,
    /// The first class's fraction of the rows.
    pub first_fraction: f64,
    /// The standard deviation of the second column.
    pub second_sd: f64,
}

impl GaussianPair {
    /// Equal class fractions and unit variances.
    pub const fn new(row_count: usize, column_count: usize, separation: f64) -> Self {
        Self { row_count, column_count, separation, first_fraction: 0.5, second_sd: 1.0 }
    }

    /// Draws the sample determined by `seed`.
    pub fn sample(self, seed: u64) -> Data {
        sample_normal(self.row_count, self.column_count, seed, |row_index, row| {
            row[0] += if (row_index as f64) < self.first_fraction * self.row_count as f64 {
                0.0
            } else {
                self.separation
            };
            row.iter_mut().skip(1).take(1).for_each(|value| *value *= self.second_sd);
        })
    }
}

impl std::fmt::Display for GaussianPair {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} × {}, separation {}", self.row_count, self.column_count, self.separation)?;
        if self.second_sd != 1.0 {
            write!(f, ", second column of sd {}", self.second_sd)?;
        }
        if self.first_fraction != 0.5 {
            write!(f, ", smaller share {}", self.first_fraction)
        } else {
            Ok(())
        }
    }
}

/// Two Gaussians 8 apart in the first column, within which all columns have this correlation.
pub fn sample_correlated_pair(
    row_count: usize,
    column_count: usize,
    correlation: f64,
    seed: u64,
) -> Data {
    let common = sample_normal(row_count, 1, !seed, |_, _| {});
    sample_normal(row_count, column_count, seed, |row_index, row| {
        let shared = correlation.sqrt() * common.row(row_index)[0];
        row.iter_mut().for_each(|value| *value = (1.0 - correlation).sqrt() * *value + shared);
        row[0] += 8.0 * (row_index % 2) as f64;
    })
}

/// Four unit Gaussians of `cluster_size` rows, on a regular tetrahedron in the first three columns.
pub fn sample_tetrahedron(
    cluster_size: usize,
    column_count: usize,
    edge_length: f64,
    seed: u64,
) -> Data {
    const CORNERS: [[f64; 3]; 4] =
        [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]];
    sample_normal(4 * cluster_size, column_count, seed, |row_index, row| {
        row.iter_mut()
            .zip(CORNERS[row_index / cluster_size])
            .for_each(|(value, sign)| *value += sign * edge_length / 8f64.sqrt());
    })
}

/// `cluster_count` unit Gaussians that overlap, with means drawn once with this standard deviation.
pub fn sample_gaussian_clusters(
    row_count: usize,
    column_count: usize,
    cluster_count: usize,
    mean_sd: f64,
    seed: u64,
) -> Data {
    let means = sample_normal(cluster_count, column_count, !seed, |_, _| {});
    sample_normal(row_count, column_count, seed, |row_index, row| {
        row.iter_mut()
            .zip(means.row(row_index % cluster_count))
            .for_each(|(value, mean)| *value += mean_sd * mean)
    })
}

/// Samples one Gaussian whose covariance and dimensions depend on `seed`.
pub fn sample_varied_gaussian(seed: u64) -> Data {
    let (row_count, column_count) = [(30, 1), (100, 2), (60, 10), (30, 100)][seed as usize / 5 % 4];
    Gaussian::ALL[seed as usize % 5].sample(row_count, column_count, seed)
}
