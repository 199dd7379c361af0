//! The excess region and the interval for the signal fraction, on Z events with a heavier copy.

use rand::RngExt;
use sigtest::classtest::Search;
use sigtest::{Data, Investigation, Result, Table};
use sigtest_core::Seed;
use sigtest_scenarios::{Rate, run_replicates};

use crate::Options;
use crate::backgrounds::{inject_heavy_z, split_randomly};

const SIGNAL_COUNT_STREAM: usize = 1 << 46;
const OUTCOME_NAMES: [&str; 6] = [
    "detected",
    "λ covered",
    "0 excluded",
    "λ / 4 excluded",
    "M bounds hold 110, under 25 apart",
    "yield covered",
];

pub fn measure_excess_regions(options: &Options) -> Result<Table> {
    let mut table = Table::new(["λ", "rows"].into_iter().chain(OUTCOME_NAMES));
    let Some(directory) = &options.data else { return Ok(table) };
    let z_events = Data::from_csv(directory.join("physics/cms_zmumu.csv"))?;
    for (lambda, row_count) in [(0.0, 2000), (0.04, 2000), (0.1, 2000), (0.8, 2000), (0.8, 8)] {
        let outcomes = run_replicates(options.scale_run_count(400), |seed| {
            evaluate_run(&z_events, lambda, row_count, seed)
        });
        let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        let rates = (0..OUTCOME_NAMES.len())
            .map(|index| Rate::from_outcomes(&outcomes, |outcome| outcome[index]).to_string());
        let row: Vec<String> =
            [lambda.to_string(), row_count.to_string()].into_iter().chain(rates).collect();
        eprintln!("{}", row.join(" | "));
        table.push(row);
    }
    Ok(table)
}

/// Returns the outcomes of `OUTCOME_NAMES` for one sample, whose rows are signal with probability `lambda`.
fn evaluate_run(z_events: &Data, lambda: f64, row_count: usize, seed: u64) -> Result<[bool; 6]> {
    let mut rng = Seed::new(seed).child(SIGNAL_COUNT_STREAM).stream();
    let signal_count = (0..row_count).filter(|_| rng.random_bool(lambda)).count();
    let [background, experimental] = split_randomly(z_events, [4000, row_count], seed);
    let experimental = inject_heavy_z(&experimental, signal_count)?;
    let investigation = Investigation::new().search(Search::new().simulations(99)).seed(seed);
    let findings = investigation.run(&background, &experimental)?;
    let [is_located, is_yield_covered] =
        findings.get_excess_region().map_or([false; 2], |region| {
            let is_inside = |row: &&[f64]| {
                region.bounds.iter().all(|cut| (cut.low..=cut.high).contains(&row[cut.column]))
            };
            let true_yield = experimental.iter_rows().take(signal_count).filter(is_inside).count();
            let is_located = region.bounds.iter().any(|cut| {
                cut.column == 0
                    && (cut.low..=cut.high).contains(&110.0)
                    && cut.high - cut.low < 25.0
            });
            [is_located, region.signal_yield.contains(true_yield as f64)]
        });
    let strength = findings.strength();
    Ok([
        findings.rejects(0.05)?,
        strength.contains(lambda),
        strength.low > 0.0,
        strength.low > lambda / 4.0,
        is_located,
        is_yield_covered,
    ])
}
