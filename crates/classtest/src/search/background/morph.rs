//! Interpolates a background between the nominal sample and its variations.
//!
//! A variation of the *same events* moves each value and weight linearly. For an *independent
//! sample*, an affine map of each column moves the rows, which keeps a shifted peak a single peak.
//! What that map leaves unexplained is interpolated by mixing in the sample's own rows, moved to the
//! same position (moment morphing: Baak et al., arXiv:1410.7388).

use nalgebra::DVector;
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::compute_weighted_midranks;

use super::marginal::{Displacement, Support, compute_key};
use super::moments::MomentFeatures;
use crate::samples::replace_all_values;
use crate::search::preparation::copies::DistinctRows;

/// The rank correlation with the nominal rows, in every column, that identifies the same events.
const MIN_PAIRED_CORRELATION: f64 = 0.5;

/// The contribution of one variation to a morphed background.
#[derive(Clone, Copy)]
pub(super) struct Coefficient {
    /// The multiple of the variation's displacement. It may be negative.
    pub displacement: f64,
    /// The fraction of the variation in a mixture, for changes that have no intermediate value.
    pub fraction: f64,
}

enum Variation<'a> {
    SameEvents(&'a Data),
    Independent {
        sample: &'a Data,
        /// For each column, the map from the nominal sample.
        displacements: Vec<Displacement>,
        /// Whether the samples still differ after that map.
        has_residual: bool,
        /// The index of the first variation with the events of this one, and so with its sampling error.
        group: usize,
    },
}

pub(super) struct Morph<'a> {
    nominal: &'a Data,
    /// Equal for copies of one row, which must make the same random choices to remain copies.
    nominal_event_ids: Vec<usize>,
    supports: Vec<Support>,
    variations: Vec<Variation<'a>>,
}

impl<'a> Morph<'a> {
    /// `samples` must have the columns of `nominal`.
    pub fn new(nominal: &'a Data, samples: &'a [Data]) -> Result<Self> {
        let DistinctRows { data: distinct, indices: nominal_event_ids } =
            DistinctRows::new(nominal)?;
        let supports = Vec::from_fn(nominal.columns(), |column| {
            Support::fit(&[&distinct], column).extend_range(samples, column)
        });
        let mut morph = Self { nominal, nominal_event_ids, supports, variations: Vec::new() };
        for (index, sample) in samples.iter().enumerate() {
            let variation = if has_same_events(nominal, sample)? {
                Variation::SameEvents(sample)
            } else {
                let mut group = 0;
                while group < index && !has_same_events(&samples[group], sample)? {
                    group += 1;
                }
                let displacements = morph.fit_displacements([nominal, sample]);
                let moved = morph.move_nominal_rows(&displacements)?;
                Variation::Independent {
                    sample,
                    displacements,
                    group,
                    has_residual: are_different(&moved, sample),
                }
            };
            morph.variations.push(variation);
        }
        Ok(morph)
    }

    /// Returns the background with one of `coefficients` for each variation. The nominal rows come
    /// first. Only variations of the same events change the total weight.
    pub fn build_sample(&self, coefficients: &[Coefficient]) -> Result<Data> {
        let mut target = vec![Displacement::default(); self.nominal.columns()];
        for (variation, coefficient) in self.variations.iter().zip(coefficients) {
            if let Variation::Independent { displacements, .. } = variation {
                for (total, &displacement) in target.iter_mut().zip(displacements) {
                    *total = total.add_scaled(coefficient.displacement, displacement);
                }
            }
        }
        let morphed = self.morph_same_events(coefficients, &target)?;
        let fractions = self.compute_mixing_fractions(coefficients);
        let total_fraction: f64 = fractions.iter().sum();
        if total_fraction == 0.0 {
            return Ok(morphed);
        }

        let total_weight = morphed.total_weight();
        let mut components = if self.has_same_event_variation() {
            // The independent samples lack those variations, so they replace rows that lack them too.
            let moved = self.move_nominal_rows(&target)?;
            vec![(morphed, 1.0), (moved, -total_fraction)]
        } else {
            vec![(morphed, 1.0 - total_fraction)]
        };
        for (variation, fraction) in self.variations.iter().zip(fractions) {
            if let Variation::Independent { sample, displacements, .. } = variation
                && fraction > 0.0
            {
                let compute_displacement = |column: usize, value| {
                    let source = displacements[column].find_source(value);
                    target[column].evaluate(source) - displacements[column].evaluate(source)
                };
                components.push((self.move_rows(sample, compute_displacement)?, fraction));
            }
        }
        mix_samples(&components, total_weight)
    }

    /// Moves `morphed` towards `experimental` by the fraction of their difference that is due to the
    /// sampling error of the affine maps. That error is not in the null distribution of the search.
    pub fn absorb_map_errors(
        &self,
        morphed: Data,
        coefficients: &[Coefficient],
        experimental: &Data,
    ) -> Result<Data> {
        let mut nominal_coefficient = 1.0;
        let mut group_errors = vec![0.0; self.variations.len()];
        for (variation, coefficient) in self.variations.iter().zip(coefficients) {
            if let Variation::Independent { sample, group, .. } = variation {
                nominal_coefficient -= coefficient.displacement;
                group_errors[*group] += coefficient.displacement / sample.effective_rows().sqrt();
            }
        }
        let mut variance: f64 = group_errors.iter().map(|error| error * error).sum();
        if variance == 0.0 {
            return Ok(morphed);
        }
        variance += nominal_coefficient.powi(2) / self.nominal.effective_rows();
        let excess_variance = (variance - morphed.effective_rows().recip()).max(0.0);
        let fraction = excess_variance / (variance + experimental.effective_rows().recip());
        let displacements = self.fit_displacements([&morphed, experimental]);
        self.move_rows(&morphed, |column, value| fraction * displacements[column].evaluate(value))
    }

    /// Returns the total weight at `coefficients` relative to the nominal total.
    pub fn compute_relative_yield(&self, coefficients: &[Coefficient]) -> f64 {
        let changes = self.select_same_events(coefficients).map(|(sample, coefficient)| {
            coefficient.displacement * (sample.total_weight() / self.nominal.total_weight() - 1.0)
        });
        1.0 + changes.sum::<f64>()
    }

    /// Applies the variations of the same events to the nominal rows, and then `target`.
    fn morph_same_events(
        &self,
        coefficients: &[Coefficient],
        target: &[Displacement],
    ) -> Result<Data> {
        let mut values = self.nominal.values().to_vec();
        let mut displacements = vec![0.0; values.len()];
        let mut weights = Vec::from_fn(self.nominal.rows(), |row| self.nominal.weight(row));
        let column_count = self.nominal.columns();
        for (index, (sample, coefficient)) in self.select_same_events(coefficients).enumerate() {
            for (row, weight) in weights.iter_mut().enumerate() {
                *weight +=
                    coefficient.displacement * (sample.weight(row) - self.nominal.weight(row));
                for (column, (&from, &to)) in
                    self.nominal.row(row).iter().zip(sample.row(row)).enumerate()
                {
                    let support = &self.supports[column];
                    if !support.is_atom(from) && !support.is_atom(to) {
                        displacements[row * column_count + column] +=
                            coefficient.displacement * (to - from);
                    } else if from != to
                        && compute_key(!(index as u64), self.nominal_event_ids[row])
                            < coefficient.fraction
                    {
                        values[row * column_count + column] = to;
                    }
                }
            }
        }
        self.move_values(&mut values, &self.nominal_event_ids, |index, column, value| {
            displacements[index] + target[column].evaluate(value + displacements[index])
        });
        let morphed = replace_all_values(self.nominal, values)?;
        if weights.iter().all(|&weight| weight == 1.0) {
            Ok(morphed)
        } else {
            morphed.with_weights(weights)
        }
    }

    /// Returns the fraction of each variation's own rows in the mixture. Samples without a residual
    /// are mixed in only as far as no weight becomes negative, which would cost power, and no event
    /// enters twice.
    fn compute_mixing_fractions(&self, coefficients: &[Coefficient]) -> Vec<f64> {
        let mut required = vec![0.0; coefficients.len()];
        let mut optional = required.clone();
        let mut is_group_used = vec![false; coefficients.len()];
        for (index, (variation, coefficient)) in
            self.variations.iter().zip(coefficients).enumerate()
        {
            if let &Variation::Independent { has_residual, group, .. } = variation
                && coefficient.fraction > 0.0
            {
                if has_residual {
                    required[index] = coefficient.fraction;
                } else if !is_group_used[group] && !self.has_same_event_variation() {
                    optional[index] = coefficient.fraction;
                }
                is_group_used[group] = true;
            }
        }
        let capacity = 1.0 - required.iter().sum::<f64>();
        let scale = (capacity / optional.iter().sum::<f64>().max(1e-9)).clamp(0.0, 1.0);
        required
            .iter()
            .zip(optional)
            .map(|(required, optional)| required + scale * optional)
            .collect()
    }

    fn has_same_event_variation(&self) -> bool {
        self.variations.iter().any(|variation| matches!(variation, Variation::SameEvents(_)))
    }

    fn select_same_events(
        &self,
        coefficients: &[Coefficient],
    ) -> impl Iterator<Item = (&Data, Coefficient)> {
        self.variations.iter().zip(coefficients).filter_map(|(variation, &coefficient)| {
            match variation {
                Variation::SameEvents(sample) => Some((*sample, coefficient)),
                Variation::Independent { .. } => None,
            }
        })
    }

    fn fit_displacements(&self, samples: [&Data; 2]) -> Vec<Displacement> {
        Vec::from_fn(self.supports.len(), |column| {
            Displacement::fit(samples, column, &self.supports[column])
        })
    }

    /// Moves the nominal rows by the displacement of each column.
    fn move_nominal_rows(&self, displacements: &[Displacement]) -> Result<Data> {
        let mut values = self.nominal.values().to_vec();
        self.move_values(&mut values, &self.nominal_event_ids, |_, column, value| {
            displacements[column].evaluate(value)
        });
        replace_all_values(self.nominal, values)
    }

    /// Moves each value of `data` by `compute_displacement(column, value)`.
    fn move_rows(
        &self,
        data: &Data,
        compute_displacement: impl Fn(usize, f64) -> f64,
    ) -> Result<Data> {
        let mut values = data.values().to_vec();
        let event_ids = if self.supports.iter().any(Support::is_rounded) {
            DistinctRows::new(data)?.indices
        } else {
            Vec::from_iter(0..data.rows())
        };
        self.move_values(&mut values, &event_ids, |_, column, value| {
            compute_displacement(column, value)
        });
        replace_all_values(data, values)
    }

    /// Moves each of the row-major `values` by `compute_displacement(index, column, value)`.
    fn move_values(
        &self,
        values: &mut [f64],
        event_ids: &[usize],
        compute_displacement: impl Fn(usize, usize, f64) -> f64,
    ) {
        let column_count = self.supports.len();
        let supports = self.supports.iter().enumerate().cycle();
        for ((index, value), (column, support)) in values.iter_mut().enumerate().zip(supports) {
            *value = support.displace_value(
                *value,
                compute_displacement(index, column, *value),
                compute_key(0, event_ids[index / column_count] * column_count + column),
            );
        }
    }
}

/// Stacks samples, each scaled to its fraction of `total_weight`.
fn mix_samples(components: &[(Data, f64)], total_weight: f64) -> Result<Data> {
    let mut values = Vec::new();
    let mut weights = Vec::new();
    for (sample, fraction) in components {
        let scale = fraction * total_weight / sample.total_weight();
        values.extend_from_slice(sample.values());
        weights.extend((0..sample.rows()).map(|row| scale * sample.weight(row)));
    }
    let first = &components[0].0;
    let mixture =
        Data::from_row_major(weights.len(), first.columns(), values)?.with_weights(weights)?;
    first.column_names().into_iter().try_fold(mixture, Data::with_column_names)
}

/// Returns whether row i of `sample` is a variation of row i of `nominal`, for every i.
fn has_same_events(nominal: &Data, sample: &Data) -> Result<bool> {
    if nominal.rows() != sample.rows() {
        return Ok(false);
    }
    let centre = nominal.rows() as f64 / 2.0;
    let compute_ranks = |data: &Data, column: usize| -> Result<DVector<f64>> {
        let ranks = compute_weighted_midranks(&data.column(column)?, |_| 1.0);
        Ok(DVector::from_vec(ranks).add_scalar(-centre))
    };
    let compute_margin = |[first, second]: &[DVector<f64>; 2]| {
        first.dot(second) - MIN_PAIRED_CORRELATION * first.norm() * second.norm()
    };
    // Independent samples that are stacked by class agree in their ranks, but not from row to row.
    let mut has_equal_steps = false;
    for column in 0..nominal.columns() {
        let ranks = [compute_ranks(nominal, column)?, compute_ranks(sample, column)?];
        if compute_margin(&ranks) < 0.0 {
            return Ok(false);
        }
        let step_count = nominal.rows() - 1;
        let steps = ranks.map(|ranks| ranks.rows(1, step_count) - ranks.rows(0, step_count));
        has_equal_steps |= compute_margin(&steps) > 0.0;
    }
    Ok(has_equal_steps)
}

/// Returns whether any low-order moment differs significantly between two independent samples.
fn are_different(first: &Data, second: &Data) -> bool {
    let features = MomentFeatures::new(second);
    let differences = features.compute_means(first) - features.compute_means(second);
    let variance = first.effective_rows().recip() + second.effective_rows().recip();
    let threshold = 2.0 * (features.count_features() as f64).ln() + 4.0;
    differences.iter().any(|difference| difference * difference > threshold * variance)
}

#[cfg(test)]
mod tests {
    use sigtest_scenarios::distributions::sample_normal;

    use super::*;

    const FULL_VARIATION: [Coefficient; 1] = [Coefficient { displacement: 1.0, fraction: 1.0 }];

    #[test]
    fn independent_samples_stacked_by_class_are_not_the_same_events() -> Result<()> {
        let sample = |seed, shift: f64| {
            sample_normal(400, 2, seed, |index, row| {
                row.iter_mut().for_each(|value| *value += shift + 20.0 * f64::from(index < 200));
            })
        };
        assert!(has_same_events(&sample(0, 0.0), &sample(0, 0.5))?);
        assert!(!has_same_events(&sample(0, 0.0), &sample(1, 0.5))?);
        Ok(())
    }

    #[test]
    fn rounded_values_leave_the_nominal_range() -> Result<()> {
        let [nominal, up] =
            [0, 5].map(|shift| Data::from_rows((0..400).map(|row| [f64::from(row % 20 + shift)])));
        let (nominal, variations) = (nominal?, [up?]);
        let morphed = Morph::new(&nominal, &variations)?.build_sample(&FULL_VARIATION)?;
        assert_eq!(morphed.values(), variations[0].values());
        Ok(())
    }

    #[test]
    fn copied_rows_remain_copies() -> Result<()> {
        let [nominal, up] = [0.0, 0.25].map(|shift| {
            let data = sample_normal(300, 2, 0, |_, row| row[0] = (3.0 * row[0]).round() + shift);
            data.stack(&data)
        });
        let (nominal, variations) = (nominal?, [up?]);
        let morphed = Morph::new(&nominal, &variations)?.build_sample(&FULL_VARIATION)?;
        let (first, second) = morphed.values().split_at(600);
        assert_eq!(first, second);
        assert_ne!(morphed.values(), nominal.values());
        Ok(())
    }
}
