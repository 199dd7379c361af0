//! Searches one table for anything that another does not explain.

use std::path::PathBuf;

use clap::Parser;
use sigtest::prelude::*;

/// Searches the experimental file for anything that the background file does not explain. Each is a
/// CSV, Parquet, ROOT, NumPy, Excel or AnnData file.
#[derive(Parser)]
struct Arguments {
    background: PathBuf,
    experimental: PathBuf,
    /// The background's column of event weights
    #[arg(long)]
    weights: Option<String>,
    /// The number of events that the background predicts; without it, only the shape is tested
    #[arg(long)]
    expected_count: Option<f64>,
    /// The relative uncertainty of that number
    #[arg(long, default_value_t = 0.0, requires = "expected_count")]
    count_uncertainty: f64,
    /// Treats the background as sidebands in this column
    #[arg(long)]
    sidebands: Option<String>,
    #[command(flatten)]
    options: sigtest_examples::Options,
}

fn main() -> sigtest::Result<()> {
    let Arguments {
        background,
        experimental,
        weights,
        expected_count,
        count_uncertainty,
        sidebands,
        options,
    } = Arguments::parse();
    let background = options.read_data(&background, weights.as_deref())?;
    let experimental = options.read_data(&experimental, None)?;
    let mut search = Search::new();
    if let Some(count) = expected_count {
        search = search.set_expected_count(count, count_uncertainty);
    }
    if let Some(column) = sidebands {
        search = search.condition_on_column(column);
    }
    let findings = Investigation::new()
        .search(search)
        .monitor(&Monitor::bar())
        .run(&background, &experimental)?;
    println!("{findings}");
    options.save_plot(
        &findings.plot().beside(sigtest::classtest::plot_variables(&background, &experimental)?),
    )
}
