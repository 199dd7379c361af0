//! The region of a detected difference, and the interval for the signal fraction.

use sigtest::classtest::{Member, Search};
use sigtest::{Data, Findings, Investigation, Result};
use sigtest_scenarios::assertions::estimate_event_rate;
use sigtest_scenarios::distributions::{Gaussian, sample_normal};

fn investigate(search: Search, samples: &[Data; 2], seed: u64) -> Result<Findings> {
    let search = search.members([Member::Shift, Member::Grid]).simulations(99);
    Investigation::new().search(search).seed(seed).run(&samples[0], &samples[1])
}

/// Samples a peak at 91 in "mass" and a noise column. The first `signal_count` experimental rows lie
/// at 110.
fn sample_peaks(row_count: usize, signal_count: usize, seed: u64) -> Result<[Data; 2]> {
    let sample = |row_count, signal_count, seed| {
        sample_normal(row_count, 2, seed, |index, row| {
            row[1] = if index < signal_count { 110.0 + 2.0 * row[1] } else { 91.0 + 8.0 * row[1] }
        })
        .with_column_names(["noise", "mass"])
    };
    Ok([sample(400, 0, !seed)?, sample(row_count, signal_count, seed)?])
}

#[test]
fn region_holds_the_peak_and_its_yield_covers() {
    let rate = estimate_event_rate(30, |seed| {
        let samples = sample_peaks(300, 60, seed)?;
        let findings = investigate(Search::new(), &samples, seed)?;
        let Some(region) = findings.get_excess_region() else { return Ok(false) };
        let [bounds] = &region.bounds[..] else { return Ok(false) };
        let masses = samples[1].column("mass")?;
        let count_inside = |masses: &[f64]| {
            masses.iter().filter(|mass| (bounds.low..=bounds.high).contains(mass)).count() as f64
        };
        assert!((region.in_sample_observed_count - count_inside(&masses)).abs() < 1e-9);
        let report = findings.to_string();
        assert!(report.lines().nth(2).unwrap().contains(&bounds.to_string()), "{report}");
        Ok(bounds.name == "mass"
            && (100.0..110.0).contains(&bounds.low)
            && bounds.high > 110.0
            && region.signal_yield.contains(count_inside(&masses[..60]))
            && findings.strength().contains(0.2)
            && findings.strength().low > 0.05)
    });
    assert!(rate.event_count >= 24, "{rate}");
}

#[test]
fn cross_fitting_removes_the_selection_bias() -> Result<()> {
    // There is no signal, and `alpha` is so high that noise is located.
    let mut yields = [0.0; 2];
    for seed in 0..20 {
        let search = Search::new().members([Member::Shift]).simulations(99);
        let [background, experimental] = sample_peaks(100, 0, seed)?;
        let findings =
            Investigation::new().search(search).alpha(0.999).run(&background, &experimental)?;
        let Some(region) = findings.get_excess_region() else { continue };
        let sign = if region.is_deficit { -1.0 } else { 1.0 };
        yields[0] += sign * region.signal_yield.estimate;
        yields[1] += sign * (region.in_sample_observed_count - region.in_sample_expected_count);
    }
    assert!(yields[1] > 100.0 && yields[0] < 0.6 * yields[1], "{yields:?}");
    Ok(())
}

#[test]
fn region_uses_every_column_of_a_bump_and_honours_weights() -> Result<()> {
    // The weights restore the standard normal distribution of column 1.
    let background = sample_normal(2000, 4, 0, |_, row| row[1] += 0.5);
    let weights = background.iter_rows().map(|row| (-0.5 * row[1]).exp()).collect();
    let experimental = sample_normal(1000, 4, 1, |index, row| {
        if index < 150 {
            [row[0], row[3]] = [1.0 + 0.1 * row[0], -1.0 + 0.1 * row[3]];
        }
    });
    let samples = [background.with_weights(weights)?, experimental];
    let findings = investigate(Search::new(), &samples, 0)?;
    let region = findings.get_excess_region().unwrap();
    let columns: Vec<usize> = region.bounds.iter().map(|bounds| bounds.column).collect();
    assert_eq!(columns, [0, 3], "{region}");
    assert!((region.signal_yield.estimate - 150.0).abs() < 30.0, "{region}");
    assert!(format!("{:?}", findings.plot()).starts_with("Plot: The excess at"));
    Ok(())
}

#[test]
fn remote_signal_rows_do_not_set_the_bounds() -> Result<()> {
    let [background, experimental] = sample_peaks(300, 100, 0)?;
    let remote_rows = Data::from_rows([[0.0, 300.0], [1.0, 500.0]])?;
    let experimental = experimental.stack(&remote_rows.with_column_names(["noise", "mass"])?)?;
    let findings = investigate(Search::new(), &[background, experimental], 0)?;
    let bounds = &findings.get_excess_region().unwrap().bounds[0];
    assert!(bounds.high < 500.0 && !bounds.is_open_above, "{bounds}");
    Ok(())
}

#[test]
fn missing_rows_are_reported_as_a_deficit() -> Result<()> {
    let data = Gaussian::Spherical.sample(1000, 2, 1);
    let rows: Vec<usize> =
        (0..1000).filter(|&row| !(0.5..1.0).contains(&data.row(row)[0])).collect();
    let samples = [Gaussian::Spherical.sample(1000, 2, 0), data.select_rows(&rows)?];
    let findings = investigate(Search::new(), &samples, 0)?;
    let region = findings.get_excess_region().unwrap();
    assert!(region.is_deficit && region.is_confirmed() && region.signal_yield.estimate < -100.0);
    let report = findings.to_string();
    assert!(report.contains("largest deficit") && !report.contains("Share of signal"), "{report}");
    Ok(())
}

#[test]
fn interval_excludes_zero_only_after_a_detection() {
    let detections = estimate_event_rate(40, |seed| {
        let findings =
            investigate(Search::new(), &sample_peaks(100, seed as usize % 20, seed)?, seed)?;
        let is_detection = findings.rejects(0.05)?;
        assert_eq!(findings.strength().low > 0.0, is_detection, "{findings}");
        assert_eq!(findings.get_excess_region().is_some(), is_detection);
        assert_eq!(findings.to_string().contains("Share of signal: at most"), !is_detection);
        Ok(is_detection)
    });
    assert!((1..40).contains(&detections.event_count), "{detections}");
}

#[test]
fn interval_covers_with_eight_rows() {
    let misses = estimate_event_rate(40, |seed| {
        let draws = Gaussian::Spherical.sample(8, 1, seed + 1000);
        // The normal quantile at 0.8.
        let signal_count = draws.values().iter().filter(|&&value| value < 0.8416).count();
        let strength =
            investigate(Search::new(), &sample_peaks(8, signal_count, seed)?, seed)?.strength();
        assert!(strength.high - strength.low > 0.2, "{strength}");
        Ok(!strength.contains(0.8))
    });
    assert!(misses.is_consistent_with_max(0.08), "{misses}");
}

#[test]
fn excess_in_the_count_alone_gives_its_fraction() -> Result<()> {
    let search = Search::new().set_expected_count(300.0, 0.01);
    let strength = investigate(search, &sample_peaks(600, 0, 0)?, 0)?.strength();
    assert!(strength.contains(0.5) && strength.low > 0.4, "{strength}");
    Ok(())
}

#[test]
fn separating_flag_is_the_only_claimed_column() {
    let misses = estimate_event_rate(6, |seed| {
        let [background, experimental] = [0, 1].map(|flag| {
            sample_normal(300 - (23 * flag * seed) as usize, 3, 2 * seed + flag, |_, row| {
                row[2] = flag as f64
            })
        });
        let investigation = Investigation::new().search(Search::new().budget(99)).seed(seed);
        let findings = investigation.run(&background, &experimental)?;
        assert!(findings.to_string().contains("excess is at column 2 = 1,"), "{findings}");
        let claimed = findings.explanation().unwrap().claimed();
        Ok(claimed.iter().map(|variable| variable.column).ne([2]))
    });
    assert!(misses.event_count <= 1, "{misses}");
}
