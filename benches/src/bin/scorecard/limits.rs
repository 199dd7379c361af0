//! Coverage of the upper limit when the experimental sample hides a signal.

use rand::RngExt;
use rand_distr::Poisson;
use sigtest::classtest::Search;
use sigtest::{Data, Result, Table};
use sigtest_core::Seed;
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::{NuisanceScenario, WeightScenario};

use crate::{Options, Target, create_rate_table, format_rate_row};

const MEAN_SIGNAL_COUNT: f64 = 60.0;

/// Adds signal rows to `experimental`, and returns whether the limit excludes their mean count.
fn excludes_truth(
    search: Search,
    [background, experimental]: [Data; 2],
    seed: u64,
) -> Result<bool> {
    let sample_signal = |row_count, seed: u64| {
        sample_normal(row_count, 3, seed ^ 1 << 55, |_, row| row[0] = 1.5 + 0.3 * row[0])
    };
    let distribution = Poisson::new(MEAN_SIGNAL_COUNT).expect("the mean is positive");
    let experimental = experimental
        .stack(&sample_signal(Seed::new(seed).stream().sample(distribution) as usize, !seed))?;
    let limit = search.seed(seed).compute_upper_limit(
        &background,
        &experimental,
        &sample_signal(300, seed),
    )?;
    Ok(limit.observed < MEAN_SIGNAL_COUNT)
}

pub fn measure_coverage(options: &Options) -> Result<Table> {
    let run_count = options.scale_run_count(400);
    let mut table = create_rate_table();
    let mut add_row = |scenario: String, rate| {
        table.push(format_rate_row(scenario, "limit below the truth", rate, Target::Level(0.05)));
    };
    let scenarios = [WeightScenario::LogNormal(0.0)].into_iter().chain(WeightScenario::BACKGROUND);
    for scenario in scenarios.chain(WeightScenario::EXPERIMENTAL) {
        let rate = estimate_event_rate(run_count, |seed| {
            excludes_truth(Search::new(), scenario.sample_pair([1000, 500], seed)?, seed)
        });
        add_row(format!("{scenario:?}"), rate);
    }
    for scenario in NuisanceScenario::ALL {
        for (source, seed_step) in [("same events", 0), ("independent samples", 1 << 50)] {
            let rate = estimate_event_rate(run_count, |seed| {
                let [down, nominal, up] = [0, 1, 2].map(|index| {
                    scenario.sample_rows(1000, index as f64 - 1.0, seed + index * seed_step)
                });
                let experimental = scenario.sample_rows(500, [0.6, -0.6][seed as usize % 2], !seed);
                excludes_truth(
                    Search::new().add_nuisance("v", &down, &up),
                    [nominal, experimental],
                    seed,
                )
            });
            add_row(format!("{scenario:?}, {source}"), rate);
        }
    }
    Ok(table)
}
