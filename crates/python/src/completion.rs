//! The completion behind `fenchel.lowrank`.

use std::path::PathBuf;

use fenchel::Control;
use fenchel::lowrank::{Labels, Method, Model, Observed, Options, Recommendations, complete_with};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};

use pyo3::prelude::*;

use crate::arrays::AnyMatrix;
use crate::call::{Place, interruptible, time_limit, to_python};
use crate::files::{pickled, refusal, unpickled, unwritten};
use crate::nmf::reporter;
use crate::solve::trace_array;

type Places<'py> = PyReadonlyArray1<'py, u32>;
type Values<'py> = PyReadonlyArray1<'py, f64>;

/// The rows or the columns of a table's entries.
#[derive(FromPyObject)]
pub enum Ids<'py> {
    Integers(PyReadonlyArray1<'py, i64>),
    /// The distinct texts, and each entry's place among them.
    Texts(Vec<String>, Places<'py>),
}

impl Ids<'_> {
    fn numbered(&self) -> PyResult<(Labels, Vec<u32>)> {
        Ok(match self {
            Self::Integers(ids) => Labels::of_integers(ids.as_slice()?),
            Self::Texts(names, places) => {
                (Labels::new(names.clone()).map_err(to_python)?, places.as_slice()?.to_vec())
            }
        })
    }
}

#[derive(FromPyObject)]
pub enum Known<'py> {
    Matrix(AnyMatrix<'py>),
    Triplets([usize; 2], Places<'py>, Places<'py>, Values<'py>),
    Table(Ids<'py>, Ids<'py>, Values<'py>),
}

type Read<'a> = Box<dyn FnOnce() -> fenchel::Result<Observed> + Send + 'a>;

impl Known<'_> {
    /// The number of entries, and the work of reading them, which needs no GIL.
    fn reader(&self) -> PyResult<(usize, Read<'_>)> {
        Ok(match self {
            Self::Matrix(matrix) => {
                let matrix = matrix.view()?;
                (matrix.stored(), Box::new(move || Observed::from_matrix(&matrix)))
            }
            Self::Triplets(shape, rows, columns, values) => {
                let (places, values) =
                    ([rows.as_slice()?, columns.as_slice()?], values.as_slice()?);
                (values.len(), Box::new(move || Observed::from_triplets(*shape, places, values)))
            }
            Self::Table(rows, columns, values) => {
                let ((users, rows), (items, columns)) = (rows.numbered()?, columns.numbered()?);
                let values = values.as_slice()?;
                let read = move || Observed::labelled([users, items], [&rows, &columns], values);
                (values.len(), Box::new(read))
            }
        })
    }
}

#[pyfunction]
pub fn completion_tol(method: &str) -> PyResult<f64> {
    method.parse().map(Method::default_tol).map_err(to_python)
}

/// The model, and the trace.
#[pyfunction]
pub fn complete<'py>(
    py: Python<'py>,
    known: Known,
    options: (String, Option<usize>, Option<f64>, Option<bool>),
    control: (f64, Option<usize>, Option<f64>, bool, Option<usize>, u64),
    report: Option<Py<PyAny>>,
) -> PyResult<(CompletionModel, Bound<'py, PyArray2<f64>>)> {
    let ((method, rank, alpha, biases), (tol, max_iter, seconds, trace, threads, seed)) =
        (options, control);
    let options = Options { method: method.parse().map_err(to_python)?, rank, alpha, biases };
    let (time_limit, (entries, read)) = (time_limit(seconds)?, known.reader()?);
    let place = Place::of(256 * entries, false, threads);
    let completion = interruptible(py, place, |cancel| {
        let (threads, cancel, report) =
            (place.threads(), Some(cancel), report.as_ref().map(reporter));
        let callback = report.as_ref().map(|report| report as _);
        let control = Control { tol, max_iter, time_limit, threads, seed, trace, callback, cancel };
        complete_with(&read()?, &options, control)
    })?;
    Ok((CompletionModel(completion.model), trace_array(py, &completion.trace)))
}

#[pyfunction]
pub fn find_rating_columns(names: Vec<String>) -> Option<[usize; 3]> {
    fenchel::io::find_rating_columns(names)
}

#[pyclass(frozen, module = "fenchel._native")]
pub struct CompletionModel(Model);

#[pymethods]
impl CompletionModel {
    /// From the contents of a file, which is how it is pickled.
    #[new]
    fn new(contents: &[u8]) -> PyResult<Self> {
        unpickled(contents).map(Self)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        pickled(&self.0)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| Model::load(&path)).map(Self).map_err(refusal)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(unwritten)
    }

    /// The summary as JSON, and its message.
    fn summary(&self) -> (String, String) {
        (serde_json::json!(self.0.summary).to_string(), self.0.summary.message())
    }

    /// The shape, the rank, the mean and the bounds.
    fn outline(&self) -> ([usize; 2], usize, f64, [Option<f64>; 2]) {
        (self.0.shape(), self.0.rank(), self.0.mean(), self.0.bounds())
    }

    fn biases<'py>(&self, py: Python<'py>, side: usize) -> Bound<'py, PyArray1<f64>> {
        self.0.biases()[side].to_pyarray(py)
    }

    fn factors<'py>(&self, py: Python<'py>, side: usize) -> Bound<'py, PyArray1<f64>> {
        self.0.factors()[side].to_pyarray(py)
    }

    /// The texts, and whether they were integers.
    fn labels(&self, side: usize) -> Option<(&[String], bool)> {
        self.0.labels()[side].map(|labels| (labels.names(), labels.are_integers()))
    }

    fn find<'py>(
        &self,
        py: Python<'py>,
        side: usize,
        ids: Ids,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let (labels, places) = ids.numbered()?;
        Ok(self.0.find_all(side, labels.names(), &places).into_pyarray(py))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: Places,
        columns: Places,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (rows, columns) = (rows.as_slice()?, columns.as_slice()?);
        Ok(py
            .detach(|| self.0.predict_all(rows, columns, None))
            .map_err(to_python)?
            .into_pyarray(py))
    }

    fn recommend(
        &self,
        py: Python<'_>,
        rows: Places,
        count: usize,
    ) -> PyResult<Vec<Recommendations>> {
        let rows = rows.as_slice()?;
        let place = Place::of(rows.len() * self.0.shape()[1], false, None);
        interruptible(py, place, |cancel| {
            let control =
                Control { threads: place.threads(), cancel: Some(cancel), ..Control::default() };
            self.0.recommend(rows, count, control)
        })
    }
}
