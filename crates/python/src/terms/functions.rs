//! Each kind of function, from the arguments that `fenchel._functions` gives it.

use std::ops::Range;
use std::sync::Arc;

use fenchel::functions::*;
use fenchel::{Error, Function, Result, conjugate_of, sum_of};

use super::Float;
use super::arguments::Arguments;
use super::callable::ForeignFunction;
use crate::call::is_interrupted;

pub fn build<T: Float>(kind: &str, given: &mut Arguments) -> Result<Arc<dyn Function<T>>> {
    Ok(match kind {
        "L1" => Arc::new(L1::weighted(given.values()?)?),
        "L2" => Arc::new(L2),
        "SquaredL2" => Arc::new(SquaredL2::new(given.values()?)?),
        "LInf" => Arc::new(LInf),
        "GroupL2" => Arc::new(group_l2(given)?),
        "SortedL1" => Arc::new(SortedL1::new(given.values()?.to_vec(given.take()?))?),
        "Nuclear" => Arc::new(Nuclear::new(given.take()?, given.take()?)?),
        "TotalVariation" => Arc::new(TotalVariation::new()),

        "Box" => Arc::new(Bounds::new(given.values()?, given.values()?)?),
        "NonNegative" => Arc::new(NonNegative::new()),
        "L1Ball" => Arc::new(L1Ball::new(given.take()?)?),
        "L2Ball" => Arc::new(L2Ball::new(given.take()?)?),
        "Simplex" => Arc::new(Simplex::new(given.take()?)?),
        "HalfSpace" => {
            Arc::new(HalfSpace::new(given.values()?.to_vec(given.take()?), given.take()?)?)
        }
        "Affine" => Arc::new(Affine::new(given.operator()?, given.values()?)?),
        "SecondOrderCone" => Arc::new(SecondOrderCone),
        "PsdCone" => Arc::new(PsdCone::new(given.take()?)?),
        "SparsityAtMost" => Arc::new(SparsityAtMost::new(given.take()?)),
        "RankAtMost" => Arc::new(RankAtMost::new(given.take()?, given.take()?, given.take()?)?),

        "Residual" => Arc::new(SquaredL2::new(given.values()?).map_err(called("b"))?),
        "Quadratic" => Arc::new(Quadratic::new(given.operator()?, given.values()?)?),
        "Linear" => Arc::new(Linear::new(given.values()?)?),
        "Huber" => Arc::new(Huber::new(given.values()?)?),
        "Logistic" => Arc::new(Logistic::new(given.values()?)?),
        "Multinomial" => Arc::new(Multinomial::new(given.shape()?, given.take()?)?),
        "Hinge" => Arc::new(Hinge::new(given.values()?)?),
        "SquaredHinge" => Arc::new(SquaredHinge::new(given.values()?)?),
        "Quantile" => Arc::new(Quantile::new(given.values()?)?),
        "Poisson" => Arc::new(Poisson::new(given.values()?)?),
        "LogBarrier" => Arc::new(LogBarrier::new()),
        "Entropy" => Arc::new(Entropy::new()),
        "LogDet" => Arc::new(LogDet::new(given.take()?)?),

        "Hyperbolic" => Arc::new(Hyperbolic::new(given.values()?)?),
        "Cauchy" => Arc::new(Cauchy::new(given.values()?)?),
        "Welsch" => Arc::new(Welsch::new(given.values()?)?),
        "L0" => Arc::new(L0::new()),
        "Mcp" => Arc::new(Mcp::new(given.values()?, given.values()?)?),
        "Scad" => Arc::new(Scad::new(given.values()?, given.values()?)?),

        "Scaled" => given.function()?.scaled(given.take()?)?,
        "Shifted" => given.function()?.shifted(given.values()?)?,
        "Precomposed" => given.function()?.precomposed(given.take()?)?,
        "Sum" => sum_of(given.problem()?, &is_interrupted)?,
        "Conjugate" => conjugate_of(given.problem()?, &is_interrupted)?,
        "MoreauEnvelope" => {
            sum_of(given.problem()?, &is_interrupted)?.moreau_envelope(given.take()?)?
        }
        "SeparableSum" => Arc::new(SeparableSum::new(given.take()?, given.list(slice_of)?)?),

        "Function" => Arc::new(ForeignFunction::new(given)?),
        _ => return Err(Error::invalid("kind", format!("no function is called {kind}"))),
    })
}

/// Whether its value is finite only if all of its argument is, provided that holds for its parts.
/// Listing a kind spares it a pass over the argument, which matters to the cheap ones.
pub fn shows_faults(kind: &str) -> bool {
    let kinds = "L0 L1 L2 LInf SquaredL2 Box NonNegative L1Ball L2Ball Simplex HalfSpace \
        SecondOrderCone SparsityAtMost Linear Huber Logistic Hinge SquaredHinge Quantile Poisson \
        LogBarrier Entropy Hyperbolic Cauchy Welsch Mcp Scad Scaled Shifted Precomposed Sum \
        SeparableSum";
    kinds.split(' ').any(|known| known == kind)
}

fn group_l2(given: &mut Arguments) -> Result<GroupL2> {
    let (shape, axis) = (given.shape()?, given.optional()?);
    let norm = match axis {
        Some(axis) => GroupL2::along(&shape, axis),
        None if given.next_is::<usize>() => GroupL2::consecutive(given.take()?),
        None => GroupL2::indexed(&given.list(Arguments::shape)?, shape.iter().product()),
    };
    norm?.with_weights(given.values()?)
}

fn slice_of<T: Float>(list: &mut Arguments) -> Result<(SharedFunction<'static, T>, Range<usize>)> {
    let mut part: Arguments = list.take()?;
    Ok((part.function()?, part.take()?..part.take()?))
}

/// Gives the argument at fault the name that it has in Python.
fn called(argument: &str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Invalid { reason, .. } => Error::invalid(argument, reason),
        other => other,
    }
}
