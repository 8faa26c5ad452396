//! The entry of `fenchel.lowrank.NMF`.

use std::ops::ControlFlow;

use fenchel::lowrank::nmf::{Init, Method, Nmf};
use fenchel::{Control, Error, Progress};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, optional};
use crate::call::{Place, interruptible, time_limit};

/// The tuple `fenchel.lowrank._nmf.Request`. An `h` without a `w` is held fixed.
#[derive(FromPyObject)]
pub struct Request<'py> {
    rank: usize,
    w: Option<PyReadonlyArray1<'py, f64>>,
    h: Option<PyReadonlyArray1<'py, f64>>,
    init: Option<String>,
    solver: String,
    beta: f64,
    alpha_w: f64,
    alpha_h: f64,
    l1_ratio: f64,
    ridge: Option<f64>,
    tol: f64,
    max_iter: Option<usize>,
    time_limit: Option<f64>,
    threads: Option<usize>,
    seed: u64,
    report: Option<Py<PyAny>>,
}

/// The factors are flat and row-major.
#[pyclass(frozen, get_all, module = "fenchel._native")]
pub struct Factorization {
    w: Py<PyArray1<f64>>,
    h: Py<PyArray1<f64>>,
    objectives: Vec<f64>,
    objective: f64,
    reconstruction_error: f64,
    residual: f64,
    ridge: f64,
    iterations: usize,
    status: &'static str,
    message: String,
    method: &'static str,
}

#[pyfunction]
pub fn factorize(py: Python<'_>, x: AnyMatrix, request: Request) -> PyResult<Factorization> {
    let Request { rank, beta, alpha_w, alpha_h, l1_ratio, tol, max_iter, seed, .. } = request;
    let (x, w, h) = (x.view()?, optional(&request.w)?, optional(&request.h)?);
    let init = match (w.zip(h), request.init.as_deref()) {
        (Some((w, h)), _) => Init::Custom { w, h },
        (_, Some("random")) => Init::Random,
        (_, Some("nndsvd")) => Init::Nndsvd,
        (_, Some("nndsvda")) => Init::Nndsvda,
        (_, Some("nndsvdar")) => Init::Nndsvdar,
        _ => Init::Auto,
    };
    let method = match request.solver.as_str() {
        "multiplicative" => Method::Multiplicative,
        "mu" => Method::MultiplicativeFirst,
        _ => Method::Auto,
    };
    let report = request.report.as_ref().map(reporter);
    let nmf = Nmf {
        beta,
        alpha_w,
        alpha_h,
        l1_ratio,
        ridge: request.ridge,
        init,
        method,
        ..Nmf::new(rank)
    };
    let place = Place::of(nmf.work(&x), false, request.threads);
    let control = Control {
        tol,
        max_iter,
        time_limit: time_limit(request.time_limit)?,
        threads: place.threads(),
        seed,
        trace: true,
        callback: report.as_ref().map(|report| report as _),
        cancel: None,
    };
    let found = interruptible(py, place, |cancel| {
        let nmf = Nmf { control: Control { cancel: Some(cancel), ..control }, ..nmf };
        h.filter(|_| w.is_none()).map_or_else(|| nmf.fit(&x), |h| nmf.transform(&x, h))
    })?;
    Ok(Factorization {
        w: found.w.into_pyarray(py).unbind(),
        h: found.h.into_pyarray(py).unbind(),
        objectives: found.trace.iter().map(|progress| progress.objective).collect(),
        objective: found.objective,
        reconstruction_error: found.reconstruction_error,
        residual: found.residual,
        ridge: found.ridge,
        iterations: found.iterations,
        status: found.status.as_str(),
        message: found.status.describe(found.objective, None),
        method: found.method,
    })
}

/// The callback that hands each iteration to `Bar.update`.
pub fn reporter(report: &Py<PyAny>) -> impl Fn(&Progress) -> fenchel::Result<ControlFlow<()>> {
    move |now| {
        let state =
            (now.iteration, now.objective, now.gap, now.residual, now.elapsed.as_secs_f64());
        Python::attach(|py| report.call1(py, state).map(|_| ControlFlow::Continue(())))
            .map_err(|exception| Error::Callback(Box::new(exception)))
    }
}
