//! Sends the rows of a node to its two children.

use gmm::Covariance;
use gmm::internal::fit_mixture_from_labels;
use nalgebra::DMatrix;
use rand::RngExt;
use sigtest_core::internal::{fit_mixture_projection, get_max_mixture_columns};
use sigtest_core::{Data, Monitor, Result, Seed};
use sigtest_numerics::stats::{argsort, group_indices_by_label};

use super::node_test::Split;
use super::partition_search::PartitionKind;

const MAX_ITERATIONS: usize = 100;
/// The mixture is fitted to at most this many rows.
const MAX_FITTED_ROW_COUNT: usize = 4000;

// Children of the routing's seed.
const SUBSAMPLE_STREAM: usize = 0;
const LABEL_STREAM: usize = 1;

/// Returns the indices of the rows of `x` for each child, or `None` if one has under `min_size` rows.
///
/// A cut through clusters that overlap leaves children that are not Gaussian. So after a two-way
/// split, each row goes to a child at random by its membership in a mixture of two. The other kinds
/// of split run through gaps, and are kept.
pub(super) fn route_rows(
    x: &Data,
    split: &Split,
    min_size: usize,
    seed: Seed,
    monitor: &Monitor,
) -> Result<Option<Vec<Vec<usize>>>> {
    let group_rows = |labels: &[usize]| {
        Some(group_indices_by_label(labels, 2))
            .filter(|sides| sides.iter().all(|rows| rows.len() >= min_size))
    };
    if split.kind != PartitionKind::TwoWay {
        return Ok(group_rows(&split.labels));
    }
    // With more columns than the rows can support, an unconstrained mixture would diverge from the
    // tested split. So it is constrained to the metric of the index that detected that split.
    let (points, families): (Data, &[Covariance]) = match &split.direction {
        _ if x.columns() <= get_max_mixture_columns(x.rows()) => (x.clone(), &Covariance::ALL),
        Some(direction) => (
            Data::from_matrix(&DMatrix::from_columns(&[x.to_matrix() * direction]))?,
            &Covariance::ALL,
        ),
        None => (fit_mixture_projection(x)?.apply(x)?, &[Covariance::SharedSpherical]),
    };
    let indices = seed.child(SUBSAMPLE_STREAM).sample(split.rows.len(), MAX_FITTED_ROW_COUNT);
    let (rows, labels): (Vec<usize>, Vec<usize>) =
        indices.into_iter().map(|index| (split.rows[index], split.labels[index])).unzip();
    let mixture = fit_mixture_from_labels(
        &points.select_rows(&rows)?,
        &labels,
        families,
        MAX_ITERATIONS,
        monitor,
    )?;
    let drawn = group_rows(&draw_sides(&mixture.memberships(&points)?, seed.child(LABEL_STREAM)));
    Ok(drawn.or_else(|| group_rows(&split.labels).filter(|_| split.rows.len() == x.rows())))
}

/// Systematic sampling in order of membership. Each row has the probability of its membership, but the
/// children vary much less between seeds than with independent draws.
fn draw_sides(memberships: &Data, seed: Seed) -> Vec<usize> {
    let probabilities: Vec<f64> = memberships.iter_rows().map(|row| row[row.len() - 1]).collect();
    let mut labels = vec![0; probabilities.len()];
    let mut remainder: f64 = seed.stream().random();
    for row in argsort(&probabilities) {
        remainder += probabilities[row];
        labels[row] = remainder as usize;
        remainder = remainder.fract();
    }
    labels
}
