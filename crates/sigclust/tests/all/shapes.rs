//! The level and the power of the valley tests, on clouds that are not Gaussian.

use gmm::KMeans;
use sigclust::{Clustering, Data, Hierarchical, PairVerdict, Result};
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::{Gaussian, sample_normal};
use sigtest_scenarios::shapes::{
    ARC, CLUSTERED, GRID, MOONS, OVERLAPPING_PAIR, SINGLE_CLOUDS, UNIFORM, list_batch_types,
    list_batches, sample_batches,
};

fn fit_clusters(data: &Data, seed: u64) -> Result<Clustering> {
    Hierarchical::new().seed(seed).fit(data)
}

#[test]
fn single_clouds_are_rarely_split() {
    let clouds: Vec<_> = SINGLE_CLOUDS.iter().filter(|shape| shape.sizes[0] <= 600).collect();
    let split = estimate_event_rate(15 * clouds.len(), |seed| {
        Ok(fit_clusters(&clouds[seed as usize % clouds.len()].sample(seed), seed)?.count() > 1)
    });
    assert!(split.is_consistent_with_max(0.05), "{split}");
}

#[test]
fn clusters_of_any_shape_are_found() {
    for shape in CLUSTERED.iter().filter(|shape| shape.name != OVERLAPPING_PAIR.name) {
        let found = estimate_event_rate(6, |seed| {
            let data = shape.sample(seed);
            let clustering = fit_clusters(&data, seed)?;
            assert_eq!(clustering.predict(&data)?, clustering.labels());
            assert!(clustering.get_pair_tests().iter().all(|test| test.p_value <= 0.05));
            Ok(compute_adjusted_rand_index(clustering.labels(), &shape.list_labels()) > 0.93)
        });
        assert!(found.get_fraction() > 0.6, "{shape}: {found}");
    }
}

#[test]
fn shallow_valley_is_usually_found() {
    let found = estimate_event_rate(80, |seed| {
        Ok(fit_clusters(&OVERLAPPING_PAIR.sample(seed), seed)?.count() == 2)
    });
    assert!(found.get_fraction() > 0.5, "{found}");
}

#[test]
fn each_component_lies_in_one_cluster_and_the_report_says_so() -> Result<()> {
    let clustering = fit_clusters(&MOONS.sample(0), 0)?;
    let component_clusters = clustering.labeller().get_component_clusters();
    let mapped: Vec<usize> = clustering
        .get_component_labels()
        .iter()
        .map(|&component| component_clusters[component])
        .collect();
    assert_eq!(mapped, clustering.labels());
    assert!(clustering.count_components() > clustering.count());
    assert!(clustering.to_string().contains("join several of the"), "{clustering}");

    let line = fit_clusters(&Data::from_rows((0..300).map(|row| [0.1 * f64::from(row)]))?, 0)?;
    assert!(line.to_string().contains("rejected one Gaussian") && line.count() == 1, "{line}");
    Ok(())
}

#[test]
fn k_means_cells_of_one_cloud_are_merged() {
    let split = estimate_event_rate(60, |seed| {
        let data = match seed % 3 {
            0 => Gaussian::Spiked.sample(600, 10, seed),
            1 => UNIFORM.sample(seed),
            _ => ARC.sample(seed),
        };
        Ok(Hierarchical::new()
            .seed(seed)
            .merge(&data, KMeans::new(6).starts(1).fit(&data)?.labels())?
            .count()
            > 1)
    });
    assert!(split.is_consistent_with_max(0.05), "{split}");
}

#[test]
fn merge_keeps_true_clusters_of_any_shape_and_size() -> Result<()> {
    for shape in [GRID, MOONS] {
        let merged = Hierarchical::new().merge(&shape.sample(0), &shape.list_labels())?;
        assert_eq!(merged.count(), shape.sizes.len(), "{merged}");
    }
    let labels: Vec<usize> = [3500, 600, 100, 30]
        .into_iter()
        .zip([70, 50, 30, 10])
        .flat_map(|(size, label)| vec![label; size])
        .collect();
    let data = sample_normal(labels.len(), 2, 0, |index, row| row[0] += labels[index] as f64 / 2.0);
    let merged = Hierarchical::new().merge(&data, &labels)?;
    let verdicts: Vec<_> =
        merged.get_pair_tests().iter().map(|test| (test.labels, test.verdict)).collect();
    assert_eq!(verdicts, [[10, 30], [30, 50], [50, 70]].map(|pair| (pair, PairVerdict::Separated)));
    assert_eq!(
        Vec::from_iter(merged.get_summaries().iter().map(|summary| summary.size)),
        [3500, 600, 100, 30]
    );
    Ok(())
}

#[test]
fn merge_reports_a_given_cluster_that_is_too_small() -> Result<()> {
    let labels = Vec::from_fn(200, |row| if row == 199 { 2 } else { row / 100 });
    let data = sample_normal(200, 2, 0, |index, row| row[0] += 9.0 * (index / 100) as f64);
    let merged = Hierarchical::new().merge(&data, &labels)?;
    let verdicts: Vec<_> =
        merged.get_pair_tests().iter().map(|test| (test.labels, test.verdict)).collect();
    assert_eq!(verdicts, [([0, 1], PairVerdict::Separated), ([1, 2], PairVerdict::TooSmall)]);
    Ok(())
}

#[test]
fn batches_of_unequal_composition_keep_their_clusters() -> Result<()> {
    let settings = Hierarchical::new().covariates(&Data::indicators(list_batches())?);
    let effects = [[0.0; 5], [0.0, 5.0, 2.0, 0.0, 0.0], [-8.0, 0.0, 0.0, 0.0, 0.0]];
    let found = estimate_event_rate(12, |seed| {
        let data = sample_batches(effects[seed as usize % 3], seed);
        let settings = settings.clone().seed(seed);
        let clustering = if seed % 2 == 0 {
            settings.fit(&data)
        } else {
            settings.merge(&data, &list_batch_types())
        }?;
        Ok(compute_adjusted_rand_index(clustering.labels(), &list_batch_types()) > 0.95)
    });
    assert!(found.get_fraction() > 0.8, "{found}");

    let batches = list_batches();
    let split = estimate_event_rate(20, |seed| {
        let data = sample_normal(400, 3, seed, |index, row| row[0] += 9.0 * batches[index] as f64);
        Ok(settings.clone().seed(seed).fit(&data)?.count() > 1)
    });
    assert!(split.is_consistent_with_max(0.05), "{split}");
    Ok(())
}

#[test]
fn continuous_covariate_that_depends_on_the_type_keeps_the_clusters() {
    let types = Vec::from_fn(300, |row| row % 2);
    let found = estimate_event_rate(6, |seed| {
        let depth = sample_normal(300, 1, !seed, |index, row| row[0] += 2.0 * types[index] as f64);
        let data = sample_normal(300, 3, seed, |index, row| {
            row[0] += 8.0 * types[index] as f64;
            row[1] += 4.0 * depth.row(index)[0];
        });
        let clustering = Hierarchical::new().covariates(&depth).seed(seed).fit(&data)?;
        Ok(compute_adjusted_rand_index(clustering.labels(), &types) > 0.95)
    });
    assert!(found.get_fraction() > 0.6, "{found}");
}

#[test]
fn summaries_name_the_columns_and_the_stability() -> Result<()> {
    let data = sample_normal(300, 4, 0, |index, row| row[2] += 12.0 * f64::from(index < 100));
    let clustering = Hierarchical::new().estimate_stability(5).fit(&data)?;
    let [larger, smaller] = clustering.get_summaries() else { panic!("{clustering}") };
    assert_eq!((larger.size, smaller.size, smaller.contrasts[0].column), (200, 100, 2));
    assert!((smaller.contrasts[0].difference - 12.0).abs() < 0.6, "{smaller:?}");
    assert!(larger.stability > Some(0.8) && smaller.stability > Some(0.8), "{clustering}");
    assert_eq!(fit_clusters(&data, 0)?.get_summaries()[0].stability, None);
    Ok(())
}
