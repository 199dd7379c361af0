//! Joins adjacent groups of rows wherever the density between them has no valley.
//!
//! 1. [`groups`] finds the adjacent pairs.
//! 2. [`tube`] selects the rows around each pair, [`projection`] reduces them to one dimension, and
//!    [`valley_test`] tests them for a valley.
//! 3. Pairs without a valley are linked, closest first. The connected components of the links are the
//!    clusters, which can therefore have any shape.
//! 4. Each separation that is not decisive is tested again without the rows of other clusters.

mod groups;
mod projection;
mod tube;
mod valley_test;

use groups::GroupFilter;
pub(crate) use groups::Groups;
use rayon::prelude::*;
use sigtest_core::{Monitor, Result};
use valley_test::{DECISIVE_LOG_P_VALUE, ValleyTest};

use crate::labels::replace_label;

/// A group stands for its cluster if it holds this fraction of the cluster's rows.
const MIN_DOMINANT_FRACTION: f64 = 2.0 / 3.0;
/// A linked neighbour is uphill if its log density is higher by this much.
const MIN_UPHILL_LOG_RATIO: f64 = 0.4;
/// The most groups on a path towards a peak.
const MAX_PATH_LENGTH: usize = 4;

/// The final test of two adjacent groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contact {
    pub pair: [usize; 2],
    pub log_p_value: f64,
    pub density_ratio: f64,
}

/// The clusters that a set of groups forms.
pub(crate) struct Linkage {
    /// For each group, the index of one group in its cluster.
    pub cluster_ids: Vec<usize>,
    pub contacts: Vec<Contact>,
}

/// A link to `target`, whose log density is higher by `log_ratio`.
#[derive(Clone, Copy)]
struct Link {
    target: usize,
    log_ratio: f64,
}

struct Linker<'a> {
    groups: &'a Groups,
    cluster_ids: Vec<usize>,
    links: Vec<Vec<Link>>,
    log_alpha: f64,
}

impl Groups {
    /// Links the groups at level `alpha`. Those with equal `initial_ids` are joined in any case.
    pub(crate) fn link_groups(
        &self,
        initial_ids: &[usize],
        alpha: f64,
        monitor: &Monitor,
    ) -> Result<Linkage> {
        let test_pair = |pair: [usize; 2]| {
            monitor.check().and_then(|()| Ok((pair, self.test_valley(&pair, &|_| true)?)))
        };
        let mut tests = self
            .list_adjacent_pairs()
            .into_par_iter()
            .map(test_pair)
            .collect::<Result<Vec<_>>>()?;
        // Pairs with some evidence come last, when it is known whether they are parts of larger shapes.
        let log_alpha = alpha.ln();
        let get_evidence = |test: &ValleyTest| {
            Some(-test.get_min_log_p_value()).filter(|&evidence| evidence >= -log_alpha)
        };
        tests.sort_by(|(_, a), (_, b)| {
            let [a, b] = [a, b].map(|test| (get_evidence(test), test.distance));
            a.partial_cmp(&b).expect("p-values and distances are not NaN")
        });

        let links = vec![Vec::new(); initial_ids.len()];
        let mut linker = Linker { groups: self, cluster_ids: initial_ids.into(), links, log_alpha };
        let mut contacts = Vec::with_capacity(tests.len());
        for (pair, test) in tests {
            monitor.check()?;
            let contact = linker.test_contact(pair, &test, &|_| true)?;
            if contact.log_p_value > log_alpha {
                linker.add_link(pair, test.log_peak_ratio);
            }
            contacts.push(contact);
        }
        for contact in &mut contacts {
            monitor.check()?;
            linker.confirm_separation(contact)?;
        }
        Ok(Linkage { cluster_ids: linker.cluster_ids, contacts })
    }
}

impl Linker<'_> {
    /// Tests whether linking `pair` would join two clusters across a valley.
    ///
    /// A group that lies in a valley has no valley towards either side. So the denser groups behind
    /// each member of `pair` are tested against each other too.
    fn test_contact(
        &self,
        pair: [usize; 2],
        test: &ValleyTest,
        is_visible: GroupFilter,
    ) -> Result<Contact> {
        let mut contact = Contact {
            pair,
            log_p_value: self.select_log_p_value(pair, test),
            density_ratio: test.density_ratio,
        };
        if self.cluster_ids[pair[0]] == self.cluster_ids[pair[1]] {
            return Ok(contact);
        }
        let [first_path, second_path] = pair.map(|group| self.find_uphill_path(group));
        let path_pair_count = first_path.len() * second_path.len();
        for index in 1..path_pair_count {
            if contact.log_p_value <= self.log_alpha {
                break;
            }
            let [first_step, second_step] = [index / second_path.len(), index % second_path.len()];
            let ends = [first_path[first_step], second_path[second_step]];
            let enclosed =
                [&ends[..], &first_path[..first_step], &second_path[..second_step]].concat();
            let test = self.groups.test_valley(&enclosed, is_visible)?;
            let log_p_value = self.select_log_p_value(ends, &test) + (path_pair_count as f64).ln();
            if log_p_value < contact.log_p_value {
                contact = Contact { pair, log_p_value, density_ratio: test.density_ratio };
            }
        }
        Ok(contact)
    }

    /// Links the groups of `contact` unless their valley remains without the rows of third clusters.
    /// Such rows, in the tube beyond one group, add a peak that does not belong to it.
    fn confirm_separation(&mut self, contact: &mut Contact) -> Result<()> {
        let ids = contact.pair.map(|group| self.cluster_ids[group]);
        let is_visible = |group: usize| ids.contains(&self.cluster_ids[group]);
        let mut neighbours = contact.pair.iter().flat_map(|&group| &self.groups.neighbours[group]);
        if ids[0] == ids[1]
            || contact.log_p_value <= DECISIVE_LOG_P_VALUE
            || neighbours.all(|&group| is_visible(group))
        {
            return Ok(());
        }
        let test = self.groups.test_valley(&contact.pair, &is_visible)?;
        let repeated = self.test_contact(contact.pair, &test, &is_visible)?;
        if repeated.log_p_value > self.log_alpha {
            *contact = repeated;
            self.add_link(contact.pair, test.log_peak_ratio);
        }
        Ok(())
    }

    fn select_log_p_value(&self, pair: [usize; 2], test: &ValleyTest) -> f64 {
        let is_dominant = |group: usize| {
            let members = self.groups.groups.iter().zip(&self.cluster_ids);
            let cluster_size: usize = members
                .filter(|(_, id)| **id == self.cluster_ids[group])
                .map(|(member, _)| member.count_rows())
                .sum();
            self.groups.groups[group].count_rows() as f64
                >= MIN_DOMINANT_FRACTION * cluster_size as f64
        };
        if pair.into_iter().all(is_dominant) {
            test.get_min_log_p_value()
        } else {
            test.scan_log_p_value
        }
    }

    /// `start`, followed by the steepest ascent along the links.
    fn find_uphill_path(&self, start: usize) -> Vec<usize> {
        let mut path = vec![start];
        while path.len() < MAX_PATH_LENGTH
            && let Some(link) = self.links[path[path.len() - 1]]
                .iter()
                .filter(|link| {
                    link.log_ratio > MIN_UPHILL_LOG_RATIO && !path.contains(&link.target)
                })
                .max_by(|a, b| a.log_ratio.total_cmp(&b.log_ratio))
        {
            path.push(link.target);
        }
        path
    }

    fn add_link(&mut self, [a, b]: [usize; 2], log_peak_ratio: f64) {
        for (source, target, profile_ratio) in [(a, b, log_peak_ratio), (b, a, -log_peak_ratio)] {
            // A halo and its core have the same profile, and differ only in their full densities.
            let [from, to] =
                [source, target].map(|group| self.groups.groups[group].compute_log_peak_density());
            let log_ratio = (to - from).clamp(profile_ratio, profile_ratio + 1.0);
            self.links[source].push(Link { target, log_ratio });
        }
        let [kept_id, replaced_id] = [self.cluster_ids[a], self.cluster_ids[b]];
        replace_label(&mut self.cluster_ids, replaced_id, kept_id);
    }
}
