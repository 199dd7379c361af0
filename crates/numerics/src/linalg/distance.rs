//! Squared Euclidean distances: between two points, and between two sets in single precision.

use super::{PANEL_WIDTH, accumulate_products};

/// The squared Euclidean distance between two points.
pub fn compute_squared_distance<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (a.into() - b.into()).powi(2)).sum()
}

/// The points to which distances from [`QueryPoints`] are computed.
#[derive(Clone, Debug)]
pub struct ReferencePoints {
    padded_count: usize,
    /// A row for each coordinate, then −½ |point|², then ones.
    table: Vec<f32>,
}

impl ReferencePoints {
    /// Packs row-major `points` whose squared norms are far below 1e30.
    pub fn new(points: &[f32], dimension: usize) -> Self {
        let point_count = points.len() / dimension;
        let padded_count = point_count.next_multiple_of(PANEL_WIDTH);
        let mut table = pack_points(points, dimension, padded_count, dimension, dimension + 1);
        table[dimension * padded_count..][point_count..padded_count].fill(-1e30);
        Self { padded_count, table }
    }

    /// The number of points, padded to a multiple of [`PANEL_WIDTH`] with infinitely distant ones.
    pub fn get_padded_count(&self) -> usize {
        self.padded_count
    }

    /// Sets `output[i × padded_count + j]` to −½ |queryᵢ − referenceⱼ|², by one matrix product.
    pub fn compute_log_kernel(&self, queries: &QueryPoints, output: &mut Vec<f32>) {
        output.clear();
        output.resize(queries.padded_count * self.padded_count, 0.0);
        accumulate_products(
            &queries.table,
            queries.padded_count,
            &self.table,
            self.padded_count,
            output,
        );
        output.truncate(queries.point_count * self.padded_count);
    }
}

/// Points packed for [`ReferencePoints::compute_log_kernel`].
#[derive(Clone, Debug)]
pub struct QueryPoints {
    point_count: usize,
    padded_count: usize,
    /// A row for each coordinate, then ones, then −½ |point|².
    table: Vec<f32>,
}

impl QueryPoints {
    /// Packs row-major `points` whose squared norms are far below 1e30.
    pub fn new(points: &[f32], dimension: usize) -> Self {
        let point_count = points.len() / dimension;
        let padded_count = point_count.next_multiple_of(2);
        let table = pack_points(points, dimension, padded_count, dimension + 1, dimension);
        Self { point_count, padded_count, table }
    }
}

/// Transposes `points`, and adds −½ |point|² at `norm_row` and ones at `ones_row`.
fn pack_points(
    points: &[f32],
    dimension: usize,
    padded_count: usize,
    norm_row: usize,
    ones_row: usize,
) -> Vec<f32> {
    let mut table = vec![0.0; (dimension + 2) * padded_count];
    for (index, point) in points.chunks_exact(dimension).enumerate() {
        for (coordinate, &value) in point.iter().enumerate() {
            table[coordinate * padded_count + index] = value;
        }
        table[norm_row * padded_count + index] =
            -0.5 * point.iter().map(|value| value * value).sum::<f32>();
        table[ones_row * padded_count + index] = 1.0;
    }
    table
}
