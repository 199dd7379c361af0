//! The rows on which a valley between two groups is tested.
//!
//! The rows of the two groups alone would not do: those near their common boundary often belong to a
//! third group, and their absence is a false valley. So rows are selected, whatever their group, by
//! half-spaces parallel to the line between the two means. Within such a convex tube, a log-concave
//! density has a unimodal projection on any axis (Prékopa's theorem).

use std::collections::BTreeSet;

use nalgebra::{DMatrix, DMatrixView, DVector};
use sigtest_core::Result;
use sigtest_core::internal::EIGENDECOMPOSITION_ERROR;
use sigtest_numerics::linalg::Eigen;

use super::groups::{Group, GroupFilter, Groups, compute_whitener};

/// A wall lies at least this many standard deviations from the mean of each enclosed group.
const MIN_WALL_DISTANCE: f64 = 1.25;
/// The tube is narrowed only if one group is this many times as wide as the other.
const MIN_WIDTH_RATIO: f64 = 1.8;

/// The half-space `normal` · (x − midpoint) ≤ `offset`.
#[derive(Clone)]
struct Wall {
    normal: DVector<f64>,
    offset: f64,
}

/// The rows of one group that lie in a tube.
#[derive(Clone)]
pub(super) struct Section<'a> {
    pub group: &'a Group,
    /// The group's mean less the tube's midpoint.
    pub offset: DVector<f64>,
    /// Indices into the group's rows.
    pub rows: Vec<usize>,
}

impl Section<'_> {
    /// `normal` · (x − midpoint) for each row.
    pub fn project_rows(&self, normal: &DVector<f64>) -> Vec<f64> {
        let (projections, shift) = (self.group.deviations.tr_mul(normal), normal.dot(&self.offset));
        self.rows.iter().map(|&row| projections[row] + shift).collect()
    }

    fn apply_wall(&mut self, wall: &Wall) {
        let mut projections = self.project_rows(&wall.normal).into_iter();
        self.rows
            .retain(|_| projections.next().is_some_and(|projection| projection <= wall.offset));
    }
}

/// The rows around the line between the means of two groups.
#[derive(Clone)]
pub(super) struct Tube<'a> {
    /// The two end groups, then the other enclosed groups, then their neighbours.
    pub sections: Vec<Section<'a>>,
    pub enclosed_count: usize,
    /// The pooled covariance of the end groups.
    covariance: DMatrix<f64>,
    /// Projects on the subspace in which an axis is sought, and whitens that covariance.
    pub whitener: DMatrix<f64>,
    /// The degrees of freedom of that covariance.
    pub degrees_of_freedom: f64,
    /// The whitened difference of the two means.
    pub difference: DVector<f64>,
}

impl<'a> Tube<'a> {
    /// The tube between the first two of `enclosed`. It also holds the rest of `enclosed`, and has a
    /// wall towards each other neighbour that `is_visible`. `None` if the two means coincide.
    pub fn new(
        groups: &'a Groups,
        enclosed: &[usize],
        is_visible: GroupFilter,
    ) -> Result<Option<Self>> {
        let [first, second] = [0, 1].map(|end| &groups.groups[enclosed[end]]);
        let dimension = first.mean.len();
        let degrees_of_freedom = (first.count_rows() + second.count_rows() - 2 + dimension) as f64;
        let scatter =
            &first.scatter + &second.scatter + &groups.pooled_covariance * dimension as f64;
        let covariance = scatter / degrees_of_freedom;
        let whitener = compute_whitener(&covariance)?;
        let difference = &whitener * (&second.mean - &first.mean);
        let Some(axis) = difference.try_normalize(1e-9) else { return Ok(None) };

        let neighbours: BTreeSet<usize> =
            (enclosed.iter().flat_map(|&index| &groups.neighbours[index]))
                .copied()
                .filter(|&index| !enclosed.contains(&index) && is_visible(index))
                .collect();
        let midpoint = (&first.mean + &second.mean) / 2.0;
        let build_section = |&index: &usize| {
            let group = &groups.groups[index];
            Section {
                group,
                offset: &group.mean - &midpoint,
                rows: (0..group.count_rows()).collect(),
            }
        };
        let sections: Vec<Section> =
            enclosed.iter().chain(&neighbours).map(build_section).collect();

        // A wall lies halfway from the line to a neighbour's mean, or further out.
        let (inner, outer) = sections.split_at(enclosed.len());
        let build_wall = |neighbour: &Section| {
            let mut transverse = &whitener * &neighbour.offset;
            transverse -= &axis * axis.dot(&transverse);
            let normal = whitener.tr_mul(&transverse.try_normalize(1e-6)?);
            let extents = inner.iter().map(|section| {
                normal.dot(&section.offset) + MIN_WALL_DISTANCE * section.group.compute_sd(&normal)
            });
            Some(Wall { offset: extents.fold(transverse.norm() / 2.0, f64::max), normal })
        };
        let walls: Vec<Wall> = outer.iter().filter_map(build_wall).collect();
        let tube = Self {
            sections,
            enclosed_count: enclosed.len(),
            covariance,
            whitener,
            degrees_of_freedom,
            difference,
        };
        Ok(Some(tube.apply_walls(&walls)))
    }

    /// The principal axes of the union of the end groups, which do not depend on how it is divided.
    pub fn compute_principal_axes(&self) -> Result<DMatrix<f64>> {
        let [first, second] = [0, 1].map(|end| self.sections[end].group);
        let [first_count, second_count] = [first, second].map(|group| group.count_rows() as f64);
        let difference = &second.mean - &first.mean;
        let between = &difference
            * difference.transpose()
            * (first_count * second_count / (first_count + second_count));
        Ok(Eigen::new(&first.scatter + &second.scatter + between)
            .ok_or(EIGENDECOMPOSITION_ERROR)?
            .vectors)
    }

    /// The same rows, with the axis confined to the span of `axes`. `None` if the means coincide there.
    pub fn restrict_to_span(&self, axes: DMatrixView<f64>) -> Result<Option<Self>> {
        let whitener =
            compute_whitener(&axes.tr_mul(&(&self.covariance * axes)))? * axes.transpose();
        let difference = &whitener * (&self.sections[1].offset - &self.sections[0].offset);
        Ok((difference.norm() > 1e-9).then(|| Self { whitener, difference, ..self.clone() }))
    }

    /// The tube narrowed towards the more concentrated end group, if the other is much wider. The
    /// wider group's flanks would otherwise fill in the valley.
    pub fn narrow_to_contact(&self) -> Option<Self> {
        let mut ends = [self.sections[0].group, self.sections[1].group];
        ends.sort_by(|a, b| {
            a.compute_log_concentration().total_cmp(&b.compute_log_concentration())
        });
        let [wide, narrow] = ends;
        let axis = self.difference.normalize();
        let transverse = &self.whitener - &axis * axis.tr_mul(&self.whitener);
        let excess = Eigen::new(
            &transverse * (&wide.covariance - &narrow.covariance) * transverse.transpose(),
        )?;
        let normal = self.whitener.tr_mul(&excess.vectors.column(0));
        let [wide_sd, narrow_sd] = [wide, narrow].map(|group| group.compute_sd(&normal));
        (excess.values[0] > 1e-6 && wide_sd >= MIN_WIDTH_RATIO * narrow_sd).then(|| {
            let offset = (2.0 * narrow_sd * wide_sd).sqrt();
            self.clone().apply_walls(&[Wall { normal: -&normal, offset }, Wall { normal, offset }])
        })
    }

    fn apply_walls(mut self, walls: &[Wall]) -> Self {
        for section in &mut self.sections {
            walls.iter().for_each(|wall| section.apply_wall(wall));
        }
        self
    }
}
