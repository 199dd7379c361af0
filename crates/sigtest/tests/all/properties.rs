//! Properties of every method on generated inputs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sigtest::activesub::{ActiveSubspace, Gradients, Shapley};
use sigtest::classtest::{
    FixedBackground, Forest, Member, Method, Neighbours, Search, SemiSupervised, Statistic,
    Supervised,
};
use sigtest::gmm::{Covariance, Em, KMeans, Select};
use sigtest::relfit::{Comparison, Rift, Sequential};
use sigtest::sigclust::{Heuristics, Null, SigClust};
use sigtest::{Data, Error, Evidence, Investigation, Plot, Report, Result};
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::distributions::{GaussianPair, sample_gaussian_clusters};

/// The output of a method: selected numeric results, its report and its plot.
pub type MethodOutput = (Vec<f64>, Report, Plot);

/// Runs every method. The two-sample ones compare the even rows with the odd ones.
pub fn run_every_method(data: &Data) -> Vec<Result<MethodOutput>> {
    let summarise_evidence = |evidence: &Evidence| {
        assert!(evidence.log_p_value() <= 0.0 && (0.0..=1.0).contains(&evidence.p_value()));
        vec![evidence.statistic(), evidence.log_p_value(), evidence.sigmas()]
    };
    let labels = |labels: &[usize]| labels.iter().map(|&label| label as f64).collect();
    macro_rules! output {
        ($call:expr, |$result:ident| $numbers:expr) => {
            $call.and_then(|$result| Ok(($numbers, $result.report(), $result.plot())))
        };
    }
    let [background, experimental] = [0, 1].map(|first| {
        data.select_rows(&(first.min(data.rows() - 1)..data.rows()).step_by(2).collect::<Vec<_>>())
            .unwrap()
    });
    let weighted = background
        .clone()
        .with_weights(
            (0..background.rows()).map(|row| [1.0, 2.5, 1.0, -0.3, 0.0][row % 5]).collect(),
        )
        .unwrap();
    let (scores, three_class_labels): (_, Vec<usize>) =
        (data.column(0).unwrap(), (0..data.rows()).map(|row| row % 3).collect());
    let frequency_weighted = data
        .clone()
        .with_weights((0..data.rows()).map(|row| [1.0, 2.5, 0.0][row % 3]).collect())
        .unwrap();
    let two_class_labels: Vec<usize> = (0..data.rows()).map(|row| row % 2).collect();
    let (forest, search) = (Forest::new().trees(20), Search::new().budget(99));
    let mut outputs = vec![
        output!(Select::new(1..=3).fit(data), |result| vec![result.best().bic()]),
        output!(KMeans::new(3).fit(data), |result| vec![result.within_squares()]),
        output!(Heuristics::new(2).fit(data), |result| vec![
            result.counts()[1].gap,
            result.counts()[1].silhouette,
            result.counts()[1].hartigan
        ]),
        output!(SigClust::new().size_weighted().simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(SigClust::new().null(Null::SoftThreshold).simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(
            SigClust::new()
                .covariates(&Data::indicators(&three_class_labels).unwrap())
                .simulations(19)
                .test(data),
            |result| summarise_evidence(&result)
        ),
        output!(sigtest::clusters(data), |result| labels(result.labels())),
        output!(sigclust::Hierarchical::new().merge(data, &three_class_labels), |result| labels(
            result.labels()
        )),
        output!(Rift::new().test(data), |result| summarise_evidence(&result)),
        output!(Rift::median().simulations(19).test(data), |result| summarise_evidence(&result)),
        output!(Rift::by(Comparison::L2).test(data), |result| summarise_evidence(&result)),
        output!(Rift::new().rotation().splits(3).simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(Rift::published_median().test_split(&background, &experimental), |result| {
            summarise_evidence(&result)
        }),
        output!(Sequential::new().fit(data), |result| labels(result.labels())),
        output!(
            Sequential::new().comparison(Comparison::Median).max_components(3).fit(data),
            |result| { labels(result.labels()) }
        ),
        output!(
            Sequential::new().comparison(Comparison::L2).max_components(3).fit(data),
            |result| labels(result.labels())
        ),
        output!(relfit::Hierarchical::new().truncated().fit(data), |result| labels(
            result.labels()
        )),
        output!(SigClust::new().labels(&two_class_labels).simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(SigClust::new().null(Null::Sample).simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(SigClust::new().null(Null::HardThreshold).simulations(19).test(data), |result| {
            summarise_evidence(&result)
        }),
        output!(relfit::Hierarchical::new().bottom_up().fit(data), |result| labels(
            result.labels()
        )),
        output!(relfit::Hierarchical::new().fit(data), |result| labels(result.labels())),
        output!(Em::new(2).max_iterations(20).fit(&frequency_weighted), |result| vec![
            result.bic()
        ]),
        output!(KMeans::new(2).fit(&frequency_weighted), |result| vec![result.within_squares()]),
        output!(
            Select::new(1..=2).families(&[Covariance::Diagonal]).fit(&frequency_weighted),
            |result| vec![result.best().bic()]
        ),
        output!(
            Em::new(1).fit(&background).and_then(|background| Comparison::Median.test(
                background.mixture(),
                Em::new(1).fit(&experimental)?.mixture(),
                data
            )),
            |result| summarise_evidence(&result)
        ),
        output!(
            SemiSupervised::new()
                .classifier(forest.clone())
                .statistic(Statistic::Misclassification)
                .test(&background, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(
            Supervised::new().classifier(forest.clone()).method(Method::Asymptotic).test(
                data,
                &background,
                &experimental
            ),
            |result| summarise_evidence(&result)
        ),
        output!(
            search
                .clone()
                .members([Member::Shift])
                .variations(std::slice::from_ref(&experimental))
                .test(&background, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(forest.fit(&weighted, &experimental), |result| result.predict(data)?),
        output!(
            SemiSupervised::new().classifier(forest.clone()).test(&weighted, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(
            SemiSupervised::new()
                .classifier(forest.clone())
                .method(Method::Retraining)
                .simulations(3)
                .test(&background, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(
            Supervised::new().classifier(forest.clone()).test(&background, data, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(
            Supervised::new().classifier(forest.clone()).simulations(19).training_share(0.3).test(
                &weighted,
                data,
                &experimental
            ),
            |result| summarise_evidence(&result)
        ),
        output!(
            SemiSupervised::new()
                .classifier(forest)
                .statistic(Statistic::LikelihoodRatio)
                .method(Method::Asymptotic)
                .test(&background, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(Neighbours::new().test(&background, &experimental), |result| summarise_evidence(
            &result
        )),
        output!(
            FixedBackground::new().background_components(2).test(&background, &experimental),
            |result| summarise_evidence(&result)
        ),
        output!(search.test(&weighted, &experimental), |result| [
            summarise_evidence(&result),
            result.score(data)?
        ]
        .concat()),
        output!(
            Investigation::new().search(search).alpha(0.5).run(&background, &experimental),
            |result| [summarise_evidence(&result), vec![result.strength().high]].concat()
        ),
        output!(
            ActiveSubspace::new()
                .sparsity(0.2)
                .divide_by_errors()
                .replicates(10)
                .fit(data, &scores),
            |result| result.mean_gradient().into()
        ),
        output!(
            Gradients::of_function(data, |row| row[0].sin()).and_then(|gradients| {
                ActiveSubspace::new().own_units().fit_gradients(data, &gradients)
            }),
            |result| result.project(data, 1)?.column(0)?
        ),
        output!(
            Shapley::new().samples(3).explain(|data| data.column(0), &background, &experimental),
            |result| result.importance()
        ),
    ];
    outputs.extend(Covariance::ALL.map(|family| {
        output!(Em::new(2).covariance(family).max_iterations(50).fit(data), |result| result
            .mixture()
            .log_density(data)?)
    }));
    outputs
}

/// Small tables whose columns are smooth, tied, constant, huge, tiny or copies of each other.
fn generate_degenerate_data() -> impl Strategy<Value = Data> {
    let value = prop_oneof![40 => -3.0..3.0, 1 => Just(0.0), 1 => Just(-999.0)];
    let column =
        (0..6u8, prop::sample::select(vec![1.0, 1.0, 1.0, 1e-9, 1e9, 1e-95, 1e-160, 1e95]));
    // The weighted tests require the larger row counts.
    let row = prop::collection::vec(value, 8);
    (prop_oneof![5 => prop::collection::vec(row.clone(), 1..70), 1 => prop::collection::vec(row, 220..260)],
        prop::collection::vec(column, 1..8),
    )
        .prop_map(|(rows, columns)| {
            let cell = |row: &[f64], column_index: usize| {
                columns[column_index].1
                    * [row[column_index], row[column_index].round(), f64::from(row[column_index] > 2.5), 1.0, row[0], row[column_index] + 1e4]
                        [usize::from(columns[column_index].0)]
            };
            Data::from_rows(
                rows.iter().map(|row| (0..columns.len()).map(|column_index| cell(row, column_index)).collect::<Vec<_>>()),
            )
            .unwrap()
        })
}

fn build_proptest_config(cases: u32) -> ProptestConfig {
    let seed = std::env::var("SIGTEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(build_proptest_config(150))]

    #[test]
    fn any_finite_input_gives_finite_numbers_or_an_error(data in generate_degenerate_data()) {
        let (background, experimental) = (data.select_rows(&[0; 4]).unwrap(), &data);
        if let Ok(fraction) = Search::new().members([Member::Shift]).sensitivity(experimental, &background, experimental, 0.05) {
            prop_assert!(fraction > 0.0 && fraction <= 1.0);
        }
        for output in run_every_method(&data) {
            // An error must be about the input, never about a NaN or an internal failure.
            let (numbers, report, _plot) = match output {
                Ok(output) => output,
                Err(error) => {
                    let is_internal_failure = matches!(error, Error::NoConvergence { .. }) || error.to_string().contains(" NaN");
                    prop_assert!(!is_internal_failure, "{error}");
                    continue;
                }
            };
            let text = report.to_string();
            prop_assert!(numbers.iter().all(|number| number.is_finite()) && !text.contains("NaN") && !text.contains("inf "), "{numbers:?} {text}");
            #[cfg(feature = "plot")]
            prop_assert!(!_plot.svg().contains("NaN"));
        }
    }
}

proptest! {
    #![proptest_config(build_proptest_config(12))]

    #[test]
    fn fits_are_equivariant_to_column_scales(seed: u64, powers in prop::array::uniform3(-8..8), shift in -100.0..100.0) {
        let (data, scales) = (sample_gaussian_clusters(120, 3, 2, 3.0, seed), powers.map(|power| 10f64.powi(power)));
        let transformed = Data::from_rows(data.iter_rows().map(|row| [0, 1, 2].map(|column_index| (row[column_index] + shift) * scales[column_index]))).unwrap();
        for family in [Covariance::Full, Covariance::SharedFull, Covariance::Diagonal, Covariance::SharedDiagonal] {
            let [original, rescaled] = [&data, &transformed].map(|data| Em::new(2).covariance(family).fit(data).unwrap().log_likelihood());
            assert_close(&[rescaled + 120.0 * scales.iter().product::<f64>().ln()], &[original], 1e-6);
        }
        let scores: Vec<f64> = data.iter_rows().map(|row| row[0].sin() + row[1]).collect();
        let [original, rescaled] = [&data, &transformed].map(|data| ActiveSubspace::new().fit(data, &scores).unwrap().active().values.clone());
        assert_close(&rescaled, &original, 1e-3);
        let [original, rescaled] = [&data, &transformed].map(|data| Forest::new().trees(5).fit(data, &data.select_rows(&[0, 2, 4, 6, 8, 10]).unwrap()).unwrap().predict(data).unwrap());
        prop_assert_eq!(original, rescaled);
        let [original, rescaled] = [&data, &transformed].map(|data| {
            let [background, experimental] = [0..60, 60..120].map(|rows| data.select_rows(&Vec::from_iter(rows)).unwrap());
            [Search::new().budget(99).test(&background, &experimental).unwrap().statistic(), Neighbours::new().test(&background, &experimental).unwrap().statistic()]
        });
        assert_close(&rescaled, &original, 5e-3);
    }
}

proptest! {
    #![proptest_config(build_proptest_config(3))]


    #[test]
    fn tests_are_invariant_to_shift_and_common_scale(seed: u64, power in -30..30, shift in -9..9) {
        let data = sample_gaussian_clusters(240, 3, 2, 3.0, seed);
        let transform = |value: &f64| (value + f64::from(shift)) * 2f64.powi(power);
        let transformed = Data::from_row_major(240, 3, data.values().iter().map(transform).collect()).unwrap();
        let three_class_labels: Vec<usize> = (0..240).map(|row| row % 3).collect();
        let (batch, weights) = (Data::indicators(&three_class_labels).unwrap(), [1.0, 1.5].repeat(60));
        let outputs = |data: &Data| -> Result<Vec<f64>> {
            let [background, experimental] = [0..120, 120..240].map(|rows| data.select_rows(&Vec::from_iter(rows)).unwrap());
            let published = |null| SigClust::new().null(null).simulations(19).test(data);
            Ok(vec![
                published(Null::Sample)?.statistic(),
                published(Null::SoftThreshold)?.p_value(),
                published(Null::HardThreshold)?.p_value(),
                SigClust::new().size_weighted().covariates(&batch).simulations(19).test(data)?.cluster_index(),
                sigclust::Hierarchical::new().merge(data, &three_class_labels)?.count() as f64,
                sigtest::clusters(data)?.count() as f64,
                Sequential::new().fit(data)?.count() as f64,
                Rift::new().test(data)?.sigmas(),
                Rift::median().simulations(19).test(data)?.statistic(),
                SemiSupervised::new().method(Method::Retraining).simulations(3).test(&background, &experimental)?.statistic(),
                Search::new().budget(99).test(&background.clone().with_weights(weights.clone())?, &experimental)?.statistic(),
                Investigation::new().run(&background, &experimental)?.strength().high,
                Heuristics::new(3).fit(data)?.counts()[1].gap,
                KMeans::new(2).fit(data)?.labels().iter().sum::<usize>() as f64,
                Select::new(1..=3).fit(data)?.best().mixture().components() as f64,
                Rift::by(Comparison::L2).test(data)?.sigmas(),
                relfit::Hierarchical::new().fit(data)?.count() as f64,
                Neighbours::new().test(&background, &experimental)?.statistic(),
                SemiSupervised::new().test(&background, &experimental)?.statistic(),
                Supervised::new().test(&background, data, &experimental)?.statistic(),
                FixedBackground::new().test(&background, &experimental)?.statistic(),
                Search::new().test(&background, &experimental)?.statistic(),
            ])
        };
        assert_close(&outputs(&transformed).unwrap(), &outputs(&data).unwrap(), 5e-3);
    }
}

#[test]
fn results_are_bit_identical_for_any_thread_count() {
    let (small, large) =
        (GaussianPair::new(700, 5, 4.0).sample(0), sample_gaussian_clusters(30_000, 11, 3, 1.0, 0));
    let compute_bits = |thread_count: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(|| {
            let mut numbers: Vec<f64> =
                run_every_method(&small).into_iter().flat_map(|output| output.unwrap().0).collect();
            numbers
                .push(Em::new(3).starts(2).max_iterations(5).fit(&large).unwrap().log_likelihood());
            numbers.push(
                Search::new()
                    .simulations(40)
                    .test(&large, &sample_gaussian_clusters(9000, 11, 3, 1.0, 1))
                    .unwrap()
                    .statistic(),
            );
            numbers.extend(large.principal_components(2).unwrap().row(0));
            numbers.into_iter().map(f64::to_bits).collect::<Vec<_>>()
        })
    };
    let one = compute_bits(1);
    assert!(one == compute_bits(2) && one == compute_bits(8));
}
