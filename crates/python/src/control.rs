//! The entries of `fenchel.control`.

use fenchel::control::{self, Changes, Design, Range, Signal};
use fenchel::{Control, Status};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::call::{Place, interruptible, time_limit, to_python};

/// Below this horizon × (states + inputs + 8)², a step is too short to give up the GIL for.
const BRIEF: usize = 200_000;

type Array<'py> = PyReadonlyArrayDyn<'py, f64>;
type Pair = (Vec<f64>, Vec<f64>);
type Table<'py> = PyResult<Bound<'py, PyArray2<f64>>>;

/// The tuple `fenchel.control._Design`.
#[derive(FromPyObject)]
struct Request<'py> {
    states: usize,
    inputs: usize,
    horizon: usize,
    a: Array<'py>,
    b: Array<'py>,
    q: Array<'py>,
    r: Array<'py>,
    terminal: Option<Array<'py>>,
    x_bounds: Option<Pair>,
    u_bounds: Option<Pair>,
    du_bounds: Option<Pair>,
    soft_weights: Option<Vec<f64>>,
    tol: f64,
    max_iter: Option<usize>,
    time_limit: Option<f64>,
}

fn range(pair: &Option<Pair>) -> Option<Range<'_>> {
    pair.as_ref().map(|(low, high)| (&low[..], &high[..]))
}

fn entries<'a>(array: &'a Option<Array>) -> PyResult<Option<&'a [f64]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}

#[pyclass(module = "fenchel._native")]
pub struct Controller {
    mpc: control::Mpc,
    control: Control<'static>,
    /// Converts any other state.
    read: Py<PyAny>,
    is_brief: bool,
}

impl Controller {
    /// The usual state skips Python's conversion, which would be a good part of the step's time.
    fn state(&self, x: &Bound<PyAny>) -> PyResult<Vec<f64>> {
        match x.cast_exact::<PyArray1<f64>>().map(PyArrayMethods::to_vec) {
            Ok(Ok(entries)) => Ok(entries),
            _ => self.read.call1(x.py(), (x,))?.extract(x.py()),
        }
    }
}

#[pymethods]
impl Controller {
    #[new]
    fn new(py: Python<'_>, request: Request, read: Py<PyAny>) -> PyResult<Self> {
        let Request { states, inputs, horizon, tol, max_iter, .. } = request;
        let time_limit = time_limit(request.time_limit)?;
        let control = Control { tol, max_iter, time_limit, ..Control::default() };
        control.start().map_err(to_python)?;
        let design = Design {
            states,
            inputs,
            horizon,
            a: request.a.as_slice()?,
            b: request.b.as_slice()?,
            q: request.q.as_slice()?,
            r: request.r.as_slice()?,
            terminal: entries(&request.terminal)?,
            x_bounds: range(&request.x_bounds),
            u_bounds: range(&request.u_bounds),
            du_bounds: range(&request.du_bounds),
            soft_weights: request.soft_weights.as_deref(),
        };
        let mpc = py.detach(|| control::Mpc::new(&design)).map_err(to_python)?;
        Ok(Self { mpc, control, read, is_brief: horizon * (states + inputs + 8).pow(2) < BRIEF })
    }

    fn step(
        &mut self,
        py: Python<'_>,
        x: &Bound<PyAny>,
        x_ref: Option<Array>,
        u_ref: Option<Array>,
        u_prev: Option<Array>,
    ) -> PyResult<Plan> {
        let (x, control) = (&self.state(x)?[..], self.control);
        let changes =
            Changes { x_ref: entries(&x_ref)?, u_ref: entries(&u_ref)?, u_prev: entries(&u_prev)? };
        let plan = match self.is_brief {
            true => self.mpc.step_with(x, &changes, control).cloned().map_err(to_python),
            false => interruptible(py, Place::Caller, |cancel| {
                self.mpc
                    .step_with(x, &changes, Control { cancel: Some(cancel), ..control })
                    .cloned()
            }),
        };
        plan.map(Plan)
    }

    fn update(&mut self, py: Python<'_>, a: Array, b: Array) -> PyResult<()> {
        let (a, b) = (a.as_slice()?, b.as_slice()?);
        py.detach(|| self.mpc.update(a, b)).map_err(to_python)
    }

    fn reset(&mut self) {
        self.mpc.reset();
    }

    fn terminal(&self) -> Vec<f64> {
        self.mpc.terminal()
    }

    fn soft_weights(&self) -> Vec<f64> {
        self.mpc.soft_weights().to_vec()
    }
}

/// The result of `MPC.step`. Each array that it gives is a new one. `numpy.asarray(plan)` is `x`.
#[pyclass(frozen, module = "fenchel.control")]
pub struct Plan(control::Plan);

fn table<'py, 'a>(py: Python<'py>, rows: impl ExactSizeIterator<Item = &'a [f64]>) -> Table<'py> {
    let (count, values) = (rows.len(), rows.flatten().copied().collect::<Vec<f64>>());
    PyArray1::from_slice(py, &values).reshape([count, values.len() / count])
}

#[pymethods]
impl Plan {
    /// The input to apply now. Whatever the status, it meets `u_bounds` and `du_bounds`.
    #[getter]
    fn u<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.u())
    }

    /// The planned inputs, a row for each stage.
    #[getter]
    fn inputs<'py>(&self, py: Python<'py>) -> Table<'py> {
        table(py, self.0.path(Signal::Input))
    }

    /// The predicted states x₁…x_N, a row for each stage.
    #[getter]
    fn x<'py>(&self, py: Python<'py>) -> Table<'py> {
        table(py, self.0.path(Signal::State))
    }

    /// The multipliers of `x_bounds`, `u_bounds` and `du_bounds`: positive at an upper bound.
    #[getter]
    fn dual<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyArray2<f64>>>> {
        let signals = [Signal::State, Signal::Input, Signal::Change];
        signals.into_iter().map(|signal| table(py, self.0.dual(signal))).collect()
    }

    /// The cost of the plan, with the penalty on the state bounds if they were softened.
    #[getter]
    fn fun(&self) -> f64 {
        self.0.objective
    }

    /// A proven upper bound on `fun` minus the optimum.
    #[getter]
    fn gap(&self) -> f64 {
        self.0.gap
    }

    /// The scale-free error in the optimality conditions.
    #[getter]
    fn residual(&self) -> f64 {
        self.0.residual
    }

    /// The largest violation of a bound or of the model, relative to that signal's size.
    #[getter]
    fn infeasibility(&self) -> f64 {
        self.0.infeasibility
    }

    /// The iterations done.
    #[getter]
    fn nit(&self) -> usize {
        self.0.iterations
    }

    /// `converged`; `infeasible` for the solution of the softened problem; or `max_iter`,
    /// `time_limit`, `stalled` or `diverged`.
    #[getter]
    fn status(&self) -> &'static str {
        self.0.status.as_str()
    }

    /// Whether the plan is certified to the tolerance, within all its bounds.
    #[getter]
    fn success(&self) -> bool {
        self.0.success()
    }

    /// Whether the state bounds were replaced by penalties.
    #[getter]
    fn softened(&self) -> bool {
        self.0.softened
    }

    /// `active-set` or `interior-point`.
    #[getter]
    fn method(&self) -> &'static str {
        self.0.method
    }

    /// A sentence on how the step ended.
    #[getter]
    fn message(&self) -> String {
        self.0.message()
    }

    #[getter]
    fn _fell_short(&self) -> bool {
        !matches!(self.0.status, Status::Converged | Status::Infeasible)
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let _ = copy;
        py.import("numpy")?.call_method1("asarray", (self.x(py)?, dtype))
    }

    fn __repr__(&self) -> String {
        let control::Plan { status, softened, objective, gap, iterations, .. } = self.0;
        let softened = if softened { "True" } else { "False" };
        format!(
            "Plan(u={:?}, status='{status}', softened={softened}, fun={objective:.6e}, \
             gap={gap:.1e}, nit={iterations})",
            self.0.u()
        )
    }
}
