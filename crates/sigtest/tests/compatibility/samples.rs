//! Input data. The recorded results depend on every value here, so these functions must not change.

use sigtest::Data;

fn build_data(
    row_count: usize,
    column_count: usize,
    get_value: impl Fn(usize, usize) -> f64,
) -> Data {
    let build_row =
        |row| (0..column_count).map(|column| get_value(row, column)).collect::<Vec<_>>();
    Data::from_rows((0..row_count).map(build_row)).unwrap()
}

/// Returns an approximately standard normal value: a sum of 12 uniform SplitMix64 outputs. It is
/// exact in binary, so it depends on neither a random number crate nor a math library.
fn compute_noise(seed: u64, row: usize, column: usize) -> f64 {
    let compute_term = |term: u64| {
        let counter = (seed << 40) + ((row as u64) << 20) + ((column as u64) << 4) + term;
        let mut bits = counter.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits >> 54) as f64 / 1024.0
    };
    (0..12).map(compute_term).sum::<f64>() - 6.0
}

/// Builds the rows on which models predict.
pub fn build_query_rows(column_count: usize) -> Data {
    build_data(6, column_count, |row, column| {
        0.83 * row as f64 - 1.51 + 0.37 * ((3 * row + 5 * column) % 7) as f64 - 1.1
    })
}

/// Builds two clusters that are `separation` apart in every other column. Odd rows form the second.
pub fn build_clusters(row_count: usize, column_count: usize, separation: f64) -> Data {
    build_data(row_count, column_count, |row, column| {
        let offset = if column % 2 == 0 { (row % 2) as f64 - 0.5 } else { 0.0 };
        compute_noise(1, row, column) + separation * offset
    })
}

/// Builds two clusters in three named columns, of which the second is constant.
pub fn build_named_clusters() -> Data {
    let x = build_clusters(60, 3, 6.0);
    build_data(60, 3, |row, column| if column == 1 { 2.0 } else { x.row(row)[column] })
        .with_column_names(["a", "constant", "c"])
        .unwrap()
}

pub fn build_labels(row_count: usize, label_count: usize) -> Vec<usize> {
    (0..row_count).map(|row| row % label_count).collect()
}

pub fn build_background(row_count: usize, column_count: usize) -> Data {
    build_data(row_count, column_count, |row, column| compute_noise(2, row, column))
}

pub fn build_weights(row_count: usize) -> Vec<f64> {
    (0..row_count).map(|row| 0.5 + 0.25 * (row % 5) as f64).collect()
}

pub fn add_weights(x: Data) -> Data {
    let weights = build_weights(x.rows());
    x.with_weights(weights).unwrap()
}

/// Builds a two-column sample in which one row in `signal_period` comes from a narrow signal.
pub fn build_experimental(row_count: usize, signal_period: usize) -> Data {
    build_data(row_count, 2, |row, column| {
        let noise = compute_noise(3, row, column);
        if row % signal_period == 0 { 1.5 + 0.25 * noise } else { noise }
    })
}

/// Builds a two-column sample on a circle around the origin, or on a line through it.
pub fn build_curve(row_count: usize, is_circle: bool) -> Data {
    build_data(row_count, 2, |row, column| {
        let [u, v] = [0, 1].map(|index| compute_noise(4, row, index));
        if is_circle {
            [u, v][column] / (u * u + v * v).sqrt()
        } else {
            u + 0.03125 * [v, -v][column]
        }
    })
}

/// A smooth function of a row's first two columns, with values in (0, 1).
pub fn score_row(row: &[f64]) -> f64 {
    let logit = row[0] + 0.5 * row[0] * row[1] + 0.25 * row[1];
    0.5 + 0.5 * logit / (1.0 + logit * logit).sqrt()
}

pub fn score_rows(x: &Data) -> Vec<f64> {
    x.iter_rows().map(score_row).collect()
}
