//! An axis-aligned box with a constant score.

/// The interval (`lower`, `upper`] of normal scores. An unbounded end is `f32::MIN` or `f32::MAX`,
/// since JSON cannot store infinity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub lower: f32,
    pub upper: f32,
}

impl Interval {
    /// Returns the union of the bins `start..end`, where `edges` are the boundaries between bins.
    pub fn from_bins(edges: &[f32], start: usize, end: usize) -> Self {
        Self {
            lower: start.checked_sub(1).map_or(f32::MIN, |index| edges[index]),
            upper: edges.get(end - 1).copied().unwrap_or(f32::MAX),
        }
    }
}

/// The extent of a box in one column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraint {
    pub column: usize,
    pub interval: Interval,
}

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub constraints: Vec<Constraint>,
    /// The mean target inside the box, which is the score there.
    pub excess: f64,
}

impl Region {
    pub fn score_point(&self, point: &[f32]) -> f64 {
        if self.contains_point(point, None) { self.excess } else { 0.0 }
    }

    /// Returns whether `point` satisfies every constraint, except any on `ignored_column`.
    pub fn contains_point(&self, point: &[f32], ignored_column: Option<usize>) -> bool {
        // Non-short-circuiting operators avoid unpredictable branches.
        self.constraints.iter().fold(true, |is_inside, &Constraint { column, interval }| {
            let is_satisfied = (interval.lower < point[column]) & (point[column] <= interval.upper);
            is_inside & ((Some(column) == ignored_column) | is_satisfied)
        })
    }
}
