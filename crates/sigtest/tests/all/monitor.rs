//! Progress reports and cancellation.

use sigtest::classtest::Search;
use sigtest::relfit::Sequential;
use sigtest::{Error, Monitor, Result};
use sigtest_scenarios::two_sample::create_shift_scenario;

#[test]
fn monitor_reports_progress_and_cancels() -> Result<()> {
    let ([background, experimental], cancellation) =
        (create_shift_scenario().sample_pair(0.5, 0)?, Monitor::new());
    let monitor = cancellation.clone().on_progress(move |progress| {
        if progress.done > 500 {
            cancellation.cancel()
        }
    });
    assert!(matches!(
        Search::new().budget(10_000_000).monitor(&monitor).test(&background, &experimental),
        Err(Error::Cancelled)
    ));
    assert!(matches!(
        sigclust::Hierarchical::new().monitor(&monitor).fit(&experimental),
        Err(Error::Cancelled)
    ));
    assert!(matches!(
        Sequential::new().monitor(&monitor).fit(&experimental),
        Err(Error::Cancelled)
    ));
    Ok(())
}
