//! Assigns a role to each column of a source table.

use std::collections::HashSet;

use super::TableSettings;
use crate::{Column, Result};

/// The roles as indices into the source's columns. A column that is not listed is not read.
#[derive(Clone, Debug)]
pub struct ColumnSchema {
    /// The name of every source column.
    pub names: Vec<String>,
    /// Whether the source has no names, so that `names` was generated.
    pub has_generated_names: bool,
    /// The numeric features, in output order.
    pub feature_indices: Vec<usize>,
    /// The column of row weights.
    pub weight_index: Option<usize>,
    pub(super) row_name_index: Option<usize>,
    pub(super) category_indices: Vec<usize>,
    pub(super) label_indices: Vec<usize>,
    /// The columns that would be features if they held one number in each row.
    pub skipped_indices: Vec<usize>,
}

impl TableSettings {
    /// Resolves the settings against the source's column `names`. The column at `row_label_index`, if
    /// any, is never a feature, and supplies the row names unless another column was requested.
    pub fn resolve_schema(
        &self,
        names: &[String],
        row_label_index: Option<usize>,
    ) -> Result<ColumnSchema> {
        let resolve_column = Column::create_resolver(names);
        let resolve_all =
            |columns: &[Column]| columns.iter().map(&resolve_column).collect::<Result<Vec<_>>>();
        let mut excluded: HashSet<usize> =
            self.iter_non_features().map(&resolve_column).collect::<Result<_>>()?;
        excluded.extend(row_label_index);
        let mut feature_indices = match &self.features {
            Some(columns) => resolve_all(columns)?,
            None => (0..names.len()).collect(),
        };
        feature_indices.retain(|index| !excluded.contains(index));
        let row_name_index = self.row_names.as_ref().map(&resolve_column).transpose()?;
        Ok(ColumnSchema {
            names: names.to_vec(),
            has_generated_names: false,
            feature_indices,
            weight_index: self.weights.as_ref().map(&resolve_column).transpose()?,
            row_name_index: row_name_index.or(row_label_index),
            category_indices: resolve_all(&self.categories)?,
            label_indices: resolve_all(&self.labels)?,
            skipped_indices: Vec::new(),
        })
    }
}

impl ColumnSchema {
    /// The columns that are read as numbers: the features, followed by the weights.
    pub fn iter_numeric_indices(&self) -> impl Iterator<Item = usize> {
        self.feature_indices.iter().copied().chain(self.weight_index)
    }

    /// The columns that are read as text: the categories, the labels, then the row names.
    pub fn iter_text_indices(&self) -> impl Iterator<Item = usize> {
        self.category_indices.iter().chain(&self.label_indices).copied().chain(self.row_name_index)
    }

    /// Removes the features whose source index satisfies `predicate`, and returns those indices.
    pub fn remove_features(&mut self, predicate: impl Fn(usize) -> bool) -> Vec<usize> {
        self.feature_indices.extract_if(.., |index| predicate(*index)).collect()
    }

    pub(super) fn count_numeric_columns(&self) -> usize {
        self.feature_indices.len() + usize::from(self.weight_index.is_some())
    }

    pub(super) fn get_names(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&index| self.names[index].clone()).collect()
    }
}
