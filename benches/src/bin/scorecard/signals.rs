//! Level and power of the classifier tests.

use sigtest::classtest::{
    FixedBackground, Forest, Method, Neighbours, Search, SemiSupervised, Statistic, Supervised,
    SupervisedStatistic,
};
use sigtest::{Data, Error, Result, Table};
use sigtest_benches::datasets::{load_higgs_stand_in, load_magic};
use sigtest_numerics::stats::compute_mean;
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::two_sample::{NullScenario, Scenario};
use sigtest_scenarios::{Rate, run_replicates};

use crate::baselines::{self, PValueFunction};
use crate::{Options, Target, create_rate_table, format_rate_row};

/// The p-value of each test on one pair of null samples; `None` where it does not support them.
fn compute_null_p_values(
    [background, experimental]: &[Data; 2],
    seed: u64,
) -> Result<Vec<(String, Option<f64>)>> {
    let forest = || Forest::new().trees(50);
    let (semi_supervised, supervised) = (
        SemiSupervised::new().classifier(forest()).seed(seed),
        Supervised::new().classifier(forest()).seed(seed),
    );
    let signal = sample_normal(300, 4, seed ^ 1 << 60, |_, row| row[0] += 1.5);
    let (semi_supervised_test, against_signal) = (
        semi_supervised.test(background, experimental)?,
        supervised.test(background, &signal, experimental)?,
    );
    let mut tests = vec![
        (
            "Search".into(),
            Search::new()
                .budget(511)
                .seed(seed)
                .test(background, experimental)
                .map(|test| test.p_value()),
        ),
        ("AUC".into(), Ok(semi_supervised_test.p_value())),
        ("supervised LRT".into(), Ok(against_signal.p_value())),
        (
            "supervised score".into(),
            supervised
                .clone()
                .statistic(SupervisedStatistic::Score)
                .test_scores(against_signal.scores())
                .map(|test| test.p_value()),
        ),
        (
            "neighbours".into(),
            Neighbours::new().seed(seed).test(background, experimental).map(|test| test.p_value()),
        ),
    ];
    for method in [Method::Asymptotic, Method::Bootstrap] {
        for (name, statistic) in [
            ("AUC", Statistic::Auc),
            ("LRT", Statistic::LikelihoodRatio),
            ("error rate", Statistic::Misclassification),
        ] {
            let test = semi_supervised
                .clone()
                .statistic(statistic)
                .method(method)
                .test_scores(semi_supervised_test.scores());
            tests.push((
                format!("{name}, {method:?}").to_lowercase(),
                test.map(|test| test.p_value()),
            ));
        }
        let test = supervised.clone().method(method).test_scores(against_signal.scores());
        tests.push((
            format!("supervised LRT, {method:?}").to_lowercase(),
            test.map(|test| test.p_value()),
        ));
    }
    let skip_unsupported = |(name, p)| match p {
        Err(Error::Weighted { .. } | Error::TooFewRows { .. }) => Ok((name, None)),
        p => p.map(|p| (name, Some(p))),
    };
    tests.into_iter().map(skip_unsupported).collect()
}

/// The rates at 0.05 and 0.01, for each test on each kind of null.
pub fn measure_level(options: &Options) -> Result<Table> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for null in NullScenario::ALL {
        let run_count = run_replicates(options.scale_run_count(2000), |seed| {
            compute_null_p_values(&null.sample_pair(seed)?, seed)
        })
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
        rows.resize(run_count[0].len(), Vec::new());
        for (test_index, row) in rows.iter_mut().enumerate() {
            let p: Vec<f64> = run_count.iter().filter_map(|run| run[test_index].1).collect();
            let cell = |alpha: f64| match Rate::from_p_values(&p, alpha) {
                rate if rate.compute_wilson_interval(3.0)[0] <= alpha => {
                    format!("{:.3}", rate.get_fraction())
                }
                rate => format!("**{:.3}**", rate.get_fraction()),
            };
            row.extend(row.is_empty().then(|| run_count[0][test_index].0.clone()));
            row.push(if p.is_empty() {
                "refused".into()
            } else {
                [0.05, 0.01].map(cell).join(" / ")
            });
        }
    }
    Ok(Table::new(
        ["test".into()].into_iter().chain(NullScenario::ALL.map(|null| format!("{null:?}"))),
    )
    .with_rows(rows))
}

/// The level of the two tests that are too slow to run on every null.
pub fn measure_slow_test_level(options: &Options) -> Result<Table> {
    let retraining: PValueFunction = Box::new(|[background, experimental], seed| {
        Ok(SemiSupervised::new()
            .classifier(Forest::new().trees(20))
            .method(Method::Retraining)
            .seed(seed)
            .test(background, experimental)?
            .p_value())
    });
    let fixed: PValueFunction = Box::new(|[background, experimental], seed| {
        Ok(FixedBackground::new().seed(seed).test(background, experimental)?.p_value())
    });
    let mut table = create_rate_table();
    for (name, test, null) in [
        ("permutation 2", retraining, NullScenario::EqualSizes),
        ("fixed background", fixed, NullScenario::HeavyTails),
    ] {
        let p = run_replicates(options.scale_run_count(1000), |seed| {
            test(&null.sample_pair(seed)?, seed)
        })
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
        table.push(format_rate_row(
            format!("{null:?}"),
            name,
            Rate::from_p_values(&p, 0.05),
            Target::Level(0.05),
        ));
    }
    Ok(table)
}

fn estimate_power(
    run_count: usize,
    scenario: &Scenario,
    lambda: f64,
    test: &PValueFunction,
) -> Result<Rate> {
    let p = run_replicates(run_count, |seed| test(&scenario.sample_pair(lambda, seed)?, seed))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    Ok(Rate::from_p_values(&p, 0.05))
}

/// At one λ, the target power of Search and the power of the published test.
type PowerTargets = [f64; 3];

fn load_scenarios(options: &Options) -> Result<Vec<(Scenario, [PowerTargets; 2])>> {
    let mut scenarios = Vec::new();
    if let Some(data_directory) = &options.data {
        scenarios
            .push((load_higgs_stand_in(data_directory)?, [[0.07, 0.90, 0.50], [0.05, 0.55, 0.12]]));
        scenarios.push((load_magic(data_directory)?, [[0.03, 0.92, 0.15], [0.015, 0.45, 0.07]]));
    }
    scenarios.push((Scenario::new_narrow_bump(), [[0.02, 0.95, 0.25], [0.015, 0.80, 0.12]]));
    Ok(scenarios)
}

pub fn measure_power(options: &Options) -> Result<Table> {
    let mut table = create_rate_table();
    for (scenario, targets) in load_scenarios(options)? {
        for [lambda, search, published] in targets {
            for (name, test, target) in [
                ("Search", baselines::build_search_test(), search),
                ("held-out AUC", baselines::build_held_out_auc_test(), published),
            ] {
                let rate = estimate_power(options.scale_run_count(400), &scenario, lambda, &test)?;
                table.push(format_rate_row(
                    format!("{}, λ = {lambda}", scenario.name),
                    name,
                    rate,
                    Target::AtLeast(target),
                ));
            }
        }
    }
    Ok(table)
}

/// The λ at which half of the runs detect: two staircases that step down after a detection and up
/// after a miss.
fn estimate_half_power_lambda(
    options: &Options,
    scenario: &Scenario,
    test: &PValueFunction,
) -> Result<f64> {
    let step_count = if options.quick { 12 } else { 26 };
    let staircase = |seed: u64| -> Result<f64> {
        let (mut log_lambda, mut visited) = (0.06f64.ln(), Vec::new());
        for step in 0..step_count {
            let seed = seed * 1000 + step;
            let step_size = (1.5 / (step as f64 + 2.0)).max(0.12);
            let detected = test(&scenario.sample_pair(log_lambda.exp(), seed)?, seed)? <= 0.05;
            log_lambda = (log_lambda + if detected { -step_size } else { step_size }).min(0.0);
            visited.push(log_lambda);
        }
        Ok(compute_mean(&visited[6..]))
    };
    Ok(compute_mean(&run_replicates(2, staircase).into_iter().collect::<Result<Vec<_>>>()?).exp())
}

/// The λ at which each test detects half of the time.
pub fn measure_detection_threshold(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        ["scenario"].into_iter().chain(baselines::NAMES).chain(["AUC's λ over Search's (aim: 2)"]),
    );
    for scenario in load_scenarios(options)?
        .into_iter()
        .map(|load_scenarios| load_scenarios.0)
        .chain(Scenario::list_alternatives())
    {
        let lambdas = baselines::build_all_tests(&scenario)?
            .iter()
            .map(|test| estimate_half_power_lambda(options, &scenario, test))
            .collect::<Result<Vec<_>>>()?;
        let ratio = lambdas[1] / lambdas[0];
        let status = format!("{ratio:.1}: {}", if ratio >= 2.0 { "met" } else { "**missed**" });
        table.push(
            [scenario.name.into()]
                .into_iter()
                .chain(lambdas.iter().map(|lambda| format!("{lambda:.3}")))
                .chain([status]),
        );
    }
    Ok(table)
}

/// Power on the other kinds of signal, at a λ where the best baseline detects some but not all.
pub fn measure_power_by_signal(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        ["scenario", "λ"].into_iter().chain(baselines::NAMES).chain(["within 0.10 of the best"]),
    );
    for (scenario, lambda) in
        Scenario::list_alternatives().into_iter().zip([0.07, 0.2, 0.02, 0.08, 0.05, 0.12])
    {
        let rate = |test| {
            Ok(estimate_power(options.scale_run_count(400), &scenario, lambda, test)?
                .get_fraction())
        };
        let rates =
            baselines::build_all_tests(&scenario)?.iter().map(rate).collect::<Result<Vec<_>>>()?;
        let status =
            if rates.iter().all(|rate| rates[0] >= rate - 0.1) { "met" } else { "**missed**" };
        table.push(
            [scenario.name.into(), lambda.to_string()]
                .into_iter()
                .chain(rates.iter().map(|rate| format!("{rate:.2}")))
                .chain([status.into()]),
        );
    }
    Ok(table)
}

/// How often the 95% interval contains the true λ, for a signal that lies 5 sd from the background.
pub fn measure_strength_coverage(options: &Options) -> Result<Table> {
    let (scenario, mut table) =
        (Scenario::new_gaussian("separated", 2000, 5, |row| row[0] += 5.0), create_rate_table());
    for lambda in [0.0, 0.05, 0.2] {
        let covered = |seed| -> Result<[bool; 2]> {
            let [background, experimental] = scenario.sample_pair(lambda, seed)?;
            let (held_out, searched) = (
                SemiSupervised::new().simulations(1).seed(seed).test(&background, &experimental)?,
                Search::new().simulations(99).seed(seed).test(&background, &experimental)?,
            );
            Ok([held_out.scores(), searched.scores()]
                .map(|scores| scores.signal_strength(seed).contains(lambda)))
        };
        let run_count = run_replicates(options.scale_run_count(400), covered)
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        for (test_index, name) in ["held-out forest", "Search"].into_iter().enumerate() {
            table.push(format_rate_row(
                format!("λ = {lambda}"),
                name,
                Rate::from_outcomes(&run_count, |run| run[test_index]),
                Target::AtLeast(0.92),
            ));
        }
    }
    Ok(table)
}
