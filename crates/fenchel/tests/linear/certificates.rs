//! The gap is never below the true suboptimality, wherever a run is cut short.

use fenchel::linear::{Estimator, Loss, Options};
use fenchel::{Control, Method, Status};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::synthetic::{LAYOUTS, Synthetic};

#[test]
fn gaps_bound_the_suboptimality_of_random_problems() {
    for seed in 0..600 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let loss = if rng.random() { Loss::Squared } else { Loss::Logistic };
        let (rows, columns) = (rng.random_range(30..120), rng.random_range(1..150));
        let mut problem = Synthetic::new(
            loss,
            rows,
            columns,
            [0.2, 1.0][rng.random_range(0..2)],
            rng.random_range(0.0..4.0),
            seed,
        );
        if rng.random() {
            problem.weights =
                Some((0..rows).map(|i| f64::from(rng.random_range(u8::from(i < 2)..4))).collect());
        }
        if rng.random_bool(0.2) {
            problem.columns[columns / 2] = problem.columns[0].clone();
        }
        let penalty_weights: Vec<f64> = (0..columns)
            .map(|j| {
                [1.0, 0.0, f64::INFINITY].get(j).copied().unwrap_or(rng.random_range(0.5..2.0))
            })
            .collect();
        let (alpha, l1_ratio) = (
            10_f64.powf(rng.random_range(-4.0..-0.5)),
            [0.0, 0.5, 1.0, 1.0][rng.random_range(0..4)],
        );
        let options = Options {
            fit_intercept: rng.random_bool(0.7),
            positive: rng.random_bool(0.25),
            penalty_weights: (loss == Loss::Squared && rng.random()).then_some(&penalty_weights),
            method: [Method::Auto, Method::Cd, Method::Newton][rng.random_range(0..3)],
            ..Default::default()
        };

        problem.with_data(LAYOUTS[rng.random_range(0..3)], |data| {
            let fit = |tol: f64, max_iter: Option<usize>| {
                let options =
                    Options { control: Control { tol, max_iter, ..Default::default() }, ..options };
                let fit = problem.objective(alpha, l1_ratio).fit_with(data, &options).unwrap();
                let (value, violation) =
                    problem.judge(alpha, l1_ratio, &options, &fit.coefficients);
                assert!(
                    (value / fit.objective - 1.0).abs() < tol.clamp(1e-11, 1e-9),
                    "seed {seed}: {value} is not {}",
                    fit.objective
                );
                (fit, value, violation)
            };
            let (best, optimum, violation) = fit(1e-12, None);
            // A step on one coordinate would gain violation²/2L, and no column's L here reaches 30.
            assert!(
                violation * violation / 60.0 <= best.gap && best.gap <= 1e-11 * optimum,
                "seed {seed}: violation {violation:e}; {}",
                best.message
            );
            for (tol, max_iter) in [
                (1e-2, None),
                (1e-6, None),
                (1e-10, None),
                (1e-10, Some(0)),
                (1e-10, Some(1)),
                (1e-10, Some(3)),
            ] {
                let (fit, value, _) = fit(tol, max_iter);
                assert!(
                    value - optimum <= fit.gap,
                    "seed {seed}, {tol}, {max_iter:?}: {:e} but {}",
                    value - optimum,
                    fit.message
                );
                assert!(
                    fit.status == Status::Converged || max_iter.is_some(),
                    "seed {seed}, {tol}: {}",
                    fit.message
                );
                assert!(fit.status != Status::Converged || fit.gap <= tol * fit.objective);
            }
        });
    }
}

#[test]
fn an_exact_fit_converges() {
    for (rows, columns) in [(200, 12), (20, 60)] {
        let mut problem = Synthetic::new(Loss::Squared, rows, columns, 1.0, 1.0, 0);
        problem.y = problem.columns[0]
            .iter()
            .zip(&problem.columns[1])
            .map(|(a, b)| 3.0 * a - b + 5.0)
            .collect();
        for layout in LAYOUTS {
            let fit =
                problem.with_data(layout, |data| problem.objective(0.0, 1.0).fit(data).unwrap());
            assert_eq!(fit.status, Status::Converged, "{}", fit.message);
            assert!(
                problem
                    .predict(&fit.coefficients)
                    .iter()
                    .zip(&problem.y)
                    .all(|(z, y)| (z - y).abs() < 1e-9)
            );
        }
    }
}

#[test]
fn a_direction_that_the_gram_matrix_cannot_see_is_not_overlooked() {
    for seed in 0..60 {
        let loss = [Loss::Squared, Loss::Logistic][seed as usize % 2];
        let plain = Synthetic::new(loss, 300, 20, 1.0, 0.0, seed);
        // The second column, which matters, survives only as a faint difference from the first.
        let mut faint = plain.clone();
        let size = 10_f64.powi(-9 - (seed as i32 / 2) % 4);
        faint.columns[1] =
            plain.columns[0].iter().zip(&plain.columns[1]).map(|(a, b)| a + size * b).collect();
        for method in [Method::Cd, Method::Newton] {
            let options = Options { method, ..Default::default() };
            let [best, fit] = [&plain, &faint].map(|problem| {
                problem.with_data(LAYOUTS[0], |data| {
                    problem.objective(0.0, 0.0).fit_with(data, &options).unwrap()
                })
            });
            // Storing the faint column rounds it, which moves the optimum a little.
            assert!(
                fit.objective - 1.001 * best.objective <= fit.gap,
                "seed {seed}, {method:?}: {}",
                fit.message
            );
        }
    }
}

#[test]
fn nearly_collinear_free_columns_are_solved_or_not_claimed() {
    // Powers and Chebyshev polynomials span the same space, but only the latter are well conditioned.
    let t: Vec<f64> = (0..300).map(|i| f64::from(i) / 299.0).collect();
    let y: Vec<f64> = t.iter().map(|t| (40.0 * t * t).sin()).collect();
    for degree in 1..=14 {
        let fit = |basis: &dyn Fn(f64, i32) -> f64| {
            let columns = (1..=degree).map(|k| t.iter().map(|&t| basis(t, k)).collect()).collect();
            let problem = Synthetic { columns, y: y.clone(), weights: None, loss: Loss::Squared };
            problem.with_data(LAYOUTS[0], |data| problem.objective(0.0, 1.0).fit(data).unwrap())
        };
        let (powers, optimum) =
            (fit(&f64::powi), fit(&|t, k| (f64::from(k) * (2.0 * t - 1.0).acos()).cos()));
        assert_eq!(optimum.status, Status::Converged);
        assert!(
            powers.objective - optimum.objective <= powers.gap,
            "degree {degree}: {}",
            powers.message
        );
        assert!(
            powers.status == Status::Converged || degree > 9,
            "degree {degree}: {}",
            powers.message
        );
    }
}
