//! The command-line options that the examples share.

use std::path::{Path, PathBuf};

use sigtest::io::TableReader;
use sigtest::{Csv, Data, Error, Plot, Result};

/// How to read the files, and where to write the plot. Most options are the reader's setting of that name.
#[derive(clap::Args)]
pub struct Options {
    /// The ROOT tree, the Excel sheet, or the AnnData matrix, such as obsm/X_pca
    #[arg(long)]
    select_object: Option<String>,
    /// The numeric columns to read [default: all]
    #[arg(long, value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Columns to read as one 0/1 feature for each level
    #[arg(long, value_delimiter = ',')]
    encode_categories: Vec<String>,
    /// A number that marks a missing value, such as -999
    #[arg(long, allow_negative_numbers = true)]
    add_missing_value: Vec<f64>,
    /// The character between fields, or "tab" [default: detected]
    #[arg(long, value_parser = parse_separator)]
    separator: Option<u8>,
    /// The text encoding, such as windows-1250 [default: detected]
    #[arg(long)]
    set_encoding: Option<String>,
    /// Lines to skip above the header [default: detected]
    #[arg(long)]
    skip_lines: Option<usize>,
    /// The row below the header holds units
    #[arg(long)]
    skip_units_row: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The first row is a header, although it holds only numbers
    #[arg(long)]
    numeric_header: bool,
    /// The header has no field for the first column, which holds row names
    #[arg(long)]
    unnamed_first_column: bool,
    /// Numbers are written as 1,5
    #[arg(long)]
    decimal_comma: bool,
    /// Numbers are written as 1.5
    #[arg(long, conflicts_with = "decimal_comma")]
    decimal_point: bool,
    /// Numbers may be written as 1,234 for 1234
    #[arg(long)]
    allow_thousands_separators: bool,
    /// Columns to exclude, such as numeric ids
    #[arg(long, value_delimiter = ',')]
    ignore: Vec<String>,
    /// The column that names the rows
    #[arg(long)]
    row_names: Option<String>,
    /// Drop rows with a missing value
    #[arg(long)]
    drop_incomplete_rows: bool,
    /// Drop columns with a missing value
    #[arg(long)]
    drop_incomplete_columns: bool,
    /// Observations are in columns, as when genes are in rows
    #[arg(long)]
    transpose: bool,
    /// Save the plot to this SVG file
    #[arg(long)]
    plot: Option<PathBuf>,
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] => Ok(*byte),
        _ => Err("expected one single-byte character, or \"tab\""),
    }
}

impl Options {
    /// Reads a table in any format. Columns that are not numeric are listed on standard error.
    pub fn read_data(&self, path: &Path, weight_column: Option<&str>) -> Result<Data> {
        let table = self.build_reader(weight_column).read_files([path]).inspect_err(|error| {
            if matches!(error, Error::Csv { .. } | Error::Unreadable { .. }) {
                eprintln!("The reader's settings are options of this program; see --help.");
            }
        })?;
        table.describe_omissions().iter().for_each(|sentence| eprintln!("{sentence}"));
        Ok(table.into_data())
    }

    fn build_reader(&self, weight_column: Option<&str>) -> TableReader {
        let mut csv = Csv::new()
            .ignore_text_columns()
            .ignore(self.ignore.clone())
            .encode_categories(self.encode_categories.clone());
        csv = self.columns.clone().into_iter().fold(csv, Csv::columns);
        csv = self.add_missing_value.iter().copied().fold(csv, Csv::add_missing_value);
        csv = self.separator.into_iter().fold(csv, Csv::separator);
        csv = self.set_encoding.as_deref().into_iter().fold(csv, Csv::set_encoding);
        csv = self.skip_lines.into_iter().fold(csv, Csv::skip_lines);
        csv = self.row_names.iter().fold(csv, |csv, name| csv.row_names(name.as_str()));
        csv = weight_column.into_iter().fold(csv, Csv::weights);
        for (is_enabled, apply_setting) in [
            (self.no_header, Csv::no_header as fn(Csv) -> Csv),
            (self.numeric_header, Csv::numeric_header),
            (self.unnamed_first_column, Csv::unnamed_first_column),
            (self.skip_units_row, Csv::skip_units_row),
            (self.decimal_comma, Csv::decimal_comma),
            (self.decimal_point, Csv::decimal_point),
            (self.allow_thousands_separators, Csv::allow_thousands_separators),
            (self.drop_incomplete_rows, Csv::drop_incomplete_rows),
            (self.drop_incomplete_columns, Csv::drop_incomplete_columns),
            (self.transpose, Csv::transpose),
        ] {
            csv = if is_enabled { apply_setting(csv) } else { csv };
        }
        self.select_object.iter().fold(csv.into(), TableReader::select_object)
    }

    /// Saves the plot, if `--plot` is set.
    pub fn save_plot(&self, plot: &Plot) -> Result<()> {
        self.plot.iter().try_for_each(|path| {
            plot.save(path).map_err(|source| Error::File { path: path.clone(), source })
        })
    }
}

#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/clusters.md"), include_str!("../docs/signals.md"), include_str!("../docs/upper-limits.md"), include_str!("../docs/files.md"))]
struct Manual;
