//! The fixed-background mixture model, as a classifier and as a test.

use gmm::{Covariance, Em, Mixture, Select};
use sigtest_core::internal::{
    DEFAULT_CONFIDENCE_LEVEL, clone_without_listener, require_unweighted,
};
use sigtest_core::{Data, Error, Monitor, Result, Seed, check};
use sigtest_numerics::linalg::compute_squared_distance;
use sigtest_numerics::stats::{argsort, compute_mean};

use crate::samples::normalise_weights;
use crate::{Classifier, HeldOutTest, Scorer, SemiSupervised, Statistic};

const EM_ITERATION_COUNT: usize = 40;
const RANDOM_START_COUNT: usize = 5;
/// Prevents a component from collapsing onto a few rows.
const COVARIANCE_FLOOR: f64 = 1e-3;
const MAX_SIGNAL_FRACTION: f64 = 0.99;
/// Limits log(p_s / p_b), so that its exponential cannot overflow.
const MAX_LOG_DENSITY_RATIO: f64 = 30.0;
const MAX_SIGNAL_COMPONENT_COUNT: usize = 1000;
const MAX_COLUMN_COUNT: usize = 2000;
const MIN_ROWS_PER_COMPONENT: usize = 5;

/// The fixed-background mixture test (Vatanen et al. and Kuusela et al. 2012).
///
/// A Gaussian mixture is fitted to the background and held fixed. Signal components and their
/// fraction λ are then fitted to the experimental rows. They also absorb any misfit of the background
/// mixture, so the likelihood ratio is not tested directly: the model is used as a [`Classifier`]
/// whose held-out scores are compared between the samples, where the misfit cancels.
///
/// The **null hypothesis** and the meaning of a rejection are those of [`SemiSupervised`].
///
/// ```
/// use classtest::{FixedBackground, Mixture};
///
/// let background = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?.sample(1000, 1)?;
/// let experimental = Mixture::spherical(&[0.9, 0.1], &[[0.0, 0.0], [4.0, 0.0]], 1.0)?.sample(1000, 2)?;
/// assert!(FixedBackground::new().test(&background, &experimental)?.rejects(0.01)?);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct FixedBackground {
    max_background_component_count: usize,
    signal_component_count: usize,
    confidence_level: f64,
    seed: Seed,
    monitor: Monitor,
}

impl Default for FixedBackground {
    fn default() -> Self {
        Self {
            max_background_component_count: 6,
            signal_component_count: 1,
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            seed: Seed::default(),
            monitor: Monitor::new(),
        }
    }
}

/// The signal term of the experimental density q = (1 − λ) p_b + λ p_s.
struct SignalModel {
    mixture: Mixture,
    lambda: f64,
}

impl SignalModel {
    /// Returns log(q / p_b) for each row of `data`.
    fn compute_log_ratios(
        &self,
        data: &Data,
        background_log_densities: &[f64],
    ) -> Result<Vec<f64>> {
        let compute_log_ratio = |(signal, background): (f64, &f64)| {
            let density_ratio = (signal - background).min(MAX_LOG_DENSITY_RATIO).exp();
            (1.0 - self.lambda + self.lambda * density_ratio).ln()
        };
        let signal_log_densities = self.mixture.log_density(data)?;
        Ok(signal_log_densities
            .into_iter()
            .zip(background_log_densities)
            .map(compute_log_ratio)
            .collect())
    }

    /// The E step: returns λ p_s / q for each row of `data`.
    fn compute_responsibilities(
        &self,
        data: &Data,
        background_log_densities: &[f64],
    ) -> Result<Vec<f64>> {
        let log_ratios = self.compute_log_ratios(data, background_log_densities)?;
        let to_responsibility =
            |log_ratio: f64| (1.0 - (1.0 - self.lambda) * (-log_ratio).exp()).max(1e-12);
        Ok(log_ratios.into_iter().map(to_responsibility).collect())
    }
}

impl FixedBackground {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the maximum number of background components; BIC selects the number (default 6).
    pub fn background_components(self, max_component_count: usize) -> Self {
        Self { max_background_component_count: max_component_count, ..self }
    }

    /// Sets the number of signal components (default 1).
    pub fn signal_components(self, component_count: usize) -> Self {
        Self { signal_component_count: component_count, ..self }
    }

    /// Sets the confidence level of the result's AUC and signal strength intervals (default 0.95).
    pub fn confidence_level(self, confidence_level: f64) -> Self {
        Self { confidence_level, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs the semi-supervised likelihood ratio test with this model.
    ///
    /// # Errors
    /// As [`SemiSupervised::test`], and if there are over 2,000 columns or no mixture can be fitted.
    pub fn test(&self, background: &Data, experimental: &Data) -> Result<HeldOutTest> {
        let test = SemiSupervised::new()
            .classifier(self.clone())
            .statistic(Statistic::LikelihoodRatio)
            .confidence_level(self.confidence_level)
            .seed(self.seed.get())
            .monitor(&self.monitor)
            .test(background, experimental)?;
        Ok(HeldOutTest { title: "Fixed-background mixture test".into(), ..test })
    }

    fn check_target(&self, target: &Data) -> Result<()> {
        require_unweighted(target, "the `target` of `FixedBackground`")?;
        let parameter = "`FixedBackground::signal_components`";
        check::count(parameter, self.signal_component_count, MAX_SIGNAL_COMPONENT_COUNT)?;
        check::size(
            "the number of columns",
            target.columns() as f64,
            MAX_COLUMN_COUNT as f64,
            "select fewer columns, or use `Search`",
        )?;
        check::rows(parameter, MIN_ROWS_PER_COMPONENT * self.signal_component_count, target.rows())
    }

    /// Selects the background mixture p_b by BIC.
    fn fit_background(&self, background: &Data, seed: u64) -> Result<Mixture> {
        let em = Em::new(1).starts(1).tolerance(1e-4).max_iterations(100).floor(COVARIANCE_FLOOR);
        let selection = Select::new(1..=self.max_background_component_count)
            .families(&[Covariance::Diagonal, Covariance::Full])
            .without_screening()
            .em(em)
            .seed(seed)
            .monitor(&clone_without_listener(&self.monitor))
            .fit(&normalise_weights(background)?)?;
        Ok(selection.best().mixture().clone())
    }

    /// Runs EM from several initialisations, and returns the signal with the highest likelihood.
    fn fit_signal(&self, target: &Data, background: &Mixture, seed: Seed) -> Result<SignalModel> {
        let background_log_densities = background.log_density(target)?;
        let standardised = target.standardise()?;
        let compute_distances = |centre: usize| -> Vec<f64> {
            standardised
                .iter_rows()
                .map(|row| compute_squared_distance(row, standardised.row(centre)))
                .collect()
        };
        // The signal may be a cluster anywhere or lie in the background's tails. Each run is initialised
        // with the 10% of rows nearest to a random row, and the last with those of lowest p_b.
        let initial_row_count = (target.rows() / 10).max(MIN_ROWS_PER_COMPONENT);
        let centres = seed.sample(target.rows(), RANDOM_START_COUNT);
        let mut fits = Vec::new();
        for sort_keys in
            centres.into_iter().map(compute_distances).chain([background_log_densities.clone()])
        {
            let initial_rows = &argsort(&sort_keys)[..initial_row_count];
            let signal = self.run_signal_em(target, &background_log_densities, initial_rows)?;
            fits.push((
                compute_mean(&signal.compute_log_ratios(target, &background_log_densities)?),
                signal,
            ));
        }
        let best_fit = fits.into_iter().max_by(|left, right| left.0.total_cmp(&right.0));
        best_fit.map(|(_, signal)| signal).ok_or(Error::NoSpread)
    }

    /// Runs EM on λ and p_s with p_b fixed, starting with `initial_rows` assigned to the signal.
    fn run_signal_em(
        &self,
        target: &Data,
        background_log_densities: &[f64],
        initial_rows: &[usize],
    ) -> Result<SignalModel> {
        let m_step = |em: &Em, responsibilities: Vec<f64>| -> Result<SignalModel> {
            Ok(SignalModel {
                lambda: compute_mean(&responsibilities).min(MAX_SIGNAL_FRACTION),
                mixture: em.fit(&target.clone().with_weights(responsibilities)?)?.mixture().clone(),
            })
        };
        let em = Em::new(self.signal_component_count)
            .starts(1)
            .max_iterations(1)
            .floor(COVARIANCE_FLOOR)
            .monitor(&clone_without_listener(&self.monitor));
        let mut responsibilities = vec![1e-6; target.rows()];
        for &row in initial_rows {
            responsibilities[row] = 1.0;
        }
        let mut signal = m_step(&em, responsibilities)?;
        for _ in 0..EM_ITERATION_COUNT {
            let responsibilities =
                signal.compute_responsibilities(target, background_log_densities)?;
            signal = m_step(&em.clone().start_from(&signal.mixture), responsibilities)?;
        }
        Ok(signal)
    }
}

impl Classifier for FixedBackground {
    fn train(&self, background: &Data, target: &Data, seed: u64) -> Result<Box<dyn Scorer>> {
        self.check_target(target)?;
        let background_model = self.fit_background(background, seed)?;
        let signal = self.fit_signal(target, &background_model, Seed::new(seed))?;
        let prior_odds = target.rows() as f64 / background.rows() as f64;
        Ok(Box::new(move |data: &Data| {
            let log_ratios =
                signal.compute_log_ratios(data, &background_model.log_density(data)?)?;
            let to_probability = |log_ratio: f64| 1.0 / (1.0 + (-log_ratio).exp() / prior_odds);
            Ok(log_ratios.into_iter().map(to_probability).collect())
        }))
    }
}
