//! The traits through which the tests train and evaluate any classifier.

mod forest;
#[cfg(feature = "smartcore")]
pub mod smartcore;

use std::fmt::Debug;

use sigtest_core::{Data, Result, Seed, check};

/// Takes one label for each row of a fixed data set, and a seed. Returns one out-of-sample score for
/// each row: the score of a row must not depend on its label.
pub type Relabel<'a> = Box<dyn Fn(&[bool], u64) -> Result<Vec<f64>> + Sync + 'a>;

/// A binary classifier that can be trained on two samples.
///
/// ```
/// use classtest::{Classifier, Data, Result, Scorer, SemiSupervised};
///
/// /// Ignores the training data and scores a row by its first column.
/// #[derive(Debug)]
/// struct FirstColumn;
///
/// impl Classifier for FirstColumn {
///     fn train(&self, _: &Data, _: &Data, _seed: u64) -> Result<Box<dyn Scorer>> {
///         Ok(Box::new(|data: &Data| data.column(0)))
///     }
/// }
///
/// let low = Data::from_rows((0..40).map(|index| [f64::from(index)]))?;
/// let high = Data::from_rows((40..80).map(|index| [f64::from(index)]))?;
/// assert_eq!(SemiSupervised::new().classifier(FirstColumn).test(&low, &high)?.statistic(), 1.0);
/// # Ok::<(), classtest::Error>(())
/// ```
pub trait Classifier: Debug + Send + Sync {
    /// Trains a model with `background` as the negative class and `target` as the positive class.
    /// Either may have weights, all positive, which the model must use or reject with an error.
    ///
    /// # Errors
    /// If training fails. Wrap a custom error in [`Error::Model`](crate::Error::Model).
    #[doc(alias = "fit")]
    fn train(&self, background: &Data, target: &Data, seed: u64) -> Result<Box<dyn Scorer>>;

    /// Prepares to retrain on `pooled` for many label vectors. The default is stratified two-fold
    /// cross-fitting; a forest uses its out-of-bag scores.
    ///
    /// # Errors
    /// If the preparation fails.
    #[doc(alias = "cross_val_predict")]
    fn relabel<'a>(&'a self, pooled: &'a Data) -> Result<Relabel<'a>> {
        Ok(Box::new(move |labels, seed| {
            let [first, second] = split_stratified(labels, Seed::new(seed));
            let mut scores = vec![0.0; labels.len()];
            for (training, held_out) in [(&first, &second), (&second, &first)] {
                let background = pooled.select_rows(&training[0])?;
                let target = pooled.select_rows(&training[1])?;
                let scorer = self.train(&background, &target, seed)?;
                let row_indices = held_out.concat();
                let fold_scores =
                    compute_validated_scores(&*scorer, &pooled.select_rows(&row_indices)?)?;
                for (row, score) in row_indices.into_iter().zip(fold_scores) {
                    scores[row] = score;
                }
            }
            Ok(scores)
        }))
    }
}

/// The row indices of one fold: those of the negative class, then those of the positive class.
type Fold = [Vec<usize>; 2];

/// Splits the rows of each class evenly between two random folds.
fn split_stratified(labels: &[bool], seed: Seed) -> [Fold; 2] {
    let mut folds: [Fold; 2] = Default::default();
    for row in seed.permutation(labels.len()) {
        let class = usize::from(labels[row]);
        let smaller_fold = usize::from(folds[0][class].len() > folds[1][class].len());
        folds[smaller_fold][class].push(row);
    }
    folds
}

/// A trained [`Classifier`]. Closures from `&Data` to `Result<Vec<f64>>` implement it.
pub trait Scorer: Send + Sync {
    /// Returns one score for each row of `data`, higher for the positive class. Every statistic
    /// except the AUC requires the score to be a probability.
    ///
    /// # Errors
    /// If the rows cannot be scored.
    #[doc(alias = "predict_proba", alias = "decision_function")]
    fn score(&self, data: &Data) -> Result<Vec<f64>>;
}

impl<F: Fn(&Data) -> Result<Vec<f64>> + Send + Sync> Scorer for F {
    fn score(&self, data: &Data) -> Result<Vec<f64>> {
        self(data)
    }
}

/// Scores `data` and validates the output, since `scorer` may be user-defined.
pub(crate) fn compute_validated_scores(scorer: &dyn Scorer, data: &Data) -> Result<Vec<f64>> {
    let scores = scorer.score(data)?;
    check::length("the scores from `Scorer::score` (one for each row)", data.rows(), scores.len())?;
    check::finite("scores from `Scorer::score`", &scores)?;
    Ok(scores)
}
