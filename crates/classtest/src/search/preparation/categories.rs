//! Indicator columns for the levels of a factor that only one sample contains.

use sigtest_core::internal::replace_values;
use sigtest_core::{Data, Result};

/// Returns the names of the columns that only one sample has, if they all indicate levels of a factor
/// whose other levels are shared. Otherwise the columns really differ, and the result is empty.
pub(super) fn find_unshared_categories(samples: [&Data; 2]) -> Vec<String> {
    let [Some(first_names), Some(second_names)] = samples.map(Data::column_names) else {
        return Vec::new();
    };
    if first_names == second_names {
        return Vec::new();
    }
    let mut categories = Vec::new();
    for (sample, names, other_names) in
        [(samples[0], first_names, second_names), (samples[1], second_names, first_names)]
    {
        let other_names: std::collections::HashSet<&String> = other_names.iter().collect();
        let (shared, unshared): (Vec<usize>, Vec<usize>) =
            (0..names.len()).partition(|&column| other_names.contains(&names[column]));
        if !unshared.is_empty() && !are_levels_of_factor(sample, &unshared, &shared) {
            return Vec::new();
        }
        categories.extend(unshared.iter().map(|&column| names[column].clone()));
    }
    categories
}

/// Returns whether the `unshared` columns complete a one-hot encoding by some of the `shared` ones.
fn are_levels_of_factor(sample: &Data, unshared: &[usize], shared: &[usize]) -> bool {
    let is_indicator =
        |&column: &usize| sample.iter_rows().all(|row| [0.0, 1.0].contains(&row[column]));
    let has_level =
        |row: &[f64], columns: &[usize]| columns.iter().any(|&column| row[column] == 1.0);
    let is_exclusive = |&column: &usize| {
        let rows = || sample.iter_rows();
        unshared.iter().any(|&level| rows().all(|row| row[level] * row[column] == 0.0))
    };
    let other_levels: Vec<usize> =
        shared.iter().copied().filter(is_indicator).filter(is_exclusive).collect();
    unshared.iter().all(is_indicator)
        && !other_levels.is_empty()
        && sample.iter_rows().all(|row| has_level(row, unshared) || has_level(row, &other_levels))
}

/// Appends a column of zeros for each of `categories` that `data` lacks.
pub(super) fn add_indicator_columns(data: &Data, categories: &[String]) -> Result<Data> {
    let Some(names) = data.column_names() else { return Ok(data.clone()) };
    let missing: Vec<&String> = categories.iter().filter(|name| !names.contains(name)).collect();
    if missing.is_empty() {
        return Ok(data.clone());
    }
    let zeros = vec![0.0; missing.len()];
    let values = data.iter_rows().flat_map(|row| row.iter().chain(&zeros)).copied().collect();
    replace_values(data, names.len() + missing.len(), values)?
        .with_column_names(names.iter().chain(missing))
}
