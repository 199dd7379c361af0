//! The test for a valley between two groups.

use sigtest_core::Result;
use sigtest_numerics::stats::valley::{Peak, Profile};
use sigtest_numerics::stats::{compute_quantile, compute_variance};

use super::groups::{GroupFilter, Groups};
use super::projection::Positions;
use super::tube::Tube;

/// The effective number of windows between two peaks of similar height, whose boundary settles at a
/// chance gap. Calibrated on uniform lines and arcs, where a single false valley divides the cloud.
const WINDOW_MULTIPLICITY: f64 = 25.0;
/// The same in a plane where the density jumps by `MIN_JUMP_RATIO`, which fixes the boundary.
const JUMP_MULTIPLICITY: f64 = 2.0;
const MIN_JUMP_RATIO: f64 = 2.0;
/// The Bonferroni factor of each profile other than the discriminant's.
const ALTERNATIVE_MULTIPLICITY: f64 = 2.0;
/// The axis is sought among this many principal axes of the pair, and then among all.
const SUBSPACE_DIMENSIONS: [usize; 4] = [2, 4, 8, 16];
/// The margin and the narrow tube are tried in at most this many dimensions.
const MAX_ALTERNATIVE_DIMENSION: usize = 4;
/// Groups that were fitted to the rows can use each dimension to move a row out of a chance valley.
/// So each beyond the third adds this to the log p-value.
const LOG_MULTIPLICITY_PER_DIMENSION: f64 = 0.4;
/// Below this log p-value, no further profile is examined.
pub(super) const DECISIVE_LOG_P_VALUE: f64 = -12.0;
/// Rows that curve more steeply than this are not two Gaussians.
const MAX_GAUSSIAN_SLOPE: f64 = 0.4;

/// The evidence for a valley between two groups. The p-values allow for the whole data's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ValleyTest {
    /// From the window scan, which is valid for any shape.
    pub scan_log_p_value: f64,
    /// From the fit of two Gaussians, which is valid if neither group is part of a larger shape.
    pub gaussian_log_p_value: f64,
    /// The density in the valley, as a fraction of that at the lower peak.
    pub density_ratio: f64,
    /// ln(density at the second peak / density at the first).
    pub log_peak_ratio: f64,
    /// The Mahalanobis distance between the means.
    pub distance: f64,
}

impl ValleyTest {
    const CONCENTRIC: Self = Self {
        scan_log_p_value: 0.0,
        gaussian_log_p_value: 0.0,
        density_ratio: 1.0,
        log_peak_ratio: 0.0,
        distance: 0.0,
    };

    /// The smaller p-value of each kind, with the depth of the valley that has the more evidence.
    fn combine_evidence(self, other: Self) -> Self {
        let is_other_stronger = other.get_min_log_p_value() < self.get_min_log_p_value();
        Self {
            scan_log_p_value: self.scan_log_p_value.min(other.scan_log_p_value),
            gaussian_log_p_value: self.gaussian_log_p_value.min(other.gaussian_log_p_value),
            density_ratio: if is_other_stronger { other.density_ratio } else { self.density_ratio },
            ..self
        }
    }

    /// The smaller of the two log p-values.
    pub fn get_min_log_p_value(&self) -> f64 {
        self.scan_log_p_value.min(self.gaussian_log_p_value)
    }
}

impl Groups {
    /// Tests for a valley between the first two of `enclosed`, across the rest of them.
    pub(crate) fn test_valley(
        &self,
        enclosed: &[usize],
        is_visible: GroupFilter,
    ) -> Result<ValleyTest> {
        let Some(tube) = Tube::new(self, enclosed, is_visible)? else {
            return Ok(ValleyTest::CONCENTRIC);
        };
        let axes = tube.compute_principal_axes()?;
        let mut best: Option<ValleyTest> = None;
        let dimensions =
            SUBSPACE_DIMENSIONS.into_iter().filter(|&dimension| dimension < axes.ncols());
        for dimension in dimensions.chain([axes.ncols()]) {
            if let Some(restricted) = tube.restrict_to_span(axes.columns(0, dimension))?
                && let Some(test) = self.test_tube(&restricted)
            {
                best = Some(best.map_or(test, |best| best.combine_evidence(test)));
            }
            if best.is_some_and(|best| best.scan_log_p_value <= DECISIVE_LOG_P_VALUE) {
                break;
            }
        }
        Ok(best.map_or(ValleyTest::CONCENTRIC, |best| ValleyTest {
            distance: tube.difference.norm(),
            ..best
        }))
    }

    fn test_tube(&self, tube: &Tube) -> Option<ValleyTest> {
        let dimension = tube.difference.len();
        let positions = tube.project_on_discriminant();
        let is_straight = positions.end_slope <= MAX_GAUSSIAN_SLOPE;
        let profile = build_profile(positions)?;
        // As in a tree of tests, a pair's part of alpha is its fraction of the rows.
        let log_pair_count =
            (self.count_rows() as f64 / profile.count_rows().max(1) as f64).max(1.0).ln();
        let log_axis_count = LOG_MULTIPLICITY_PER_DIMENSION * dimension.saturating_sub(3) as f64;
        // Along a curve the profile can jump where the density of the groups does not.
        let [first_log_density, second_log_density] =
            [0, 1].map(|end| tube.sections[end].group.compute_log_peak_density());
        let log_density_ratio = second_log_density - first_log_density;
        let scan_profile = |profile: &Profile, multiplicity: f64| {
            let log_peak_ratio = compute_log_peak_ratio(profile);
            let is_jump = tube.whitener.ncols() <= 2
                && log_peak_ratio.abs().min(log_density_ratio.abs()) >= MIN_JUMP_RATIO.ln();
            let log_window_count = if is_jump {
                JUMP_MULTIPLICITY.ln()
            } else {
                WINDOW_MULTIPLICITY.ln() + log_pair_count
            };
            ValleyTest {
                scan_log_p_value: (profile.scan_windows()
                    + log_window_count
                    + log_axis_count
                    + multiplicity.ln())
                .min(0.0),
                gaussian_log_p_value: 0.0,
                density_ratio: profile.estimate_density_ratio(),
                log_peak_ratio,
                distance: tube.difference.norm(),
            }
        };
        let mut test = scan_profile(&profile, 1.0);
        if test.scan_log_p_value <= DECISIVE_LOG_P_VALUE {
            return Some(test);
        }
        if is_straight {
            test.gaussian_log_p_value =
                (profile.test_gaussian_pair() + log_pair_count + log_axis_count).min(0.0);
        }
        if (2..=MAX_ALTERNATIVE_DIMENSION).contains(&dimension) {
            let narrowed = if tube.enclosed_count == 2 { tube.narrow_to_contact() } else { None };
            let alternatives = [
                tube.project_on_margin(),
                narrowed.as_ref().map(Tube::project_on_discriminant),
                narrowed.as_ref().and_then(Tube::project_on_margin),
            ];
            for profile in alternatives.into_iter().flatten().filter_map(build_profile) {
                test = test.combine_evidence(scan_profile(&profile, ALTERNATIVE_MULTIPLICITY));
            }
        }
        Some(test)
    }
}

/// `None` if an end group has fewer than two rows in the tube.
fn build_profile(Positions { mut sections, .. }: Positions) -> Option<Profile> {
    let [first, second, ..] = &mut sections[..] else { return None };
    if first.len().min(second.len()) < 2 {
        return None;
    }
    let centres = [compute_quantile(first, 0.5), compute_quantile(second, 0.5)];
    let min_sd = 1e-3 * (centres[1] - centres[0]).abs() + 1e-12;
    let peaks = [0, 1].map(|end| Peak {
        centre: centres[end],
        sd: compute_variance(&sections[end]).sqrt().max(min_sd),
    });
    Some(Profile::new(sections.concat(), peaks))
}

fn compute_log_peak_ratio(profile: &Profile) -> f64 {
    let [first_density, second_density] = profile.estimate_peak_densities();
    (second_density / first_density).ln()
}
