//! Greedy k-means++ initialisation (Arthur and Vassilvitskii 2007).

use rand::RngExt;
use sigtest_core::Seed;

use crate::kernel::{BLOCK_ROWS, PackedData};
use crate::labels::find_categorical_index;

/// Stands for the infinite squared distance before the first centre, which is drawn by row weight.
const INITIAL_SQUARED_DISTANCE: f64 = 1e150;

struct CandidateCentre {
    centre: Vec<f64>,
    /// Each row's weighted squared distance to its nearest centre, including this one.
    costs: Vec<f64>,
    total_cost: f64,
}

/// Returns `cluster_count` centres in scaled units, concatenated. Each minimises the total cost
/// among 2 + ⌊ln `cluster_count`⌋ rows that are drawn with probability proportional to their cost.
pub(super) fn initialise_kmeans_plus_plus(
    packed: &PackedData,
    cluster_count: usize,
    seed: Seed,
) -> Vec<f64> {
    let data = packed.data;
    let mut rng = seed.stream();
    let mut centres = Vec::new();
    let mut costs = Vec::from_fn(data.rows(), |row| data.weight(row) * INITIAL_SQUARED_DISTANCE);
    for cluster in 0..cluster_count {
        let total_cost: f64 = costs.iter().sum();
        let trial_count = if cluster == 0 { 1 } else { 2 + (cluster_count as f64).ln() as usize };
        let sample_candidate = |_| {
            let row = find_categorical_index(&costs, rng.random::<f64>() * total_cost);
            let centre: Vec<f64> = packed.scaling.scale_row(data.row(row)).collect();
            let mut costs = costs.clone();
            update_costs(packed, &centre, &mut costs);
            CandidateCentre { centre, total_cost: costs.iter().sum(), costs }
        };
        let best = (0..trial_count)
            .map(sample_candidate)
            .min_by(|a, b| a.total_cost.total_cmp(&b.total_cost))
            .expect("`trial_count` is at least 1");
        centres.extend(best.centre);
        costs = best.costs;
    }
    centres
}

/// Lowers each row's cost to its weighted squared distance from `centre`, if that is smaller.
fn update_costs(packed: &PackedData, centre: &[f64], costs: &mut [f64]) {
    for (index, costs) in costs.chunks_mut(BLOCK_ROWS).enumerate() {
        let block = packed.blocks.get_block(index);
        let mut squared_distances = [0.0; BLOCK_ROWS];
        for (column, coordinate) in block.iter().zip(centre) {
            for (square, value) in squared_distances.iter_mut().zip(&column.0) {
                *square += (value - coordinate).powi(2);
            }
        }
        let weights = &block[centre.len()].0;
        for ((cost, square), weight) in costs.iter_mut().zip(squared_distances).zip(weights) {
            *cost = cost.min(square * weight);
        }
    }
}
