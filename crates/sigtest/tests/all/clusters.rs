//! Level, power and cluster counts, across the cluster tests.

use sigtest::relfit::{Comparison, Rift, Sequential};
use sigtest::sigclust::{Index, SigClust};
use sigtest::{Data, Result};
use sigtest_scenarios::assertions::{assert_level, assert_power, estimate_event_rate};
use sigtest_scenarios::compute_adjusted_rand_index;
use sigtest_scenarios::distributions::{
    GaussianPair, sample_normal, sample_tetrahedron, sample_varied_gaussian,
};

/// Theorem 1 of Chakravarti, Balakrishnan and Wasserman (2019).
#[test]
fn only_plain_index_loses_power_to_variance_of_other_column() {
    let pair = |second_sd| GaussianPair { second_sd, ..GaussianPair::new(400, 2, 5.0) };
    let test_plain_index = |data: Data, seed| {
        Ok(SigClust::new().seed(seed).test(&data)?.standing(Index::Plain).unwrap().p_value)
    };
    assert_power("the plain index", |seed| test_plain_index(pair(1.0).sample(seed), seed));
    assert!(
        estimate_event_rate(
            60,
            |seed| Ok(test_plain_index(pair(20.0).sample(seed), seed)? <= 0.05)
        )
        .get_fraction()
            < 0.25
    );
    assert_power("the default", |seed| {
        Ok(SigClust::new().seed(seed).test(&pair(20.0).sample(seed))?.p_value())
    });
    assert_power("RIFT", |seed| {
        Ok(Rift::new().seed(seed).test(&pair(20.0).sample(seed))?.p_value())
    });
}

#[test]
fn dip_test_distinguishes_bimodal_from_uniform() {
    let sample_uniform = |seed| {
        sample_normal(400, 2, seed, |_, row| {
            row[0] = sigtest_numerics::stats::compute_log_normal_survival(row[0]).exp() * 10.0
        })
    };
    assert_power("SigClust on a uniform distribution", |seed| {
        Ok(SigClust::new().seed(seed).test(&sample_uniform(seed))?.p_value())
    });
    assert_level("the dip test", 200, |seed| {
        Ok(SigClust::new().simulations(19).seed(seed).test(&sample_uniform(seed))?.valley().p_value)
    });
    assert_power("the dip test", |seed| {
        Ok(Rift::new()
            .seed(seed)
            .test(&GaussianPair::new(400, 3, 6.0).sample(seed))?
            .valley()
            .p_value)
    });
}

#[test]
fn every_method_recovers_four_clusters_and_holds_level() {
    type Labels = fn(&Data, u64) -> Result<Vec<usize>>;
    let methods: [Labels; 7] = [
        |data, seed| Ok(sigclust::Hierarchical::new().seed(seed).fit(data)?.labels().into()),
        |data, seed| Ok(relfit::Hierarchical::new().seed(seed).fit(data)?.labels().into()),
        |data, seed| {
            Ok(relfit::Hierarchical::new().bottom_up().seed(seed).fit(data)?.labels().into())
        },
        |data, seed| {
            Ok(relfit::Hierarchical::new().truncated().seed(seed).fit(data)?.labels().into())
        },
        |data, seed| Ok(Sequential::new().seed(seed).fit(data)?.labels().into()),
        |data, seed| {
            Ok(Sequential::new()
                .comparison(Comparison::Median)
                .seed(seed)
                .fit(data)?
                .labels()
                .into())
        },
        |data, seed| {
            Ok(Sequential::new().comparison(Comparison::L2).seed(seed).fit(data)?.labels().into())
        },
    ];
    let expected: Vec<usize> = (0..800).map(|row| row / 200).collect();
    for (index, labels) in methods.into_iter().enumerate() {
        let success_rate = estimate_event_rate(16, |seed| {
            Ok(compute_adjusted_rand_index(
                &labels(&sample_tetrahedron(200, 3, 9.0, seed), seed)?,
                &expected,
            ) > 0.95)
        });
        let false_split_rate = estimate_event_rate(200, |seed| {
            Ok(labels(&sample_varied_gaussian(seed), seed)?.contains(&1))
        });
        assert!(
            success_rate.get_fraction() > 0.6 && false_split_rate.is_consistent_with_max(0.05),
            "method {index}: {success_rate}, {false_split_rate}"
        );
    }
}

#[test]
fn overlapping_clusters_are_not_oversplit_in_large_samples() {
    let data = |seed| GaussianPair::new(6000, 2, 3.0).sample(seed);
    assert!(
        estimate_event_rate(16, |seed| Ok(sigclust::Hierarchical::new()
            .seed(seed)
            .fit(&data(seed))?
            .count()
            == 2))
        .get_fraction()
            > 0.65
    );
    assert!(
        estimate_event_rate(16, |seed| Ok(relfit::Hierarchical::new()
            .seed(seed)
            .fit(&data(seed))?
            .count()
            == 2))
        .get_fraction()
            > 0.65
    );
}

#[test]
fn dip_test_holds_level_on_log_counts() {
    let counts = |seed| {
        sample_normal(1000, 2, seed, |_, row| {
            row.iter_mut().for_each(|value| *value = (3.0 + 1.5 * *value).round().max(0.0).ln_1p())
        })
    };
    assert_level("SigClust's dip test", 40, |seed| {
        Ok(SigClust::new().simulations(1).test(&counts(seed))?.valley().p_value)
    });
    assert_level("RIFT's dip test", 40, |seed| {
        Ok(Rift::new().test(&counts(seed))?.valley().p_value)
    });
}
