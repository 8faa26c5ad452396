//! Problems large enough for each fast path and for threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use fenchel::linear::{Estimator, Loss, Options, path};
use fenchel::{Control, Error, Status};

use crate::synthetic::{LAYOUTS, Synthetic};

/// Each fit of the path is optimal by plain loops, agrees across layouts, and has the same bits
/// on one thread and on three.
fn check(problem: &Synthetic, alphas: &[f64], l1_ratio: f64, most_iterations: usize) {
    let candidates: Vec<_> =
        alphas.iter().map(|&alpha| problem.objective(alpha, l1_ratio)).collect();
    let on = |threads: usize, tol: f64| Options {
        control: Control { tol, threads: Some(threads), ..Default::default() },
        ..Default::default()
    };
    let best =
        problem.with_data(LAYOUTS[0], |data| path(&candidates, data, &on(2, 1e-12)).unwrap());
    for layout in LAYOUTS {
        let [serial, fits] = problem.with_data(layout, |data| {
            [1, 3].map(|threads| path(&candidates, data, &on(threads, 1e-6)).unwrap())
        });
        assert_eq!(serial, fits);
        for ((fit, best), &alpha) in fits.iter().zip(&best).zip(alphas) {
            let (optimum, violation) =
                problem.judge(alpha, l1_ratio, &Options::default(), &best.coefficients);
            let (value, _) = problem.judge(alpha, l1_ratio, &Options::default(), &fit.coefficients);
            assert!(violation < 1e-6, "{violation:e} at {alpha}: {}", best.message);
            assert_eq!(fit.status, Status::Converged, "{layout:?} at {alpha}: {}", fit.message);
            assert!(
                value - optimum <= fit.gap + 1e-13 * optimum,
                "{layout:?} at {alpha}: {:e} but {}",
                value - optimum,
                fit.message
            );
            assert!(
                fit.iterations <= most_iterations,
                "{layout:?} at {alpha}: {} iterations",
                fit.iterations
            );
        }
    }
}

#[test]
fn wide_data() {
    let alphas: Vec<f64> = (0..20).map(|k| 0.3 * 0.75_f64.powi(k)).collect();
    for loss in [Loss::Squared, Loss::Logistic] {
        let problem = Synthetic::new(loss, 150, 2500, 1.0, 2.0, 0);
        check(&problem, &alphas, 1.0, 20);
        check(&problem, &[1e-3], 1.0, 30);
        check(&problem, &[1e-2], 0.1, 30);
        check(&problem, &[1.0, 1e-3], 0.0, 20);
    }
}

#[test]
fn tall_data() {
    for loss in [Loss::Squared, Loss::Logistic] {
        let problem = Synthetic::new(loss, 16_000, 100, 1.0, 2.0, 1);
        check(&problem, &[1e-2], 1.0, 15);
        check(&problem, &[1e-5], 0.0, 15);
        check(&problem, &[0.0], 0.0, 15);
        check(&problem, &[0.1, 0.03, 0.01, 0.003, 0.001], 0.5, 15);
    }
}

#[test]
fn tall_data_that_a_sample_misrepresents() {
    for loss in [Loss::Squared, Loss::Logistic] {
        let mut problem = Synthetic::new(loss, 16_000, 100, 1.0, 0.0, 2);
        problem.columns[20]
            .iter_mut()
            .enumerate()
            .for_each(|(i, x)| *x = if i % 4001 == 77 { 50.0 * *x } else { 0.0 });
        problem.columns[21][9000] = 300.0;
        check(&problem, &[1e-4], 0.5, 20);
        problem.weights = Some(
            (0..16_000).map(|i| if i % 1500 == 3 { 2000.0 } else { f64::from(i > 5000) }).collect(),
        );
        check(&problem, &[1e-4], 0.5, 20);
    }
}

#[test]
fn sparse_data() {
    for loss in [Loss::Squared, Loss::Logistic] {
        let problem = Synthetic::new(loss, 1200, 2400, 0.02, 3.0, 3);
        check(&problem, &[3e-3, 5e-4], 1.0, 25);
        check(&problem, &[1e-3], 0.0, 15);
    }
}

#[test]
fn sparse_columns_that_are_copies_of_each_other() {
    // Most columns have one entry, and all such columns of a row are the same once scaled.
    let mut problem = Synthetic::new(Loss::Squared, 300, 3000, 0.003, 0.0, 5);
    for column in &mut problem.columns {
        let length = column.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-9);
        column.iter_mut().for_each(|x| *x /= length);
    }
    check(&problem, &[1e-5], 1.0, 30);
}

#[test]
fn a_few_free_columns_do_not_hold_up_the_certificate() {
    let mut problem = Synthetic::new(Loss::Squared, 400, 3000, 0.02, 0.0, 6);
    problem.columns.iter_mut().for_each(|column| column[7] *= 1000.0);
    let weights: Vec<f64> = (0..3000).map(|j| f64::from(j >= 2)).collect();
    let options = Options { penalty_weights: Some(&weights), ..Default::default() };
    for layout in LAYOUTS {
        let fit = problem.with_data(layout, |data| {
            problem.objective(1e-5, 0.0).fit_with(data, &options).unwrap()
        });
        assert!(
            fit.status == Status::Converged && fit.iterations <= 6,
            "{layout:?}: {} after {}",
            fit.message,
            fit.iterations
        );
    }
}

#[test]
fn cancelling_works_at_every_poll() {
    let problem = Synthetic::new(Loss::Logistic, 100, 600, 1.0, 1.0, 4);
    problem.with_data(LAYOUTS[1], |data| {
        let outcome = |limit: usize| {
            let polls = AtomicUsize::new(0);
            let cancel = || polls.fetch_add(1, Ordering::Relaxed) >= limit;
            let options = Options {
                control: Control { cancel: Some(&cancel), ..Default::default() },
                ..Default::default()
            };
            (problem.objective(0.01, 1.0).fit_with(data, &options), polls.into_inner())
        };
        let (fit, polls) = outcome(usize::MAX);
        assert!(polls > fit.unwrap().iterations);
        assert!((0..polls).all(|limit| matches!(outcome(limit).0, Err(Error::Cancelled))));
    });
}
