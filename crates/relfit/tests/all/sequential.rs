//! Cluster counts of S-RIFT.

use relfit::Sequential;
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::sample_correlated_pair;

#[test]
fn within_cluster_correlation_changes_neither_count_nor_labels() {
    let expected: Vec<usize> = (0..400).map(|row| row % 2).collect();
    let success_rate = estimate_event_rate(20, |seed| {
        let actual =
            Sequential::new().seed(seed).fit(&sample_correlated_pair(400, 20, 0.2, seed))?;
        Ok(actual.count() == 2 && compute_adjusted_rand_index(actual.labels(), &expected) > 0.9)
    });
    assert!(success_rate.event_count >= 16, "{success_rate}");
}
