//! The functions that couple their entries, against naive twins and optimality conditions.

mod contracts;
mod losses;
mod norms;
mod sets;
mod spectral;

use std::sync::Arc;

use fenchel_core::{Function, Operator, Result};
use fenchel_kernels::{Matrix, Order, Real, array, threads};
use fenchel_operators::MatrixOperator;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Uniform on (−1, 1).
fn random(length: usize, seed: u64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn scaled(x: &[f64], factor: f64) -> Vec<f64> {
    x.iter().map(|x| factor * x).collect()
}

fn dense<T: Real>(entries: &[T], rows: usize) -> Arc<dyn Operator<T> + '_> {
    let matrix = Matrix::dense(entries, rows, entries.len() / rows, Order::RowMajor);
    Arc::new(MatrixOperator::new(matrix.unwrap()).unwrap())
}

/// ABᵀ for row-major matrices with `inner` columns.
fn product(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    a.chunks(inner).flat_map(|a| b.chunks(inner).map(|b| array::dot(a, b))).collect()
}

fn prox<T: Real>(f: &dyn Function<T>, v: &[T], step: f64) -> Vec<T> {
    let mut x = v.to_vec();
    f.as_prox().unwrap().prox(&mut x, step).unwrap();
    x
}

/// The prox, after checking that it has the same bits on one thread and on three.
fn threaded_prox(f: &dyn Function<f64>, v: &[f64], step: f64) -> Vec<f64> {
    let [one, three] = [1, 3].map(|k| threads::install(Some(k), usize::MAX, || prox(f, v, step)));
    assert!(one == three, "{} depends on the threads", f.name());
    one
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let miss = array::largest([found, expected], |[a, b]| (a - b).abs());
    assert!(miss <= tolerance, "off by {miss:e}, more than {tolerance:e}");
}

#[track_caller]
fn assert_refused<F>(result: Result<F>, words: &str) {
    let message = result.err().expect("it is accepted").to_string();
    assert!(message.contains(words), "{message}");
}
