use std::sync::Arc;

use fenchel_core::{Conjugate, Function, Operator, Result, Smooth};
use fenchel_functions::{LeastSquares, Multinomial, Quadratic};
use fenchel_kernels::array;
use fenchel_operators::Diagonal;

use super::{assert_near, assert_refused, dense, product, prox, random, scaled, threaded_prox};

/// x + step·∇f(x) = v
#[track_caller]
fn assert_stationary(f: &dyn Function<f64>, v: &[f64], step: f64, tolerance: f64) {
    let (mut x, mut gradient) = (threaded_prox(f, v, step), v.to_vec());
    f.as_smooth().unwrap().gradient(&x, &mut gradient).unwrap();
    array::add(&mut x, step, &gradient);
    assert_near(&x, v, tolerance);
}

/// An operator that shows nothing but its products.
struct Opaque<'a>(Arc<dyn Operator<f64> + 'a>);

impl Operator<f64> for Opaque<'_> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.0.apply(x, out)
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        self.0.apply_adjoint(u, out)
    }
}

fn diagonal(entries: &[f64]) -> Arc<dyn Operator<f64>> {
    Arc::new(Diagonal::new(entries.to_vec()).unwrap())
}

#[test]
fn the_multinomial_loss_matches_its_definition() {
    let f = Multinomial::new([2, 0], 3).unwrap();
    let (x, mut gradient) = ([0.0, 2f64.ln(), 5f64.ln(), 900.0, 900.0, -900.0], [0.0; 6]);
    assert_near(&[f.gradient(&x, &mut gradient).unwrap()], &[3.2f64.ln()], 1e-15);
    assert_near(&gradient, &[0.125, 0.25, -0.375, -0.5, 0.5, 0.0], 1e-15);
    let confident = Multinomial::new([0], 2).unwrap().value(&[50.0, 0.0]).unwrap();
    assert_near(&[confident * 50f64.exp()], &[1.0], 1e-14);
    assert_refused(Multinomial::new([0, 3], 3), "entry 1 is 3");
}

#[test]
fn the_multinomial_prox_is_stationary_at_any_scale() {
    for classes in [1, 2, 7, 300] {
        let labels: Vec<usize> = (0..9000 / classes).map(|i| i % classes).collect();
        let v = random(labels.len() * classes, 1);
        let f = Multinomial::new(labels, classes).unwrap();
        for (size, step) in [(1.0, 1.0), (1e-6, 1e-8), (30.0, 0.01), (1.0, 1e8), (1e4, 1e3)] {
            let rounding = 1e-14 * size * (1.0 + f64::min(step, 1e3));
            assert_stationary(&f, &scaled(&v, size), step, rounding);
        }
    }
}

#[test]
fn a_quadratic_knows_its_curvature() {
    let f = Quadratic::new(dense(&[0.5, 0.0, 0.0, 1.0], 2), vec![-0.1, -1.0]).unwrap();
    assert_near(
        &[f.value(&[0.2, 1.0]).unwrap(), f.conjugate(&[0.0; 2]).unwrap()],
        &[-0.51, 0.51],
        1e-15,
    );
    assert_near(&[f.properties().strong_convexity, f.lipschitz().unwrap()], &[0.5, 1.0], 1e-10);

    let (n, factor) = (120, random(120 * 40, 2));
    for unit in [1e-8, 1.0, 1e8] {
        for (shift, is_convex) in [(0.1, true), (0.0, true), (-1e-5, false)] {
            let mut p = product(&factor, &factor, 40);
            (0..n).for_each(|i| p[i * n + i] += shift);
            let p = scaled(&p, unit);
            let f = Quadratic::new(dense(&p, n), unit).unwrap();
            let found = f.properties();
            assert_eq!((found.convex, f.as_prox().is_some()), (is_convex, is_convex));
            let least = shift.max(0.0) * unit;
            assert!((0.99 * least..=least).contains(&found.strong_convexity), "{found:?}");
            if is_convex {
                assert_stationary(&f, &random(n, 3), 0.5 / unit, 1e-12);
            }
        }
    }
}

#[test]
fn negative_curvature_is_found_in_any_operator() {
    for (least, is_convex) in [(0.5, true), (0.0, true), (-0.5, false)] {
        let entries: Vec<f64> =
            (0..5000).map(|i| if i == 7 { least } else { 1.0 + 1e-4 * f64::from(i) }).collect();
        for p in [diagonal(&entries), Arc::new(Opaque(diagonal(&entries)))] {
            let f = Quadratic::new(p, 1.0).unwrap();
            assert_eq!(f.properties().convex, is_convex);
            let bounds = 0.9 * least.max(0.0)..=least.max(0.0);
            assert!(bounds.contains(&f.properties().strong_convexity), "{:?}", f.properties());
            if is_convex {
                assert_stationary(&f, &random(5000, 4), 2.0, 1e-12);
            }
        }
    }
}

#[test]
fn a_quadratic_needs_a_symmetric_matrix() {
    assert_refused(Quadratic::new(dense(&[1.0, 1e-4, 0.0, 1.0], 2), 0.0), "not symmetric");
    assert_refused(Quadratic::new(dense(&[1.0; 6], 2), 0.0), "square");
    assert_refused(Quadratic::new(dense(&[1.0], 1), f64::NAN), "q: must be finite");
    let flat = Quadratic::new(dense(&[0.0; 4], 2), 1.0).unwrap();
    assert_near(&prox(&flat, &[3.0, 0.0], 2.0), &[1.0, -2.0], 1e-15);
}

#[test]
fn least_squares_has_a_prox_for_any_shape() {
    let f = LeastSquares::new(dense(&[2.0, 0.0, 0.0, 1.0], 2), vec![4.0, 0.5]).unwrap();
    assert_eq!(f.value(&[0.0; 2]).unwrap(), 8.125);
    for (rows, columns) in [(60, 10), (10, 300)] {
        let (a, b, v) = (random(rows * columns, 5), random(rows, 6), random(columns, 7));
        for a in [dense(&a, rows), Arc::new(Opaque(dense(&a, rows)))] {
            let f = LeastSquares::new(a, &b).unwrap();
            for step in [1e-6, 1.0, 1e3] {
                assert_stationary(&f, &v, step, 1e-12 * (1.0 + step));
            }
        }
    }
}
