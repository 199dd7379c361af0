//! The result of SigClust, with its column effects, report and plot.

use nalgebra::DMatrix;
use sigtest_core::internal::{
    DEFAULT_ALPHA, ScreenedData, build_test_report, describe_preparation,
};
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, number};
use sigtest_core::{
    Data, Evidence, Projection, Result, Screening, Standing, Valley, impl_test_result,
};
use sigtest_numerics::stats::{compute_log_normal_survival, compute_mean, compute_variance};

use crate::{Index, NullModel};

const REPORTED_EFFECT_COUNT: usize = 5;
const MAX_PLOTTED_EIGENVALUE_COUNT: usize = 300;

/// The difference of one column between the sides of a split. The split was selected to maximise such
/// differences, so an effect has no p-value.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Effect {
    /// The column index.
    pub column: usize,
    /// The column name.
    pub name: String,
    /// The mean of side 1 minus the mean of side 0.
    pub difference: f64,
    /// `difference` divided by the standard deviation of the column.
    pub standardised: f64,
}

/// Returns n₀ n₁ / (n₀ + n₁), where n₀ and n₁ count the `labels` equal to 0 and 1.
fn compute_effective_size(labels: &[usize]) -> f64 {
    let row_count = labels.len() as f64;
    let side_size = labels.iter().sum::<usize>() as f64;
    side_size * (row_count - side_size) / row_count
}

/// Returns the effect of every column, in decreasing order of `standardised.abs()`.
pub(super) fn compute_effects(x: &Data, residuals: &DMatrix<f64>, labels: &[usize]) -> Vec<Effect> {
    let effective_size = compute_effective_size(labels);
    let columns = residuals.as_slice().chunks_exact(labels.len()).zip(x.column_labels());
    let mut effects: Vec<Effect> = columns
        .enumerate()
        .map(|(column, (values, name))| {
            let side_sum: f64 =
                values.iter().zip(labels).map(|(value, &label)| value * label as f64).sum();
            let difference = side_sum / effective_size;
            let sd = compute_variance(values).sqrt();
            let standardised = if sd > 0.0 { difference / sd } else { 0.0 };
            Effect { column, name, difference, standardised }
        })
        .collect();
    effects.sort_by(|a, b| b.standardised.abs().total_cmp(&a.standardised.abs()));
    effects
}

/// Returns the plain index of the split `labels` on all columns, given its `effects`.
pub(super) fn compute_plain_index(
    effects: &[Effect],
    residuals: &DMatrix<f64>,
    labels: &[usize],
) -> f64 {
    let between_sum_of_squares = compute_effective_size(labels)
        * effects.iter().map(|effect| effect.difference.powi(2)).sum::<f64>();
    (1.0 - between_sum_of_squares / residuals.norm_squared()).max(0.0)
}

/// The side of each row of `x`, given the `sides` of the screened rows. A row that was left out takes the
/// side with the nearer centroid, each column counting in its standard deviations and up to a limit.
pub(super) fn extend_sides(x: &Data, screened: &ScreenedData, sides: &[bool]) -> Result<Vec<bool>> {
    const MAX_DEVIATION: f64 = 4.0;
    if sides.len() == x.rows() {
        return Ok(sides.into());
    }
    let compute_centroid = |side: bool| {
        let rows = Vec::from_iter((0..sides.len()).filter(|&row| sides[row] == side));
        screened.data.select_rows(&rows).map(|rows| rows.moments().means)
    };
    let (centroids, sds) =
        ([compute_centroid(false)?, compute_centroid(true)?], screened.data.moments().sds);
    let find_side = |row: usize| {
        if let Ok(index) = screened.row_indices.binary_search(&row) {
            return sides[index];
        }
        let [first_distance, second_distance] = centroids.each_ref().map(|centroid| {
            let columns = x.row(row).iter().zip(centroid).zip(&sds).filter(|(_, sd)| **sd > 0.0);
            columns
                .map(|((value, mean), sd)| ((value - mean) / sd).abs().min(MAX_DEVIATION).powi(2))
                .sum::<f64>()
        });
        second_distance < first_distance
    };
    Ok(Vec::from_fn(x.rows(), find_side))
}

/// The result of a [`SigClust`](crate::SigClust). Its p-value is in the [`Evidence`] that it
/// dereferences to, whose statistic is the value of the most significant index.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::SigClustTestRecord",
        try_from = "crate::format_v1::SigClustTestRecord"
    )
)]
pub struct SigClustTest {
    pub(crate) evidence: Evidence,
    pub(crate) index: Index,
    pub(crate) standings: Vec<(Index, Standing)>,
    pub(crate) cluster_index: f64,
    pub(crate) labels: Vec<usize>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) valley: Valley,
    pub(crate) null_model: Option<NullModel>,
    pub(crate) projection: Projection,
    pub(crate) screening: Screening,
}

impl SigClustTest {
    /// The side of each row, 0 or 1. The first row is on side 0.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The row count of each side.
    pub fn sizes(&self) -> [usize; 2] {
        let second_size: usize = self.labels.iter().sum();
        [self.labels.len() - second_size, second_size]
    }

    /// The most significant index, which selected the split.
    pub fn index(&self) -> Index {
        self.index
    }

    /// The value and the p-values of `index`; `None` if it was not tested.
    pub fn standing(&self, index: Index) -> Option<Standing> {
        self.standings.iter().find(|(tested, _)| *tested == index).map(|&(_, standing)| standing)
    }

    /// The plain index of the split, on all columns.
    pub fn cluster_index(&self) -> f64 {
        self.cluster_index
    }

    /// The effect of each column, in decreasing order of absolute standardised difference.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The dip test on half of the rows, along the split direction estimated from the other half.
    #[doc(alias = "dip_test")]
    pub fn valley(&self) -> Valley {
        self.valley
    }

    /// The outliers, copied rows and columns that were not used as they are.
    pub fn get_screening(&self) -> &Screening {
        &self.screening
    }

    /// The indices of the columns that were excluded, as constant or by the screening.
    pub fn left_out(&self) -> Vec<usize> {
        self.projection.left_out()
    }

    /// The eigenvalues and the noise variance of a parametric null.
    pub fn null_model(&self) -> Option<&NullModel> {
        self.null_model.as_ref()
    }

    /// For a parametric null, the p-value from a normal distribution fitted to the null draws. It is an
    /// extrapolation, which can be far below the smallest Monte Carlo p-value.
    #[doc(alias = "pvalnorm")]
    pub fn normal_fit_p_value(&self) -> Option<f64> {
        let draws = self.null_draws();
        let sd = compute_variance(draws).sqrt();
        (self.null_model.is_some() && sd > 0.0).then(|| {
            compute_log_normal_survival((compute_mean(draws) - self.statistic()) / sd)
                .exp()
                .max(f64::MIN_POSITIVE)
        })
    }

    /// The test decision, the split, the dip test and the five largest effects.
    pub fn report(&self) -> Report {
        let [first_size, second_size] = self.sizes();
        let effect_rows = self.effects.iter().take(REPORTED_EFFECT_COUNT).map(|effect| {
            [effect.name.clone(), number(effect.difference), number(effect.standardised)]
        });
        build_test_report(
            &self.evidence,
            "SigClust",
            DEFAULT_ALPHA,
            "The rows divide better than one Gaussian would",
            "The rows divide no better than one Gaussian might",
        )
        .say(format!("The {} index splits them into {first_size} and {second_size}.", self.index))
        .say_each(self.normal_fit_p_value().map(|p_value| {
            format!("A normal fit to the draws extrapolates to p = {}.", number(p_value))
        }))
        .say(self.valley)
        .say_each(describe_preparation(&self.screening, &self.projection))
        .table(
            Table::new(["column", "difference", "in standard deviations"]).with_rows(effect_rows),
        )
    }

    /// The null distribution with the observed index, and the eigenvalues of a parametric null.
    pub fn plot(&self) -> Plot {
        let point_count = self.labels.len().min(MAX_PLOTTED_EIGENVALUE_COUNT);
        let build_line = |eigenvalues: &[f64]| {
            let ranked = eigenvalues.iter().take(point_count).zip(1..);
            Mark::Line(ranked.map(|(&eigenvalue, rank)| [f64::from(rank), eigenvalue]).collect())
        };
        let eigenvalue_panel = self.null_model.iter().map(|model| {
            Panel::new("Eigenvalues", "component", "variance")
                .draw_named("sample", 0, build_line(&model.sample_eigenvalues))
                .draw_named("null", 1, build_line(&model.eigenvalues))
        });
        self.evidence.plot().beside(eigenvalue_panel.collect::<Plot>())
    }
}

impl_test_result!(SigClustTest);
