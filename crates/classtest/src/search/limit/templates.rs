//! From the scores of every sample to the binned model of one background.

use sigtest_core::{Data, Result};

use super::bins::{Histogram, ScoreBins};
use super::likelihood::{Bin, BinnedModel, ShapeNuisance};
use super::scoring::{CrossFittedForest, ScoredRow};
use super::smoothing::compute_smoothed_changes;
use crate::search::background::Hypothesis;

/// A bin's variance per unit weight is shrunk towards the whole sample's by this many effective rows.
const DISPERSION_PRIOR_ROW_COUNT: f64 = 3.0;

pub(super) struct ModelBuilder<'a> {
    forest: CrossFittedForest<'a>,
    experimental: Vec<ScoredRow>,
    experimental_row_count: f64,
    signal: Vec<ScoredRow>,
    /// The nominal sample, and then the down and the up sample of each nuisance parameter. It is empty
    /// if there is no such parameter.
    variations: Vec<Vec<ScoredRow>>,
}

impl<'a> ModelBuilder<'a> {
    pub fn new(
        forest: CrossFittedForest<'a>,
        [nominal, experimental, signal]: [&Data; 3],
        nuisance_samples: &[Data],
    ) -> Result<Self> {
        let variations =
            (!nuisance_samples.is_empty()).then_some(nominal).into_iter().chain(nuisance_samples);
        Ok(Self {
            experimental: forest.score_rows(experimental)?,
            experimental_row_count: experimental.effective_rows(),
            signal: forest.score_rows(signal)?,
            variations: variations
                .map(|sample| forest.score_rows(sample))
                .collect::<Result<_>>()?,
            forest,
        })
    }

    /// `hypothesis` was fitted with `subtracted_count` signal events subtracted, and `initial` with none.
    ///
    /// The fit uses all columns, so it constrains the nuisance parameters better than the score can, and
    /// its result replaces their constraints. Treating it as independent of the bins is conservative.
    pub fn build_model(
        &self,
        hypothesis: &Hypothesis,
        initial: &Hypothesis,
        subtracted_count: f64,
    ) -> Result<BinnedModel> {
        let background = self.forest.score_rows(&hypothesis.background)?;
        let score_bins = ScoreBins::fit(&background, &self.signal, self.experimental_row_count);
        let [background, experimental, signal] = [&background, &self.experimental, &self.signal]
            .map(|rows| score_bins.fill_histogram(rows));
        let variations: Vec<Histogram> =
            self.variations.iter().map(|rows| score_bins.fill_histogram(rows)).collect();

        let total = experimental.compute_total();
        let background_count =
            hypothesis.expected_count.map_or(total.sum, |expected| expected.count);
        let prior = DISPERSION_PRIOR_ROW_COUNT / self.experimental_row_count;
        let bins = Vec::from_fn(background.bins.len(), |index| {
            let observed_count = experimental.bins[index].sum.max(0.0);
            Bin {
                observed_count,
                dispersion: (experimental.bins[index].sum_of_squares
                    + prior * total.sum_of_squares)
                    / (observed_count + prior * total.sum),
                background_count: background_count * background.compute_fraction(index),
                background_row_count: background.bins[index].count_effective_rows(),
                signal_fraction: signal.compute_fraction(index).max(0.0),
                signal_row_count: signal.bins[index].count_effective_rows(),
            }
        });
        let nuisances = Vec::from_fn(hypothesis.nuisances.len(), |index| {
            let fitted = &hypothesis.nuisances[index];
            let [down, up] = [1, 2].map(|side| {
                compute_smoothed_changes(&variations[0], &variations[2 * index + side])
            });
            let changes = down
                .into_iter()
                .zip(up)
                .map(|(down, up)| [down, up].map(|change| background_count * change));
            ShapeNuisance {
                reference_value: fitted.value,
                drift: (fitted.value - initial.nuisances[index].value)
                    / subtracted_count.max(f64::MIN_POSITIVE),
                standard_error: fitted.standard_error,
                changes: changes.collect(),
            }
        });
        Ok(BinnedModel {
            bins,
            nuisances,
            reference_signal_count: subtracted_count,
            normalisation_uncertainty: hypothesis
                .expected_count
                .map(|expected| expected.relative_uncertainty),
        })
    }
}
