//! Outliers, discrete columns, copies and counters neither invent nor hide clusters.

use sigtest::gmm::Select;
use sigtest::sigclust::SigClust;
use sigtest::{ColumnFinding, Data, Result};
use sigtest_scenarios::assertions::{assert_level, estimate_event_rate};
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::sample_normal;

/// Changes the row with some index.
type Defect = fn(usize, &mut [f64]);

/// Two groups of 100 rows, 7 apart in the first of four columns.
fn sample_two_groups(seed: u64, defect: Defect) -> Data {
    sample_normal(200, 4, seed, |index, row| {
        row[0] += 7.0 * (index / 100) as f64;
        defect(index, row);
    })
}

fn count_selected_components(data: &Data) -> Result<usize> {
    Ok(Select::new(1..=4).fit(data)?.best().mixture().components())
}

#[test]
fn outlier_is_named_and_hides_no_group() -> Result<()> {
    let groups = Vec::from_fn(200, |row| row / 100);
    let defects: [Defect; 3] = [
        |index, row| row[2] -= 999.0 * f64::from(index == 150),
        |index, row| row[0] -= 37.0 * f64::from(index == 150),
        |index, row| row.iter_mut().for_each(|value| *value += 2000.0 * f64::from(index == 150)),
    ];
    for defect in defects {
        let data = sample_two_groups(0, defect);
        let clustering = sigtest::clusters(&data)?;
        assert!(compute_adjusted_rand_index(clustering.labels(), &groups) > 0.95, "{clustering}");
        assert_eq!(clustering.get_outlier_rows(), [150]);
        assert!(clustering.to_string().contains("outliers: 150"), "{clustering}");

        let test = SigClust::new().simulations(99).test(&data)?;
        assert!(
            test.rejects(0.05)? && compute_adjusted_rand_index(test.labels(), &groups) > 0.95,
            "{test}"
        );
        assert_eq!(count_selected_components(&data)?, 2);
    }
    // A marker in another column does not decide the row's label.
    let labels = sigtest::clusters(&sample_two_groups(0, defects[0]))?.labels().to_vec();
    assert_eq!(labels[150], labels[199]);
    Ok(())
}

#[test]
fn binary_column_that_marks_two_groups_does_not_hide_them() -> Result<()> {
    let data = sample_two_groups(0, |index, row| row[3] = (index / 100) as f64);
    assert_eq!((sigtest::clusters(&data)?.count(), count_selected_components(&data)?), (2, 2));
    Ok(())
}

#[test]
fn columns_that_are_not_measurements_invent_no_group() {
    let cases: [(Defect, ColumnFinding); 5] = [
        (|_, row| row[0] = f64::from(row[0] > 0.0), ColumnFinding::Binary),
        (|index, row| row[0] = index as f64, ColumnFinding::RowCounter),
        (|_, row| row[0] = (10.0 * row[1] / 2.54).round(), ColumnFinding::Redundant),
        (|_, row| row.iter_mut().for_each(|value| *value = value.round()), ColumnFinding::Discrete),
        (
            |_, row| {
                row.iter_mut()
                    .for_each(|value| *value = (3.0 + 2.0 * *value).round().clamp(1.0, 5.0))
            },
            ColumnFinding::Discrete,
        ),
    ];
    for (defect, finding) in cases {
        let split = estimate_event_rate(20, |seed| {
            let data = sample_normal(400, 3, seed, defect);
            let clustering = sigtest::clusters(&data)?;
            let named = &clustering.get_screening().columns[0];
            assert_eq!((named.column, named.finding), (0, finding));
            assert!(clustering.to_string().contains(": column 0"), "{clustering}");
            Ok(clustering.count() > 1 || count_selected_components(&data)? > 1)
        });
        assert!(split.get_fraction() <= 0.2, "{finding:?}: {split}");
        assert_level(&format!("SigClust with {finding:?}"), 400, |seed| {
            Ok(SigClust::new().seed(seed).test(&sample_normal(200, 3, seed, defect))?.p_value())
        });
    }
}

#[test]
fn copied_rows_give_the_result_of_the_distinct_rows() -> Result<()> {
    for data in [sample_normal(150, 5, 0, |_, _| {}), sample_two_groups(0, |_, _| {})] {
        let twice = data.stack(&data)?;
        let (expected, actual) = (sigtest::clusters(&data)?, sigtest::clusters(&twice)?);
        assert_eq!(actual.labels(), expected.labels().repeat(2));
        assert_eq!(actual.tree(), expected.tree());
        assert_eq!(actual.get_screening().copied_row_count, data.rows());
        let select = Select::new(1..=3);
        assert_eq!(select.fit(&twice)?.best().bic(), select.fit(&data)?.best().bic());
        assert_eq!(SigClust::new().test(&twice)?.p_value(), SigClust::new().test(&data)?.p_value());
    }
    Ok(())
}

#[test]
fn screening_can_be_turned_off() -> Result<()> {
    let data = sample_normal(400, 2, 0, |_, row| row[0] = 20.0 * f64::from(row[0] > 0.0));
    let unscreened = sigtest::sigclust::Hierarchical::new().without_screening().fit(&data)?;
    assert_eq!((sigtest::clusters(&data)?.count(), unscreened.count()), (1, 2));
    Ok(())
}
