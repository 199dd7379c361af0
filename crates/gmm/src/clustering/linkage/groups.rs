//! The moments of each group of rows, and which groups are adjacent.

use std::collections::BTreeSet;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sigtest_core::internal::has_mixed_units;
use sigtest_core::{Data, Error, Result};
use sigtest_numerics::linalg::{as_transposed_view, as_view, multiply_matrices};
use sigtest_numerics::stats::argmax;

use crate::labels::replace_label;

/// Adjacency is estimated from at most this many rows of each group.
const MAX_PROBE_COUNT: usize = 200;
/// A group is adjacent to one that is the second most probable for this fraction of its rows.
const MIN_ADJACENT_FRACTION: f64 = 0.03;

/// Returns whether a test may read the rows of the group with this index.
pub(crate) type GroupFilter<'a> = &'a dyn Fn(usize) -> bool;

/// One group of rows, in the caller's units unless those are mixed.
pub(super) struct Group {
    /// One row in each column, less `mean`.
    pub deviations: DMatrix<f64>,
    pub mean: DVector<f64>,
    pub scatter: DMatrix<f64>,
    /// Shrunk towards the pooled covariance.
    pub covariance: DMatrix<f64>,
    whitener: DMatrix<f64>,
}

impl Group {
    pub fn count_rows(&self) -> usize {
        self.deviations.ncols()
    }

    /// The standard deviation of `normal` · x.
    pub fn compute_sd(&self, normal: &DVector<f64>) -> f64 {
        normal.dot(&(&self.covariance * normal)).sqrt()
    }

    /// −ln √|covariance|.
    pub fn compute_log_concentration(&self) -> f64 {
        self.whitener.diagonal().iter().map(|value| value.ln()).sum()
    }

    /// The log of the rows for each unit of volume at the mean, up to a constant.
    pub fn compute_log_peak_density(&self) -> f64 {
        (self.count_rows() as f64).ln() + self.compute_log_concentration()
    }

    fn compute_log_densities(&self, points: &DMatrix<f64>) -> Vec<f64> {
        let whitened = multiply_matrices(as_view(&self.whitener), as_view(points));
        let centre = &self.whitener * &self.mean;
        let log_peak_density = self.compute_log_peak_density();
        let compute_log_density = |point: &[f64]| {
            log_peak_density
                - 0.5 * point.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        };
        whitened.as_slice().chunks_exact(centre.len()).map(compute_log_density).collect()
    }
}

/// A partition of rows, with the adjacency graph of its groups. The graph is connected.
pub(crate) struct Groups {
    pub(super) groups: Vec<Group>,
    pub(super) pooled_covariance: DMatrix<f64>,
    pub(super) neighbours: Vec<BTreeSet<usize>>,
}

impl Groups {
    /// Summarises the rows of `data` in each of `group_rows`, none of which is empty.
    pub fn new(data: &Data, group_rows: &[Vec<usize>]) -> Result<Self> {
        let data = if has_mixed_units(data) { data.standardise()? } else { data.clone() };
        // One common scale keeps the products of variances in range.
        let scale = data.moments().sds.into_iter().fold(f64::MIN_POSITIVE, f64::max).recip();
        let dimension = data.columns();
        let centre_group = |rows: &Vec<usize>| {
            let values = rows.iter().flat_map(|&row| data.row(row)).map(|value| value * scale);
            let mut deviations = DMatrix::from_iterator(dimension, rows.len(), values);
            let mean = deviations.column_mean();
            deviations.column_iter_mut().for_each(|mut column| column -= &mean);
            let scatter = multiply_matrices(as_view(&deviations), as_transposed_view(&deviations));
            (deviations, mean, scatter)
        };
        let centred: Vec<_> = group_rows.par_iter().map(centre_group).collect();

        let row_count = group_rows.iter().map(Vec::len).sum::<usize>() as f64;
        let mut pooled_covariance = DMatrix::zeros(dimension, dimension);
        centred.iter().for_each(|(_, _, scatter)| pooled_covariance += scatter / row_count);
        let ridge = ((dimension - 1) as f64 / row_count).max(1e-6);
        for column in 0..dimension {
            pooled_covariance[(column, column)] *= 1.0 + ridge;
            pooled_covariance[(column, column)] += 1e-20;
        }
        let build_group = |(deviations, mean, scatter): (DMatrix<f64>, _, DMatrix<f64>)| {
            let covariance = (&scatter + &pooled_covariance * dimension as f64)
                / (deviations.ncols() - 1 + dimension) as f64;
            Ok(Group {
                whitener: compute_whitener(&covariance)?,
                deviations,
                mean,
                scatter,
                covariance,
            })
        };
        let groups = centred.into_iter().map(build_group).collect::<Result<Vec<_>>>()?;
        Ok(Self { neighbours: find_neighbours(&groups), groups, pooled_covariance })
    }

    pub(super) fn count_rows(&self) -> usize {
        self.groups.iter().map(Group::count_rows).sum()
    }

    /// Each pair `[a, b]` of adjacent groups, with `a < b`.
    pub(super) fn list_adjacent_pairs(&self) -> Vec<[usize; 2]> {
        let list_pairs = |(a, others): (usize, &BTreeSet<usize>)| {
            Vec::from_iter(others.range(a..).map(|&b| [a, b]))
        };
        self.neighbours.iter().enumerate().flat_map(list_pairs).collect()
    }
}

/// The inverse of the Cholesky factor of `covariance`.
pub(super) fn compute_whitener(covariance: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    let identity = DMatrix::identity(covariance.nrows(), covariance.nrows());
    (covariance.clone().cholesky())
        .and_then(|cholesky| cholesky.l().solve_lower_triangular(&identity))
        .ok_or(Error::NoConvergence { what: "the factorisation of a cluster's covariance" })
}

/// How close the rows of one group come to another group.
struct Proximity {
    pair: [usize; 2],
    /// The fraction of the rows for which the other group is the most probable alternative.
    fraction: f64,
    max_log_density: f64,
}

fn find_neighbours(groups: &[Group]) -> Vec<BTreeSet<usize>> {
    let measure_group = |source: usize| {
        let group = &groups[source];
        let probe_count = group.count_rows().min(MAX_PROBE_COUNT);
        let probes = DMatrix::from_fn(group.mean.len(), probe_count, |column, probe| {
            group.mean[column]
                + group.deviations[(column, probe * group.count_rows() / probe_count)]
        });
        let others: Vec<usize> = (0..groups.len()).filter(|&other| other != source).collect();
        let log_densities: Vec<Vec<f64>> =
            others.iter().map(|&other| groups[other].compute_log_densities(&probes)).collect();
        let alternatives = Vec::from_fn(probe_count, |probe| {
            argmax(&log_densities.iter().map(|values| values[probe]).collect::<Vec<_>>())
        });
        Vec::from_fn(others.len(), |index| Proximity {
            pair: [source, others[index]],
            fraction: alternatives.iter().filter(|&&other| other == index).count() as f64
                / probe_count as f64,
            max_log_density: log_densities[index].iter().copied().fold(f64::MIN, f64::max),
        })
    };
    let mut proximities: Vec<Proximity> =
        (0..groups.len()).into_par_iter().flat_map_iter(measure_group).collect();
    let is_adjacent = |proximity: &Proximity| proximity.fraction >= MIN_ADJACENT_FRACTION;
    proximities.sort_by(|a, b| {
        is_adjacent(b).cmp(&is_adjacent(a)).then(b.max_log_density.total_cmp(&a.max_log_density))
    });

    // After the adjacent pairs, the closest others are added until the graph is connected.
    let mut neighbours = vec![BTreeSet::new(); groups.len()];
    let mut subgraph_labels: Vec<usize> = (0..groups.len()).collect();
    for proximity in &proximities {
        let [a, b] = proximity.pair;
        let [first_label, second_label] = [subgraph_labels[a], subgraph_labels[b]];
        if is_adjacent(proximity) || first_label != second_label {
            neighbours[a].insert(b);
            neighbours[b].insert(a);
            replace_label(&mut subgraph_labels, second_label, first_label);
        }
    }
    neighbours
}
