//! Reading and writing tables. `settings`, `schema` and `builder` serve every file format.

mod builder;
mod csv;
mod row_table;
mod schema;
mod settings;
mod text;

pub use builder::{LoadedTable, TableBuilder};
pub use csv::{Csv, CsvProblem, Dialect, read_delimited, split_csv_settings};
pub use row_table::RowTable;
pub use schema::ColumnSchema;
pub use settings::{MissingValuePolicy, TableSettings};
pub use text::{TextBlock, TextReader, open_file, parse_blocks};
