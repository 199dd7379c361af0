//! The two label levels of `sigtest::clusters`, on simulated shapes and on real data.

use std::path::Path;

use sigtest::gmm::KMeans;
use sigtest::sigclust::Hierarchical;
use sigtest::{Clustering, Csv, Data, Result, Table};
use sigtest_core::Seed;
use sigtest_numerics::stats::{compute_mean, compute_range};
use sigtest_scenarios::distributions::Gaussian;
use sigtest_scenarios::shapes::{
    ARC, CLUSTERED, HELD_OUT, SINGLE_CLOUDS, Shape, UNIFORM, list_batch_types, list_batches,
    sample_batches,
};
use sigtest_scenarios::{Rate, compute_adjusted_rand_index, run_replicates};

use crate::Options;

const SHAPE_SETS: [&str; 12] = [
    "hepta",
    "lsun",
    "twodiamonds",
    "target",
    "chainlink",
    "golfball",
    "s1",
    "s3",
    "r15",
    "aggregation",
    "jain",
    "compound",
];
const REAL_TABLES: [&str; 4] = ["wine", "wdbc", "ecoli", "statlog"];
const SEED_COUNT: usize = 6;

fn fit_clusters(data: &Data, seed: u64) -> Result<Clustering> {
    Hierarchical::new().seed(seed).fit(data)
}

/// The adjusted Rand index, which is undefined for two labellings of one cluster, where it counts as 1.
fn compare_labels(actual: &[usize], expected: &[impl std::hash::Hash + Eq]) -> f64 {
    Some(compute_adjusted_rand_index(actual, expected))
        .filter(|index| index.is_finite())
        .unwrap_or(1.0)
}

fn average(results: &[Clustering], measure: impl Fn(&Clustering) -> f64) -> f64 {
    compute_mean(&results.iter().map(measure).collect::<Vec<_>>())
}

fn create_count_table() -> Table {
    Table::new([
        "scenario",
        "runs",
        "right count (95% interval)",
        "too many",
        "index",
        "right component count",
    ])
}

/// Adds the rates at which `fit` finds as many clusters as `expected` labels have.
fn add_count_row(
    table: &mut Table,
    scenario: impl ToString,
    run_count: usize,
    expected: &[usize],
    fit: impl Fn(u64) -> Result<Clustering> + Sync + Send,
) -> Result<()> {
    let results = run_replicates(run_count, fit).into_iter().collect::<Result<Vec<_>>>()?;
    let cluster_count = expected.iter().max().map_or(1, |max_label| max_label + 1);
    let index = average(&results, |result| {
        compare_labels(result.labels(), &expected[..result.labels().len()])
    });
    table.push([
        scenario.to_string(),
        run_count.to_string(),
        Rate::from_outcomes(&results, |result| result.count() == cluster_count).to_string(),
        format!("{:.3}", average(&results, |result| f64::from(result.count() > cluster_count))),
        if cluster_count > 1 { format!("{index:.2}") } else { String::new() },
        format!(
            "{:.2}",
            average(&results, |result| f64::from(result.count_components() == cluster_count))
        ),
    ]);
    Ok(())
}

fn measure_shapes(options: &Options, shapes: &[Shape]) -> Result<Table> {
    let mut table = create_count_table();
    for shape in shapes {
        let labels = shape.list_labels();
        let run_count = options.scale_run_count(if labels.len() <= 500 { 400 } else { 100 });
        add_count_row(&mut table, shape, run_count, &labels, |seed| {
            fit_clusters(&shape.sample(seed), seed)
        })?;
    }
    Ok(table)
}

/// Clouds with one mode, as they are, with every row twice, and as k-means cells given to `merge`.
pub fn measure_single_clouds(options: &Options) -> Result<Table> {
    let mut table = measure_shapes(options, &SINGLE_CLOUDS)?;
    let run_count = options.scale_run_count(200);
    add_count_row(
        &mut table,
        "Gaussian with every row twice, 400 × 5",
        run_count,
        &[0; 400],
        |seed| {
            let data = Gaussian::Spherical.sample(200, 5, seed);
            fit_clusters(&data.stack(&data)?, seed)
        },
    )?;
    type Sampler = fn(u64) -> Data;
    let clouds: [(&str, Sampler); 3] = [
        ("Gaussian, 600 × 10", |seed| Gaussian::Spiked.sample(600, 10, seed)),
        ("uniform, 200 × 2", |seed| UNIFORM.sample(seed)),
        ("arc, 200 × 2", |seed| ARC.sample(seed)),
    ];
    for (name, sample) in clouds {
        add_count_row(
            &mut table,
            format!("`merge` of 6 k-means cells: {name}"),
            run_count,
            &[0; 600],
            |seed| {
                let data = sample(seed);
                Hierarchical::new()
                    .seed(seed)
                    .merge(&data, KMeans::new(6).seed(seed).fit(&data)?.labels())
            },
        )?;
    }
    Ok(table)
}

/// Several clusters, also in batches of unequal composition.
pub fn measure_clustered_shapes(options: &Options) -> Result<Table> {
    let mut table = measure_shapes(options, &CLUSTERED)?;
    let settings = Hierarchical::new().covariates(&Data::indicators(list_batches())?);
    for (name, effect) in
        [("no batch effect", [0.0; 5]), ("a batch effect", [3.0, 5.0, 0.0, 0.0, 0.0])]
    {
        let scenario = format!("two types in batches of 85/15 and 15/85, {name}");
        add_count_row(
            &mut table,
            scenario,
            options.scale_run_count(100),
            &list_batch_types(),
            |seed| settings.clone().seed(seed).fit(&sample_batches(effect, seed)),
        )?;
    }
    Ok(table)
}

pub fn measure_held_out_shapes(options: &Options) -> Result<Table> {
    measure_shapes(options, &HELD_OUT)
}

/// Rows with their known classes, at the level of clusters and of components.
struct LabelledData {
    data: Data,
    classes: Vec<String>,
    subclasses: Vec<String>,
}

fn load_benchmark(directory: &Path, name: &str) -> Result<LabelledData> {
    let (path, csv) =
        (directory.join(format!("benchmarks/{name}.csv")), Csv::new().ignore(["label"]));
    let classes = csv.read_text(&path, "label")?;
    Ok(LabelledData { data: csv.read(&path)?, subclasses: classes.clone(), classes })
}

fn load_pbmc(directory: &Path) -> Result<LabelledData> {
    let (path, csv) = (
        directory.join("single_cell/pbmc_facs/cells.csv"),
        Csv::new().ignore(["barcode", "label", "sorted_as"]),
    );
    Ok(LabelledData {
        data: Data::from_csv(directory.join("single_cell/pbmc_facs_pcs/pc30.csv"))?,
        classes: csv.read_text(&path, "label")?,
        subclasses: csv.read_text(&path, "sorted_as")?,
    })
}

/// Adds the row of one data set, and returns the mean index of its clusters and of its components.
fn add_benchmark_row(
    table: &mut Table,
    name: &str,
    LabelledData { data, classes, subclasses }: &LabelledData,
) -> Result<[f64; 2]> {
    let results = run_replicates(SEED_COUNT, |seed| fit_clusters(data, seed))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let indices = [
        average(&results, |result| compare_labels(result.labels(), classes)),
        average(&results, |result| compare_labels(result.get_component_labels(), subclasses)),
    ];
    let pairs = (0..SEED_COUNT).flat_map(|second| (0..second).map(move |first| [first, second]));
    let agreements: Vec<f64> =
        pairs.map(|[a, b]| compare_labels(results[a].labels(), results[b].labels())).collect();
    let [min_count, max_count] = compute_range(results.iter().map(|result| result.count() as f64));
    let mut names = classes.clone();
    names.sort();
    names.dedup();
    let labels: Vec<usize> =
        classes.iter().map(|class| names.partition_point(|name| name < class)).collect();
    table.push([
        name.into(),
        names.len().to_string(),
        format!("{min_count}–{max_count}"),
        format!("{:.2}", indices[0]),
        format!("{:.2}", indices[1]),
        format!("{:.2}", compute_mean(&agreements)),
        Hierarchical::new().merge(data, &labels)?.count().to_string(),
    ]);
    Ok(indices)
}

/// Public benchmarks and sorted blood cells, over six seeds.
pub fn measure_benchmarks(options: &Options) -> Result<Table> {
    let mut table = Table::new([
        "data",
        "classes",
        "clusters",
        "index of clusters",
        "index of components",
        "index between seeds",
        "`merge` of the classes",
    ]);
    let Some(directory) = &options.data else { return Ok(table) };
    for (title, names) in
        [("**mean of the shapes**", &SHAPE_SETS[..]), ("**mean of the tables**", &REAL_TABLES)]
    {
        let mut means = [0.0; 2];
        for name in names {
            let indices = add_benchmark_row(&mut table, name, &load_benchmark(directory, name)?)?;
            means
                .iter_mut()
                .zip(indices)
                .for_each(|(mean, index)| *mean += index / names.len() as f64);
        }
        let [cluster_index, component_index] = means.map(|mean| format!("{mean:.2}"));
        table.push([title, "", "", &cluster_index, &component_index]);
    }
    add_benchmark_row(&mut table, "blood cells", &load_pbmc(directory)?)?;
    Ok(table)
}

/// Six random monocytes among the 614 B cells.
pub fn measure_rare_cells(options: &Options) -> Result<Table> {
    const MONOCYTE_COUNT: usize = 6;
    let mut table =
        Table::new(["scenario", "runs", "a cluster is mostly monocytes (95% interval)"]);
    let Some(directory) = &options.data else { return Ok(table) };
    let LabelledData { data, classes, .. } = load_pbmc(directory)?;
    let [b_cells, monocytes] = ["B cell", "CD14+"]
        .map(|class| Vec::from_iter((0..classes.len()).filter(|&row| classes[row] == class)));
    let outcomes = run_replicates(options.scale_run_count(100), |seed| {
        let chosen = Seed::new(seed)
            .sample(monocytes.len(), MONOCYTE_COUNT)
            .into_iter()
            .map(|index| monocytes[index]);
        let clustering = fit_clusters(
            &data.select_rows(&Vec::from_iter(chosen.chain(b_cells.iter().copied())))?,
            seed,
        )?;
        Ok(clustering.get_summaries().iter().enumerate().any(|(cluster, summary)| {
            let monocyte_count = clustering.labels()[..MONOCYTE_COUNT]
                .iter()
                .filter(|&&label| label == cluster)
                .count();
            2 * monocyte_count > summary.size.max(MONOCYTE_COUNT)
        }))
    });
    let outcomes = outcomes.into_iter().collect::<Result<Vec<bool>>>()?;
    let rate = Rate::from_outcomes(&outcomes, |&is_found| is_found);
    table.push(["1% monocytes among B cells".into(), outcomes.len().to_string(), rate.to_string()]);
    Ok(table)
}
