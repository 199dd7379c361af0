//! Differences between two files that are not differences between their distributions.

use classtest::{Data, Error, Member, Result, Search};
use sigtest_scenarios::assertions::{assert_error_contains, assert_power};
use sigtest_scenarios::distributions::sample_normal;

fn sample_pair(transform: impl Fn(usize, &mut [f64])) -> [Data; 2] {
    [0, 1].map(|seed| sample_normal(300, 3, seed, &transform))
}

fn map_values(data: &Data, map_value: impl Fn(usize, f64) -> f64) -> Result<Data> {
    Data::from_rows(
        data.iter_rows()
            .map(|row| Vec::from_fn(row.len(), |column| map_value(column, row[column]))),
    )
}

fn compute_statistic(background: &Data, experimental: &Data) -> Result<f64> {
    Ok(Search::new().simulations(49).test(background, experimental)?.statistic())
}

#[test]
fn single_precision_rounding_does_not_break_ties() -> Result<()> {
    let [background, experimental] = sample_pair(|_, row| {
        row[1] = (3.0 * row[1]).round() / 10.0;
        row[2] = 0.3;
    });
    let rounded = map_values(&experimental, |column, value| match column {
        0 => value,
        1 => f64::from(value as f32),
        _ => 0.1 + 0.2,
    })?;
    assert_eq!(
        compute_statistic(&background, &rounded)?,
        compute_statistic(&background, &experimental)?
    );
    Ok(())
}

#[test]
fn copied_rows_give_the_result_of_the_distinct_rows() -> Result<()> {
    let [background, experimental] = sample_pair(|_, _| {});
    let rows = Vec::from_fn(600, |row| row / 2);
    let test = Search::new()
        .simulations(49)
        .test(&background.stack(&background)?, &experimental.select_rows(&rows)?)?;
    assert_eq!(test.statistic(), compute_statistic(&background, &experimental)?);
    assert!(
        test.scores().experimental().as_chunks().0.iter().all(|[first, second]| first == second)
    );
    assert_eq!(test.scores().experimental().len(), 600);
    assert!(test.to_string().contains("300 experimental rows are copies"), "{test}");
    Ok(())
}

#[test]
fn point_mass_in_one_sample_is_a_signal() -> Result<()> {
    let [background, experimental] = sample_pair(|_, _| {});
    let experimental = experimental.stack(&Data::from_rows([[0.5, -0.5, 1.0]; 60])?)?;
    assert!(Search::new().simulations(99).test(&background, &experimental)?.rejects(0.01)?);
    Ok(())
}

#[test]
fn row_counter_is_named_and_is_not_evidence() -> Result<()> {
    let [background, experimental] = sample_pair(|index, row| row[0] = index as f64);
    let experimental =
        map_values(&experimental, |column, value| if column == 0 { value + 300.0 } else { value })?;
    let test = Search::new().simulations(49).test(&background, &experimental)?;
    assert_eq!(
        test.statistic(),
        compute_statistic(&background.drop_columns([0])?, &experimental.drop_columns([0])?)?
    );
    assert!(test.to_string().contains("row counters: column 0."), "{test}");
    Ok(())
}

#[test]
fn autocorrelated_rows_are_refused_but_ordered_rows_are_not() {
    let search = Search::new().members([Member::Shift]).simulations(99);
    assert_power("the check for autocorrelation", |seed| {
        let mut state = 0.0;
        let series = sample_normal(300, 2, seed, |_, row| {
            state = 0.9 * state + row[1];
            row[1] = state;
        });
        let result = search.test(&sample_normal(300, 2, !seed, |_, _| {}), &series);
        Ok(f64::from(!matches!(result, Err(Error::Autocorrelated { sample: "experimental", .. }))))
    });
    assert_power("rows that are sorted or stacked by class", |seed| {
        let stacked =
            sample_normal(300, 2, seed, |index, row| row[0] += 4.0 * (index / 100) as f64);
        let sorted = sample_normal(300, 2, !seed, |index, row| {
            row[0] = index as f64 / 70.0;
            row[1] = row[0].sin() + 0.01 * row[1];
        });
        Ok(search.test(&stacked, &sorted)?.p_value())
    });
}

#[test]
fn category_of_one_sample_is_the_finding() -> Result<()> {
    let background = Data::indicators((0..300).map(|row| ["a", "b"][row % 2]))?;
    let experimental =
        Data::indicators((0..300).map(|row| if row < 40 { "c" } else { ["b", "a"][row % 2] }))?;
    let test = Search::new().simulations(99).test(&background, &experimental)?;
    assert!(test.rejects(0.01)? && test.to_string().contains("only one sample has: c."), "{test}");
    assert!(test.scores().most_signal_like(20).iter().all(|event| event.row < 40));
    assert_eq!(test.score(&background)?.len(), 300);

    let [measured, _] = sample_pair(|_, _| {});
    let measured = measured.with_column_names(["a", "b", "c"])?;
    assert_error_contains(Search::new().test(&background, &measured), &["columns differ"]);
    Ok(())
}
