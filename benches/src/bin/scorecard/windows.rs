//! The search on the NPLM benchmarks and on random signals, with and without its window scan.

use rand::RngExt;
use rand_distr::{Exp1, Poisson, StandardNormal};
use sigtest::classtest::{Member, Search};
use sigtest::{Data, Result, Table};
use sigtest_core::Seed;
use sigtest_numerics::stats::compute_quantile;
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::events::RandomSignal;
use sigtest_scenarios::run_replicates;

use crate::{Options, Target, create_rate_table, format_rate_row};

/// Each signal's name, mean count, target in sigmas, and Gaussian mean; without one it is Gamma(3).
const NPLM_SIGNALS: [(&str, f64, f64, Option<f64>); 3] = [
    ("tail", 10.0, 3.1, Some(6.4)),
    ("bulk", 90.0, 3.6, Some(1.6)),
    ("non-resonant", 90.0, 3.4, None),
];

fn sample_nplm_pair(signal_count: f64, mean: Option<f64>, seed: u64) -> Result<[Data; 2]> {
    let mut rng = Seed::new(seed).stream();
    let total_count = 2000.0 + signal_count;
    let row_count = rng.sample(Poisson::new(total_count).expect("the mean is positive")) as usize;
    let background = Vec::from_fn(200_000, |_| [rng.sample::<f64, _>(Exp1)]);
    let experimental = Vec::from_fn(row_count, |_| match mean {
        _ if !rng.random_bool(signal_count / total_count) => [rng.sample(Exp1)],
        Some(mean) => [mean + 0.16 * rng.sample::<f64, _>(StandardNormal)],
        None => [(0..3).map(|_| rng.sample::<f64, _>(Exp1)).sum()],
    });
    Ok([Data::from_rows(background)?, Data::from_rows(experimental)?])
}

/// The benchmarks of Letizia et al., Eur. Phys. J. C 82, 879.
pub fn measure_nplm_significance(options: &Options) -> Result<Table> {
    let run_count = options.scale_run_count(100);
    let mut table = Table::new(["signal", "runs", "median sigmas", "goal"]);
    for (name, signal_count, target, mean) in NPLM_SIGNALS {
        let sigmas = run_replicates(run_count, |seed| {
            let [background, experimental] = sample_nplm_pair(signal_count, mean, seed)?;
            let search = Search::new().set_expected_count(2000.0, 0.0).budget(19_999).seed(seed);
            Ok(search.test(&background, &experimental)?.sigmas())
        });
        let median = compute_quantile(&mut sigmas.into_iter().collect::<Result<Vec<_>>>()?, 0.5);
        table.push([
            name.into(),
            run_count.to_string(),
            format!("{median:.2}"),
            target.to_string(),
        ]);
    }
    Ok(table)
}

/// The scan's constants were chosen on other seeds.
pub fn measure_random_signal_power(options: &Options) -> Result<Table> {
    let mut table = create_rate_table();
    let other_members =
        Member::DEFAULT.into_iter().filter(|member| !matches!(member, Member::Window));
    let searches =
        [("default", Search::new()), ("without Window", Search::new().members(other_members))];
    for column_count in [1, 3, 10] {
        for (method, search) in &searches {
            let rate = estimate_event_rate(options.scale_run_count(400), |seed| {
                let [background, experimental] =
                    RandomSignal::new(column_count, seed).sample_pair([1500, 500], 4.5, seed);
                search
                    .clone()
                    .simulations(255)
                    .seed(seed)
                    .test(&background, &experimental)?
                    .rejects(0.01)
            });
            table.push(format_rate_row(
                format!("{column_count} columns, at 0.01"),
                method,
                rate,
                Target::None,
            ));
        }
    }
    Ok(table)
}
