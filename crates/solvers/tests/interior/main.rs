//! The interior-point method against closed forms, its own certificates, and ADMM.

mod zoo;

use std::sync::Arc;

use fenchel_core::{Control, Problem, Result, Solution, Status, Term};
use fenchel_functions::*;
use fenchel_kernels::array;
use fenchel_solvers::{Method, Precision, Settings, minimize_with};
use zoo::{NAMES, Units, dense, problem, sliding};

fn run<T: Precision>(
    problem: &Problem<T>,
    method: Method,
    control: Control,
) -> Result<Solution<T>> {
    minimize_with(problem, &Settings { method, control, ..Settings::default() })
}

fn solve<T: Precision>(problem: &Problem<T>, tol: f64) -> Solution<T> {
    run(problem, Method::InteriorPoint, Control { tol, ..Control::default() }).unwrap()
}

fn sum(size: usize, terms: Vec<Term<'static, f64>>) -> Problem<'static, f64> {
    Problem::with_dimension(terms, size).unwrap()
}

#[test]
fn closed_forms() -> Result<()> {
    let near = |c: &[f64]| SquaredL2::new(c.to_vec()).map(Calculus::term);
    let p = Arc::new(dense(2, vec![0.5, 0.0, 0.0, 1.0]));
    let cases: [(Vec<Term<f64>>, &[f64]); 10] = [
        (vec![near(&[3.0, 0.0])?, L1::new().after(sliding(2, &[1.0, -1.0]))], &[2.0, 1.0]),
        (
            vec![near(&[0.0, 0.0, 1.0, 1.0])?, TotalVariation::new().scaled(0.2)?.term()],
            &[0.1, 0.1, 0.9, 0.9],
        ),
        (vec![near(&[0.9, 0.5, -1.0])?, Simplex::new(1.0)?.term()], &[0.7, 0.3, 0.0]),
        (vec![near(&[0.9, -0.5, 0.1])?, L1Ball::new(1.0)?.term()], &[0.7, -0.3, 0.0]),
        (vec![near(&[3.0, -1.0])?, LInf.term()], &[2.0, -1.0]),
        (vec![near(&[2.0, 2.0])?, HalfSpace::new([1.0, 1.0], 2.0)?.term()], &[1.0, 1.0]),
        (vec![L1::new().shifted(vec![1.0, 7.0, 2.0])?.after(dense(3, vec![1.0; 3]))], &[2.0]),
        (vec![LInf.shifted(vec![1.0, 7.0, 2.0])?.after(dense(3, vec![1.0; 3]))], &[4.0]),
        (
            vec![Quadratic::new(p, vec![-0.1, -1.0])?.term(), Bounds::new(0.0, 0.5)?.term()],
            &[0.2, 0.5],
        ),
        (vec![near(&[3.0, -1.5])?, LogBarrier::new().term()], &[0.5 * (3.0 + 13f64.sqrt()), 0.5]),
    ];
    for (k, (terms, expected)) in cases.into_iter().enumerate() {
        let solution = solve(&sum(expected.len(), terms), 1e-12);
        assert_eq!(solution.status, Status::Converged, "case {k}");
        assert!(array::distance(&solution.x, expected) < 1e-5, "case {k}: {:?}", solution.x);
    }
    Ok(())
}

#[test]
fn few_iterations_suffice_in_any_units() -> Result<()> {
    let all = [
        (Units::PLAIN, 1e-9),
        (Units { objective: 1e6, ..Units::PLAIN }, 1e-9),
        (Units { objective: 1e-6, ..Units::PLAIN }, 1e-9),
        (Units { data: 1e6, ..Units::PLAIN }, 1e-9),
        (Units { data: 1e-6, ..Units::PLAIN }, 1e-9),
        (Units { columns: 6.0, ..Units::PLAIN }, 1e-9),
        // Squared rows spread over twelve decades, which leaves a duality gap fewer digits.
        (Units { rows: 6.0, ..Units::PLAIN }, 1e-7),
    ];
    let mut failures = Vec::new();
    for (name, (units, tol)) in NAMES.into_iter().flat_map(|name| all.map(|units| (name, units))) {
        let Solution { status, iterations, .. } = solve::<f64>(&problem(name, 1, units)?, tol);
        if status != Status::Converged || iterations > 40 {
            failures.push(format!("{name}, {units:?}: {status:?} after {iterations}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    Ok(())
}

#[test]
fn it_agrees_with_admm_in_both_precisions() -> Result<()> {
    for name in NAMES {
        let double = problem::<f64>(name, 1, Units::PLAIN)?;
        let control = Control { tol: 1e-5, max_iter: Some(50_000), ..Control::default() };
        let (interior, admm) = (solve(&double, 1e-9), run(&double, Method::Admm, control)?);
        let single = solve::<f32>(&problem(name, 1, Units::PLAIN)?, 1e-4);
        for other in [admm.objective, single.objective] {
            let error = (other - interior.objective).abs() / interior.objective.abs();
            assert!(error < 1e-3, "{name}: {other} against {}", interior.objective);
        }
    }
    Ok(())
}

#[test]
fn a_problem_without_an_optimum_is_named() -> Result<()> {
    let row = |entries: &[f64]| dense(1, entries.to_vec());
    let equal = |value: f64| Bounds::new(value, value);
    let (cost, positive) = (Linear::new(vec![1.0, -2.0])?.term(), NonNegative::new().term());
    let cases = [
        (
            vec![L1::new().term(), positive.clone(), HalfSpace::new([1.0, 2.0], -1e-4)?.term()],
            Status::Infeasible,
        ),
        (
            vec![
                SquaredL2::new(0.0)?.term(),
                equal(1.0)?.after(row(&[1.0, 1.0])),
                equal(3.0)?.after(row(&[2.0, 2.0])),
            ],
            Status::Infeasible,
        ),
        (
            vec![cost.clone(), Simplex::new(1.0)?.term(), Bounds::new(0.6, 2.0)?.term()],
            Status::Infeasible,
        ),
        (vec![cost.clone(), positive], Status::Unbounded),
        (vec![cost.clone(), L1::new().term()], Status::Unbounded),
        (vec![cost, SquaredL2::new(1.0)?.after(row(&[1.0, 1.0]))], Status::Unbounded),
    ];
    for (k, (terms, status)) in cases.into_iter().enumerate() {
        let solution = solve(&sum(2, terms), 1e-8);
        assert_eq!(solution.status, status, "case {k}");
        assert!(solution.iterations < 30 && array::norm(&solution.x).is_finite(), "case {k}");
    }
    Ok(())
}

#[test]
fn a_single_feasible_point_and_distant_bounds_are_no_obstacle() -> Result<()> {
    let near = SquaredL2::new(vec![3.0, -4.0])?.term();
    let corner = vec![
        near.clone(),
        Bounds::new(1.0, f64::INFINITY)?.term(),
        HalfSpace::new([1.0, 1.0], 2.0)?.term(),
    ];
    let distant = vec![near, L1::new().term(), Bounds::new(-1e15, 1e15)?.term()];
    for (terms, expected) in [(corner, [1.0, 1.0]), (distant, [2.0, -3.0])] {
        let solution = solve(&sum(2, terms), 1e-9);
        assert_eq!(solution.status, Status::Converged);
        assert!(array::distance(&solution.x, &expected) < 1e-4 && solution.iterations < 20);
    }
    Ok(())
}

#[test]
fn it_ends_at_the_optimum_when_asked_for_too_much() -> Result<()> {
    for name in NAMES {
        let problem = problem::<f64>(name, 1, Units::PLAIN)?;
        let optimum = solve(&problem, 1e-9).objective;
        let endless = Control { tol: 0.0, max_iter: Some(200), ..Control::default() };
        let (stalled, last) =
            (solve(&problem, 1e-30), run(&problem, Method::InteriorPoint, endless)?);
        assert!(stalled.iterations < 60, "{name}: {}", stalled.iterations);
        for objective in [stalled.objective, last.objective] {
            assert!(
                (objective - optimum).abs() < 1e-7 * optimum.abs(),
                "{name}: {objective}, not {optimum}"
            );
        }
    }
    Ok(())
}

#[test]
fn threads_change_no_bit() -> Result<()> {
    for name in ["svm", "trend"] {
        let problem = problem::<f64>(name, 40, Units::PLAIN)?;
        let with = |count| {
            run(
                &problem,
                Method::InteriorPoint,
                Control { threads: Some(count), max_iter: Some(3), ..Control::default() },
            )
        };
        assert_eq!(with(1)?.x, with(3)?.x);
    }
    Ok(())
}

#[test]
fn a_term_that_does_not_unfold_is_named() -> Result<()> {
    let problem = sum(2, vec![SquaredL2::new(1.0)?.term(), L2Ball::new(1.0)?.term()]);
    let message = run(&problem, Method::InteriorPoint, Control::default()).unwrap_err().to_string();
    assert!(message.contains("term 1 (L2Ball)") && message.contains("admm"), "{message}");
    Ok(())
}
