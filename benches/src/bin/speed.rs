//! Times one workload through the public API, for `peers/compare.py`.

use sigtest::activesub::{ActiveSubspace, Smoother};
use sigtest::classtest::{Forest, Method, Scores, Search, SemiSupervised};
use sigtest::gmm::{Em, Fit};
use sigtest::relfit::{Rift, Sequential};
use sigtest::sigclust::{Null, SigClust};
use sigtest::{Data, Result};
use sigtest_benches::timing::{Job, print_timing};

fn main() -> Result<()> {
    let job = Job::from_arguments();
    let (read, parameters) = (|name| job.read(name, Data::from_row_major), &job.parameters);
    let (data, forest) = (&read("x")?, Forest::new().trees(200).min_leaf(50));
    let mean_log_density = |fit: Fit| Ok(fit.log_likelihood() / data.rows() as f64);
    fn skip_quality<T>(_: T) -> Result<f64> {
        Ok(f64::NAN)
    }
    match job.workload.as_str() {
        "em" => print_timing(
            || {
                Em::new(parameters[0])
                    .starts(1)
                    .max_iterations(parameters[1])
                    .tolerance(0.0)
                    .fit(data)
            },
            mean_log_density,
        ),
        "em-default" => print_timing(|| Em::new(parameters[0]).fit(data), mean_log_density),
        "sigclust-soft" => print_timing(
            || SigClust::new().null(Null::SoftThreshold).simulations(parameters[0]).test(data),
            |test| Ok(test.cluster_index()),
        ),
        "sigclust-default" => {
            print_timing(|| SigClust::new().simulations(parameters[0]).test(data), skip_quality)
        }
        "clusters" => print_timing(
            || sigtest::clusters(data),
            |clustering| {
                let classes =
                    Vec::from_iter(read("classes")?.values().iter().map(|&class| class as usize));
                Ok(sigtest_scenarios::compute_adjusted_rand_index(clustering.labels(), &classes))
            },
        ),
        "rift" => print_timing(|| Rift::new().test(data), skip_quality),
        "s-rift" => {
            print_timing(|| Sequential::new().max_components(parameters[0]).fit(data), skip_quality)
        }
        with_second_input => {
            let second_data = &read("y")?;
            match with_second_input {
                "forest" => print_timing(
                    || forest.fit(data, second_data),
                    |fitted| {
                        let scores = fitted.predict(&read("fresh")?)?;
                        Ok(Scores::new(&scores[..data.rows()], &scores[data.rows()..])?
                            .auc()
                            .value())
                    },
                ),
                "predict" => {
                    let (fitted, fresh) = (forest.fit(data, second_data)?, read("fresh")?);
                    print_timing(|| fitted.predict(&fresh), skip_quality)
                }
                "retrain" => print_timing(
                    || {
                        SemiSupervised::new()
                            .classifier(forest.clone())
                            .method(Method::Retraining)
                            .simulations(parameters[0])
                            .test(data, second_data)
                    },
                    skip_quality,
                ),
                "shuffles" => print_timing(
                    || {
                        SemiSupervised::new()
                            .simulations(parameters[0])
                            .test_scores(&Scores::new(data.values(), second_data.values())?)
                    },
                    skip_quality,
                ),
                "search" => print_timing(
                    || Search::new().simulations(parameters[0]).test(data, second_data),
                    skip_quality,
                ),
                "gradients" => print_timing(
                    || Smoother::new().bandwidth(2.0).gradients(data, second_data.values()),
                    skip_quality,
                ),
                "subspace" => print_timing(
                    || ActiveSubspace::new().fit(data, second_data.values()),
                    |subspace| {
                        let overlap = read("truth")?.to_matrix()
                            * Data::from_rows(&subspace.active().vectors[..2])?
                                .to_matrix()
                                .transpose();
                        Ok(overlap.singular_values().min().acos().to_degrees())
                    },
                ),
                other => panic!("no workload is named {other}"),
            }
        }
    }
}
