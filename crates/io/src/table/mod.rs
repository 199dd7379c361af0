//! The settings for reading a table in any format.

#[cfg(feature = "hdf5")]
mod anndata;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "root")]
mod root;
#[cfg(any(feature = "hdf5", feature = "npy", feature = "parquet", feature = "root"))]
#[cfg_attr(not(feature = "formats"), allow(dead_code, reason = "each format uses a part"))]
pub(crate) mod source;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::path::Path;

use sigtest_core::internal::{
    Dialect, TableBuilder, TableSettings, open_file, read_delimited, split_csv_settings,
};
use sigtest_core::{Column, Csv, Data, Error, LoadedTable, Result};

use crate::error::{ReadResult, guard_read, reject_request};
use crate::format::Format;

/// Reads a table with the default settings of [`TableReader`]. The extension selects the format.
///
/// # Errors
/// As [`TableReader::read`].
#[doc(alias("read_parquet", "read_root", "read_excel", "read_h5ad", "load"))]
pub fn read_table(path: impl AsRef<Path>) -> Result<Data> {
    TableReader::new().read(path)
}

/// Settings for reading a table in any format into [`Data`].
///
/// By default every column that holds one number or Boolean in each row is a feature. Parquet, ROOT and
/// NumPy files declare their types, so their text, dates and lists are left out, and
/// [`LoadedTable::get_skipped_columns`] names them. In a text file or a spreadsheet, a column of text may
/// be mistyped numbers, so it is an error until a setting gives it a role.
///
/// An element of a list or a jagged branch is a column named like `Muon_pt[0]`, which is missing in the
/// rows that have too few elements. Only the chosen columns are decoded.
///
/// To override what is detected in a text file or a spreadsheet, convert a [`Csv`]:
/// `TableReader::from(Csv::new().skip_lines(2))`.
///
/// ```
/// use sigtest_io::TableReader;
///
/// let path = std::env::temp_dir().join("sigtest-table-example.csv");
/// std::fs::write(&path, "mass,kind,truth\n1.5,e,signal\nNA,e,signal\n2.5,mu,background\n")?;
/// let reader = TableReader::new().encode_categories(["kind"]).keep_labels(["truth"]);
/// let table = reader.drop_incomplete_rows().read_files([&path])?;
/// assert_eq!(table.get_data().column_labels(), ["mass", "kind=e", "kind=mu"]);
/// assert_eq!(table.get_labels("truth")?, ["signal", "background"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    settings: TableSettings,
    dialect: Dialect,
    object: Option<String>,
}

impl From<Csv> for TableReader {
    fn from(csv: Csv) -> Self {
        let (dialect, settings) = split_csv_settings(csv);
        Self { settings, dialect, object: None }
    }
}

impl TableReader {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the table in a file that can hold several. Other formats ignore it.
    ///
    /// | File | `name` | Default |
    /// |---|---|---|
    /// | ROOT | A tree, such as `Events` or `directory/tree` | The only tree, or else `Events` |
    /// | Excel | A sheet | The first visible sheet that has numbers |
    /// | AnnData | `X`, `raw/X`, `layers/counts` or `obsm/X_pca` | `X` |
    #[doc(alias("tree", "sheet", "layer", "obsm"))]
    pub fn select_object(self, name: impl Into<String>) -> Self {
        Self { object: Some(name.into()), ..self }
    }

    sigtest_core::impl_table_settings!();

    /// Reads these columns as text for [`LoadedTable::get_labels`]. They are then not features.
    pub fn keep_labels(mut self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        self.settings.labels.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Reads the features of one file.
    ///
    /// # Errors
    /// If the file cannot be opened or is damaged, its format's feature is not enabled, a named column or
    /// object is not in it, or a feature has a value that is missing or not a finite number.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        self.read_files([path]).map(LoadedTable::into_data)
    }

    /// Reads the rows of one or more files, in any mix of formats, as one table with its labels. Columns
    /// are matched by name.
    ///
    /// # Errors
    /// If there are no files or their features differ, and as [`read`](Self::read).
    pub fn read_files(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<LoadedTable> {
        let mut table: Option<TableBuilder> = None;
        for path in paths {
            let path = path.as_ref();
            let rows = guard_read(path, || self.decode_file(path))?;
            match &mut table {
                None => table = Some(rows),
                Some(table) => table.append(rows).map_err(|error| Error::Unreadable {
                    path: path.into(),
                    problem: format!("it does not match the first file: {error}"),
                })?,
            }
        }
        let error =
            Error::Unsupported { what: "`paths` is empty", remedy: "pass at least one file" };
        table.ok_or(error)?.build_table(&self.settings)
    }

    fn decode_file(&self, path: &Path) -> ReadResult<TableBuilder> {
        let Self { settings, dialect, object: _object } = self;
        match Format::identify_format(path)? {
            Format::Delimited => {
                Ok(read_delimited(&mut open_file(path)?, Some(path), dialect, settings)?)
            }
            #[cfg(feature = "xlsx")]
            Format::Xlsx => xlsx::read_sheet(path, _object.as_deref(), dialect, settings),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                source::read_source(&parquet::ParquetFile::open_file(path)?, settings)
            }
            #[cfg(feature = "root")]
            Format::Root => {
                source::read_source(&root::RootTree::open_tree(path, _object.as_deref())?, settings)
            }
            #[cfg(feature = "npy")]
            Format::Npy => source::read_source(&npy::NpyArray::open_array(path)?, settings),
            #[cfg(feature = "hdf5")]
            Format::AnnData => source::read_source(
                &anndata::AnnDataTable::open_table(path, _object.as_deref())?,
                settings,
            ),
            Format::Directory | Format::MatrixMarket | Format::TenxHdf5 => Err(reject_request(
                "a directory, .mtx or .h5 file is not read as a table; read single-cell counts with \
                 `read_counts`, and the files of a directory with `TableReader::read_files`",
            )),
            #[allow(unreachable_patterns, reason = "every format's feature may be enabled")]
            format => Err(format.report_disabled_feature()),
        }
    }
}
