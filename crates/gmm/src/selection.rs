//! Model selection by an information criterion.

use std::ops::RangeInclusive;

use sigtest_core::internal::{ScreenedData, ScreeningRule, clone_without_listener, start_task};
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display};
use sigtest_core::{Data, Error, Monitor, Result, Screening, Seed, check};

use crate::em::{Criterion, Em, Fit, InitCache};
use crate::kernel::PackedData;
use crate::model::{Covariance, MAX_COMPONENT_COUNT, ScaleMode};

const MAX_FAMILY_COUNT: usize = 100;
const MAX_TOTAL_COMPONENT_COUNT: f64 = 20_000.0;
/// Criterion values closer than this are tied.
const TIE_TOLERANCE: f64 = 1e-3;
const MAX_REPORTED_CANDIDATES: usize = 5;
/// Finely rounded values are fitted as they are, so that their likelihoods are those of other software.
const SCREENING_RULE: ScreeningRule = ScreeningRule { min_cluster_size: 5, min_grid_step: 0.3 };
/// The other children of the seed are the component counts, from 1.
const SCREENING_STREAM: usize = 0;

/// Settings for choosing the number of components and the covariance family by a criterion.
///
/// A criterion is not a test: it has no error rate. A model is skipped if there are too few rows
/// for it, or if its fit is [degenerate](Fit::collapsed) while another is not. The data are
/// [screened](Screening) first, since BIC spends components on outliers, copied rows and coarse
/// rounding. The likelihoods are then those of the screened rows.
///
/// ```
/// use gmm::{Mixture, Select};
///
/// let means = [[0.0, 0.0], [7.0, 0.0], [0.0, 7.0]];
/// let data = Mixture::spherical(&[1.0; 3], &means, 1.0)?.sample(600, 1)?;
/// assert_eq!(Select::new(1..=5).fit(&data)?.best().mixture().components(), 3);
/// # Ok::<(), gmm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("Mclust", "mclustBIC", "mclustICL", "model_selection"))]
pub struct Select {
    component_counts: RangeInclusive<usize>,
    families: Vec<Covariance>,
    criterion: Criterion,
    em: Em,
    is_screened: bool,
    seed: Seed,
    monitor: Monitor,
}

impl Select {
    /// Creates the settings to compare each of `component_counts` in all six families by BIC.
    pub fn new(component_counts: RangeInclusive<usize>) -> Self {
        Self {
            component_counts,
            families: Covariance::ALL.into(),
            criterion: Criterion::Bic,
            em: Em::new(1).starts(4).tolerance(1e-5).max_iterations(300),
            is_screened: true,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }

    /// Restricts the comparison to `families`.
    #[doc(alias = "modelNames")]
    pub fn families(self, families: &[Covariance]) -> Self {
        Self { families: families.into(), ..self }
    }

    /// Sets the selection criterion (default [`Criterion::Bic`]).
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Takes the starts, iterations, tolerance and floor of each fit from `em` (by default 4 starts,
    /// 300 iterations and 1e-5). Initial labels or an initial mixture apply to one component count only.
    pub fn em(self, em: Em) -> Self {
        Self { em, ..self }
    }

    /// Fits the rows and columns as they are, with no [`Screening`].
    pub fn without_screening(self) -> Self {
        Self { is_screened: false, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Fits every model and selects the one with the lowest criterion value.
    ///
    /// # Errors
    /// If `component_counts` sums to over 20,000 or no model can be fitted, and as [`Em::fit`].
    pub fn fit(&self, data: &Data) -> Result<Selection> {
        check::count("the length of `Select::families`", self.families.len(), MAX_FAMILY_COUNT)?;
        let (min_count, max_count) = self.component_counts.clone().into_inner();
        check::setting(
            min_count <= max_count,
            "end of `component_counts`",
            max_count as f64,
            "a value >= the start of the range",
        )?;
        // An explicit start refers to the caller's rows and columns.
        let ScreenedData { data, screening, .. } =
            &if self.is_screened && self.em.has_automatic_starts() {
                SCREENING_RULE.screen_data(data, self.seed.child(SCREENING_STREAM))?
            } else {
                ScreenedData::from_unscreened(data)
            };
        let moments = data.moments();
        let dimension = moments.varying()?.len();
        let max_count = max_count.min(data.rows().max(min_count));
        check::count("end of `component_counts`", max_count, MAX_COMPONENT_COUNT)?;
        let total_count = (min_count..=max_count).sum::<usize>() as f64;
        check::size(
            "the sum of `component_counts`",
            total_count,
            MAX_TOTAL_COMPONENT_COUNT,
            "narrow the range",
        )?;

        let pack_data = |mode: ScaleMode| {
            let is_used = self.families.iter().any(|&family| ScaleMode::from(family) == mode);
            is_used.then(|| PackedData::new(data, &moments, mode)).transpose()
        };
        let per_column_data = pack_data(ScaleMode::PerColumn)?;
        let isotropic_data = pack_data(ScaleMode::Isotropic)?;

        let task =
            start_task(&self.monitor, "models", (max_count - min_count + 1) * self.families.len());
        let mut candidates = Vec::new();
        let mut best = None;
        let mut best_degenerate = None;
        let mut first_error = None;
        for component_count in min_count..=max_count {
            let cache = InitCache::new_enabled();
            for &family in &self.families {
                task.advance(1)?;
                let packed = match ScaleMode::from(family) {
                    ScaleMode::PerColumn => &per_column_data,
                    ScaleMode::Isotropic => &isotropic_data,
                };
                let packed = packed.as_ref().expect("the data are packed for every listed family");
                let em = self.configure_em(component_count, family);
                let result = em
                    .check_settings(data)
                    .and_then(|()| check_sample_size(data, component_count, family, dimension))
                    .and_then(|()| em.fit_packed_data(packed, &cache));
                match result {
                    Ok(fit) if fit.collapsed() => self.update_best_fit(&mut best_degenerate, fit),
                    Ok(fit) => {
                        candidates.push(Candidate::from(&fit));
                        self.update_best_fit(&mut best, fit);
                    }
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        self.monitor.check()?;
        let Some(best) = best.or(best_degenerate) else {
            return Err(first_error.expect("every model returns a fit or an error"));
        };
        Ok(Selection { best, candidates, criterion: self.criterion, screening: screening.clone() })
    }

    fn configure_em(&self, component_count: usize, family: Covariance) -> Em {
        let mut em = self
            .em
            .clone()
            .covariance(family)
            .seed(self.seed.child(component_count).get())
            .monitor(&clone_without_listener(&self.monitor));
        em.component_count = component_count;
        em.prefers_nondegenerate = true;
        em
    }

    /// Keeps the earlier of tied models, such as equivalent families with one component.
    fn update_best_fit(&self, best: &mut Option<Fit>, fit: Fit) {
        let value = fit.criterion(self.criterion);
        if best.as_ref().is_none_or(|best| value < best.criterion(self.criterion) - TIE_TOLERANCE) {
            *best = Some(fit);
        }
    }
}

/// Requires enough rows for the model, and as much total weight: weights are frequencies, so BIC's
/// penalty ln(total weight) vanishes for a small total.
fn check_sample_size(
    data: &Data,
    component_count: usize,
    family: Covariance,
    dimension: usize,
) -> Result<()> {
    let min_row_count = (component_count * family.get_min_component_rows(dimension))
        .max(component_count + if family.is_full() { dimension + 1 } else { 1 });
    check::rows("the smallest model", min_row_count, data.rows())?;
    let total_weight = data.total_weight().round() as usize;
    if total_weight < min_row_count {
        return Err(Error::TooFewRows {
            what: "the smallest model, with weights as frequencies,",
            needed: min_row_count,
            found: total_weight,
            remedy: "scale the weights to sum to `Data::effective_rows`",
        });
    }
    Ok(())
}

/// One model that [`Select`] fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Candidate {
    /// The number of components.
    pub components: usize,
    /// The covariance family.
    pub family: Covariance,
    /// See [`Criterion::Aic`].
    pub aic: f64,
    /// See [`Criterion::Bic`].
    pub bic: f64,
    /// See [`Criterion::Icl`].
    pub icl: f64,
}

impl From<&Fit> for Candidate {
    fn from(fit: &Fit) -> Self {
        let (components, family) = (fit.mixture().components(), fit.mixture().family());
        Self { components, family, aic: fit.aic(), bic: fit.bic(), icl: fit.icl() }
    }
}

/// The result of [`Select::fit`]: the selected model and all candidates.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::SelectionRecord", from = "crate::format_v1::SelectionRecord")
)]
pub struct Selection {
    pub(crate) best: Fit,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) criterion: Criterion,
    pub(crate) screening: Screening,
}

impl Selection {
    /// The selected fit.
    pub fn best(&self) -> &Fit {
        &self.best
    }

    /// Every model with a non-degenerate fit.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The outliers, copied rows and columns that were not used as they are.
    pub fn get_screening(&self) -> &Screening {
        &self.screening
    }

    fn get_criterion_value(&self, candidate: &Candidate) -> f64 {
        match self.criterion {
            Criterion::Aic => candidate.aic,
            Criterion::Bic => candidate.bic,
            Criterion::Icl => candidate.icl,
        }
    }

    /// Reports the selected mixture and the five best candidates.
    pub fn report(&self) -> Report {
        if self.candidates.is_empty() {
            return self.best.report().say_each(self.screening.list_notes());
        }
        let mut ranked = self.candidates.clone();
        ranked.sort_by(|a, b| self.get_criterion_value(a).total_cmp(&self.get_criterion_value(b)));
        let table = Table::new(["components", "family", "AIC", "BIC", "ICL"]).with_rows(
            ranked.iter().take(MAX_REPORTED_CANDIDATES).map(|candidate| {
                [candidate.components.to_string(), candidate.family.to_string()].into_iter().chain(
                    [candidate.aic, candidate.bic, candidate.icl]
                        .map(|value| format!("{value:.1}")),
                )
            }),
        );
        self.best
            .mixture()
            .build_report(&self.screening)
            .say(format!("The best of {} models:", ranked.len()))
            .table(table)
    }

    /// Plots the criterion against the component count, for each family.
    pub fn plot(&self) -> Plot {
        let mut panel = Panel::new(
            "Model selection",
            "components",
            format!("{:?}", self.criterion).to_uppercase(),
        );
        for (colour, family) in Covariance::ALL.into_iter().enumerate() {
            let family_candidates =
                self.candidates.iter().filter(|candidate| candidate.family == family);
            let line: Vec<_> = family_candidates
                .map(|candidate| [candidate.components as f64, self.get_criterion_value(candidate)])
                .collect();
            if !line.is_empty() {
                panel = panel.draw_named(family, colour, Mark::Line(line));
            }
        }
        panel.into()
    }
}

impl_result_display!(Selection);
