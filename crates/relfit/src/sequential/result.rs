//! The result of S-RIFT, with its report and plot.

use gmm::{Covariance, Fit, Labeller, Mixture};
use sigtest_core::internal::describe_preparation;
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};
use sigtest_core::{Data, Result, Screening};
use sigtest_numerics::stats::argmax;

use crate::comparison::{Compared, describe_confidence_level};

/// One component count that [`Sequential`](crate::Sequential) fitted.
#[derive(Clone, Debug)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Step {
    /// The number of components.
    pub components: usize,
    /// The covariance family.
    pub family: Covariance,
    /// AIC on the training half.
    pub aic: f64,
    /// BIC on the training half.
    pub bic: f64,
    /// The mean log density of the validation rows.
    pub held_out: f64,
    /// The test against all larger mixtures; `None` if the sequence stopped earlier.
    pub test: Option<Compared>,
    /// The component count of the alternative with the smallest p-value in `test`.
    pub rival: Option<usize>,
}

impl Step {
    pub(super) fn new(fit: &Fit, mean_log_density: f64) -> Self {
        Self {
            components: fit.mixture().components(),
            family: fit.mixture().family(),
            aic: fit.aic(),
            bic: fit.bic(),
            held_out: mean_log_density,
            test: None,
            rival: None,
        }
    }

    fn format_table_row(&self) -> [String; 8] {
        let test = self.test.as_ref();
        [
            self.components.to_string(),
            self.family.to_string(),
            format!("{:.1}", self.aic),
            format!("{:.1}", self.bic),
            format!("{:.3}", self.held_out),
            self.rival.map(|component_count| component_count.to_string()).unwrap_or_default(),
            test.map(|test| test.effect().to_string()).unwrap_or_default(),
            test.map(|test| number(test.p_value())).unwrap_or_default(),
        ]
    }
}

/// The result of [`Sequential`](crate::Sequential).
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::SequenceRecord", from = "crate::format_v1::SequenceRecord")
)]
pub struct Sequence {
    pub(crate) steps: Vec<Step>,
    pub(crate) labels: Vec<usize>,
    pub(crate) labeller: Labeller,
    pub(crate) screening: Screening,
}

impl Sequence {
    /// The number of clusters.
    pub fn count(&self) -> usize {
        self.mixture().components()
    }

    /// The cluster label of each row.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The selected mixture, in the columns that the [`labeller`](Self::labeller) projects onto. It is
    /// a larger mixture merged down to [`count`](Self::count) components, with full covariances, if
    /// that fits significantly better.
    pub fn mixture(&self) -> &Mixture {
        self.labeller.mixture()
    }

    /// The selected mixture with its projection; it labels new rows.
    pub fn labeller(&self) -> &Labeller {
        &self.labeller
    }

    /// The cluster label of each row of `x`.
    ///
    /// # Errors
    /// If the columns of `x` differ from those of the fit.
    pub fn predict(&self, x: &Data) -> Result<Vec<usize>> {
        self.labeller.predict(x)
    }

    /// The outliers, copied rows and columns that were not used as they are.
    pub fn get_screening(&self) -> &Screening {
        &self.screening
    }

    /// One step for each fitted component count, in increasing order from 1.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The fitted component count with the lowest AIC.
    pub fn count_by_aic(&self) -> usize {
        1 + argmax(&self.steps.iter().map(|step| -step.aic).collect::<Vec<_>>())
    }

    /// The fitted component count with the lowest BIC.
    pub fn count_by_bic(&self) -> usize {
        1 + argmax(&self.steps.iter().map(|step| -step.bic).collect::<Vec<_>>())
    }

    /// The number of clusters, and a table of the steps with AIC and BIC.
    pub fn report(&self) -> Report {
        let header = [
            "components",
            "family",
            "AIC",
            "BIC",
            "held-out log density",
            "rival",
            "gain",
            "p-value",
        ];
        let cluster_count = self.count();
        let conclusion = if cluster_count < self.steps.len() {
            format!("{cluster_count} cluster(s): no larger mixture fits significantly better")
        } else {
            format!(
                "At least {cluster_count} cluster(s): no larger mixture was fitted, so raise \
                 `max_components` or add rows"
            )
        };
        let first_test = self.steps.iter().find_map(|step| step.test.as_ref());
        Report::new("S-RIFT")
            .say(format!(
                "{conclusion}. AIC prefers {} and BIC {}.",
                self.count_by_aic(),
                self.count_by_bic()
            ))
            .table(Table::new(header).with_rows(self.steps.iter().map(Step::format_table_row)))
            .say_each(first_test.and_then(|test| describe_confidence_level(test.confidence_level)))
            .say_each(describe_preparation(&self.screening, self.labeller.projection()))
    }

    /// The mean validation log density, AIC and BIC against the component count.
    pub fn plot(&self) -> Plot {
        let build_line = |get_value: fn(&Step) -> f64| {
            Mark::Line(
                self.steps.iter().map(|step| [step.components as f64, get_value(step)]).collect(),
            )
        };
        let validation_panel = Panel::new("S-RIFT", "components", "held-out log density")
            .draw(0, build_line(|step| step.held_out))
            .draw_named("chosen", 1, Mark::Rule(self.count() as f64));
        let criteria_panel = Panel::new("Criteria", "components", "smaller is better")
            .draw_named("AIC", 2, build_line(|step| step.aic))
            .draw_named("BIC", 3, build_line(|step| step.bic));
        Plot::from(validation_panel).beside(criteria_panel)
    }
}

impl_result_display!(Sequence);
