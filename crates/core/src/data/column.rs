//! References to columns by name or by index.

use std::collections::HashMap;
use std::fmt::{self, Display};

use crate::{Error, Result};

/// A column, by name or by index. Both `"energy"` and `3` convert into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// The column with this name.
    Named(String),
    /// The column at this index, from 0.
    At(usize),
}

impl Column {
    /// Returns a function that resolves a column to its index in `names`.
    pub(crate) fn create_resolver(names: &[String]) -> impl Fn(&Self) -> Result<usize> {
        // A duplicate name maps to `None`.
        let mut indices = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            indices.entry(name).and_modify(|entry| *entry = None).or_insert(Some(index));
        }
        move |column| match column {
            Self::At(index) if *index < names.len() => Ok(*index),
            Self::Named(name) if let Some(index) = indices.get(name) => {
                index.ok_or_else(|| Error::DuplicateColumn { name: name.clone() })
            }
            _ => Err(Error::NoSuchColumn { column: column.clone(), available: names.to_vec() }),
        }
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        Self::Named(name)
    }
}

impl From<usize> for Column {
    fn from(index: usize) -> Self {
        Self::At(index)
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "named {name:?}"),
            Self::At(index) => write!(f, "at index {index}"),
        }
    }
}

/// The label of the column at `index`: its name, or else `column 3`.
pub fn format_column_label(names: Option<&[String]>, index: usize) -> String {
    names.map_or_else(|| format!("column {index}"), |names| names[index].clone())
}

/// A sentence that names the constant columns, if there are any.
pub fn describe_constant_columns(
    names: Option<&[String]>,
    constant_indices: &[usize],
) -> Option<String> {
    let labels = constant_indices.iter().map(|&index| format_column_label(names, index));
    format_label_list(labels).map(|list| format!("Left out as constant: {list}."))
}

/// Joins the first ten of `labels` with commas and counts the rest; `None` if there are none.
pub fn format_label_list(mut labels: impl Iterator<Item = String>) -> Option<String> {
    const MAX_LABEL_COUNT: usize = 10;
    let mut shown: Vec<String> = labels.by_ref().take(MAX_LABEL_COUNT).collect();
    let omitted_count = labels.count();
    if omitted_count > 0 {
        shown.push(format!("and {omitted_count} more"));
    }
    (!shown.is_empty()).then(|| shown.join(", "))
}
