//! The number of null draws: fixed, or sequential after Besag and Clifford (1991).

use crate::{Error, Result, check};

const MAX_DRAW_COUNT: usize = 20_000_000;
/// The limit on the draw count that [`Draws::for_level`] derives from a significance level.
const MAX_DERIVED_DRAW_COUNT: usize = 1_000_000;
const FIRST_CHECKPOINT_DRAW_COUNT: usize = 49;
/// Besag–Clifford stopping: stop at a checkpoint when at least `EXCEEDANCE_LIMIT` null statistics are
/// greater than or equal to the observed statistic.
const EXCEEDANCE_LIMIT: usize = 25;

/// The number of null draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias("stopping_rule", "besag_clifford"))]
pub enum Draws {
    /// A fixed number of draws.
    Exactly(usize),
    /// At most this number of draws, stopping early when the p-value is large.
    ///
    /// At checkpoints after 49, 99, 199, … draws, the run stops if the current p-value is above
    /// 25 / (draws + 1). This is Besag and Clifford's rule in stages, and it is exact at every level
    /// α: a final p ≤ α implies p ≤ α at the first checkpoint whose bound is below α.
    UpTo(usize),
}

impl Draws {
    /// [`UpTo`](Self::UpTo) the number of draws at which the p-value can reach `level / 5`, limited to
    /// 1,000,000, or `min_draw_count` if that is larger.
    pub fn for_level(level: f64, min_draw_count: usize) -> Self {
        Self::UpTo(((5.0 / level) as usize).min(MAX_DERIVED_DRAW_COUNT).max(min_draw_count))
    }

    /// Whether [`for_level`](Self::for_level) allows enough draws for a p-value <= `level`.
    pub fn can_reach(level: f64) -> bool {
        level * MAX_DERIVED_DRAW_COUNT as f64 >= 1.0
    }

    /// Checks that `alpha` is a level that [`for_level`](Self::for_level) can attain.
    ///
    /// # Errors
    /// If `alpha` is outside [1e-6, 1).
    pub fn check_level(alpha: f64) -> Result<()> {
        check::share("`alpha`", alpha)?;
        let allowed = "a value >= 1e-6, the smallest p-value of 1,000,000 draws";
        check::setting(Self::can_reach(alpha), "`alpha`", alpha, allowed)
    }

    /// The maximum number of draws.
    pub fn budget(self) -> usize {
        let (Self::Exactly(draw_count) | Self::UpTo(draw_count)) = self;
        draw_count
    }

    /// Checks the number of draws.
    ///
    /// # Errors
    /// If it is outside `1..=20_000_000`.
    pub fn check(self) -> Result<()> {
        check::count("number of draws", self.budget(), MAX_DRAW_COUNT)
    }

    /// The draw count at which the p-value is first computed.
    pub(super) fn get_first_checkpoint(self) -> usize {
        match self {
            Self::Exactly(draw_count) => draw_count,
            Self::UpTo(budget) => FIRST_CHECKPOINT_DRAW_COUNT.min(budget),
        }
    }

    /// The draw count of the next checkpoint, or `None` to stop, given that `exceedance_count` of
    /// `draw_count` null statistics are at least as extreme as the observed one.
    pub(super) fn get_next_checkpoint(
        self,
        draw_count: usize,
        exceedance_count: usize,
    ) -> Option<usize> {
        (draw_count < self.budget() && exceedance_count < EXCEEDANCE_LIMIT)
            .then(|| (2 * draw_count + 1).min(self.budget()))
    }
}

/// Checks that `factor` times the smallest p-value of these draws is at most `alpha`.
pub fn check_alpha_attainable(rule: Draws, factor: f64, alpha: f64) -> Result<()> {
    let draws = rule.budget();
    if factor / (draws as f64 + 1.0) > alpha {
        let needed = (factor / alpha - 1.0).ceil() as usize;
        return Err(Error::LevelUnreachable { alpha, draws, needed });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_checkpoints(rule: Draws, exceedance_count: usize) -> Vec<usize> {
        let get_next = |&draw_count: &usize| rule.get_next_checkpoint(draw_count, exceedance_count);
        std::iter::successors(Some(rule.get_first_checkpoint()), get_next).collect()
    }

    #[test]
    fn checkpoints_double_until_the_budget_or_the_exceedance_limit() {
        assert_eq!(list_checkpoints(Draws::UpTo(300), 24), [49, 99, 199, 300]);
        assert_eq!(list_checkpoints(Draws::UpTo(300), 25), [49]);
        assert_eq!(list_checkpoints(Draws::UpTo(9), 0), [9]);
        assert_eq!(list_checkpoints(Draws::Exactly(300), 25), [300]);
    }
}
