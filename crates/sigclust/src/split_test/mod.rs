//! SigClust: the test of one two-way split.

pub(crate) mod radii;
pub(crate) mod residuals;
mod result;

use nalgebra::DMatrix;
use sigtest_core::internal::{
    ScreenedData, ScreeningRule, check_decomposable, project_with_jitter, require_unweighted,
    rescale_evidence,
};
use sigtest_core::{
    Calibrated, Data, Draws, Error, Monitor, MonteCarlo, Projection, Resampling, Result, Seed,
    Standing, Valley, check,
};
use sigtest_numerics::linalg::ResidualSpace;

use self::radii::equalise_radii;
use self::residuals::{check_covariates, compute_residuals};
pub use self::result::{Effect, SigClustTest};
use self::result::{compute_effects, compute_plain_index, extend_sides};
use crate::index::evaluator::{ClusterIndexEvaluator, IndexSet};
use crate::index::{Index, cluster_index, group_rows_by_label};
use crate::null::parametric::{GivenSplit, run_parametric_test};
use crate::null::rotation::run_rotation_test;
use crate::null::{CalibratedSplit, Null, NullModel};
use crate::streams::{SCREENING_STREAM, VALLEY_STREAM};

/// The minimum row count of each side of a split.
pub(crate) const MIN_CLUSTER_SIZE: usize = 3;

// Children of the seed of `VALLEY_STREAM`.
const DIRECTION_STREAM: usize = 0;
const DIP_TEST_STREAM: usize = 1;
const JITTER_STREAM: usize = 2;

/// The test of the best two-way split.
///
/// By default the plain and the whitened [`Index`] are calibrated jointly against rotations of the
/// rows. Each side of a split has at least max(3, n / 20) of the n rows, so an outlier is not a cluster.
/// The data are [screened](crate::Screening) first.
///
/// **Null hypothesis:** the rows come from one Gaussian, with any mean and covariance. The default is
/// exact for any number of rows and columns. **Assumes** independent rows, and columns whose selection
/// depended only on their means and covariances. **A rejection means** that the rows split better than
/// a Gaussian sample would. A uniform sample does too, so check the
/// [`valley`](SigClustTest::valley) before you infer separate groups.
///
/// ```
/// use sigclust::{Data, Index, Mixture, SigClust};
///
/// // Two groups that differ in the first column, while the second has far more variance.
/// let x = Mixture::spherical(&[1.0, 1.0], &[[0.0, 0.0], [5.0, 0.0]], 1.0)?.sample(200, 1)?;
/// let x = Data::from_rows(x.iter_rows().map(|row| [row[0], 50.0 * row[1]]))?;
///
/// let test = SigClust::new().test(&x)?;
/// assert!(test.rejects(0.01)?);
/// assert_eq!((test.index(), test.effects()[0].column), (Index::Whitened, 0));
/// # Ok::<(), sigclust::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SigClust {
    null: Null,
    pub(crate) draws: Draws,
    index_set: IndexSet,
    pub(crate) min_cluster_size: usize,
    pub(crate) covariates: Option<Data>,
    labels: Option<Vec<usize>>,
    is_screened: bool,
    seed: Seed,
    monitor: Monitor,
}

impl Default for SigClust {
    fn default() -> Self {
        Self {
            null: Null::default(),
            draws: Draws::UpTo(999),
            index_set: IndexSet::PlainAndWhitened,
            min_cluster_size: MIN_CLUSTER_SIZE,
            covariates: None,
            labels: None,
            is_screened: true,
            seed: Seed::default(),
            monitor: Monitor::default(),
        }
    }
}

/// The outcome of a test, without the effects and the dip test.
pub(crate) struct SplitTestResult {
    /// The statistics are 1 − index, so that larger is more extreme.
    pub calibrated: Calibrated,
    pub sides: Vec<bool>,
    /// `None` for a parametric null.
    pub evaluator: Option<ClusterIndexEvaluator>,
    /// `None` for the rotation null.
    pub null_model: Option<NullModel>,
    /// The rows, centred and with the covariates regressed out.
    pub residuals: DMatrix<f64>,
}

impl SplitTestResult {
    fn get_tested_indices(&self) -> &[Index] {
        self.evaluator.as_ref().map_or(&[Index::Plain], |evaluator| &evaluator.indices)
    }

    /// Returns the most significant index.
    pub fn get_best_index(&self) -> Index {
        self.get_tested_indices()[self.calibrated.best]
    }
}

impl SigClust {
    /// The default test.
    pub fn new() -> Self {
        Self::default()
    }

    /// The null distribution (default [`Null::Rotation`]). The parametric nulls use the plain index
    /// alone, with no minimum cluster size.
    #[doc(alias = "icovest")]
    pub fn null(self, null: Null) -> Self {
        Self { null, ..self }
    }

    /// Makes exactly `draw_count` null draws (default: up to 999, stopping early when the p-value is
    /// large).
    #[doc(alias = "n_resamples", alias = "nsim")]
    pub fn simulations(self, draw_count: usize) -> Self {
        Self { draws: Draws::Exactly(draw_count), ..self }
    }

    /// Adds [`Index::SizeWeighted`], for clusters of very unequal size.
    pub fn size_weighted(self) -> Self {
        Self { index_set: IndexSet::WithSizeWeighted, ..self }
    }

    /// Regresses `covariates` out of the rows; the test remains exact. Encode a batch or another factor
    /// with [`Data::indicators`].
    pub fn covariates(self, covariates: &Data) -> Self {
        Self { covariates: Some(covariates.clone()), ..self }
    }

    /// Tests the split that `labels`, with two distinct values, define.
    ///
    /// Each null draw still uses its best split, so `labels` may come from clustering the same rows.
    /// Each side requires 3 rows; if one has fewer than n / 20, its size becomes the minimum cluster
    /// size of the draws. The dip test still uses the direction of the best split of its training half,
    /// since `labels` may depend on the rows that it holds out.
    pub fn labels(self, labels: &[usize]) -> Self {
        Self { labels: Some(labels.into()), ..self }
    }

    /// Tests the rows and columns as they are, with no [`Screening`](crate::Screening). The parametric
    /// nulls always do.
    pub fn without_screening(self) -> Self {
        Self { is_screened: false, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Runs the test.
    ///
    /// # Errors
    /// If `x` has fewer than 6 rows, has weights, or has no varying column; if `labels` or `covariates`
    /// do not match its rows; or if a parametric null is combined with covariates, the size-weighted
    /// index, or more than 3,000 of both rows and columns.
    pub fn test(&self, x: &Data) -> Result<SigClustTest> {
        self.check_input(x)?;
        let rule =
            ScreeningRule { min_cluster_size: self.min_cluster_size, ..ScreeningRule::default() };
        let screened = self.screen_data(x, rule, self.seed.child(SCREENING_STREAM))?;
        let result = self.select_rows(&screened.row_indices)?.run_split_test(&screened.data)?;
        let index = result.get_best_index();
        let standings = (result.get_tested_indices().iter().zip(&result.calibrated.members))
            .map(|(&index, &standing)| {
                (index, Standing { statistic: 1.0 - standing.statistic, ..standing })
            })
            .collect();
        let SplitTestResult { calibrated, sides, null_model, residuals, .. } = result;
        let all_sides = match &self.labels {
            Some(labels) => convert_labels_to_sides(x, labels)?,
            None => extend_sides(x, &screened, &sides)?,
        };
        let convert_sides = |sides: &[bool]| {
            Vec::from_iter(sides.iter().map(|&side| usize::from(side != all_sides[0])))
        };
        let (labels, tested_labels) = (convert_sides(&all_sides), convert_sides(&sides));
        let effects = compute_effects(x, &residuals, &tested_labels);
        Ok(SigClustTest {
            evidence: rescale_evidence(calibrated.evidence, |explained| 1.0 - explained),
            valley: self.run_dip_test(&residuals, index)?,
            projection: Projection::varying(&screened.data)?,
            screening: screened.screening,
            cluster_index: compute_plain_index(&effects, &residuals, &tested_labels),
            index,
            standings,
            labels,
            effects,
            null_model,
        })
    }

    fn check_input(&self, x: &Data) -> Result<()> {
        require_unweighted(x, "`SigClust`")?;
        self.draws.check()?;
        check::rows("`SigClust`", 2 * self.min_cluster_size, x.rows())?;
        self.labels.iter().try_for_each(|labels| convert_labels_to_sides(x, labels).map(drop))?;
        self.covariates.iter().try_for_each(|covariates| check_covariates(x, covariates))
    }

    pub(crate) fn screen_data(
        &self,
        x: &Data,
        rule: ScreeningRule,
        seed: Seed,
    ) -> Result<ScreenedData> {
        if self.is_screened && self.null == Null::Rotation {
            rule.screen_data(x, seed)
        } else {
            Ok(ScreenedData::from_unscreened(x))
        }
    }

    /// The settings for the subset `rows` of the rows that `covariates` and `labels` describe.
    pub(crate) fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self {
            covariates: self
                .covariates
                .as_ref()
                .map(|covariates| covariates.select_rows(rows))
                .transpose()?,
            labels: self
                .labels
                .as_ref()
                .map(|labels| rows.iter().map(|&row| labels[row]).collect()),
            ..self.clone()
        })
    }

    pub(crate) fn run_split_test(&self, x: &Data) -> Result<SplitTestResult> {
        self.check_input(x)?;
        let (space, residuals) = compute_residuals(x, self.covariates.as_ref())?;
        let given_sides =
            self.labels.as_deref().map(|labels| convert_labels_to_sides(x, labels)).transpose()?;
        if self.null == Null::Rotation {
            self.test_against_rotations(&space, residuals, given_sides.as_deref())
        } else {
            self.test_against_gaussian(x, residuals, given_sides)
        }
    }

    fn test_against_rotations(
        &self,
        space: &ResidualSpace,
        residuals: DMatrix<f64>,
        given_sides: Option<&[bool]>,
    ) -> Result<SplitTestResult> {
        let row_count = residuals.nrows();
        let mut min_cluster_size = self.compute_min_cluster_size(row_count);
        if let Some(sides) = given_sides {
            let side_size = sides.iter().filter(|&&side| side).count();
            min_cluster_size = min_cluster_size.min(side_size).min(row_count - side_size);
        }
        let equalised = equalise_radii(&residuals, space).filter(|_| self.is_screened);
        let evaluator = ClusterIndexEvaluator::new(
            equalised.as_ref().unwrap_or(&residuals),
            row_count,
            min_cluster_size,
            self.index_set,
        )?;
        let monte_carlo = self.build_monte_carlo(Resampling::Rotation);
        let CalibratedSplit { calibrated, sides } =
            run_rotation_test(&evaluator, space, given_sides, monte_carlo)?;
        Ok(SplitTestResult {
            calibrated,
            sides,
            evaluator: Some(evaluator),
            null_model: None,
            residuals,
        })
    }

    fn test_against_gaussian(
        &self,
        x: &Data,
        residuals: DMatrix<f64>,
        given_sides: Option<Vec<bool>>,
    ) -> Result<SplitTestResult> {
        if self.covariates.is_some() || self.index_set == IndexSet::WithSizeWeighted {
            return Err(Error::Unsupported {
                what: "the parametric nulls support neither `covariates` nor `size_weighted`",
                remedy: "use the default, `Null::Rotation`",
            });
        }
        check_decomposable(x)?;
        let varying_columns = x.moments().varying()?;
        let varying_residuals = (varying_columns.len() < x.columns())
            .then(|| residuals.select_columns(&varying_columns));
        let centred = varying_residuals.as_ref().unwrap_or(&residuals);
        let model = NullModel::new(self.null, centred)?;
        let given_split = match given_sides.zip(self.labels.as_deref()) {
            Some((sides, labels)) => {
                Some(GivenSplit { sides, cluster_index: cluster_index(x, labels)? })
            }
            None => None,
        };
        let monte_carlo = self.build_monte_carlo(Resampling::Simulation);
        let CalibratedSplit { calibrated, sides } =
            run_parametric_test(&model, centred, given_split, monte_carlo)?;
        Ok(SplitTestResult {
            calibrated,
            sides,
            evaluator: None,
            null_model: Some(model),
            residuals,
        })
    }

    fn build_monte_carlo(&self, resampling: Resampling) -> MonteCarlo<'_> {
        MonteCarlo { resampling, draws: self.draws, seed: self.seed, monitor: &self.monitor }
    }

    fn compute_min_cluster_size(&self, row_count: usize) -> usize {
        self.min_cluster_size.max(row_count / 20)
    }

    /// Estimates the split direction on half of the rows, and runs the dip test along it on the others.
    pub(crate) fn run_dip_test(&self, residuals: &DMatrix<f64>, index: Index) -> Result<Valley> {
        let row_count = residuals.nrows();
        let seed = self.seed.child(VALLEY_STREAM);
        let [training_rows, validation_rows] = seed.split(row_count, row_count / 2);
        let mut training = residuals.select_rows(&training_rows);
        ResidualSpace::centred(training_rows.len()).project(&mut training);
        let min_cluster_size =
            self.compute_min_cluster_size(row_count).div_ceil(2).min(row_count / 4);
        let direction = match ClusterIndexEvaluator::new(
            &training,
            row_count,
            min_cluster_size,
            self.index_set,
        ) {
            Err(Error::NoSpread) => vec![1.0; residuals.ncols()],
            evaluator => {
                evaluator?.find_best_direction(index, seed.child(DIRECTION_STREAM)).data.into()
            }
        };
        let validation = residuals.select_rows(&validation_rows);
        let scores = project_with_jitter(&validation, &direction, seed.child(JITTER_STREAM));
        Valley::test(scores, seed.child(DIP_TEST_STREAM).get())
    }
}

/// Checks that `labels` has two values, and returns `true` for each row that has the larger one.
fn convert_labels_to_sides(x: &Data, labels: &[usize]) -> Result<Vec<bool>> {
    let groups = group_rows_by_label(x, labels)?;
    check::setting(
        groups.len() == 2,
        "number of distinct `labels`",
        groups.len() as f64,
        "2 (`Hierarchical::merge` tests more clusters)",
    )?;
    let smaller_size = groups[0].len().min(groups[1].len());
    if smaller_size < MIN_CLUSTER_SIZE {
        return Err(Error::TooFewRows {
            what: "each cluster in `labels`",
            needed: MIN_CLUSTER_SIZE,
            found: smaller_size,
            remedy: "so few rows are outliers, not a cluster: remove them, or assign the other label",
        });
    }
    let min_label = labels.iter().min();
    Ok(labels.iter().map(|label| Some(label) != min_label).collect())
}
