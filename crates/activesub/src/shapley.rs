//! Shapley values by permutation sampling.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use sigtest_core::internal::{copy_column_names, require_unweighted, start_task};
use sigtest_core::report::{Mark, Panel, Plot, Report, Table, impl_result_display, number};
use sigtest_core::{Data, Monitor, Result, Seed, check};
use sigtest_numerics::stats::{argsort, compute_mean, compute_variance};

/// The approximate number of matrix entries in one call of the model.
const VALUES_PER_BATCH: usize = 1_000_000;
const MAX_DISPLAYED_COLUMNS: usize = 20;

/// Settings for sampled Shapley values: each column's contribution to a row's score.
///
/// A sample starts from a random reference row and replaces its values by those of the explained row,
/// one column at a time in random order. A column's marginal contribution is the resulting change in
/// the score. That **assumes** that the model can score such mixed rows, which are unrealistic when
/// columns are strongly correlated.
///
/// A row's values add up to its score less the [base value](Attributions::get_base_value). The
/// sampled reference rows' mean score differs from that, which is corrected as a control variate.
///
/// ```
/// use activesub::{Data, Shapley};
///
/// let (rows, reference) = (Data::from_rows([[1.0, 1.0]])?, Data::from_rows([[0.0, 0.0]])?);
/// let model = |x: &Data| Ok(x.iter_rows().map(|row| 3.0 * row[0] + row[1]).collect());
/// assert_eq!(Shapley::new().explain(model, &rows, &reference)?.values(0), [3.0, 1.0]);
/// # Ok::<(), activesub::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("SHAP", "PermutationExplainer", "feature_attribution"))]
pub struct Shapley {
    sample_count: usize,
    seed: Seed,
    monitor: Monitor,
}

impl Default for Shapley {
    fn default() -> Self {
        Self { sample_count: 100, seed: Seed::default(), monitor: Monitor::new() }
    }
}

impl Shapley {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of column permutations for each row (default 100).
    #[doc(alias("nsamples", "n_permutations"))]
    pub fn samples(self, sample_count: usize) -> Self {
        Self { sample_count, ..self }
    }

    sigtest_core::impl_seed_and_monitor!();

    /// Explains the score that `model` gives each of `rows`, relative to the `reference` rows.
    ///
    /// # Errors
    /// If the columns differ, there are weights, `model` fails or is not finite, `samples` is outside
    /// 2..=1,000,000, samples × columns² is above 10⁸, or rows × samples × columns² is above 10¹³.
    #[doc(alias = "shap_values")]
    pub fn explain(
        &self,
        model: impl Fn(&Data) -> Result<Vec<f64>> + Sync,
        rows: &Data,
        reference: &Data,
    ) -> Result<Attributions> {
        let reference = rows.aligned(reference)?;
        self.validate_inputs(rows, &reference)?;
        let base_value = compute_mean(&score_rows(&model, &reference)?);
        let row_scores = score_rows(&model, rows)?;
        let task = start_task(&self.monitor, "rows", rows.rows());
        let explain_row = |row: usize| -> Result<(Vec<f64>, Vec<f64>)> {
            let contributions = self.sample_contributions(&model, rows, row, &reference)?;
            task.advance(1)?;
            Ok(estimate_values(&contributions, row_scores[row] - base_value))
        };
        let (values, standard_errors) =
            (0..rows.rows()).into_par_iter().map(explain_row).collect::<Result<_>>()?;
        let column_names = rows.column_labels();
        Ok(Attributions { column_names, values, standard_errors, base_value: Some(base_value) })
    }

    /// The marginal contributions to the score of `rows.row(row)`, indexed by column, then sample.
    fn sample_contributions(
        &self,
        model: impl Fn(&Data) -> Result<Vec<f64>>,
        rows: &Data,
        row: usize,
        reference: &Data,
    ) -> Result<Vec<Vec<f64>>> {
        let column_count = rows.columns();
        let path_length = column_count + 1;
        let batch_size = VALUES_PER_BATCH.div_ceil(column_count * path_length);
        let mut rng = self.seed.child(row).stream();
        let mut contributions = vec![Vec::new(); column_count];
        for batch_start in (0..self.sample_count).step_by(batch_size) {
            let mut path_values = Vec::new();
            let mut permutations = Vec::new();
            for _ in batch_start..self.sample_count.min(batch_start + batch_size) {
                let mut point = reference.row(rng.random_range(0..reference.rows())).to_vec();
                let mut permutation: Vec<usize> = (0..column_count).collect();
                permutation.shuffle(&mut rng);
                path_values.extend_from_slice(&point);
                for &column in &permutation {
                    point[column] = rows.row(row)[column];
                    path_values.extend_from_slice(&point);
                }
                permutations.push(permutation);
            }
            let point_count = permutations.len() * path_length;
            let points = Data::from_row_major(point_count, column_count, path_values)?;
            let scores = score_rows(&model, &copy_column_names(points, rows))?;
            for (permutation, scores) in permutations.iter().zip(scores.chunks_exact(path_length)) {
                for (&column, [before, after]) in permutation.iter().zip(scores.array_windows()) {
                    contributions[column].push(after - before);
                }
            }
            self.monitor.check()?;
        }
        Ok(contributions)
    }

    fn validate_inputs(&self, rows: &Data, reference: &Data) -> Result<()> {
        require_unweighted(rows, "`Shapley`")?;
        require_unweighted(reference, "`Shapley`")?;
        check::setting(
            (2..=1_000_000).contains(&self.sample_count),
            "`Shapley::samples`",
            self.sample_count as f64,
            "a value from 2 to 1,000,000",
        )?;
        let cost_per_row = self.sample_count as f64 * (rows.columns() as f64).powi(2);
        let remedy = "lower `Shapley::samples`, or select fewer columns";
        check::size("samples × columns²", cost_per_row, 1e8, remedy)?;
        let total_cost = rows.rows() as f64 * cost_per_row;
        check::size("rows × samples × columns²", total_cost, 1e13, "explain fewer rows")
    }
}

fn score_rows(model: impl Fn(&Data) -> Result<Vec<f64>>, rows: &Data) -> Result<Vec<f64>> {
    let scores = model(rows)?;
    check::length("the scores from `model` (one for each row)", rows.rows(), scores.len())?;
    check::finite("scores from `model`", &scores)?;
    Ok(scores)
}

/// Returns each column's value and its standard error. The control variate is each sample's total
/// contribution, whose mean is `expected_total`. Its coefficients add up to 1, so the values add up to
/// `expected_total`.
fn estimate_values(contributions: &[Vec<f64>], expected_total: f64) -> (Vec<f64>, Vec<f64>) {
    let sample_count = contributions[0].len();
    let totals = Vec::from_fn(sample_count, |sample| {
        contributions.iter().map(|values| values[sample]).sum()
    });
    let (mean_total, total_variance) = (compute_mean(&totals), compute_variance(&totals));
    let sum_of_squares = |values: &Vec<f64>| values.iter().map(|value| value * value).sum::<f64>();
    let scale: f64 = contributions.iter().map(sum_of_squares).sum();
    let estimate_column = |values: &Vec<f64>| {
        let mean = compute_mean(values);
        let coefficient = if total_variance > 1e-16 * scale {
            let products = values
                .iter()
                .zip(&totals)
                .map(|(value, total)| (value - mean) * (total - mean_total));
            products.sum::<f64>() / (sample_count - 1) as f64 / total_variance
        } else if scale > 0.0 {
            // The sampled reference rows have equal scores, so no regression exists.
            sum_of_squares(values) / scale
        } else {
            (contributions.len() as f64).recip()
        };
        let residuals =
            Vec::from_fn(sample_count, |sample| values[sample] - coefficient * totals[sample]);
        // Two samples lie on their regression line.
        let variance = compute_variance(if sample_count > 2 { &residuals } else { values });
        (
            mean + coefficient * (expected_total - mean_total),
            (variance / sample_count as f64).sqrt(),
        )
    };
    contributions.iter().map(estimate_column).unzip()
}

/// The result of [`Shapley`].
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "crate::format_v1::AttributionsRecord",
        try_from = "crate::format_v1::AttributionsRecord"
    )
)]
pub struct Attributions {
    pub(crate) column_names: Vec<String>,
    pub(crate) values: Vec<Vec<f64>>,
    pub(crate) standard_errors: Vec<Vec<f64>>,
    pub(crate) base_value: Option<f64>,
}

impl Attributions {
    /// The mean score of the reference rows; `None` in results of format 1. A row's
    /// [`values`](Self::values) add up to its score less this.
    #[doc(alias("expected_value", "base_values"))]
    pub fn get_base_value(&self) -> Option<f64> {
        self.base_value
    }

    /// Each column's Shapley value for the row at index `row`.
    ///
    /// # Panics
    /// If `row` is out of range.
    pub fn values(&self, row: usize) -> &[f64] {
        &self.values[row]
    }

    /// The Monte Carlo standard errors of [`values`](Self::values).
    ///
    /// # Panics
    /// If `row` is out of range.
    pub fn standard_errors(&self, row: usize) -> &[f64] {
        &self.standard_errors[row]
    }

    /// Each column's mean absolute value over the rows.
    #[doc(alias = "feature_importances")]
    pub fn importance(&self) -> Vec<f64> {
        compute_mean_magnitudes(&self.values)
    }

    /// The most important columns.
    pub fn report(&self) -> Report {
        let importance = self.importance();
        let errors = compute_mean_magnitudes(&self.standard_errors);
        let rows = select_top_columns(&importance).into_iter().rev().map(|column| {
            [self.column_names[column].clone(), number(importance[column]), number(errors[column])]
        });
        Report::new("Shapley values")
            .say(format!("Each variable's part in the scores of {} row(s).", self.values.len()))
            .say_each(self.base_value.map(|value| {
                format!("The parts add up to each score less the base value, {}.", number(value))
            }))
            .table(Table::new(["variable", "mean absolute value", "typical error"]).with_rows(rows))
    }

    /// The most important columns, as a dot plot.
    pub fn plot(&self) -> Plot {
        let importance = self.importance();
        let columns = select_top_columns(&importance);
        let dots = columns.iter().zip(0..).map(|(&column, y)| [importance[column], f64::from(y)]);
        let panel = Panel::new("Shapley values", "mean absolute value", "")
            .categories(columns.iter().map(|&column| &self.column_names[column]));
        panel.draw(10, Mark::Rule(0.0)).draw(0, Mark::Dots(dots.collect())).into()
    }
}

impl_result_display!(Attributions);

/// The indices of the `MAX_DISPLAYED_COLUMNS` largest values, in ascending order of `importance`.
fn select_top_columns(importance: &[f64]) -> Vec<usize> {
    argsort(importance).split_off(importance.len().saturating_sub(MAX_DISPLAYED_COLUMNS))
}

/// The mean absolute value of each column.
fn compute_mean_magnitudes(rows: &[Vec<f64>]) -> Vec<f64> {
    Vec::from_fn(rows[0].len(), |column| {
        rows.iter().map(|row| row[column].abs()).sum::<f64>() / rows.len() as f64
    })
}
