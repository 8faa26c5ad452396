//! The separable functions that the tests go through, and short ways to call them.

use fenchel_core::{Function, Result};
use fenchel_functions::conformance::check_function;
use fenchel_functions::*;
use fenchel_kernels::Real;

pub const LENGTH: usize = 6;
const INF: f64 = f64::INFINITY;

pub fn labels() -> Vec<f32> {
    vec![1.0, -1.0, -1.0, 1.0, 1.0, -1.0]
}

pub fn offsets() -> Vec<f64> {
    vec![0.3, -1.7, 0.0, 2.1, -0.2, 0.9]
}

pub fn weights() -> Vec<f64> {
    vec![0.7, 0.0, 3.0, 1.0, 0.1, 2.0]
}

pub fn convex<T: Real>() -> Result<Vec<SharedFunction<'static, T>>> {
    Ok(vec![
        L1::new().shared(),
        L1::weighted(weights())?.shared(),
        SquaredL2::new(offsets())?.shared(),
        SquaredL2::weighted(0.5, weights())?.shared(),
        Bounds::new(-0.1, 0.7)?.shared(),
        Bounds::new(vec![-INF, 0.0, 0.3, -INF, -2.0, 1.0], vec![0.1, INF, 0.3, INF, 1.0, 4.0])?
            .shared(),
        NonNegative::new().shared(),
        Linear::new(offsets())?.shared(),
        Huber::new(0.7)?.shared(),
        Logistic::new(labels())?.shared(),
        Hinge::new(labels())?.shared(),
        SquaredHinge::new(labels())?.shared(),
        Quantile::new(0.3)?.shared(),
        Poisson::new(weights())?.shared(),
        LogBarrier::new().shared(),
        Entropy::new().shared(),
        Hyperbolic::new(0.05)?.shared(),
    ])
}

pub fn nonconvex<T: Real>() -> Result<Vec<SharedFunction<'static, T>>> {
    Ok(vec![
        Cauchy::new(0.4)?.shared(),
        Welsch::new(0.4)?.shared(),
        L0::new().shared(),
        Mcp::new(0.8, 3.0)?.shared(),
        Scad::new(0.8, 3.7)?.shared(),
    ])
}

pub fn all<T: Real>() -> Result<Vec<SharedFunction<'static, T>>> {
    Ok([convex()?, nonconvex()?].concat())
}

/// Lists every function that fails the conformance suite.
#[track_caller]
pub fn assert_conform<T: Real>(functions: &[SharedFunction<T>], seeds: u64) {
    let failure = |(k, f): (usize, &SharedFunction<T>)| {
        let length = f.dimension().unwrap_or(LENGTH);
        let error = (0..seeds).find_map(|seed| check_function(f, length, seed).err())?;
        Some(format!("{k} in {}: {error}", std::any::type_name::<T>()))
    };
    let failures: Vec<String> = functions.iter().enumerate().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub fn prox<T: Real>(f: &dyn Function<T>, v: &[T], step: f64) -> Vec<T> {
    let mut v = v.to_vec();
    f.as_prox().unwrap().prox(&mut v, step).unwrap();
    v
}

pub fn gradient<T: Real>(f: &dyn Function<T>, x: &[T]) -> Vec<T> {
    let mut gradient = x.to_vec();
    f.as_smooth().unwrap().gradient(x, &mut gradient).unwrap();
    gradient
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs();
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(agree, "{found:?} is not {expected:?}");
}
