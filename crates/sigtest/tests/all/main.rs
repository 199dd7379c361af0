//! Tests that span several crates, in one binary so that they link once.

mod clusters;
mod edge_cases;
mod excess;
mod invariance;
mod investigation;
mod monitor;
mod output;
mod properties;
mod resonance;
mod screening;
#[cfg(feature = "serde")]
mod stored;
mod validation;
