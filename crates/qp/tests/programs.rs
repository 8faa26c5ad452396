//! The Rust interface, on programs whose answers are known.

use std::sync::atomic::{AtomicUsize, Ordering};

use fenchel_core::{Control, Error, Status};
use fenchel_kernels::{Matrix, Order};
use fenchel_qp::{Method, Options, Problem, Solver, Update, solve, solve_with};

const INF: f64 = f64::INFINITY;

fn dense(values: &[f64], columns: usize) -> Matrix<'_> {
    Matrix::dense(values, values.len() / columns, columns, Order::RowMajor).unwrap()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let close = actual.iter().zip(expected).all(|(a, e)| (a - e).abs() <= tolerance);
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

/// Its optimum is x = (0.3, 0.7) with y = (−2.9, 0, 0.2).
fn small() -> Problem<'static> {
    let (p, a) = (dense(&[4.0, 1.0, 0.0, 2.0], 2), dense(&[1.0, 1.0, 1.0, 0.0, 0.0, 1.0], 2));
    Problem::new(p, &[1.0, 1.0], a, &[1.0, 0.0, 0.0], &[1.0, 0.7, 0.7])
}

/// A membrane on a square grid that is pressed onto a floor, whose factor has a tree of wide nodes.
/// The load is chosen so that the shape is known.
struct Membrane {
    values: Vec<f64>,
    indices: Vec<i32>,
    offsets: Vec<i32>,
    counting: Vec<i32>,
    load: Vec<f64>,
    shape: Vec<f64>,
    constants: [Vec<f64>; 3],
}

impl Membrane {
    fn new(side: usize) -> Self {
        let n = side * side;
        let shape: Vec<f64> = (0..n).map(|k| (0.37 * k as f64).sin().max(0.0)).collect();
        let (mut values, mut indices, mut offsets, mut load) = (vec![], vec![], vec![0], vec![]);
        for k in 0..n {
            let near =
                |&j: &usize| (j / side).abs_diff(k / side) + (j % side).abs_diff(k % side) <= 1;
            let mut force = if shape[k] == 0.0 { 1.0 } else { 0.0 };
            for j in (k.saturating_sub(side)..n.min(k + side + 1)).filter(near) {
                let entry = if j == k { 4.5 } else { -1.0 };
                values.push(entry);
                indices.push(j as i32);
                force -= entry * shape[j];
            }
            offsets.push(values.len() as i32);
            load.push(force);
        }
        let constants = [1.0, 0.0, INF].map(|value| vec![value; n]);
        Self {
            values,
            indices,
            offsets,
            counting: (0..=n as i32).collect(),
            load,
            shape,
            constants,
        }
    }

    fn problem(&self) -> Problem<'_> {
        let (n, [ones, l, u]) = (self.load.len(), &self.constants);
        let p = Matrix::sparse(&self.values, &self.indices, &self.offsets, n, n, Order::RowMajor);
        let a = Matrix::sparse(ones, &self.counting[..n], &self.counting, n, n, Order::RowMajor);
        Problem::new(p.unwrap(), &self.load, a.unwrap(), l, u)
    }
}

#[test]
fn every_method_finds_the_optimum_and_its_multipliers() {
    for method in Method::NAMES {
        let options = Options { method: method.parse().unwrap(), ..Options::default() };
        let control = Control { tol: 1e-9, ..Control::default() };
        let found = solve_with(&Problem { constant: 2.0, ..small() }, options, control).unwrap();
        assert!(found.success(), "{method}");
        assert_close(&[found.x, found.dual].concat(), &[0.3, 0.7, -2.9, 0.0, 0.2], 1e-7);
        assert_close(&[found.objective], &[3.88], found.gap.unwrap() + 1e-8);
    }
}

#[test]
fn a_large_factor_gives_the_same_bits_on_any_number_of_threads() {
    let membrane = Membrane::new(110);
    let [one, two] = [1, 2].map(|threads| {
        let options = Options { method: Method::InteriorPoint, ..Options::default() };
        let control = Control { tol: 1e-11, threads: Some(threads), ..Control::default() };
        solve_with(&membrane.problem(), options, control).unwrap()
    });
    assert!(one.success() && one.iterations < 30);
    assert_close(&one.x, &membrane.shape, 1e-3);
    assert!(one == two);
}

#[test]
fn without_room_for_a_factor_it_takes_products_alone() {
    let membrane = Membrane::new(30);
    let options = Options { memory_limit: 1 << 15, tol_rel: Some(0.0), ..Options::default() };
    let found = solve_with(&membrane.problem(), options, Control::default()).unwrap();
    assert_eq!((found.status, found.method), (Status::Converged, "primal-dual"));
    assert_close(&found.x, &membrane.shape, 1e-5);
}

#[test]
fn certificates_are_the_known_rays() {
    let (zero, ones) = (dense(&[0.0], 1), dense(&[1.0, 1.0], 1));
    let mut problem = Problem::new(zero, &[1.0], ones, &[-INF, 1e-4], &[0.0, INF]);
    let found = solve(&problem).unwrap();
    assert_eq!(found.status, Status::Infeasible);
    assert_close(&found.certificate.unwrap(), &[1.0, -1.0], 1e-8);

    problem.l = &[-INF, -INF];
    let found = solve(&problem).unwrap();
    assert_eq!((found.status, found.certificate), (Status::Unbounded, Some(vec![-1.0])));
    assert!(found.x[0] <= 0.0);
}

#[test]
fn a_refused_update_changes_nothing() {
    let mut solver = Solver::new(&small()).unwrap();
    let saddle = Some(dense(&[1.0, 2.0, 2.0, 1.0], 2));
    let refusal = solver.update(&Update { q: Some(&[9.0, 0.0]), p: saddle, ..Update::default() });
    assert!(matches!(refusal, Err(Error::Invalid { argument, .. }) if argument == "P"));
    assert_eq!(solver.solve().unwrap(), solve(&small()).unwrap());
}

#[test]
fn a_solver_outlives_a_cancellation_at_any_moment() {
    let membrane = Membrane::new(40);
    let mut solver = Solver::new(&membrane.problem()).unwrap();
    for allowed in 0..8 {
        let polls = AtomicUsize::new(0);
        let cancel = || polls.fetch_add(1, Ordering::Relaxed) >= allowed;
        let watch = Control { tol: 0.0, cancel: Some(&cancel), ..Control::default() }.start();
        assert!(matches!(solver.solve_with(&watch.unwrap()), Err(Error::Cancelled)));
    }
    assert_close(&solver.solve().unwrap().x, &membrane.shape, 0.05);
}
