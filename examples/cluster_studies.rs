//! Repeats the clustering studies of Chakravarti, Balakrishnan and Wasserman (2019).

use std::path::PathBuf;

use clap::Parser;
use sigtest::prelude::*;
use sigtest::relfit::{self, Comparison};
use sigtest::sigclust::{self, Heuristics, Null};
use sigtest::{Result, Table};
use sigtest_scenarios::distributions::{GaussianPair, sample_tetrahedron};
use sigtest_scenarios::{Rate, run_replicates};

/// Repeats the published clustering studies.
#[derive(Parser)]
struct Arguments {
    /// Gene expression with the text columns `sample` and `label`, for the study of three cancers
    cancers: Option<PathBuf>,
    /// Simulation runs for each table entry
    #[arg(long, default_value_t = 100)]
    runs: usize,
}

const METHOD_NAMES: [&str; 7] =
    ["hierarchical SigClust", "H-RIFT", "S-RIFT", "S-RIFT, median", "S-RIFT, L2", "AIC", "BIC"];

/// The number of clusters that each of `METHOD_NAMES` selects.
fn estimate_cluster_counts(x: &Data, seed: u64) -> Result<[usize; 7]> {
    let fit_sequence = |comparison| Sequential::new().comparison(comparison).seed(seed).fit(x);
    let mean_sequence = fit_sequence(Comparison::Mean)?;
    Ok([
        sigclust::Hierarchical::new().seed(seed).fit(x)?.count(),
        relfit::Hierarchical::new().seed(seed).fit(x)?.count(),
        mean_sequence.count(),
        fit_sequence(Comparison::Median)?.count(),
        fit_sequence(Comparison::L2)?.count(),
        mean_sequence.count_by_aic(),
        mean_sequence.count_by_bic(),
    ])
}

fn build_power_table(run_count: usize, second_sd: f64) -> Result<Table> {
    let mut table = Table::new(["rows", "published SigClust", "RIFT", "M-RIFT", "our default"]);
    for row_count in [50, 100, 200, 400, 800] {
        let compute_p_values = |seed| -> Result<[f64; 4]> {
            let x = GaussianPair { second_sd, ..GaussianPair::new(row_count, 2, 3.0) }.sample(seed);
            let sigclust = SigClust::new().seed(seed);
            Ok([
                sigclust.clone().null(Null::Sample).test(&x)?.p_value(),
                Rift::new().seed(seed).test(&x)?.p_value(),
                Rift::median().seed(seed).test(&x)?.p_value(),
                sigclust.test(&x)?.p_value(),
            ])
        };
        let p_values =
            run_replicates(run_count, compute_p_values).into_iter().collect::<Result<Vec<_>>>()?;
        let rejection_rates = (0..4).map(|method| {
            format!(
                "{:.2}",
                Rate::from_outcomes(&p_values, |run| run[method] <= 0.05).get_fraction()
            )
        });
        table.push([row_count.to_string()].into_iter().chain(rejection_rates));
    }
    Ok(table)
}

/// For each method, the number of runs that selected each cluster count.
fn build_frequency_table(runs: &[[usize; 7]]) -> Table {
    let rows = METHOD_NAMES.iter().enumerate().map(|(method, name)| {
        let frequencies = (1..=5).map(move |cluster_count| {
            runs.iter().filter(|run| run[method].min(5) == cluster_count).count().to_string()
        });
        [name.to_string()].into_iter().chain(frequencies)
    });
    Table::new(["method", "1", "2", "3", "4", "5 or more"]).with_rows(rows)
}

fn main() -> Result<()> {
    let Arguments { cancers: expression_path, runs: run_count } = Arguments::parse();
    for second_sd in [1.0, 5.0] {
        println!(
            "Power for two Gaussians 3 apart, with a second column of sd {second_sd}\n\n{}",
            build_power_table(run_count, second_sd)?
        );
    }
    for (rows_per_cluster, column_count, edge_length) in [(50, 3, 5.0), (100, 10, 6.0)] {
        let simulate_run = |seed| {
            let x = sample_tetrahedron(rows_per_cluster, column_count, edge_length, seed);
            estimate_cluster_counts(&x, seed)
        };
        let runs =
            run_replicates(run_count, simulate_run).into_iter().collect::<Result<Vec<_>>>()?;
        println!(
            "Cluster counts for a tetrahedron of side {edge_length}, {} × {column_count}\n\n{}",
            4 * rows_per_cluster,
            build_frequency_table(&runs)
        );
    }
    if let Some(path) = expression_path {
        let x = Csv::new().row_names("sample").ignore(["label"]).read(path)?;
        let heuristics = Heuristics::new(12).fit(&x)?;
        let heuristic_counts = [
            ("gap", heuristics.by_gap()),
            ("silhouette", heuristics.by_silhouette()),
            ("Hartigan", heuristics.by_hartigan()),
        ];
        let rows = METHOD_NAMES
            .into_iter()
            .zip(estimate_cluster_counts(&x, 0)?)
            .chain(heuristic_counts)
            .map(|(name, cluster_count)| [name.into(), cluster_count.to_string()]);
        println!(
            "Clusters among the cancers\n\n{}",
            Table::new(["method", "clusters"]).with_rows(rows)
        );
    }
    Ok(())
}
