//! Reproducible random number streams for parallel work.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

/// The random number generator of every method.
///
/// `rand` guarantees equal output only across its patch releases, so the results for a seed can change
/// when `sigtest` moves to a new version of `rand` or `rand_distr`.
pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// The child index that is reserved for a node's generator.
const GENERATOR_STREAM: usize = usize::MAX;

/// A node in a tree of independent random streams.
///
/// Each unit of work takes the child with its index, so results do not depend on which thread
/// runs it, or when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seed(u64);

impl Seed {
    /// The root of a tree.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The seed for the unit of work with this index.
    pub fn child(self, index: usize) -> Self {
        let parent_hash = Stream::seed_from_u64(!self.0).next_u64();
        Self(Stream::seed_from_u64(parent_hash ^ index as u64).next_u64())
    }

    /// The number to pass to another method's `seed`.
    pub fn get(self) -> u64 {
        self.0
    }

    /// This node's random number generator. It differs from a generator that a user seeds with the same
    /// number, so simulated data are independent of the draws that test them.
    #[doc(alias = "rng")]
    pub fn stream(self) -> Stream {
        Stream::seed_from_u64(self.child(GENERATOR_STREAM).0)
    }

    /// `0..item_count` in random order.
    pub fn permutation(self, item_count: usize) -> Vec<usize> {
        let mut indices: Vec<usize> = (0..item_count).collect();
        indices.shuffle(&mut self.stream());
        indices
    }

    /// `sample_size` draws from `0..item_count` with replacement; none if `item_count` is 0.
    #[doc(alias = "bootstrap")]
    pub fn resample(self, item_count: usize, sample_size: usize) -> Vec<usize> {
        if item_count == 0 {
            return Vec::new();
        }
        let mut rng = self.stream();
        Vec::from_fn(sample_size, |_| rng.random_range(0..item_count))
    }

    /// A random subset of `0..item_count` of size `sample_size`, and its complement, both sorted.
    pub fn split(self, item_count: usize, sample_size: usize) -> [Vec<usize>; 2] {
        let mut subsets = [Vec::new(), Vec::new()];
        for (index, is_selected) in choose(item_count, sample_size, self.stream()).enumerate() {
            subsets[usize::from(!is_selected)].push(index);
        }
        subsets
    }

    /// A sorted random subset of `0..item_count` of size `min(sample_size, item_count)`.
    pub fn sample(self, item_count: usize, sample_size: usize) -> Vec<usize> {
        choose(item_count, sample_size, self.stream())
            .enumerate()
            .filter_map(|(index, is_selected)| is_selected.then_some(index))
            .collect()
    }
}

/// For each of `item_count` items, whether it is in a uniformly random subset of size `sample_size`.
///
/// This is selection sampling (Knuth's Algorithm S): one pass without branches or allocation. Every
/// permutation test assigns its labels with it.
#[inline]
pub fn choose(
    item_count: usize,
    sample_size: usize,
    mut rng: Stream,
) -> impl Iterator<Item = bool> {
    let mut remaining_count = sample_size as u64;
    (0..item_count).map(move |index| {
        let draw = ((u128::from(rng.next_u64()) * (item_count - index) as u128) >> 64) as u64;
        let is_selected = draw < remaining_count;
        remaining_count -= u64::from(is_selected);
        is_selected
    })
}

#[cfg(test)]
mod tests {
    use rand::distr::{Distribution, StandardUniform, weighted::WeightedIndex};
    use rand_distr::{ChiSquared, Exp1, StandardNormal, weighted::WeightedAliasIndex};

    use super::*;

    const SEED: Seed = Seed(7);

    fn draw_values<T, const N: usize>(mut draw: impl FnMut(&mut Stream) -> T) -> [T; N] {
        let mut rng = SEED.stream();
        std::array::from_fn(|_| draw(&mut rng))
    }

    /// The tolerance allows for the platform's `exp` and `ln`.
    #[track_caller]
    fn assert_draws(distribution: impl Distribution<f64>, expected: [f64; 3]) {
        let actual: [f64; 3] = draw_values(|rng| distribution.sample(rng));
        let is_close =
            actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-12);
        assert!(is_close, "expected {expected:?}, got {actual:?}");
    }

    /// A failure after a dependency update means that seeded results change, which the changelog must say.
    #[test]
    fn draws_of_each_distribution_are_pinned() {
        let weights = vec![1.0, 2.0, 3.0, 4.0];
        let cumulative = WeightedIndex::new(&weights).unwrap();
        let alias = WeightedAliasIndex::new(weights).unwrap();
        assert_eq!(SEED.child(3).get(), 5342717504754556312);
        assert_eq!(
            draw_values::<_, 2>(|rng| rng.next_u64()),
            [11976292532754825698, 616340029444681047]
        );
        assert_eq!(SEED.permutation(8), [3, 2, 6, 0, 5, 4, 1, 7]);
        assert_eq!(SEED.resample(100, 6), [64, 3, 52, 6, 77, 62]);
        assert_eq!(SEED.sample(20, 5), [1, 3, 12, 18, 19]);
        assert_eq!(draw_values::<_, 6>(|rng| rng.random_range(0..100u32)), [64, 3, 52, 6, 77, 62]);
        assert_eq!(
            draw_values::<_, 12>(|rng| u8::from(rng.random::<bool>())),
            [1, 0, 1, 0, 1, 1, 1, 1, 1, 1, 0, 1]
        );
        assert_eq!(
            draw_values::<_, 12>(|rng| u8::from(rng.random_bool(0.3))),
            [0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]
        );
        assert_eq!(
            draw_values::<_, 12>(|rng| cumulative.sample(rng)),
            [3, 0, 2, 0, 3, 3, 3, 3, 3, 3, 2, 3]
        );
        assert_eq!(
            draw_values::<_, 12>(|rng| alias.sample(rng)),
            [2, 2, 3, 2, 2, 1, 3, 3, 2, 1, 3, 3]
        );
        assert_draws(
            StandardUniform,
            [0.6492361191167353, 0.033411859945685074, 0.5245439214094778],
        );
        assert_draws(
            StandardNormal,
            [0.2399505229268736, -1.7079831387679278, 0.04047352570519865],
        );
        assert_draws(Exp1, [0.3708873755638493, 0.07537160212990367, 0.31225500837456144]);
        assert_draws(
            ChiSquared::new(1.0).unwrap(),
            [0.057576253452880095, 2.917206402315543, 0.0016381062830093762],
        );
        assert_draws(
            ChiSquared::new(2.0).unwrap(),
            [0.7417747511276986, 0.15074320425980733, 0.6245100167491229],
        );
        assert_draws(
            ChiSquared::new(9.0).unwrap(),
            [9.351812755417688, 8.499660286911562, 11.05560089759586],
        );
    }

    #[test]
    fn every_subset_is_equally_likely() {
        let mut subset_counts = std::collections::HashMap::new();
        for index in 0..20_000 {
            *subset_counts.entry(Seed::new(0).child(index).sample(5, 2)).or_insert(0) += 1;
        }
        assert_eq!(subset_counts.len(), 10);
        assert!(
            subset_counts.values().all(|count| (1800..2200).contains(count)),
            "{subset_counts:?}"
        );
    }
}
