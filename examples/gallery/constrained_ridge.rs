//! Ridge regression whose coefficients sum to one, by ADMM: f(x) + g(z) with x = z.

use fenchel::functions::{Affine, Calculus, LeastSquares, SquaredL2};
use fenchel::{Control, Problem, Result, Settings, TwoBlocks};

use crate::data::{Random, dense};
use crate::drawing::{Axis, Curve, Panel};

pub fn run() -> Result<Vec<Panel>> {
    let mut random = Random::seeded();
    let entries = random.normals(40 * 20, 1.0);
    let truth: Vec<f64> = (0..20).map(|_| random.uniform(-0.1, 0.5)).collect();
    let a = dense(&entries, 40)?;
    let b = random.observe(&a, &truth, 0.5)?;

    let f =
        Problem::new([LeastSquares::new(a, &b)?.term(), SquaredL2::weighted(0.0, 5.0)?.term()])?;
    let g = Problem::new([Affine::new(dense(&[1.0; 20], 1)?, 1.0)?.term()])?;
    let free = fenchel::minimize(&f)?.x;
    let blocks = TwoBlocks { f, g, a: None, b: None, c: 0.0.into() };
    let control = Control { tol: 1e-9, trace: true, ..Control::default() };
    let solution = fenchel::admm(&blocks, &Settings { control, ..Settings::default() })?;
    let z = &solution.x[20..];
    let (sum, free_sum) = (z.iter().sum::<f64>(), free.iter().sum::<f64>());
    println!("{}", solution.message());
    println!("the coefficients sum to {sum:.6}, and to {free_sum:.6} if left free");

    let both = vec![Curve::of("summing to one", z).dotted(), Curve::of("free", &free).dotted()];
    let history = vec![Curve::traced("admm", &solution, |at| at.residual)];
    Ok(vec![
        Panel::Curves("Coefficients", Axis::Linear("feature"), Axis::Linear(""), both),
        Panel::Curves("Convergence", Axis::Linear("iteration"), Axis::Log("residual"), history),
    ])
}
