//! From the settings of a search to the backgrounds that it tests: fit, morph, and count.

pub(super) mod count;
mod fit;
mod marginal;
mod moments;
mod morph;
pub(super) mod sidebands;
pub(super) mod summary;

use fit::{Fit, Fitter};
use sigtest_core::{Column, Data, Monitor, Result, check};
use summary::FittedNuisance;

/// The limit on the variations, and on the nuisance parameters.
const MAX_PARAMETER_COUNT: usize = 100;

#[derive(Clone, Debug)]
pub(super) struct Nuisance {
    pub name: String,
    /// The samples at −1 and +1 standard deviation.
    pub samples: [Data; 2],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ExpectedCount {
    pub count: f64,
    pub relative_uncertainty: f64,
}

/// What is known about the background besides its nominal sample.
#[derive(Clone, Debug, Default)]
pub(super) struct BackgroundModel {
    pub variations: Vec<Data>,
    pub nuisances: Vec<Nuisance>,
    pub expected_count: Option<ExpectedCount>,
    pub conditioning_column: Option<Column>,
}

/// One background to test.
pub(super) struct Hypothesis {
    pub background: Data,
    pub nuisances: Vec<FittedNuisance>,
    /// Empty unless the background was fitted between the variations.
    pub variation_fractions: Vec<f64>,
    pub expected_count: Option<ExpectedCount>,
}

impl BackgroundModel {
    pub fn validate_settings(&self) -> Result<()> {
        let limit = MAX_PARAMETER_COUNT as f64;
        let remedy = "keep those with the largest effects";
        check::size(
            "the length of `Search::variations`",
            self.variations.len() as f64,
            limit,
            remedy,
        )?;
        check::size(
            "the number of nuisance parameters",
            self.nuisances.len() as f64,
            limit,
            remedy,
        )?;
        if let Some(ExpectedCount { count, relative_uncertainty }) = self.expected_count {
            let what = "`count` of `Search::set_expected_count`";
            check::setting((1e-9..=1e15).contains(&count), what, count, "a value in [1e-9, 1e15]")?;
            let what = "`relative_uncertainty` of `Search::set_expected_count`";
            let allowed = "a fraction in [0, 1], such as 0.05 for 5%";
            check::setting(
                (0.0..=1.0).contains(&relative_uncertainty),
                what,
                relative_uncertainty,
                allowed,
            )?;
        }
        Ok(())
    }

    /// Returns the variations, and then the two samples of each nuisance parameter, with their names.
    pub fn list_samples(&self) -> impl Iterator<Item = (String, &Data)> {
        let variations = self
            .variations
            .iter()
            .enumerate()
            .map(|(index, sample)| (format!("variation {index}"), sample));
        let sides = self.nuisances.iter().flat_map(|Nuisance { name, samples }| {
            ["down", "up"].into_iter().zip(samples).map(move |(side, sample)| {
                (format!("`{side}` of the nuisance parameter {name:?}"), sample)
            })
        });
        variations.chain(sides)
    }

    /// Returns the nominal background, each variation, and then the best fit between them if there
    /// are variations. The nuisance parameters are fitted for each. `samples` are the prepared
    /// samples of [`list_samples`](Self::list_samples).
    pub fn build_hypotheses(
        &self,
        nominal: &Data,
        samples: &[Data],
        experimental: &Data,
        monitor: &Monitor,
    ) -> Result<Vec<Hypothesis>> {
        if samples.is_empty() {
            return Ok(vec![Hypothesis {
                background: nominal.clone(),
                nuisances: Vec::new(),
                variation_fractions: Vec::new(),
                expected_count: self.expected_count,
            }]);
        }
        let variation_count = self.variations.len();
        let fitter = Fitter::new(nominal, samples, variation_count, experimental, monitor)?;
        let mut hypotheses = Vec::new();
        for (vertex, sample) in [nominal].into_iter().chain(&samples[..variation_count]).enumerate()
        {
            let fractions = Vec::from_fn(variation_count, |index| f64::from(index + 1 == vertex));
            let mut fit = fitter.fit(Some(&fractions))?;
            if self.nuisances.is_empty() {
                // Testing the given rows keeps the search exact if they are correct.
                fit.background = sample.clone();
            }
            hypotheses.push(self.build_hypothesis(fit));
        }
        if variation_count > 0 {
            let fit = fitter.fit(None)?;
            let variation_fractions = fit.parameters.as_slice()[..variation_count].to_vec();
            hypotheses.push(Hypothesis { variation_fractions, ..self.build_hypothesis(fit) });
        }
        Ok(hypotheses)
    }

    fn build_hypothesis(&self, fit: Fit) -> Hypothesis {
        let nuisances = (self.variations.len()..).zip(&self.nuisances).map(|(index, nuisance)| {
            FittedNuisance {
                name: nuisance.name.clone(),
                value: fit.parameters[index],
                standard_error: fit.covariance[(index, index)].sqrt(),
            }
        });
        let expected_count = self.expected_count.map(|expected| ExpectedCount {
            count: expected.count * fit.relative_yield,
            relative_uncertainty: expected
                .relative_uncertainty
                .hypot(fit.log_yield_variance.sqrt()),
        });
        Hypothesis {
            nuisances: nuisances.collect(),
            background: fit.background,
            variation_fractions: Vec::new(),
            expected_count,
        }
    }
}
