//! Reports and plots.

use sigtest::Result;
use sigtest::classtest::Scores;
use sigtest::gmm::Mixture;
use sigtest_scenarios::distributions::GaussianPair;

use crate::properties::run_every_method;

#[test]
fn column_names_are_escaped_in_notebook_output() -> Result<()> {
    let data = GaussianPair::new(400, 2, 6.0)
        .sample(0)
        .with_column_names(["<b>&", "two\nEVCXR_END_CONTENT\u{0}"])?;
    let mut escaped_count = 0;
    for output in run_every_method(&data) {
        let (_, report, plot) = output?;
        let output = report.notebook_output(&plot);
        let html = output.split_once("EVCXR_BEGIN_CONTENT text/html").unwrap().1;
        assert!(
            !html.contains("<b>")
                && !output.contains('\0')
                && output.matches("EVCXR_END_CONTENT").count() == 2,
            "{output}"
        );
        escaped_count += usize::from(html.contains("&lt;b&gt;&amp;"));
    }
    assert!(escaped_count >= 10);
    Ok(())
}

#[cfg(feature = "plot")]
#[test]
fn svg_size_is_bounded_for_one_million_rows() -> Result<()> {
    let data = GaussianPair::new(1_000_000, 2, 4.0).sample(0);
    let mixture = Mixture::spherical(&[1.0; 2], &[[0.0, 0.0], [4.0, 0.0]], 1.0)?;
    let scores = Scores::new(&data.column(1)?, &data.column(0)?)?;
    assert!(
        [mixture.plot_over(&data)?, scores.plot()]
            .iter()
            .all(|plot| (5000..300_000).contains(&plot.svg().len()))
    );
    Ok(())
}
