//! Hierarchical splitting and merging.

use gmm::KMeans;
use sigclust::Result;
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::{GaussianPair, sample_normal, sample_tetrahedron};

#[test]
fn labels_independent_of_clusters_are_merged() -> Result<()> {
    let alternating: Vec<usize> = (0..200).map(|row| row % 2).collect();
    assert_eq!(
        sigclust::Hierarchical::new()
            .merge(&GaussianPair::new(200, 2, 9.0).sample(0), &alternating)?
            .count(),
        1
    );
    Ok(())
}

#[test]
fn split_through_middle_cluster_is_merged_in_labels() {
    let expected: Vec<usize> = (0..300).map(|row| row % 3).collect();
    let success_rate = estimate_event_rate(30, |seed| {
        let clustering = sigclust::Hierarchical::new().seed(seed).fit(&sample_normal(
            300,
            2,
            seed,
            |index, row| row[0] += 7.0 * (index % 3) as f64,
        ))?;
        Ok(clustering.count() == 3
            && compute_adjusted_rand_index(clustering.labels(), &expected) > 0.95)
    });
    assert!(success_rate.get_fraction() > 0.7, "{success_rate}");
}

#[test]
fn redundant_k_means_clusters_are_merged() {
    let expected: Vec<usize> = (0..200).map(|row| row / 50).collect();
    let success_rate = estimate_event_rate(30, |seed| {
        let data = sample_tetrahedron(50, 3, 8.0, seed);
        let merged = sigclust::Hierarchical::new()
            .seed(seed)
            .merge(&data, KMeans::new(9).fit(&data)?.labels())?;
        Ok(merged.count() == 4 && compute_adjusted_rand_index(merged.labels(), &expected) > 0.95)
    });
    assert!(success_rate.get_fraction() > 0.7, "{success_rate}");
}
