//! `fenchel._native`: borrows NumPy's arrays, releases the GIL and calls the library.
//!
//! `python/fenchel/_native.pyi` gives the signatures as Python sees them.

mod agents;
mod arrays;
mod call;
mod checks;
mod cluster;
mod completion;
mod control;
mod files;
mod imaging;
mod learned;
mod linear;
mod nmf;
mod objective;
mod qp;
mod relay;
mod request;
mod results;
mod saved;
mod solve;
mod terms;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::agents::{Agenda, Graph, allreduce_time};
    #[pymodule_export]
    use crate::checks::{
        amdahl, check_adjoint, check_function, check_gradient, check_operator, classify_hessian,
        classify_stationary_point, coordinate_damping, delay_step_limit, incoherence,
        incoherence_of_factors, operator_norm,
    };
    #[pymodule_export]
    use crate::cluster::Link;
    #[pymodule_export]
    use crate::completion::{CompletionModel, complete, completion_tol, find_rating_columns};
    #[pymodule_export]
    use crate::control::{Controller, Plan};
    #[pymodule_export]
    use crate::imaging::restore;
    #[pymodule_export]
    use crate::learned::Lista;
    #[pymodule_export]
    use crate::linear::{
        alpha_grid, cross_validate, default_grid, fit, fit_each, means, path, predict,
    };
    #[pymodule_export]
    use crate::nmf::{Factorization, factorize};
    #[pymodule_export]
    use crate::qp::QpSolver;
    #[pymodule_export]
    use crate::results::{CrossValidation, Fit};
    #[pymodule_export]
    use crate::saved::{Model, are_missing, find_columns};
    #[pymodule_export]
    use crate::solve::{Solution, admm, fixed_point, majorize_minimize, minimize, palm};
    #[pymodule_export]
    use crate::terms::{Function, Operator, Refusal, is_ready};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `fenchel` command, and returns its exit status.
    #[pyfunction]
    fn command_line(py: Python<'_>, arguments: Vec<OsString>, prefix: PathBuf) -> u8 {
        fenchel::distributed::mpi::look_under(&prefix);
        py.detach(|| fenchel_cli::run(arguments))
    }
}
