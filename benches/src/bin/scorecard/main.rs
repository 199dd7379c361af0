//! Measures level and power, and prints Markdown tables.
//!
//! `cargo run --release -p sigtest-benches --bin scorecard -- [--quick] [--runs COUNT] [--data DIRECTORY] [STUDY…]`
//!
//! `--runs` caps the runs of each scenario. Without `--data`, the rows that need real files are left out. Without names, every study runs.

mod backgrounds;
mod baselines;
mod clusters;
mod excess;
mod explanations;
mod limits;
mod shapes;
mod signals;
mod windows;

use std::path::PathBuf;

use sigtest::{Result, Table};
use sigtest_scenarios::Rate;

/// The command-line options.
struct Options {
    quick: bool,
    max_run_count: usize,
    data: Option<PathBuf>,
}

impl Options {
    fn scale_run_count(&self, full_run_count: usize) -> usize {
        let run_count = if self.quick { (full_run_count / 10).max(10) } else { full_run_count };
        run_count.min(full_run_count).min(self.max_run_count)
    }
}

type Study = fn(&Options) -> Result<Table>;

const STUDIES: &[(&str, Study)] = &[
    ("cluster-level", clusters::measure_level),
    ("cluster-robustness", clusters::measure_robustness),
    ("cluster-power", clusters::measure_power),
    ("single-clouds", shapes::measure_single_clouds),
    ("shapes", shapes::measure_clustered_shapes),
    ("held-out-shapes", shapes::measure_held_out_shapes),
    ("benchmarks", shapes::measure_benchmarks),
    ("rare-cells", shapes::measure_rare_cells),
    ("counting", clusters::measure_cluster_counts),
    ("tumours", clusters::measure_tumour_agreement),
    ("signal-level", signals::measure_level),
    ("slow-level", signals::measure_slow_test_level),
    ("signal-power", signals::measure_power),
    ("reach", signals::measure_detection_threshold),
    ("kinds", signals::measure_power_by_signal),
    ("weights", backgrounds::measure_weight_level),
    ("held-out-weights", backgrounds::measure_held_out_weight_level),
    ("real-weights", backgrounds::measure_weights_on_real_events),
    ("scale-level", backgrounds::measure_scale_level),
    ("scale-power", backgrounds::measure_scale_power),
    ("nuisances", backgrounds::measure_nuisance_level),
    ("sidebands", backgrounds::measure_sidebands),
    ("resonance", backgrounds::measure_resonance_scan),
    ("event-count", backgrounds::measure_event_count),
    ("upper-limits", limits::measure_coverage),
    ("nplm", windows::measure_nplm_significance),
    ("random-signals", windows::measure_random_signal_power),
    ("strength", signals::measure_strength_coverage),
    ("excess", excess::measure_excess_regions),
    ("variables", explanations::measure_variable_recovery),
];

/// The acceptance criterion for a rate.
#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// A level, which the rate may exceed by simulation error.
    Level(f64),
    None,
}

impl Target {
    fn format_status(self, rate: Rate) -> String {
        let status = |met: bool| if met { "met" } else { "**missed**" };
        match self {
            Self::AtLeast(target) => {
                format!("≥ {target}: {}", status(rate.get_fraction() >= target))
            }
            Self::AtMost(target) => {
                format!("≤ {target}: {}", status(rate.get_fraction() <= target))
            }
            Self::Level(target) => {
                format!(
                    "level {target}: {}",
                    status(rate.compute_wilson_interval(3.0)[0] <= target)
                )
            }
            Self::None => String::new(),
        }
    }
}

fn create_rate_table() -> Table {
    Table::new(["scenario", "method", "runs", "rate (95% interval)", "goal"])
}

fn format_rate_row(
    scenario: impl ToString,
    method: &str,
    rate: Rate,
    target: Target,
) -> [String; 5] {
    [
        scenario.to_string(),
        method.into(),
        rate.run_count.to_string(),
        rate.to_string(),
        target.format_status(rate),
    ]
}

fn main() -> Result<()> {
    let (mut options, mut names) =
        (Options { quick: false, max_run_count: usize::MAX, data: None }, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--quick" => options.quick = true,
            "--runs" if let Some(Ok(count @ 1..)) = arguments.next().map(|count| count.parse()) => {
                options.max_run_count = count;
            }
            "--data" => options.data = arguments.next().map(PathBuf::from),
            name if STUDIES.iter().any(|study| study.0 == name) => names.push(argument),
            _ => {
                let known: Vec<&str> = STUDIES.iter().map(|study| study.0).collect();
                eprintln!("unknown argument {argument}; the studies are {}", known.join(", "));
                std::process::exit(2);
            }
        }
    }
    for (name, study) in
        STUDIES.iter().filter(|study| names.is_empty() || names.iter().any(|name| name == study.0))
    {
        let start = std::time::Instant::now();
        println!("<!-- {name} -->\n{}", study(&options)?);
        eprintln!("{name}: {:.0?}", start.elapsed());
    }
    Ok(())
}
