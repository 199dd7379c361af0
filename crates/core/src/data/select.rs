//! Selecting rows and columns, and aligning the columns of two tables.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::replace_values;
use crate::{Column, Data, Error, Result, check};

impl Data {
    /// The rows at these indices, in this order, with their names and weights.
    ///
    /// # Errors
    /// If there are none, an index is out of range, or the selected weights have no positive total.
    pub fn select_rows(&self, row_indices: &[usize]) -> Result<Self> {
        let max_index = *row_indices
            .iter()
            .max()
            .ok_or(Error::Empty { rows: 0, columns: self.column_count })?;
        let allowed = "an index below the row count";
        check::setting(
            max_index < self.rows(),
            "entry of `row_indices`",
            max_index as f64,
            allowed,
        )?;
        let mut values = Vec::with_capacity(row_indices.len() * self.column_count);
        row_indices.iter().for_each(|&index| values.extend_from_slice(self.row(index)));
        let row_names = self.row_names().map(|names| gather_items(names, row_indices));
        let selected = Self { values: Arc::new(values), row_names, ..self.clone() };
        match self.weights() {
            Some(weights) => selected.with_weights(gather_items(weights, row_indices)),
            None => Ok(selected),
        }
    }

    /// These columns, in this order.
    ///
    /// # Errors
    /// If there are none, or one does not exist.
    pub fn select_columns(
        &self,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Result<Self> {
        let indices = self.resolve_columns(columns)?;
        if indices.iter().copied().eq(0..self.column_count) {
            return Ok(self.clone());
        }
        let mut values = Vec::with_capacity(self.rows() * indices.len());
        self.iter_rows().for_each(|row| values.extend(indices.iter().map(|&index| row[index])));
        let column_names = self.column_names().map(|names| gather_items(names, &indices));
        Ok(Self { column_names, ..replace_values(self, indices.len(), values)? })
    }

    /// All columns but these.
    ///
    /// # Errors
    /// If one does not exist, or none is left.
    pub fn drop_columns(
        &self,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Result<Self> {
        let dropped: HashSet<usize> = self.resolve_columns(columns)?.into_iter().collect();
        self.select_columns((0..self.column_count).filter(|index| !dropped.contains(index)))
    }

    /// These rows followed by those of `other`, matched by column name. Row names are kept if both
    /// have them.
    ///
    /// # Errors
    /// If the columns differ.
    pub fn stack(&self, other: &Self) -> Result<Self> {
        let other = self.aligned(other)?;
        let row_names =
            self.row_names().zip(other.row_names()).map(|(a, b)| [a, b].concat().into());
        let weights = (self.weights.is_some() || other.weights.is_some()).then(|| {
            [self, &other]
                .iter()
                .flat_map(|data| (0..data.rows()).map(|index| data.weight(index)))
                .collect()
        });
        let values = Arc::new([self.values(), other.values()].concat());
        Ok(Self { values, row_names, weights, ..self.clone() })
    }

    /// The rows of `other` with its columns in this one's order, matched by name if both have names.
    ///
    /// # Errors
    /// If the columns differ.
    pub fn aligned(&self, other: &Self) -> Result<Self> {
        align_columns(other, self.column_count, self.column_names()).map(Cow::into_owned)
    }

    fn resolve_columns(
        &self,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Result<Vec<usize>> {
        let labels = self.column_labels();
        let resolve_column = Column::create_resolver(&labels);
        columns.into_iter().map(|column| resolve_column(&column.into())).collect()
    }
}

fn gather_items<T: Clone, C: FromIterator<T>>(items: &[T], indices: &[usize]) -> C {
    indices.iter().map(|&index| items[index].clone()).collect()
}

/// Maps each name to its index, or fails on the first duplicate.
fn index_names(names: &[String]) -> Result<HashMap<&str, usize>> {
    let mut indices = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        if indices.insert(name.as_str(), index).is_some() {
            return Err(Error::DuplicateColumn { name: name.clone() });
        }
    }
    Ok(indices)
}

/// These data with their columns in the order of `names`, or as they are if either is unnamed.
pub fn align_columns<'a>(
    data: &'a Data,
    column_count: usize,
    names: Option<&[String]>,
) -> Result<Cow<'a, Data>> {
    let Some((actual, expected)) = data.column_names().zip(names).filter(|(a, b)| a != b) else {
        check::length("a row (the number of columns)", column_count, data.column_count)?;
        return Ok(Cow::Borrowed(data));
    };
    data.select_columns(find_column_order(actual, expected)?).map(Cow::Owned)
}

/// The index in `actual` of each name in `expected`, if both have the same distinct names.
pub(crate) fn find_column_order(actual: &[String], expected: &[String]) -> Result<Vec<usize>> {
    let actual_indices = index_names(actual)?;
    let expected_indices = index_names(expected)?;
    let list_absent = |names: &[String], indices: &HashMap<&str, usize>| -> Vec<String> {
        names.iter().filter(|name| !indices.contains_key(name.as_str())).cloned().collect()
    };
    let missing = list_absent(expected, &actual_indices);
    let unexpected = list_absent(actual, &expected_indices);
    if !missing.is_empty() || !unexpected.is_empty() {
        return Err(Error::DifferentColumns { missing, unexpected });
    }
    Ok(expected.iter().map(|name| actual_indices[name.as_str()]).collect())
}
