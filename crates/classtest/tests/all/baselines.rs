//! Level and power of the baseline two-sample tests.

use classtest::{FixedBackground, Neighbours};
use sigtest_scenarios::two_sample::NullScenario;

use crate::common::{UNWEIGHTED, assert_level_and_power};

#[test]
fn baselines_hold_level_and_have_power() {
    assert_level_and_power("neighbours", 500, UNWEIGHTED, |background, experimental, seed| {
        Ok(Neighbours::new().seed(seed).test(background, experimental)?.p_value())
    });
    assert_level_and_power(
        "fixed background",
        140,
        &NullScenario::ALL,
        |background, experimental, seed| {
            Ok(FixedBackground::new()
                .background_components(2)
                .seed(seed)
                .test(background, experimental)?
                .p_value())
        },
    );
}
