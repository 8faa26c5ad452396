//! The entries that solve a sum of terms.

use fenchel_core::{Error, Problem, Result, Solution, Watch};
use fenchel_kernels::{Real, threads};

use crate::certificate::Certified;
use crate::choice::{ASKED, Ladder};
use crate::iteration::{Refusal, Started};
use crate::parts::Structure;
use crate::specialized::linear::{LinearModel, minimize_linear};
use crate::specialized::restore::{Restoration, TypedRestoration};
use crate::specialized::typed::Typed;
use crate::splitting::{Alternation, TwoBlocks};
use crate::{Method, MethodOptions, Settings, checks, table};

const LINEAR_MODEL: &str = "the problem is a linear model with a separable penalty";

/// Minimizes a sum of terms, by the method that suits its structure, to a relative gap of 10⁻⁶.
pub fn minimize<T: Precision>(problem: &Problem<T>) -> Result<Solution<T>> {
    minimize_with(problem, &Settings::default())
}

/// [`minimize`], with a say in how.
pub fn minimize_with<T: Precision>(
    problem: &Problem<T>,
    settings: &Settings<T>,
) -> Result<Solution<T>> {
    T::minimize(problem, settings)
}

/// Solves a problem in two blocks by ADMM, whose options it takes. The start and the solution are x
/// followed by z, and the last dual variable is the constraint's multiplier.
pub fn admm<T: Precision>(blocks: &TwoBlocks<T>, settings: &Settings<T>) -> Result<Solution<T>> {
    T::admm(blocks, settings)
}

/// Restores an image. The result has no dual variables, which would take more memory than the work.
pub fn restore<T: Precision>(problem: &Restoration, settings: &Settings<T>) -> Result<Solution<T>> {
    T::restore(problem, settings)
}

/// `f32` or `f64`. The methods are compiled for each here, once, and not in every program.
pub trait Precision: Real {
    #[doc(hidden)]
    fn minimize(problem: &Problem<Self>, settings: &Settings<Self>) -> Result<Solution<Self>>;
    #[doc(hidden)]
    fn admm(blocks: &TwoBlocks<Self>, settings: &Settings<Self>) -> Result<Solution<Self>>;
    #[doc(hidden)]
    fn restore(problem: &Restoration, settings: &Settings<Self>) -> Result<Solution<Self>>;
}

impl Precision for f32 {
    fn minimize(problem: &Problem<Self>, settings: &Settings<Self>) -> Result<Solution<Self>> {
        solve(problem, settings)
    }

    fn admm(blocks: &TwoBlocks<Self>, settings: &Settings<Self>) -> Result<Solution<Self>> {
        solve_blocks(blocks, settings)
    }

    fn restore(problem: &Restoration, settings: &Settings<Self>) -> Result<Solution<Self>> {
        solve_restoration(problem, settings)
    }
}

impl Precision for f64 {
    fn minimize(problem: &Problem<Self>, settings: &Settings<Self>) -> Result<Solution<Self>> {
        match LinearModel::recognize(problem) {
            Ok(model) if settings.method == Method::Auto || asks_for_working_set(settings) => {
                let solution = minimize_linear(
                    model,
                    settings,
                    &begin(problem.dimension(), settings, settings.method)?,
                )?;
                Ok(Solution { reason: LINEAR_MODEL.into(), ..solution })
            }
            _ => solve(problem, settings),
        }
    }

    fn admm(blocks: &TwoBlocks<Self>, settings: &Settings<Self>) -> Result<Solution<Self>> {
        solve_blocks(blocks, settings)
    }

    fn restore(problem: &Restoration, settings: &Settings<Self>) -> Result<Solution<Self>> {
        solve_restoration(problem, settings)
    }
}

/// Whether the caller has named a solver of the linear models, and left it to tune itself.
fn asks_for_working_set<T>(settings: &Settings<T>) -> bool {
    matches!(settings.method, Method::Cd | Method::Newton)
        && settings.options == MethodOptions::default()
}

/// Checks the settings, and starts the clock.
fn begin<'a, T: Real>(
    dimension: usize,
    settings: &Settings<'a, T>,
    method: Method,
) -> Result<Watch<'a>> {
    settings.options.check(method.name(), method.options())?;
    settings.check_start(dimension)?;
    settings.control.start()
}

fn solve<T: Real>(problem: &Problem<T>, settings: &Settings<T>) -> Result<Solution<T>> {
    let (method, watch) = (settings.method, begin(problem.dimension(), settings, settings.method)?);
    let structure = Structure::new(problem, settings.start);
    threads::install(settings.control.threads, structure.work(), || {
        let is_wanted = |typed: &Typed<T>| match method {
            Method::Auto => typed.is_penalized(),
            _ => asks_for_working_set(settings),
        };
        if let Some(typed) = Typed::recognize(&structure).filter(is_wanted)
            && let Some(solution) = typed.solve(settings, &watch)?
        {
            let reason = if method == Method::Auto { LINEAR_MODEL } else { ASKED };
            return Ok(Solution { reason: reason.into(), ..solution });
        }
        if method == Method::Auto
            && let Some(typed) = TypedRestoration::recognize(&structure)
            && let Some(solution) = typed.solve(settings, &watch)?
        {
            return Ok(solution);
        }
        checks::check_operators(&structure, settings.control.seed)?;
        checks::check_bounds(&structure)?;
        let ladder = if method == Method::Auto {
            Ladder::automatic(&structure)?
        } else {
            Ladder::asked(method)
        };
        run(&structure, ladder, settings, &watch, |method, start| {
            table::start(method, &structure, &settings.options, start, settings.control.seed)
        })
    })
}

fn solve_restoration<T: Real>(
    problem: &Restoration,
    settings: &Settings<T>,
) -> Result<Solution<T>> {
    let watch = begin(problem.size(), settings, settings.method)?;
    threads::install(settings.control.threads, problem.work(), || {
        if settings.method == Method::Auto
            && let Some(solution) = problem.solve_specially(settings, None, &watch)?
        {
            return Ok(solution);
        }
        problem.solve_generally(settings)
    })
}

fn solve_blocks<T: Real>(blocks: &TwoBlocks<T>, settings: &Settings<T>) -> Result<Solution<T>> {
    if !matches!(settings.method, Method::Auto | Method::Admm) {
        return Err(Error::invalid("method", "a problem in two blocks is solved by admm"));
    }
    let problem = blocks.stacked()?;
    let watch = begin(problem.dimension(), settings, Method::Admm)?;
    let mut structure = Structure::new(&problem, settings.start);
    structure.halves = Some(blocks.halves());
    threads::install(settings.control.threads, structure.work(), || {
        checks::check_operators(&structure, settings.control.seed)?;
        run(&structure, Ladder::asked(Method::Admm), settings, &watch, |_, start| {
            Alternation::start(blocks, &structure, &settings.options, start)
        })
    })
}

/// Drives the first of the `ladder`'s methods that starts; the later ones may take over from it.
fn run<'p, T: Real>(
    structure: &'p Structure<'p, T>,
    mut ladder: Ladder,
    settings: &Settings<T>,
    watch: &Watch,
    begin: impl Fn(Method, &[T]) -> Started<'p, T>,
) -> Result<Solution<T>> {
    let start = structure.start.map_or_else(|| structure.zeros(), <[T]>::to_vec);
    let mut failure = None;
    let iteration = loop {
        watch.check()?;
        let why = match begin(ladder.method(), &start) {
            Ok(iteration) => break iteration,
            Err(Refusal::Failed(error @ (Error::Callback(_) | Error::Cancelled))) => {
                return Err(error);
            }
            Err(Refusal::Failed(error)) => failure.get_or_insert(error).to_string(),
            Err(Refusal::Unfit(why)) => why,
        };
        if !ladder.advance(None) {
            return Err(failure.map_or_else(
                || table::unfit(settings.method, &why, structure, &start, watch),
                Ok,
            )?);
        }
    };
    let mut solver = Certified::new(structure, iteration, ladder, settings, watch)?;
    let solution = settings.drive(&mut solver, watch)?;
    Ok(Solution { reason: solver.reason().into(), ..solution })
}
