//! Outliers, discrete columns, copied rows and row counters neither invent nor hide clusters.

use relfit::{ColumnFinding, Data, Hierarchical, Result, Rift, Screening, Sequential};
use sigtest_scenarios::assertions::{assert_error_contains, estimate_event_rate};
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::sample_normal;
use sigtest_scenarios::shapes::{CLUSTERED, FLANKS};

const RUN_COUNT: usize = 12;
/// A method that succeeds in 95% of runs falls below this with probability 2e-4.
const MIN_SUCCESS_COUNT: usize = 8;

/// Asserts that each method finds the groups of `expected`, which labels the leading rows, that its
/// screening satisfies `is_expected`, and that its report has the findings.
fn assert_groups_found(
    sample: impl Fn(u64) -> Result<Data> + Sync + Send,
    expected: &[usize],
    is_expected: impl Fn(&Screening) -> bool + Sync + Send,
) {
    let group_count = 1 + expected.iter().max().expect("`expected` is not empty");
    let is_reported = |screening: &Screening, report: String| {
        is_expected(screening) && screening.list_notes().iter().all(|note| report.contains(note))
    };
    let is_correct = |x: &Data, count: usize, labels: &[usize]| {
        labels.len() == x.rows()
            && count == group_count
            && (count == 1
                || compute_adjusted_rand_index(&labels[..expected.len()], expected) > 0.9)
    };
    for name in ["RIFT", "M-RIFT", "S-RIFT", "H-RIFT"] {
        let rate = estimate_event_rate(RUN_COUNT, |seed| {
            let x = sample(seed)?;
            Ok(match name {
                "S-RIFT" => {
                    let result = Sequential::new().seed(seed).fit(&x)?;
                    is_correct(&x, result.count(), result.labels())
                        && is_reported(result.get_screening(), result.to_string())
                }
                "H-RIFT" => {
                    let result = Hierarchical::new().seed(seed).fit(&x)?;
                    is_correct(&x, result.count(), result.labels())
                        && is_reported(result.get_screening(), result.to_string())
                }
                _ => {
                    let rift = if name == "RIFT" { Rift::new() } else { Rift::median() };
                    let result = rift.seed(seed).test(&x)?;
                    result.rejects(0.05)? == (group_count > 1)
                        && is_reported(result.get_screening(), result.to_string())
                }
            })
        });
        assert!(rate.event_count >= MIN_SUCCESS_COUNT, "{name}: {rate}");
    }
}

fn list_pair_labels() -> Vec<usize> {
    Vec::from_fn(200, |row| row % 2)
}

/// Two groups of 100 rows, 8 apart in column 0, after `edit(index, row)`.
fn sample_pair(seed: u64, edit: impl Fn(usize, &mut [f64])) -> Data {
    sample_normal(200, 3, seed, |index, row| {
        row[0] += 8.0 * (index % 2) as f64;
        edit(index, row);
    })
}

fn has_finding(screening: &Screening, column: usize, finding: ColumnFinding) -> bool {
    screening.columns.iter().any(|entry| (entry.column, entry.finding) == (column, finding))
}

fn assert_one_group(edit: fn(usize, &mut [f64]), column: usize, finding: ColumnFinding) {
    let sample = |seed| Ok(sample_normal(400, 3, seed, edit));
    assert_groups_found(sample, &[0], |screening| has_finding(screening, column, finding));
}

#[test]
fn gross_value_is_named_and_groups_remain() {
    for (column, value) in [(1, -999.0), (0, -30.0)] {
        let sample = |seed| {
            Ok(sample_pair(seed, |index, row| {
                if index == 6 {
                    row[column] = value;
                }
            }))
        };
        assert_groups_found(sample, &list_pair_labels(), |screening| screening.outlier_rows == [6]);
    }
}

#[test]
fn row_of_totals_is_named_and_groups_remain() {
    let sample = |seed| {
        let x = sample_pair(seed, |_, _| {});
        let totals = Vec::from_fn(3, |column| x.iter_rows().map(|row| row[column]).sum::<f64>());
        x.stack(&Data::from_rows([totals])?)
    };
    assert_groups_found(sample, &list_pair_labels(), |screening| screening.outlier_rows == [200]);
}

#[test]
fn unrelated_binary_column_is_not_evidence() {
    assert_one_group(|_, row| row[2] = f64::from(row[2] > 0.0), 2, ColumnFinding::Binary);
}

#[test]
fn binary_column_does_not_hide_groups_that_it_marks() {
    let sample = |seed| Ok(sample_pair(seed, |index, row| row[2] = (index % 2) as f64));
    assert_groups_found(sample, &list_pair_labels(), |screening| {
        screening.columns.iter().any(|entry| entry.column == 2)
    });
}

#[test]
fn rounded_values_and_scores_are_one_group() {
    let round = |_, row: &mut [f64]| row.iter_mut().for_each(|value| *value = value.round());
    assert_one_group(round, 0, ColumnFinding::Discrete);
    let score = |_, row: &mut [f64]| {
        row.iter_mut().for_each(|value| *value = (*value + 3.0).round().clamp(1.0, 5.0));
    };
    assert_one_group(score, 0, ColumnFinding::Discrete);
}

#[test]
fn rounded_copy_of_column_is_not_evidence() {
    assert_one_group(|_, row| row[2] = row[0].round(), 2, ColumnFinding::Redundant);
}

#[test]
fn row_counters_are_not_evidence() {
    let number =
        |index, row: &mut [f64]| row[..2].copy_from_slice(&[index as f64, 1.0 + index as f64]);
    assert_one_group(number, 1, ColumnFinding::RowCounter);
}

#[test]
fn flanking_groups_are_found() {
    assert_groups_found(|seed| Ok(FLANKS.sample(seed)), &FLANKS.list_labels(), |_| true);
}

#[test]
fn groups_are_found_beside_noise_columns_in_larger_units() {
    let shape = CLUSTERED.iter().find(|shape| shape.column_count == 41).expect("it is listed");
    assert_groups_found(|seed| Ok(shape.sample(seed)), &shape.list_labels(), |_| true);
}

#[test]
fn copied_rows_give_result_of_distinct_rows() -> Result<()> {
    let distinct = sample_pair(1, |_, _| {});
    let doubled = distinct.stack(&distinct)?;
    for rift in [Rift::new(), Rift::median()] {
        let actual = rift.test(&doubled)?;
        assert_eq!(actual.log_p_value(), rift.test(&distinct)?.log_p_value());
        assert_eq!(actual.get_screening().copied_row_count, 200);
        assert_eq!(rift.without_screening().test(&doubled)?.sizes(), [200, 200]);
    }
    let (sequential, hierarchical) = (Sequential::new(), Hierarchical::new());
    assert_eq!(sequential.fit(&doubled)?.labels(), sequential.fit(&distinct)?.labels().repeat(2));
    assert_eq!(
        hierarchical.fit(&doubled)?.labels(),
        hierarchical.fit(&distinct)?.labels().repeat(2)
    );
    let unscreened = Screening::default();
    assert_eq!(sequential.without_screening().fit(&doubled)?.get_screening(), &unscreened);
    assert_eq!(hierarchical.without_screening().fit(&doubled)?.get_screening(), &unscreened);
    Ok(())
}

#[test]
fn given_split_is_screened_as_one_table() -> Result<()> {
    let sample_half = |seed, outlier_value: f64| {
        sample_pair(seed, |index, row| {
            row[1] += outlier_value * f64::from(index == 6);
            row[2] = index as f64;
        })
    };
    let (training, validation) = (sample_half(1, 0.0), sample_half(2, -999.0));
    let result = Rift::new().test_split(&training, &validation)?;
    assert_eq!(result.get_screening().outlier_rows, [206]);
    assert!(has_finding(result.get_screening(), 2, ColumnFinding::RowCounter));
    assert_eq!(result.sizes(), [200, 199]);
    assert!(result.rejects(0.001)?);
    assert_error_contains(
        Rift::new().test_split(&training, &training),
        &["`validation`", "copied"],
    );
    Ok(())
}
