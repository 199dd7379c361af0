//! Exact k-nearest-neighbour search.
//!
//! Rows are partitioned into blocks, like the leaves of a k-d tree. The distances from a query row to
//! a whole block are computed at once, unless the block's bounding box is farther away than the
//! query's current k-th neighbour.

use rayon::prelude::*;

use crate::simd::{Level, Simd, dispatch, f32x16, prelude::*};
use crate::stats::{argmax, compute_range};

/// The maximum number of rows in a block: one for each bit of [`SetBits`].
const BLOCK_SIZE: usize = 128;
const LANE_COUNT: usize = 16;
/// The number of independent accumulators per query, enough to hide the latency of a multiply-add.
const ACCUMULATOR_COUNT: usize = 2;
/// Exceeds every coordinate and squared distance of standardised rows. Pads incomplete blocks.
const SENTINEL: f32 = 1e15;
/// The approximate number of row pairs from which the split column is chosen.
const SPREAD_SAMPLE_SIZE: usize = 64;

/// One value for each row of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct BlockColumn([f32; BLOCK_SIZE]);

impl BlockColumn {
    #[inline(always)]
    fn load_vector<S: Simd>(&self, simd: S, offset: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[offset..offset + LANE_COUNT])
    }
}

/// A borrowed row-major matrix.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f64],
    column_count: usize,
}

impl<'a> Rows<'a> {
    fn get_row(self, index: u32) -> &'a [f64] {
        &self.values[index as usize * self.column_count..][..self.column_count]
    }
}

struct Block {
    row_indices: Vec<u32>,
    columns: Vec<BlockColumn>,
    /// The minimum and maximum of each column.
    bounding_box: Vec<[f32; 2]>,
}

#[derive(Clone, Copy)]
struct Neighbour {
    squared_distance: f32,
    row_index: u32,
}

/// Squared distances between the bounding boxes of two blocks.
#[derive(Default)]
struct BoxDistances {
    minimum: f32,
    between_centres: f32,
}

/// Returns the indices of each row's `neighbour_count` nearest neighbours, row by row and by ascending
/// distance. The row-major `values` must be standardised and have more than `neighbour_count` rows.
///
/// # Errors
/// If `report_progress`, which receives the row count of each block, returns an error.
pub fn find_nearest_neighbours<E: Send>(
    values: &[f64],
    column_count: usize,
    neighbour_count: usize,
    report_progress: impl Fn(usize) -> Result<(), E> + Sync,
) -> Result<Vec<u32>, E> {
    let row_count = values.len() / column_count;
    let data = Rows { values, column_count };
    let blocks = partition_rows(data, (0..row_count as u32).collect());
    let search_block = |queries: &Block| {
        report_progress(queries.row_indices.len())?;
        Ok(
            dispatch!(Level::new(), simd => find_block_neighbours(simd, queries, &blocks, neighbour_count)),
        )
    };
    let neighbours_by_block = blocks.par_iter().map(search_block).collect::<Result<Vec<_>, E>>()?;
    let mut neighbours = vec![0; row_count * neighbour_count];
    for (block, block_neighbours) in blocks.iter().zip(neighbours_by_block) {
        for (&row, row_neighbours) in
            block.row_indices.iter().zip(block_neighbours.chunks_exact(neighbour_count))
        {
            neighbours[row as usize * neighbour_count..][..neighbour_count]
                .copy_from_slice(row_neighbours);
        }
    }
    Ok(neighbours)
}

/// Splits `row_indices` recursively near the median of one column, until each part fits in a block.
fn partition_rows(data: Rows, mut row_indices: Vec<u32>) -> Vec<Block> {
    if row_indices.len() <= BLOCK_SIZE {
        return vec![Block::new(data, row_indices)];
    }
    let column = select_split_column(data, &row_indices);
    let get_value = |row: u32| data.get_row(row)[column];
    let split_index = (row_indices.len() / 2).next_multiple_of(BLOCK_SIZE);
    row_indices.select_nth_unstable_by(split_index, |&left, &right| {
        get_value(left).total_cmp(&get_value(right))
    });
    let upper_indices = row_indices.split_off(split_index);
    let (mut blocks, upper_blocks) =
        rayon::join(|| partition_rows(data, row_indices), || partition_rows(data, upper_indices));
    blocks.extend(upper_blocks);
    blocks
}

/// Returns the column with the largest mean absolute difference over a sample of row pairs.
fn select_split_column(data: Rows, row_indices: &[u32]) -> usize {
    let mut spreads = vec![0.0; data.column_count];
    for pair in row_indices.array_windows::<2>().step_by(row_indices.len() / SPREAD_SAMPLE_SIZE) {
        let [first_row, second_row] = pair.map(|row| data.get_row(row));
        for ((spread, first), second) in spreads.iter_mut().zip(first_row).zip(second_row) {
            *spread += (first - second).abs();
        }
    }
    argmax(&spreads)
}

/// Returns the indices of the neighbours of each row of `queries`.
#[inline(always)]
fn find_block_neighbours<S: Simd>(
    simd: S,
    queries: &Block,
    blocks: &[Block],
    neighbour_count: usize,
) -> Vec<u32> {
    let query_count = queries.row_indices.len();
    // Each query's current neighbours, by ascending distance.
    let mut neighbours =
        vec![Neighbour { squared_distance: SENTINEL, row_index: 0 }; query_count * neighbour_count];
    // The squared distance to each query's last neighbour; 0 for the padding, which disables it.
    let mut distance_bounds = BlockColumn([0.0; BLOCK_SIZE]);
    distance_bounds.0[..query_count].fill(SENTINEL);
    let mut max_distance_bound = SENTINEL;
    let mut squared_distances = [BlockColumn([0.0; BLOCK_SIZE]); 2];

    // The nearest blocks are visited first, since they reduce the bounds most.
    let mut candidate_blocks: Vec<_> =
        blocks.iter().map(|block| (queries.compute_box_distances(block), block)).collect();
    candidate_blocks.sort_unstable_by_key(|(distances, _)| distances.between_centres.to_bits());
    for (box_distances, candidates) in candidate_blocks {
        if box_distances.minimum >= max_distance_bound {
            continue;
        }
        // The squared distance from each query to the candidates' bounding box.
        queries.sum_squared_differences(simd, &mut squared_distances[..1], |_, column, values| {
            let [low, high] = candidates.bounding_box[column];
            values - values.max(low).min(high)
        });
        let mut active_queries = find_indices_below(simd, &squared_distances[0], |offset| {
            distance_bounds.load_vector(simd, offset)
        });
        // Queries are processed in pairs, so that each load of the candidates serves two.
        while let Some(first) = active_queries.next() {
            let second = active_queries.next();
            let pair = [first, second.unwrap_or(first)];
            candidates.sum_squared_differences(
                simd,
                &mut squared_distances,
                |output, column, values| {
                    // The modulo removes the bounds check.
                    values - queries.columns[column].0[pair[output] % BLOCK_SIZE]
                },
            );
            for (query, distances) in [first].into_iter().chain(second).zip(&squared_distances) {
                let query_neighbours =
                    &mut neighbours[query * neighbour_count..][..neighbour_count];
                let bound = f32x16::splat(simd, distance_bounds.0[query]);
                for candidate in find_indices_below(simd, distances, |_| bound) {
                    let row_index = candidates.row_indices[candidate];
                    if row_index != queries.row_indices[query] {
                        let squared_distance = distances.0[candidate];
                        insert_if_nearer(
                            query_neighbours,
                            Neighbour { squared_distance, row_index },
                        );
                    }
                }
                distance_bounds.0[query] = query_neighbours[neighbour_count - 1].squared_distance;
            }
        }
        // Non-negative floats are ordered like their bits, and the integer maximum vectorises.
        let max_bits =
            distance_bounds.0.iter().fold(0, |max_bits, bound| bound.to_bits().max(max_bits));
        max_distance_bound = f32::from_bits(max_bits);
    }
    neighbours.iter().map(|neighbour| neighbour.row_index).collect()
}

impl Block {
    fn new(data: Rows, row_indices: Vec<u32>) -> Self {
        let mut columns = vec![BlockColumn([SENTINEL; BLOCK_SIZE]); data.column_count];
        for (index, &row) in row_indices.iter().enumerate() {
            for (column, &value) in columns.iter_mut().zip(data.get_row(row)) {
                column.0[index] = value as f32;
            }
        }
        let compute_bounds = |column: &BlockColumn| {
            let values = column.0[..row_indices.len()].iter().map(|&value| value.into());
            compute_range(values).map(|limit| limit as f32)
        };
        Self { bounding_box: columns.iter().map(compute_bounds).collect(), columns, row_indices }
    }

    fn compute_box_distances(&self, other: &Self) -> BoxDistances {
        let mut distances = BoxDistances::default();
        for (&[low, high], &[other_low, other_high]) in
            self.bounding_box.iter().zip(&other.bounding_box)
        {
            distances.minimum += (low - other_high).max(other_low - high).max(0.0).powi(2);
            distances.between_centres += (low - other_low + high - other_high).powi(2) / 4.0;
        }
        distances
    }

    /// For each of the one or two `outputs`, writes every row's sum over columns of
    /// `compute_difference(output_index, column_index, values)` squared.
    #[inline(always)]
    fn sum_squared_differences<S: Simd>(
        &self,
        simd: S,
        outputs: &mut [BlockColumn],
        compute_difference: impl Fn(usize, usize, f32x16<S>) -> f32x16<S>,
    ) {
        for tile_start in (0..BLOCK_SIZE).step_by(LANE_COUNT * ACCUMULATOR_COUNT) {
            let mut accumulators = [[f32x16::splat(simd, 0.0); ACCUMULATOR_COUNT]; 2];
            for (column_index, column) in self.columns.iter().enumerate() {
                for vector_index in 0..ACCUMULATOR_COUNT {
                    let values = column.load_vector(simd, tile_start + LANE_COUNT * vector_index);
                    for (output_index, sums) in accumulators[..outputs.len()].iter_mut().enumerate()
                    {
                        let difference = compute_difference(output_index, column_index, values);
                        sums[vector_index] = difference.mul_add(difference, sums[vector_index]);
                    }
                }
            }
            for (sums, output) in accumulators.iter().zip(&mut *outputs) {
                for (vector_index, sum) in sums.iter().enumerate() {
                    sum.store_slice(
                        &mut output.0[tile_start + LANE_COUNT * vector_index..][..LANE_COUNT],
                    );
                }
            }
        }
    }
}

/// Returns the indices at which `values` is below `get_bounds(offset)`. Few are, so a bit mask is
/// faster than a branch for each value.
#[inline(always)]
fn find_indices_below<S: Simd>(
    simd: S,
    values: &BlockColumn,
    get_bounds: impl Fn(usize) -> f32x16<S>,
) -> SetBits {
    let mut bits = 0;
    for offset in (0..BLOCK_SIZE).step_by(LANE_COUNT) {
        let is_below = values.load_vector(simd, offset).simd_lt(get_bounds(offset));
        bits |= u128::from(is_below.to_bitmask()) << offset;
    }
    SetBits(bits)
}

/// Iterates over the indices of the set bits.
struct SetBits(u128);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.0.lowest_one()?;
        self.0 &= self.0 - 1;
        Some(index as usize)
    }
}

/// Inserts `candidate` into the sorted `neighbours` and drops the last, if `candidate` is nearer.
#[inline(always)]
fn insert_if_nearer(neighbours: &mut [Neighbour], candidate: Neighbour) {
    let mut index = neighbours.len() - 1;
    if candidate.squared_distance < neighbours[index].squared_distance {
        while index > 0 && neighbours[index - 1].squared_distance > candidate.squared_distance {
            neighbours[index] = neighbours[index - 1];
            index -= 1;
        }
        neighbours[index] = candidate;
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;
    use crate::linalg::{compute_squared_distance, fill_normal};

    #[test]
    fn neighbour_distances_match_brute_force() -> Result<(), ()> {
        for (row_count, column_count, neighbour_count) in
            [(11, 2, 10), (700, 1, 3), (900, 3, 150), (600, 20, 10)]
        {
            let mut values = vec![0.0; row_count * column_count];
            fill_normal(&mut values, &mut Xoshiro256PlusPlus::seed_from_u64(0));
            // Duplicate rows produce ties at distance 0.
            values.extend(values[..column_count].repeat(20));
            let rows: Vec<&[f64]> = values.chunks_exact(column_count).collect();
            let neighbours =
                find_nearest_neighbours(&values, column_count, neighbour_count, |_| Ok(()))?;
            for (query, query_neighbours) in neighbours.chunks(neighbour_count).enumerate() {
                let compute_distance =
                    |row: usize| compute_squared_distance(rows[query], rows[row]);
                let mut expected_distances: Vec<f64> =
                    (0..rows.len()).filter(|&row| row != query).map(compute_distance).collect();
                expected_distances.sort_by(f64::total_cmp);
                for (&row, expected) in query_neighbours.iter().zip(expected_distances) {
                    assert_ne!(row as usize, query);
                    assert!((compute_distance(row as usize) - expected).abs() < 1e-4);
                }
            }
        }
        Ok(())
    }
}
