//! Rules that make functions from functions, and carry their capabilities through.

mod conjugated;
mod envelope;
pub(crate) mod form;
mod framed;
mod map;
mod moved;
mod raised;
mod restriction;
mod shrinking;
mod sum;
mod tilted;

use std::sync::Arc;

use fenchel_core::{Error, Function, Operator, Result, Term};
use fenchel_kernels::{Real, Values};
pub use sum::SeparableSum;

use crate::parameter::{checked, common_length, finite, nonnegative, positive};

/// Inside an `impl Function<T>`: these capabilities of its own, wherever `self.inner` has them.
macro_rules! inherit {
    ($($method:ident: $capability:ident),+) => {$(
        fn $method(&self) -> Option<&dyn $capability<T>> {
            self.inner.$method().and(Some(self))
        }
    )+};
}
use inherit;

/// A function of any type, which can be shared between problems.
pub type SharedFunction<'a, T> = Arc<dyn Function<T> + 'a>;

/// The rules of calculus, for every function f.
///
/// ```
/// use fenchel_core::{Function, Problem};
/// use fenchel_functions::{Calculus, L1, SquaredL2};
///
/// let y = vec![3.0, -0.5];
/// let problem = Problem::new([SquaredL2::new(&y)?.term(), L1::new().scaled(0.5)?.term()])?;
/// assert_eq!(problem.value(&y)?, 1.75);
/// # Ok::<(), fenchel_core::Error>(())
/// ```
pub trait Calculus<'a, T: Real>: Function<T> + Sized + 'a {
    /// f, with its type hidden.
    fn shared(self) -> SharedFunction<'a, T> {
        Arc::new(self)
    }

    /// The term f(x) of a problem.
    fn term(self) -> Term<'a, T> {
        Term::new(self.shared())
    }

    /// The term f(Lx) of a problem.
    fn after(self, operator: impl Operator<T> + 'a) -> Term<'a, T> {
        Term::composed(self.shared(), Arc::new(operator))
    }

    /// factor·f, for a factor of at least zero. Zero keeps only the domain of f.
    fn scaled(self, factor: f64) -> Result<SharedFunction<'a, T>> {
        nonnegative("factor", factor)?;
        if factor == 1.0 || self.properties().indicator {
            return Ok(self.shared());
        }
        if factor == 0.0 {
            return restriction::new(self.shared());
        }
        positive("factor", factor)?;
        Ok(moved::new(self.shared(), factor, 1.0, 0.0.into()))
    }

    /// x ↦ f(x − b)
    fn shifted(self, b: impl Into<Values<'a>>) -> Result<SharedFunction<'a, T>> {
        let b = fitting(&self, "b", b)?;
        Ok(moved::new(self.shared(), 1.0, 1.0, b))
    }

    /// x ↦ f(a·x), for a number a other than zero.
    fn precomposed(self, a: f64) -> Result<SharedFunction<'a, T>> {
        checked("a", a, "finite and not 0", |a| (a * a).is_normal())?;
        Ok(moved::new(self.shared(), 1.0, a, 0.0.into()))
    }

    /// x ↦ f(x) + c. It moves no minimizer, but tolerances are relative to the objective.
    fn plus_constant(self, c: f64) -> Result<SharedFunction<'a, T>> {
        finite("c", c)?;
        Ok(Arc::new(raised::Raised { inner: self.shared(), constant: c }))
    }

    /// x ↦ f(x) + cᵀx
    fn plus_linear(self, c: impl Into<Values<'a>>) -> Result<SharedFunction<'a, T>> {
        let c = fitting(&self, "c", c)?;
        tilted::new(self.shared(), c, 0.0, 0.0.into())
    }

    /// x ↦ f(x) + weight·‖x − centre‖²/2, for a weight of at least zero.
    fn plus_squared_distance(
        self,
        weight: f64,
        centre: impl Into<Values<'a>>,
    ) -> Result<SharedFunction<'a, T>> {
        nonnegative("weight", weight)?;
        let centre = fitting(&self, "centre", centre)?;
        tilted::new(self.shared(), 0.0.into(), weight, centre)
    }

    /// x ↦ f(Lx) as one function, with a prox if f has one. L must have a
    /// [frame bound](Operator::frame_bound): LLᵀ = νI.
    fn after_frame(self, operator: Arc<dyn Operator<T> + 'a>) -> Result<SharedFunction<'a, T>> {
        framed::new(self.shared(), operator)
    }

    /// The convex conjugate f*. It is smooth if f is strongly convex and has a prox.
    fn conjugated(self) -> Result<SharedFunction<'a, T>> {
        conjugated::new(self.shared())
    }

    /// x ↦ min over p of f(p) + ‖x − p‖²/2γ, which is smooth if f is convex.
    fn moreau_envelope(self, gamma: f64) -> Result<SharedFunction<'a, T>> {
        positive("gamma", gamma)?;
        envelope::new(self.shared(), gamma)
    }
}

impl<'a, T: Real, F: Function<T> + 'a> Calculus<'a, T> for F {}

/// Finite values, of a length that `function` takes.
fn fitting<'a, T: Real>(
    function: &dyn Function<T>,
    name: &str,
    values: impl Into<Values<'a>>,
) -> Result<Values<'a>> {
    let values = finite(name, values)?;
    if let Some(length) = common_length(name, &values, function.dimension())? {
        function.check_length(length)?;
    }
    Ok(values)
}

/// The capability that another was derived from. It is there unless a function withdraws it.
pub(crate) fn offered<C>(capability: Option<C>) -> Result<C> {
    capability.ok_or_else(|| Error::invalid("function", "no longer offers what it did"))
}

/// x ← the nearest point in the domain of `function`
fn project<T: Real>(function: &dyn Function<T>, x: &mut [T]) -> Result<()> {
    function.as_domain().map_or(Ok(()), |domain| domain.project(x))
}
