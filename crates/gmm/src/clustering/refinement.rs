//! Refines the leaves of a significance tree into the components of one mixture.
//!
//! A greedy split near the root can cut through a Gaussian. The leaves therefore only initialise EM,
//! and neighbouring components that neither a valley nor the tree's test tells apart are merged.

use std::collections::HashSet;

use rayon::prelude::*;
use sigtest_core::internal::clone_without_listener;
use sigtest_core::{Data, Error, Monitor, Result, Seed};
use sigtest_numerics::stats::group_indices_by_label;

use super::linkage::Groups;
use crate::em::Em;
use crate::labels::renumber_labels;
use crate::mixture::Mixture;
use crate::model::Covariance;
use crate::selection::Select;

const EM_TOLERANCE: f64 = 1e-5;
/// Longer runs raise the likelihood by turning small components into halos that span several clusters.
const REFINEMENT_ITERATIONS: usize = 8;
/// The families are compared after this many iterations, and only the best one continues.
const FAMILY_SELECTION_ITERATIONS: usize = 6;
/// The most rounds of merging and splitting.
const MAX_ROUND_COUNT: usize = 5;

// Children of a round's seed.
const GAP_STREAM: usize = 0;
const MERGE_STREAM: usize = 1;

/// Returns whether the rows at some indices hold more than one component.
pub type RowTest<'a> = dyn Fn(&[usize], Seed) -> Result<bool> + Sync + 'a;

/// Returns the side, 0 or 1, of the rows at some indices if a gap divides them.
pub type GapSearch<'a> = dyn Fn(&[usize], Seed) -> Result<Option<Vec<usize>>> + Sync + 'a;

/// Runs at most `max_iterations` of EM from `labels`, which use every value below their maximum, in
/// the one of `families` that BIC prefers.
///
/// # Errors
/// If no family can be fitted.
pub fn fit_mixture_from_labels(
    data: &Data,
    labels: &[usize],
    families: &[Covariance],
    max_iterations: usize,
    monitor: &Monitor,
) -> Result<Mixture> {
    let component_count = labels.iter().max().map_or(1, |max_label| max_label + 1);
    let monitor = &clone_without_listener(monitor);
    let em = Em::new(component_count).tolerance(EM_TOLERANCE).monitor(monitor);
    let initial_iterations = max_iterations.min(FAMILY_SELECTION_ITERATIONS);
    let select = Select::new(component_count..=component_count)
        .families(families)
        .em(em.clone().start_from_labels(labels).max_iterations(initial_iterations));
    let initial = select.without_screening().monitor(monitor).fit(data)?.best;
    if initial.converged || max_iterations == initial_iterations {
        return Ok(initial.mixture);
    }
    let em = em.covariance(initial.mixture.family()).start_from(&initial.mixture);
    match em.max_iterations(max_iterations - initial_iterations).fit(data) {
        Ok(fit) if !fit.collapsed => Ok(fit.mixture),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        _ => Ok(initial.mixture),
    }
}

/// The settings of one refinement.
pub(super) struct Refiner<'a> {
    pub data: &'a Data,
    pub families: &'a [Covariance],
    pub test_rows: &'a RowTest<'a>,
    pub find_gap: Option<&'a GapSearch<'a>>,
    pub alpha: f64,
    pub min_cluster_size: usize,
    pub seed: Seed,
    pub monitor: &'a Monitor,
}

/// A mixture, and the rows for which each of its components is the most probable.
pub(super) struct Components {
    pub mixture: Mixture,
    /// Each has at least the minimum cluster size, unless there is only one.
    pub rows: Vec<Vec<usize>>,
    /// The rows that had a component of their own, below the minimum size, and lie outside the rest.
    pub outlier_rows: Vec<usize>,
}

impl Components {
    /// Gives each row of `data` to its most probable component, except the sorted `outlier_rows`.
    pub fn assign_rows(mixture: Mixture, data: &Data, outlier_rows: Vec<usize>) -> Result<Self> {
        let mut rows = group_indices_by_label(&mixture.labels(data)?, mixture.components());
        rows.iter_mut()
            .for_each(|rows| rows.retain(|row| outlier_rows.binary_search(row).is_err()));
        Ok(Self { mixture, rows, outlier_rows })
    }
}

impl Refiner<'_> {
    /// Refines the leaves in `labels`. `distinct_pairs` are the pairs of leaves that need no test.
    pub fn refine_leaves(
        &self,
        mut labels: Vec<usize>,
        mut distinct_pairs: HashSet<[usize; 2]>,
    ) -> Result<Components> {
        // An ID names a component until it is merged, so that no pair is tested twice.
        let mut ids: Vec<usize> = (0..=labels.iter().copied().max().unwrap_or(0)).collect();
        let mut next_ids = ids.len()..;
        for round in 0.. {
            let mixture = fit_mixture_from_labels(
                self.data,
                &labels,
                self.families,
                REFINEMENT_ITERATIONS,
                self.monitor,
            )?;
            let initial_count = ids.len();
            let components = self.remove_small_components(mixture, &mut ids)?;
            if round == MAX_ROUND_COUNT || initial_count == 1 {
                return Ok(components);
            }
            let seed = self.seed.child(round);
            let gaps = self.find_gaps(&components, seed.child(GAP_STREAM))?;
            let mut pairs = self.find_pairs_to_merge(
                &components,
                &ids,
                &mut distinct_pairs,
                seed.child(MERGE_STREAM),
            )?;
            pairs.retain(|pair| pair.iter().all(|&component| gaps[component].is_none()));
            if pairs.is_empty() && gaps.iter().all(Option::is_none) {
                return Ok(components);
            }

            let mut targets: Vec<usize> = (0..ids.len()).collect();
            for ([kept, merged], id) in pairs.into_iter().zip(&mut next_ids) {
                targets[merged] = kept;
                ids[kept] = id;
            }
            labels = components
                .mixture
                .labels(self.data)?
                .into_iter()
                .map(|component| targets[component])
                .collect();
            for (component, sides) in
                gaps.into_iter().enumerate().filter_map(|(index, sides)| Some((index, sides?)))
            {
                let moved_rows =
                    components.rows[component].iter().zip(sides).filter(|(_, side)| *side == 1);
                moved_rows.for_each(|(&row, _)| labels[row] = ids.len());
                let [first_id, second_id] =
                    [(); 2].map(|()| next_ids.next().expect("the range is unbounded"));
                ids[component] = first_id;
                ids.push(second_id);
                distinct_pairs.insert([first_id, second_id]);
            }
            ids =
                renumber_labels(&mut labels).into_iter().map(|component| ids[component]).collect();
        }
        unreachable!("the last round returns")
    }

    /// For each component, the sides of its rows if a gap divides them.
    fn find_gaps(&self, components: &Components, seed: Seed) -> Result<Vec<Option<Vec<usize>>>> {
        let search_component = |(index, rows): (usize, &Vec<usize>)| {
            self.find_gap.map_or(Ok(None), |find_gap| find_gap(rows, seed.child(index)))
        };
        components.rows.par_iter().enumerate().map(search_component).collect()
    }

    fn remove_small_components(
        &self,
        mixture: Mixture,
        ids: &mut Vec<usize>,
    ) -> Result<Components> {
        let rows = group_indices_by_label(&mixture.labels(self.data)?, mixture.components());
        let max_size = rows.iter().map(Vec::len).max().unwrap_or(0);
        let (retained, removed): (Vec<usize>, Vec<usize>) = (0..rows.len())
            .partition(|&component| rows[component].len() >= self.min_cluster_size.min(max_size));
        if removed.is_empty() {
            return Ok(Components { mixture, rows, outlier_rows: Vec::new() });
        }
        *ids = retained.iter().map(|&component| ids[component]).collect();
        let mixture = mixture.retain_components(&retained);
        let log_densities = mixture.log_density(self.data)?;
        let retained_rows = retained.iter().flat_map(|&component| &rows[component]);
        let min_log_density = retained_rows.map(|&row| log_densities[row]).fold(f64::MAX, f64::min);
        let mut outlier_rows: Vec<usize> =
            removed.iter().flat_map(|&component| &rows[component]).copied().collect();
        outlier_rows.retain(|&row| log_densities[row] < min_log_density);
        outlier_rows.sort_unstable();
        Components::assign_rows(mixture, self.data, outlier_rows)
    }

    /// Tests each component against its nearest neighbour, and returns disjoint pairs that are not
    /// distinct.
    fn find_pairs_to_merge(
        &self,
        components: &Components,
        ids: &[usize],
        distinct_pairs: &mut HashSet<[usize; 2]>,
        seed: Seed,
    ) -> Result<Vec<[usize; 2]>> {
        let mut pairs = components.mixture.sort_pairs_by_distance()?;
        let mut paired = HashSet::new();
        // `|` does not short-circuit, so both components are inserted.
        pairs.retain(|&[a, b]| {
            (paired.insert(a) | paired.insert(b)) && !distinct_pairs.contains(&[ids[a], ids[b]])
        });
        if pairs.is_empty() {
            return Ok(pairs);
        }
        let groups = Groups::new(self.data, &components.rows)?;
        // Rows drawn by their memberships have the distribution of their component, with no cut edge.
        let drawn_rows = group_indices_by_label(
            &components.mixture.draw_labels(self.data, seed.get())?,
            ids.len(),
        );
        let test_pair = |&[a, b]: &[usize; 2]| {
            if groups.test_valley(&[a, b], &|_| true)?.get_min_log_p_value() <= self.alpha.ln() {
                return Ok(true);
            }
            match (self.test_rows)(
                &[&drawn_rows[a][..], &drawn_rows[b]].concat(),
                seed.child(a).child(b),
            ) {
                Err(Error::Empty { .. } | Error::TooFewRows { .. } | Error::NoSpread) => Ok(false),
                result => result,
            }
        };
        let outcomes = pairs.par_iter().map(test_pair).collect::<Result<Vec<bool>>>()?;
        let mut merged_pairs: Vec<[usize; 2]> = Vec::new();
        for (pair, is_distinct) in pairs.into_iter().zip(outcomes) {
            if is_distinct {
                distinct_pairs.insert(pair.map(|component| ids[component]));
            } else if !merged_pairs.as_flattened().iter().any(|component| pair.contains(component))
            {
                merged_pairs.push(pair);
            }
        }
        Ok(merged_pairs)
    }
}
