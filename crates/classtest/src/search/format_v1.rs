//! The stored form of a search result. The names and order of fields and variants are frozen.

use std::ops::Range;

use gmm::Mixture;
use serde::{Deserialize, Serialize, Serializer};
use sigtest_core::{Error, Evidence, Result};

use super::background::summary::BackgroundSummary;
use super::model::band::{Band, Curves, Strips};
use super::model::features::Features;
use super::model::features::kernels::GaussianKernels;
use super::model::features::low_density::{self, DensityEstimate, LowDensityFeatures};
use super::model::features::monomials::Monomials;
use super::model::linear::LinearModel;
use super::model::region::{Constraint, Interval, Region};
use super::model::slab::{Loading, Slab};
use super::model::{Model, ScoringPipeline};
use super::preparation::Preparation;
use super::result::{MemberStanding, SearchTest};
use super::sample::normal_scores::{NormalScores, Step};
use crate::{Scores, Sizes};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchTestRecord {
    evidence: Evidence,
    members: Vec<MemberStanding>,
    best: usize,
    scores: Scores,
    trained: PipelineRecord,
    sizes: Sizes,
    p_values: Vec<f64>,
    /// Since format 2.
    #[serde(default)]
    preparation: Preparation,
    /// Since format 2.
    #[serde(default)]
    background: Option<BackgroundSummary>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineRecord {
    scores: NormalScoresRecord,
    model: ModelRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NormalScoresRecord {
    names: Option<Vec<String>>,
    /// For each column, the start and the score of each step.
    steps: Vec<Vec<(f64, f32)>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum ModelRecord {
    Linear {
        features: FeaturesRecord,
        coefficients: Vec<f64>,
        offset: f64,
    },
    Boxes(Vec<RegionRecord>),
    Bands(Vec<BandRecord>),
    /// Each of `weights` is a column index and its loading.
    Slab {
        weights: Vec<(usize, f32)>,
        offset: f32,
        excess: f64,
    },
    #[serde(skip_deserializing, serialize_with = "reject_user_classifier")]
    Own,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum FeaturesRecord {
    Monomials(Vec<[usize; 3]>),
    Kernels {
        centres: Vec<f32>,
        sharpness: f32,
    },
    Ends,
    /// Each mixture, and its log-density thresholds.
    Thinness(Vec<(Mixture, [f64; 8])>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RegionRecord {
    /// A column index, and its lower and upper bounds.
    sides: Vec<(usize, [f32; 2])>,
    excess: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BandRecord {
    strips: StripsRecord,
    cells: Range<usize>,
    excess: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StripsRecord {
    columns: [usize; 2],
    curves: CurvesRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum CurvesRecord {
    Lines { normal: [f32; 2] },
    Circles { centre: [f32; 2] },
}

fn reject_user_classifier<S: Serializer>(_: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom("the model of a `Member::Own` classifier cannot be serialized"))
}

fn require_valid(is_valid: bool, what: &'static str) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::Damaged { what }) }
}

fn convert_all<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<SearchTest> for SearchTestRecord {
    fn from(test: SearchTest) -> Self {
        let SearchTest {
            evidence,
            members,
            best_index,
            scores,
            pipeline,
            sizes,
            p_values,
            preparation,
            background,
        } = test;
        let trained =
            PipelineRecord { scores: pipeline.normal_scores.into(), model: pipeline.model.into() };
        Self {
            evidence,
            members,
            best: best_index,
            scores,
            trained,
            sizes,
            p_values,
            preparation,
            background,
        }
    }
}

impl TryFrom<SearchTestRecord> for SearchTest {
    type Error = Error;

    fn try_from(record: SearchTestRecord) -> Result<Self> {
        let SearchTestRecord {
            evidence,
            members,
            best,
            scores,
            trained,
            sizes,
            p_values,
            preparation,
            background,
        } = record;
        require_valid(
            best < members.len(),
            "`best` of a `SearchTest` is not an index of `members`",
        )?;
        let normal_scores = NormalScores::try_from(trained.scores)?;
        let model = Model::try_from(trained.model)?;
        require_valid(
            is_model_compatible(&model, normal_scores.count_point_columns()),
            "`model` of a `SearchTest` does not match its column count",
        )?;
        require_valid(
            preparation.is_compatible(normal_scores.steps.len()),
            "`preparation` of a `SearchTest` does not match its column count",
        )?;
        let pipeline = ScoringPipeline { normal_scores, model };
        Ok(Self {
            evidence,
            members,
            best_index: best,
            scores,
            pipeline,
            sizes,
            p_values,
            preparation,
            background,
        })
    }
}

/// Returns whether `model` can score points with `column_count` coordinates.
fn is_model_compatible(model: &Model, column_count: usize) -> bool {
    match model {
        Model::Linear(LinearModel { features, coefficients, .. }) => {
            are_features_compatible(features, column_count)
                && !coefficients.is_empty()
                && coefficients.len() == features.count_features(column_count)
        }
        Model::Boxes(regions) => regions
            .iter()
            .flat_map(|region| &region.constraints)
            .all(|constraint| constraint.column < column_count),
        Model::Bands(bands) => {
            bands.iter().flat_map(|band| band.strips.columns).all(|column| column < column_count)
        }
        Model::Slab(slab) => slab.loadings.iter().all(|loading| loading.column < column_count),
        Model::Own(_) => true,
    }
}

fn are_features_compatible(features: &Features, column_count: usize) -> bool {
    match features {
        Features::Monomials(Monomials { terms }) => {
            terms.as_flattened().iter().all(|&factor| factor <= column_count)
        }
        Features::Kernels(kernels) => kernels.centres.len().is_multiple_of(column_count),
        Features::TailIndicators => true,
        Features::LowDensity(LowDensityFeatures { estimates }) => {
            low_density::STEP_EXPONENTS.len() * estimates.len() <= low_density::FEATURE_COUNT
        }
    }
}

impl From<NormalScores> for NormalScoresRecord {
    fn from(NormalScores { column_names, steps }: NormalScores) -> Self {
        let convert_column =
            |steps: Vec<Step>| steps.iter().map(|step| (step.start, step.score)).collect();
        Self { names: column_names, steps: steps.into_iter().map(convert_column).collect() }
    }
}

impl TryFrom<NormalScoresRecord> for NormalScores {
    type Error = Error;

    fn try_from(NormalScoresRecord { names, steps }: NormalScoresRecord) -> Result<Self> {
        require_valid(!steps.is_empty(), "`steps` of a `SearchTest` is empty")?;
        require_valid(
            names.as_ref().is_none_or(|names| names.len() == steps.len()),
            "`names` and `steps` of a `SearchTest` differ in length",
        )?;
        let convert_column = |steps: Vec<(f64, f32)>| {
            steps.into_iter().map(|(start, score)| Step { start, score }).collect()
        };
        Ok(Self { column_names: names, steps: steps.into_iter().map(convert_column).collect() })
    }
}

impl From<Model> for ModelRecord {
    fn from(model: Model) -> Self {
        match model {
            Model::Linear(LinearModel { features, coefficients, intercept }) => {
                Self::Linear { features: features.into(), coefficients, offset: intercept }
            }
            Model::Boxes(regions) => Self::Boxes(convert_all(regions)),
            Model::Bands(bands) => Self::Bands(convert_all(bands)),
            Model::Slab(Slab { loadings, centre, excess }) => {
                let weights = loadings.iter().map(|loading| (loading.column, loading.weight));
                Self::Slab { weights: weights.collect(), offset: centre, excess }
            }
            Model::Own(_) => Self::Own,
        }
    }
}

impl TryFrom<ModelRecord> for Model {
    type Error = Error;

    fn try_from(record: ModelRecord) -> Result<Self> {
        Ok(match record {
            ModelRecord::Linear { features, coefficients, offset } => Self::Linear(LinearModel {
                features: features.into(),
                coefficients,
                intercept: offset,
            }),
            ModelRecord::Boxes(regions) => Self::Boxes(convert_all(regions)),
            ModelRecord::Bands(bands) => Self::Bands(convert_all(bands)),
            ModelRecord::Slab { weights, offset, excess } => {
                let loadings =
                    weights.into_iter().map(|(column, weight)| Loading { column, weight });
                Self::Slab(Slab { loadings: loadings.collect(), centre: offset, excess })
            }
            ModelRecord::Own => {
                return Err(Error::Damaged { what: "`model` of a `SearchTest` is user-defined" });
            }
        })
    }
}

impl From<Features> for FeaturesRecord {
    fn from(features: Features) -> Self {
        match features {
            Features::Monomials(Monomials { terms }) => Self::Monomials(terms),
            Features::Kernels(GaussianKernels { centres, precision }) => {
                Self::Kernels { centres, sharpness: precision }
            }
            Features::TailIndicators => Self::Ends,
            Features::LowDensity(LowDensityFeatures { estimates }) => Self::Thinness(
                estimates
                    .into_iter()
                    .map(|estimate| (estimate.mixture, estimate.thresholds))
                    .collect(),
            ),
        }
    }
}

impl From<FeaturesRecord> for Features {
    fn from(record: FeaturesRecord) -> Self {
        match record {
            FeaturesRecord::Monomials(terms) => Self::Monomials(Monomials { terms }),
            FeaturesRecord::Kernels { centres, sharpness } => {
                Self::Kernels(GaussianKernels { centres, precision: sharpness })
            }
            FeaturesRecord::Ends => Self::TailIndicators,
            FeaturesRecord::Thinness(pairs) => {
                let estimates = pairs
                    .into_iter()
                    .map(|(mixture, thresholds)| DensityEstimate { mixture, thresholds });
                Self::LowDensity(LowDensityFeatures { estimates: estimates.collect() })
            }
        }
    }
}

impl From<Region> for RegionRecord {
    fn from(Region { constraints, excess }: Region) -> Self {
        let sides = constraints
            .into_iter()
            .map(|Constraint { column, interval }| (column, [interval.lower, interval.upper]));
        Self { sides: sides.collect(), excess }
    }
}

impl From<RegionRecord> for Region {
    fn from(RegionRecord { sides, excess }: RegionRecord) -> Self {
        let constraints = sides.into_iter().map(|(column, [lower, upper])| Constraint {
            column,
            interval: Interval { lower, upper },
        });
        Self { constraints: constraints.collect(), excess }
    }
}

impl From<Band> for BandRecord {
    fn from(Band { strips, strip_indices, excess }: Band) -> Self {
        let curves = match strips.curves {
            Curves::Lines { normal } => CurvesRecord::Lines { normal },
            Curves::Circles { centre } => CurvesRecord::Circles { centre },
        };
        Self {
            strips: StripsRecord { columns: strips.columns, curves },
            cells: strip_indices,
            excess,
        }
    }
}

impl From<BandRecord> for Band {
    fn from(BandRecord { strips, cells, excess }: BandRecord) -> Self {
        let curves = match strips.curves {
            CurvesRecord::Lines { normal } => Curves::Lines { normal },
            CurvesRecord::Circles { centre } => Curves::Circles { centre },
        };
        Self { strips: Strips { columns: strips.columns, curves }, strip_indices: cells, excess }
    }
}

#[cfg(test)]
mod tests {
    use sigtest_core::Data;
    use sigtest_core::store::{from_json, to_json};

    use super::*;
    use crate::search::model::band::{STRIP_COUNT, STRIP_WIDTH};
    use crate::search::model::features::tails::TAIL_PROBABILITIES;
    use crate::search::sample::normal_scores::QUANTILE_BIN_COUNT;
    use crate::{Member, Search};

    fn sample_gaussian(row_count: usize, seed: u64) -> Result<Data> {
        Mixture::spherical(&[1.0], &[[0.0; 2]], 1.0)?.sample(row_count, seed)
    }

    #[test]
    fn constants_that_interpret_stored_models_are_unchanged() {
        assert_eq!(TAIL_PROBABILITIES, [0.02, 0.005, 0.001]);
        assert_eq!(
            low_density::DENSITY_QUANTILES,
            [0.3, 0.13, 0.06, 0.03, 0.013, 0.006, 0.002, 0.0007]
        );
        assert_eq!(low_density::STEP_EXPONENTS, [-0.25, -0.7]);
        assert_eq!(low_density::FEATURE_COUNT, 16);
        assert_eq!(STRIP_COUNT, 60);
        assert_eq!(STRIP_WIDTH, 0.1);
        assert_eq!(QUANTILE_BIN_COUNT, 256);
    }

    #[test]
    fn every_member_round_trips_on_typical_and_degenerate_samples() -> Result<()> {
        let constant = Data::from_rows([[1.0, 2.0]; 4])?;
        let extreme = Data::from_rows([[1e100, -1e100]; 4])?;
        let typical = [sample_gaussian(100, 1)?, sample_gaussian(100, 2)?];
        for [background, experimental] in
            [typical.each_ref(), [&constant; 2], [&constant, &extreme]]
        {
            for member in Member::DEFAULT {
                let test = Search::new()
                    .members([member])
                    .simulations(19)
                    .test(background, experimental)?;
                let json = to_json(&test)?;
                let loaded: SearchTest = from_json(&json)?;
                assert_eq!(to_json(&loaded)?, json);
                assert_eq!(loaded.score(experimental)?, test.score(experimental)?);
            }
        }
        Ok(())
    }

    #[test]
    fn saving_a_user_defined_model_is_an_error() -> Result<()> {
        let search = Search::new().members([]).classifier("user", Member::Shift).simulations(19);
        let test = search.test(&sample_gaussian(20, 1)?, &sample_gaussian(20, 2)?)?;
        let message = to_json(&test).unwrap_err().to_string();
        assert!(message.contains("`Member::Own`"), "{message}");
        Ok(())
    }
}
