//! Matrix products and decompositions. Results are bit-identical for any thread count.

mod cholesky;
mod distance;
mod eigen;
mod pca;
mod product;
mod residual_space;

pub use cholesky::{factorise_cholesky_in_place, invert_lower_in_place};
pub use distance::{QueryPoints, ReferencePoints, compute_squared_distance};
pub use eigen::{Eigen, normalise_signs};
pub use pca::{Pca, compute_spectrum};
pub use product::{
    PANEL_WIDTH, View, accumulate_products, as_transposed_view, as_view, compute_dot_product,
    multiply_matrices,
};
pub use residual_space::{Frame, ResidualSpace, fill_normal, sample_normal_matrix};
