//! Level, power and counts of the cluster tests.

use sigtest::relfit::{self, Comparison, Rift, Sequential};
use sigtest::sigclust::{self, Null, SigClust};
use sigtest::{Csv, Data, Result, Table};
use sigtest_numerics::stats::{compute_mean, compute_quantile};
use sigtest_scenarios::distributions::{
    Gaussian, GaussianPair, sample_correlated_pair, sample_log_normal, sample_student_t,
    sample_tetrahedron, sample_with_outlier,
};
use sigtest_scenarios::{Rate, compute_adjusted_rand_index, run_replicates};

use crate::{Options, Target, create_rate_table, format_rate_row};

type Method<T> = (&'static str, fn(&Data, u64) -> Result<T>);
type Sampler = fn(u64) -> Data;

const SIGCLUST: Method<f64> =
    ("SigClust", |data, seed| Ok(SigClust::new().seed(seed).test(data)?.p_value()));
const WEIGHTED: Method<f64> = ("SigClust, size-weighted", |data, seed| {
    Ok(SigClust::new().size_weighted().seed(seed).test(data)?.p_value())
});
const SOFT: Method<f64> = ("published SigClust, soft", |data, seed| {
    Ok(SigClust::new().null(Null::SoftThreshold).seed(seed).test(data)?.p_value())
});
const RIFT: Method<f64> = ("RIFT", |data, seed| Ok(Rift::new().seed(seed).test(data)?.p_value()));
const ROTATED: Method<f64> =
    ("RIFT by rotation", |data, seed| Ok(Rift::new().rotation().seed(seed).test(data)?.p_value()));
const MEDIAN: Method<f64> =
    ("M-RIFT", |data, seed| Ok(Rift::median().seed(seed).test(data)?.p_value()));
const SIGN: Method<f64> = ("published M-RIFT", |data, seed| {
    Ok(Rift::published_median().seed(seed).test(data)?.p_value())
});
const L2: Method<f64> =
    ("L2-RIFT", |data, seed| Ok(Rift::by(Comparison::L2).seed(seed).test(data)?.p_value()));

const TREE: Method<usize> =
    ("sigclust tree", |data, seed| Ok(sigclust::Hierarchical::new().seed(seed).fit(data)?.count()));
const TREE_COMPONENTS: Method<usize> = ("sigclust tree, components", |data, seed| {
    Ok(sigclust::Hierarchical::new().seed(seed).fit(data)?.count_components())
});
const H_RIFT: Method<usize> =
    ("H-RIFT", |data, seed| Ok(relfit::Hierarchical::new().seed(seed).fit(data)?.count()));
const TRUNCATED: Method<usize> = ("truncated H-RIFT", |data, seed| {
    Ok(relfit::Hierarchical::new().truncated().seed(seed).fit(data)?.count())
});
const S_RIFT: Method<usize> =
    ("S-RIFT", |data, seed| Ok(Sequential::new().seed(seed).fit(data)?.count()));
const S_MEDIAN: Method<usize> = ("S-RIFT, median", |data, seed| {
    Ok(Sequential::new().comparison(Comparison::Median).seed(seed).fit(data)?.count())
});
const S_L2: Method<usize> = ("S-RIFT, L2", |data, seed| {
    Ok(Sequential::new().comparison(Comparison::L2).seed(seed).fit(data)?.count())
});
const AIC: Method<usize> =
    ("AIC", |data, seed| Ok(Sequential::new().seed(seed).fit(data)?.count_by_aic()));
const BIC: Method<usize> =
    ("BIC", |data, seed| Ok(Sequential::new().seed(seed).fit(data)?.count_by_bic()));

fn simulate_outcomes<T: Send>(
    run_count: usize,
    method: Method<T>,
    sampler: impl Fn(u64) -> Data + Sync + Send,
) -> Result<Vec<T>> {
    run_replicates(run_count, |seed| method.1(&sampler(seed), seed)).into_iter().collect()
}

/// For each shape, the rates at 0.05 and 0.01 over the five kinds of Gaussian, and the worst kind's.
pub fn measure_level(options: &Options) -> Result<Table> {
    let methods = [SIGCLUST, RIFT, MEDIAN, L2];
    let mut table = Table::new(
        ["shape", "runs"].into_iter().chain(methods.map(|method| method.0)).chain(["goal"]),
    );
    for (row_count, column_count) in [30, 200, 2000]
        .into_iter()
        .flat_map(|row_count| [1, 2, 10, 500].map(|column_count| (row_count, column_count)))
    {
        let runs_per_distribution =
            options.scale_run_count(if row_count * column_count < 10_000 { 400 } else { 80 });
        let (mut row, mut holds_level) = (
            vec![format!("{row_count} × {column_count}"), (5 * runs_per_distribution).to_string()],
            true,
        );
        for method in methods {
            // Each kind has its own seeds: an exact test would give the same p-values on shared ones.
            let p_values = simulate_outcomes(5 * runs_per_distribution, method, |seed| {
                Gaussian::ALL[seed as u32 as usize / runs_per_distribution].sample(
                    row_count,
                    column_count,
                    seed,
                )
            })?;
            let worst = p_values
                .chunks(runs_per_distribution)
                .map(|p_values| Rate::from_p_values(p_values, 0.05))
                .max_by_key(|rate| rate.event_count)
                .expect("five kinds");
            let rates = [
                (Rate::from_p_values(&p_values, 0.05), 0.05),
                (Rate::from_p_values(&p_values, 0.01), 0.01),
                (worst, 0.05),
            ];
            holds_level &=
                rates.iter().all(|(rate, alpha)| rate.compute_wilson_interval(3.0)[0] <= *alpha);
            row.push(rates.map(|(rate, _)| format!("{:.3}", rate.get_fraction())).join(" / "));
        }
        table.push(row.into_iter().chain([if holds_level { "met" } else { "**missed**" }.into()]));
    }
    Ok(table)
}

/// Rejection rates on non-Gaussian distributions, and of the published variants on Gaussian ones.
pub fn measure_robustness(options: &Options) -> Result<Table> {
    let gaussian: Sampler = |seed| Gaussian::Spherical.sample(1000, 2, seed);
    let cases: [(&str, Sampler, Method<f64>, Target); 14] = [
        (
            "t(5), 200 × 10",
            |seed| sample_student_t(200, 10, 5.0, seed),
            SIGCLUST,
            Target::AtMost(0.08),
        ),
        (
            "log-normal 0.3, 200 × 5",
            |seed| sample_log_normal(200, 5, 0.3, seed),
            SIGCLUST,
            Target::AtMost(0.08),
        ),
        (
            "log-normal 0.6, 200 × 5",
            |seed| sample_log_normal(200, 5, 0.6, seed),
            SIGCLUST,
            Target::AtMost(0.08),
        ),
        (
            "outlier at 10 sd, 200 × 5",
            |seed| sample_with_outlier(200, 5, 10.0, seed),
            SIGCLUST,
            Target::AtMost(0.08),
        ),
        (
            "outlier at 100 sd, 200 × 5",
            |seed| sample_with_outlier(200, 5, 100.0, seed),
            SIGCLUST,
            Target::AtMost(0.08),
        ),
        ("t(3), 200 × 10", |seed| sample_student_t(200, 10, 3.0, seed), SIGCLUST, Target::None),
        ("t(5), 60 × 500", |seed| sample_student_t(60, 500, 5.0, seed), SIGCLUST, Target::None),
        (
            "log-normal 1.0, 200 × 5",
            |seed| sample_log_normal(200, 5, 1.0, seed),
            SIGCLUST,
            Target::None,
        ),
        (
            "log-normal 0.6, 200 × 5",
            |seed| sample_log_normal(200, 5, 0.6, seed),
            WEIGHTED,
            Target::None,
        ),
        ("Gaussian, 200 × 5", |seed| Gaussian::Spherical.sample(200, 5, seed), SOFT, Target::None),
        (
            "correlated Gaussian, 200 × 5",
            |seed| Gaussian::Correlated.sample(200, 5, seed),
            SOFT,
            Target::None,
        ),
        ("Gaussian, 1000 × 2", gaussian, SIGN, Target::None),
        ("Gaussian, 1000 × 2", gaussian, MEDIAN, Target::Level(0.05)),
        ("Gaussian, 1000 × 2", gaussian, ROTATED, Target::Level(0.05)),
    ];
    let mut table = create_rate_table();
    for (name, sampler, method, target) in cases {
        table.push(format_rate_row(
            name,
            method.0,
            Rate::from_p_values(
                &simulate_outcomes(options.scale_run_count(1000), method, sampler)?,
                0.05,
            ),
            target,
        ));
    }
    Ok(table)
}

pub fn measure_power(options: &Options) -> Result<Table> {
    let (wide, unequal) = (
        GaussianPair { second_sd: 5.0, ..GaussianPair::new(200, 5, 3.0) },
        GaussianPair { first_fraction: 0.1, ..GaussianPair::new(200, 5, 5.0) },
    );
    let cases = [
        (GaussianPair::new(200, 2, 2.0), SIGCLUST, Target::AtLeast(0.48)),
        (GaussianPair::new(200, 10, 3.0), SIGCLUST, Target::AtLeast(0.97)),
        (wide, SIGCLUST, Target::AtLeast(0.75)),
        (GaussianPair::new(60, 500, 5.0), SIGCLUST, Target::AtLeast(0.70)),
        (GaussianPair::new(60, 500, 6.0), SIGCLUST, Target::AtLeast(0.97)),
        (unequal, SIGCLUST, Target::AtLeast(0.55)),
        (unequal, WEIGHTED, Target::AtLeast(0.90)),
        (
            GaussianPair { first_fraction: 0.1, second_sd: 5.0, ..GaussianPair::new(200, 10, 8.0) },
            SIGCLUST,
            Target::None,
        ),
        (GaussianPair::new(200, 2, 3.0), MEDIAN, Target::AtLeast(0.70)),
        (GaussianPair { separation: 4.0, ..wide }, MEDIAN, Target::AtLeast(0.90)),
        (GaussianPair::new(200, 2, 3.0), RIFT, Target::None),
        (GaussianPair::new(200, 2, 3.0), ROTATED, Target::None),
    ];
    let mut table = create_rate_table();
    for (pair, method, target) in cases {
        let p_values =
            simulate_outcomes(options.scale_run_count(500), method, |seed| pair.sample(seed))?;
        table.push(format_rate_row(pair, method.0, Rate::from_p_values(&p_values, 0.05), target));
    }
    Ok(table)
}

pub fn measure_cluster_counts(options: &Options) -> Result<Table> {
    let small: (&str, Sampler, usize) =
        ("tetrahedron of side 5, 200 × 3", |seed| sample_tetrahedron(50, 3, 5.0, seed), 4);
    let large: (&str, Sampler, usize) =
        ("tetrahedron of side 6, 400 × 10", |seed| sample_tetrahedron(100, 10, 6.0, seed), 4);
    let overlap: (&str, Sampler, usize) =
        ("20000 × 2, separation 3", |seed| GaussianPair::new(20_000, 2, 3.0).sample(seed), 2);
    let single: (&str, Sampler, usize) =
        ("one correlated Gaussian, 200 × 10", |seed| Gaussian::Correlated.sample(200, 10, seed), 1);
    let correlated: (&str, Sampler, usize) = (
        "two clusters with correlation 0.2, 400 × 20",
        |seed| sample_correlated_pair(400, 20, 0.2, seed),
        2,
    );
    let cases = [
        (small, TREE, Target::AtLeast(0.85), Target::None),
        (small, TREE_COMPONENTS, Target::None, Target::None),
        (small, H_RIFT, Target::AtLeast(0.75), Target::AtMost(0.05)),
        (large, S_RIFT, Target::AtLeast(0.85), Target::AtMost(0.05)),
        (large, S_MEDIAN, Target::None, Target::Level(0.05)),
        (large, S_L2, Target::None, Target::Level(0.05)),
        (large, AIC, Target::None, Target::None),
        (large, BIC, Target::None, Target::None),
        (overlap, S_RIFT, Target::None, Target::AtMost(0.08)),
        (overlap, H_RIFT, Target::None, Target::AtMost(0.08)),
        (overlap, TREE, Target::None, Target::AtMost(0.08)),
        (overlap, TRUNCATED, Target::None, Target::None),
        (correlated, S_RIFT, Target::None, Target::Level(0.05)),
        (single, S_RIFT, Target::None, Target::Level(0.05)),
        (single, S_MEDIAN, Target::None, Target::Level(0.05)),
        (single, H_RIFT, Target::None, Target::Level(0.05)),
    ];
    let mut table =
        Table::new(["scenario", "method", "runs", "right count", "goal", "too many", "goal"]);
    for ((name, sampler, expected), method, correct_target, excess_target) in cases {
        let counts = simulate_outcomes(
            options.scale_run_count(if method.0 == TRUNCATED.0 { 40 } else { 400 }),
            method,
            sampler,
        )?;
        let (correct_rate, excess) = (
            Rate::from_outcomes(&counts, |&cluster_count| cluster_count == expected),
            Rate::from_outcomes(&counts, |&cluster_count| cluster_count > expected),
        );
        table.push(
            format_rate_row(name, method.0, correct_rate, correct_target)
                .into_iter()
                .chain([excess.to_string(), excess_target.format_status(excess)]),
        );
    }
    Ok(table)
}

/// The count and the adjusted Rand index against the tumour types, over seeds.
pub fn measure_tumour_agreement(options: &Options) -> Result<Table> {
    let methods: [Method<Vec<usize>>; 5] = [
        (TREE_COMPONENTS.0, |data, seed| {
            Ok(sigclust::Hierarchical::new().seed(seed).fit(data)?.get_component_labels().into())
        }),
        (TREE.0, |data, seed| {
            Ok(sigclust::Hierarchical::new().seed(seed).fit(data)?.labels().into())
        }),
        (H_RIFT.0, |data, seed| {
            Ok(relfit::Hierarchical::new().seed(seed).fit(data)?.labels().into())
        }),
        ("H-RIFT, components", |data, seed| {
            Ok(relfit::Hierarchical::new().seed(seed).fit(data)?.get_component_labels().into())
        }),
        (S_RIFT.0, |data, seed| Ok(Sequential::new().seed(seed).fit(data)?.labels().into())),
    ];
    let mut table =
        Table::new(["file", "method", "seeds", "clusters: median (range)", "index: mean (range)"]);
    let Some(data_directory) = &options.data else { return Ok(table) };
    for name in [
        "tcga_hnsc_lusc_luad_500",
        "tcga_pancan11_500",
        "tcga_hnsc_lusc_luad_allgenes",
        "tcga_brca_subtypes",
    ] {
        let (path, csv) = (
            data_directory.join(format!("{name}.csv")),
            Csv::new().row_names("sample").ignore(["label"]),
        );
        let (data, expected) = (csv.read(&path)?, csv.read_text(&path, "label")?);
        for method in methods {
            let labels = simulate_outcomes(options.scale_run_count(20), method, |_| data.clone())?;
            let mut counts: Vec<f64> = labels
                .iter()
                .map(|labels| 1.0 + *labels.iter().max().unwrap_or(&0) as f64)
                .collect();
            let mut indices: Vec<f64> = labels
                .iter()
                .map(|labels| compute_adjusted_rand_index(labels, &expected))
                .collect();
            let [cluster_count, min_count, max_count] =
                [0.5, 0.0, 1.0].map(|probability| compute_quantile(&mut counts, probability));
            let [low, high] =
                [0.0, 1.0].map(|probability| compute_quantile(&mut indices, probability));
            let index = format!("{:.2} ({low:.2}–{high:.2})", compute_mean(&indices));
            table.push([
                name.into(),
                method.0.into(),
                labels.len().to_string(),
                format!("{cluster_count} ({min_count}–{max_count})"),
                index,
            ]);
        }
    }
    Ok(table)
}
