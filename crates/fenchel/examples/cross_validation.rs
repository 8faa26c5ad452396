//! Finds the three features that matter among two thousand, by a cross-validated lasso.

use fenchel::linear::{
    Dataset, Fold, Lasso, Loss, Options, Rule, Scoring, Validation, alpha_grid, cross_validate,
};
use fenchel::{Matrix, Order};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn main() -> fenchel::Result<()> {
    let (rows, columns) = (200, 2000);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let x: Vec<f32> = (0..rows * columns).map(|_| rng.random_range(-1.0..1.0)).collect();
    let target = |row: &[f32]| {
        f64::from(3.0 * row[7] - 2.0 * row[300] + row[1500] + rng.random_range(-0.5..0.5))
    };
    let y: Vec<f64> = x.chunks(columns).map(target).collect();
    let data = Dataset::new(Matrix::dense(&x, rows, columns, Order::RowMajor)?, &y);

    let options = Options::default();
    let alphas = alpha_grid(Loss::Squared, 1.0, 50, 1e-2, &data, &options)?;
    let candidates: Vec<Lasso> = alphas.into_iter().map(|alpha| Lasso { alpha }).collect();
    let validation = Validation {
        folds: &Fold::shuffled(rows, 5, 0)?,
        scoring: Scoring::Deviance,
        rule: Rule::OneStandardError,
    };
    let fit = cross_validate(&candidates, &data, &validation, &options)?.fit;

    println!("alpha {:.4}: {}", fit.alpha, fit.message);
    for (feature, coefficient) in fit.coefficients.nonzeros() {
        println!("{feature:>5} {coefficient:>8.3}");
    }
    Ok(())
}
