//! A biweight window on a one-dimensional projection.

/// One component of a sparse projection vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loading {
    pub column: usize,
    pub weight: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Slab {
    /// The projection, in units of the window's half-width.
    pub loadings: Vec<Loading>,
    /// The centre of the window on the projection.
    pub centre: f32,
    /// The regression coefficient of the window, which is the score at `centre`.
    pub excess: f64,
}

impl Slab {
    pub fn score_point(&self, point: &[f32]) -> f64 {
        let projection: f32 =
            self.loadings.iter().map(|loading| loading.weight * point[loading.column]).sum();
        self.excess * f64::from(evaluate_epanechnikov(projection - self.centre).powi(2))
    }
}

/// Returns max(1 − `distance`², 0), the unnormalised Epanechnikov kernel. Its square is Tukey's biweight.
#[inline(always)]
pub(crate) fn evaluate_epanechnikov(distance: f32) -> f32 {
    let value = 1.0 - distance * distance;
    if value > 0.0 { value } else { 0.0 }
}
