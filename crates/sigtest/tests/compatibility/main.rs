//! Compatibility with stored documents and with recorded results.
//!
//! The `format_1_*` tests load the documents in `fixtures/format-1`. Those files are frozen: never
//! edit, regenerate or delete one.
//!
//! The `golden_*` tests run the seeded cases in [`cases`] and compare each result with its file in
//! `fixtures/golden`. The environment variable `SIGTEST_GOLDEN` selects the mode:
//!
//! - unset: compare the answers, with tolerances that allow for another SIMD level;
//! - `exact`: compare the answers and the stored payload bit for bit, which requires the SIMD level
//!   and the math library that wrote the files;
//! - `write`: rewrite the golden files whose content differs.
#![cfg(feature = "serde")]

mod answers;
mod cases;
mod comparison;
mod format_1;
mod golden;
mod samples;

use std::path::{Path, PathBuf};

use serde_json::Value;

type TestResult<T> = Result<T, Box<dyn std::error::Error>>;

fn get_fixture_directory(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn read_json(path: &Path) -> TestResult<Value> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(serde_json::from_str(&text)?)
}

/// Returns the `value` field of a document that `sigtest::store` wrote.
fn parse_payload(document: &str) -> TestResult<Value> {
    Ok(serde_json::from_str::<Value>(document)?["value"].take())
}

/// Fails with every difference and error in `outcomes`, each prefixed with its case name.
#[track_caller]
fn assert_no_differences(outcomes: impl Iterator<Item = (String, TestResult<Vec<String>>)>) {
    let mut failures = Vec::new();
    for (name, outcome) in outcomes {
        let differences = outcome.unwrap_or_else(|error| vec![error.to_string()]);
        failures.extend(differences.iter().map(|difference| format!("{name}: {difference}")));
    }
    assert!(failures.is_empty(), "{} differences:\n{}", failures.len(), failures.join("\n"));
}
