//! The result of RIFT, with its report and plot.

use gmm::Labeller;
use sigtest_core::internal::{DEFAULT_ALPHA, build_test_report, describe_preparation};
use sigtest_core::report::{Mark, Panel, Plot, Report};
use sigtest_core::{Evidence, Interval, Screening, Valley, impl_test_result};
use sigtest_numerics::stats::compute_range;

use crate::comparison::{Comparison, describe_confidence_level};

/// The result of a [`Rift`](crate::Rift). Its p-value is in the [`Evidence`] that it dereferences to.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::RiftTestRecord", from = "crate::format_v1::RiftTestRecord")
)]
pub struct RiftTest {
    pub(crate) evidence: Evidence,
    pub(crate) comparison: Comparison,
    pub(crate) effect: Interval,
    pub(crate) confidence_level: f64,
    pub(crate) half_sizes: [usize; 2],
    /// A subsample of the validation rows, projected onto the discriminant direction, for the plot.
    pub(crate) discriminant_scores: Vec<f64>,
    pub(crate) valley: Valley,
    pub(crate) labeller: Labeller,
    pub(crate) screening: Screening,
}

impl RiftTest {
    /// The improvement in fit for each validation row, with its confidence interval. For RIFT
    /// this is Γ, in nats.
    pub fn effect(&self) -> Interval {
        self.effect
    }

    /// The confidence level of the interval of [`effect`](Self::effect).
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// The dip test of the validation rows along the discriminant direction of the two components.
    #[doc(alias = "dip_test")]
    pub fn valley(&self) -> Valley {
        self.valley
    }

    /// The row counts of the training half and of the validation half.
    pub fn sizes(&self) -> [usize; 2] {
        self.half_sizes
    }

    /// The two-component mixture with its projection; it labels any rows.
    pub fn labeller(&self) -> &Labeller {
        &self.labeller
    }

    /// The outliers, copied rows and columns that were not used as they are.
    pub fn get_screening(&self) -> &Screening {
        &self.screening
    }

    /// The test decision, the effect, the dip test and the fitted covariance family.
    pub fn report(&self) -> Report {
        let (title, effect_name) = match self.comparison {
            Comparison::Mean => ("RIFT", "Mean log ratio (Gamma)"),
            Comparison::Median => ("M-RIFT", "Median log ratio"),
            Comparison::L2 => ("L2-RIFT", "Scaled fall in squared error"),
        };
        let [training_size, validation_size] = self.half_sizes;
        let family = self.labeller.mixture().family();
        build_test_report(
            &self.evidence,
            title,
            DEFAULT_ALPHA,
            "A mixture of two fits better than one Gaussian",
            "A mixture of two is not shown to fit better than one Gaussian",
        )
        .say(format!("{effect_name}: {}.", self.effect))
        .say_each(describe_confidence_level(self.confidence_level))
        .say(self.valley)
        .say(format!(
            "Fitted on {training_size} rows with {family} covariances, and judged on \
             {validation_size} others."
        ))
        .say_each(describe_preparation(&self.screening, self.labeller.projection()))
    }

    /// The validation rows along the discriminant direction, and the null distribution if one was drawn.
    pub fn plot(&self) -> Plot {
        let scores = &self.discriminant_scores;
        let histogram = Mark::histogram(scores, None, compute_range(scores.iter().copied()));
        let panel = Panel::new("Held-out rows", "position along the fitted direction", "density");
        Plot::from(panel.draw(0, histogram)).beside(self.evidence.plot())
    }
}

impl_test_result!(RiftTest);
