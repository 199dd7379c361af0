//! Level, power and stability of H-RIFT.

use relfit::{Hierarchical, Result};
use sigtest_scenarios::assertions::{assert_level, estimate_event_rate};
use sigtest_scenarios::distributions::{GaussianPair, sample_tetrahedron, sample_varied_gaussian};

#[test]
fn root_holds_level() {
    assert_level("H-RIFT", 300, |seed| {
        let clustering = Hierarchical::new().seed(seed).fit(&sample_varied_gaussian(seed))?;
        Ok(clustering.tree().root().evidence.as_ref().map_or(1.0, |evidence| evidence.p_value()))
    });
}

#[test]
fn tetrahedron_has_four_clusters() {
    let rate = estimate_event_rate(20, |seed| {
        Ok(Hierarchical::new().seed(seed).fit(&sample_tetrahedron(50, 3, 5.0, seed))?.count() == 4)
    });
    assert!(rate.event_count >= 15, "{rate}");
}

#[test]
fn published_form_has_thresholds_by_depth() -> Result<()> {
    let x = GaussianPair::new(200, 2, 12.0).sample(1);
    let clustering = Hierarchical::new().truncated().fit(&x)?;
    let thresholds = clustering.tree().nodes().iter().take(2).map(|node| node.threshold);
    assert_eq!(Vec::from_iter(thresholds), [0.05 / 2.0, 0.05 / 8.0]);
    Ok(())
}

#[test]
fn separated_clusters_are_stable() -> Result<()> {
    let x = GaussianPair::new(200, 2, 12.0).sample(1);
    let clustering = Hierarchical::new().estimate_stability(5).fit(&x)?;
    assert_eq!(clustering.count(), 2);
    for summary in clustering.get_summaries() {
        assert!(summary.stability.is_some_and(|stability| stability > 0.85), "{summary:?}");
    }
    Ok(())
}
