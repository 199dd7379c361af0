//! Two-sample scenarios loaded from data files.

use std::path::Path;

use serde_json::Value;
use sigtest::gmm::{DMatrix, Mixture};
use sigtest::{Csv, Result};
use sigtest_core::Seed;
use sigtest_scenarios::two_sample::{Sampler, Scenario};

const SUBSAMPLE_STREAM: usize = 1 << 42;

type Rows = Vec<Vec<f64>>;

/// The stand-in for the ATLAS two-jet events: two mixtures in `higgs_standin.json`.
///
/// # Panics
/// If the file is missing or has a different schema.
pub fn load_higgs_stand_in(data_directory: &Path) -> Result<Scenario> {
    let text = std::fs::read_to_string(data_directory.join("higgs_standin.json"))
        .expect("`data_directory` contains higgs_standin.json");
    let file: Value = serde_json::from_str(&text).expect("higgs_standin.json is valid JSON");
    let build_sampler = |part: &Value| -> Result<Sampler> {
        let (weights, means, covariances): (Vec<f64>, Rows, Vec<Rows>) = serde_json::from_value(
            Value::from(["weights", "means", "covariances"].map(|key| part[key].clone())),
        )
        .expect("higgs_standin.json contains two mixtures");
        let covariances: Vec<_> = covariances
            .iter()
            .map(|rows| DMatrix::from_vec(rows.len(), rows.len(), rows.concat()))
            .collect();
        let mixture = Mixture::new(&weights, &means, &covariances)?;
        Ok(Box::new(move |row_count, seed| {
            mixture.sample(row_count, seed).expect("`row_count` is positive")
        }))
    };
    Ok(Scenario {
        name: "Higgs stand-in",
        row_count: 12_322,
        sample_background: build_sampler(&file["background"])?,
        sample_signal: build_sampler(&file["signal"])?,
    })
}

/// The MAGIC telescope's gamma showers as the background, and its hadron showers as the signal.
pub fn load_magic(data_directory: &Path) -> Result<Scenario> {
    let (path, csv) = (data_directory.join("magic_gamma.csv"), Csv::new().ignore(["label"]));
    let (data, labels) = (csv.read(&path)?, csv.read_text(&path, "label")?);
    let build_sampler = |label: &str| -> Result<Sampler> {
        let mut seen = std::collections::HashSet::new();
        let mut is_first_occurrence = |row: usize| {
            seen.insert(data.row(row).iter().map(|value| value.to_bits()).collect::<Vec<_>>())
        };
        let class = data.select_rows(
            &(0..data.rows())
                .filter(|&row| labels[row] == label && is_first_occurrence(row))
                .collect::<Vec<_>>(),
        )?;
        Ok(Box::new(move |row_count, seed| {
            class
                .select_rows(
                    &Seed::new(seed).child(SUBSAMPLE_STREAM).permutation(class.rows())[..row_count],
                )
                .expect("`row_count` is positive")
        }))
    };
    Ok(Scenario {
        name: "MAGIC",
        row_count: 6000,
        sample_background: build_sampler("g")?,
        sample_signal: build_sampler("h")?,
    })
}
