//! Lloyd's algorithm, on the EM kernel with hard assignments.

use sigtest_core::Seed;

use super::init::initialise_kmeans_plus_plus;
use crate::kernel::{Assignment, EStepKernel, PackedData, PassOutput, update_means};
use crate::mixture::Mixture;
use crate::model::{Covariance, MixtureParameters};

const MAX_ITERATIONS: usize = 300;

pub(crate) struct LloydResult {
    /// Identical spherical components, so that the most probable one is the nearest.
    pub centres: Mixture,
    /// The within-cluster sum of squares, in scaled units.
    pub inertia: f64,
}

/// Runs one start until the relative decrease of the inertia is at most `tolerance`.
pub(crate) fn run_lloyd(
    packed: &PackedData,
    cluster_count: usize,
    tolerance: f64,
    seed: Seed,
) -> LloydResult {
    let dimension = packed.scaling.get_dimension();
    let mut parameters =
        MixtureParameters::new_standard(Covariance::SharedSpherical, cluster_count, dimension);
    parameters.means = initialise_kmeans_plus_plus(packed, cluster_count, seed);
    let mut kernel = EStepKernel::new(&packed.blocks, &parameters);
    let mut inertia = f64::INFINITY;
    for iteration in 0..=MAX_ITERATIONS {
        // With identity `whiteners` and `log_normalisers` of 0, a log density is −½ the squared distance.
        for (shift, mean) in parameters.shifts.iter_mut().zip(&parameters.means) {
            *shift = -mean;
        }
        let statistics = kernel.run_e_step(&parameters, Assignment::Hard, PassOutput::Moments);
        let previous_inertia = std::mem::replace(&mut inertia, -2.0 * statistics.log_likelihood);
        if iteration == MAX_ITERATIONS || previous_inertia - inertia <= tolerance * inertia {
            break;
        }
        update_means(&mut parameters, statistics);
    }
    LloydResult { centres: Mixture { scaling: packed.scaling.clone(), parameters }, inertia }
}
