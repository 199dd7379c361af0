//! A mixture's density, and the responsibilities and labels of rows.

use rayon::prelude::*;
use sigtest_core::internal::{align_columns, replace_values};
use sigtest_core::{Data, Result, check};
use sigtest_numerics::linalg::compute_dot_product;
use sigtest_numerics::stats::log_sum_exp;

use super::{MAX_OUTPUT_VALUES, Mixture};
use crate::kernel::{Assignment, BLOCK_ROWS, BlockColumn, compute_responsibilities, pack_block};
use crate::model::MixtureParameters;

const BLOCKS_PER_TASK: usize = 16;

impl Mixture {
    /// The log density at each row of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from the mixture's.
    #[doc(alias("score_samples", "logpdf", "dens"))]
    pub fn log_density(&self, data: &Data) -> Result<Vec<f64>> {
        let component_count = self.components();
        let log_jacobian = self.scaling.compute_log_jacobian();
        self.map_rows(data, Assignment::Soft, 1, |columns, row, output| {
            output[0] = columns[component_count].0[row] - log_jacobian;
        })
    }

    /// The posterior probability (responsibility) of each component for each row of `data`, with
    /// one column for each component.
    ///
    /// # Errors
    /// If the columns of `data` differ from the mixture's.
    #[doc(alias("predict_proba", "responsibilities", "posterior"))]
    pub fn memberships(&self, data: &Data) -> Result<Data> {
        let component_count = self.components();
        let value_count = data.rows() as f64 * component_count as f64;
        check::size("rows × components", value_count, MAX_OUTPUT_VALUES, "use `Mixture::labels`")?;
        let values =
            self.map_rows(data, Assignment::Soft, component_count, |columns, row, output| {
                output.iter_mut().zip(columns).for_each(|(output, column)| *output = column.0[row]);
            })?;
        replace_values(data, component_count, values)
    }

    /// The most probable component of each row of `data`.
    ///
    /// # Errors
    /// If the columns of `data` differ from the mixture's.
    #[doc(alias("predict", "classification"))]
    pub fn labels(&self, data: &Data) -> Result<Vec<usize>> {
        self.map_rows(data, Assignment::Hard, 1, |columns, row, output| {
            output[0] = columns.iter().position(|column| column.0[row] == 1.0).unwrap_or(0);
        })
    }

    /// Calls `write_row(columns, row index within the block, output)` for each row, where `columns`
    /// is the result of [`compute_responsibilities`] and `output` has `output_width` values.
    fn map_rows<T: Clone + Default + Send>(
        &self,
        data: &Data,
        assignment: Assignment,
        output_width: usize,
        write_row: impl Fn(&[BlockColumn], usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let data = align_columns(data, self.columns(), self.scaling.names.as_deref())?;
        let run_task = |(task_index, output): (usize, &mut [T])| {
            let mut block = vec![BlockColumn::ZERO; self.parameters.dimension + 1];
            let mut columns = vec![BlockColumn::ZERO; self.components() + 1];
            for (index, output) in output.chunks_mut(BLOCK_ROWS * output_width).enumerate() {
                let row_count = output.len() / output_width;
                pack_block(&data, &self.scaling, task_index * BLOCKS_PER_TASK + index, &mut block);
                compute_responsibilities(
                    &self.parameters,
                    &block,
                    row_count,
                    assignment,
                    &mut columns,
                );
                for (row, output) in output.chunks_mut(output_width).enumerate() {
                    write_row(&columns, row, output);
                }
            }
        };
        let mut output = vec![T::default(); data.rows() * output_width];
        output
            .par_chunks_mut(BLOCKS_PER_TASK * BLOCK_ROWS * output_width)
            .enumerate()
            .for_each(run_task);
        Ok(output)
    }

    /// The logarithm of ∫ p², which has the closed form Σⱼₖ wⱼ wₖ N(mⱼ; mₖ, Cⱼ + Cₖ).
    ///
    /// # Errors
    /// If the Cholesky factorisation of a sum of two covariances fails.
    pub fn log_square_integral(&self) -> Result<f64> {
        let parameters = &self.parameters;
        let mut log_terms = Vec::new();
        // Term (j, k) is the weighted density of this single component at the origin.
        let mut term = MixtureParameters::new_standard(parameters.family, 1, parameters.dimension);
        for (j, k) in (0..self.components()).flat_map(|j| (0..=j).map(move |k| (j, k))) {
            let multiplicity = if j == k { 1.0 } else { 2.0 };
            term.weights[0] = parameters.weights[j] * parameters.weights[k] * multiplicity;
            term.means = parameters
                .get_mean(j)
                .iter()
                .zip(parameters.get_mean(k))
                .map(|(a, b)| a - b)
                .collect();
            term.set_covariances(|_, row, column| {
                parameters.get_covariance(j, row, column)
                    + parameters.get_covariance(k, row, column)
            });
            term.update_cholesky_factors()?;
            log_terms.push(
                term.log_normalisers[0] - 0.5 * compute_dot_product(&term.shifts, &term.shifts),
            );
        }
        Ok(log_sum_exp(&log_terms) - self.scaling.compute_log_jacobian())
    }
}
