//! The classifier tests of Chakravarti, Kuusela, Lei and Wasserman (2023): train a classifier on one
//! part of the rows, and compare its scores between the samples on the held-out part.

mod likelihood;
pub(crate) mod mean_difference;
pub(crate) mod result;
mod semi_supervised;
mod settings;
mod supervised;
mod trained;

pub use result::HeldOutTest;
pub use semi_supervised::{SemiSupervised, Statistic};
pub use settings::Method;
pub use supervised::{Supervised, SupervisedStatistic};
pub use trained::TrainedTest;
