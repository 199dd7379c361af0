//! Search and the tests that it is compared with, as p-values of two samples.

use rand::RngExt;
use sigtest::classtest::{Forest, Method, Neighbours, Scores, Search, SemiSupervised};
use sigtest::nalgebra::DMatrix;
use sigtest::{Data, Result};
use sigtest_core::{Seed, choose};
use sigtest_numerics::linalg::{
    as_transposed_view, as_view, multiply_matrices, sample_normal_matrix,
};
use sigtest_numerics::stats::compute_quantile;
use sigtest_scenarios::two_sample::Scenario;

pub type PValueFunction = Box<dyn Fn(&[Data; 2], u64) -> Result<f64> + Sync + Send>;

/// Enough permutations for the 5% level, and one batch of Search.
pub const PERMUTATION_COUNT: usize = 255;
pub const NAMES: [&str; 5] = ["Search", "held-out AUC", "permutation 2", "neighbours", "MMD"];

pub fn build_search_test() -> PValueFunction {
    Box::new(|[background, experimental], seed| {
        Ok(Search::new()
            .simulations(PERMUTATION_COUNT)
            .seed(seed)
            .test(background, experimental)?
            .p_value())
    })
}

pub fn build_held_out_auc_test() -> PValueFunction {
    Box::new(|[background, experimental], seed| {
        Ok(SemiSupervised::new()
            .simulations(999)
            .seed(seed)
            .test(background, experimental)?
            .p_value())
    })
}

/// The null distribution of the out-of-bag AUC barely differs between samples of one scenario, so all
/// runs share 99 retrained permutations of one pair, and each costs one forest.
pub fn build_retraining_test(scenario: &Scenario) -> Result<PValueFunction> {
    let [background, experimental] = scenario.sample_pair(0.0, u64::MAX / 3)?;
    let null = SemiSupervised::new()
        .method(Method::Retraining)
        .simulations(99)
        .test(&background, &experimental)?;
    Ok(Box::new(move |[background, experimental], seed| {
        let (forest, labels): (_, Vec<bool>) = (
            Forest::new().seed(seed),
            (0..background.rows() + experimental.rows())
                .map(|row| row >= background.rows())
                .collect(),
        );
        let scores = forest.out_of_bag(&forest.bin(&background.stack(experimental)?)?, &labels)?;
        let auc =
            Scores::new(&scores[..background.rows()], &scores[background.rows()..])?.auc().value();
        Ok((1 + null.null_draws().iter().filter(|&&draw| draw >= auc).count()) as f64 / 100.0)
    }))
}

pub fn build_neighbours_test() -> PValueFunction {
    Box::new(|[background, experimental], seed| {
        Ok(Neighbours::new().simulations(199).seed(seed).test(background, experimental)?.p_value())
    })
}

/// The maximum mean discrepancy on standardised columns, for a Gaussian kernel as wide as the median
/// distance, through 256 random Fourier features.
pub fn build_mmd_test() -> PValueFunction {
    Box::new(|[background, experimental], seed| {
        let (data, seed) =
            (background.stack(experimental)?.standardise()?.to_matrix(), Seed::new(seed));
        let (row_count, mut rng) = (data.nrows(), seed.child(0).stream());
        let mut distances: Vec<f64> = (0..500)
            .map(|_| {
                (data.row(rng.random_range(0..row_count))
                    - data.row(rng.random_range(0..row_count)))
                .norm()
            })
            .collect();
        let angles = multiply_matrices(
            as_view(&data),
            as_view(
                &(sample_normal_matrix(data.ncols(), 128, &mut rng)
                    / compute_quantile(&mut distances, 0.5)),
            ),
        );
        let features = DMatrix::from_fn(row_count, 256, |i, j| {
            f64::from(
                ((angles[(i, j / 2)] + (j % 2) as f64 * std::f64::consts::FRAC_PI_2) as f32).cos(),
            )
        });
        let permutations = (0..199).flat_map(|permutation_index| {
            choose(row_count, experimental.rows(), seed.child(1).child(permutation_index).stream())
        });
        let labels = (0..row_count)
            .map(|row| row >= background.rows())
            .chain(permutations)
            .map(|label| f64::from(label) - experimental.rows() as f64 / row_count as f64);
        let sums = multiply_matrices(
            as_transposed_view(&features),
            as_view(&DMatrix::from_iterator(row_count, 200, labels)),
        );
        let statistics: Vec<f64> = sums.column_iter().map(|sums| sums.norm_squared()).collect();
        Ok(statistics.iter().filter(|&&draw| draw >= statistics[0]).count() as f64 / 200.0)
    })
}

/// In the order of [`NAMES`].
pub fn build_all_tests(scenario: &Scenario) -> Result<[PValueFunction; 5]> {
    Ok([
        build_search_test(),
        build_held_out_auc_test(),
        build_retraining_test(scenario)?,
        build_neighbours_test(),
        build_mmd_test(),
    ])
}
