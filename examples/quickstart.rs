//! Runs a cluster test and a signal search, with no files or arguments.

use sigtest::prelude::*;

fn main() -> sigtest::Result<()> {
    println!("1. Are there clusters among Fisher's irises?\n");
    let iris = smartcore::dataset::iris::load_dataset();
    let values = iris.data.iter().map(|&value| f64::from(value)).collect();
    let x = Data::from_row_major(iris.num_samples, iris.num_features, values)?
        .with_column_names(&iris.feature_names)?;
    println!("{}\n{}", Rift::new().test(&x)?, sigtest::clusters(&x)?);

    println!("2. Of 5,000 generated events, 5% are shifted in mass and energy. Can we tell?\n");
    let column_names = ["mass", "energy", "angle", "charge", "time"];
    let background_mean = [0.0; 5];
    let signal_mean = [2.5, 2.0, 0.0, 0.0, 0.0];
    let background = Mixture::spherical(&[1.0], &[background_mean], 1.0)?.sample(5000, 1)?;
    let experimental =
        Mixture::spherical(&[0.95, 0.05], &[background_mean, signal_mean], 1.0)?.sample(5000, 2)?;
    println!(
        "{}",
        sigtest::search(
            &background.with_column_names(column_names)?,
            &experimental.with_column_names(column_names)?
        )?
    );
    Ok(())
}
