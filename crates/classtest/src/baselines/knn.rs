//! The k-nearest-neighbour two-sample test of Schilling (1986) and Henze (1988).

use sigtest_core::internal::{DEFAULT_ALPHA, build_test_report, require_unweighted, start_task};
use sigtest_core::report::Report;
use sigtest_core::{
    Data, Draws, Error, Evidence, Monitor, MonteCarlo, Resampling, Result, Seed, check, choose,
    impl_test_result,
};
use sigtest_numerics::knn::find_nearest_neighbours;

use crate::Sizes;
use crate::held_out::result::{DETECTED_MESSAGE, NOT_DETECTED_MESSAGE};
use crate::samples::validate_sample_pair;

const ROW_ORDER_STREAM: usize = 0;
const NULL_DRAW_STREAM: usize = 1;

const MAX_NEIGHBOUR_COUNT: usize = 200;
const MAX_POOLED_ROW_COUNT: usize = 300_000;

/// The nearest-neighbour test: the fraction of each row's neighbours that are in the same sample.
///
/// Columns are standardised over both samples. The neighbours are computed once, and the labels
/// are permuted.
///
/// **Null hypothesis:** both samples have one distribution; the test is exact for independent rows.
/// **A rejection means** that the distributions differ. It is a baseline, with little power against a
/// weak signal.
///
/// ```
/// use classtest::{Mixture, Neighbours};
///
/// let background = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?.sample(200, 1)?;
/// let experimental = Mixture::spherical(&[1.0], &[[2.0, 0.0]], 1.0)?.sample(200, 2)?;
/// assert!(Neighbours::new().test(&background, &experimental)?.rejects(0.01)?);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "kNN", alias = "Neighbors", alias = "Schilling", alias = "Henze")]
pub struct Neighbours {
    neighbour_count: usize,
    draws: Draws,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Neighbours {
    fn default() -> Self {
        Self {
            neighbour_count: 10,
            draws: Draws::UpTo(999),
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }
}

impl Neighbours {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of neighbours of each row (default 10, at most 200).
    #[doc(alias = "n_neighbors")]
    pub fn neighbours(self, neighbour_count: usize) -> Self {
        Self { neighbour_count, ..self }
    }

    /// Makes exactly `draw_count` permutations (default: up to 999).
    #[doc(alias = "n_resamples", alias = "n_permutations")]
    pub fn simulations(self, draw_count: usize) -> Self {
        Self { draws: Draws::Exactly(draw_count), ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs the test. Above about ten columns, its cost is quadratic in the number of rows.
    ///
    /// # Errors
    /// If the columns differ, a sample has weights, or the total number of rows is at most the number
    /// of neighbours or above 300,000.
    pub fn test(&self, background: &Data, experimental: &Data) -> Result<NeighboursTest> {
        require_unweighted(background, "the nearest-neighbour test")?;
        self.draws.check()?;
        let pooled_count = background.rows() + experimental.rows();
        self.check_counts(pooled_count)?;
        let (experimental, sizes) = validate_sample_pair(background, experimental, 2)?;

        // Ties in distance are broken by row index, which must be independent of the labels.
        let permutation = self.seed.child(ROW_ORDER_STREAM).permutation(pooled_count);
        let pooled = background.stack(&experimental)?.select_rows(&permutation)?.standardise()?;
        let task = start_task(&self.monitor, "rows", pooled.rows());
        let neighbours = find_nearest_neighbours(
            pooled.values(),
            pooled.columns(),
            self.neighbour_count,
            |row_count| task.advance(row_count),
        )?;

        let labels: Vec<bool> = permutation.iter().map(|&row| row >= background.rows()).collect();
        let observed = self.compute_same_label_fraction(&neighbours, &labels);
        let monte_carlo = MonteCarlo {
            resampling: Resampling::Permutation,
            draws: self.draws,
            seed: self.seed.child(NULL_DRAW_STREAM),
            monitor: &self.monitor,
        };
        let evidence = monte_carlo.single(observed, |seed| {
            let labels: Vec<bool> =
                choose(pooled_count, experimental.rows(), seed.stream()).collect();
            Ok(self.compute_same_label_fraction(&neighbours, &labels))
        })?;
        Ok(NeighboursTest { evidence, sizes })
    }

    fn check_counts(&self, pooled_count: usize) -> Result<()> {
        check::count("`Neighbours::neighbours`", self.neighbour_count, MAX_NEIGHBOUR_COUNT)?;
        check::size(
            "the number of rows in `background` and `experimental`",
            pooled_count as f64,
            MAX_POOLED_ROW_COUNT as f64,
            "use `Search`, or test a subsample",
        )?;
        if pooled_count <= self.neighbour_count {
            return Err(Error::TooFewRows {
                what: "`Neighbours::neighbours`",
                needed: self.neighbour_count + 1,
                found: pooled_count,
                remedy: "lower `neighbours` or add rows",
            });
        }
        Ok(())
    }

    /// Returns the fraction of (row, neighbour) pairs whose `labels` are equal.
    fn compute_same_label_fraction(&self, neighbours: &[u32], labels: &[bool]) -> f64 {
        let count_matches = |(&label, row_neighbours): (&bool, &[u32])| {
            row_neighbours.iter().filter(|&&neighbour| labels[neighbour as usize] == label).count()
        };
        let match_count: usize = labels
            .iter()
            .zip(neighbours.chunks_exact(self.neighbour_count))
            .map(count_matches)
            .sum();
        match_count as f64 / neighbours.len() as f64
    }
}

/// The result of [`Neighbours`]. Its p-value is in the [`Evidence`] that it dereferences to.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::NeighboursTestRecord",
        from = "crate::format_v1::NeighboursTestRecord"
    )
)]
pub struct NeighboursTest {
    pub(crate) evidence: Evidence,
    pub(crate) sizes: Sizes,
}

impl NeighboursTest {
    /// The sizes of the samples.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The conclusion and the sizes.
    pub fn report(&self) -> Report {
        build_test_report(
            &self.evidence,
            "Nearest-neighbour test",
            DEFAULT_ALPHA,
            DETECTED_MESSAGE,
            NOT_DETECTED_MESSAGE,
        )
        .say_each(self.sizes.format_notes())
    }
}

impl_test_result!(NeighboursTest);
