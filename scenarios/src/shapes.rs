//! Clouds of many shapes with known clusters, for the methods that label rows.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::{ChiSquared, Gamma};
use sigtest_core::{Data, Seed, Stream};

use crate::distributions::sample_normal;

/// Independent of the stream of `sample_normal`.
const SHAPE_STREAM: usize = (1 << 30) + 7;

/// Turns a standard normal row into a row of the cluster with some index.
type Transform = fn(&mut [f64], usize, &mut Stream);

/// A way to draw rows, with the true cluster of each.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Its description, without the size.
    pub name: &'static str,
    /// The row count of each cluster.
    pub sizes: &'static [usize],
    /// The number of columns.
    pub column_count: usize,
    transform: Transform,
}

impl Shape {
    const fn new(
        name: &'static str,
        sizes: &'static [usize],
        column_count: usize,
        transform: Transform,
    ) -> Self {
        Self { name, sizes, column_count, transform }
    }

    /// The true cluster of each row of a sample.
    pub fn list_labels(&self) -> Vec<usize> {
        self.sizes.iter().enumerate().flat_map(|(label, &size)| vec![label; size]).collect()
    }

    /// A sample, sorted by cluster.
    pub fn sample(&self, seed: u64) -> Data {
        let labels = self.list_labels();
        let mut rng = Seed::new(seed).child(SHAPE_STREAM).stream();
        sample_normal(labels.len(), self.column_count, seed, |index, row| {
            (self.transform)(row, labels[index], &mut rng)
        })
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {} × {}", self.name, self.sizes.iter().sum::<usize>(), self.column_count)
    }
}

fn map_values(row: &mut [f64], mut map: impl FnMut(f64) -> f64) {
    row.iter_mut().for_each(|value| *value = map(*value));
}

fn apply_student_t(row: &mut [f64], degrees_of_freedom: f64, rng: &mut Stream) {
    let chi_squared = rng.sample(ChiSquared::new(degrees_of_freedom).expect("positive"));
    map_values(row, |value| value * (degrees_of_freedom / chi_squared).sqrt());
}

fn add_polar(row: &mut [f64], radius: f64, angle: f64) {
    row[0] += radius * angle.cos();
    row[1] += radius * angle.sin();
}

/// A uniform square.
pub const UNIFORM: Shape =
    Shape::new("uniform", &[200], 2, |row, _, rng| map_values(row, |_| rng.random()));
/// A half circle under unit noise.
pub const ARC: Shape = Shape::new("arc 20 sd long", &[200], 2, |row, _, rng| {
    add_polar(row, 20.0 / PI, PI * rng.random::<f64>())
});
/// Three groups of which no two-way cut beats a Gaussian's.
pub const FLANKS: Shape =
    Shape::new("groups at −20, 0 and 20", &[45, 210, 45], 1, |row, label, _| {
        row[0] += 20.0 * label as f64
    });
/// Two Gaussians with a shallow valley.
pub const OVERLAPPING_PAIR: Shape =
    Shape::new("two Gaussians 3 apart", &[100, 100], 2, |row, label, _| {
        row[0] += 3.0 * label as f64
    });
/// A group of 1% of the rows, off the axes.
pub const SMALL_GROUP: Shape =
    Shape::new("1% of the rows 10 sd away", &[990, 10], 10, |row, label, _| {
        map_values(row, |value| value + 10f64.sqrt() * label as f64);
    });
/// Twenty-five Gaussians.
pub const GRID: Shape = Shape::new("5 × 5 grid, 7 apart", &[40; 25], 2, |row, label, _| {
    row[0] += 7.0 * (label % 5) as f64;
    row[1] += 7.0 * (label / 5) as f64;
});
/// Two interlocking half circles.
pub const MOONS: Shape = Shape::new("two moons", &[200, 200], 2, |row, label, rng| {
    add_polar(row, 12.0, PI * (rng.random::<f64>() + label as f64));
    row[0] += 12.0 * label as f64;
    row[1] += 6.0 * label as f64;
});

/// Clouds with one mode or one ridge.
pub const SINGLE_CLOUDS: [Shape; 18] = [
    Shape::new("Gaussian", &[200], 5, |_, _, _| {}),
    UNIFORM,
    Shape { sizes: &[2000], column_count: 3, ..UNIFORM },
    Shape::new("log-normal, sigma 1", &[200], 5, |row, _, _| map_values(row, f64::exp)),
    Shape::new("log-normal, sigma 1", &[2000], 2, |row, _, _| map_values(row, f64::exp)),
    Shape::new("t(3)", &[200], 10, |row, _, rng| apply_student_t(row, 3.0, rng)),
    Shape::new("t(3)", &[1000], 2, |row, _, rng| apply_student_t(row, 3.0, rng)),
    Shape::new("t(5)", &[60], 500, |row, _, rng| apply_student_t(row, 5.0, rng)),
    Shape::new("line 20 sd long", &[200], 2, |row, _, rng| row[0] += 20.0 * rng.random::<f64>()),
    Shape::new("line 20 sd long", &[1000], 3, |row, _, rng| row[0] += 20.0 * rng.random::<f64>()),
    ARC,
    Shape { sizes: &[1000], ..ARC },
    Shape::new("rounded to 1 sd", &[500], 2, |row, _, _| map_values(row, f64::round)),
    Shape::new("correlated scores of 1 to 5", &[300], 5, |row, _, rng| {
        let factor: f64 = rng.sample(rand_distr::StandardNormal);
        map_values(row, |value| (3.0 + value + 0.7 * factor).round().clamp(1.0, 5.0));
    }),
    Shape::new("line 6 sd long", &[200], 2, |row, _, rng| row[0] += 6.0 * rng.random::<f64>()),
    Shape::new("ring", &[400], 2, |row, _, rng| add_polar(row, 10.0, TAU * rng.random::<f64>())),
    Shape::new("gamma in 6 columns, under noise", &[600], 30, |row, _, rng| {
        map_values(&mut row[..6], |value| {
            value + rng.sample(Gamma::new(1.5, 2.0).expect("positive"))
        });
    }),
    Shape::new("uniform in 2 columns, under noise", &[200], 200, |row, _, rng| {
        map_values(&mut row[..2], |value| value + 25.0 * rng.random::<f64>());
    }),
];

/// Several clusters.
pub const CLUSTERED: [Shape; 8] = [
    FLANKS,
    OVERLAPPING_PAIR,
    SMALL_GROUP,
    GRID,
    MOONS,
    Shape::new("three parallel, oblique bars", &[150; 3], 2, |row, label, _| {
        let (along, across) = (10.0 * row[0], row[1] + 6.0 * label as f64);
        row.copy_from_slice(&[0.8 * along - 0.6 * across, 0.6 * along + 0.8 * across]);
    }),
    Shape::new("sds of 3, 1 and 0.3", &[600, 100, 40], 4, |row, label, _| {
        map_values(row, |value| value * [3.0, 1.0, 0.3][label]);
        row[0] += [0.0, 12.0, 12.0][label];
        row[1] += [0.0, 0.0, 5.0][label];
    }),
    Shape::new("8 apart beside 40 columns of sd 100", &[100, 100], 41, |row, label, _| {
        row[0] += 8.0 * label as f64;
        map_values(&mut row[1..], |value| 100.0 * value);
    }),
];

/// Shapes on which no default was tuned.
pub const HELD_OUT: [Shape; 8] = [
    Shape::new("uniform triangle", &[500], 2, |row, _, rng| {
        map_values(row, |_| rng.random());
        row.sort_by(f64::total_cmp);
    }),
    Shape::new("S-shaped sheet", &[1000], 3, |row, _, rng| {
        let angle = 3.0 * PI * (rng.random::<f64>() - 0.5);
        row[0] += 10.0 * angle.sin();
        row[1] += 20.0 * rng.random::<f64>();
        row[2] += 10.0 * angle.signum() * (angle.cos() - 1.0);
    }),
    Shape::new("a dense and a sparse half of a bar", &[600], 2, |row, _, rng| {
        map_values(row, |_| rng.random());
        row[0] = 3.0 * (row[0] + f64::from(rng.random_bool(0.2)));
    }),
    Shape::new("exponential columns", &[500], 8, |row, _, rng| {
        map_values(row, |_| rng.sample(rand_distr::Exp1))
    }),
    Shape::new("three gamma clouds", &[300, 200, 100], 5, |row, label, rng| {
        map_values(row, |_| rng.sample(Gamma::new(2.0, 1.0).expect("positive")));
        row[label] += 8.0;
    }),
    Shape::new("four t(4) clouds", &[200; 4], 20, |row, label, rng| {
        apply_student_t(row, 4.0, rng);
        map_values(&mut row[5 * label..][..5], |value| value + 2.5);
    }),
    Shape::new("two concentric rings", &[300, 500], 2, |row, label, rng| {
        add_polar(row, 10.0 * (label + 1) as f64, TAU * rng.random::<f64>());
    }),
    Shape::new("two spirals", &[500, 500], 2, |row, label, rng| {
        let angle = 3.0 * PI * (0.03 + rng.random::<f64>()).sqrt();
        add_polar(row, 4.0 * angle, angle + PI * label as f64);
    }),
];

/// The batch of each row of [`sample_batches`].
pub fn list_batches() -> Vec<usize> {
    Vec::from_fn(400, |row| row / 200)
}

/// The type of each row of [`sample_batches`]: 85% of the first batch and 15% of the second are type 0.
pub fn list_batch_types() -> Vec<usize> {
    Vec::from_fn(400, |row| usize::from(row % 200 >= [170, 30][row / 200]))
}

/// Two types 8 apart in the first of five columns. `batch_effect` is added to the second batch.
pub fn sample_batches(batch_effect: [f64; 5], seed: u64) -> Data {
    let (batches, types) = (list_batches(), list_batch_types());
    sample_normal(batches.len(), 5, seed, |index, row| {
        row[0] += 8.0 * types[index] as f64;
        row.iter_mut()
            .zip(batch_effect)
            .for_each(|(value, effect)| *value += effect * batches[index] as f64);
    })
}
