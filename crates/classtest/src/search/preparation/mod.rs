//! Removes what would distinguish two samples without being a signal, before any test.

mod autocorrelation;
mod categories;
pub(super) mod copies;

use sigtest_core::internal::{
    align_columns, find_counter_columns, format_column_label, format_label_list,
};
use sigtest_core::{Column, Data, Result};

use super::MIN_ROW_COUNT;
use super::background::sidebands::Conditioning;
use crate::samples::{replace_all_values, validate_weighted_pair};
use autocorrelation::require_independent_rows;
use categories::{add_indicator_columns, find_unshared_categories};
use copies::DistinctRows;

/// The transformation from the caller's rows to those that the members see. Columns keep their indices.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub(crate) struct Preparation {
    /// The indicator columns that only one sample has. They are 0 in any table that lacks them.
    categories: Vec<String>,
    /// The columns that only number the rows.
    counter_columns: Vec<usize>,
    pub conditioning: Option<Conditioning>,
    /// The number of rows of the background and of the experimental sample that copy an earlier row.
    copy_counts: [usize; 2],
}

impl Preparation {
    /// Returns the preparation, and both samples with the same columns but otherwise unchanged.
    pub fn fit(
        background: &Data,
        experimental: &Data,
        conditioning_column: Option<&Column>,
    ) -> Result<(Self, [Data; 2])> {
        let categories = find_unshared_categories([background, experimental]);
        let background = add_indicator_columns(background, &categories)?;
        let experimental = add_indicator_columns(experimental, &categories)?;
        let (experimental, _) = validate_weighted_pair(&background, &experimental, MIN_ROW_COUNT)?;
        let named_sample =
            if background.column_names().is_some() { &background } else { &experimental };
        let conditioning_column = conditioning_column
            .map(|column| find_column_index(named_sample, column))
            .transpose()?;

        let mut counter_columns = Vec::new();
        for sample in [&background, &experimental] {
            counter_columns.extend(find_counter_columns(&DistinctRows::new(sample)?.data));
        }
        counter_columns.sort_unstable();
        counter_columns.dedup();
        counter_columns.retain(|&column| Some(column) != conditioning_column);
        let mut preparation = Self { categories, counter_columns, ..Self::default() };
        let cleared =
            [preparation.clear_counters(&background)?, preparation.clear_counters(&experimental)?];
        for (index, (name, sample)) in
            ["background", "experimental"].into_iter().zip(&cleared).enumerate()
        {
            let distinct = DistinctRows::new(sample)?;
            require_independent_rows(name, &distinct.data)?;
            preparation.copy_counts[index] = sample.rows() - distinct.data.rows();
        }
        preparation.conditioning = conditioning_column
            .map(|column| Conditioning::fit(&cleared[0], &cleared[1], column))
            .transpose()?;
        Ok((preparation, [background, experimental]))
    }

    /// Returns `data` with `column_count` columns in the order of `names`.
    pub fn align_columns(
        &self,
        data: &Data,
        column_count: usize,
        names: Option<&[String]>,
    ) -> Result<Data> {
        Ok(align_columns(&add_indicator_columns(data, &self.categories)?, column_count, names)?
            .into_owned())
    }

    /// Transforms the values of aligned rows.
    pub fn transform_rows(&self, data: &Data) -> Result<Data> {
        let data = self.clear_counters(data)?;
        self.conditioning
            .iter()
            .try_fold(data, |data, conditioning| conditioning.remove_drift(&data))
    }

    /// Transforms an aligned background, and weights it if it consists of sidebands.
    pub fn transform_background(&self, background: &Data, experimental: &Data) -> Result<Data> {
        self.conditioning.iter().try_fold(self.transform_rows(background)?, |data, conditioning| {
            data.with_weights(conditioning.compute_weights(background, experimental)?)
        })
    }

    /// Returns whether `column` is constant only because it was prepared.
    pub fn is_excluded(&self, column: usize) -> bool {
        self.counter_columns.contains(&column)
            || self.conditioning.as_ref().is_some_and(|conditioning| conditioning.column == column)
    }

    /// Returns whether this can transform rows of `column_count` values.
    #[cfg(feature = "serde")]
    pub fn is_compatible(&self, column_count: usize) -> bool {
        self.counter_columns.iter().all(|&column| column < column_count)
            && self
                .conditioning
                .as_ref()
                .is_none_or(|conditioning| conditioning.is_compatible(column_count))
    }

    /// Returns a sentence for each step that changed the samples.
    pub fn format_notes(&self, names: Option<&[String]>) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(conditioning) = &self.conditioning {
            let label = format_column_label(names, conditioning.column);
            notes.push(format!("The background is interpolated from sidebands in {label}, which is not itself tested."));
        }
        let categories = format_label_list(self.categories.iter().cloned());
        notes.extend(
            categories.map(|labels| format!("Categories that only one sample has: {labels}.")),
        );
        let counters = format_label_list(
            self.counter_columns.iter().map(|&column| format_column_label(names, column)),
        );
        notes.extend(counters.map(|labels| format!("Left out as row counters: {labels}.")));
        if let [background, experimental] = self.copy_counts
            && background + experimental > 0
        {
            notes.push(format!(
                "{background} background rows and {experimental} experimental rows are copies, and were merged with their originals."
            ));
        }
        notes
    }

    fn clear_counters(&self, data: &Data) -> Result<Data> {
        if self.counter_columns.is_empty() {
            return Ok(data.clone());
        }
        let mut values = data.values().to_vec();
        for row in values.chunks_exact_mut(data.columns()) {
            self.counter_columns.iter().for_each(|&column| row[column] = 0.0);
        }
        replace_all_values(data, values)
    }
}

fn find_column_index(data: &Data, column: &Column) -> Result<usize> {
    // This reports a column that is missing or ambiguous.
    data.column(column.clone())?;
    Ok(match column {
        Column::At(index) => *index,
        Column::Named(name) => {
            data.column_labels().iter().take_while(|label| *label != name).count()
        }
    })
}
