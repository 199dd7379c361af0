//! The verdict on a pair of adjacent clusters.

use std::collections::BTreeMap;
use std::fmt;

use super::linkage::Contact;

/// What became of two adjacent clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum PairVerdict {
    /// A significant valley lies between them.
    Separated,
    /// No significant valley lies between them, so they were joined.
    Joined,
    /// A valley lies between them, but a chain of other clusters joins them.
    JoinedIndirectly,
    /// One has too few rows to count as a cluster, and was joined to this nearest one.
    TooSmall,
}

impl fmt::Display for PairVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Separated => "separated",
            Self::Joined => "joined: no valley",
            Self::JoinedIndirectly => "joined through others",
            Self::TooSmall => "joined: too few rows",
        })
    }
}

/// The test for a valley in the density between two adjacent clusters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct PairTest {
    /// The two clusters, in increasing order: the caller's labels after a `merge`, and otherwise
    /// those of [`Clustering::labels`](crate::Clustering::labels).
    pub labels: [usize; 2],
    /// The p-value of the null hypothesis that no valley lies between them, where they are least
    /// separated. It is approximate, and allows for the number of pairs.
    pub p_value: f64,
    /// The density in the valley as a fraction of that at the lower peak: 0 for an empty gap, and 1
    /// for no valley.
    pub density_ratio: f64,
    /// The outcome.
    pub verdict: PairVerdict,
}

impl PairTest {
    pub(crate) fn from_contact(contact: &Contact, verdict: PairVerdict) -> Self {
        let p_value = contact.log_p_value.exp().max(f64::MIN_POSITIVE);
        Self { labels: contact.pair, p_value, density_ratio: contact.density_ratio, verdict }
    }
}

/// The contact with the largest p-value between each two distinct `labels` of the groups, as a
/// contact between those labels.
pub(crate) fn find_weakest_contacts(
    contacts: &[Contact],
    labels: &[usize],
) -> BTreeMap<[usize; 2], Contact> {
    let mut weakest = BTreeMap::new();
    for contact in contacts {
        let mut pair = contact.pair.map(|group| labels[group]);
        pair.sort_unstable();
        if pair[0] != pair[1]
            && weakest
                .get(&pair)
                .is_none_or(|other: &Contact| contact.log_p_value > other.log_p_value)
        {
            weakest.insert(pair, Contact { pair, ..*contact });
        }
    }
    weakest
}
