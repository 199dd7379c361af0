//! Times every method on unusual shapes (`scale shapes`), and the largest jobs with their peak memory
//! (`scale limits`, Linux only). Prints Markdown.

use std::io::Write;
use std::time::Instant;

use sigtest::classtest::Search;
use sigtest::gmm::Em;
use sigtest::{Data, Result, Table};
use sigtest_benches::workloads::{WORKLOADS, sample_inputs};
use sigtest_core::report::number;
use sigtest_scenarios::distributions::sample_normal;

fn measure_seconds<T>(job: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    job().map(|_| start.elapsed().as_secs_f64())
}

fn measure_shapes() -> Table {
    let shapes = [(30, 2), (2000, 1), (2000, 3), (2000, 33), (200, 5000), (2000, 7), (20_000, 7)];
    let samples = shapes.map(|(row_count, column_count)| sample_inputs(row_count, column_count));
    let one_thread =
        rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
    let header =
        shapes.iter().map(|(row_count, column_count)| format!("{row_count} × {column_count}"));
    let mut table = Table::new(
        ["milliseconds".into()]
            .into_iter()
            .chain(header)
            .chain(["10 × rows".into(), "one thread".into()]),
    );
    for (name, job) in WORKLOADS {
        let best = |samples| {
            (0..3).try_fold(f64::MAX, |best, _| {
                if best > 0.05 && best < f64::MAX {
                    Ok(best)
                } else {
                    measure_seconds(|| job(samples)).map(|time| time.min(best))
                }
            })
        };
        let times = samples.each_ref().map(|samples| best(samples).ok());
        let ratios = [times[6], one_thread.install(|| best(&samples[5]).ok())]
            .map(|time| time.zip(times[5]).map(|(time, base)| format!("{:.1}×", time / base)));
        let cells =
            times.map(|time| time.map(|time| number(1000.0 * time))).into_iter().chain(ratios);
        table.push(
            [name.into()].into_iter().chain(cells.map(|cell| cell.unwrap_or("refused".into()))),
        );
    }
    table
}

/// A row with the time and the peak memory of `job`, against three times the input plus 100 MB.
fn measure_time_and_memory<T>(
    name: &str,
    input_values: usize,
    job: impl FnOnce() -> Result<T>,
) -> Result<[String; 4]> {
    std::fs::write("/proc/self/clear_refs", "5").expect("Linux resets the peak on request");
    let time = measure_seconds(job)?;
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux has a status file");
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
    });
    let (peak, limit) = (
        peak.expect("the status file contains VmHWM") * 1.024e-3,
        24e-6 * input_values as f64 + 100.0,
    );
    eprintln!("{name}: {time:.1} s, {peak:.0} MB");
    Ok([
        name.into(),
        number(time),
        format!("{peak:.0}"),
        format!("{limit:.0}: {}", if peak <= limit { "met" } else { "**missed**" }),
    ])
}

fn measure_limits() -> Result<Table> {
    let mut table = Table::new(["job", "seconds", "peak MB", "limit in MB"]);
    let job =
        |name| WORKLOADS.iter().find(|workload| workload.0 == name).expect("a known workload").1;
    for (name, row_count, column_count) in [
        ("S-RIFT", 100_000, 10),
        ("clusters", 100_000, 10),
        ("SigClust", 300, 20_000),
        ("SigClust, soft", 300, 20_000),
        ("active subspace", 1_000_000, 15),
        ("EM, 20 iterations", 10_000_000, 10),
    ] {
        let [_, data] = sample_inputs(row_count, column_count);
        table.push(measure_time_and_memory(
            &format!("{name}, {row_count} × {column_count}"),
            row_count * column_count,
            || job(name)(&[data.clone(), data]),
        )?);
    }
    let platykurtic = sample_normal(100_000, 10, 0, |_, row| {
        row.iter_mut().for_each(|value| *value = value.tanh())
    });
    table.push(measure_time_and_memory("S-RIFT on a flat cloud, 100000 × 10", 1_000_000, || {
        job("S-RIFT")(&[platykurtic.clone(), platykurtic.clone()])
    })?);
    table.push(measure_time_and_memory(
        "EM, 50 components, 20 iterations, 100000 × 10",
        1_000_000,
        || Em::new(50).starts(1).tolerance(0.0).max_iterations(20).fit(&platykurtic),
    )?);
    {
        let [background, experimental] = sample_inputs(1_000_000, 15);
        table.push(measure_time_and_memory(
            "Search, 255 shuffles, 1000000 + 1000000 × 15",
            30_000_000,
            || Search::new().simulations(255).test(&background, &experimental),
        )?);
    }
    let mut file = tempfile::NamedTempFile::new().expect("a scratch file");
    let text: String = platykurtic
        .iter_rows()
        .map(|row| {
            row.iter().map(|value| format!("{value:.7}")).collect::<Vec<_>>().join(",") + "\n"
        })
        .collect();
    let copy_count = 500_000_000 / text.len();
    std::iter::once("a,b,c,d,e,f,g,h,i,j\n")
        .chain(std::iter::repeat_n(&*text, copy_count))
        .try_for_each(|text| file.write_all(text.as_bytes()))
        .expect("the temporary directory has 500 MB free");
    table.push(measure_time_and_memory(
        "reading a 500 MB CSV file",
        copy_count * 1_000_000,
        || Data::from_csv(file.path()),
    )?);
    Ok(table)
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("shapes") => println!("{}", measure_shapes()),
        Some("limits") => println!("{}", measure_limits()?),
        _ => eprintln!("usage: scale shapes | scale limits"),
    }
    Ok(())
}
