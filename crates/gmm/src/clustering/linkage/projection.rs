//! Projects the rows of a tube on an axis that separates its two end groups.
//!
//! An axis that was fitted to a row pushes that row away from the boundary, which would be a false
//! valley. So each row of an end group is projected on the axis fitted without it. That does not undo
//! the adaptation of the groups themselves to the rows, for which [`super::valley_test`] allows.

use nalgebra::{DMatrix, DVector, Matrix3, Vector3};
use sigtest_numerics::linalg::{as_view, multiply_matrices};

use super::tube::Tube;

/// A group with this many rows for each column has negligible leverages.
const MAX_LEAVE_ONE_OUT_ROWS_PER_COLUMN: usize = 200;
/// The ridge penalty of the support vector machine, in whitened units.
const MARGIN_PENALTY: f64 = 0.1;
const MAX_NEWTON_ITERATIONS: usize = 12;
/// Caps a support vector's leverage, since others become active once it is left out.
const MAX_MARGIN_LEVERAGE: f64 = 0.5;
/// The slope of the fitted curve against the axis is limited to this.
const MAX_CURVE_SLOPE: f64 = 2.5;

/// The position of each row of each section of a tube, with the first end group on the negative side.
pub(super) struct Positions {
    pub sections: Vec<Vec<f64>>,
    /// The slope of the rows' principal curve against the axis, at the means of the end groups.
    pub end_slope: f64,
}

impl Tube<'_> {
    /// Positions along Fisher's discriminant.
    pub(super) fn project_on_discriminant(&self) -> Positions {
        let distance = self.difference.norm();
        let dimension = self.difference.len();
        let mut positions = self.project_sections(&(&self.difference / distance), 0.0);
        for (end, sign) in [(0, 1.0), (1, -1.0)] {
            let section = &self.sections[end];
            let row_count = section.group.count_rows();
            if dimension == 1
                || !(2..MAX_LEAVE_ONE_OUT_ROWS_PER_COLUMN * dimension).contains(&row_count)
            {
                continue;
            }
            // Without the row at deviation e, the discriminant is `difference` + g e (Sherman–Morrison).
            let mean_shift = sign / (row_count - 1) as f64;
            let downdate = row_count as f64 / (row_count - 1) as f64 / self.degrees_of_freedom;
            let whitened =
                multiply_matrices(as_view(&self.whitener), as_view(&section.group.deviations));
            for (position, &row) in positions[end].iter_mut().zip(&section.rows) {
                let e = whitened.column(row);
                let (square, along) = (e.norm_squared(), e.dot(&self.difference));
                let g = mean_shift
                    + downdate * (along + mean_shift * square)
                        / (1.0 - downdate * square).max(1e-3);
                let product =
                    along - sign * distance * distance / 2.0 + g * (square - sign * along / 2.0);
                *position = product
                    / (distance * distance + 2.0 * g * along + g * g * square).max(1e-300).sqrt();
            }
        }
        self.straighten_positions(positions)
    }

    /// Positions across the widest margin, which finds an empty gap that the discriminant crosses
    /// obliquely. The axis is that of a linear support vector machine with squared hinge loss.
    pub(super) fn project_on_margin(&self) -> Option<Positions> {
        let dimension = self.difference.len();
        let first_count = self.sections[0].rows.len();
        let get_label = |index: usize| if index < first_count { -1.0 } else { 1.0 };
        // One whitened row in each column, with a 1 for the intercept.
        let mut features =
            DMatrix::repeat(dimension + 1, first_count + self.sections[1].rows.len(), 1.0);
        for (section, start) in self.sections.iter().zip([0, first_count]) {
            let mut points = section.group.deviations.select_columns(&section.rows);
            points.column_iter_mut().for_each(|mut point| point += &section.offset);
            let whitened = multiply_matrices(as_view(&self.whitener), as_view(&points));
            features.view_mut((0, start), whitened.shape()).copy_from(&whitened);
        }

        // Each Newton step is a ridge regression of the labels on the rows inside the margin.
        let mut coefficients =
            (&self.difference * (2.0 / self.difference.norm_squared())).push(0.0);
        let mut active: Vec<usize> = Vec::new();
        let mut inverse = DMatrix::zeros(0, 0);
        for _ in 0..MAX_NEWTON_ITERATIONS {
            let scores = features.tr_mul(&coefficients);
            let next: Vec<usize> =
                (0..scores.len()).filter(|&index| get_label(index) * scores[index] < 1.0).collect();
            if next == active
                || !matches!(next[..], [first, .., last] if first < first_count && last >= first_count)
            {
                break;
            }
            active = next;
            let design = features.select_columns(&active);
            let mut gram = &design * design.transpose();
            (0..dimension).for_each(|column| gram[(column, column)] += MARGIN_PENALTY);
            inverse = gram.cholesky()?.inverse();
            let labels =
                DVector::from_iterator(active.len(), active.iter().map(|&index| get_label(index)));
            coefficients = &inverse * (design * labels);
        }
        let norm = coefficients.rows(0, dimension).norm();
        if active.is_empty() || norm == 0.0 {
            return None;
        }

        let mut positions = self.project_sections(
            &(coefficients.rows(0, dimension) / norm),
            coefficients[dimension] / norm,
        );
        for index in active {
            let feature = features.column(index);
            let leverage = feature.dot(&(&inverse * feature)).min(MAX_MARGIN_LEVERAGE);
            let score =
                (feature.dot(&coefficients) - leverage * get_label(index)) / (1.0 - leverage);
            let end = usize::from(index >= first_count);
            positions[end][index - end * first_count] = score / norm;
        }
        Some(self.straighten_positions(positions))
    }

    fn project_sections(&self, whitened_axis: &DVector<f64>, intercept: f64) -> Vec<Vec<f64>> {
        let normal = self.whitener.tr_mul(whitened_axis);
        let mut positions: Vec<_> =
            self.sections.iter().map(|section| section.project_rows(&normal)).collect();
        positions.iter_mut().flatten().for_each(|position| *position += intercept);
        positions
    }

    /// Replaces each position by the arc length along a parabola through the enclosed rows. An arc
    /// projects on its chord with a peak at each end, which would be a false valley.
    fn straighten_positions(&self, mut sections: Vec<Vec<f64>>) -> Positions {
        let curvature = self.estimate_curvature(&sections).unwrap_or(0.0);
        if curvature > 1e-9 {
            for position in sections.iter_mut().flatten() {
                let slope = (curvature * *position).clamp(-MAX_CURVE_SLOPE, MAX_CURVE_SLOPE);
                let speed = slope.hypot(1.0);
                *position = (slope * speed + slope.asinh()) / (2.0 * curvature)
                    + (*position - slope / curvature) * speed;
            }
        }
        Positions { sections, end_slope: curvature * self.difference.norm() / 2.0 }
    }

    /// The slope of the quadratic regression of the rows on their positions, for each unit of position.
    fn estimate_curvature(&self, positions: &[Vec<f64>]) -> Option<f64> {
        let mut gram = Matrix3::zeros();
        let mut products = DMatrix::zeros(self.whitener.ncols(), 3);
        for (section, positions) in self.sections[..self.enclosed_count].iter().zip(positions) {
            let mut design = DMatrix::zeros(section.group.count_rows(), 3);
            for (&row, &position) in section.rows.iter().zip(positions) {
                let powers = Vector3::new(1.0, position, position * position);
                gram += powers * powers.transpose();
                design.row_mut(row).tr_copy_from(&powers);
            }
            products += &section.group.deviations * &design + &section.offset * design.row_sum();
        }
        let inverse = gram.try_inverse()?;
        let coefficients = products * inverse;
        let (linear, quadratic) = (coefficients.column(1), coefficients.column(2));
        let bend = quadratic - linear * (linear.dot(&quadratic) / linear.norm_squared());
        let variance = (self.sections[0].group.covariance.trace()
            + self.sections[1].group.covariance.trace())
            / 2.0;
        let unbiased_square = (bend.norm_squared() - variance * inverse[(2, 2)]).max(0.0);
        Some(2.0 * unbiased_square.sqrt() / linear.norm()).filter(|curvature| curvature.is_finite())
    }
}
