//! Ward's agglomerative clustering of the cells of a partition.

use sigtest_core::{Data, Result};
use sigtest_numerics::linalg::compute_squared_distance;

/// A union of cells.
struct Branch {
    cells: Vec<usize>,
    row_count: f64,
    centroid: Vec<f64>,
}

impl Branch {
    /// The increase in the within-cluster sum of squares from merging with `other`.
    fn compute_merge_cost(&self, other: &Self) -> f64 {
        self.row_count * other.row_count / (self.row_count + other.row_count)
            * compute_squared_distance(&self.centroid, &other.centroid)
    }

    fn absorb_branch(&mut self, other: Self) {
        self.row_count += other.row_count;
        for (value, other_value) in self.centroid.iter_mut().zip(other.centroid) {
            *value += other.row_count / self.row_count * (other_value - *value);
        }
        self.cells.extend(other.cells);
    }
}

/// Repeatedly merges the two cheapest branches, starting with those of under `min_size` rows. Returns
/// every cut of this tree into branches of at least `min_size` rows, from the finest to the one into
/// two, as the indices into `cells` of each branch.
pub(super) fn list_ward_cuts(
    x: &Data,
    cells: &[Vec<usize>],
    min_size: usize,
) -> Result<Vec<Vec<Vec<usize>>>> {
    let build_leaf = |(cell, rows): (usize, &Vec<usize>)| {
        Ok(Branch {
            cells: vec![cell],
            row_count: rows.len() as f64,
            centroid: x.select_rows(rows)?.moments().means,
        })
    };
    let mut branches = cells.iter().enumerate().map(build_leaf).collect::<Result<Vec<_>>>()?;
    let mut cuts = Vec::new();
    while branches.len() > 1 {
        let has_min_size = |branch: &Branch| branch.row_count >= min_size as f64;
        if branches.iter().all(has_min_size) {
            cuts.push(branches.iter().map(|branch| branch.cells.clone()).collect());
        }
        let pairs = (0..branches.len()).flat_map(|high| (0..high).map(move |low| [low, high]));
        let costs = pairs.map(|pair @ [low, high]| {
            let are_large = has_min_size(&branches[low]) && has_min_size(&branches[high]);
            (are_large, branches[low].compute_merge_cost(&branches[high]), pair)
        });
        let (_, _, [low, high]) = costs
            .min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
            .expect("there are two branches");
        let absorbed = branches.swap_remove(high);
        branches[low].absorb_branch(absorbed);
    }
    Ok(cuts)
}
