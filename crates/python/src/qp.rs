//! The solver behind `fenchel.qp`.

use fenchel::qp::{Options, Problem, Solution, Solver, Update};
use fenchel::{Control, Watch};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{AnyMatrix, optional};
use crate::call::{Place, interruptible, time_limit, to_python};
use crate::solve::{Onlookers, trace_array};

type Vector<'py> = PyReadonlyArray1<'py, f64>;
/// P, q, A, l and u.
type Data<M, V> = (M, V, M, V, V);

#[pyclass(module = "fenchel._native")]
pub struct QpSolver {
    solver: Solver,
    threads: Option<usize>,
}

#[pymethods]
impl QpSolver {
    #[new]
    fn new(
        py: Python<'_>,
        data: Data<AnyMatrix, Vector>,
        options: (Option<f64>, String, Option<usize>),
        control: (f64, Option<f64>, Option<usize>),
    ) -> PyResult<Self> {
        let ((p, q, a, l, u), (tol_rel, method, memory_limit)) = (data, options);
        let (tol, seconds, threads) = control;
        let problem =
            Problem::new(p.view()?, q.as_slice()?, a.view()?, l.as_slice()?, u.as_slice()?);
        let method = method.parse().map_err(to_python)?;
        let memory_limit = memory_limit.unwrap_or(Options::default().memory_limit);
        let options = Options { tol_rel, method, memory_limit };
        let control =
            Control { tol, time_limit: time_limit(seconds)?, threads, ..Control::default() };
        let set_up = |watch: &Watch| Solver::with_options(&problem, options, watch);
        Ok(Self { solver: watched(py, problem.p.stored(), control, set_up)?, threads })
    }

    fn update(
        &mut self,
        py: Python<'_>,
        data: Data<Option<AnyMatrix>, Option<Vector>>,
    ) -> PyResult<()> {
        let (p, q, a, l, u) = data;
        let [p, a] = [&p, &a].map(|matrix| matrix.as_ref().map(AnyMatrix::view).transpose());
        let update = Update { p: p?, q: optional(&q)?, a: a?, l: optional(&l)?, u: optional(&u)? };
        let control = Control { threads: self.threads, ..Control::default() };
        let entries = update.p.as_ref().map_or(0, |p| p.stored());
        watched(py, entries, control, |watch| self.solver.update_with(&update, watch))
    }

    /// The fields of `fenchel.qp.Result` in their order, with the trace as an array.
    fn solve<'py>(
        &mut self,
        py: Python<'py>,
        control: (f64, Option<usize>, Option<f64>, bool),
        observer: Option<&Bound<'py, PyAny>>,
        monitor: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (tol, max_iter, seconds, trace) = control;
        let (time_limit, threads) = (time_limit(seconds)?, self.threads);
        let control = Control { tol, max_iter, time_limit, trace, ..Control::default() };
        let onlookers = Onlookers::new(observer, monitor);
        let place = Place::of(self.solver.work(), onlookers.exist(), threads);
        let solution = interruptible(py, place, |cancel| {
            onlookers.watch(cancel, |cancel, observer, monitor| {
                let control = Control { threads: place.threads(), cancel: Some(cancel), ..control };
                self.solver.solve_observed(&control.start()?, observer, monitor)
            })
        })?;
        let message = format!("{}. Method: {}.", solution.message(), solution.method);
        let trace = trace.then(|| trace_array(py, &solution.trace));
        let Solution { x, objective, iterations, gap, residual, infeasibility, .. } = solution;
        let figures = (x.into_pyarray(py), objective, iterations, gap, residual, infeasibility);
        let (dual, status) = (solution.dual.into_pyarray(py), solution.status.as_str());
        let certificate = solution.certificate.map(|ray| ray.into_pyarray(py));
        (figures, (dual, status, solution.method, "", message), trace, certificate)
            .into_pyobject(py)
    }
}

/// Runs `work` on about so many `entries`, without the GIL and until Ctrl-C.
fn watched<R: Send>(
    py: Python<'_>,
    entries: usize,
    control: Control,
    work: impl FnOnce(&Watch) -> fenchel::Result<R> + Send,
) -> PyResult<R> {
    let place = Place::of(entries, false, control.threads);
    interruptible(py, place, |cancel| {
        work(&Control { threads: place.threads(), cancel: Some(cancel), ..control }.start()?)
    })
}
