use fenchel_core::{
    Form, Function, Hessian, Operator, OperatorForm, Properties, Result, Smooth, Stored, Term,
};
use fenchel_kernels::{Real, RoundTrip, Values, array};

/// The cost of a simple map on one entry, in dense matrix entries read.
const ENTRY_WORK: usize = 12;
/// The same for a function of no known form: a decomposition, a sort, or the caller's code.
const OPAQUE_WORK: usize = 500;

/// Bounds from here on are what people write for "none". They hold, but prove nothing.
pub const VAST: f64 = 1e18;

/// A term f(Lx), with what methods ask about it.
#[derive(Clone, Copy)]
pub struct Part<'p, T: Real> {
    /// Its place in the sum.
    pub index: usize,
    pub function: &'p dyn Function<T>,
    /// `None` for the identity.
    pub operator: Option<&'p dyn Operator<T>>,
    pub properties: Properties,
    /// The length of Lx.
    pub length: usize,
    /// Whether it has a bound so large that it must stand for infinity.
    pub is_vast: bool,
}

impl<'p, T: Real> Part<'p, T> {
    pub fn new(index: usize, term: &'p Term<T>, dimension: usize) -> Self {
        let operator = term.operator.as_deref().map(|operator| operator as &dyn Operator<T>);
        let mut part = Self {
            index,
            function: &*term.function,
            operator: operator.filter(|operator| operator.form() != Some(OperatorForm::Identity)),
            properties: term.function.properties(),
            length: operator.map_or(dimension, |operator| operator.shape().0),
            is_vast: false,
        };
        if let Some(Form::Ramps(ramps)) = part.properties.indicator.then(|| part.form()).flatten() {
            part.is_vast =
                ramps.iter().any(|ramp| ramp.centre.stored().any(|bound| bound.abs() >= VAST));
            part.properties.coercive &= !part.is_vast;
        }
        part
    }

    /// f alone, as a function of Lx.
    pub fn on_image(self) -> Self {
        Self { operator: None, ..self }
    }

    pub fn is_composed(self) -> bool {
        self.operator.is_some()
    }

    pub fn is_smooth(self) -> bool {
        self.function.as_smooth().is_some()
    }

    pub fn has_prox(self) -> bool {
        self.function.as_prox().is_some()
    }

    pub fn has_domain(self) -> bool {
        self.function.as_domain().is_some()
    }

    /// Whether it is a barrier on a matrix, whose gradient costs far less than its prox or a projection.
    pub fn is_coupled_barrier(self) -> bool {
        self.is_smooth() && self.has_domain() && self.has_prox() && !self.is_separable()
    }

    /// Whether it is an affine set or a half-space.
    pub fn is_flat(self) -> bool {
        !self.is_separable()
            && matches!(self.form(), Some(Form::Affine { .. } | Form::HalfSpace { .. }))
    }

    /// Whether its prox takes a step for each entry.
    pub fn is_separable(self) -> bool {
        self.function.as_prox().is_some_and(|prox| prox.as_separable().is_some())
    }

    pub fn lipschitz(self) -> Option<f64> {
        self.function.as_smooth().and_then(Smooth::lipschitz)
    }

    pub fn hessian(self) -> Option<Hessian<'p, T>> {
        self.function.as_smooth().and_then(Smooth::hessian)
    }

    /// Whether a linear solve can take it whole.
    pub fn is_quadratic(self) -> bool {
        match self.hessian() {
            Some(Hessian::Operator(..)) => !self.is_composed() && self.properties.convex,
            hessian => hessian.is_some(),
        }
    }

    pub fn is_linear(self) -> bool {
        matches!(self.hessian(), Some(Hessian::Diagonal(entries)) if entries.common() == Some(0.0))
    }

    pub fn form(self) -> Option<Form<'p, T>> {
        self.function.form(self.length)
    }

    /// ν, if LᵀL = νI.
    pub fn isometry(operator: Option<&dyn Operator<T>>) -> Option<f64> {
        match operator.map(|operator| operator.spectrum()) {
            None => Some(1.0),
            Some(spectrum) => match spectrum?.eigenvalues {
                Values::Uniform(square) if square > 0.0 => Some(square),
                _ => None,
            },
        }
    }

    /// The cost of Lx, Lᵀu and a map on the entries between them.
    pub fn work(self) -> usize {
        let inner = match self.hessian() {
            Some(Hessian::Operator(_, operator)) => operator.work(),
            _ if self.is_separable() => 0,
            _ => match self.form() {
                Some(Form::Affine { operator, .. }) => 2 * operator.work(),
                Some(_) => 2 * ENTRY_WORK * self.length,
                None => OPAQUE_WORK * self.length,
            },
        };
        2 * self.operator.map_or(0, Operator::work) + inner + ENTRY_WORK * self.length
    }

    /// Writes a subgradient of f, if it offers one.
    pub fn subgradient(self, image: &[T], out: &mut [T]) -> Result<()> {
        match (self.function.as_smooth(), self.function.as_subgradient()) {
            (Some(smooth), _) => smooth.gradient(image, out).map(drop),
            (_, Some(convex)) => convex.subgradient(image, out).map(drop),
            _ => Ok(()),
        }
    }

    /// Both of its products from one reading of L, if that is a matrix which gains from it. Its
    /// entries must be finite, since only the operator's own products refuse others.
    pub fn round_trip(self) -> Option<RoundTrip<'p>> {
        let operator = self.operator?;
        let Stored { factor: 1.0, matrix, width: 1 } = operator.as_stored()? else { return None };
        RoundTrip::new::<T>(matrix).filter(|_| operator.check().is_ok())
    }

    /// out ← Lx
    pub fn apply(self, x: &[T], out: &mut [T]) -> Result<()> {
        apply(self.operator, x, out)
    }

    /// Lx, in `buffer` unless it is x itself.
    pub fn image<'b>(self, x: &'b [T], buffer: &'b mut [T]) -> Result<&'b [T]> {
        let Some(operator) = self.operator else {
            return Ok(x);
        };
        operator.apply(x, &mut buffer[..self.length])?;
        Ok(&buffer[..self.length])
    }

    /// Lᵀu, in `buffer` unless it is u itself.
    pub fn pulled_back<'b>(self, u: &'b [T], buffer: &'b mut [T]) -> Result<&'b [T]> {
        let Some(operator) = self.operator else {
            return Ok(u);
        };
        operator.apply_adjoint(u, buffer)?;
        Ok(buffer)
    }

    /// total ← Σ Lᵀu over the `pairs`
    pub fn sum_adjoints<'u>(
        pairs: impl IntoIterator<Item = (Self, &'u [T])>,
        total: &mut [T],
        buffer: &mut [T],
    ) -> Result<()> {
        let mut pairs = pairs.into_iter();
        match pairs.next() {
            Some((Self { operator: Some(operator), .. }, u)) => operator.apply_adjoint(u, total)?,
            Some((_, u)) => array::copy(total, u),
            None => total.fill(T::default()),
        }
        for (part, u) in pairs {
            array::add(total, 1.0, part.pulled_back(u, buffer)?);
        }
        Ok(())
    }
}

/// out ← Lx, where no operator is the identity.
pub fn apply<T: Real>(operator: Option<&dyn Operator<T>>, x: &[T], out: &mut [T]) -> Result<()> {
    match operator {
        Some(operator) => operator.apply(x, out)?,
        None => array::copy(out, x),
    }
    Ok(())
}
