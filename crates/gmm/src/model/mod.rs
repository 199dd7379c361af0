//! The parameters of a Gaussian mixture, the units that they are stored in, and their size limits.

mod covariance;
mod limits;
mod parameters;
mod scaling;

pub use covariance::Covariance;
pub(crate) use limits::{MAX_COMPONENT_COUNT, MAX_START_COUNT, check_model_size, check_row_count};
pub(crate) use parameters::MixtureParameters;
pub(crate) use scaling::{ScaleMode, Scaling};
