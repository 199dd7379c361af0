//! Whether an explanation names the signal variables, and none when there is no signal.

use sigtest::activesub::ActiveSubspace;
use sigtest::classtest::{Classifier, Forest, Search};
use sigtest::{Data, Investigation, Result, Table};
use sigtest_core::Seed;
use sigtest_scenarios::two_sample::{Scenario, apply_narrow_bump};
use sigtest_scenarios::{Rate, run_replicates};

use crate::{Options, Target, create_rate_table, format_rate_row};

pub fn measure_variable_recovery(options: &Options) -> Result<Table> {
    let shift = Scenario::new_gaussian("shift of 1 sd in 3 of 15 columns", 2000, 15, |row| {
        row[..3].iter_mut().for_each(|value| *value += 1.0)
    });
    let mut table = create_rate_table();
    for (scenario, lambda) in [
        (shift, 0.15),
        (
            Scenario::new_gaussian("narrow bump in 3 of 15 columns", 2000, 15, apply_narrow_bump),
            0.06,
        ),
    ] {
        let ranked_first = |seed| -> Result<Option<bool>> {
            let [background, experimental] = scenario.sample_pair(lambda, seed)?;
            let findings = Investigation::new()
                .search(Search::new().budget(255))
                .seed(seed)
                .run(&background, &experimental)?;
            Ok(findings.explanation().map(|explanation| {
                explanation.ranking()[..3].iter().all(|variable| variable.column < 3)
            }))
        };
        let detected: Vec<bool> = run_replicates(options.scale_run_count(400), ranked_first)
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        table.push(format_rate_row(
            format!("{}, λ = {lambda}", scenario.name),
            "those three rank first",
            Rate::from_outcomes(&detected, |&is_correct| is_correct),
            Target::AtLeast(0.9),
        ));
    }

    let null_scenario = Scenario::new_gaussian("no signal, 500 + 500 × 5", 500, 5, |_| {});
    let claims = |seed| -> Result<bool> {
        let ([background, experimental], forest) =
            (null_scenario.sample_pair(0.0, seed)?, Forest::new().trees(30));
        let retrain = |seed: u64| {
            forest
                .train(
                    &resample_rows(&background, seed)?,
                    &resample_rows(&experimental, !seed)?,
                    seed,
                )?
                .score(&experimental)
        };
        let subspace = ActiveSubspace::new().seed(seed).fit_retraining(
            &experimental,
            &forest.train(&background, &experimental, seed)?.score(&experimental)?,
            retrain,
        )?;
        Ok(!subspace.claimed().is_empty())
    };
    let claimed = run_replicates(options.scale_run_count(400), claims)
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    table.push(format_rate_row(
        null_scenario.name,
        "any variable is claimed",
        Rate::from_outcomes(&claimed, |&claimed| claimed),
        Target::Level(0.05),
    ));
    Ok(table)
}

fn resample_rows(data: &Data, seed: u64) -> Result<Data> {
    data.select_rows(&Seed::new(seed).resample(data.rows(), data.rows()))
}
