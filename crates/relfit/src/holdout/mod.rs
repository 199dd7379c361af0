//! The screening, the holdout split, and the fits on its training half.

pub(crate) mod fitter;
pub(crate) mod projection;
pub(crate) mod screening;
pub(crate) mod split;
