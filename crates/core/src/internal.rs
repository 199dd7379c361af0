//! Items for the other crates of this workspace. They are not part of the public API.

pub use crate::cluster_tree::{
    NodeOutcome, build_cluster_tree, compute_node_level, create_node, project_with_jitter,
    relabel_leaves,
};
pub use crate::data::screening::{
    ScreenedData, ScreeningRule, describe_preparation, describe_screening, find_counter_columns,
    find_distinct_rows,
};
pub use crate::data::{
    align_columns, centre_columns, check_decomposable, collect_names, copy_column_names,
    describe_constant_columns, fit_mixture_projection, fit_randomised_projection,
    format_column_label, format_label_list, get_input_names, get_max_mixture_columns,
    has_mixed_units, replace_values, require_nonnegative_weights, require_unweighted,
    sample_scatter_points, set_projection_axes,
};
pub use crate::error::{EIGENDECOMPOSITION_ERROR, format_names};
pub use crate::evidence::{
    DEFAULT_ALPHA, adjust_evidence, build_evidence, build_test_report, clamp_to_unit_interval,
    compute_normal_interval, merge_split_evidence, rescale_evidence, run_z_test,
};
#[cfg(feature = "csv")]
pub use crate::io::{
    ColumnSchema, Dialect, MissingValuePolicy, TableBuilder, TableSettings, TextBlock, TextReader,
    open_file, parse_blocks, read_delimited, split_csv_settings,
};
pub use crate::monitor::{Task, clone_without_listener, start_task};
pub use crate::monte_carlo::check_alpha_attainable;

/// The confidence level of every interval unless a setting overrides it.
pub const DEFAULT_CONFIDENCE_LEVEL: f64 = 0.95;

/// The confidence level of every interval in format 1, which does not store it.
#[cfg(feature = "serde")]
pub fn get_format_1_confidence_level() -> f64 {
    0.95
}

/// What every method's crate re-exports, so that it can be used alone.
pub mod common {
    pub use nalgebra::DMatrix;

    pub use crate::report::{Plot, Report, Table};
    #[cfg(feature = "serde")]
    pub use crate::store;
    pub use crate::{
        Calibration, Column, ColumnFinding, Data, Error, Evidence, Interval, Moments, Monitor,
        Progress, Projection, Resampling, Result, ScreenedColumn, Screening,
    };
    #[cfg(feature = "csv")]
    pub use crate::{Csv, CsvProblem, RowTable};
}

/// The `seed` and `monitor` setters of a settings type that has those two fields.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_seed_and_monitor {
    () => {
        /// The seed of every random choice (default 0). One seed gives the same bits on any number
        /// of threads.
        #[doc(alias = "random_state")]
        pub fn seed(mut self, seed: u64) -> Self {
            self.seed = $crate::Seed::new(seed);
            self
        }

        /// Reports progress to `monitor`, which can also cancel the work.
        pub fn monitor(mut self, monitor: &$crate::Monitor) -> Self {
            self.monitor = monitor.clone();
            self
        }
    };
}

/// Implements `Deref` to the `evidence` field, and the display traits, for a test's result.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_test_result {
    ($result:ty) => {
        impl ::std::ops::Deref for $result {
            type Target = $crate::Evidence;

            fn deref(&self) -> &$crate::Evidence {
                &self.evidence
            }
        }

        $crate::report::impl_result_display!($result);
    };
}
