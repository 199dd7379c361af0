//! Fits mixtures to the training half.

use gmm::{Covariance, Em, Fit, Select};
use sigtest_core::internal::clone_without_listener;
use sigtest_core::{Data, Monitor, Projection, Result, Seed};

/// The covariance family and the initial parameters are selected on a subsample of this many rows,
/// or of 50 for each component if that is more.
pub(crate) const SCREENING_ROW_COUNT: usize = 4000;

const SELECTION_STREAM: usize = 0;
const SUBSAMPLE_STREAM: usize = 1;

#[derive(Clone, Debug)]
pub(crate) struct MixtureFitter {
    pub families: Vec<Covariance>,
    pub budget: EmBudget,
}

/// The iteration budget of EM. Convergence is not required: on n validation rows, the mean log
/// ratio has sampling noise of order 1 / √n.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EmBudget {
    Reduced,
    Default,
    UntilConvergence,
}

impl Default for MixtureFitter {
    fn default() -> Self {
        Self { families: Covariance::ALL.into(), budget: EmBudget::Default }
    }
}

impl MixtureFitter {
    pub fn for_family(family: Covariance, budget: EmBudget) -> Self {
        Self { families: vec![family], budget }
    }

    /// The fitter for many components on principal components, unless a family was chosen.
    ///
    /// The scores are uncorrelated overall but not within clusters, so diagonal components misplace the
    /// clusters, and full covariances leave too few rows for more than two or three components.
    pub fn adapt_to_projection(&self, projection: &Projection) -> Self {
        if self.families.len() == 1 || projection.axes().is_none() {
            return self.clone();
        }
        Self { families: vec![Covariance::Spherical, Covariance::SharedFull], ..*self }
    }

    /// Fits `component_count` components in the family with the lowest BIC.
    pub fn fit_mixture(
        &self,
        x: &Data,
        component_count: usize,
        seed: Seed,
        monitor: &Monitor,
    ) -> Result<Fit> {
        let monitor = &clone_without_listener(monitor);
        let em = Em::new(component_count).starts(component_count.min(3)).monitor(monitor);
        let (em, max_refinement_iterations) = match self.budget {
            EmBudget::Reduced => (em.starts(1).tolerance(1e-4).max_iterations(12), 3),
            EmBudget::Default => (em.tolerance(1e-4).max_iterations(60), 60),
            EmBudget::UntilConvergence => (em, 2000),
        };
        let select = Select::new(component_count..=component_count)
            .without_screening()
            .families(&self.families)
            .em(em.clone())
            .seed(seed.child(SELECTION_STREAM).get())
            .monitor(monitor);
        let subsample_size = SCREENING_ROW_COUNT.max(50 * component_count);
        if x.rows() <= subsample_size {
            return Ok(select.fit(x)?.best().clone());
        }
        let subsample = seed.child(SUBSAMPLE_STREAM).sample(x.rows(), subsample_size);
        let selection = select.fit(&x.select_rows(&subsample)?)?;
        let initial_mixture = selection.best().mixture();
        em.covariance(initial_mixture.family())
            .start_from(initial_mixture)
            .tolerance(1e-5)
            .max_iterations(max_refinement_iterations)
            .fit(x)
    }
}
