//! A matrix of an AnnData file as a table, with the columns of `obs` as annotations.

use std::path::Path;

use rayon::prelude::*;
use sigtest_core::internal::format_column_label;

use super::source::{Chunks, ColumnKind, Description, Source, Target, copy_targets};
use crate::error::ReadResult;
use crate::hdf5::{AnnData, Storage};

pub(super) struct AnnDataTable {
    file: AnnData,
    /// The name in `obs` of each column after those of the matrix.
    annotation_names: Vec<String>,
    description: Description,
}

impl AnnDataTable {
    pub(super) fn open_table(path: &Path, name: Option<&str>) -> ReadResult<Self> {
        let file = AnnData::open_matrix(path, name)?;
        let [row_count, width] = file.matrix.shape;
        let variable_names = file.read_variable_names()?;
        let has_generated_names = variable_names.is_none();
        let names =
            variable_names.unwrap_or_else(|| Vec::from_fn(width, |i| format_column_label(None, i)));
        let annotation_names = file.observations.column_names.clone();
        // An annotation that has a gene's name is `obs/name`.
        let label_annotation =
            |name: &String| if names.contains(name) { format!("obs/{name}") } else { name.clone() };
        let annotations: Vec<_> = annotation_names
            .iter()
            .map(|name| (label_annotation(name), ColumnKind::Annotation))
            .collect();
        let columns =
            names.into_iter().map(|name| (name, ColumnKind::Matrix)).chain(annotations).collect();
        let description =
            Description { row_count, columns, has_generated_names, row_label_index: Some(width) };
        Ok(Self { file, annotation_names, description })
    }
}

impl Source for AnnDataTable {
    fn get_description(&self) -> &Description {
        &self.description
    }

    fn read_column(&self, index: usize, _as_text: bool) -> ReadResult<Chunks<'_>> {
        let name = &self.annotation_names[index - self.file.matrix.shape[1]];
        Ok(Box::new(std::iter::once(self.file.observations.read_column(name))))
    }

    fn fill_matrix(&self, targets: &[Target], values: &mut [f64], width: usize) -> ReadResult<()> {
        let matrix = &self.file.matrix;
        let [row_count, stored_width] = matrix.shape;
        let Storage::Sparse { is_row_major, .. } = matrix.storage else {
            let block_row_count = matrix.count_block_rows()?;
            return values.par_chunks_mut(block_row_count * width).enumerate().try_for_each(
                |(index, output)| {
                    let block =
                        matrix.read_dense_rows(index * block_row_count, output.len() / width)?;
                    copy_targets(&block, stored_width, targets, output, width);
                    Ok(())
                },
            );
        };
        let mut output_indices = vec![Vec::new(); stored_width];
        targets.iter().for_each(|&(source, output)| output_indices[source].push(output));
        let (offsets, indices, numbers) = matrix.read_sparse::<f64>()?;
        for (outer_index, &[start, end]) in offsets.array_windows().enumerate() {
            for (&inner_index, number) in indices[start..end].iter().zip(&numbers[start..end]) {
                let inner_index = inner_index as usize;
                let (row, column) = if is_row_major {
                    (outer_index, inner_index)
                } else {
                    (inner_index, outer_index)
                };
                if row >= row_count || column >= stored_width {
                    return Err(format!("its entry ({row}, {column}) is outside the matrix").into());
                }
                output_indices[column]
                    .iter()
                    .for_each(|index| values[row * width + index] += number);
            }
        }
        Ok(())
    }
}
