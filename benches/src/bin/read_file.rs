//! Reads one file for `peers/reading.py`, and prints the seconds, the shape and the sum of the values.

use std::time::Instant;

use sigtest::io::{read_counts, read_table};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let start = Instant::now();
    let (elapsed, row_count, column_count, sum): (_, _, _, f64) = match arguments.as_slice() {
        [kind, path] if kind == "table" => {
            let data = read_table(path)?;
            (start.elapsed(), data.rows(), data.columns(), data.values().iter().sum())
        }
        [kind, path] if kind == "counts" => {
            let counts = read_counts(path)?;
            (
                start.elapsed(),
                counts.count_cells(),
                counts.count_genes(),
                counts.compute_depths().iter().sum(),
            )
        }
        _ => return Err("usage: read_file table|counts PATH".into()),
    };
    println!("{} {row_count} {column_count} {sum}", elapsed.as_secs_f64());
    Ok(())
}
