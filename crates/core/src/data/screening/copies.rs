//! Tells rows that were recorded twice from discrete rows that repeat by chance.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use sigtest_numerics::stats::compute_range;

use super::levels::Levels;
use super::values::{MIN_ROW_COUNT, copy_column};
use crate::Data;

/// Dependence between discrete columns can raise the number of equal rows by this factor.
const MAX_PAIR_EXCESS: f64 = 4.0;

/// A row as a hash key, under which 0 and −0 are equal.
#[derive(PartialEq)]
struct RowKey<'a>(&'a [f64]);

impl Eq for RowKey<'_> {}

impl Hash for RowKey<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let mix = |hash: u64, value: &f64| {
            (hash.rotate_left(29) ^ (value + 0.0).to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        hasher.write_u64(self.0.iter().fold(0, mix));
    }
}

/// The indices of the rows to retain: the first of each set of copies, or every row if the repeats
/// are what chance gives on discrete columns.
///
/// Rows that repeat by chance are about as common as rows that differ by one step in one column.
/// Copies have no such neighbours.
pub fn find_distinct_rows(data: &Data) -> Vec<usize> {
    let mut first_indices = HashMap::with_capacity(data.rows());
    let mut distinct_rows = Vec::with_capacity(data.rows());
    let mut repeat_counts: HashMap<usize, usize> = HashMap::new();
    for (index, row) in data.iter_rows().enumerate() {
        let first_index = *first_indices.entry(RowKey(row)).or_insert(index);
        if first_index == index {
            distinct_rows.push(index);
        } else {
            *repeat_counts.entry(first_index).or_default() += 1;
        }
    }
    if repeat_counts.is_empty() || distinct_rows.len() < MIN_ROW_COUNT / 2 {
        return (0..data.rows()).collect();
    }

    let count_levels = |column: usize| Levels::new(&copy_column(data, column)).count_levels();
    let finest_column = (0..data.columns()).max_by_key(|&column| count_levels(column)).unwrap_or(0);
    let levels = Levels::new(&copy_column(data, finest_column));
    let steps: Vec<f64> = levels.iter_steps().collect();
    let max_step = if levels.is_grid() {
        f64::INFINITY
    } else {
        1.5 * compute_range(steps.iter().copied())[0]
    };
    let has_neighbour = |&&index: &&usize| {
        let mut neighbour = data.row(index).to_vec();
        let level = levels.find_level(neighbour[finest_column]);
        steps.get(level).is_some_and(|&step| {
            neighbour[finest_column] = levels.get_value(level + 1);
            step <= max_step && first_indices.contains_key(&RowKey(&neighbour))
        })
    };
    let neighbour_count = distinct_rows.iter().filter(has_neighbour).count();
    // On a grid, chance can give a repeat or two without any neighbour.
    let max_chance_count = 2 * neighbour_count + if levels.is_grid() { 2 } else { 0 };
    let equal_pair_count: usize = repeat_counts.values().map(|count| count * (count + 1) / 2).sum();
    let [min_repeat_count, max_repeat_count] =
        compute_range(repeat_counts.values().map(|&count| count as f64));
    let is_chance = repeat_counts.len() <= max_chance_count
        || (min_repeat_count < max_repeat_count
            && estimate_equal_pair_count(data, &distinct_rows)
                .is_some_and(|expected| equal_pair_count as f64 <= MAX_PAIR_EXCESS * expected));
    if is_chance { (0..data.rows()).collect() } else { distinct_rows }
}

/// The expected number of pairs of equal rows, if the columns that tell `distinct_rows` apart are
/// independent; `None` unless all columns are discrete.
///
/// A column that is derived from others, such as a total, leaves no row with a neighbour. It also
/// tells no further rows apart, so it does not count here.
fn estimate_equal_pair_count(data: &Data, distinct_rows: &[usize]) -> Option<f64> {
    let mut group_ids = vec![0; distinct_rows.len()];
    let mut group_count = 1;
    let mut pair_count = (data.rows() as f64).powi(2) / 2.0;
    for column in 0..data.columns() {
        let mut ids = HashMap::new();
        for (id, &row) in group_ids.iter_mut().zip(distinct_rows) {
            let next_id = ids.len();
            *id = *ids.entry((*id, (data.row(row)[column] + 0.0).to_bits())).or_insert(next_id);
        }
        let levels = Levels::new(&copy_column(data, column));
        if levels.count_levels() > 1 && !levels.is_grid() {
            return None;
        }
        if ids.len() > group_count {
            group_count = ids.len();
            pair_count *= levels.compute_tie_probability();
        }
    }
    Some(pair_count)
}
