//! The seeded cases of each crate. A case's name is part of the name of its golden file.

use sigtest::activesub::{ActiveSubspace, Gradients, Shapley, Smoother};
use sigtest::classtest::{
    Classifier, FixedBackground, Forest, Member, Method, Neighbours, Scores, Search,
    SemiSupervised, Statistic, Supervised, SupervisedStatistic,
};
use sigtest::gmm::{Covariance, Criterion, Em, KMeans, Mixture, Select, Valley};
use sigtest::relfit::{self, Comparison, Rift, Sequential};
use sigtest::sigclust::{self, Heuristics, Null, SigClust, cluster_index};
use sigtest::{Data, Investigation, Projection, Result};

use crate::answers::{Answers, Output, list_variants, record_output};
use crate::samples::{
    add_weights, build_background, build_clusters, build_curve, build_experimental, build_labels,
    build_named_clusters, build_query_rows, build_weights, score_row, score_rows,
};

pub struct Case {
    pub name: String,
    pub run: Box<dyn Fn() -> Result<Output>>,
}

#[derive(Default)]
struct Cases(Vec<Case>);

impl Cases {
    /// Adds a case whose result predicts on rows with `column_count` columns.
    fn add_case<T: Answers>(
        &mut self,
        name: &str,
        column_count: usize,
        compute: impl Fn() -> Result<T> + 'static,
    ) {
        let run = Box::new(move || record_output(&compute()?, column_count));
        self.0.push(Case { name: name.to_owned(), run });
    }

    /// Adds a case whose result is computed from the sample `x`.
    fn add_sample_case<T: Answers>(
        &mut self,
        name: &str,
        x: &Data,
        compute: impl Fn(&Data) -> Result<T> + 'static,
    ) {
        let x = x.clone();
        self.add_case(name, x.columns(), move || compute(&x));
    }
}

pub fn list_core_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let (x, named) = (build_clusters(40, 3, 4.0), build_named_clusters());
    cases.add_case("enum_variants", 1, || Ok(list_variants()));
    cases.add_sample_case("projection_varying", &named, Projection::varying);
    cases.add_sample_case("projection_principal", &x, |x| Projection::principal(x, 2));
    cases.add_sample_case("projection_wide", &build_clusters(10, 24, 4.0), |x| {
        Projection::principal(x, 2)
    });
    cases.add_sample_case("valley", &x, |x| Valley::test(x.column(0)?, 1));
    cases.add_sample_case("standardize", &add_weights(x.clone()), |x| {
        Ok(x.standardise()?.row(0).to_vec())
    });
    cases.add_sample_case("principal_components", &x, |x| {
        Ok(x.principal_components(2)?.row(0).to_vec())
    });
    cases.add_sample_case("evidence", &x, |x| {
        Ok((*SigClust::new().simulations(19).test(x)?).clone())
    });
    cases.add_sample_case("tree", &x, |x| Ok(sigtest::clusters(x)?.tree().clone()));
    cases.0
}

pub fn list_gmm_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let (x, named) = (build_clusters(60, 2, 5.0), build_named_clusters());
    for (name, family) in [
        ("em_full", Covariance::Full),
        ("em_shared_full", Covariance::SharedFull),
        ("em_diagonal", Covariance::Diagonal),
        ("em_shared_diagonal", Covariance::SharedDiagonal),
        ("em_spherical", Covariance::Spherical),
        ("em_shared_spherical", Covariance::SharedSpherical),
    ] {
        cases.add_sample_case(name, &x, move |x| Em::new(2).covariance(family).seed(1).fit(x));
    }
    let build_mixture = || Mixture::spherical(&[0.25, 0.75], &[[-2.0, 0.0], [2.0, 0.5]], 1.5);
    cases.add_sample_case("em_weighted", &add_weights(x.clone()), |x| Em::new(2).fit(x));
    cases.add_sample_case("em_named", &named, |x| Em::new(2).fit(x));
    cases.add_sample_case("em_from_labels", &x, |x| {
        Em::new(2).start_from_labels(&build_labels(60, 2)).fit(x)
    });
    cases.add_sample_case("em_from_mixture", &x, move |x| {
        Em::new(2).start_from(&build_mixture()?).fit(x)
    });
    cases.add_case("mixture", 2, build_mixture);
    cases.add_case("mixture_moment_matched", 2, move || build_mixture()?.moment_matched());
    cases.add_case("mixture_sample", 2, move || {
        Ok(build_mixture()?.sample(4, 1)?.values().to_vec())
    });
    cases.add_sample_case("kmeans", &x, |x| KMeans::new(2).seed(1).fit(x));
    cases.add_sample_case("kmeans_weighted", &add_weights(named), |x| KMeans::new(2).fit(x));
    for (name, criterion) in [
        ("select_aic", Criterion::Aic),
        ("select_bic", Criterion::Bic),
        ("select_icl", Criterion::Icl),
    ] {
        cases.add_sample_case(name, &x, move |x| Select::new(1..=2).criterion(criterion).fit(x));
    }
    cases.0
}

pub fn list_sigclust_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let (x, separated) = (build_clusters(40, 3, 2.0), build_clusters(60, 2, 8.0));
    let test = SigClust::new().simulations(39).seed(1);
    for (name, test) in [
        ("rotation", test.clone()),
        ("sample", test.clone().null(Null::Sample)),
        ("hard_threshold", test.clone().null(Null::HardThreshold)),
        ("soft_threshold", test.clone().null(Null::SoftThreshold)),
        ("labels", test.clone().labels(&build_labels(40, 2))),
        (
            "labels_soft_threshold",
            test.clone().null(Null::SoftThreshold).labels(&build_labels(40, 2)),
        ),
        ("covariates", test.clone().covariates(&build_background(40, 1))),
        ("size_weighted", test.clone().size_weighted()),
    ] {
        cases.add_sample_case(name, &x, move |x| test.test(x));
    }
    cases.add_sample_case("default", &build_clusters(40, 3, 0.0), |x| SigClust::new().test(x));
    cases.add_sample_case("named", &build_named_clusters(), move |x| test.test(x));
    cases.add_sample_case("null_model", &x, |x| {
        let test = SigClust::new().null(Null::SoftThreshold).simulations(9).test(x)?;
        Ok(test.null_model().unwrap().clone())
    });
    let tree = sigclust::Hierarchical::new().seed(1);
    for (name, tree, x) in [
        ("tree", tree.clone(), &separated),
        ("tree_projected", tree.clone(), &build_clusters(30, 40, 4.0)),
        ("tree_covariates", tree.clone().covariates(&build_background(60, 1)), &separated),
        ("tree_size_weighted", tree.clone().size_weighted(), &separated),
        ("tree_min_size", tree.clone().min_size(20), &separated),
    ] {
        cases.add_sample_case(name, x, move |x| tree.fit(x));
    }
    cases.add_sample_case("tree_merge", &separated, move |x| {
        let mut labels = build_labels(60, 2);
        labels[0] = 2;
        tree.merge(x, &labels)
    });
    cases.add_sample_case("tree_merge_redundant", &separated, |x| {
        sigclust::Hierarchical::new().merge(x, &build_labels(60, 4))
    });
    cases.add_sample_case("heuristics", &separated, |x| Heuristics::new(3).seed(1).fit(x));
    cases.add_sample_case("cluster_index", &x, |x| {
        Ok(vec![cluster_index(x, &build_labels(40, 2))?])
    });
    cases.0
}

pub fn list_relfit_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let (x, wide) = (build_clusters(80, 2, 8.0), build_clusters(60, 40, 4.0));
    for (name, test) in [
        ("rift", Rift::new()),
        ("rift_median", Rift::median().simulations(19)),
        ("rift_published_median", Rift::published_median()),
        ("rift_l2", Rift::by(Comparison::L2)),
        ("rift_rotation", Rift::new().rotation().simulations(19)),
        ("rift_diagonal", Rift::new().covariance(Covariance::Diagonal)),
        ("rift_splits", Rift::new().splits(3)),
        ("rift_rotation_splits", Rift::new().rotation().simulations(19).splits(3)),
    ] {
        let test = test.seed(1);
        cases.add_sample_case(name, &x, move |x| test.test(x));
    }
    cases.add_sample_case("rift_projected", &wide, |x| Rift::new().test(x));
    cases.add_sample_case("rift_given_split", &x, |x| {
        Rift::new().test_split(x, &build_background(30, 2))
    });
    cases.add_sample_case("labeller", &x, |x| Ok(Rift::new().test(x)?.labeller().clone()));
    for (name, comparison) in
        [("mean", Comparison::Mean), ("median", Comparison::Median), ("l2", Comparison::L2)]
    {
        cases.add_sample_case(&format!("comparison_{name}"), &x, move |x| {
            let [one, two] = [Em::new(1).fit(x)?, Em::new(2).fit(x)?];
            comparison.test(one.mixture(), two.mixture(), &build_clusters(30, 2, 6.0))
        });
        cases.add_sample_case(&format!("sequential_{name}"), &x, move |x| {
            Sequential::new().comparison(comparison).max_components(3).seed(1).fit(x)
        });
        cases.add_sample_case(&format!("tree_{name}"), &x, move |x| {
            relfit::Hierarchical::new().comparison(comparison).seed(1).fit(x)
        });
    }
    cases.add_sample_case("tree_bottom_up", &x, |x| relfit::Hierarchical::new().bottom_up().fit(x));
    cases.add_sample_case("tree_truncated", &x, |x| relfit::Hierarchical::new().truncated().fit(x));
    cases.add_sample_case("tree_projected", &wide, |x| relfit::Hierarchical::new().fit(x));
    cases.add_sample_case("tree_truncated_projected", &wide, |x| {
        relfit::Hierarchical::new().truncated().fit(x)
    });
    cases.0
}

pub fn list_forest_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let (background, forest) = (build_background(60, 2), Forest::new().trees(3).seed(1));
    for (name, forest, background) in [
        ("default", forest.clone(), background.clone()),
        ("options", forest.clone().min_leaf(3).columns_per_split(2).bins(8), background.clone()),
        (
            "weighted",
            forest,
            add_weights(background.clone()).with_column_names(["a", "b"]).unwrap(),
        ),
    ] {
        cases
            .add_sample_case(name, &background, move |x| forest.fit(x, &build_experimental(60, 3)));
    }
    cases.add_sample_case("out_of_bag", &build_clusters(24, 2, 3.0), |x| {
        let forest = Forest::new().trees(20).min_leaf(2);
        let labels: Vec<bool> = (0..24).map(|row| row % 2 == 1).collect();
        forest.out_of_bag(&forest.bin(x)?, &labels)
    });
    cases.0
}

pub fn list_classtest_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    add_held_out_cases(&mut cases);
    add_search_cases(&mut cases);
    let background = build_background(60, 2);
    let build_scores = || {
        let samples = [build_background(80, 2), build_experimental(60, 3)];
        Scores::new(&score_rows(&samples[0]), &score_rows(&samples[1]))
    };
    let build_weighted_scores = move || build_scores()?.with_background_weights(&build_weights(80));
    cases.add_case("scores", 2, build_scores);
    cases.add_case("scores_weighted", 2, build_weighted_scores);
    cases.add_case("auc", 2, move || Ok(build_scores()?.auc()));
    cases.add_case("signal_strength", 2, move || Ok(build_scores()?.signal_strength(1)));
    cases.add_case("signal_strength_weighted", 2, move || {
        Ok(build_weighted_scores()?.signal_strength(1))
    });
    cases.add_case("semi_supervised_scores", 2, move || {
        SemiSupervised::new().simulations(19).test_scores(&build_scores()?)
    });
    cases.add_case("supervised_scores", 2, move || {
        Supervised::new()
            .simulations(19)
            .test_scores(&build_scores()?.with_positive_class_fraction(0.4)?)
    });
    cases.add_sample_case("neighbours", &background, |x| {
        Neighbours::new().neighbours(5).simulations(39).seed(1).test(x, &build_experimental(60, 5))
    });
    cases.add_sample_case("fixed_background", &background, |x| {
        let test = FixedBackground::new().background_components(2).signal_components(1);
        test.seed(1).test(x, &build_experimental(60, 3))
    });
    cases.0
}

fn add_held_out_cases(cases: &mut Cases) {
    let forest = Forest::new().trees(5);
    for (method_name, method, is_weighted) in [
        ("permutation", Method::Permutation, false),
        ("bootstrap", Method::Bootstrap, false),
        ("asymptotic", Method::Asymptotic, false),
        ("retraining", Method::Retraining, false),
        ("bootstrap_weighted", Method::Bootstrap, true),
        ("asymptotic_weighted", Method::Asymptotic, true),
    ] {
        let background = build_background(if method == Method::Asymptotic { 260 } else { 80 }, 2);
        let background = if is_weighted { add_weights(background) } else { background };
        for (name, statistic) in [
            ("auc", Statistic::Auc),
            ("likelihood_ratio", Statistic::LikelihoodRatio),
            ("misclassification", Statistic::Misclassification),
        ] {
            let test = SemiSupervised::new().statistic(statistic).classifier(forest.clone());
            let test = test.method(method).simulations(19).seed(1);
            cases.add_sample_case(
                &format!("semi_supervised_{name}_{method_name}"),
                &background,
                move |x| test.test(x, &build_experimental(80, 4)),
            );
        }
        for (name, statistic) in [
            ("likelihood_ratio", SupervisedStatistic::LikelihoodRatio),
            ("score", SupervisedStatistic::Score),
        ] {
            if matches!(
                (statistic, method),
                (_, Method::Retraining) | (SupervisedStatistic::Score, Method::Asymptotic)
            ) {
                continue;
            }
            let test = Supervised::new().statistic(statistic).classifier(forest.clone());
            let test = test.method(method).simulations(19).seed(1);
            cases.add_sample_case(
                &format!("supervised_{name}_{method_name}"),
                &background,
                move |x| test.test(x, &build_curve(60, false), &build_experimental(80, 4)),
            );
        }
    }
}

fn add_search_cases(cases: &mut Cases) {
    let (background, search) = (build_background(60, 2), Search::new().simulations(19).seed(1));
    let weighted = add_weights(background.clone());
    let mut add_search = |name: &str, search: Search, x: &Data, experimental: Data| {
        cases.add_sample_case(&format!("search_{name}"), x, move |x| search.test(x, &experimental));
    };
    for (name, members) in [
        ("shift", vec![Member::Shift]),
        ("column", vec![Member::Column]),
        ("quadratic", vec![Member::Quadratic]),
        ("pair", vec![Member::Pair]),
        ("smooth", vec![Member::Smooth]),
        ("clump", vec![Member::Clump]),
        ("tail", vec![Member::Tail]),
        ("outlier", vec![Member::Outlier]),
        ("grid", vec![Member::Grid]),
        ("boxes", vec![Member::Boxes]),
        ("band", vec![Member::Band]),
        ("slab", vec![Member::Slab]),
        ("window", vec![Member::Window]),
        ("all", Member::DEFAULT.to_vec()),
    ] {
        let search = search.clone().members(members);
        add_search(name, search.clone(), &background, build_experimental(60, 4));
        add_search(&format!("{name}_weighted"), search, &weighted, build_experimental(60, 4));
    }
    for (name, is_circle) in [("band_circle", true), ("band_line", false)] {
        add_search(
            name,
            search.clone().members([Member::Band]),
            &background,
            build_curve(60, is_circle),
        );
    }
    let varied = search.members([Member::Shift, Member::Quadratic]).variations(&[weighted]);
    add_search("variations", varied, &background, build_experimental(60, 8));
    cases.add_sample_case("search_own_classifier", &background, |x| {
        // A result that holds a user's classifier cannot be stored, so this records its numbers.
        let search = Search::new().members([]).classifier("own", Forest::new().trees(5));
        let test = search.simulations(19).test(x, &build_experimental(60, 4))?;
        Ok([vec![test.statistic(), test.p_value()], test.score(&build_query_rows(2))?].concat())
    });
    cases.add_sample_case("search_sensitivity", &background, |x| {
        let search = Search::new().members([Member::Shift]).seed(1);
        Ok(vec![search.sensitivity(x, &build_experimental(60, 1), &build_curve(60, true), 0.05)?])
    });
    cases.add_sample_case("member_classifier", &background, |x| {
        Member::Quadratic.train(x, &build_experimental(60, 4), 1)?.score(&build_query_rows(2))
    });
}

pub fn list_activesub_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let x = build_background(80, 3).with_column_names(["a", "b", "c"]).unwrap();
    let (subspace, smoother) = (ActiveSubspace::new().seed(1), Smoother::new());
    for (name, subspace) in [
        ("subspace", subspace.clone()),
        ("subspace_bands", subspace.clone().replicates(20)),
        ("subspace_sparse", subspace.clone().sparsity(0.2)),
        ("subspace_own_units", subspace.clone().own_units()),
        (
            "subspace_divided_by_errors",
            subspace.smoother(smoother.clone().standard_errors()).divide_by_errors(),
        ),
    ] {
        cases.add_sample_case(name, &x, move |x| subspace.fit(x, &score_rows(x)));
    }
    cases.add_sample_case("subspace_gradients", &x, |x| {
        ActiveSubspace::new().fit_gradients(x, &Gradients::of_function(x, score_row)?)
    });
    cases.add_sample_case("subspace_retraining", &x, |x| {
        ActiveSubspace::new().replicates(10).fit_retraining(x, &score_rows(x), |seed| {
            let slope = (seed % 8) as f64 / 256.0;
            Ok(x.iter_rows().map(|row| score_row(row) + slope * row[2]).collect())
        })
    });
    for (name, smoother) in [
        ("smoother", smoother.clone()),
        ("smoother_logit", smoother.clone().logit()),
        ("smoother_options", smoother.bandwidth(1.5).standard_errors().at_most(20)),
    ] {
        cases.add_sample_case(name, &x, move |x| {
            let gradients = smoother.gradients(x, &score_rows(x))?;
            let errors = gradients.standard_errors().map_or(&[][..], |errors| errors.row(0));
            Ok([gradients.bandwidth().as_slice(), &gradients.values().values()[..12], errors]
                .concat())
        });
    }
    cases.add_sample_case("shapley", &x, |x| {
        Shapley::new().samples(8).seed(1).explain(
            |x| Ok(score_rows(x)),
            &x.select_rows(&[0, 1])?,
            x,
        )
    });
    cases.0
}

pub fn list_facade_cases() -> Vec<Case> {
    let mut cases = Cases::default();
    let background = build_background(60, 2);
    cases.add_sample_case("clusters", &build_named_clusters(), sigtest::clusters);
    cases.add_sample_case("clusters_single", &background, sigtest::clusters);
    cases
        .add_sample_case("search", &background, |x| sigtest::search(x, &build_experimental(60, 2)));
    for (name, signal_period) in [("detection", 2), ("no_detection", 60)] {
        cases.add_sample_case(name, &background, move |x| {
            let search = Search::new().members([Member::Shift, Member::Quadratic]).simulations(39);
            let experimental = build_experimental(60, signal_period)
                .with_column_names(["a", "b"])?
                .with_row_names((0..60).map(|row| format!("event{row}")))?;
            let background = x.clone().with_column_names(["a", "b"])?;
            Investigation::new().search(search).seed(1).run(&background, &experimental)
        });
    }
    cases.0
}
