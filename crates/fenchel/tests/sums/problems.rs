//! Seeded problems that between them suit every method.

use fenchel::functions::{
    Bounds, Calculus, GroupL2, Hyperbolic, L1, NonNegative, Poisson, SquaredL2,
};
use fenchel::operators::{Boundary, Convolution, Gradient, MatrixOperator};
use fenchel::{
    Control, Error, Matrix, Method, Precision, Problem, Result, Settings, Solution, minimize_with,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub const SIDE: usize = 48;
const SHAPE: &[usize] = &[SIDE, SIDE];

/// Two levels, with noise. All entries are positive, and exact in `f32`.
fn picture() -> Vec<f32> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let level = |i: usize| if i % SIDE < i / SIDE { 0.25 } else { 0.75 };
    (0..SIDE * SIDE).map(|i| level(i) + rng.random_range(-0.2..0.2)).collect()
}

fn blur<T: Precision>() -> Result<Convolution<T>> {
    Convolution::new(&[0.125, 0.75, 0.125].map(T::from_f64), &[1, 3], SHAPE, Boundary::Periodic)
}

/// Denoising in a box; sparse deblurring; smoothing; Poisson deblurring; a single prox.
pub fn all<T: Precision>() -> Result<Vec<Problem<'static, T>>> {
    let (fit, edges) = (|| SquaredL2::new(picture()), || Gradient::new(SHAPE, Boundary::Periodic));
    let variation = GroupL2::along(&[2, SIDE, SIDE], 0)?.scaled(0.05)?.after(edges()?);
    [
        vec![fit()?.term(), variation, Bounds::new(0.3, 1.0)?.term()],
        vec![fit()?.after(blur()?), L1::new().scaled(0.3)?.term()],
        vec![fit()?.term(), Hyperbolic::new(0.1)?.scaled(0.1)?.after(edges()?)],
        vec![Poisson::new(picture())?.after(blur()?), NonNegative::new().term()],
        vec![fit()?.term(), L1::new().scaled(0.3)?.term()],
    ]
    .into_iter()
    .map(Problem::new)
    .collect()
}

/// Robust regression on sparse rows, with a ridge; and in a box.
pub fn over_rows() -> Result<Vec<Problem<'static, f64>>> {
    let (rows, mut rng) = (picture().len() / 8, Xoshiro256PlusPlus::seed_from_u64(1));
    let entry = |k| (k / 3, rng.random_range(0..40), rng.random_range(-1.0..1.0));
    let matrix = Matrix::from_triplets(rows, 40, &(0..3 * rows).map(entry).collect::<Vec<_>>())?;
    let fit = Hyperbolic::new(0.1)?.shifted(picture()[..rows].to_vec())?;
    let fit = fit.after(MatrixOperator::new(matrix)?);
    let penalties = [SquaredL2::new(0.0)?.term(), Bounds::new(-0.1, 0.1)?.term()];
    penalties.into_iter().map(|penalty| Problem::new([fit.clone(), penalty])).collect()
}

/// `None` if the method does not apply.
pub fn attempt<T: Precision>(
    problem: &Problem<T>,
    method: Method,
    control: Control,
) -> Option<Solution<T>> {
    match minimize_with(problem, &Settings { method, control, ..Settings::default() }) {
        Err(Error::Invalid { reason, .. }) if reason.contains("does not apply") => None,
        outcome => Some(outcome.unwrap()),
    }
}
