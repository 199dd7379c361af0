//! Criterion benches of every public `fit` and `test`, on a small and a large input.

use std::time::Duration;

use criterion::Criterion;
use sigtest_benches::workloads::{WORKLOADS, sample_inputs};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for (row_count, column_count) in [(200, 4), (10_000, 10)] {
        let (samples, mut group) = (
            sample_inputs(row_count, column_count),
            criterion.benchmark_group(format!("{row_count} x {column_count}")),
        );
        for (name, job) in WORKLOADS {
            group.bench_function(name, |bencher| bencher.iter(|| job(&samples).unwrap()));
        }
    }
    criterion.final_summary();
}
