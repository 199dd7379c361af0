//! The result of EM, and its information criteria.

use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display};

use crate::mixture::Mixture;

/// An information criterion for comparing fits. Smaller is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Criterion {
    /// −2 ln L + 2 p, for p free parameters.
    #[doc(alias = "Akaike")]
    Aic,
    /// −2 ln L + p ln n, where n is the total weight of the rows.
    #[default]
    #[doc(alias = "Schwarz")]
    Bic,
    /// The integrated completed likelihood: BIC minus twice the summed log responsibility of each
    /// row's most probable component, which penalises overlap.
    #[doc(alias = "integrated_completed_likelihood")]
    Icl,
}

/// A mixture fitted by [`Em`](crate::Em), with its convergence diagnostics.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::FitRecord", try_from = "crate::format_v1::FitRecord")
)]
pub struct Fit {
    pub(crate) mixture: Mixture,
    pub(crate) trace: Vec<f64>,
    pub(crate) classification_log_likelihood: f64,
    pub(crate) total_weight: f64,
    pub(crate) converged: bool,
    pub(crate) collapsed: bool,
}

impl Fit {
    /// The fitted mixture.
    pub fn mixture(&self) -> &Mixture {
        &self.mixture
    }

    /// The log-likelihood of the fitted mixture, summed over the rows with their weights.
    #[doc(alias = "loglik")]
    pub fn log_likelihood(&self) -> f64 {
        self.trace[self.iterations()]
    }

    /// The iteration count of the selected start.
    #[doc(alias = "n_iter_")]
    pub fn iterations(&self) -> usize {
        self.trace.len() - 1
    }

    /// The log-likelihood of the selected start, initially and after each iteration.
    pub fn trace(&self) -> &[f64] {
        &self.trace
    }

    /// Whether EM met its tolerance within its maximum number of iterations.
    pub fn converged(&self) -> bool {
        self.converged
    }

    /// Whether the fit is degenerate: a component has too few rows to determine its covariance, or
    /// is concentrated on tied values. Both inflate the likelihood.
    #[doc(alias("degenerate", "singular"))]
    pub fn collapsed(&self) -> bool {
        self.collapsed
    }

    /// The value of `criterion`.
    pub fn criterion(&self, criterion: Criterion) -> f64 {
        let Mixture { parameters, .. } = &self.mixture;
        let parameter_count =
            parameters.family.parameters(parameters.count_components(), parameters.dimension)
                as f64;
        match criterion {
            Criterion::Aic => 2.0 * parameter_count - 2.0 * self.log_likelihood(),
            Criterion::Bic => {
                parameter_count * self.total_weight.ln() - 2.0 * self.log_likelihood()
            }
            Criterion::Icl => {
                parameter_count * self.total_weight.ln() - 2.0 * self.classification_log_likelihood
            }
        }
    }

    /// See [`Criterion::Aic`].
    pub fn aic(&self) -> f64 {
        self.criterion(Criterion::Aic)
    }

    /// See [`Criterion::Bic`].
    pub fn bic(&self) -> f64 {
        self.criterion(Criterion::Bic)
    }

    /// See [`Criterion::Icl`].
    pub fn icl(&self) -> f64 {
        self.criterion(Criterion::Icl)
    }

    /// Reports the mixture, the criteria and the convergence status.
    pub fn report(&self) -> Report {
        let values = [self.log_likelihood(), self.aic(), self.bic(), self.icl()]
            .map(|value| format!("{value:.1}"));
        let status = if self.converged { "converged" } else { "stopped without converging" };
        let warning = "A component sits on too few rows or on tied values; try fewer components or a simpler family.";
        (self.mixture.report())
            .say(format!("EM {status} after {} iterations.", self.iterations()))
            .say_each(self.collapsed.then_some(warning))
            .table(Table::new(["log-likelihood", "AIC", "BIC", "ICL"]).with_rows([values]))
    }

    /// Plots the mixture's contours and the log-likelihood trace. [`Mixture::plot_over`] adds the rows.
    pub fn plot(&self) -> Plot {
        let points = Mark::sample(self.trace.len())
            .map(|iteration| [iteration as f64, self.trace[iteration]])
            .collect();
        self.mixture
            .plot()
            .beside(Panel::new("EM", "iteration", "log-likelihood").draw(0, Mark::Line(points)))
    }
}

impl_result_display!(Fit);
