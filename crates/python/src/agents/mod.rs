//! The entries of `fenchel.distributed`.

mod graph;

use std::path::PathBuf;

use fenchel::distributed::{self, Block, Method, Options, Outcome, Settings};
use fenchel::{Communicator, Control, Result, Traffic};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

pub use self::graph::{Graph, allreduce_time};
use crate::call::{Place, interruptible, time_limit, to_python};
use crate::cluster::Link;
use crate::solve::{Lowered, Onlookers, Solution, read_options, terms};
use crate::terms::{Load, Operator};

type Vector<'py> = Bound<'py, PyArray1<f64>>;
/// Rounds and bytes.
type Count = (usize, u64);
/// An agent's solution and own point, the traffic, and the traffic at each entry of the trace.
type Report<'py> = (Solution, Vector<'py>, Count, Vec<Count>);

/// The fields of `fenchel._run.Request` that agents use.
#[derive(FromPyObject)]
struct Request<'py> {
    method: PyBackedStr,
    options: Bound<'py, PyDict>,
    start: Option<PyReadonlyArrayDyn<'py, f64>>,
    tol: f64,
    max_iter: Option<usize>,
    time_limit: Option<f64>,
    threads: Option<usize>,
    seed: u64,
    trace: bool,
    observer: Option<Bound<'py, PyAny>>,
    monitor: Option<Bound<'py, PyAny>>,
}

/// Settings that have been read, so that nothing can fail on one rank alone before the agents meet.
///
/// Each entry takes the parts of one agent and its `link`, or else those of all, which run on threads.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Agenda {
    method: Method,
    options: Options,
    start: Option<Vec<f64>>,
    control: Control<'static>,
    onlookers: Onlookers,
    graph: Option<Py<Graph>>,
    checkpoint: Option<PathBuf>,
}

fn count(traffic: Traffic) -> Count {
    (traffic.rounds, traffic.bytes_sent)
}

fn reports(py: Python<'_>, outcomes: Vec<Outcome>) -> Vec<Report<'_>> {
    let report = |Outcome { solution, own, traffic, history }| {
        let history = history.into_iter().map(count).collect();
        (Solution::new(py, solution), own.into_pyarray(py), count(traffic), history)
    };
    outcomes.into_iter().map(report).collect()
}

impl Agenda {
    /// Runs `work` without the GIL and until Ctrl-C.
    fn run<R: Send>(
        &self,
        py: Python<'_>,
        (link, mut load): (Option<&Link>, Load),
        work: &(dyn Fn(&Settings) -> Result<R> + Sync),
    ) -> PyResult<R> {
        load.calls_python |= self.onlookers.exist();
        let mut control = self.control;
        // Agents on threads of their own take the GIL there, while the caller watches for signals.
        let mut place = Place::Pool(Some(1));
        if let Some(link) = link {
            place = load.place(0, control.threads.or(link.cores()));
            control.threads = place.threads();
        }
        interruptible(py, place, |cancel| {
            self.onlookers.watch(cancel, |cancel, observer, monitor| {
                work(&Settings {
                    method: self.method,
                    options: self.options.clone(),
                    graph: self.graph.as_ref().map(|graph| &graph.get().0),
                    start: self.start.as_deref(),
                    length: None,
                    control: Control { cancel: Some(cancel), ..control },
                    neighbours_only: false,
                    observer,
                    monitor,
                    checkpoint: self.checkpoint.as_deref(),
                })
            })
        })
    }
}

#[pymethods]
impl Agenda {
    #[new]
    fn new(
        request: Request,
        graph: Option<Py<Graph>>,
        checkpoint: Option<PathBuf>,
    ) -> PyResult<Self> {
        let Request { tol, max_iter, threads, seed, trace, .. } = request;
        let time_limit = time_limit(request.time_limit)?;
        Ok(Self {
            method: request.method.parse().map_err(to_python)?,
            options: read_options(&request.options)?,
            start: request.start.map(|start| start.as_array().iter().copied().collect()),
            control: Control {
                tol,
                max_iter,
                time_limit,
                threads,
                seed,
                trace,
                ..Control::default()
            },
            onlookers: Onlookers::new(request.observer.as_ref(), request.monitor.as_ref()),
            graph,
            checkpoint,
        })
    }

    fn minimize<'py>(
        &self,
        py: Python<'py>,
        link: Option<&Link>,
        locals: Vec<Vec<Lowered>>,
        shared: Vec<Lowered>,
        length: usize,
    ) -> PyResult<Vec<Report<'py>>> {
        let mut load = Load::default();
        let common = terms(&shared, &mut load)?;
        let own: Vec<_> =
            locals.iter().map(|local| terms(local, &mut load)).collect::<PyResult<_>>()?;
        let outcomes = self.run(py, (link, load), &|settings| {
            let settings = &Settings { length: Some(length), ..settings.clone() };
            match link {
                Some(link) => Ok(vec![distributed::minimize(&own[0], &common, link, settings)?]),
                None => distributed::simulate(&own, &common, settings),
            }
        });
        Ok(reports(py, outcomes?))
    }

    fn share<'py>(
        &self,
        py: Python<'py>,
        link: Option<&Link>,
        blocks: Vec<(Py<Operator>, Vec<Lowered>)>,
        loss: Vec<Lowered>,
    ) -> PyResult<Vec<Report<'py>>> {
        let mut load = Load::default();
        let common = terms(&loss, &mut load)?;
        let block = |(operator, local): &(Py<Operator>, Vec<Lowered>)| {
            load += operator.get().0.load;
            Ok(Block { operator: operator.get().typed()?, terms: terms(local, &mut load)? })
        };
        let own: Vec<_> = blocks.iter().map(block).collect::<PyResult<_>>()?;
        let outcomes = self.run(py, (link, load), &|settings| match link {
            Some(link) => {
                Ok(vec![distributed::minimize_sharing(&own[0], &common, link, settings)?])
            }
            None => distributed::simulate_sharing(&own, &common, settings),
        });
        Ok(reports(py, outcomes?))
    }

    fn average<'py>(
        &self,
        py: Python<'py>,
        link: Option<&Link>,
        values: Vec<PyReadonlyArray1<'py, f64>>,
    ) -> PyResult<(Vec<Vector<'py>>, Count)> {
        let values: Vec<_> = values.iter().map(|value| value.as_array().to_vec()).collect();
        let (means, traffic) = self.run(py, (link, Load::default()), &|settings| {
            let mut values = values.clone();
            let traffic = match link {
                Some(link) => distributed::average(&mut values[0], link, settings)?,
                None => distributed::simulate_average(&mut values, settings)?,
            };
            Ok((values, traffic))
        })?;
        Ok((means.into_iter().map(|mean| mean.into_pyarray(py)).collect(), count(traffic)))
    }
}
