//! The network behind `fenchel.Lista`.

use std::path::PathBuf;

use fenchel::Control;
use fenchel::learned::{self, Blueprint};
use numpy::{PyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::{Place, interruptible, time_limit, to_python};
use crate::files::{pickled, refusal, unpickled, unwritten};
use crate::solve::Solution;
use crate::terms::Float;

#[derive(FromPyObject)]
pub enum Signals<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

/// The steps, the time limit, the threads and the seed.
type Limits = (Option<usize>, Option<f64>, Option<usize>, u64);

#[pyclass(frozen, module = "fenchel._native")]
pub struct Lista(learned::Lista);

#[pymethods]
impl Lista {
    /// From the result of `__getnewargs__`, which is how it pickles.
    #[new]
    fn new(weights: &[u8]) -> PyResult<Self> {
        learned::Lista::new(unpickled(weights)?).map(Self).map_err(to_python)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        pickled(self.0.weights())
    }

    #[staticmethod]
    fn fit(
        dictionary: PyReadonlyArray2<f64>,
        alpha: f64,
        layers: usize,
        signals: Signals,
        limits: Limits,
    ) -> PyResult<(Self, Solution)> {
        fn fit<T: Float>(
            blueprint: Blueprint,
            signals: PyReadonlyArray2<T>,
            (max_iter, seconds, threads, seed): Limits,
        ) -> PyResult<(Lista, Solution)> {
            let (py, entries, time_limit) =
                (signals.py(), signals.as_slice()?, time_limit(seconds)?);
            let place = Place::of(usize::MAX, false, threads);
            let (network, run) = interruptible(py, place, |cancel| {
                let (threads, cancel) = (place.threads(), Some(cancel));
                let control =
                    Control { max_iter, time_limit, threads, seed, cancel, ..Control::default() };
                learned::Lista::fit(blueprint, entries, control)
            })?;
            Ok((Lista(network), Solution::new(py, run)))
        }
        let atoms = dictionary.shape()[1];
        let blueprint = Blueprint { dictionary: dictionary.as_slice()?, atoms, alpha, layers };
        match signals {
            Signals::Double(signals) => fit(blueprint, signals, limits),
            Signals::Single(signals) => fit(blueprint, signals, limits),
        }
    }

    fn transform(
        &self,
        signals: Signals,
        codes: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        type Transform<T> = fn(&learned::Lista, &[T], &mut [T], Control) -> fenchel::Result<()>;
        fn run<T: Float>(
            (network, transform): (&learned::Lista, Transform<T>),
            signals: PyReadonlyArray2<T>,
            codes: &Bound<'_, PyAny>,
            threads: Option<usize>,
        ) -> PyResult<()> {
            let mut codes = codes.extract::<PyReadwriteArray2<T>>()?;
            let (entries, codes) = (signals.as_slice()?, codes.as_slice_mut()?);
            let place = Place::of(
                codes.len().saturating_mul(network.weights().features) / 8,
                false,
                threads,
            );
            interruptible(signals.py(), place, |cancel| {
                let control = Control {
                    threads: place.threads(),
                    cancel: Some(cancel),
                    ..Control::default()
                };
                transform(network, entries, codes, control)
            })
        }
        match signals {
            Signals::Double(y) => run((&self.0, learned::Lista::transform), y, codes, threads),
            Signals::Single(y) => {
                run((&self.0, learned::Lista::transform_single), y, codes, threads)
            }
        }
    }

    /// The dictionary's entries, α, and the number of layers.
    fn blueprint<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray1<f64>>, f64, usize) {
        let weights = self.0.weights();
        (PyArray1::from_slice(py, &weights.dictionary), weights.alpha, weights.layers.len())
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.weights().features, self.0.weights().atoms)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(unwritten)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| learned::Lista::load(&path)).map(Self).map_err(refusal)
    }
}
