//! What the screening finds, and what it leaves unchanged.

use sigtest_core::internal::{ScreenedData, ScreeningRule, find_distinct_rows};
use sigtest_core::{ColumnFinding, Data, Result, Seed};
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::distributions::{sample_normal, sample_varied_gaussian};

fn screen_data(data: &Data) -> Result<ScreenedData> {
    ScreeningRule::default().screen_data(data, Seed::new(0))
}

fn list_findings(data: &Data) -> Result<Vec<(usize, ColumnFinding)>> {
    let columns = screen_data(data)?.screening.columns;
    Ok(columns.iter().map(|column| (column.column, column.finding)).collect())
}

#[test]
fn gaussian_samples_are_unchanged() {
    let changed = estimate_event_rate(2000, |seed| {
        let data = match seed % 2 {
            0 => sample_varied_gaussian(seed / 2),
            _ => sample_normal(20 + seed as usize % 7, 2, seed, |_, _| {}),
        };
        Ok(screen_data(&data)?.data != data)
    });
    assert!(changed.get_fraction() <= 0.001, "{changed}");
}

#[test]
fn each_kind_of_column_is_recognised() -> Result<()> {
    let data = sample_normal(200, 7, 1, |index, row| {
        row[0] = 3.0 * index as f64;
        row[2] = (100.0 * row[1] / 2.54).round() / 100.0;
        row[3] = f64::from(row[3] > 0.0);
        row[4] = (3.0 + row[4]).round().clamp(1.0, 5.0);
        row[5] = (index * 77 % 200) as f64;
    });
    use ColumnFinding::{Binary, Discrete, Redundant, RowCounter};
    let expected = [(0, RowCounter), (5, RowCounter), (2, Redundant), (3, Binary), (4, Discrete)];
    assert_eq!(list_findings(&data)?, expected);
    assert_eq!(screen_data(&data)?.data.moments().varying()?, [1, 4, 6]);
    Ok(())
}

#[test]
fn disjoint_sparse_columns_are_not_redundant() -> Result<()> {
    let data = sample_normal(100, 2, 1, |index, row| {
        row[0] = row[0].abs() * f64::from(index < 20);
        row[1] = row[1].abs() * f64::from(index >= 80);
    });
    assert_eq!(list_findings(&data)?, []);
    Ok(())
}

#[test]
fn outliers_are_found_by_value_marker_and_distance() -> Result<()> {
    let data = sample_normal(300, 4, 1, |index, row| {
        row[1] = row[0] + 0.05 * row[1];
        match index {
            7 => row[2] = 39.0,
            11 => (row[0], row[1]) = (1.0, -1.0),
            100..110 => row[3] = -999.0,
            _ => {}
        }
    });
    let screened = screen_data(&data)?;
    let expected: Vec<usize> = [7, 11].into_iter().chain(100..110).collect();
    assert_eq!(screened.screening.outlier_rows, expected);
    assert_eq!(screened.row_indices.len(), 288);
    assert!(screened.screening.list_notes()[0].contains("7, 11, 100"));

    let wide = sample_normal(60, 500, 1, |index, row| row[9] -= 999.0 * f64::from(index == 3));
    assert_eq!(screen_data(&wide)?.screening.outlier_rows, [3]);
    Ok(())
}

#[test]
fn small_distant_group_is_not_an_outlier() -> Result<()> {
    let data = sample_normal(300, 3, 1, |index, row| row[0] += 50.0 * f64::from(index < 6));
    assert_eq!(screen_data(&data)?.screening.outlier_rows, [0; 0]);
    Ok(())
}

#[test]
fn copies_are_removed_and_chance_repeats_are_retained() -> Result<()> {
    let sample_rounded = |column_count, step: f64| {
        sample_normal(300, column_count, 1, |_, row| {
            row.iter_mut().for_each(|value| *value = (*value / step).round() * step);
        })
    };
    for (column_count, step) in [(1, 1e-12), (3, 1e-12), (5, 0.1)] {
        let data = sample_rounded(column_count, step);
        assert_eq!(find_distinct_rows(&data.stack(&data)?), Vec::from_iter(0..300));
    }
    for (column_count, step) in [(1, 0.01), (1, 0.2), (2, 0.1), (3, 1.0), (6, 2.0)] {
        assert_eq!(find_distinct_rows(&sample_rounded(column_count, step)).len(), 300, "{step}");
    }
    Ok(())
}

#[test]
fn derived_column_does_not_make_chance_repeats_copies() {
    let scores_and_total = sample_normal(1000, 4, 1, |_, row| {
        row.iter_mut().for_each(|value| *value = (3.0 + *value).round().clamp(1.0, 5.0));
        row[3] = row[..3].iter().sum();
    });
    let count_and_logarithm = sample_normal(1000, 2, 1, |_, row| {
        row[0] = (10.0 + 3.0 * row[0]).round().max(0.0);
        row[1] = row[0].ln_1p();
    });
    for data in [scores_and_total, count_and_logarithm] {
        assert_eq!(find_distinct_rows(&data).len(), 1000);
    }
}

#[test]
fn distant_outlier_does_not_mask_a_closer_one() -> Result<()> {
    let data = sample_normal(300, 2, 1, |index, row| match index {
        3 => row[0] = -999.0,
        9 => row[0] = 30.0,
        _ => {}
    });
    assert_eq!(screen_data(&data)?.screening.outlier_rows, [3, 9]);
    Ok(())
}

#[test]
fn controls_with_one_exact_value_are_not_outliers() -> Result<()> {
    let data = sample_normal(1000, 2, 1, |index, row| {
        row[0] = if index < 80 { 0.0 } else { 100.0 + 3.0 * row[0] };
    });
    assert_eq!(screen_data(&data)?.screening.outlier_rows, [0; 0]);
    Ok(())
}

#[test]
fn few_sorted_integer_measurements_are_not_a_counter() -> Result<()> {
    let data = sample_normal(20, 2, 1, |index, row| row[0] = (index * (index + 1) / 2) as f64);
    assert_eq!(list_findings(&data)?, []);
    Ok(())
}

#[test]
fn measurement_is_retained_beside_its_rank() -> Result<()> {
    let data = sample_normal(100, 2, 1, |index, row| {
        row[0] = index as f64 / 100.0;
        row[1] = row[0] + 5.0 * f64::from(index >= 50);
    });
    assert_eq!(list_findings(&data)?, [(0, ColumnFinding::Redundant)]);
    Ok(())
}
