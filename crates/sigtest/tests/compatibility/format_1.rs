//! Loading of the frozen documents `fixtures/format-1/AREA_CASE.json`.
//!
//! `AREA_CASE.answers.json` holds the document's type tag, its input column count and the answers
//! that the value gave before it was saved. These tests do not depend on the list of golden cases.

use serde_json::Value;

use crate::answers::reload_document;
use crate::comparison::{Tolerance, find_differences};
use crate::{TestResult, assert_no_differences, get_fixture_directory, parse_payload, read_json};

fn get_answer_tolerance(path: &str) -> Tolerance {
    if path.ends_with("/scores/most_signal_like/0/row") {
        // Format 1 broke ties by row order. The score of that row is still compared.
        Tolerance::Ignored
    } else if path.contains("/f32_") {
        Tolerance::Relative { ratio: 1e-4, min_scale: 1.0 }
    } else {
        Tolerance::Relative { ratio: 1e-9, min_scale: 1e-3 }
    }
}

fn check_fixture(name: &str) -> TestResult<Vec<String>> {
    let directory = get_fixture_directory("format-1");
    let document = std::fs::read_to_string(directory.join(format!("{name}.json")))?;
    let expected = read_json(&directory.join(format!("{name}.answers.json")))?;
    let type_tag: String = serde_json::from_value(expected["type"].clone())?;
    let column_count = serde_json::from_value(expected["column_count"].clone())?;
    let actual = reload_document(&type_tag, &document, column_count)?;
    let [saved, original]: [Value; 2] =
        [parse_payload(&actual.document)?, parse_payload(&document)?];
    Ok([
        find_differences("/answers", &actual.answers, &expected["answers"], get_answer_tolerance),
        find_differences("/value", &saved, &original, |_| Tolerance::Exact),
    ]
    .concat())
}

fn check_area(area: &str, expected_count: usize) {
    let mut names: Vec<String> = std::fs::read_dir(get_fixture_directory("format-1"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter_map(|file_name| file_name.strip_suffix(".answers.json").map(str::to_owned))
        .filter(|name| name.starts_with(area))
        .collect();
    names.sort();
    assert_eq!(names.len(), expected_count, "the number of {area} fixtures");
    assert_no_differences(names.iter().map(|name| (name.clone(), check_fixture(name))));
}

#[test]
fn format_1_core() {
    check_area("core", 6);
}

#[test]
fn format_1_gmm() {
    check_area("gmm", 12);
}

#[test]
fn format_1_sigclust() {
    check_area("sigclust", 10);
}

#[test]
fn format_1_relfit() {
    check_area("relfit", 11);
}

#[test]
fn format_1_forest() {
    check_area("forest", 2);
}

#[test]
fn format_1_classtest() {
    check_area("classtest", 23);
}

#[test]
fn format_1_activesub() {
    check_area("activesub", 6);
}

#[test]
fn format_1_facade() {
    check_area("facade", 3);
}
