//! Every public `fit` and `test`, as a job on a background and an experimental sample.

use sigtest::activesub::{ActiveSubspace, Gradients, Shapley};
use sigtest::classtest::{
    FixedBackground, Forest, Member, Method, Neighbours, Scores, Search, SemiSupervised, Supervised,
};
use sigtest::gmm::{Covariance, Em, KMeans, Mixture, Select};
use sigtest::relfit::{self, Comparison, Rift, Sequential, Valley};
use sigtest::sigclust::{self, Heuristics, Null, SigClust};
use sigtest::{Data, Investigation, Result};

use sigtest_scenarios::distributions::{sample_gaussian_clusters, sample_normal};

/// A name, and the job. Jobs on one sample use the second.
pub type Workload = (&'static str, fn(&[Data; 2]) -> Result<()>);

/// A standard normal background, and an experimental sample of three clusters.
pub fn sample_inputs(row_count: usize, column_count: usize) -> [Data; 2] {
    [
        sample_normal(row_count, column_count, 1, |_, _| {}),
        sample_gaussian_clusters(row_count, column_count, 3, 5.0 / (column_count as f64).sqrt(), 2),
    ]
}

fn compute_scores(data: &Data) -> Result<Vec<f64>> {
    Ok(data.iter_rows().map(|row| row[0].sin() + row[row.len() - 1].powi(2)).collect())
}

/// Every workload. Counts of iterations and draws are fixed where a setting allows, so that times compare.
pub const WORKLOADS: [Workload; 32] = [
    ("EM, 20 iterations", |[_, data]| {
        Em::new(3).starts(1).tolerance(0.0).max_iterations(20).fit(data).map(drop)
    }),
    ("EM, diagonal", |[_, data]| Em::new(3).covariance(Covariance::Diagonal).fit(data).map(drop)),
    ("k-means", |[_, data]| KMeans::new(3).fit(data).map(drop)),
    ("selection", |[_, data]| Select::new(1..=4).fit(data).map(drop)),
    ("heuristics", |[_, data]| Heuristics::new(4).fit(data).map(drop)),
    ("RIFT", |[_, data]| Rift::new().test(data).map(drop)),
    ("M-RIFT", |[_, data]| Rift::median().simulations(199).test(data).map(drop)),
    ("S-RIFT", |[_, data]| Sequential::new().fit(data).map(drop)),
    ("H-RIFT", |[_, data]| relfit::Hierarchical::new().fit(data).map(drop)),
    ("SigClust", |[_, data]| SigClust::new().simulations(199).test(data).map(drop)),
    ("SigClust, soft", |[_, data]| {
        SigClust::new().null(Null::SoftThreshold).simulations(199).test(data).map(drop)
    }),
    ("clusters", |[_, data]| sigtest::clusters(data).map(drop)),
    ("merging given clusters", |[_, data]| {
        let labels: Vec<usize> = (0..data.rows()).map(|row| row % 6).collect();
        sigclust::Hierarchical::new().merge(data, &labels).map(drop)
    }),
    ("RIFT on a given split", |[background, experimental]| {
        Rift::new().test_split(background, experimental).map(drop)
    }),
    ("comparison of densities", |[background, experimental]| {
        let [first, second] =
            [background, experimental].map(|data| Mixture::spherical(&[1.0], &[data.row(0)], 1.0));
        Comparison::Mean.test(&first?, &second?, experimental).map(drop)
    }),
    ("valley", |[_, data]| Valley::test(data.column(0)?, 0).map(drop)),
    ("forest", |[background, experimental]| Forest::new().fit(background, experimental).map(drop)),
    ("semi-supervised", |[background, experimental]| {
        SemiSupervised::new().simulations(999).test(background, experimental).map(drop)
    }),
    ("supervised", |[background, experimental]| {
        Supervised::new().simulations(999).test(background, experimental, experimental).map(drop)
    }),
    ("given scores", |[background, experimental]| {
        SemiSupervised::new()
            .simulations(999)
            .test_scores(&Scores::new(
                &compute_scores(background)?,
                &compute_scores(experimental)?,
            )?)
            .map(drop)
    }),
    ("given probabilities", |[background, experimental]| {
        let [background, experimental] =
            [compute_scores(background)?, compute_scores(experimental)?]
                .map(|scores| Vec::from_iter(scores.iter().map(|score| 0.5 + score.tanh() / 2.0)));
        Supervised::new()
            .simulations(999)
            .test_scores(&Scores::new(&background, &experimental)?)
            .map(drop)
    }),
    ("permutation 2", |[background, experimental]| {
        SemiSupervised::new()
            .method(Method::Retraining)
            .simulations(9)
            .test(background, experimental)
            .map(drop)
    }),
    ("neighbours", |[background, experimental]| {
        Neighbours::new().simulations(199).test(background, experimental).map(drop)
    }),
    ("fixed background", |[background, experimental]| {
        FixedBackground::new().test(background, experimental).map(drop)
    }),
    ("Search", |[background, experimental]| {
        Search::new().simulations(255).test(background, experimental).map(drop)
    }),
    ("Search, weighted", |[background, experimental]| {
        let weighted = background
            .clone()
            .with_weights((0..background.rows()).map(|row| (1 + row % 3) as f64).collect())?;
        Search::new().simulations(255).test(&weighted, experimental).map(drop)
    }),
    ("sensitivity, shift member", |[background, experimental]| {
        Search::new()
            .members([Member::Shift])
            .sensitivity(background, experimental, background, 0.05)
            .map(drop)
    }),
    ("active subspace", |[_, data]| {
        ActiveSubspace::new().fit(data, &compute_scores(data)?).map(drop)
    }),
    ("given gradients", |[_, data]| {
        ActiveSubspace::new().fit_gradients(data, &Gradients::supplied(data)).map(drop)
    }),
    ("bands by retraining", |[_, data]| {
        ActiveSubspace::new()
            .replicates(10)
            .fit_retraining(data, &compute_scores(data)?, |_| compute_scores(data))
            .map(drop)
    }),
    ("search and explain", |[background, experimental]| {
        Investigation::new()
            .search(Search::new().simulations(255))
            .run(background, experimental)
            .map(drop)
    }),
    ("Shapley", |[background, experimental]| {
        Shapley::new()
            .explain(compute_scores, &experimental.select_rows(&[0, 1, 2])?, background)
            .map(drop)
    }),
];
