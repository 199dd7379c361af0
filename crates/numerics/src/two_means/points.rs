//! The input of the 2-means solver.

/// The number of independent accumulators in a dot product. Rows are padded to a multiple of it.
pub(super) const UNROLL_FACTOR: usize = 4;

/// Centred points of moderate magnitude, row-major in single precision.
#[derive(Clone, Debug)]
pub struct Points {
    pub(super) dimension: usize,
    /// `dimension` rounded up to a multiple of [`UNROLL_FACTOR`].
    pub(super) stride: usize,
    pub(super) values: Vec<f32>,
    pub(super) squared_norms: Vec<f32>,
}

impl Points {
    /// Creates points whose coordinates are `get_value(row_indices[point], column)`.
    pub fn new(
        row_indices: &[usize],
        dimension: usize,
        get_value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let stride = dimension.next_multiple_of(UNROLL_FACTOR);
        let mut values = vec![0.0; row_indices.len() * stride];
        for (row, &index) in values.chunks_exact_mut(stride).zip(row_indices) {
            // Flushing to zero avoids slow subnormal products.
            let convert_value = |column| {
                Some(get_value(index, column) as f32)
                    .filter(|value| value.abs() > 1e-15)
                    .unwrap_or(0.0)
            };
            row[..dimension]
                .iter_mut()
                .enumerate()
                .for_each(|(column, output)| *output = convert_value(column));
        }
        Self::from_rows(dimension, stride, values)
    }

    /// Creates points with `fill_point(index, coordinates)`, called in index order, and centres them.
    pub fn generate_centred(
        point_count: usize,
        dimension: usize,
        mut fill_point: impl FnMut(usize, &mut [f32]),
    ) -> Self {
        let stride = dimension.next_multiple_of(UNROLL_FACTOR);
        let mut values = vec![0.0; point_count * stride];
        let mut sums = vec![0.0; stride];
        for (index, row) in values.chunks_exact_mut(stride).enumerate() {
            fill_point(index, &mut row[..dimension]);
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += f64::from(*value));
        }
        let means: Vec<f32> = sums.iter().map(|sum| (sum / point_count as f64) as f32).collect();
        for row in values.chunks_exact_mut(stride) {
            row.iter_mut().zip(&means).for_each(|(value, mean)| *value -= mean);
        }
        Self::from_rows(dimension, stride, values)
    }

    fn from_rows(dimension: usize, stride: usize, values: Vec<f32>) -> Self {
        let compute_squared_norm = |row: &[f32]| {
            let add_squares = |sums: [f32; UNROLL_FACTOR], chunk: &[f32; UNROLL_FACTOR]| {
                std::array::from_fn(|offset| sums[offset] + chunk[offset] * chunk[offset])
            };
            row.as_chunks::<UNROLL_FACTOR>()
                .0
                .iter()
                .fold([0.0; UNROLL_FACTOR], add_squares)
                .iter()
                .sum()
        };
        Self {
            dimension,
            stride,
            squared_norms: values.chunks_exact(stride).map(compute_squared_norm).collect(),
            values,
        }
    }

    /// The sum of the squared norms of the points.
    pub fn compute_total_sum_of_squares(&self) -> f64 {
        self.squared_norms.iter().map(|&square| f64::from(square)).sum()
    }
}
