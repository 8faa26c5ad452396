//! Graphs of agents, and what talking costs.

use fenchel::Result;
use fenchel::distributed::{self, analysis};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::to_python;

/// The library's graph.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Graph(pub distributed::Graph);

fn wrapped(graph: Result<distributed::Graph>) -> PyResult<Graph> {
    graph.map(Graph).map_err(to_python)
}

#[pymethods]
impl Graph {
    #[new]
    fn new(agents: usize, edges: Vec<(usize, usize)>) -> PyResult<Self> {
        wrapped(distributed::Graph::new(agents, edges))
    }

    #[staticmethod]
    fn torus(rows: usize, columns: usize) -> PyResult<Self> {
        wrapped(distributed::Graph::torus(rows, columns))
    }

    #[staticmethod]
    fn complete(agents: usize) -> PyResult<Self> {
        wrapped(distributed::Graph::complete(agents))
    }

    #[staticmethod]
    fn from_mixing(agents: usize, matrix: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        wrapped(distributed::Graph::from_mixing(agents, matrix.as_slice()?))
    }

    #[staticmethod]
    fn varying(graphs: Vec<Py<Self>>) -> PyResult<Self> {
        wrapped(distributed::Graph::varying(graphs.iter().map(|graph| &graph.get().0)))
    }

    #[getter]
    fn agents(&self) -> usize {
        self.0.agents()
    }

    #[getter]
    fn period(&self) -> usize {
        self.0.period()
    }

    fn mixing_matrix<'py>(&self, py: Python<'py>, round: usize) -> Bound<'py, PyArray1<f64>> {
        self.0.mixing_matrix(round).into_pyarray(py)
    }

    fn spectral_gap(&self, py: Python<'_>) -> f64 {
        py.detach(|| analysis::spectral_gap(&self.0))
    }

    fn gossip_rounds(&self, py: Python<'_>, tol: f64, chebyshev: bool) -> PyResult<usize> {
        py.detach(|| analysis::gossip_rounds(&self.0, tol, chebyshev)).map_err(to_python)
    }
}

#[pyfunction]
pub fn allreduce_time(bytes: f64, agents: usize, bandwidth: f64, latency: f64) -> PyResult<f64> {
    analysis::allreduce_time(bytes, agents, bandwidth, latency).map_err(to_python)
}
