//! Items for the other crates of this workspace. They are not part of the public API.

#[cfg(feature = "file")]
pub use crate::file::write_atomically;

/// Implements `Display`, a one-line `Debug` and `evcxr_display` for a type that has `report` and
/// `plot` methods.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_result_display {
    ($result:ty) => {
        impl ::std::fmt::Display for $result {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                self.report().fmt(f)
            }
        }

        impl ::std::fmt::Debug for $result {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self.report().headline())
            }
        }

        impl $result {
            /// Shows the report and the plot in an evcxr notebook, and the text in its terminal.
            pub fn evcxr_display(&self) {
                print!("{}", self.report().notebook_output(&self.plot()));
            }
        }
    };
}
