//! Gradients of a score: supplied, by central differences, or by local linear regression.

mod local_linear;
mod smoother;

use rayon::prelude::*;
use sigtest_core::internal::{copy_column_names, replace_values};
use sigtest_core::report::{Plot, Report, impl_result_display, number};
use sigtest_core::{Data, Result, check};

pub(crate) use local_linear::QUERY_BATCH_SIZE;
pub use smoother::Smoother;
pub(crate) use smoother::compute_default_query_count;

/// The gradient of a score at some rows, in the original units of the columns.
#[derive(Clone, PartialEq)]
pub struct Gradients {
    pub(crate) values: Data,
    pub(crate) standard_errors: Option<Data>,
    pub(crate) row_indices: Vec<usize>,
    pub(crate) bandwidth: Option<f64>,
}

impl Gradients {
    /// Wraps precomputed gradients. Row i of `values` is the gradient at row i of the data.
    pub fn supplied(values: &Data) -> Self {
        Self {
            values: values.clone(),
            standard_errors: None,
            row_indices: (0..values.rows()).collect(),
            bandwidth: None,
        }
    }

    /// Differentiates `function` at each row by central differences, with steps of 1e-5 standard
    /// deviations. The derivative along a constant column is 0.
    ///
    /// ```
    /// use activesub::{Data, Gradients};
    ///
    /// let x = Data::from_rows([[1.0, 2.0], [3.0, 5.0]])?;
    /// let gradients = Gradients::of_function(&x, |row| row[0] * row[1])?;
    /// assert!((gradients.values().row(1)[0] - 5.0).abs() < 1e-8);
    /// # Ok::<(), activesub::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no column varies, or `function` is not finite near a row.
    #[doc(alias("finite_differences", "approx_fprime"))]
    pub fn of_function(x: &Data, function: impl Fn(&[f64]) -> f64 + Sync) -> Result<Self> {
        let moments = x.clone().without_weights().moments();
        let varying_columns = moments.varying()?;
        let mut values = vec![0.0; x.values().len()];
        values.par_chunks_mut(x.columns()).enumerate().for_each(|(row, gradient)| {
            let mut point = x.row(row).to_vec();
            for &column in &varying_columns {
                let centre = point[column];
                let step = (1e-5 * moments.sds[column]).max(1e-14 * centre.abs());
                let (lower, upper) = (centre - step, centre + step);
                let [lower_value, upper_value] = [lower, upper].map(|coordinate| {
                    point[column] = coordinate;
                    function(&point)
                });
                point[column] = centre;
                gradient[column] = (upper_value - lower_value) / (upper - lower);
            }
        });
        check::finite("derivatives of `function` (row-major)", &values)?;
        Ok(Self::supplied(&copy_column_names(replace_values(x, x.columns(), values)?, x)))
    }

    /// The gradients, one in each row.
    pub fn values(&self) -> &Data {
        &self.values
    }

    /// Their standard errors, if [`Smoother::standard_errors`] was set.
    pub fn standard_errors(&self) -> Option<&Data> {
        self.standard_errors.as_ref()
    }

    /// The index of the row at which each gradient was evaluated.
    pub fn rows(&self) -> &[usize] {
        &self.row_indices
    }

    /// The smoother's bandwidth, in standard deviations.
    pub fn bandwidth(&self) -> Option<f64> {
        self.bandwidth
    }

    /// The number of gradients, and the first few.
    pub fn report(&self) -> Report {
        let bandwidth_note = self.bandwidth.map(|bandwidth| {
            format!("The bandwidth is {} standard deviations.", number(bandwidth))
        });
        Report::new("Gradients").join(self.values.report()).say_each(bandwidth_note)
    }

    /// A scatter plot of the first two components of the gradients.
    pub fn plot(&self) -> Plot {
        self.values.plot()
    }
}

impl_result_display!(Gradients);
