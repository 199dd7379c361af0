//! Level and power of the search under weights, nuisance parameters, sidebands and event counts.

use std::path::Path;

use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};
use sigtest::classtest::{Forest, Search, SemiSupervised};
use sigtest::{Csv, Data, Error, ResonanceSearch, Result, Table};
use sigtest_core::Seed;
use sigtest_numerics::stats::compute_quantile;
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::events::{
    NuisanceScenario, WeightScenario, sample_resonance_events, split_sidebands,
};
use sigtest_scenarios::{Rate, run_replicates};

use crate::{Options, Target};

const LEVEL: Target = Target::AtMost(0.07);
const SIDEBAND_LEVEL: Target = Target::AtMost(0.08);
const SCENARIO_STREAM: usize = 1 << 45;
/// The columns of the Z events that scale with the momentum: `M`, `pt_lead`, `pt_sub` and `pt_ll`.
const MOMENTUM_COLUMNS: &[usize] = &[0, 1, 2, 5];
/// The columns that each of five nuisance parameters scales.
const NUISANCE_COLUMNS: [&[usize]; 5] = [MOMENTUM_COLUMNS, &[1], &[2], &[5], &[3, 4]];

/// A table of rejection rates at the levels 0.05 and 0.01.
struct Study {
    table: Table,
    run_count: usize,
}

impl Study {
    fn new(run_count: usize) -> Self {
        Self {
            table: Table::new([
                "scenario",
                "runs",
                "rate at 0.05 (95% interval)",
                "at 0.01",
                "goal",
            ]),
            run_count,
        }
    }

    /// Adds the rates of `compute_p_value`, without the runs that have too few effective rows.
    fn add_row(
        &mut self,
        scenario: impl ToString,
        target: Target,
        compute_p_value: impl Fn(u64) -> Result<f64> + Sync + Send,
    ) -> Result<()> {
        let outcomes = run_replicates(self.run_count, compute_p_value).into_iter();
        let p_values = outcomes.filter(|outcome| !matches!(outcome, Err(Error::TooFewRows { .. })));
        let p_values = p_values.collect::<Result<Vec<_>>>()?;
        let [rate, strict_rate] = [0.05, 0.01].map(|alpha| Rate::from_p_values(&p_values, alpha));
        let row = [
            scenario.to_string(),
            rate.run_count.to_string(),
            rate.to_string(),
            format!("{:.3}", strict_rate.get_fraction()),
            target.format_status(rate),
        ];
        eprintln!("{}", row.join(" | "));
        self.table.push(row);
        Ok(())
    }
}

fn create_search(seed: u64) -> Search {
    Search::new().simulations(99).seed(seed)
}

fn run_search(search: Search, [background, experimental]: &[Data; 2]) -> Result<f64> {
    Ok(search.test(background, experimental)?.p_value())
}

/// Returns disjoint random subsets of the rows.
pub fn split_randomly<const N: usize>(data: &Data, row_counts: [usize; N], seed: u64) -> [Data; N] {
    let mut rows = Seed::new(seed).child(SCENARIO_STREAM).permutation(data.rows()).into_iter();
    row_counts.map(|row_count| {
        let subset: Vec<usize> = rows.by_ref().take(row_count).collect();
        data.select_rows(&subset).expect("`row_counts` sum to at most the row count")
    })
}

/// Multiplies `columns` of the first `row_count` rows by `factor`.
fn scale_columns(data: &Data, columns: &[usize], factor: f64, row_count: usize) -> Result<Data> {
    let mut values = data.values().to_vec();
    for row in values.chunks_exact_mut(data.columns()).take(row_count) {
        columns.iter().for_each(|&column| row[column] *= factor);
    }
    Data::from_row_major(data.rows(), data.columns(), values)
}

pub fn inject_heavy_z(data: &Data, signal_count: usize) -> Result<Data> {
    scale_columns(data, MOMENTUM_COLUMNS, 110.0 / 91.19, signal_count)
}

/// Returns the background and the signal events of the UCI HIGGS extract.
fn load_higgs(data_directory: &Path, columns: &[&str]) -> Result<[Data; 2]> {
    let data = Data::from_csv(data_directory.join("physics/uci_higgs_7500.csv"))?;
    let (background_rows, signal_rows): (Vec<usize>, Vec<usize>) =
        (0..data.rows()).partition(|&row| data.row(row)[0] == 0.0);
    let data = data.select_columns(columns.iter().copied())?;
    Ok([data.select_rows(&background_rows)?, data.select_rows(&signal_rows)?])
}

pub fn measure_weight_level(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(400));
    for scenario in WeightScenario::BACKGROUND.into_iter().chain(WeightScenario::EXPERIMENTAL) {
        study.add_row(format!("{scenario:?}"), LEVEL, |seed| {
            run_search(create_search(seed), &scenario.sample_pair([1500, 500], seed)?)
        })?;
    }
    for row_counts in [[2000, 200], [200, 2000]] {
        for scenario in [WeightScenario::LogNormal(1.0), WeightScenario::Negative] {
            study.add_row(format!("{scenario:?}, {row_counts:?} rows"), LEVEL, |seed| {
                run_search(create_search(seed), &scenario.sample_pair(row_counts, seed)?)
            })?;
        }
    }
    Ok(study.table)
}

pub fn measure_held_out_weight_level(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(1000));
    for scenario in WeightScenario::BACKGROUND {
        study.add_row(format!("{scenario:?}"), LEVEL, |seed| {
            let [background, experimental] = scenario.sample_pair([1500, 500], seed)?;
            let test = SemiSupervised::new().classifier(Forest::new().trees(10)).simulations(99);
            Ok(test.seed(seed).test(&background, &experimental)?.p_value())
        })?;
    }
    Ok(study.table)
}

pub fn measure_weights_on_real_events(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(200));
    let Some(directory) = &options.data else { return Ok(study.table) };
    let mass_columns = ["m_jj", "m_jjj", "m_lv", "m_jlv", "m_bb", "m_wbb", "m_wwbb"];
    let [higgs_background, higgs_signal] = load_higgs(directory, &mass_columns)?;
    for (sigma, target) in [(0.0, Target::None), (0.3, Target::AtLeast(0.75))] {
        study.add_row(
            format!("HIGGS(300), log-normal weights of σ = {sigma}"),
            target,
            |seed| {
                let [background, experimental] =
                    split_randomly(&higgs_background, [2000, 1200], seed);
                let [signal] = split_randomly(&higgs_signal, [300], seed);
                let weights =
                    sample_normal(2000, 1, seed, |_, row| row[0] = (sigma * row[0]).exp());
                let background = background.with_weights(weights.values().into())?;
                run_search(create_search(seed), &[background, experimental.stack(&signal)?])
            },
        )?;
    }
    let z_events = Data::from_csv(directory.join("physics/cms_zmumu.csv"))?;
    for weight in [1.0, 1.0001] {
        study.add_row(format!("Z′(60), one weight of {weight}"), Target::None, |seed| {
            let [background, experimental] = split_randomly(&z_events, [4000, 2000], seed);
            let weights = Vec::from_fn(4000, |row| if row == 0 { weight } else { 1.0 });
            run_search(
                create_search(seed),
                &[background.with_weights(weights)?, inject_heavy_z(&experimental, 60)?],
            )
        })?;
    }
    let nlo_events =
        Csv::new().weights("weight").read(directory.join("physics/mg5_z_fxfx_nlo.csv"))?;
    study.add_row("NLO events, split in two", LEVEL, |seed| {
        run_search(create_search(seed), &split_randomly(&nlo_events, [5000, 5000], seed))
    })?;
    Ok(study.table)
}

/// How the uncertainty of the background is passed to the search.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Treatment {
    KnownTruth,
    Variations,
    Nuisances(usize),
}

/// Z events whose true scales are uniform between the variations of ± `size`.
#[derive(Clone, Copy)]
struct ScaleScenario {
    size: f64,
    treatment: Treatment,
    is_independent: bool,
    signal_count: usize,
}

impl ScaleScenario {
    fn compute_p_value(self, z_events: &Data, seed: u64) -> Result<f64> {
        let [nominal, experimental, down, up] =
            split_randomly(z_events, [4000, 2000, 2400, 2400], seed);
        let sources = if self.is_independent { [&down, &up] } else { [&nominal; 2] };
        let mut experimental = inject_heavy_z(&experimental, self.signal_count)?;
        let mut rng = Seed::new(!seed).stream();
        let mut search = create_search(seed);
        let parameter_count = match self.treatment {
            Treatment::KnownTruth => 0,
            Treatment::Variations => 1,
            Treatment::Nuisances(count) => count,
        };
        for columns in &NUISANCE_COLUMNS[..parameter_count] {
            let scale = |data: &Data, value: f64| {
                scale_columns(data, columns, 1.0 + self.size * value, data.rows())
            };
            experimental = scale(&experimental, rng.random_range(-1.0..1.0))?;
            let [down, up] = [scale(sources[0], -1.0)?, scale(sources[1], 1.0)?];
            search = match self.treatment {
                Treatment::Variations => search.variations(&[down, up]),
                _ => search.add_nuisance("scale", &down, &up),
            };
        }
        run_search(search, &[nominal, experimental])
    }
}

fn measure_scale_scenarios(
    options: &Options,
    signal_count: usize,
    sizes: &[f64],
    target: Target,
) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(if signal_count == 0 { 200 } else { 100 }));
    let Some(directory) = &options.data else { return Ok(study.table) };
    let z_events = Data::from_csv(directory.join("physics/cms_zmumu.csv"))?;
    let mut scenario = ScaleScenario {
        size: 0.0,
        treatment: Treatment::KnownTruth,
        is_independent: false,
        signal_count,
    };
    if signal_count > 0 {
        study.add_row("the truth is known", Target::None, |seed| {
            scenario.compute_p_value(&z_events, seed)
        })?;
    }
    for &size in sizes {
        for (source, is_independent) in [("the same events", false), ("independent samples", true)]
        {
            for treatment in
                [Treatment::Nuisances(1), Treatment::Nuisances(5), Treatment::Variations]
            {
                scenario = ScaleScenario { size, treatment, is_independent, signal_count };
                let name = format!("±{}%, {source}, {treatment:?}", 100.0 * size);
                study.add_row(name, target, |seed| scenario.compute_p_value(&z_events, seed))?;
            }
        }
    }
    Ok(study.table)
}

pub fn measure_scale_level(options: &Options) -> Result<Table> {
    measure_scale_scenarios(options, 0, &[0.03, 0.01], LEVEL)
}

pub fn measure_scale_power(options: &Options) -> Result<Table> {
    measure_scale_scenarios(options, 60, &[0.03], Target::None)
}

pub fn measure_nuisance_level(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(400));
    for scenario in NuisanceScenario::ALL {
        for (source, seed_step) in [("the same events", 0), ("independent samples", 1 << 50)] {
            study.add_row(format!("{scenario:?}, {source}"), LEVEL, |seed| {
                let sample =
                    |value, index: u64| scenario.sample_rows(1500, value, seed + index * seed_step);
                let truth = Seed::new(seed).child(SCENARIO_STREAM).stream().random_range(-1.0..1.0);
                let search =
                    create_search(seed).add_nuisance("v", &sample(-1.0, 1), &sample(1.0, 2));
                run_search(search, &[sample(0.0, 0), scenario.sample_rows(1000, truth, !seed)])
            })?;
        }
    }
    Ok(study.table)
}

fn load_higgs_sideband_events(directory: &Path) -> Result<Data> {
    let [background, _] =
        load_higgs(directory, &["m_wwbb", "lepton_pT", "met", "jet1_pt", "m_jj", "m_bb"])?;
    Ok(background)
}

pub fn measure_sidebands(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(200));
    for (signal_count, target) in [(0, SIDEBAND_LEVEL), (90, Target::AtLeast(0.85))] {
        study.add_row(
            format!("drifting features, {signal_count} signal rows"),
            target,
            |seed| {
                let events = sample_resonance_events(signal_count, seed)?;
                let samples = split_sidebands(&events, "mass", [3.1, 3.3, 3.7, 3.9])?;
                run_search(create_search(seed).condition_on_column("mass"), &samples)
            },
        )?;
    }
    if let Some(directory) = &options.data {
        let events = load_higgs_sideband_events(directory)?;
        study.add_row("3,000 of the HIGGS background", SIDEBAND_LEVEL, |seed| {
            let [events] = split_randomly(&events, [3000], seed);
            let mut masses = events.column("m_wwbb")?;
            let edges = [0.1, 0.35, 0.65, 0.9]
                .map(|probability| compute_quantile(&mut masses, probability));
            let samples = split_sidebands(&events, "m_wwbb", edges)?;
            run_search(create_search(seed).condition_on_column("m_wwbb"), &samples)
        })?;
    }
    Ok(study.table)
}

pub fn measure_resonance_scan(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(100));
    let create_scan = |seed| ResonanceSearch::new().search(Search::new().budget(511)).seed(seed);
    study.add_row("drifting features", SIDEBAND_LEVEL, |seed| {
        Ok(create_scan(seed).run(&sample_resonance_events(0, seed)?, "mass")?.p_value())
    })?;
    study.add_row("90 signal rows, detected in a window that holds 3.5", Target::None, |seed| {
        let scan = create_scan(seed).run(&sample_resonance_events(90, seed)?, "mass")?;
        let window = scan.get_best_window();
        Ok(if (window.low..window.high).contains(&3.5) { scan.p_value() } else { 1.0 })
    })?;
    if let Some(directory) = &options.data {
        let events = load_higgs_sideband_events(directory)?;
        study.add_row("3,000 of the HIGGS background", SIDEBAND_LEVEL, |seed| {
            let [events] = split_randomly(&events, [3000], seed);
            Ok(create_scan(seed).run(&events, "m_wwbb")?.p_value())
        })?;
    }
    Ok(study.table)
}

pub fn measure_event_count(options: &Options) -> Result<Table> {
    let mut study = Study::new(options.scale_run_count(400));
    let test_count = |row_count: usize, seed: u64| {
        let samples = [(2000, seed), (row_count, !seed)]
            .map(|(row_count, seed)| sample_normal(row_count, 3, seed, |_, _| {}));
        run_search(create_search(seed).set_expected_count(1800.0, 0.02), &samples)
    };
    let sample_count = |mean: f64, uncertainty: f64, seed: u64| {
        let mut rng = Seed::new(seed).child(SCENARIO_STREAM).stream();
        let mean = mean * (uncertainty * rng.sample::<f64, _>(StandardNormal)).exp();
        rng.sample(Poisson::new(mean).expect("`mean` is positive")) as usize
    };
    study.add_row("1,800 ± 2% rows, as expected", LEVEL, |seed| {
        test_count(sample_count(1800.0, 0.02, seed), seed)
    })?;
    study.add_row("Poisson(2,000) rows", Target::AtLeast(0.8), |seed| {
        test_count(sample_count(2000.0, 0.0, seed), seed)
    })?;
    Ok(study.table)
}
