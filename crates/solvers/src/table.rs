//! From a method's name to its iteration.

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{Real, array, memory};

use crate::gradient::{Descent, MirrorDescent, ProximalGradient, ProximalPoint};
use crate::iteration::{Refusal, Started};
use crate::majorize::{Em, HalfQuadratic, MemoryGradient};
use crate::parts::{Part, Structure};
use crate::passes::OnTerms;
use crate::specialized::interior;
use crate::specialized::typed::Typed;
use crate::splitting::{Consensus, PrimalDual, ThreeOperator};
use crate::{Method, MethodOptions};

/// An interior-point solve of more work than this is not worth suggesting.
const AFFORDABLE: usize = 1 << 38;

/// `method` at the point `start`.
pub fn start<'p, T: Real>(
    method: Method,
    structure: &'p Structure<'p, T>,
    options: &MethodOptions,
    start: &[T],
    seed: u64,
) -> Started<'p, T> {
    match method {
        Method::Auto => Err(Refusal::Unfit("it is a choice among the methods".into())),
        Method::Newton => Ok(Box::new(Descent::newton(structure, start)?)),
        Method::Gd | Method::Ista | Method::Nesterov | Method::Fista | Method::VFista => {
            ProximalGradient::start(method, structure, options, start)
        }
        Method::ProximalPoint => ProximalPoint::start(structure, options, start),
        Method::Lbfgs => Ok(Box::new(Descent::lbfgs(structure, options, start)?)),
        Method::NonlinearCg => {
            Ok(Box::new(Descent::conjugate_gradient(structure, options, start)?))
        }
        Method::MirrorDescent => MirrorDescent::start(structure, options, start),
        Method::DouglasRachford | Method::DavisYin => {
            ThreeOperator::start(method, structure, options, start)
        }
        Method::Ppxa => Consensus::start_ppxa(structure, options, start),
        Method::Admm => Consensus::start_admm(structure, options, start),
        Method::ChambollePock | Method::CondatVu => {
            PrimalDual::start(method, structure, options, (start, seed))
        }
        Method::HalfQuadratic => HalfQuadratic::start(structure, options, start),
        Method::MemoryGradient => MemoryGradient::start(structure, options, start),
        Method::Em => Em::start(structure, start),
        Method::InteriorPoint => interior::start(structure),
        Method::Sgd
        | Method::Sag
        | Method::Saga
        | Method::Svrg
        | Method::Miso
        | Method::Adagrad
        | Method::Adam
        | Method::Adamax
        | Method::Hogwild
        | Method::Cd
        | Method::ParallelCd
        | Method::Arock => OnTerms::start(method, structure, options, (start, seed)),
    }
}

/// The error for a `method` that does not apply, which names those that do.
pub fn unfit<T: Real>(
    method: Method,
    why: &str,
    structure: &Structure<T>,
    x: &[T],
    watch: &Watch,
) -> Result<Error> {
    let mut fitting = Vec::new();
    for &other in Method::ALL.iter().filter(|&&other| other != method && other != Method::Auto) {
        let is_linear =
            matches!(other, Method::Cd | Method::Newton) && Typed::recognize(structure).is_some();
        watch.check()?;
        let started = match other {
            Method::InteriorPoint => interior::plan(structure, AFFORDABLE).map(drop),
            _ => start(other, structure, &MethodOptions::default(), x, 0).map(drop),
        };
        match started {
            Err(Refusal::Failed(error @ Error::Callback(_))) => return Err(error),
            started if started.is_ok() || is_linear => fitting.push(other.name()),
            _ => {}
        }
    }
    if method == Method::Auto {
        let is_bare = |part: &&Part<T>| !(part.is_smooth() || part.has_prox());
        let why = structure.parts.iter().find(is_bare).map_or(why.into(), |&part| {
            format!("{} has neither a gradient nor a prox", structure.label(part))
        });
        return Ok(Error::invalid("objective", format!("auto does not apply: {why}")));
    }
    let others = if fitting.is_empty() {
        "No other does".into()
    } else {
        format!("These do: {}", fitting.join(", "))
    };
    Ok(Error::invalid("method", format!("{method} does not apply: {why}. {others}")))
}

/// The error for a value or a gradient that is not a number at the start `x`, which names the term.
pub fn not_finite_at_start<T: Real>(structure: &Structure<T>, x: &[T]) -> Error {
    let [mut image, mut slope] = [(); 2].map(|()| memory::zeros(structure.longest()));
    let mut is_broken = |part: Part<T>| -> Result<bool> {
        let (image, slope) = (part.image(x, &mut image)?, &mut slope[..part.length]);
        slope.fill(T::default());
        part.function.as_smooth().map(|smooth| smooth.gradient(image, slope)).transpose()?;
        let is_nan = !part.properties.opaque && part.function.value(image)?.is_nan();
        Ok(is_nan || !array::max_norm(slope).is_finite())
    };
    let culprit = structure.parts.iter().find(|&&part| is_broken(part).unwrap_or(false));
    let subject = culprit.map_or("the sum".into(), |&part| structure.label(part));
    let reason = format!("{subject} gives NaN, or overflows, at the starting point");
    Error::invalid("objective", reason)
}
