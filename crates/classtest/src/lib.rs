//! Is there something in this sample that the background does not explain?
//!
//! The background follows p_b. The experimental sample follows (1 − λ) p_b + λ p_s, for a signal
//! p_s that may be unknown. Every test here has the null hypothesis λ = 0.
//!
//! - [`Search`] is the recommended test: exact, with no tuning parameters.
//! - [`SemiSupervised`] and [`Supervised`] are the classifier tests of Chakravarti, Kuusela, Lei and
//!   Wasserman (2023, arXiv:2102.07679), with any [`Classifier`].
//! - [`Scores`] holds held-out scores, from these tests or any other model: AUC, signal strength and ranking.
//! - [`Neighbours`] and [`FixedBackground`] are the baselines.
//!
//! ```
//! use classtest::{Mixture, Search};
//!
//! let background = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?.sample(2000, 1)?;
//! let experimental = Mixture::spherical(&[0.9, 0.1], &[[0.0, 0.0], [2.0, 2.0]], 1.0)?.sample(2000, 2)?;
//! assert!(Search::new().test(&background, &experimental)?.p_value() < 0.01);
//! # Ok::<(), classtest::Error>(())
//! ```

mod baselines;
mod classifier;
#[cfg(feature = "serde")]
mod format_v1;
mod held_out;
#[doc(hidden)]
pub mod internal;
mod samples;
mod scores;
mod search;
mod weighted;

pub use baselines::{FixedBackground, Neighbours, NeighboursTest};
#[cfg(feature = "smartcore")]
pub use classifier::smartcore;
pub use classifier::{Classifier, Relabel, Scorer};
pub use gmm::{Covariance, Mixture};
pub use held_out::{
    HeldOutTest, Method, SemiSupervised, Statistic, Supervised, SupervisedStatistic, TrainedTest,
};
pub use samples::Sizes;
pub use scores::{Auc, Event, Sample, Scores, plot_variables};
pub use search::{
    CountTest, FittedNuisance, Member, MemberStanding, Search, SearchTest, UpperLimit,
};
pub use sigtest_core::Standing;
pub use sigtest_core::internal::common::*;
pub use sigtest_forest::{Binned, FittedForest, Forest};
