//! The EM iterations of one start (Dempster, Laird and Rubin 1977).

use sigtest_core::Result;
use sigtest_core::internal::Task;

use super::convergence::ConvergenceCheck;
use super::squarem::Squarem;
use crate::kernel::{Assignment, EStepKernel, PackedData, PassOutput, run_m_step};
use crate::model::MixtureParameters;

#[derive(Clone, Copy, Debug)]
pub(super) struct IterationSettings {
    pub max_iterations: usize,
    /// 0 disables both the convergence check and SQUAREM.
    pub tolerance: f64,
    pub variance_floor: f64,
}

/// The result of one start, in scaled units.
pub(super) struct StartResult {
    pub parameters: MixtureParameters,
    /// The log-likelihood of the initial parameters and after each iteration.
    pub trace: Vec<f64>,
    pub classification_log_likelihood: f64,
    pub converged: bool,
}

impl StartResult {
    pub fn get_log_likelihood(&self) -> f64 {
        self.trace[self.trace.len() - 1]
    }
}

/// Runs EM from `parameters`, and advances `task` by `max_iterations` in total.
pub(super) fn run_em(
    packed: &PackedData,
    mut parameters: MixtureParameters,
    settings: IterationSettings,
    task: &Task,
) -> Result<StartResult> {
    let IterationSettings { max_iterations, tolerance, variance_floor } = settings;
    let assignment =
        if packed.blocks.is_weighted { Assignment::Soft } else { Assignment::SoftUnweighted };
    let mut kernel = EStepKernel::new(&packed.blocks, &parameters);
    let mut convergence = ConvergenceCheck::new(tolerance, packed.data.total_weight());
    let mut trace = Vec::with_capacity(64);
    let mut squarem = Squarem::new();
    // The EM iterate to restore if `parameters` is an extrapolation that fails.
    let mut fallback = None;
    loop {
        // E step.
        let is_last = trace.len() == max_iterations;
        let output = if is_last { PassOutput::Likelihood } else { PassOutput::Moments };
        let statistics = kernel.run_e_step(&parameters, assignment, output);

        // Keep an extrapolation only if it increased the likelihood.
        if let Some(em_iterate) = fallback.take() {
            if statistics.log_likelihood > trace[trace.len() - 1] {
                squarem.accept_step();
            } else {
                squarem.reject_step();
                parameters = em_iterate;
                continue;
            }
        }

        // Convergence check. It precedes the M step so that `trace` ends at the returned parameters.
        trace.push(statistics.log_likelihood);
        let converged = convergence.has_converged(&trace, &parameters);
        if converged || is_last {
            task.advance(max_iterations + 1 - trace.len())?;
            let classification_log_likelihood = statistics.classification_log_likelihood;
            return Ok(StartResult { parameters, trace, classification_log_likelihood, converged });
        }

        // M step.
        run_m_step(&mut parameters, statistics, variance_floor)?;
        task.advance(1)?;

        // SQUAREM. One EM step restores the family's constraints and the variance floor.
        if tolerance > 0.0
            && let Some(mut extrapolated) = squarem.extrapolate_parameters(trace.len(), &parameters)
        {
            let statistics = kernel.run_e_step(&extrapolated, assignment, PassOutput::Moments);
            match run_m_step(&mut extrapolated, statistics, variance_floor) {
                Ok(()) => fallback = Some(std::mem::replace(&mut parameters, extrapolated)),
                Err(_) => squarem.reject_step(),
            }
        }
    }
}
