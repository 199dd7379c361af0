//! The screening that precedes the holdout split.

use sigtest_core::internal::{
    ScreenedData, ScreeningRule, copy_column_names, find_counter_columns, find_distinct_rows,
    replace_values, require_unweighted,
};
use sigtest_core::{Data, Error, Result, Screening, Seed, check};

use super::split::{HoldoutIndices, HoldoutSplit, MIN_HALF_ROW_COUNT};

/// Validates `x` and, if `is_screened`, screens it.
pub(crate) fn screen_data(x: &Data, is_screened: bool, seed: Seed) -> Result<ScreenedData> {
    require_unweighted(x, "a relative-fit test")?;
    check::rows("a relative-fit test", 2 * MIN_HALF_ROW_COUNT, x.rows())?;
    if !is_screened {
        x.moments().varying()?;
        return Ok(ScreenedData::from_unscreened(x));
    }
    let screened = ScreeningRule::default().screen_data(x, seed)?;
    check_screened_row_count("a relative-fit test", 2 * MIN_HALF_ROW_COUNT, screened.data.rows())?;
    Ok(screened)
}

/// Screens the halves of `split` as one table, with the training rows first. A validation row that
/// copies a training row is therefore removed.
pub(crate) fn screen_split(split: &HoldoutSplit, seed: Seed) -> Result<(HoldoutSplit, Screening)> {
    let ScreenedData { data, row_indices, screening } =
        ScreeningRule::default().screen_data(&stack_halves(split)?, seed)?;
    let (training, validation) =
        (0..data.rows()).partition(|&index| row_indices[index] < split.training.rows());
    let indices = HoldoutIndices { training, validation };
    check_screened_row_count("`training`", MIN_HALF_ROW_COUNT, indices.training.len())?;
    check_screened_row_count("`validation`", MIN_HALF_ROW_COUNT, indices.validation.len())?;
    Ok((HoldoutSplit::from_indices(&data, &indices)?, screening))
}

/// Stacks the halves. A row counter that restarts in the validation half would have ties and pass
/// for a measurement, so it is renumbered.
fn stack_halves(split: &HoldoutSplit) -> Result<Data> {
    let stacked = split.training.stack(&split.validation)?;
    let mut counters = find_counter_columns(&split.training);
    if !counters.is_empty() {
        let validation_rows = Vec::from_iter(split.training.rows()..stacked.rows());
        let validation_counters = find_counter_columns(&stacked.select_rows(&validation_rows)?);
        counters.retain(|column| validation_counters.contains(column));
    }
    // Renumbering would make a row that is in both halves distinct from its copy.
    if counters.is_empty() || find_distinct_rows(&stacked).len() < stacked.rows() {
        return Ok(stacked);
    }
    let mut values = stacked.values().to_vec();
    for (index, row) in values.chunks_exact_mut(stacked.columns()).enumerate() {
        counters.iter().for_each(|&column| row[column] = index as f64);
    }
    Ok(copy_column_names(replace_values(&stacked, stacked.columns(), values)?, &stacked))
}

fn check_screened_row_count(what: &'static str, needed: usize, found: usize) -> Result<()> {
    if found >= needed {
        return Ok(());
    }
    let remedy = "copied rows and outliers are not counted; add distinct rows, or call \
                  `without_screening`";
    Err(Error::TooFewRows { what, needed, found, remedy })
}
