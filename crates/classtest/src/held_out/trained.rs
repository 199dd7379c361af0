//! A held-out test's result together with its trained classifier.

use std::fmt;

use sigtest_core::{Data, Result};

use super::HeldOutTest;
use crate::Scorer;
use crate::classifier::compute_validated_scores;
use crate::samples::align_to_pair;

/// The output of [`SemiSupervised::train_and_test`](crate::SemiSupervised::train_and_test) and
/// [`Supervised::train_and_test`](crate::Supervised::train_and_test).
#[non_exhaustive]
pub struct TrainedTest {
    /// The result that `test` returns for the same settings. Unlike the scorer, it can be stored.
    pub result: HeldOutTest,
    /// The trained classifier. It matches the columns of new rows to those of the samples, by name
    /// if both have names.
    pub scorer: Box<dyn Scorer>,
}

impl TrainedTest {
    /// Wraps `scorer`, so that a user-defined model receives the columns that it was trained on.
    pub(super) fn new(
        result: HeldOutTest,
        scorer: Box<dyn Scorer>,
        background: &Data,
        experimental: &Data,
    ) -> Result<Self> {
        // The weights are dropped first, since that of row 0 may be <= 0.
        let background_schema = background.clone().without_weights().select_rows(&[0])?;
        let experimental_schema = experimental.select_rows(&[0])?;
        let scorer = Box::new(move |data: &Data| {
            compute_validated_scores(
                &*scorer,
                &align_to_pair(data, &background_schema, &experimental_schema)?,
            )
        });
        Ok(Self { result, scorer })
    }
}

impl fmt::Debug for TrainedTest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TrainedTest").field("result", &self.result).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Classifier, Method, Mixture, Sample, SemiSupervised, Supervised};

    fn sample_gaussian(mean: f64, seed: u64) -> Result<Data> {
        Mixture::spherical(&[1.0], &[[mean, 0.0]], 1.0)?
            .sample(200, seed)?
            .with_column_names(["a", "b"])
    }

    #[test]
    fn scorer_reproduces_held_out_scores() -> Result<()> {
        let background = sample_gaussian(0.0, 1)?;
        let experimental = sample_gaussian(1.0, 2)?;
        let signal = sample_gaussian(2.0, 3)?;
        for trained in [
            SemiSupervised::new().simulations(19).train_and_test(&background, &experimental)?,
            Supervised::new().simulations(19).train_and_test(
                &background,
                &signal,
                &experimental,
            )?,
        ] {
            let scores = trained.scorer.score(&experimental)?;
            for event in trained.result.scores().events() {
                assert!(event.sample == Sample::Background || event.score == scores[event.row]);
            }
        }
        Ok(())
    }

    #[derive(Debug)]
    struct FirstColumn;

    impl Classifier for FirstColumn {
        fn train(&self, _: &Data, _: &Data, _seed: u64) -> Result<Box<dyn Scorer>> {
            Ok(Box::new(|data: &Data| data.column(0)))
        }
    }

    #[test]
    fn scorer_aligns_columns_for_every_method() -> Result<()> {
        let background = sample_gaussian(0.0, 1)?;
        let experimental = sample_gaussian(0.2, 2)?.select_columns(["b", "a"])?;
        for method in [Method::Permutation, Method::Retraining] {
            let test = SemiSupervised::new().classifier(FirstColumn).method(method).simulations(19);
            let TrainedTest { result, scorer } = test.train_and_test(&background, &experimental)?;
            assert_eq!(*result, *test.test(&background, &experimental)?);
            assert_eq!(scorer.score(&experimental)?, experimental.column("a")?);
            assert!(scorer.score(&experimental.select_columns(["a"])?).is_err());
        }
        Ok(())
    }
}
