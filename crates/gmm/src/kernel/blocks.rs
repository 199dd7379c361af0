//! Scaled rows in column-major blocks, so that each SIMD lane holds one row.

use rayon::prelude::*;
use sigtest_core::internal::require_nonnegative_weights;
use sigtest_core::{Data, Moments, Result};

use crate::model::{ScaleMode, Scaling};

pub(crate) const BLOCK_ROWS: usize = 128;

/// The min number of block columns for which packing is parallel.
const MIN_PARALLEL_COLUMNS: usize = 512;

/// One value for each row of a block. A cache line of padding keeps the values of one row from
/// mapping to the same few cache sets.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct BlockColumn(pub [f64; BLOCK_ROWS + 8]);

impl BlockColumn {
    pub const ZERO: Self = Self([0.0; BLOCK_ROWS + 8]);
}

/// Each block is its scaled columns followed by a column of row weights. Padding rows have weight 0.
pub(crate) struct Blocks {
    columns_per_block: usize,
    pub row_count: usize,
    pub is_weighted: bool,
    columns: Vec<BlockColumn>,
}

impl Blocks {
    pub fn new(data: &Data, scaling: &Scaling) -> Self {
        let columns_per_block = scaling.get_dimension() + 1;
        let column_count = data.rows().div_ceil(BLOCK_ROWS) * columns_per_block;
        let fill_block = |(index, block)| pack_block(data, scaling, index, block);
        let mut columns = Vec::new();
        if column_count < MIN_PARALLEL_COLUMNS {
            columns.resize(column_count, BlockColumn::ZERO);
            columns.chunks_mut(columns_per_block).enumerate().for_each(fill_block);
        } else {
            columns.par_extend(rayon::iter::repeat_n(BlockColumn::ZERO, column_count));
            columns.par_chunks_mut(columns_per_block).enumerate().for_each(fill_block);
        }
        let is_weighted = data.weights().is_some();
        Self { columns_per_block, row_count: data.rows(), is_weighted, columns }
    }

    pub fn count_blocks(&self) -> usize {
        self.row_count.div_ceil(BLOCK_ROWS)
    }

    pub fn get_block(&self, index: usize) -> &[BlockColumn] {
        &self.columns[index * self.columns_per_block..][..self.columns_per_block]
    }

    /// Returns the number of rows in block `index`, excluding padding.
    pub fn count_block_rows(&self, index: usize) -> usize {
        (self.row_count - index * BLOCK_ROWS).min(BLOCK_ROWS)
    }
}

/// Data that are scaled and packed once for any number of fits.
pub(crate) struct PackedData<'a> {
    pub data: &'a Data,
    pub scaling: Scaling,
    pub blocks: Blocks,
}

impl<'a> PackedData<'a> {
    pub fn new(data: &'a Data, moments: &Moments, mode: ScaleMode) -> Result<Self> {
        require_nonnegative_weights(data)?;
        Ok(Self::from_scaling(data, Scaling::new(data, moments, mode)?))
    }

    pub fn from_scaling(data: &'a Data, scaling: Scaling) -> Self {
        Self { data, blocks: Blocks::new(data, &scaling), scaling }
    }
}

/// Writes block `index` of `data` to `block`.
pub(crate) fn pack_block(data: &Data, scaling: &Scaling, index: usize, block: &mut [BlockColumn]) {
    let first_row = index * BLOCK_ROWS;
    let column_count = data.columns();
    let row_count = (data.rows() - first_row).min(BLOCK_ROWS);
    let values = &data.values()[first_row * column_count..][..row_count * column_count];
    for ((output, &column), scale) in block.iter_mut().zip(&scaling.varying).zip(&scaling.scale) {
        let centre = scaling.centre[column];
        let inverse_scale = scale.recip();
        for (output, row) in output.0.iter_mut().zip(values.chunks_exact(column_count)) {
            // The clamp keeps the squared distance of an extreme outlier finite.
            *output = ((row[column] - centre) * inverse_scale).clamp(-1e60, 1e60);
        }
    }
    let block_weights = &mut block[scaling.get_dimension()].0;
    match data.weights() {
        Some(weights) => {
            block_weights[..row_count].copy_from_slice(&weights[first_row..][..row_count]);
        }
        None => block_weights.fill(1.0),
    }
    block_weights[row_count..].fill(0.0);
}
