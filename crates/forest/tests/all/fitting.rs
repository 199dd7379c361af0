//! Predictions of fitted forests.

use sigtest_forest::{Data, Forest, Result};
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::distributions::{Gaussian, sample_normal};

#[test]
fn forest_resolves_small_sample_in_tail_of_large_sample() -> Result<()> {
    let signal = sample_normal(200, 1, 1, |_, row| row[0] = 4.5 + 0.2 * row[0]);
    let forest = Forest::new()
        .trees(10)
        .min_leaf(20)
        .fit(&Gaussian::Spherical.sample(50_000, 1, 0), &signal)?;
    let scores = forest.predict(&Data::from_rows([[2.8], [4.5]])?)?;
    assert!(scores[0] < 0.1 && scores[1] > 0.9, "{scores:?}");
    Ok(())
}

#[test]
fn forest_respects_weights_and_min_leaf() -> Result<()> {
    let line = Data::from_rows((0..400).map(|index| [f64::from(index)]))?;
    let weighted = line
        .clone()
        .with_weights((0..400).map(|index| if index < 200 { 1.0 } else { 9.0 }).collect())?;
    let scores = Forest::new().min_leaf(40).fit(&weighted, &line)?.predict(&line)?;
    assert_close(&[scores[50], scores[350]], &[1.0 / 1.2, 1.0 / 2.8], 0.05);
    let one_tree = Forest::new().trees(1).min_leaf(40).fit(
        &line,
        &Data::from_rows((0..400).map(|index| [f64::from(index * index % 401) + 0.5]))?,
    )?;
    assert!(
        one_tree.predict(&line)?.chunk_by(|left, success_rate| left == success_rate).count()
            <= 800 * 7 / 10 / 40
    );
    Ok(())
}
