//! The solving entries of the `fenchel` namespace.

mod onlookers;
mod request;
mod solution;

use std::path::{Path, PathBuf};

use fenchel::operators::SharedOperator;
use fenchel::{Error, Problem, Settings, Term, TwoBlocks};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::call::to_python;
use crate::terms::{Callable, Float, Function, Load, Operator, in_precision};
pub use onlookers::Onlookers;
pub use request::{Request, read_options};
pub use solution::{Solution, trace_array};

/// The tuple `fenchel._functions.lowering.Lowered`.
#[derive(FromPyObject)]
pub struct Lowered {
    function: Py<Function>,
    operator: Option<Py<Operator>>,
}

/// The library's problem, which must not outlive `terms`. Their cost is added to `load`.
fn problem<T: Float>(
    given: &[Lowered],
    length: usize,
    load: &mut Load,
) -> PyResult<Problem<'static, T>> {
    Problem::with_dimension(terms(given, load)?, length).map_err(to_python)
}

/// The same, as a list.
pub fn terms<T: Float>(given: &[Lowered], load: &mut Load) -> PyResult<Vec<Term<'static, T>>> {
    let terms = given.iter().map(|term| {
        *load += term.function.get().0.load;
        Ok(Term {
            function: term.function.get().typed()?,
            operator: operator(&term.operator, load)?,
        })
    });
    terms.collect()
}

fn operator<T: Float>(
    given: &Option<Py<Operator>>,
    load: &mut Load,
) -> PyResult<Option<SharedOperator<'static, T>>> {
    let given = given.as_ref().map(Py::get);
    given.inspect(|operator| *load += operator.0.load).map(Operator::typed).transpose()
}

/// Matrices are checked as they are first read, which saves a pass. This names the term of one
/// that was refused.
fn located<T: Float>(error: Error, problem: &Problem<T>) -> Error {
    if !matches!(&error, Error::Invalid { argument, .. } if ["X", "matrix"].contains(&&**argument))
    {
        return error;
    }
    let zeros = vec![T::default(); problem.dimension()];
    let refusal = problem.terms().iter().enumerate().find_map(|(j, term)| {
        let operator = term.operator.as_ref()?;
        let error = operator.apply(&zeros, &mut vec![T::default(); operator.shape().0]).err()?;
        Some(Error::invalid("objective", format!("{}: {error}", term.label(j))))
    });
    refusal.unwrap_or(error)
}

#[pyfunction]
pub fn minimize(
    terms: Vec<Lowered>,
    length: usize,
    request: Request,
    checkpoint: Option<PathBuf>,
) -> PyResult<Solution> {
    fn solve<T: Float>(
        terms: &[Lowered],
        length: usize,
        request: &Request,
        checkpoint: Option<&Path>,
    ) -> PyResult<Solution> {
        let mut load = Load::default();
        let problem = problem::<T>(terms, length, &mut load)?;
        let solution = request.run(load, length, &|settings| {
            let result = match checkpoint {
                Some(path) => fenchel::minimize_with_checkpoint(&problem, settings, path),
                None => fenchel::minimize_with(&problem, settings),
            };
            result.map_err(|error| located(error, &problem))
        })?;
        Ok(Solution::new(request.py(), solution))
    }
    in_precision!(request.single, solve(&terms, length, &request, checkpoint.as_deref()))
}

/// The tuple `fenchel._admm.Blocks`.
#[derive(FromPyObject)]
pub struct Blocks<'py> {
    f: Vec<Lowered>,
    g: Vec<Lowered>,
    lengths: (usize, usize),
    a: Option<Py<Operator>>,
    b: Option<Py<Operator>>,
    c: PyReadonlyArray1<'py, f64>,
}

#[pyfunction]
pub fn admm(blocks: Blocks, request: Request) -> PyResult<Solution> {
    fn solve<T: Float>(given: &Blocks, request: &Request) -> PyResult<Solution> {
        let mut load = Load::default();
        let blocks = TwoBlocks::<T> {
            f: problem(&given.f, given.lengths.0, &mut load)?,
            g: problem(&given.g, given.lengths.1, &mut load)?,
            a: operator(&given.a, &mut load)?,
            b: operator(&given.b, &mut load)?,
            c: given.c.as_slice()?.into(),
        };
        let length = given.lengths.0 + given.lengths.1;
        let solution = request.run(load, length, &|settings| fenchel::admm(&blocks, settings))?;
        Ok(Solution::new(request.py(), solution))
    }
    in_precision!(request.single, solve(&blocks, &request))
}

#[pyfunction]
pub fn fixed_point(map: &Bound<'_, PyAny>, request: Request) -> PyResult<Solution> {
    fn solve<T: Float>(map: &Callable, request: &Request) -> PyResult<Solution> {
        let solution = request.run(Load::PYTHON, 0, &|settings: &Settings<T>| {
            fenchel::fixed_point(&|x: &[T], out: &mut [T]| map.map(x, out), settings)
        })?;
        Ok(Solution::new(request.py(), solution))
    }
    in_precision!(request.single, solve(&Callable::new(map), &request))
}

#[pyfunction]
pub fn majorize_minimize(
    objective: &Bound<'_, PyAny>,
    step: &Bound<'_, PyAny>,
    request: Request,
) -> PyResult<Solution> {
    fn solve<T: Float>(value: &Callable, step: &Callable, request: &Request) -> PyResult<Solution> {
        let solution = request.run(Load::PYTHON, 0, &|settings: &Settings<T>| {
            let step = |x: &[T], out: &mut [T]| step.map(x, out);
            fenchel::majorize_minimize(&|x: &[T]| value.number(x), &step, settings)
        })?;
        Ok(Solution::new(request.py(), solution))
    }
    in_precision!(request.single, solve(&Callable::new(objective), &Callable::new(step), &request))
}

/// The tuple `fenchel._palm.Block`.
#[derive(FromPyObject)]
pub struct Block<'py> {
    length: usize,
    gradient: Bound<'py, PyAny>,
    penalty: Option<Vec<Lowered>>,
    metric: Option<Bound<'py, PyAny>>,
}

#[pyfunction]
pub fn palm(
    coupling: &Bound<'_, PyAny>,
    given: Vec<Block>,
    request: Request,
) -> PyResult<Solution> {
    let as_map = |code: &Bound<'_, PyAny>| {
        let code = Callable::new(code);
        move |x: &[f64], out: &mut [f64]| code.map(x, out)
    };
    let maps = |block: &Block| (as_map(&block.gradient), block.metric.as_ref().map(as_map));
    let (maps, mut load): (Vec<_>, _) = (given.iter().map(maps).collect(), Load::PYTHON);
    let blocks =
        given.iter().zip(&maps).map(|(Block { length, penalty, .. }, (gradient, metric))| {
            let penalty =
                penalty.as_ref().map(|terms| problem(terms, *length, &mut load)).transpose()?;
            let metric = metric.as_ref().map(|metric| metric as _);
            Ok(fenchel::Block { length: *length, gradient, penalty, metric })
        });
    let (blocks, coupling) = (blocks.collect::<PyResult<Vec<_>>>()?, Callable::new(coupling));
    let solution = request.run(load, 0, &|settings| {
        fenchel::palm(&|x: &[f64]| coupling.number(x), &blocks, settings)
    })?;
    Ok(Solution::new(request.py(), solution))
}
