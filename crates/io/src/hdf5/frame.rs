//! AnnData's data frames, `obs` and `var`, in each of their encodings.

use super::Hdf5File;
use super::records::Records;
use crate::error::ReadResult;
use crate::table::source::{Chunk, convert_to_texts};

pub(crate) struct Frame {
    file: Hdf5File,
    name: String,
    /// The index, followed by the other columns.
    pub(crate) column_names: Vec<String>,
    records: Option<Records>,
}

impl Frame {
    pub(super) fn open_frame(file: &Hdf5File, name: &str) -> ReadResult<Self> {
        let (column_names, records) = if file.has_dataset(name) {
            let records = Records::read_records(file, name)?;
            (records.list_names(), Some(records))
        } else {
            let attributes = file.file.group(name)?.attrs()?;
            let get_names = |key| attributes.get(key).and_then(|value| value.as_strings());
            let index = get_names("_index").ok_or_else(|| format!("{name} has no index"))?;
            let others = get_names("column-order").unwrap_or_default().iter();
            (
                index.iter().chain(others.filter(|name| !index.contains(name))).cloned().collect(),
                None,
            )
        };
        if column_names.is_empty() {
            return Err(format!("{name} has no index").into());
        }
        Ok(Self { file: file.clone(), name: name.into(), column_names, records })
    }

    pub(crate) fn read_index(&self) -> ReadResult<Vec<String>> {
        self.read_column(&self.column_names[0]).map(convert_to_texts)
    }

    pub(crate) fn read_column(&self, column: &str) -> ReadResult<Chunk> {
        let path = format!("{}/{column}", self.name);
        let (values, categories_path) = match &self.records {
            Some(records) => (records.read_column(column)?, format!("uns/{column}_categories")),
            None if self.file.has_dataset(&format!("{path}/codes")) => {
                (self.read_array(&format!("{path}/codes"))?, format!("{path}/categories"))
            }
            None => (self.read_array(&path)?, format!("{}/__categories/{column}", self.name)),
        };
        let is_categorical =
            self.file.has_dataset(&categories_path) || self.file.has_group(&categories_path);
        let (Chunk::Numbers(codes), true) = (&values, is_categorical) else { return Ok(values) };
        let categories = convert_to_texts(self.read_array(&categories_path)?);
        let decode = |&code: &f64| match categories.get(code as usize) {
            _ if code < 0.0 => Ok(String::new()),
            category => {
                category.cloned().ok_or_else(|| format!("{path} has no category {code}").into())
            }
        };
        codes.iter().map(decode).collect::<ReadResult<_>>().map(Chunk::Texts)
    }

    /// A dataset, or a nullable array: a group of `values` and a `mask` of those that are missing.
    fn read_array(&self, path: &str) -> ReadResult<Chunk> {
        if !self.file.has_group(path) {
            return Ok(if self.file.is_text(path)? {
                Chunk::Texts(self.file.read_strings(path)?)
            } else {
                Chunk::Numbers(self.file.read_vector(path)?)
            });
        }
        let mask: Vec<f64> = self.file.read_vector(&format!("{path}/mask"))?;
        let mut values = self.read_array(&format!("{path}/values"))?;
        match &mut values {
            Chunk::Numbers(numbers) => apply_mask(numbers, &mask, f64::NAN),
            Chunk::Texts(texts) => apply_mask(texts, &mask, String::new()),
            Chunk::Lists { .. } => {}
        }
        Ok(values)
    }
}

fn apply_mask<T: Clone>(values: &mut [T], mask: &[f64], missing_value: T) {
    let masked = values.iter_mut().zip(mask).filter(|(_, is_missing)| **is_missing != 0.0);
    masked.for_each(|(value, _)| *value = missing_value.clone());
}
