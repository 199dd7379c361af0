//! The combined permutation test.
//!
//! The modules are layered, and each imports only from earlier layers: `background` (fitting and
//! morphing) and `preparation`, `sample` (the pooled rows and their permutations), `model` (scoring),
//! `statistic` (testing and fitting), `member`, and then calibration, results, `run` and `limit`.

mod background;
mod calibration;
mod cross_fit;
#[cfg(feature = "serde")]
mod format_v1;
mod limit;
mod member;
mod model;
mod preparation;
mod result;
mod run;
mod sample;
mod sensitivity;
mod statistic;
mod streams;

use std::sync::Arc;

pub use background::count::CountTest;
pub use background::summary::FittedNuisance;
use background::{BackgroundModel, ExpectedCount, Nuisance};
pub use limit::UpperLimit;
pub use member::Member;
pub use result::{MemberStanding, SearchTest, build_search_report};
pub use run::SearchRun;
use sigtest_core::internal::DEFAULT_CONFIDENCE_LEVEL;
use sigtest_core::{Column, Data, Draws, Monitor, Result, Seed};

use crate::Classifier;

/// The minimum number of rows in each sample.
const MIN_ROW_COUNT: usize = 4;

/// The recommended test: several classifiers on all rows, calibrated together by permutation.
///
/// Each [`Member`] tests for one kind of difference. Their standardised statistics are combined into a sum
/// of squares, which is ranked among the same permutations, so adding members does not affect validity.
/// Members use only the ranks within each column, so units, skewness, ties and sentinel values such as
/// −999 need no preprocessing, and there is nothing to tune.
///
/// **Null hypothesis:** both samples have the same distribution. The test is exact when the rows are
/// exchangeable. With unequal weights, which may be negative, the labels are permuted with odds that
/// follow the weights. That uses all rows, and is approximate because each row's weight in the other
/// sample is imputed.
///
/// **A rejection means** that the samples differ. A mismodelled background causes a rejection just as a
/// signal does: describe its uncertainty with [`add_nuisance`](Self::add_nuisance) or
/// [`variations`](Self::variations).
///
/// Before testing, columns that only number the rows are left out, copied rows are merged, and values
/// that differ only by single-precision rounding are tied.
///
/// ```
/// use classtest::{Data, Mixture, Search};
///
/// let gaussian = Mixture::spherical(&[1.0], &[[0.0; 4]], 1.0)?;
/// let signal = Mixture::spherical(&[1.0], &[[1.0, -1.0, 0.5, 0.0]], 0.01)?.sample(100, 3)?;
/// let experimental = gaussian.sample(1900, 2)?.stack(&signal)?;
///
/// let test = Search::new().test(&gaussian.sample(2000, 1)?, &experimental)?;
/// assert!(test.rejects(0.01)?);
/// let events = test.scores().most_signal_like(50);
/// assert!(events.iter().filter(|event| event.row >= 1900).count() > 25);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("two_sample_test", "permutation_test", "anomaly_detection", "c2st"))]
#[must_use]
pub struct Search {
    members: Vec<Member>,
    draws: Option<Draws>,
    model: BackgroundModel,
    limit_confidence_level: f64,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            members: Member::DEFAULT.into(),
            draws: None,
            model: BackgroundModel::default(),
            limit_confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
    }
}

impl Search {
    /// Creates the default search.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs only these members.
    pub fn members(self, members: impl IntoIterator<Item = Member>) -> Self {
        Self { members: members.into_iter().collect(), ..self }
    }

    /// Adds a user-defined classifier, as [`Member::Own`].
    pub fn classifier(mut self, name: &str, classifier: impl Classifier + 'static) -> Self {
        self.members.push(Member::Own { name: name.into(), classifier: Arc::new(classifier) });
        self
    }

    /// Draws permutations until the stopping rule is met, up to `max_permutation_count`. A p-value of
    /// 5σ requires 3.5 million.
    ///
    /// The default is 9,999 up to 25,000 rows in total, and falls to 999 above 125,000 rows.
    pub fn budget(self, max_permutation_count: usize) -> Self {
        Self { draws: Some(Draws::UpTo(max_permutation_count)), ..self }
    }

    /// Draws exactly `permutation_count` permutations.
    #[doc(alias("n_resamples", "n_permutations"))]
    pub fn simulations(self, permutation_count: usize) -> Self {
        Self { draws: Some(Draws::Exactly(permutation_count)), ..self }
    }

    /// Also tests against each of `backgrounds`, and against the best fit between them and the nominal
    /// background, and reports the largest p-value. They may be independent samples, or the same
    /// events with other values or weights. The result is valid if the truth is any one of them or
    /// lies between them.
    #[doc(alias = "systematics")]
    pub fn variations(mut self, backgrounds: &[Data]) -> Self {
        self.model.variations = backgrounds.into();
        self
    }

    /// Adds a nuisance parameter with a standard normal constraint. `down` and `up` are the background
    /// at −1 and +1 standard deviation: either the same events in the same order with other values or
    /// weights, or independent samples. For a one-sided uncertainty, pass the background as `down`.
    ///
    /// All parameters are fitted to the experimental sample, and the search runs against the background
    /// morphed to their values. That is approximate, and slightly conservative. A signal that looks
    /// like a change of a parameter is absorbed: see [`SearchTest::get_nuisances`].
    ///
    /// ```
    /// use classtest::{Mixture, Search};
    ///
    /// let sample = |mean, seed| Mixture::spherical(&[1.0], &[[mean, 0.0]], 1.0)?.sample(1000, seed);
    /// let search = Search::new().add_nuisance("shift", &sample(-1.0, 1)?, &sample(1.0, 1)?);
    /// let test = search.test(&sample(0.0, 1)?, &sample(0.5, 2)?)?;
    /// assert!((test.get_nuisances()[0].value - 0.5).abs() < 0.2);
    /// assert!(!test.rejects(0.001)?);
    /// # Ok::<(), classtest::Error>(())
    /// ```
    #[doc(alias("systematics", "morphing", "profile"))]
    pub fn add_nuisance(mut self, name: &str, down: &Data, up: &Data) -> Self {
        self.model
            .nuisances
            .push(Nuisance { name: name.into(), samples: [down.clone(), up.clone()] });
        self
    }

    /// Also tests the number of experimental rows (or the sum of their weights) against a Poisson
    /// distribution with the mean `count`, as the member "count". `relative_uncertainty` is the
    /// standard deviation of that mean as a fraction of it. Without this, only the shape is tested.
    ///
    /// A variation of the same events scales `count` by its relative total weight. An independent
    /// sample does not, so include its effect on the rate in `relative_uncertainty`.
    #[doc(alias("yield", "normalisation", "extended_likelihood"))]
    pub fn set_expected_count(mut self, count: f64, relative_uncertainty: f64) -> Self {
        self.model.expected_count = Some(ExpectedCount { count, relative_uncertainty });
        self
    }

    /// Treats the background as sidebands: rows on both sides of the experimental sample in `column`.
    /// The other columns may vary smoothly along it. Their linear drift is removed, the sidebands are
    /// interpolated quadratically into the window, and `column` itself is not tested.
    #[doc(alias("sidebands", "CWoLa"))]
    pub fn condition_on_column(mut self, column: impl Into<Column>) -> Self {
        self.model.conditioning_column = Some(column.into());
        self
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs the search.
    ///
    /// # Errors
    /// If a sample has fewer than 4 rows (10 effective rows with weights), the columns of a sample or a
    /// variation differ, consecutive rows are autocorrelated, sidebands cannot support their window, or
    /// there are no members. Also if there are more than 20,000 columns, or members × permutations
    /// exceeds 2.5 × 10⁸.
    pub fn test(&self, background: &Data, experimental: &Data) -> Result<SearchTest> {
        Ok(SearchRun::new(self, background, experimental)?.test)
    }
}

/// Returns whether `search` has variations, nuisance parameters or an expected count.
pub fn has_background_model(search: &Search) -> bool {
    let BackgroundModel { variations, nuisances, expected_count, .. } = &search.model;
    !variations.is_empty() || !nuisances.is_empty() || expected_count.is_some()
}

/// Returns the stopping rule for samples with `row_count` rows in total.
pub fn get_stopping_rule(search: &Search, row_count: usize) -> Draws {
    search.draws.unwrap_or(Draws::UpTo((250_000 / row_count).clamp(1, 10) * 1000 - 1))
}
