//! Null scenarios and assertions shared by the modules.

use classtest::{Data, Result};
use sigtest_scenarios::assertions::{assert_level, assert_power};
use sigtest_scenarios::two_sample::{NullScenario, create_shift_scenario};

pub const UNWEIGHTED: &[NullScenario] = NullScenario::ALL.split_at(5).0;
pub const WEIGHTED: &[NullScenario] = NullScenario::ALL.split_at(5).1;

/// Checks a test's level on `nulls` in turn, and its power against a shift.
#[track_caller]
pub fn assert_level_and_power(
    description: &str,
    run_count: usize,
    nulls: &[NullScenario],
    p_value: impl Fn(&Data, &Data, u64) -> Result<f64> + Sync + Send,
) {
    let test_samples = |samples: Result<[Data; 2]>, seed| {
        samples.and_then(|[background, experimental]| p_value(&background, &experimental, seed))
    };
    assert_level(description, run_count, |seed| {
        test_samples(nulls[seed as usize % nulls.len()].sample_pair(seed), seed)
    });
    assert_power(description, |seed| {
        test_samples(create_shift_scenario().sample_pair(0.4, seed), seed)
    });
}
