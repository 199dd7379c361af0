//! The two-jet events of the ATLAS Higgs challenge file, or a surrogate model fitted to them.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use sigtest::Result;
use sigtest::prelude::*;

/// The number of rows in each sample in the published study.
pub const SAMPLE_SIZE: usize = 12_322;
const COLUMN_NAMES: [&str; 17] = [
    "PRI_jet_num",
    "PRI_jet_leading_phi",
    "PRI_tau_pt",
    "PRI_tau_eta",
    "PRI_tau_phi",
    "PRI_lep_pt",
    "PRI_lep_eta",
    "PRI_lep_phi",
    "PRI_met",
    "PRI_met_phi",
    "PRI_met_sumet",
    "PRI_jet_leading_pt",
    "PRI_jet_leading_eta",
    "PRI_jet_subleading_pt",
    "PRI_jet_subleading_eta",
    "PRI_jet_subleading_phi",
    "PRI_jet_all_pt",
];

/// The source of one class of events.
pub enum Source {
    Real(Data),
    Surrogate(Mixture),
}

impl Source {
    /// The background and the signal: the real events if there are enough, and otherwise surrogate models.
    pub fn read_classes(path: &Path) -> Result<[Self; 2]> {
        let csv = Csv::new().columns(COLUMN_NAMES);
        let x = csv.read(path)?;
        let labels = csv.read_text(path, "Label")?;
        let select_class = |label: &str| {
            let rows = x
                .iter_rows()
                .zip(&labels)
                .filter(|(row, row_label)| row[0] == 2.0 && row_label.eq_ignore_ascii_case(label));
            Data::from_rows(rows.map(|(row, _)| transform_features(row)))?
                .with_column_names(COLUMN_NAMES[2..].iter().map(|name| &name[4..]))
        };
        let [background, signal] = [select_class("b")?, select_class("s")?];
        if background.rows().min(signal.rows()) >= 2 * SAMPLE_SIZE {
            return Ok([Self::Real(background), Self::Real(signal)]);
        }
        println!(
            "The file has only {} background and {} signal events with two jets, so this study runs on a \
             SURROGATE: a mixture of three Gaussians fitted to each. It is easier than the real events.\n",
            background.rows(),
            signal.rows()
        );
        let fit_surrogate =
            |x: &Data| Em::new(3).fit(x).map(|fit| Self::Surrogate(fit.mixture().clone()));
        Ok([fit_surrogate(&background)?, fit_surrogate(&signal)?])
    }

    /// Two disjoint samples, of `SAMPLE_SIZE` and of `extra_count` events. The second is `None` if empty.
    pub fn sample_events(&self, extra_count: usize, seed: u64) -> Result<(Data, Option<Data>)> {
        let x = match self {
            Self::Surrogate(mixture) => &mixture.sample(SAMPLE_SIZE + extra_count, seed)?,
            Self::Real(x) => x,
        };
        let mut rows: Vec<usize> = (0..x.rows()).collect();
        rows.shuffle(&mut rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed));
        Ok((
            x.select_rows(&rows[..SAMPLE_SIZE])?,
            (extra_count > 0)
                .then(|| x.select_rows(&rows[SAMPLE_SIZE..SAMPLE_SIZE + extra_count]))
                .transpose()?,
        ))
    }
}

/// Logarithms of the momenta and energies, and angles measured from the leading jet.
fn transform_features(row: &[f64]) -> Vec<f64> {
    let transform_value = |(name, &value): (&&str, &f64)| match name.rsplit('_').next() {
        Some("pt" | "met" | "sumet") => value.ln(),
        Some("phi") => (value - row[1] + PI).rem_euclid(TAU) - PI,
        _ => value,
    };
    COLUMN_NAMES.iter().zip(row).skip(2).map(transform_value).collect()
}

/// The same events with the tau's momentum moved 70% of the way to its minimum in `reference`.
pub fn reduce_tau_momentum(x: &Data, reference: &Data) -> Result<Data> {
    let min_log_momentum = reference.column(0)?.into_iter().fold(f64::MAX, f64::min);
    Data::from_rows(
        x.iter_rows()
            .map(|row| [&[row[0] - 0.7 * (row[0] - min_log_momentum)], &row[1..]].concat()),
    )?
    .with_column_names(x.column_labels())
}
