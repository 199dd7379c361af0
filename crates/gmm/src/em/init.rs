//! The initial parameters of EM: from k-means, from labels, or from a mixture.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use sigtest_core::internal::replace_values;
use sigtest_core::{Data, Error, Result, Seed, check};
use sigtest_numerics::linalg::compute_dot_product;

use crate::kernel::{Assignment, Blocks, EStepKernel, PackedData, PassOutput, run_m_step};
use crate::kmeans::run_lloyd;
use crate::mixture::Mixture;
use crate::model::{Covariance, MixtureParameters, Scaling};
use sigtest_numerics::two_means::{Points, TwoMeansSolver};

/// Above this column count, the best split of whitened data fits noise.
const MAX_WHITENED_COLUMNS: usize = 64;
const KMEANS_TOLERANCE: f64 = 5e-3;
const WHITENING_VARIANCE_FLOOR: f64 = 1e-8;

// Children of the seed of one start.
const SUBSAMPLE_STREAM: usize = 0;
const TWO_MEANS_STREAM: usize = 1;
const KMEANS_STREAM: usize = 2;

#[derive(Clone, Debug)]
pub(super) enum InitMethod {
    KMeans,
    Labels(Arc<[usize]>),
    Mixture(Box<Mixture>),
}

/// A subsample of the rows, with a k-means label for each.
struct LabelledSample {
    data: Data,
    labels: Vec<usize>,
}

type SamplesByStart = BTreeMap<usize, Arc<LabelledSample>>;

/// The k-means results for one component count, so that the covariance families can share them.
pub(crate) struct InitCache(Option<Mutex<SamplesByStart>>);

impl InitCache {
    pub fn new_enabled() -> Self {
        Self(Some(Mutex::default()))
    }

    pub fn new_disabled() -> Self {
        Self(None)
    }

    fn lock_samples(&self) -> Option<MutexGuard<'_, SamplesByStart>> {
        self.0.as_ref()?.lock().ok()
    }

    /// The lock is not held during `compute_sample`, so starts run in parallel.
    fn get_or_compute_sample(
        &self,
        start_index: usize,
        compute_sample: impl FnOnce() -> Result<LabelledSample>,
    ) -> Result<Arc<LabelledSample>> {
        if let Some(samples) = self.lock_samples()
            && let Some(sample) = samples.get(&start_index)
        {
            return Ok(sample.clone());
        }
        let sample = Arc::new(compute_sample()?);
        if let Some(mut samples) = self.lock_samples() {
            samples.insert(start_index, sample.clone());
        }
        Ok(sample)
    }
}

/// Computes the initial parameters of each start of one fit.
pub(super) struct Initialiser<'a> {
    pub packed: &'a PackedData<'a>,
    pub method: &'a InitMethod,
    pub cache: &'a InitCache,
    pub family: Covariance,
    pub component_count: usize,
    pub variance_floor: f64,
    pub seed: Seed,
}

impl Initialiser<'_> {
    pub fn initialise_parameters(&self, start_index: usize) -> Result<MixtureParameters> {
        let PackedData { data, scaling, blocks } = self.packed;
        let estimate = |blocks: &Blocks, labels: &[usize]| {
            estimate_from_labels(
                blocks,
                labels,
                self.create_standard_parameters(),
                self.variance_floor,
            )
        };
        match self.method {
            InitMethod::Mixture(mixture) => self.rescale_mixture(mixture),
            InitMethod::Labels(labels) => {
                self.check_labels(labels)?;
                estimate(blocks, labels)
            }
            InitMethod::KMeans if self.component_count == 1 => {
                estimate(blocks, &vec![0; data.rows()])
            }
            InitMethod::KMeans => {
                let sample = self
                    .cache
                    .get_or_compute_sample(start_index, || self.cluster_subsample(start_index))?;
                if sample.data.rows() == data.rows() {
                    estimate(blocks, &sample.labels)
                } else {
                    estimate(&Blocks::new(&sample.data, scaling), &sample.labels)
                }
            }
        }
    }

    fn create_standard_parameters(&self) -> MixtureParameters {
        let dimension = self.packed.scaling.get_dimension();
        MixtureParameters::new_standard(self.family, self.component_count, dimension)
    }

    fn check_labels(&self, labels: &[usize]) -> Result<()> {
        let data = self.packed.data;
        check::length("`labels` (one for each row)", data.rows(), labels.len())?;
        let mut masses = vec![0.0; self.component_count];
        for (row, &label) in labels.iter().enumerate() {
            check::setting(
                label < self.component_count,
                "label in `Em::start_from_labels`",
                label as f64,
                "a value below the number of components",
            )?;
            masses[label] += data.weight(row);
        }
        check::setting(
            !masses.contains(&0.0),
            "group weight in `Em::start_from_labels`",
            0.0,
            "labels that use every component",
        )
    }

    /// Runs k-means on a subsample, standardised for an even `start_index` and whitened for an odd one.
    fn cluster_subsample(&self, start_index: usize) -> Result<LabelledSample> {
        let Self { packed: &PackedData { data, .. }, component_count, .. } = *self;
        let seed = self.seed.child(start_index);
        let subsample_size = (100 * component_count)
            .max(8 * component_count * data.columns())
            .clamp(2000, 20_000)
            .max(4 * component_count);
        let subsample = if data.weights().is_none() && data.rows() > subsample_size {
            data.select_rows(&seed.child(SUBSAMPLE_STREAM).sample(data.rows(), subsample_size))?
        } else {
            data.clone()
        };
        let mut points = subsample.standardise()?;
        if start_index % 2 == 1
            && data.columns() <= MAX_WHITENED_COLUMNS
            && points.rows() > 2 * data.columns()
        {
            points = whiten_and_stretch_rows(&points, seed.child(TWO_MEANS_STREAM))?;
        }
        let packed = PackedData::from_scaling(&points, Scaling::new_identity(points.columns()));
        let result =
            run_lloyd(&packed, component_count, KMEANS_TOLERANCE, seed.child(KMEANS_STREAM));
        Ok(LabelledSample { labels: result.centres.labels(&points)?, data: subsample })
    }

    /// Converts the parameters of `mixture` to the scaled units of this fit.
    fn rescale_mixture(&self, mixture: &Mixture) -> Result<MixtureParameters> {
        let scaling = &self.packed.scaling;
        let Scaling { names, centre, varying, scale } = scaling;
        check::length(
            "the components in `Em::start_from`",
            self.component_count,
            mixture.components(),
        )?;
        check::length("the columns in `Em::start_from`", centre.len(), mixture.columns())?;
        if let (Some(expected), Some(actual)) = (names, &mixture.scaling.names)
            && expected != actual
        {
            return Err(Error::Unsupported {
                what: "the column names of the mixture in `Em::start_from` differ from the data's",
                remedy: "reorder the data's columns with `Data::select_columns`",
            });
        }
        let mut parameters = self.create_standard_parameters();
        parameters.weights.copy_from_slice(mixture.weights());
        parameters.means =
            mixture.means().iter().flat_map(|mean| scaling.scale_row(mean)).collect();
        // A column that is constant in `mixture` starts with variance 1 in scaled units.
        let is_constant: Vec<bool> = varying
            .iter()
            .map(|&column| mixture.get_covariance(0, column, column) == 0.0)
            .collect();
        parameters.set_covariances(|component, i, j| {
            mixture.get_covariance(component, varying[i], varying[j]) / (scale[i] * scale[j])
                + f64::from(i == j && is_constant[i])
        });
        parameters.update_cholesky_factors()?;
        check::finite("means in `Em::start_from` (in standard deviations)", &parameters.shifts)?;
        Ok(parameters)
    }
}

/// Runs one M step with each row assigned to the component in `labels`.
fn estimate_from_labels(
    blocks: &Blocks,
    labels: &[usize],
    mut parameters: MixtureParameters,
    variance_floor: f64,
) -> Result<MixtureParameters> {
    let mut kernel = EStepKernel::new(blocks, &parameters);
    let statistics = kernel.run_e_step(&parameters, Assignment::Fixed(labels), PassOutput::Moments);
    run_m_step(&mut parameters, statistics, variance_floor)?;
    Ok(parameters)
}

/// Whitens standardised `data`, then stretches it along the direction of its best 2-means split.
/// Whitening alone shrinks that direction, because the separation adds to its variance.
fn whiten_and_stretch_rows(data: &Data, seed: Seed) -> Result<Data> {
    let row_count = data.rows();
    let dimension = data.columns();
    let gaussian = estimate_from_labels(
        &Blocks::new(data, &Scaling::new_identity(dimension)),
        &vec![0; row_count],
        MixtureParameters::new_standard(Covariance::Full, 1, dimension),
        WHITENING_VARIANCE_FLOOR,
    )?;
    let whiten_row = |row| {
        gaussian
            .whiteners
            .chunks_exact(dimension)
            .map(move |factors| compute_dot_product(factors, row))
    };
    let mut values: Vec<f64> = data.iter_rows().flat_map(whiten_row).collect();

    let row_indices: Vec<usize> = (0..row_count).collect();
    let points =
        Points::new(&row_indices, dimension, |row, column| values[row * dimension + column]);
    let split = TwoMeansSolver::for_whitened_points(row_count.div_ceil(20), dimension)
        .find_partition(&points, &mut seed.stream());
    let within_variance = (1.0 - split.between_sum_of_squares / row_count as f64).max(0.01);
    let stretch = within_variance.recip() - 1.0;
    for row in values.chunks_exact_mut(dimension) {
        let displacement = stretch * compute_dot_product(row, &split.direction);
        row.iter_mut()
            .zip(&split.direction)
            .for_each(|(value, unit)| *value += displacement * unit);
    }
    replace_values(data, dimension, values)
}
