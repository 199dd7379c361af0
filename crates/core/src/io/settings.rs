//! The settings that apply to a table in any file format.

use crate::Column;

/// What happens to a missing value of a numeric column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingValuePolicy {
    /// It is an error.
    #[default]
    Reject,
    /// Its row is dropped.
    DropRows,
    /// Its feature is dropped. A missing weight is still an error.
    DropColumns,
}

/// The requested role of each column, and the handling of missing values.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "`impl_table_settings!` documents each field's setter")]
pub struct TableSettings {
    /// The features in output order; `None` selects all columns that have no other role.
    pub features: Option<Vec<Column>>,
    pub ignored: Vec<Column>,
    pub row_names: Option<Column>,
    pub weights: Option<Column>,
    pub categories: Vec<Column>,
    pub labels: Vec<Column>,
    pub ignores_text_columns: bool,
    pub missing_value_sentinels: Vec<f64>,
    pub missing_value_policy: MissingValuePolicy,
    pub transpose: bool,
}

impl TableSettings {
    /// Every column that a setting refers to.
    pub fn iter_columns(&self) -> impl Iterator<Item = &Column> {
        self.features.iter().flatten().chain(self.iter_non_features())
    }

    /// The columns that are not numeric features.
    pub(super) fn iter_non_features(&self) -> impl Iterator<Item = &Column> {
        let lists = [&self.ignored, &self.categories, &self.labels];
        lists.into_iter().flatten().chain(&self.row_names).chain(&self.weights)
    }

    /// Whether `value` is one of the numbers that mark a missing value, as an `f64` or an `f32`.
    pub fn is_sentinel(&self, value: f64) -> bool {
        let matches = |&sentinel: &f64| value == sentinel || value == f64::from(sentinel as f32);
        self.missing_value_sentinels.iter().any(matches)
    }

    /// Whether a missing value is an error in the weights, or else in a feature.
    pub fn rejects_missing_value(&self, is_weight: bool) -> bool {
        match self.missing_value_policy {
            MissingValuePolicy::Reject => true,
            MissingValuePolicy::DropRows => false,
            MissingValuePolicy::DropColumns => is_weight,
        }
    }
}

/// The setters of a reader that has a [`TableSettings`] in its `settings` field.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_table_settings {
    () => {
        /// Reads only these columns as numeric features, in this order.
        #[doc(alias = "usecols")]
        pub fn columns(
            mut self,
            columns: impl IntoIterator<Item = impl Into<$crate::Column>>,
        ) -> Self {
            self.settings.features = Some(columns.into_iter().map(Into::into).collect());
            self
        }

        /// Excludes these columns from the features, in addition to any excluded before.
        pub fn ignore(
            mut self,
            columns: impl IntoIterator<Item = impl Into<$crate::Column>>,
        ) -> Self {
            self.settings.ignored.extend(columns.into_iter().map(Into::into));
            self
        }

        /// Excludes the columns of a text file or a spreadsheet that have text and no number in their
        /// first rows. It has no effect after [`columns`](Self::columns).
        pub fn ignore_text_columns(mut self) -> Self {
            self.settings.ignores_text_columns = true;
            self
        }

        /// Takes the row names from this column, which is then not a feature.
        #[doc(alias = "index_col")]
        pub fn row_names(mut self, column: impl Into<$crate::Column>) -> Self {
            self.settings.row_names = Some(column.into());
            self
        }

        /// Takes the row weights from this column, which is then not a feature.
        pub fn weights(mut self, column: impl Into<$crate::Column>) -> Self {
            self.settings.weights = Some(column.into());
            self
        }

        /// Encodes each of these columns as one 0/1 feature for each of its levels, named like
        /// `colour=red`, after the numeric features. Missing values form the level `NA`.
        #[doc(alias("one_hot", "factors"))]
        pub fn encode_categories(
            mut self,
            columns: impl IntoIterator<Item = impl Into<$crate::Column>>,
        ) -> Self {
            self.settings.categories.extend(columns.into_iter().map(Into::into));
            self
        }

        /// Treats this number, such as -999, as a missing value, in addition to any added before.
        #[doc(alias = "na_values")]
        pub fn add_missing_value(mut self, sentinel: f64) -> Self {
            self.settings.missing_value_sentinels.push(sentinel);
            self
        }

        /// Drops the file's rows that have a missing value: a null, an empty field, or `NA`, `<NA>`,
        /// `N/A`, `#N/A`, `NaN`, `None` or `null`, in any letter case.
        #[doc(alias = "dropna")]
        pub fn drop_incomplete_rows(mut self) -> Self {
            self.settings.missing_value_policy = $crate::internal::MissingValuePolicy::DropRows;
            self
        }

        /// Drops the file's columns that have a missing value.
        pub fn drop_incomplete_columns(mut self) -> Self {
            self.settings.missing_value_policy = $crate::internal::MissingValuePolicy::DropColumns;
            self
        }

        /// The file has one observation in each column, as when genes are in rows. All other settings
        /// refer to the file as it is written.
        pub fn transpose(mut self) -> Self {
            self.settings.transpose = true;
            self
        }
    };
}
