//! Items for the other crates of this workspace. They are not part of the public API.

pub use crate::scores::{Proportion, RegionFractions, measure_upper_tails};
pub use crate::search::{SearchRun, build_search_report, get_stopping_rule, has_background_model};
