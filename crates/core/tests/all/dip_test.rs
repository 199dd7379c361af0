//! The dip test of unimodality.

use sigtest_core::{Result, Valley};

#[test]
fn dip_test_detects_gap_between_tied_values() -> Result<()> {
    assert!(Valley::test([0.0, 0.0, 10.0, 11.0].repeat(100), 0)?.p_value <= 0.01);
    Ok(())
}
