//! Repeats the Higgs study of Chakravarti, Kuusela, Lei and Wasserman (2023).

mod events;

use clap::Parser;
use events::{SAMPLE_SIZE, Source, reduce_tau_momentum};
use rayon::prelude::*;
use sigtest::classtest::{Method, Neighbours, Statistic, SupervisedStatistic};
use sigtest::prelude::*;
use sigtest::{Evidence, Result, Table};

/// Prints the published power table for the ATLAS Higgs challenge file, then explains one detection.
#[derive(Parser)]
struct Arguments {
    /// atlas-higgs-challenge-2014-v2.csv (CERN Open Data record 328), or an extract of it
    file: std::path::PathBuf,
    /// Simulation runs for each table entry
    #[arg(long, default_value_t = 100)]
    runs: u64,
    /// How many of them also run permutation 2, which trains 100 forests each time
    #[arg(long, default_value_t = 10)]
    retraining_runs: u64,
}

const METHOD_NAMES: [&str; 9] = [
    "Supervised LRT, asymptotic",
    "Supervised LRT, permutation",
    "Supervised score, permutation",
    "Semi-supervised LRT, asymptotic",
    "Semi-supervised LRT, permutation 1",
    "Semi-supervised AUC, asymptotic",
    "Semi-supervised AUC, permutation 1",
    "Semi-supervised AUC, permutation 2",
    "Nearest neighbours, permutation",
];

/// One simulated experiment.
#[derive(Clone, Copy)]
struct Case {
    lambda: f64,
    /// Whether the true signal differs from the simulated one.
    misspecified: bool,
}

struct Samples {
    background: Data,
    signal: Data,
    experimental: Data,
}

impl Samples {
    fn generate([background, signal]: &[Source; 2], case: Case, seed: u64) -> Result<Self> {
        let injected_count = (case.lambda * SAMPLE_SIZE as f64) as usize;
        let (background, experimental_background) =
            background.sample_events(SAMPLE_SIZE - injected_count, seed)?;
        let (signal, injected) = signal.sample_events(injected_count, !seed)?;
        let injected = injected
            .map(|x| if case.misspecified { reduce_tau_momentum(&x, &signal) } else { Ok(x) })
            .transpose()?;
        let experimental = injected
            .iter()
            .try_fold(experimental_background.expect("`lambda` is below 1"), |x, injected| {
                x.stack(injected)
            })?;
        Ok(Self { background, signal, experimental })
    }

    /// Whether each of `METHOD_NAMES` rejects at 0.05; `None` for permutation 2 unless `seed` is below
    /// `retraining_runs`.
    fn run_tests(&self, seed: u64, retraining_runs: u64) -> Result<[Option<bool>; 9]> {
        let Self { background, signal, experimental } = self;
        let supervised = Supervised::new().simulations(199).seed(seed);
        let semi_supervised = SemiSupervised::new().simulations(199).seed(seed);
        // Seven of the methods reuse the scores of these two classifiers.
        let supervised_test = supervised.test(background, signal, experimental)?;
        let semi_supervised_test = semi_supervised.test(background, experimental)?;
        let likelihood_ratio = semi_supervised.clone().statistic(Statistic::LikelihoodRatio);

        let retraining = semi_supervised.clone().method(Method::Retraining).simulations(99);
        let asymptotic = supervised.clone().method(Method::Asymptotic);
        let score = supervised.statistic(SupervisedStatistic::Score);
        let neighbours = Neighbours::new().simulations(99).seed(seed);
        let is_significant = |test: &Evidence| Some(test.p_value() <= 0.05);
        Ok([
            is_significant(&*asymptotic.test_scores(supervised_test.scores())?),
            is_significant(&supervised_test),
            is_significant(&*score.test_scores(supervised_test.scores())?),
            is_significant(
                &*likelihood_ratio
                    .clone()
                    .method(Method::Asymptotic)
                    .test_scores(semi_supervised_test.scores())?,
            ),
            is_significant(&*likelihood_ratio.test_scores(semi_supervised_test.scores())?),
            is_significant(
                &*semi_supervised
                    .method(Method::Asymptotic)
                    .test_scores(semi_supervised_test.scores())?,
            ),
            is_significant(&semi_supervised_test),
            if seed < retraining_runs {
                is_significant(&*retraining.test(background, experimental)?)
            } else {
                None
            },
            is_significant(&*neighbours.test(background, experimental)?),
        ])
    }
}

fn main() -> Result<()> {
    let Arguments { file, runs, retraining_runs } = Arguments::parse();
    let sources = Source::read_classes(&file)?;
    let build_well_specified_case = |lambda| Case { lambda, misspecified: false };

    let cases = [0.15, 0.1, 0.07, 0.05, 0.01, 0.0]
        .map(build_well_specified_case)
        .into_iter()
        .chain([Case { lambda: 0.05, misspecified: true }]);
    let mut header = vec!["method".to_string()];
    let mut rows = METHOD_NAMES.map(|name| vec![name.to_string()]);
    for case in cases {
        header.push(format!(
            "λ = {}{}",
            case.lambda,
            if case.misspecified { ", mis-specified" } else { "" }
        ));
        eprintln!("{}", header[header.len() - 1]);
        let simulate_run =
            |seed| Samples::generate(&sources, case, seed)?.run_tests(seed, retraining_runs);
        let results = (0..runs).into_par_iter().map(simulate_run).collect::<Result<Vec<_>>>()?;
        for (method, row) in rows.iter_mut().enumerate() {
            let outcomes = results.iter().filter_map(|run| run[method]);
            row.push(format!(
                "{}/{}",
                outcomes.clone().filter(|&is_rejected| is_rejected).count(),
                outcomes.count()
            ));
        }
    }
    println!(
        "Runs that detect a signal at the 5% level:\n\n{}",
        Table::new(header).with_rows(rows)
    );

    let Samples { background, experimental, .. } =
        Samples::generate(&sources, build_well_specified_case(0.15), 0)?;
    println!(
        "One experiment at λ = 0.15:\n\n{}",
        Investigation::new().monitor(&Monitor::bar()).run(&background, &experimental)?
    );
    Ok(())
}
