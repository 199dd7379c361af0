//! A band along a line or a circle in the plane of two columns, with a constant score.

use std::ops::Range;
use std::sync::LazyLock;

use sigtest_numerics::stats::invert_normal_survival;

use crate::search::sample::normal_scores::{QUANTILE_BIN_COUNT, find_quantile_bin};

/// The number of strips into which a family of curves divides the plane. The outermost are unbounded.
///
/// Frozen: it interprets stored models.
pub(crate) const STRIP_COUNT: usize = 60;
/// The width of a strip, in normal scores.
///
/// Frozen: it interprets stored models.
pub(crate) const STRIP_WIDTH: f32 = 0.1;

/// The normal score at the median of each quantile bin.
pub(crate) static QUANTILE_BIN_CENTRES: LazyLock<[f32; QUANTILE_BIN_COUNT]> = LazyLock::new(|| {
    std::array::from_fn(|bin| {
        -invert_normal_survival((bin as f64 + 0.5) / QUANTILE_BIN_COUNT as f64) as f32
    })
});

/// A family of parallel curves.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Curves {
    Lines { normal: [f32; 2] },
    Circles { centre: [f32; 2] },
}

impl Curves {
    /// Returns the index of the strip that contains the point (`x`, `y`).
    #[inline(always)]
    pub fn find_strip_index(self, x: f32, y: f32) -> u16 {
        let coordinate = match self {
            Self::Lines { normal: [normal_x, normal_y] } => {
                (normal_x * x + normal_y * y) / STRIP_WIDTH + STRIP_COUNT as f32 / 2.0
            }
            Self::Circles { centre: [centre_x, centre_y] } => {
                ((x - centre_x).powi(2) + (y - centre_y).powi(2)).sqrt() / STRIP_WIDTH
            }
        };
        // Adding 2²³ leaves the nearest integer in the low bits. Unlike a cast, this vectorises.
        ((coordinate - 0.5).clamp(0.0, STRIP_COUNT as f32 - 1.0) + 8_388_608.0).to_bits() as u16
    }
}

/// The partition of the plane of two columns by one family of curves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strips {
    pub columns: [usize; 2],
    pub curves: Curves,
}

/// A range of adjacent strips.
#[derive(Clone, Debug)]
pub(crate) struct Band {
    pub strips: Strips,
    pub strip_indices: Range<usize>,
    /// The mean target inside the band, which is the score there.
    pub excess: f64,
}

impl Band {
    pub fn score_point(&self, point: &[f32]) -> f64 {
        let Strips { columns, curves } = self.strips;
        let [x, y] = columns
            .map(|column| QUANTILE_BIN_CENTRES[usize::from(find_quantile_bin(point[column]))]);
        let strip_index = usize::from(curves.find_strip_index(x, y));
        if self.strip_indices.contains(&strip_index) { self.excess } else { 0.0 }
    }
}
