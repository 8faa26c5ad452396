//! Small problems with closed forms, on inputs that trip solvers up.

use std::sync::Arc;

use fenchel::functions::{ElasticNetPenalty, SquaredLoss, SumOfLosses, SumOfPenalties};
use fenchel::linear::{
    Coefficients, Dataset, Estimator, Fit, Lasso, LogisticRegression, Loss, Options, Ridge,
    alpha_grid, default_grid,
};
use fenchel::{Control, Design, Matrix, Method, Order, Problem, Status, Term, minimize};

use crate::synthetic::{LAYOUTS, Synthetic};

/// The four rows (±1, ±1), with y = Xw: the lasso is a soft threshold of w.
fn orthogonal(w: [f64; 2]) -> Synthetic {
    let columns = vec![vec![1.0, 1.0, -1.0, -1.0], vec![1.0, -1.0, 1.0, -1.0]];
    let y = (0..4).map(|i| w[0] * columns[0][i] + w[1] * columns[1][i]).collect();
    Synthetic { columns, y, weights: None, loss: Loss::Squared }
}

/// One column of ±1 that agrees with three labels in four: l1-logistic gives logit(¾ − α).
fn three_in_four(unit: f64) -> Synthetic {
    let weights = Some(vec![3000.0, 1000.0, 3000.0, 1000.0]);
    Synthetic {
        columns: vec![vec![unit, unit, -unit, -unit]],
        y: vec![1.0, -1.0, -1.0, 1.0],
        weights,
        loss: Loss::Logistic,
    }
}

#[track_caller]
fn assert_fit(fit: &Fit, w: &[f64], intercept: f64) {
    assert_eq!(fit.status, Status::Converged, "{}", fit.message);
    let close = |actual: f64, expected: f64| (actual - expected).abs() <= 1e-6 * expected.abs();
    assert!(
        fit.coefficients
            .to_dense()
            .iter()
            .zip(w)
            .all(|(&actual, &expected)| close(actual, expected)),
        "{fit:?}"
    );
    assert!(close(1.0 + fit.coefficients.intercept, 1.0 + intercept), "{fit:?}");
}

#[track_caller]
fn assert_lasso(problem: &Synthetic, alpha: f64, options: Options, w: &[f64], intercept: f64) {
    for layout in LAYOUTS {
        for method in [Method::Auto, Method::Cd, Method::Newton] {
            let options = Options {
                method,
                control: Control { tol: 1e-12, ..Default::default() },
                ..options
            };
            assert_fit(
                &problem.with_data(layout, |data| {
                    problem.objective(alpha, 1.0).fit_with(data, &options).unwrap()
                }),
                w,
                intercept,
            );
        }
    }
}

#[test]
fn units_and_offsets_do_not_matter() {
    for unit in [1e-60, 1e-3, 1.0, 1e60] {
        let mut problem = orthogonal([3.0, 1.0]);
        problem.columns.iter_mut().flatten().chain(&mut problem.y).for_each(|value| *value *= unit);
        assert_lasso(&problem, 0.5 * unit * unit, Options::default(), &[2.5, 0.5], 0.0);
    }
    for offset in [10.0, 1.7e9] {
        let mut problem = orthogonal([3.0, 1.0]);
        problem.columns.iter_mut().flatten().for_each(|value| *value += offset);
        assert_lasso(&problem, 0.5, Options::default(), &[2.5, 0.5], -3.0 * offset);
    }
    for unit in [1e-90, 1.0, 1e90] {
        assert_lasso(
            &three_in_four(unit),
            0.05 * unit,
            Options::default(),
            &[(0.7_f64 / 0.3).ln() / unit],
            0.0,
        );
    }
}

#[test]
fn options_shape_the_penalty() {
    let problem = orthogonal([3.0, 1.0]);
    assert_lasso(
        &problem,
        0.5,
        Options { penalty_weights: Some(&[1.0, 0.0]), ..Default::default() },
        &[2.5, 1.0],
        0.0,
    );
    assert_lasso(
        &problem,
        0.5,
        Options { penalty_weights: Some(&[1.0, f64::INFINITY]), ..Default::default() },
        &[2.5, 0.0],
        0.0,
    );
    assert_lasso(
        &orthogonal([-3.0, 1.0]),
        0.5,
        Options { positive: true, ..Default::default() },
        &[0.0, 0.5],
        0.0,
    );
    let mut stretched = problem;
    stretched.columns[1].iter_mut().for_each(|value| *value *= 100.0);
    assert_lasso(
        &stretched,
        0.5,
        Options { standardize: true, ..Default::default() },
        &[2.5, 0.005],
        0.0,
    );
}

#[test]
fn a_penalized_column_that_has_underflowed_is_left_out() {
    let mut problem = orthogonal([3.0, 1.0]);
    problem.columns[1].iter_mut().for_each(|value| *value *= 1e-170);
    assert_lasso(&problem, 0.5, Options::default(), &[2.5, 0.0], 0.0);
    for layout in LAYOUTS {
        let fit = problem.with_data(layout, |data| Ridge { alpha: 4.0 }.fit(data).unwrap());
        assert_fit(&fit, &[1.5], 0.0);
    }
}

#[test]
fn the_intercept_is_free() {
    let mut problem = three_in_four(1.0);
    (problem.y, problem.weights) = (vec![1.0, 1.0, 1.0, -1.0], None);
    assert_lasso(&problem, 1.0, Options::default(), &[0.0], 3_f64.ln());
}

#[test]
fn each_model_has_its_own_convention() {
    let ridge = orthogonal([3.0, 1.0])
        .with_data(LAYOUTS[0], |data| Ridge { alpha: 4.0 }.fit(data).unwrap());
    assert_fit(&ridge, &[1.5, 0.5], 0.0);
    assert!((ridge.objective - 20.0).abs() < 1e-12);
    let logistic = three_in_four(1.0).with_data(LAYOUTS[0], |data| {
        LogisticRegression { c: 1.0 / 400.0, l1_ratio: 1.0 }.fit(data).unwrap()
    });
    assert!((logistic.coefficients.values[0] - 0.8473).abs() < 1e-3);
}

#[test]
fn the_grid_starts_where_the_first_feature_enters() {
    let top = |problem: &Synthetic, options: Options| {
        problem.with_data(LAYOUTS[2], |data| {
            alpha_grid(Loss::Squared, 1.0, 3, 0.01, data, &options).unwrap()
        })
    };
    let weighted = Synthetic { weights: Some(vec![3.0, 1.0, 1.0, 3.0]), ..orthogonal([3.0, 1.0]) };
    let close = |grid: Vec<f64>, top: f64| {
        grid.iter()
            .zip([1.0, 0.1, 0.01])
            .all(|(alpha, share)| (alpha / (top * share) - 1.0).abs() < 1e-12)
    };
    assert!(close(top(&weighted, Options::default()), 3.5));
    assert!(close(
        top(&orthogonal([-50.0, 1.0]), Options { positive: true, ..Default::default() }),
        1.0
    ));
    // The columns' weighted correlation is ½, so with the first one fitted, the second pulls with 1 − ¼.
    assert!(close(
        top(&weighted, Options { penalty_weights: Some(&[0.0, 2.0]), ..Default::default() }),
        0.375
    ));
}

#[test]
fn a_ridge_grid_follows_the_columns_and_not_the_targets() {
    for unit in [1e-8, 1e8] {
        let mut problem = orthogonal([3.0 * unit, unit]);
        problem.columns.iter_mut().flatten().for_each(|value| *value *= 10.0);
        let grid = problem.with_data(LAYOUTS[0], |data| {
            default_grid(Loss::Squared, 0.0, data, &Options::default()).unwrap()
        });
        assert!((grid[0] / 2000.0 - 1.0).abs() < 1e-12 && (grid[99] / 0.1 - 1.0).abs() < 1e-12);
    }
}

#[test]
fn separable_classes_without_a_penalty_have_no_minimizer() {
    let problem = Synthetic { y: vec![1.0, 1.0, -1.0, -1.0], ..three_in_four(1.0) };
    for method in [Method::Cd, Method::Newton] {
        let options = Options { method, ..Default::default() };
        let fit = problem.with_data(LAYOUTS[0], |data| {
            problem.objective(0.0, 0.0).fit_with(data, &options).unwrap()
        });
        assert_eq!(fit.status, Status::Unbounded);
    }
}

#[test]
fn empty_sparse_columns_are_free() {
    let (dense, columns) = (orthogonal([3.0, 1.0]), 1_000_002);
    let (values, offsets): (_, Vec<i32>) =
        (dense.columns.concat(), (0..=columns).map(|j| 4 * j.min(2) as i32).collect());
    let x = Matrix::sparse(
        &values,
        &[0, 1, 2, 3, 0, 1, 2, 3],
        &offsets,
        4,
        columns,
        Order::ColumnMajor,
    )
    .unwrap();
    let fit = Lasso { alpha: 0.5 }.fit(&Dataset::new(x, &dense.y)).unwrap();
    assert_fit(&fit, &[2.5, 0.5], 0.0);
    assert_eq!(fit.coefficients.indices, [0, 1]);
}

#[test]
fn single_precision_data_gets_single_precision_answers_where_they_suffice() {
    let values = [1.0_f32, 1.0, -1.0, -1.0];
    let intercept = |offset: f64| {
        let y = [3.3, 2.9, -3.1, -2.7].map(|y| y + offset);
        let fit = Lasso { alpha: 0.1 }
            .fit(&Dataset::new(Matrix::dense(&values, 4, 1, Order::RowMajor).unwrap(), &y))
            .unwrap();
        assert_fit(&fit, &[2.9], offset + 0.1);
        fit.coefficients.intercept
    };
    assert_eq!(intercept(0.0), f64::from(0.1_f32));
    assert!((intercept(1e8) - 100_000_000.1).abs() < 1e-6);
}

#[test]
fn a_warm_start_is_used_only_if_it_helps() {
    let problem = orthogonal([3.0, 1.0]);
    for (w, iterations) in [([2.5, 0.5], 0), ([1e30, f64::NAN], 1)] {
        let start = Coefficients::from_dense(&w, 0.0);
        let fit = problem.with_data(LAYOUTS[0], |data| {
            Lasso { alpha: 0.5 }
                .fit_with(
                    data,
                    &Options { start: Some(std::slice::from_ref(&start)), ..Default::default() },
                )
                .unwrap()
        });
        assert_fit(&fit, &[2.5, 0.5], 0.0);
        assert_eq!(fit.iterations, iterations);
    }
}

#[test]
fn a_lasso_can_be_typed_as_a_sum() {
    let data = orthogonal([3.0, 1.0]);
    let (values, shares) = (data.columns.concat(), vec![0.25; 4]);
    let (design, _) = Design::new(
        Matrix::dense(&values, 4, 2, Order::ColumnMajor).unwrap(),
        false,
        &shares,
        &shares,
    )
    .unwrap();
    let loss = Term::composed(
        Arc::new(SumOfLosses::new(SquaredLoss, data.y, shares).unwrap()),
        Arc::new(design),
    );
    let penalty = Term::new(Arc::new(
        SumOfPenalties::new(ElasticNetPenalty { l1: 0.5, ..Default::default() }, 2, None, None)
            .unwrap(),
    ));
    let problem = Problem::new([penalty, loss]).unwrap();
    let solution = minimize(&problem).unwrap();
    assert!(
        solution.success()
            && (solution.x[0] - 2.5).abs() < 1e-9
            && (solution.x[1] - 0.5).abs() < 1e-9
    );
    assert!((problem.value(&solution.x).unwrap() - 1.75).abs() < 1e-12);
}

#[test]
fn bad_input_is_refused_by_name() {
    let refusal = |edit: &dyn Fn(&mut Synthetic), alpha: f64, l1_ratio: f64| {
        let mut problem = three_in_four(1.0);
        edit(&mut problem);
        problem.with_data(LAYOUTS[0], |data| {
            problem.objective(alpha, l1_ratio).fit(data).unwrap_err().to_string()
        })
    };
    for (message, start) in [
        (refusal(&|p| p.columns[0][2] = f64::NAN, 1.0, 1.0), "X: contains NaN at row 2, column 0"),
        (refusal(&|p| *p = three_in_four(1e-180), 5e-182, 1.0), "X: column 0"),
        (refusal(&|p| *p = three_in_four(1e180), 1.0, 1.0), "X: column 0"),
        (refusal(&|p| p.columns.clear(), 1.0, 1.0), "X: has 4 samples and 0 features"),
        (refusal(&|p| p.y[1] = f64::INFINITY, 1.0, 1.0), "y: contains infinity at row 1"),
        (refusal(&|p| p.y[1] = 0.0, 1.0, 1.0), "y: labels must be -1 or 1"),
        (
            refusal(&|p| p.weights = Some(vec![1.0, 0.0, 0.0, 1.0]), 1.0, 1.0),
            "y: has only one class",
        ),
        (
            refusal(&|p| p.weights = Some(vec![0.0; 4]), 1.0, 1.0),
            "sample_weight: all weights are zero",
        ),
        (
            refusal(&|p| p.weights = Some(vec![1.0, -1.0, 1.0, 1.0]), 1.0, 1.0),
            "sample_weight: must not be negative",
        ),
        (refusal(&|p| p.weights = Some(vec![1.0]), 1.0, 1.0), "sample_weight: has 1 entries"),
        (refusal(&|_| (), -1.0, 1.0), "alpha: "),
        (refusal(&|_| (), f64::NAN, 1.0), "alpha: "),
        (refusal(&|_| (), 1.0, 1.5), "l1_ratio: "),
    ] {
        assert!(message.starts_with(start), "{message}");
    }
}
