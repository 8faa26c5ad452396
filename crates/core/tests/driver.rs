//! The driver's reasons to stop, on a solver whose gap is known at every step.

use std::ops::ControlFlow;
use std::time::Duration;

use fenchel_core::{
    Certificate, Control, Error, Pace, Progress, Result, Solution, Solver, Status, Step, Watch,
    drive,
};

/// Its objective is 1 + `excess`, and each step multiplies the excess by `rate`.
struct Geometric {
    excess: f64,
    rate: f64,
    pace: Pace,
}

impl Solver<f64> for Geometric {
    fn name(&self) -> &'static str {
        "geometric"
    }

    fn step(&mut self, _: &Watch) -> Result<Step> {
        self.excess *= self.rate;
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        Certificate::from_gap(1.0 + self.excess, self.excess, 0.0)
    }

    fn pace(&self) -> Pace {
        self.pace
    }

    fn point(&self) -> Vec<f64> {
        vec![self.excess]
    }
}

fn run(rate: f64, control: Control) -> Result<Solution<f64>> {
    drive(&mut Geometric { excess: 1.0, rate, pace: Pace::Newton }, &control.start()?)
}

fn ending(rate: f64, control: Control) -> (Status, usize) {
    let solution = run(rate, control).unwrap();
    (solution.status, solution.iterations)
}

#[test]
fn it_stops_at_the_first_gap_within_the_tolerance() {
    let solution = run(0.5, Control { trace: true, ..Default::default() }).unwrap();
    assert_eq!((solution.status, solution.iterations), (Status::Converged, 20));
    let gaps: Vec<_> = solution.trace.iter().map(|progress| progress.gap.unwrap()).collect();
    assert_eq!(gaps, (0..=20).map(|k| 0.5_f64.powi(k)).collect::<Vec<_>>());
}

#[test]
fn limits_hold() {
    assert_eq!(
        ending(0.5, Control { max_iter: Some(3), ..Default::default() }),
        (Status::MaxIter, 3)
    );
    assert_eq!(
        ending(0.5, Control { time_limit: Some(Duration::ZERO), ..Default::default() }),
        (Status::TimeLimit, 0)
    );
}

#[test]
fn zero_tolerance_runs_exactly_to_the_limit() {
    assert_eq!(
        ending(0.0, Control { tol: 0.0, max_iter: Some(40), ..Default::default() }),
        (Status::MaxIter, 40)
    );
}

#[test]
fn no_progress_is_never_convergence() {
    assert_eq!(ending(1.0, Control::default()).0, Status::Stalled);
    assert_eq!(ending(0.9999, Control::default()), (Status::Stalled, 100));
    assert_eq!(ending(f64::INFINITY, Control::default()).0, Status::Diverged);
    assert_eq!(ending(f64::NAN, Control::default()).0, Status::Diverged);
}

#[test]
fn a_search_among_patches_may_be_long_but_ends() {
    let watch = Control::default().start().unwrap();
    let solution =
        drive(&mut Geometric { excess: 1.0, rate: 0.9999, pace: Pace::Patchy }, &watch).unwrap();
    assert_eq!(solution.status, Status::Stalled);
    assert!((1000..=1100).contains(&solution.iterations));
}

#[test]
fn the_caller_can_stop_fail_or_cancel() {
    let stop = |progress: &Progress| {
        Ok(if progress.iteration == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    assert_eq!(
        ending(0.5, Control { callback: Some(&stop), ..Default::default() }),
        (Status::Stopped, 2)
    );
    let fail = |_: &Progress| Err(Error::Callback("mine".into()));
    assert_eq!(
        run(0.5, Control { callback: Some(&fail), ..Default::default() }).unwrap_err().to_string(),
        "mine"
    );
    assert!(matches!(
        run(0.5, Control { cancel: Some(&|| true), ..Default::default() }),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_bad_tolerance_is_named() {
    for tol in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(
            run(0.5, Control { tol, ..Default::default() })
                .unwrap_err()
                .to_string()
                .starts_with("tol: ")
        );
    }
}
