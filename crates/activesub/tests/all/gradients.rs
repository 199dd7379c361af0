//! Gradient estimates of known functions.

use activesub::{Result, Smoother};
use sigtest_numerics::linalg::compute_dot_product;
use sigtest_scenarios::assertions::assert_close;
use sigtest_scenarios::distributions::Gaussian;

#[test]
fn linear_score_has_exact_gradients_on_identity_and_logit_scales() -> Result<()> {
    let (data, slopes) = (Gaussian::MixedUnits.sample(500, 4, 0), [1e-6, -2.0, 0.0, 0.5]);
    let scores: Vec<f64> = data.iter_rows().map(|row| compute_dot_product(row, &slopes)).collect();
    let probabilities: Vec<f64> = scores.iter().map(|score| 1.0 / (1.0 + (-score).exp())).collect();
    for gradients in [
        Smoother::new().gradients(&data, &scores)?,
        Smoother::new().logit().gradients(&data, &probabilities)?,
    ] {
        assert_close(gradients.values().values(), &slopes.repeat(500), 1e-8);
    }
    Ok(())
}
