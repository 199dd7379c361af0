//! Serialisation of models and results.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sigtest::activesub::Shapley;
use sigtest::classtest::{FittedForest, Forest, Member, Search, SemiSupervised};
use sigtest::gmm::{Em, KMeans, Mixture, Select};
use sigtest::relfit::{Rift, RiftTest, Sequential};
use sigtest::sigclust::{Heuristics, Null, SigClust, SigClustTest};
use sigtest::store::{from_json, to_json};
use sigtest::{Clustering, Data, Findings, Investigation, Plot, Result};
use sigtest_scenarios::assertions::{assert_close, assert_error_contains};
use sigtest_scenarios::distributions::GaussianPair;

fn sample_inputs() -> [Data; 2] {
    [0.0, 6.0].map(|separation| GaussianPair::new(60, 2, separation).sample(separation as u64))
}

#[test]
fn loaded_models_predict_bit_identically() -> Result<()> {
    let [background, data] = sample_inputs();
    let (mixture, forest) =
        (Em::new(2).fit(&data)?.mixture().clone(), Forest::new().fit(&background, &data)?);
    assert_eq!(
        from_json::<Mixture>(&to_json(&mixture)?)?.log_density(&background)?,
        mixture.log_density(&background)?
    );
    assert_eq!(
        from_json::<FittedForest>(&to_json(&forest)?)?.predict(&background)?,
        forest.predict(&background)?
    );

    let (clustering, detection, file) = (
        sigtest::clusters(&data)?,
        sigtest::search(&background, &data)?,
        tempfile::NamedTempFile::new().unwrap(),
    );
    sigtest::store::save(&clustering, file.path())?;
    let (tree, findings): (Clustering, Findings) =
        (sigtest::store::load(file.path())?, from_json(&to_json(&detection)?)?);
    assert_eq!(
        (tree.predict(&background)?, tree.to_string()),
        (clustering.predict(&background)?, clustering.to_string())
    );
    assert_eq!(
        (findings.test().score(&background)?, findings.to_string()),
        (detection.test().score(&background)?, detection.to_string())
    );
    Ok(())
}

/// `format-1.json` was written once by the first release, and must never be regenerated.
#[test]
fn format_1_fixture_loads() -> Result<()> {
    type Stored = (Mixture, FittedForest, Clustering, RiftTest, SigClustTest, Findings, Vec<f64>);
    let (mixture, forest, clustering, rift, sigclust, findings, expected): Stored =
        from_json(include_str!("../fixtures/format-1.json"))?;
    let data = Data::from_rows([[1.0, 0.5]])?;
    let actual = [
        mixture.log_density(&data)?[0],
        forest.predict(&data)?[0],
        clustering.predict(&data)?[0] as f64,
        rift.p_value(),
        sigclust.p_value(),
        findings.test().score(&data)?[0],
    ];
    assert_close(&actual, &expected, 1e-5);
    Ok(())
}

#[test]
fn corrupted_input_is_an_error() -> Result<()> {
    let [background, data] = sample_inputs();
    let (mixture, forest) =
        (Em::new(2).fit(&data)?.mixture().clone(), Forest::new().trees(2).fit(&background, &data)?);
    let text = to_json(&mixture)?;
    assert_error_contains(from_json::<Mixture>(&text[..text.len() / 2]), &["truncated"]);
    assert_error_contains(from_json::<Mixture>(&text.replacen("0.", "1.", 1)), &["changed"]);
    assert_error_contains(
        from_json::<Mixture>(&text.replace("\"format\":2", "\"format\":3")),
        &["version 3", "upgrade"],
    );
    assert_error_contains(from_json::<FittedForest>(&text), &["type"]);
    assert_error_contains(
        to_json(
            &Search::new()
                .members([])
                .classifier("own", Forest::new().trees(2))
                .simulations(1)
                .test(&background, &data)?,
        ),
        &["Own"],
    );

    // Deserialisation validates a model even without the checksum of `from_json`.
    assert!(
        serde_json::from_value::<FittedForest>(replace_at_pointer(
            json!(forest),
            "/trees/0/0/Split/left",
            json!(0)
        ))
        .is_err()
    );
    Ok(())
}

fn replace_at_pointer(mut value: Value, json_pointer: &str, replacement: Value) -> Value {
    *value.pointer_mut(json_pointer).unwrap() = replacement;
    value
}

/// Returns each truncation of an array and each out-of-range integer, with its JSON pointer.
fn generate_corruptions(value: &Value, json_pointer: String) -> Vec<(String, Value)> {
    match value {
        Value::Number(number) if number.is_u64() => {
            vec![(json_pointer.clone(), json!(0)), (json_pointer, json!(9999))]
        }
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| generate_corruptions(field, format!("{json_pointer}/{key}")))
            .collect(),
        Value::Array(items) if !items.is_empty() => {
            let truncations =
                [(json_pointer.clone(), json!([])), (json_pointer.clone(), json!(items[1..]))];
            truncations
                .into_iter()
                .chain(generate_corruptions(&items[0], json_pointer + "/0"))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the JSON pointers whose corruption deserialises without a checksum and makes `use_value` panic.
fn find_panics<T: Serialize + DeserializeOwned + Display>(
    valid_value: T,
    use_value: impl Fn(&T) -> Plot,
) -> Vec<String> {
    let causes_panic = |(json_pointer, replacement): &(String, Value)| {
        let loaded = || {
            serde_json::from_value(replace_at_pointer(
                json!(valid_value),
                json_pointer,
                replacement.clone(),
            ))
        };
        catch_unwind(AssertUnwindSafe(|| {
            loaded().map(|value| (use_value(&value), value.to_string()))
        }))
        .is_err()
    };
    let actual =
        generate_corruptions(&json!(valid_value), String::new()).into_iter().filter(causes_panic);
    actual
        .map(|(json_pointer, _)| format!("{}{json_pointer}", std::any::type_name::<T>()))
        .collect()
}

#[test]
fn corrupted_shapes_do_not_panic() -> Result<()> {
    let [background, data] =
        sample_inputs().map(|data| data.with_column_names(["a", "b"]).unwrap());
    let weighted = background.clone().with_weights(vec![2.0; 60])?;
    macro_rules! check {
        ($value:expr $(, |$result:ident| $use:expr)?) => {
            find_panics($value?, |result| { $(let $result = result; drop($use);)? result.plot() })
        };
    }
    let mut actual = vec![
        check!(Select::new(1..=2).fit(&data), |result| result.best().mixture().sample(3, 0)),
        check!(KMeans::new(2).fit(&data), |result| result.predict(&data)),
        check!(sigtest::clusters(&data), |result| result.predict(&data)),
        check!(SigClust::new().null(Null::SoftThreshold).simulations(9).test(&data)),
        check!(Heuristics::new(2).fit(&data)),
        check!(Rift::new().test(&data), |result| result.labeller().predict(&data)),
        check!(Sequential::new().fit(&data), |result| result.labeller().predict(&data)),
        check!(Forest::new().trees(2).fit(&background, &data), |result| result.predict(&data)),
        check!(SemiSupervised::new().simulations(9).test(&weighted, &data), |result| result
            .scores()
            .events()),
        check!(Shapley::new().samples(2).explain(|data| data.column(0), &data, &background)),
        check!(
            Investigation::new().search(Search::new().budget(19)).run(&background, &data),
            |result| result.project(&data, 1)
        ),
    ];
    for member in Member::DEFAULT {
        actual.push(check!(
            Search::new().members([member]).budget(9).test(&background, &data),
            |result| result.score(&data)
        ));
    }
    assert_eq!(actual.concat(), [""; 0]);
    Ok(())
}
