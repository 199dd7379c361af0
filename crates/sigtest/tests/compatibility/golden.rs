//! Comparison of seeded results with `fixtures/golden/AREA_CASE.json`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cases::{self, Case};
use crate::comparison::{Tolerance, find_differences};
use crate::{TestResult, assert_no_differences, get_fixture_directory, parse_payload, read_json};

/// Returns the tolerance for a result that may have been computed at another SIMD level.
fn get_portable_tolerance(path: &str) -> Tolerance {
    if ["/iterations", "/trace", "/null_draws"].iter().any(|suffix| path.ends_with(suffix)) {
        // Rounding can change the iteration at which EM stops, or the optimum of one null draw.
        Tolerance::Ignored
    } else if path.contains("p_value") {
        Tolerance::Relative { ratio: 0.1, min_scale: 1e-3 }
    } else {
        Tolerance::Relative { ratio: 2e-3, min_scale: 0.5 }
    }
}

/// Computes one FNV-1a hash for each field path, with `*` for array indices. A field that is added
/// at any depth therefore leaves the existing hashes unchanged.
fn hash_fields(path: &str, value: &Value, hashes: &mut BTreeMap<String, u64>) {
    let text = match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                hash_fields(&format!("{path}/{key}"), field, hashes);
            }
            "{};".to_owned()
        }
        Value::Array(items) => {
            let item_path = format!("{path}/*");
            items.iter().for_each(|item| hash_fields(&item_path, item, hashes));
            format!("[{}];", items.len())
        }
        scalar => format!("{scalar};"),
    };
    let hash = hashes.entry(path.to_owned()).or_insert(0xcbf2_9ce4_8422_2325);
    for byte in text.bytes() {
        *hash = (*hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
}

fn check_case(name: &str, case: &Case) -> TestResult<Vec<String>> {
    let output = (case.run)()?;
    let mut hashes = BTreeMap::new();
    hash_fields("", &parse_payload(&output.document)?, &mut hashes);
    let hashes: BTreeMap<_, _> = hashes
        .into_iter()
        .map(|(path, hash)| (format!("value{path}"), format!("{hash:016x}")))
        .collect();
    let actual = json!({"answers": output.answers, "payload_hashes": hashes});
    let path = get_fixture_directory("golden").join(format!("{name}.json"));
    match std::env::var("SIGTEST_GOLDEN").unwrap_or_default().as_str() {
        "" => {
            let expected = &read_json(&path)?["answers"];
            Ok(find_differences("/answers", &actual["answers"], expected, get_portable_tolerance))
        }
        "exact" => Ok(find_differences("", &actual, &read_json(&path)?, |_| Tolerance::Exact)),
        "write" => {
            let text = format_fields(&actual, 0) + "\n";
            if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
                std::fs::write(&path, text)?;
            }
            Ok(Vec::new())
        }
        mode => Err(format!("SIGTEST_GOLDEN is {mode:?}, expected \"exact\" or \"write\"").into()),
    }
}

/// Formats the first two levels of `value` with one field per line, to keep diffs readable.
fn format_fields(value: &Value, depth: usize) -> String {
    let Some(fields) = value.as_object().filter(|_| depth < 2) else {
        return value.to_string();
    };
    let format_field =
        |(key, field)| format!("{}: {}", json!(key), format_fields(field, depth + 1));
    let lines: Vec<String> = fields.iter().map(format_field).collect();
    format!("{{\n{}\n}}", lines.join(",\n"))
}

fn check_area(area: &str, cases: Vec<Case>) {
    assert_no_differences(cases.iter().map(|case| {
        let name = format!("{area}_{}", case.name);
        let outcome = check_case(&name, case);
        (name, outcome)
    }));
}

#[test]
fn golden_core() {
    check_area("core", cases::list_core_cases());
}

#[test]
fn golden_gmm() {
    check_area("gmm", cases::list_gmm_cases());
}

#[test]
fn golden_sigclust() {
    check_area("sigclust", cases::list_sigclust_cases());
}

#[test]
fn golden_relfit() {
    check_area("relfit", cases::list_relfit_cases());
}

#[test]
fn golden_forest() {
    check_area("forest", cases::list_forest_cases());
}

#[test]
fn golden_classtest() {
    check_area("classtest", cases::list_classtest_cases());
}

#[test]
fn golden_activesub() {
    check_area("activesub", cases::list_activesub_cases());
}

#[test]
fn golden_facade() {
    check_area("facade", cases::list_facade_cases());
}
