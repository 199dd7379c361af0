//! Random rows and labels from a mixture.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use sigtest_core::{Data, Error, Result, Seed, check};
use sigtest_numerics::linalg::{compute_dot_product, fill_normal};

use super::{MAX_OUTPUT_VALUES, Mixture};
use crate::labels::find_categorical_index;
use crate::model::MixtureParameters;

/// The number of rows drawn from one stream. Changing it changes the samples.
const ROWS_PER_STREAM: usize = 2048;

/// [`Mixture::sample`] draws chunk i from child `FIRST_SAMPLE_STREAM - i` of the caller's seed.
/// [`MAX_OUTPUT_VALUES`] limits a sample to fewer than 2²⁰ chunks, so it reserves the child indices
/// `usize::MAX - 2²⁰..usize::MAX`. A method that uses one of them on its root seed is not independent
/// of data that were simulated with the same seed.
const FIRST_SAMPLE_STREAM: usize = usize::MAX - 1;
const _: () = assert!(MAX_OUTPUT_VALUES < (ROWS_PER_STREAM as f64) * (1 << 20) as f64);

impl Mixture {
    /// Draws `row_count` independent rows from the mixture.
    ///
    /// # Errors
    /// If `row_count` is 0, or the sample would have more than 2 × 10⁹ values.
    #[doc(alias("rvs", "sim"))]
    pub fn sample(&self, row_count: usize, seed: u64) -> Result<Data> {
        let parameters = &self.parameters;
        let column_count = self.columns();
        let value_count = row_count as f64 * column_count as f64;
        check::size("rows × columns", value_count, MAX_OUTPUT_VALUES, "lower `row_count`")?;
        let categorical =
            WeightedIndex::new(self.weights()).map_err(|_| Error::NoWeight { total: 0.0 })?;
        let fill_chunk = |(chunk_index, chunk): (usize, &mut [f64])| {
            let mut rng = Seed::new(seed).child(FIRST_SAMPLE_STREAM - chunk_index).stream();
            let mut deviation = vec![0.0; parameters.dimension];
            for row in chunk.chunks_exact_mut(column_count) {
                let component = rng.sample(&categorical);
                fill_normal(&mut deviation, &mut rng);
                invert_whitening(parameters, component, &mut deviation);
                let point = deviation.iter().zip(parameters.get_mean(component));
                self.scaling.unscale_point(point.map(|(value, mean)| value + mean), row);
            }
        };
        let mut values = vec![0.0; row_count * column_count];
        values.par_chunks_mut(ROWS_PER_STREAM * column_count).enumerate().for_each(fill_chunk);
        let data = Data::from_row_major(row_count, column_count, values)?;
        self.scaling.names.iter().try_fold(data, Data::with_column_names)
    }

    /// Draws a component for each row of `data` from its [`memberships`](Self::memberships). Unlike
    /// [`labels`](Self::labels), this does not truncate the components at the decision boundaries.
    ///
    /// # Errors
    /// If the columns of `data` differ from the mixture's.
    pub fn draw_labels(&self, data: &Data, seed: u64) -> Result<Vec<usize>> {
        let mut rng = Seed::new(seed).stream();
        let draw_label = |responsibilities| find_categorical_index(responsibilities, rng.random());
        Ok(self.memberships(data)?.iter_rows().map(draw_label).collect())
    }
}

/// Solves W y = z in place by forward substitution. For a standard normal z, y has the covariance
/// of `component`.
fn invert_whitening(parameters: &MixtureParameters, component: usize, z: &mut [f64]) {
    let whitener = parameters.get_whitener(component);
    for i in 0..parameters.dimension {
        z[i] = if parameters.family.is_full() {
            let row = &whitener[i * parameters.dimension..];
            (z[i] - compute_dot_product(row, &z[..i])) / row[i]
        } else {
            z[i] / whitener[i]
        };
    }
}
