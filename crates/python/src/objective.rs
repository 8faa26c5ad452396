//! The losses and penalties of `fenchel.linear_model._request`, as the library's types.

use std::sync::Arc;

use fenchel::linear::{self, Catalogue, Strength};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::optional;
use crate::request::choose;
use crate::terms::Function;

/// A function of the catalogue, with the object that owns its arrays.
struct Held<'py> {
    function: Arc<dyn fenchel::Function<f64>>,
    owner: Bound<'py, Function>,
}

fn held<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Held<'py>>> {
    let owner: Option<Bound<'py, Function>> = object.extract()?;
    owner.map(|owner| Ok(Held { function: owner.get().typed()?, owner })).transpose()
}

fn catalogue<'a>(held: &'a Option<Held<'_>>) -> Option<Catalogue<'a>> {
    held.as_ref().map(|held| Catalogue(&*held.function))
}

#[derive(FromPyObject)]
pub struct Loss<'py> {
    name: PyBackedStr,
    parameter: f64,
    #[pyo3(from_py_with = held)]
    function: Option<Held<'py>>,
}

impl Loss<'_> {
    pub fn view(&self) -> PyResult<linear::Loss<'_>> {
        let loss = catalogue(&self.function)
            .map(linear::Loss::Catalogue)
            .or(linear::Loss::named(&self.name, self.parameter));
        loss.ok_or_else(|| {
            PyValueError::new_err(format!("loss: there is none called {:?}", &*self.name))
        })
    }
}

/// Negative numbers stand for no group.
fn groups(object: &Bound<'_, PyAny>) -> PyResult<Vec<Option<usize>>> {
    let numbers: Option<PyReadonlyArray1<i64>> = object.extract()?;
    Ok(numbers
        .map(|numbers| numbers.as_array().iter().map(|&group| group.try_into().ok()).collect())
        .unwrap_or_default())
}

#[derive(FromPyObject)]
pub struct Penalty<'py> {
    name: PyBackedStr,
    l1_ratio: f64,
    gamma: f64,
    #[pyo3(from_py_with = groups)]
    groups: Vec<Option<usize>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    #[pyo3(from_py_with = held)]
    function: Option<Held<'py>>,
}

impl Penalty<'_> {
    pub fn view(&self) -> PyResult<linear::Penalty<'_>> {
        use linear::Penalty::{ElasticNet, Groups, Mcp, MultiTask, Scad, SortedL1};
        let Self { l1_ratio, gamma, .. } = *self;
        let named = [
            ("elastic-net", ElasticNet { l1_ratio }),
            ("groups", Groups { groups: &self.groups, l1_ratio }),
            ("multi-task", MultiTask { l1_ratio }),
            ("mcp", Mcp { gamma }),
            ("scad", Scad { gamma }),
            ("sorted-l1", SortedL1 { weights: optional(&self.weights)?.unwrap_or_default() }),
        ];
        catalogue(&self.function).map_or_else(
            || choose("penalty", &self.name, named),
            |function| Ok(linear::Penalty::Catalogue(function)),
        )
    }

    pub fn calls_python(&self) -> bool {
        self.function.as_ref().is_some_and(|held| held.owner.get().0.load.calls_python)
    }
}

#[derive(FromPyObject)]
pub struct Objective<'py> {
    loss: Loss<'py>,
    pub penalty: Penalty<'py>,
    scale: PyBackedStr,
    strength: f64,
}

impl Objective<'_> {
    pub fn view(&self) -> PyResult<linear::Objective<'_>> {
        let strengths = [
            ("per-sample", Strength::PerSample(self.strength)),
            ("summed", Strength::Summed(self.strength)),
            ("inverse", Strength::Inverse(self.strength)),
            ("inverse-summed", Strength::InverseSummed(self.strength)),
        ];
        Ok(linear::Objective {
            loss: self.loss.view()?,
            penalty: self.penalty.view()?,
            strength: choose("scale", &self.scale, strengths)?,
        })
    }
}
