//! Conversions between [`Data`] and other crates' matrices.

use nalgebra::DMatrix;

use crate::{Data, Error, Result};

impl Data {
    /// Copies a nalgebra matrix that has one observation in each row.
    ///
    /// # Errors
    /// As [`from_row_major`](Self::from_row_major).
    pub fn from_matrix(matrix: &DMatrix<f64>) -> Result<Self> {
        Self::from_row_major(matrix.nrows(), matrix.ncols(), matrix.transpose().data.into())
    }

    /// A copy of the values as a nalgebra matrix.
    pub fn to_matrix(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.rows(), self.columns(), self.values())
    }

    /// Copies a two-dimensional array that has one observation in each row, in any memory order.
    ///
    /// # Errors
    /// As [`from_row_major`](Self::from_row_major).
    #[cfg(feature = "ndarray")]
    pub fn from_array(array: &ndarray::ArrayRef2<f64>) -> Result<Self> {
        Self::from_row_major(array.nrows(), array.ncols(), array.iter().copied().collect())
    }

    /// A copy of the values as an array.
    #[cfg(feature = "ndarray")]
    pub fn to_array(&self) -> ndarray::Array2<f64> {
        ndarray::Array2::from_shape_fn(
            (self.rows(), self.columns()),
            |(row_index, column_index)| self.row(row_index)[column_index],
        )
    }
}

impl TryFrom<&DMatrix<f64>> for Data {
    type Error = Error;

    fn try_from(matrix: &DMatrix<f64>) -> Result<Self> {
        Self::from_matrix(matrix)
    }
}
