//! The result of a held-out classifier test.

use sigtest_core::internal::{DEFAULT_ALPHA, build_test_report};
use sigtest_core::report::{Plot, Report, number};
use sigtest_core::{Evidence, impl_test_result};

use crate::{Scores, Sizes};

/// The result of a [`SemiSupervised`](crate::SemiSupervised) or a [`Supervised`](crate::Supervised)
/// test. Its p-value is in the [`Evidence`] that it dereferences to.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::HeldOutTestRecord",
        from = "crate::format_v1::HeldOutTestRecord"
    )
)]
pub struct HeldOutTest {
    pub(crate) title: String,
    pub(crate) evidence: Evidence,
    pub(crate) scores: Scores,
    pub(crate) sizes: Sizes,
    pub(crate) lambda: Option<f64>,
    pub(crate) mean_ratio: Option<f64>,
}

impl HeldOutTest {
    pub(super) fn new(title: String, evidence: Evidence, scores: Scores) -> Self {
        let sizes = scores.compute_sizes();
        Self { title, evidence, scores, sizes, lambda: None, mean_ratio: None }
    }

    /// The held-out scores. They give the AUC, the signal strength and the most signal-like rows,
    /// and, unless they come from retraining, any other statistic through `test_scores`.
    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    /// The sizes of the samples before the split.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// For a supervised test, the maximum-likelihood estimate of the signal fraction λ.
    pub fn lambda(&self) -> Option<f64> {
        self.lambda
    }

    /// For a supervised test, the classifier's mean density ratio on the held-out background. An exact
    /// ratio has mean 1, so the likelihood ratio test normalises by this value.
    pub fn mean_ratio(&self) -> Option<f64> {
        self.mean_ratio
    }

    /// The conclusion, the AUC and the sizes.
    pub fn report(&self) -> Report {
        (build_test_report(
            &self.evidence,
            &self.title,
            DEFAULT_ALPHA,
            DETECTED_MESSAGE,
            NOT_DETECTED_MESSAGE,
        ))
        .say(format!("Held-out AUC: {}.", self.scores.auc().format_interval()))
        .say_each(
            self.lambda
                .map(|lambda| format!("The likeliest share of signal is {}.", number(lambda))),
        )
        .say_each(self.sizes.format_notes())
    }

    /// The ROC curve, the scores, and the null distribution if it was simulated.
    pub fn plot(&self) -> Plot {
        self.scores.plot().beside(self.evidence.plot())
    }
}

impl_test_result!(HeldOutTest);

/// The conclusion of a two-sample test that rejects.
pub(crate) const DETECTED_MESSAGE: &str =
    "The experimental sample holds something that the background does not explain";
/// The conclusion of a two-sample test that does not reject.
pub(crate) const NOT_DETECTED_MESSAGE: &str =
    "The experimental sample is not shown to differ from the background";
