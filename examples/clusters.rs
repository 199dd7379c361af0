//! Finds the significant clusters in a table.

use clap::Parser;
use sigtest::prelude::*;
use sigtest::sigclust::Heuristics;

/// Finds the significant clusters in a CSV, Parquet, ROOT, NumPy, Excel or AnnData file with one
/// observation in each row.
#[derive(Parser)]
struct Arguments {
    file: std::path::PathBuf,
    /// Save each row's cluster to this CSV file
    #[arg(long)]
    labels: Option<std::path::PathBuf>,
    /// Save the nodes of the cluster tree to this CSV file
    #[arg(long)]
    nodes: Option<std::path::PathBuf>,
    #[command(flatten)]
    options: sigtest_examples::Options,
}

fn main() -> sigtest::Result<()> {
    let Arguments { file, labels, nodes, options } = Arguments::parse();
    let x = options.read_data(&file, None)?;
    let clustering = sigtest::clusters(&x)?;
    println!("{clustering}");
    options.save_plot(&clustering.plot())?;
    if let Some(path) = labels {
        x.create_row_table().add_column("cluster", clustering.labels())?.save_csv(path)?;
    }
    if let Some(path) = nodes {
        clustering.tree().table().save_csv(path)?;
    }

    println!("For comparison:\n");
    let monitor = Monitor::bar();
    let reports = [
        Rift::new().test(&x).map(|test| test.to_string()),
        Heuristics::new((clustering.count() + 3).max(6))
            .monitor(&monitor)
            .fit(&x)
            .map(|counts| counts.to_string()),
    ];
    drop(monitor);
    for report in reports {
        println!("{}", report.unwrap_or_else(|error| format!("Not available: {error}.\n")));
    }
    Ok(())
}
