//! The result of a search.

use sigtest_core::internal::{DEFAULT_ALPHA, build_test_report, describe_constant_columns};
use sigtest_core::report::{Plot, Report, Table, number};
use sigtest_core::{Data, Evidence, Result, Standing, impl_test_result};

use super::background::count::CountTest;
use super::background::summary::{BackgroundSummary, FittedNuisance};
use super::model::ScoringPipeline;
use super::preparation::Preparation;
use super::sample::normal_scores::NormalScores;
use crate::held_out::result::{DETECTED_MESSAGE, NOT_DETECTED_MESSAGE};
use crate::{Scorer, Scores, Sizes};

/// The result of one member of a search.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct MemberStanding {
    /// The member's name.
    pub name: String,
    /// Its statistic, and its unadjusted and adjusted p-values.
    pub standing: Standing,
}

/// The result of a [`Search`](crate::Search). Its p-value is in the [`Evidence`] that it
/// dereferences to, whose statistic is the members' combined statistic.
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(
        into = "super::format_v1::SearchTestRecord",
        try_from = "super::format_v1::SearchTestRecord"
    )
)]
pub struct SearchTest {
    pub(super) evidence: Evidence,
    pub(super) members: Vec<MemberStanding>,
    pub(super) best_index: usize,
    pub(super) scores: Scores,
    pub(super) preparation: Preparation,
    pub(super) pipeline: ScoringPipeline,
    pub(super) sizes: Sizes,
    pub(super) p_values: Vec<f64>,
    /// `None` in results of format 1.
    pub(super) background: Option<BackgroundSummary>,
}

impl SearchTest {
    /// Every member, in the order they were given, and then "count" if the event count was tested.
    pub fn members(&self) -> &[MemberStanding] {
        &self.members
    }

    /// The member with the most evidence; of several at the minimum attainable p-value, the one whose
    /// cross-validated scores predict the labels best.
    pub fn best(&self) -> &MemberStanding {
        &self.members[self.best_index]
    }

    /// That member's score for every row of both samples, each from a model that was trained without that
    /// row's label (five folds). They are valid for ranking and for the signal strength, but not for a
    /// further test. The count scores no rows, so if it is the best, they come from the best other member.
    ///
    /// The background's scores are those of the tested background. If that was interpolated between
    /// independent samples, their rows follow the nominal ones.
    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    /// That member's score for new rows, higher for the more signal-like.
    ///
    /// # Errors
    /// If the columns are not those of the samples.
    #[doc(alias("decision_function", "score_samples"))]
    pub fn score(&self, data: &Data) -> Result<Vec<f64>> {
        self.pipeline.score(&self.prepare_rows(data)?)
    }

    /// The members' input for `data`: each value replaced by the normal score of its rank in the
    /// pooled samples.
    ///
    /// # Errors
    /// If the columns are not those of the samples.
    #[doc(alias = "quantile_transform")]
    pub fn normal_scores(&self, data: &Data) -> Result<Data> {
        self.pipeline.normal_scores.transform_all_columns(&self.prepare_rows(data)?)
    }

    /// The sizes of the samples.
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The p-value against the background and then against each variation of it. The rest of this
    /// result refers to the background with the largest p-value, which may lie between them.
    pub fn p_values(&self) -> &[f64] {
        &self.p_values
    }

    /// The fitted nuisance parameters, in the order they were added.
    #[doc(alias = "pulls")]
    pub fn get_nuisances(&self) -> &[FittedNuisance] {
        self.background.as_ref().map_or(&[], |background| &background.nuisances)
    }

    /// The test of the event count; `None` if only the shape was tested.
    pub fn get_count_test(&self) -> Option<CountTest> {
        self.background.as_ref()?.count_test
    }

    /// The conclusion, and each member's p-values.
    pub fn report(&self) -> Report {
        build_search_report(self, DEFAULT_ALPHA)
    }

    /// The null distribution, and the best member's ROC curve and scores.
    pub fn plot(&self) -> Plot {
        self.evidence.plot().beside(self.scores.plot())
    }

    fn prepare_rows(&self, data: &Data) -> Result<Data> {
        let NormalScores { column_names, steps } = &self.pipeline.normal_scores;
        let data = self.preparation.align_columns(data, steps.len(), column_names.as_deref())?;
        self.preparation.transform_rows(&data)
    }
}

impl_test_result!(SearchTest);

/// As [`SearchTest::report`], with the conclusion at the significance level `alpha`.
pub fn build_search_report(test: &SearchTest, alpha: f64) -> Report {
    let format_row = |MemberStanding { name, standing }: &MemberStanding| {
        [name.clone(), number(standing.p_value), number(standing.adjusted_p_value)]
    };
    let p_values: Vec<String> = test.p_values.iter().map(|&p_value| number(p_value)).collect();
    let NormalScores { column_names, steps } = &test.pipeline.normal_scores;
    let is_constant =
        |&column: &usize| steps[column].len() == 1 && !test.preparation.is_excluded(column);
    let constant_columns: Vec<usize> = (0..steps.len()).filter(is_constant).collect();
    let report = (build_test_report(
        &test.evidence,
        "Search",
        alpha,
        DETECTED_MESSAGE,
        NOT_DETECTED_MESSAGE,
    ))
    .say(format!("The most evidence comes from the member \"{}\".", test.best().name))
    .table(
        Table::new(["member", "own p-value", "adjusted p-value"])
            .with_rows(test.members.iter().map(format_row)),
    )
    .say_each((p_values.len() > 1).then(|| {
        format!("This is the largest p-value over the backgrounds: {}.", p_values.join(", "))
    }))
    .say_each(describe_constant_columns(column_names.as_deref(), &constant_columns))
    .say_each(test.preparation.format_notes(column_names.as_deref()))
    .say_each(test.sizes.format_notes());
    test.background.iter().fold(report, |report, background| background.extend_report(report))
}
