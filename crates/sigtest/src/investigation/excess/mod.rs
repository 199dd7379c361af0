//! Locates a detected difference in a box of the input columns.
//!
//! 1. Fit a box to all rows. Its bounds are reported.
//! 2. For each of ten folds, fit a box to the other folds, and count the fold's rows in it. No row
//!    affects the box that counts it, so the sums have no selection bias.

mod box_search;
mod histogram;
mod region;

use classtest::internal::{Proportion, RegionFractions, SearchRun};
use rayon::prelude::*;
use sigtest_core::{Data, Interval, Monitor, Result, Seed};
use sigtest_numerics::stats::invert_normal_survival;

use box_search::{BinnedSamples, Cut, Direction};
use histogram::ColumnHistogram;
pub use region::{ColumnBounds, ExcessRegion};

const FOLD_COUNT: usize = 10;

/// Returns the region and its cross-fitted fractions, or `None` if no interval of a column differs.
pub(super) fn locate_excess(
    run: &SearchRun,
    confidence_level: f64,
    seed: Seed,
    monitor: &Monitor,
) -> Result<Option<(ExcessRegion, RegionFractions)>> {
    let samples = run.merge_copied_rows()?;
    let binned = BinnedSamples::new(
        &samples,
        &[run.compute_normal_scores(&samples[0])?, run.compute_normal_scores(&samples[1])?],
    )?;
    let all_rows: Vec<usize> = (0..binned.count_rows()).collect();
    let Some(mut fitted) = binned.fit_box(&all_rows, &[Direction::Excess, Direction::Deficit])
    else {
        return Ok(None);
    };
    fitted.cuts.sort_by_key(|cut| cut.column);

    let folds: Vec<usize> =
        seed.permutation(all_rows.len()).iter().map(|index| index % FOLD_COUNT).collect();
    let fit_fold = |fold: usize| {
        monitor.check()?;
        let rows: Vec<usize> = all_rows.iter().copied().filter(|&row| folds[row] != fold).collect();
        Ok(binned.fit_box(&rows, &[fitted.direction]))
    };
    let fold_boxes = (0..FOLD_COUNT).into_par_iter().map(fit_fold).collect::<Result<Vec<_>>>()?;
    let cross_fitted = measure_fractions(&samples, |row| {
        fold_boxes[folds[row]].as_ref().is_some_and(|fitted| binned.contains_row(&fitted.cuts, row))
    });
    let in_sample = measure_fractions(&samples, |row| binned.contains_row(&fitted.cuts, row));

    let z = invert_normal_survival((1.0 - confidence_level) / 2.0);
    let total_count = samples[1].total_weight();
    let [excess, in_sample_excess] =
        [cross_fitted, in_sample].map(|fractions| fractions.estimate_excess_fraction(z));
    // The folds' boxes can hold less of the signal than the reported box, whose own counts
    // overstate it. The interval spans both.
    let signal_yield = Interval {
        estimate: total_count * excess.estimate,
        low: total_count * excess.low.min(in_sample_excess.low),
        high: total_count * excess.high.max(in_sample_excess.high),
    };
    let observed_count = total_count * cross_fitted.experimental.value;
    let in_sample_observed_count = total_count * in_sample.experimental.value;
    let mut region = ExcessRegion {
        bounds: Vec::new(),
        is_deficit: fitted.direction == Direction::Deficit,
        observed_count,
        expected_count: (observed_count - signal_yield.estimate).max(0.0),
        signal_yield,
        in_sample_observed_count,
        in_sample_expected_count: (in_sample_observed_count
            - total_count * in_sample_excess.estimate)
            .max(0.0),
        histograms: Vec::new(),
    };
    let background_scale =
        total_count * (1.0 - in_sample_excess.estimate) / samples[0].total_weight();
    for index in 0..fitted.cuts.len() {
        let mut other_cuts = fitted.cuts.clone();
        let cut = other_cuts.remove(index);
        let values = [samples[0].column(cut.column)?, samples[1].column(cut.column)?].concat();
        let bounds = convert_to_bounds(&binned, &cut, &samples);
        let select_rows = |sample: usize, offset: usize, scale: f64| -> Vec<[f64; 2]> {
            (0..samples[sample].rows())
                .filter(|row| binned.contains_row(&other_cuts, offset + row))
                .map(|row| [values[offset + row], scale * samples[sample].weight(row)])
                .collect()
        };
        let rows = [select_rows(0, 0, background_scale), select_rows(1, samples[0].rows(), 1.0)];
        region.histograms.push(ColumnHistogram::new(&rows, &bounds));
        region.bounds.push(bounds);
    }
    Ok(Some((region, cross_fitted)))
}

/// Measures the region whose pooled rows satisfy `is_inside`.
fn measure_fractions(samples: &[Data; 2], is_inside: impl Fn(usize) -> bool) -> RegionFractions {
    let measure_sample = |sample: &Data, offset: usize| {
        Proportion::new((0..sample.rows()).map(|row| (sample.weight(row), is_inside(offset + row))))
    };
    RegionFractions {
        background: measure_sample(&samples[0], 0),
        experimental: measure_sample(&samples[1], samples[0].rows()),
    }
}

/// Expresses `cut` in the units of its column.
fn convert_to_bounds(binned: &BinnedSamples, cut: &Cut, samples: &[Data; 2]) -> ColumnBounds {
    let [low, high] = binned.get_extent(cut.column, &cut.bins);
    let [is_open_below, is_open_above] = binned.find_open_sides(cut);
    let named_sample = &samples[usize::from(samples[0].column_names().is_none())];
    let name = named_sample.column_labels().swap_remove(cut.column);
    ColumnBounds { column: cut.column, name, low, high, is_open_below, is_open_above }
}
