//! Shapley values of known functions.

use activesub::{Data, Result, Shapley};
use sigtest_scenarios::assertions::assert_close;

#[test]
fn shapley_values_divide_interaction_equally() -> Result<()> {
    let model = |data: &Data| Ok(data.iter_rows().map(|row| row[0] * row[1] + row[2]).collect());
    let actual = Shapley::new().samples(4000).explain(
        model,
        &Data::from_rows([[2.0, 3.0, 1.0]])?,
        &Data::from_rows([[0.0; 3]])?,
    )?;
    assert_close(actual.values(0), &[3.0, 3.0, 1.0], 0.08);
    assert_close(
        actual.standard_errors(0),
        &[3.0 / 4000f64.sqrt(), 3.0 / 4000f64.sqrt(), 0.0],
        1e-3,
    );
    Ok(())
}

#[test]
fn shapley_values_add_up_to_the_score_less_the_base_value() -> Result<()> {
    let rows = Data::from_rows([[0.5, 2.0, 1.0]])?;
    let reference = Data::from_rows([[-10.0, 1.0, 0.0], [10.0, -3.0, 4.0]])?;
    let product = |data: &Data| Ok(data.iter_rows().map(|row| row[0] * row[1]).collect());
    for seed in 0..20 {
        let identity =
            Shapley::new().seed(seed).explain(|data| data.column(0), &rows, &reference)?;
        assert_close(identity.values(0), &[0.5, 0.0, 0.0], 1e-12);
        for sample_count in [2, 100] {
            let shapley = Shapley::new().seed(seed).samples(sample_count);
            let actual = shapley.explain(product, &rows, &reference)?;
            assert_eq!(actual.get_base_value(), Some(-20.0));
            assert_close(&[actual.values(0).iter().sum(), actual.values(0)[2]], &[21.0, 0.0], 1e-9);
        }
    }
    Ok(())
}
