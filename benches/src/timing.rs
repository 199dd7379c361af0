//! What `peers/compare.py` expects of a timed Rust program. The peers' program includes this file.

use std::path::Path;
use std::time::{Duration, Instant};

/// The command line: `WORKLOAD FOLDER NUMBER…`.
pub struct Job {
    /// The name of the workload.
    pub workload: String,
    /// The integer parameters of the workload.
    pub parameters: Vec<usize>,
    data_directory: String,
}

impl Job {
    /// Reads the command line.
    pub fn from_arguments() -> Self {
        let mut arguments = std::env::args().skip(1);
        let [workload, data_directory] =
            [(); 2].map(|()| arguments.next().expect("usage: WORKLOAD FOLDER NUMBER…"));
        Self {
            workload,
            data_directory,
            parameters: arguments
                .map(|number| number.parse().expect("each parameter is an unsigned integer"))
                .collect(),
        }
    }

    /// Calls `build(rows, columns, values)` on a file of little-endian doubles in that order.
    pub fn read<T>(&self, name: &str, build: impl FnOnce(usize, usize, Vec<f64>) -> T) -> T {
        let bytes = std::fs::read(Path::new(&self.data_directory).join(name))
            .expect("compare.py wrote the input");
        let mut values = bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
        let [row_count, column_count] = [(); 2].map(|()| values.next().unwrap_or(0.0) as usize);
        build(row_count, column_count, values.collect())
    }
}

/// Repeats `work` for a second, and three times unless that takes long. Prints the best time in
/// seconds and the `quality` of the answer.
pub fn print_timing<T, E>(
    mut work: impl FnMut() -> Result<T, E>,
    quality: impl FnOnce(T) -> Result<f64, E>,
) -> Result<(), E> {
    let (first_start, mut min_duration, mut repetition_count) = (Instant::now(), Duration::MAX, 0);
    loop {
        let start = Instant::now();
        let result = work()?;
        (min_duration, repetition_count) =
            (min_duration.min(start.elapsed()), repetition_count + 1);
        if first_start.elapsed().as_secs() >= if repetition_count >= 3 { 1 } else { 5 } {
            println!("{} {}", min_duration.as_secs_f64(), quality(result)?);
            return Ok(());
        }
    }
}
