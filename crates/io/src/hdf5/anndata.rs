//! Finds a matrix of an AnnData file, and the frames that describe its rows and columns.

use std::path::Path;

use sigtest_core::internal::format_names;

use super::frame::Frame;
use super::records::Records;
use super::{Hdf5File, Matrix, Storage};
use crate::error::{ReadResult, reject_request};

/// The largest width of a sparse `obsm` entry, which no list of names bounds.
const MAX_UNNAMED_WIDTH: usize = 1 << 21;

pub(crate) struct AnnData {
    pub(crate) matrix: Matrix,
    pub(crate) observations: Frame,
    /// `None` for an entry of `obsm`.
    pub(crate) variables: Option<Frame>,
    /// Every matrix that can be selected.
    pub(crate) matrix_names: Vec<String>,
}

impl AnnData {
    pub(crate) fn open_matrix(path: &Path, name: Option<&str>) -> ReadResult<Self> {
        let file = Hdf5File::open_file(path)?;
        let name = name.unwrap_or("X");
        let has_object = |name: &str| file.has_dataset(name) || file.has_group(name);
        // Before version 0.7, `raw/X` is `raw.X`, and `obsm` is one dataset of records.
        let raw_prefix = if has_object("raw.X") { "raw." } else { "raw/" };
        let get_stored_name = |name: &str| {
            name.strip_prefix("raw/").map_or(name.into(), |rest| format!("{raw_prefix}{rest}"))
        };
        let embeddings =
            file.has_dataset("obsm").then(|| Records::read_records(&file, "obsm")).transpose()?;

        let mut matrix_names = vec!["X".to_owned(), "raw/X".to_owned()];
        matrix_names.retain(|name| has_object(&get_stored_name(name)));
        matrix_names
            .extend(file.list_members("layers")?.iter().map(|name| format!("layers/{name}")));
        let embedding_names =
            embeddings.iter().flat_map(Records::list_names).chain(file.list_members("obsm")?);
        matrix_names.extend(embedding_names.map(|name| format!("obsm/{name}")));
        if !matrix_names.iter().any(|matrix_name| matrix_name == name) {
            return Err(reject_request(format!(
                "it has no matrix named {name:?}; choose one with `select_object` (its matrices: {})",
                format_names(&matrix_names)
            )));
        }

        let matrix = match embeddings.zip(name.strip_prefix("obsm/")) {
            Some((records, key)) => {
                let (shape, values) = records.read_matrix(key)?;
                Matrix { shape, storage: Storage::InMemory(values) }
            }
            None => Matrix::open_matrix(&file, &get_stored_name(name))?,
        };
        let variables = match name {
            "raw/X" => Some(Frame::open_frame(&file, &get_stored_name("raw/var"))?),
            _ if !name.starts_with("obsm/") => Some(Frame::open_frame(&file, "var")?),
            _ if matrix.shape[1] <= MAX_UNNAMED_WIDTH => None,
            _ => return Err(format!("{name} declares {} columns", matrix.shape[1]).into()),
        };
        Ok(Self { matrix, observations: Frame::open_frame(&file, "obs")?, variables, matrix_names })
    }

    /// The names of the matrix's columns, if it has any.
    pub(crate) fn read_variable_names(&self) -> ReadResult<Option<Vec<String>>> {
        let names = self.variables.as_ref().map(Frame::read_index).transpose()?;
        match (&names, self.matrix.shape[1]) {
            (Some(names), width) if names.len() != width => {
                Err(format!("var has {} rows, and the matrix {width} columns", names.len()).into())
            }
            _ => Ok(names),
        }
    }
}
