//! The members of a search, and the statistic that each one computes.

use std::sync::Arc;

use gmm::{Covariance, Em};
use sigtest_core::{Data, Error, Result, Seed};
use sigtest_numerics::linalg::compute_squared_distance;
use sigtest_numerics::stats::compute_quantile;

use super::model::ScoringPipeline;
use super::model::features::Features;
use super::model::features::kernels::GaussianKernels;
use super::model::features::low_density::{DENSITY_QUANTILES, DensityEstimate, LowDensityFeatures};
use super::sample::normal_scores::convert_to_data;
use super::sample::pooled::PooledSample;
use super::statistic::MemberStatistic;
use super::statistic::projection_pursuit::{MAX_PURSUIT_COLUMN_COUNT, ProjectionPursuit};
use super::statistic::retrained::RetrainedClassifier;
use super::statistic::ridge::{FeatureAggregation, Ridge, RidgeDesign};
use super::statistic::scan::bands::build_strips;
use super::statistic::scan::boxes::build_grids;
use super::statistic::scan::ranks::build_rank_cells;
use super::statistic::scan::{Scan, ScanStatistic};
use super::streams::MEMBER_STREAM;
use crate::{Classifier, Scorer};

/// With more columns than this, [`Member::Shift`] uses a random subset.
const MAX_SHIFT_COLUMN_COUNT: usize = 256;
/// With more columns than this, [`Member::Quadratic`] uses a random subset.
const MAX_QUADRATIC_COLUMN_COUNT: usize = 20;

/// One of the classifiers that a [`Search`](crate::Search) runs. Each works on normal scores.
///
/// A member is also a [`Classifier`] by itself, whose scores are not probabilities.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Member {
    /// A broad shift: linear in all columns (in a random 256, if there are more).
    Shift,
    /// A change in the shape of any one column: the maximum over cubics in a single column.
    Column,
    /// A change of shift, spread and correlation together: a full quadratic in up to 20 columns.
    Quadratic,
    /// A change in the correlation of any one pair of columns.
    Pair,
    /// Any smooth change: ridge regression on Gaussian kernels.
    #[doc(alias("rbf", "kernel_ridge"))]
    Smooth,
    /// An excess around any one of many kernel centres, in all columns at once.
    Clump,
    /// An excess in the far tail of any one column.
    Tail,
    /// An excess in regions of low density, as estimated by mixtures fitted to the pooled samples.
    Outlier,
    /// A pattern of any shape in one or two columns: a chi-squared test on a coarse grid.
    #[doc(alias = "chi_squared")]
    Grid,
    /// A narrow excess: the maximum over many small boxes in one to three columns.
    #[doc(alias("scan_statistic", "bump_hunt"))]
    Boxes,
    /// A narrow excess along a line or a circle in two columns, such as a peak in their sum, their
    /// difference or their norm.
    Band,
    /// An excess 1 to 3 standard deviations from the mean along an oblique direction, by projection pursuit in up to
    /// 48 columns. Rows outside its window score 0.
    #[doc(alias = "projection_pursuit")]
    Slab,
    /// An excess in a window of one of up to 256 columns, from a few rows at either end to half of all rows.
    #[doc(alias("BumpHunter", "multiscale_scan"))]
    Window,
    /// A user-defined classifier. It receives the columns with their original names and indices. For
    /// every permutation it is trained on one half of the rows and evaluated by its AUC on the other,
    /// which keeps the search exact and makes it much slower.
    Own {
        /// Its name in the result.
        name: String,
        /// The model.
        classifier: Arc<dyn Classifier>,
    },
}

impl Member {
    /// The members of the default search.
    pub const DEFAULT: [Self; 13] = [
        Self::Shift,
        Self::Column,
        Self::Quadratic,
        Self::Pair,
        Self::Smooth,
        Self::Clump,
        Self::Tail,
        Self::Outlier,
        Self::Grid,
        Self::Boxes,
        Self::Band,
        Self::Slab,
        Self::Window,
    ];

    /// Returns the member's name in a result.
    pub fn name(&self) -> String {
        match self {
            Self::Own { name, .. } => name.clone(),
            built_in => format!("{built_in:?}").to_lowercase(),
        }
    }

    /// Returns the offset added to the member's z-score before members are combined. It is high for a
    /// member that covers many alternatives on which no other member adds evidence.
    pub(super) fn get_z_offset(&self, column_count: usize) -> f64 {
        match self {
            Self::Quadratic if column_count > MAX_QUADRATIC_COLUMN_COUNT => -0.5,
            Self::Slab if column_count > MAX_PURSUIT_COLUMN_COUNT => -1.0,
            Self::Quadratic => 1.4,
            Self::Boxes => 1.0,
            Self::Shift | Self::Outlier | Self::Own { .. } => 0.6,
            Self::Grid | Self::Slab => 0.4,
            Self::Smooth | Self::Pair | Self::Window => 0.0,
            Self::Column | Self::Clump | Self::Tail | Self::Band => -0.5,
        }
    }

    /// Returns the factor applied to the member's cross-validated correlation when tied members are
    /// compared. It is below 1 for models that give most rows the same score, since they rank rows
    /// coarsely and explain little.
    pub(super) fn get_selection_weight(&self) -> f64 {
        match self {
            Self::Boxes | Self::Slab => 0.85,
            Self::Tail | Self::Grid | Self::Band | Self::Window => 0.75,
            _ => 1.0,
        }
    }

    /// Performs all of the member's computation that does not depend on the labels.
    pub(super) fn build_statistic<'a>(
        &'a self,
        sample: &'a PooledSample,
        seed: Seed,
    ) -> Result<Box<dyn MemberStatistic + 'a>> {
        let build_ridge = |design| Ridge::new(sample, design).map(Box::new);
        Ok(match self {
            Self::Shift => {
                let columns = seed.sample(sample.column_count, MAX_SHIFT_COLUMN_COUNT);
                build_ridge(RidgeDesign::from_columns(sample, &columns))?
            }
            Self::Column => build_ridge(build_cubic_design(sample))?,
            Self::Quadratic => build_ridge(build_quadratic_design(sample, seed))?,
            Self::Pair => build_ridge(build_pair_design(sample, seed))?,
            Self::Smooth => build_ridge(RidgeDesign {
                features: fit_kernels(sample, 192, Bandwidth { quantile: 0.5, factor: 1.0 }),
                aggregation: FeatureAggregation::Joint { penalty: 0.1 },
            })?,
            Self::Clump => build_ridge(RidgeDesign {
                features: fit_kernels(sample, 288, Bandwidth { quantile: 0.05, factor: 0.5 }),
                aggregation: FeatureAggregation::MaxOneSided,
            })?,
            Self::Tail => build_ridge(RidgeDesign {
                features: Features::TailIndicators,
                aggregation: FeatureAggregation::MaxOneSided,
            })?,
            Self::Outlier => build_ridge(RidgeDesign {
                features: fit_low_density_features(sample, seed)?,
                aggregation: FeatureAggregation::MaxOneSided,
            })?,
            // A group is one column set at two resolutions and two shifts, whose mean has a lower
            // variance than any single grid.
            Self::Grid => Box::new(Scan {
                sample,
                statistic: ScanStatistic::ChiSquared { group_size: 4 },
                binnings: build_grids(sample, &[16, 10], &[0.6, 1.0], seed),
            }),
            Self::Boxes => Box::new(Scan {
                sample,
                statistic: ScanStatistic::MaxExcess { window_lengths: &[1] },
                binnings: build_grids(sample, &[32, 12, 6], &[1.0], seed),
            }),
            Self::Band => Box::new(Scan {
                sample,
                statistic: ScanStatistic::MaxExcess { window_lengths: &[1, 3, 8] },
                binnings: build_strips(sample, seed),
            }),
            Self::Slab => Box::new(ProjectionPursuit::new(sample, seed)?),
            Self::Window => Box::new(Scan {
                sample,
                statistic: ScanStatistic::MaxDeviance,
                binnings: build_rank_cells(sample, seed),
            }),
            Self::Own { classifier, .. } => {
                Box::new(RetrainedClassifier::new(sample, &**classifier, seed)?)
            }
        })
    }
}

impl Classifier for Member {
    fn train(&self, background: &Data, target: &Data, seed: u64) -> Result<Box<dyn Scorer>> {
        let seed = Seed::new(seed);
        let sample = PooledSample::new(background, &background.aligned(target)?, seed)?;
        // For the same `seed`, this selects the same columns as `Search::test`.
        let model = self
            .build_statistic(&sample, seed.child(MEMBER_STREAM))?
            .fit_models(&[sample.compute_targets(0..0)])?
            .remove(0);
        Ok(Box::new(ScoringPipeline { normal_scores: sample.normal_scores, model }))
    }
}

/// Returns one group of three powers for each column.
fn build_cubic_design(sample: &PooledSample) -> RidgeDesign {
    let constant = sample.column_count;
    let terms = (0..sample.column_count)
        .flat_map(|column| [[column, constant, constant], [column, column, constant], [column; 3]]);
    RidgeDesign::from_monomials(terms, FeatureAggregation::MaxGroup { group_size: 3 })
}

fn build_quadratic_design(sample: &PooledSample, seed: Seed) -> RidgeDesign {
    let columns = seed.sample(sample.column_count, MAX_QUADRATIC_COLUMN_COUNT);
    let constant = sample.column_count;
    let linear_terms = columns.iter().map(|&column| [column, constant, constant]);
    let squares = columns.iter().map(|&column| [column, column, constant]);
    // Cholesky whitening is sequential, so each term's effect is adjusted for the simpler terms.
    let terms = linear_terms.chain(squares).chain(enumerate_interactions(&columns, constant));
    RidgeDesign::from_monomials(terms, FeatureAggregation::Joint { penalty: 0.01 })
}

/// Returns all pairwise products in a subset of columns, whose size bounds rows × features. With a
/// single column, the only term is its square.
fn build_pair_design(sample: &PooledSample, seed: Seed) -> RidgeDesign {
    let max_column_count = (20_000_000 / sample.row_count()).isqrt().clamp(32, 256);
    let columns = seed.sample(sample.column_count, max_column_count);
    let constant = sample.column_count;
    let square = (sample.column_count == 1).then_some([0, 0, constant]);
    let terms = enumerate_interactions(&columns, constant).chain(square);
    RidgeDesign::from_monomials(terms, FeatureAggregation::MaxGroup { group_size: 1 })
}

fn enumerate_interactions(columns: &[usize], constant: usize) -> impl Iterator<Item = [usize; 3]> {
    columns.iter().enumerate().flat_map(move |(index, &first)| {
        columns[..index].iter().map(move |&second| [first, second, constant])
    })
}

/// A kernel is 1 / e at `factor` times this `quantile` of the squared pairwise distances.
struct Bandwidth {
    quantile: f64,
    factor: f64,
}

fn fit_kernels(sample: &PooledSample, max_centre_count: usize, bandwidth: Bandwidth) -> Features {
    let centres = sample.get_subsample(max_centre_count).to_vec();
    let rows: Vec<&[f32]> = centres.chunks_exact(sample.column_count).take(128).collect();
    let mut squared_distances: Vec<f64> = (0..rows.len())
        .flat_map(|first| (0..first).map(move |second| (first, second)))
        .map(|(first, second)| compute_squared_distance(rows[first], rows[second]))
        .filter(|&distance| distance > 0.0)
        .collect();
    let squared_scale = if squared_distances.is_empty() {
        1.0
    } else {
        compute_quantile(&mut squared_distances, bandwidth.quantile)
    };
    let precision = (2.0 / (bandwidth.factor * squared_scale)) as f32;
    Features::Kernels(GaussianKernels { centres, precision })
}

/// Fits a mixture of up to 8 components, if there are enough rows, and a single Gaussian.
fn fit_low_density_features(sample: &PooledSample, seed: Seed) -> Result<Features> {
    let column_count = sample.column_count;
    let threshold_data = convert_to_data(sample.get_subsample(30_000), column_count)?;
    let training_data = convert_to_data(sample.get_subsample(6000), column_count)?;
    let (covariance, max_component_count) =
        if column_count <= 40 && training_data.rows() >= 10 * column_count {
            (Covariance::Full, (training_data.rows() / (40 * column_count)).min(8))
        } else {
            (Covariance::Diagonal, 1)
        };
    let component_counts =
        (max_component_count > 1).then_some(max_component_count).into_iter().chain([1]);
    let mut estimates = Vec::new();
    for component_count in component_counts {
        let em = Em::new(component_count)
            .covariance(covariance)
            .starts(1)
            .max_iterations(10)
            .floor(0.01);
        let mixture = match em.seed(seed.get()).fit(&training_data) {
            Err(Error::NoSpread) => continue,
            fit => fit?.mixture().clone(),
        };
        let mut log_densities = mixture.log_density(&threshold_data)?;
        let thresholds =
            DENSITY_QUANTILES.map(|probability| compute_quantile(&mut log_densities, probability));
        estimates.push(DensityEstimate { mixture, thresholds });
    }
    Ok(Features::LowDensity(LowDensityFeatures { estimates }))
}
