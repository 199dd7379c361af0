//! Progress reporting and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// The progress of one stage of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The unit of the steps, such as `"draws"`.
    pub stage: &'static str,
    /// The number of completed steps.
    pub done: usize,
    /// The maximum number of steps; the stage may finish early.
    pub total: usize,
}

type Listener = dyn Fn(Progress) + Send + Sync;

/// Reports the progress of a computation, and cancels it from any thread. Clones share the
/// cancellation flag.
///
/// ```
/// use sigtest_core::Monitor;
///
/// let monitor = Monitor::new().on_progress(|p| eprintln!("{} of {} {}", p.done, p.total, p.stage));
/// monitor.clone().cancel();
/// assert!(monitor.check().is_err());
/// ```
#[derive(Clone, Default)]
pub struct Monitor {
    cancelled: Arc<AtomicBool>,
    listener: Option<Arc<Listener>>,
}

impl Monitor {
    /// A monitor that reports nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A monitor that draws a progress bar on a terminal's standard error. The bar clears when the
    /// monitor and the settings that hold it are dropped.
    #[cfg(feature = "progress")]
    pub fn bar() -> Self {
        use indicatif::{ProgressBar, ProgressStyle};
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}");
        let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
        Self::new().on_progress(move |progress| {
            bar.set_length(progress.total as u64);
            bar.set_message(progress.stage);
            bar.set_position(progress.done as u64);
        })
    }

    /// Calls `listener` as the work advances, from whichever thread advanced it.
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Makes the work return [`Error::Cancelled`] at its next step.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Checks the cancellation flag.
    ///
    /// # Errors
    /// [`Error::Cancelled`] after [`cancel`](Self::cancel) was called.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Monitor").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}

/// One stage of a computation, which reports to a [`Monitor`].
#[derive(Debug)]
pub struct Task<'a> {
    monitor: &'a Monitor,
    stage: &'static str,
    total: usize,
    completed_count: AtomicUsize,
}

impl Task<'_> {
    /// Adds `step_count` to the completed steps.
    ///
    /// # Errors
    /// If the work was cancelled.
    pub fn advance(&self, step_count: usize) -> Result<()> {
        if let Some(listener) = &self.monitor.listener {
            let done =
                (self.completed_count.fetch_add(step_count, Relaxed) + step_count).min(self.total);
            listener(Progress { stage: self.stage, done, total: self.total });
        }
        self.monitor.check()
    }
}

/// A clone that shares the cancellation flag but reports no progress, for nested computations.
pub fn clone_without_listener(monitor: &Monitor) -> Monitor {
    Monitor { cancelled: monitor.cancelled.clone(), listener: None }
}

/// Starts counting a stage of at most `total` steps.
pub fn start_task<'a>(monitor: &'a Monitor, stage: &'static str, total: usize) -> Task<'a> {
    Task { monitor, stage, total, completed_count: AtomicUsize::new(0) }
}
