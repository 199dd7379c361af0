//! The steps of a search: prepare the samples, fit the backgrounds, calibrate, and score the rows.

use sigtest_core::{Calibrated, Data, Draws, Error, MonteCarlo, Resampling, Result, check};
use sigtest_numerics::stats::argmax;

use super::background::Hypothesis;
use super::background::count::{COUNT_MEMBER_NAME, COUNT_Z_OFFSET, CountTest};
use super::background::summary::BackgroundSummary;
use super::calibration::calibrate_by_permutation;
use super::cross_fit::CrossFit;
use super::model::ScoringPipeline;
use super::preparation::Preparation;
use super::preparation::copies::DistinctRows;
use super::sample::pooled::PooledSample;
use super::statistic::MemberStatistic;
use super::streams::{CALIBRATION_STREAM, MEMBER_STREAM, ROW_ORDER_STREAM};
use super::{MIN_ROW_COUNT, Member, MemberStanding, Search, SearchTest};
use crate::Scores;
use crate::samples::{has_unequal_weights, validate_weighted_pair};
use crate::weighted::MIN_EFFECTIVE_SIZE;

/// The result of a search, with what is needed to retrain the member that scored the rows.
pub struct SearchRun {
    /// The result.
    pub test: SearchTest,
    /// The member that produced its scores.
    pub member: Member,
    /// The prepared and fitted background with the largest p-value.
    pub background: Data,
    /// The prepared experimental sample, with the columns of `background`.
    pub experimental: Data,
}

impl SearchRun {
    /// Runs `search`.
    ///
    /// # Errors
    /// As [`Search::test`].
    pub fn new(search: &Search, background: &Data, experimental: &Data) -> Result<Self> {
        let problem = search.prepare_problem(background, experimental)?;
        let mut p_values = Vec::new();
        let mut selected: Option<Self> = None;
        for hypothesis in &problem.hypotheses {
            let run = search.test_hypothesis(&problem, hypothesis)?;
            if hypothesis.variation_fractions.is_empty() {
                p_values.push(run.test.p_value());
            }
            if selected.as_ref().is_none_or(|selected| run.test.p_value() > selected.test.p_value())
            {
                selected = Some(run);
            }
        }
        let mut run = selected.expect("the nominal background is always a hypothesis");
        run.test.p_values = p_values;
        Ok(run)
    }

    /// Returns the background and the experimental sample as they were tested, with copies merged.
    ///
    /// # Errors
    /// If the merged weights are invalid.
    pub fn merge_copied_rows(&self) -> Result<[Data; 2]> {
        Ok([DistinctRows::new(&self.background)?.data, DistinctRows::new(&self.experimental)?.data])
    }

    /// Returns the normal scores of rows of the prepared samples.
    ///
    /// # Errors
    /// If `rows` has other columns.
    pub fn compute_normal_scores(&self, rows: &Data) -> Result<Data> {
        self.test.pipeline.normal_scores.transform_all_columns(rows)
    }
}

/// Everything about a search that precedes its null draws.
pub(super) struct Problem {
    pub preparation: Preparation,
    /// The first is the nominal background, with any nuisance parameters fitted.
    pub hypotheses: Vec<Hypothesis>,
    pub experimental: Data,
    /// The prepared background before any fit.
    pub nominal: Data,
    /// The prepared variations, and then the down and the up sample of each nuisance parameter.
    pub varied_samples: Vec<Data>,
    total_weights: Option<[f64; 2]>,
}

impl Problem {
    /// Returns `signal` with the columns and the transformation of the prepared samples.
    pub fn prepare_signal(&self, signal: &Data) -> Result<Data> {
        let names = self.nominal.column_names().or(self.experimental.column_names());
        let aligned = self.preparation.align_columns(signal, self.nominal.columns(), names)?;
        self.preparation.transform_rows(&aligned)
    }
}

impl Search {
    pub(super) fn prepare_problem(
        &self,
        background: &Data,
        experimental: &Data,
    ) -> Result<Problem> {
        self.model.validate_settings()?;
        self.validate_settings(background, experimental)?;
        let (preparation, [background, experimental]) =
            Preparation::fit(background, experimental, self.model.conditioning_column.as_ref())?;
        let names = background.column_names().or(experimental.column_names());
        let prepare_variation = |sample: &Data| {
            let sample = preparation.align_columns(sample, background.columns(), names)?;
            check::rows("it", MIN_ROW_COUNT, sample.effective_rows().round() as usize)?;
            preparation.transform_background(&sample, &experimental)
        };
        let nominal = preparation.transform_background(&background, &experimental)?;
        let samples = self.model.list_samples().map(|(name, sample)| {
            prepare_variation(sample)
                .map_err(|source| Error::Variation { name, source: source.into() })
        });
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let total_weights = background
            .weights()
            .or(experimental.weights())
            .map(|_| [background.total_weight(), experimental.total_weight()]);
        let experimental = preparation.transform_rows(&experimental)?;
        let hypotheses =
            self.model.build_hypotheses(&nominal, &samples, &experimental, &self.monitor)?;
        Ok(Problem {
            preparation,
            hypotheses,
            experimental,
            nominal,
            varied_samples: samples,
            total_weights,
        })
    }

    /// Tests against one background, and scores the rows with the selected member.
    fn test_hypothesis(&self, problem: &Problem, hypothesis: &Hypothesis) -> Result<SearchRun> {
        let background = &hypothesis.background;
        let (experimental, sizes) =
            validate_weighted_pair(background, &problem.experimental, MIN_ROW_COUNT)?;
        let draws = self.validate_settings(background, &experimental)?;
        let distinct = [DistinctRows::new(background)?, DistinctRows::new(&experimental)?];
        let count_test = hypothesis.expected_count.map(|expected| {
            CountTest::new(&distinct[1].data, expected.count, expected.relative_uncertainty)
        });
        let sample = self.pool_samples(&distinct[0].data, &distinct[1].data)?;
        let statistics = self.build_statistics(&sample)?;
        let calibrated = self.calibrate_statistics(&sample, &statistics, count_test, draws)?;
        let ScoringMember { index, fit } =
            self.select_scoring_member(&sample, &statistics, &calibrated)?;

        let [background_scores, experimental_scores] =
            [(&distinct[0], 0), (&distinct[1], sample.background_row_count)].map(
                |(rows, offset)| {
                    rows.indices.iter().map(|index| fit.scores[offset + index]).collect::<Vec<_>>()
                },
            );
        let mut scores = Scores::new(&background_scores, &experimental_scores)?
            .with_weights_from(background)?
            .with_experimental_weights_from(&experimental);
        scores.cross_fitted = true;
        let names = self.members.iter().map(Member::name).chain([COUNT_MEMBER_NAME.into()]);
        let test = SearchTest {
            evidence: calibrated.evidence,
            members: names
                .zip(calibrated.members)
                .map(|(name, standing)| MemberStanding { name, standing })
                .collect(),
            best_index: if calibrated.best == self.members.len() { calibrated.best } else { index },
            scores,
            preparation: problem.preparation.clone(),
            pipeline: ScoringPipeline {
                normal_scores: sample.normal_scores.clone(),
                model: fit.model,
            },
            sizes,
            p_values: Vec::new(),
            background: Some(BackgroundSummary {
                nuisances: hypothesis.nuisances.clone(),
                variation_fractions: hypothesis.variation_fractions.clone(),
                count_test,
                total_weights: problem.total_weights,
            }),
        };
        Ok(SearchRun {
            test,
            member: self.members[index].clone(),
            background: background.clone(),
            experimental,
        })
    }

    /// Validates the settings and the sample sizes, and returns the stopping rule.
    pub(super) fn validate_settings(
        &self,
        background: &Data,
        experimental: &Data,
    ) -> Result<Draws> {
        let draws = super::get_stopping_rule(self, background.rows() + experimental.rows());
        draws.check()?;
        if has_unequal_weights(background.weights()) || has_unequal_weights(experimental.weights())
        {
            let what = "each sample of a weighted `Search` (in effective rows)";
            let min_row_count =
                experimental.effective_rows().min(background.effective_rows()).round() as usize;
            check::rows(what, MIN_EFFECTIVE_SIZE, min_row_count)?;
        }
        check::count("length of `Search::members`", self.members.len(), 100)?;
        let table_size = self.members.len() as f64 * draws.budget() as f64;
        let remedy = "pass fewer `members`, or lower `budget` or `simulations`";
        check::size("members × permutations", table_size, 2.5e8, remedy)?;
        let what = "the number of columns of `background`";
        check::size(what, background.columns() as f64, 20_000.0, "select fewer columns")?;
        Ok(draws)
    }

    pub(super) fn pool_samples(
        &self,
        background: &Data,
        experimental: &Data,
    ) -> Result<PooledSample> {
        PooledSample::new(background, experimental, self.seed.child(ROW_ORDER_STREAM))
    }

    pub(super) fn build_statistics<'a>(
        &'a self,
        sample: &'a PooledSample,
    ) -> Result<Vec<Box<dyn MemberStatistic + 'a>>> {
        let build_statistic = |member: &'a Member| {
            self.monitor.check()?;
            member.build_statistic(sample, self.seed.child(MEMBER_STREAM))
        };
        self.members.iter().map(build_statistic).collect()
    }

    /// Computes the joint null distribution of `statistics`, and the p-values.
    pub(super) fn calibrate_statistics(
        &self,
        sample: &PooledSample,
        statistics: &[Box<dyn MemberStatistic + '_>],
        count_test: Option<CountTest>,
        draws: Draws,
    ) -> Result<Calibrated> {
        let resampling = match sample.weighted_null {
            Some(_) => Resampling::WeightedPermutation,
            None => Resampling::Permutation,
        };
        let seed = self.seed.child(CALIBRATION_STREAM);
        let monte_carlo = MonteCarlo { resampling, draws, seed, monitor: &self.monitor };
        let member_offsets =
            self.members.iter().map(|member| member.get_z_offset(sample.column_count));
        let z_offsets: Vec<f64> =
            member_offsets.chain(count_test.map(|_| COUNT_Z_OFFSET)).collect();
        calibrate_by_permutation(sample, statistics, count_test, &z_offsets, monte_carlo)
    }

    /// Selects the member with the most evidence. A strong signal gives several members the minimum
    /// attainable p-value; such ties are broken by the weighted cross-validated correlation.
    fn select_scoring_member(
        &self,
        sample: &PooledSample,
        statistics: &[Box<dyn MemberStatistic + '_>],
        calibrated: &Calibrated,
    ) -> Result<ScoringMember> {
        let fit_member = |index: usize| -> Result<ScoringMember> {
            self.monitor.check()?;
            Ok(ScoringMember { index, fit: CrossFit::new(sample, &*statistics[index])? })
        };
        let compute_criterion = |member: &ScoringMember| {
            member.fit.scaled_correlation * self.members[member.index].get_selection_weight()
        };
        // The count scores no rows.
        let standings = &calibrated.members[..self.members.len()];
        let best_index = if calibrated.best < standings.len() {
            calibrated.best
        } else {
            argmax(&standings.iter().map(|standing| -standing.p_value).collect::<Vec<_>>())
        };
        let mut selected = fit_member(best_index)?;
        if calibrated.evidence.at_floor() {
            let best_p_value = standings[best_index].p_value;
            for (index, standing) in standings.iter().enumerate() {
                if index != best_index && standing.p_value <= best_p_value {
                    let candidate = fit_member(index)?;
                    if compute_criterion(&candidate) > compute_criterion(&selected) {
                        selected = candidate;
                    }
                }
            }
        }
        Ok(selected)
    }
}

/// A member's index in `Search::members`, with its cross-fitted scores and its model.
struct ScoringMember {
    index: usize,
    fit: CrossFit,
}
