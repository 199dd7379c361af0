//! The HDF5 layouts of AnnData, through the `hdf5-pure` crate.

mod anndata;
mod array;
mod buffered;
mod frame;
mod matrix;
mod records;

pub(crate) use anndata::AnnData;
pub(crate) use array::Hdf5File;
pub(crate) use matrix::{Matrix, Storage};
