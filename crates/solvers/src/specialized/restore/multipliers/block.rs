//! One term f(Lx) that ADMM splits off, and the step on its dual variable.

use fenchel_core::{Error, Result};
use fenchel_functions::SharedFunction;

use fenchel_kernels::{Real, array, memory};
use fenchel_operators::SharedOperator;

use crate::specialized::restore::sweeps::share_in_ball;
use crate::specialized::restore::trail::Trail;
use crate::specialized::restore::{Fidelity, Restoration, Roughness};
use crate::splitting::Movement;

/// What f is.
pub enum Rule<W: Real> {
    /// The data term, and y, which is NaN where it is hidden.
    Data(Fidelity, Vec<W>),
    /// λ‖·‖₁
    Absolute(W),
    /// λ times the norms across this many planes, which are two or three.
    Joint(W, usize),
    Bounds(W, W),
    /// λ and δ, and the last prox, from which Newton's method sets out.
    Hyperbolic(W, W, Vec<W>),
    /// λ and δ. It enters by its gradient, and ρ bounds its curvature.
    Cauchy(W, W),
    /// Any other function with a prox, and room for its argument.
    Other(SharedFunction<'static, W>, Vec<W>),
}

impl<W: Real> Rule<W> {
    pub fn penalty(problem: &Restoration) -> Result<Self> {
        let weight = W::from_f64(problem.weight);
        Ok(match (problem.roughness, problem.coefficients() / problem.pixels()) {
            (Roughness::Absolute, _) | (Roughness::Joint, 1) => Self::Absolute(weight),
            (Roughness::Joint, planes @ 2..=3) => Self::Joint(weight, planes),
            (Roughness::Hyperbolic(delta), _) => {
                Self::Hyperbolic(weight, W::from_f64(delta), memory::zeros(problem.coefficients()))
            }
            (Roughness::Cauchy(delta), _) => Self::Cauchy(weight, W::from_f64(delta)),
            _ => Self::Other(problem.penalty()?, memory::zeros(problem.coefficients())),
        })
    }
}

pub struct Block<W: Real> {
    /// Its place among the restoration's terms.
    pub term: usize,
    pub operator: Option<SharedOperator<'static, W>>,
    rule: Rule<W>,
    /// Lx, and then the force with which the term pulls on x.
    pub image: Vec<W>,
    trail: Trail,
}

/// The numbers of one dual step.
#[derive(Clone, Copy)]
pub struct Ascent {
    pub rho: f64,
    /// The factor by which ρ changes after it.
    pub change: f64,
    pub relaxation: f64,
}

impl<W: Real> Block<W> {
    pub fn new(
        term: usize,
        operator: Option<SharedOperator<'static, W>>,
        rule: Rule<W>,
        length: usize,
    ) -> Self {
        Self { term, operator, rule, image: memory::zeros(length), trail: Trail::default() }
    }

    /// image ← Lx
    pub fn look(&mut self, x: &[W]) -> Result<()> {
        match &self.operator {
            Some(operator) => operator.apply(x, &mut self.image)?,
            None => array::pass([x], [&mut self.image], |[x], [image]| *image = x),
        }
        Ok(())
    }

    /// Starts Newton's method at Lx, which the image holds.
    pub fn anchor(&mut self) {
        if let Rule::Hyperbolic(.., split) = &mut self.rule {
            split.copy_from_slice(&self.image);
        }
    }

    /// How far Lx, which the image holds, and the `dual` have moved since the last call.
    pub fn movement(&mut self, dual: &[W]) -> Option<Movement> {
        self.trail
            .follow((dual.len(), &|i| self.image[i].to_f64()), (dual.len(), &|i| dual[i].to_f64()))
    }

    /// w = prox of ρf* at e + ρLx, and d = change·(w − e). The image becomes w + d, and e becomes
    /// w + (α − 1)d. The factor on d keeps w and the split variable as they are while ρ changes.
    pub fn ascend(
        &mut self,
        dual: &mut [W],
        Ascent { rho, change, relaxation }: Ascent,
    ) -> Result<()> {
        let (step, lead) = (W::from_f64(rho.recip()), W::from_f64(relaxation - 1.0));
        let (size, rho, change) = (rho, W::from_f64(rho), W::from_f64(change));
        let settle = move |w: W, image: &mut W, e: &mut W| {
            let d = change * (w - *e);
            (*image, *e) = (w + d, w + lead * d);
        };
        let state = [&mut self.image[..], dual];
        match self.rule {
            Rule::Absolute(weight) => array::pass([], state, move |[], [t, e]| {
                settle((*e + rho * *t).within(-weight, weight), t, e);
            }),
            Rule::Joint(weight, 2) => ascend_jointly::<W, 4>(state, rho, weight, settle),
            Rule::Joint(weight, _) => ascend_jointly::<W, 6>(state, rho, weight, settle),
            Rule::Bounds(low, high) => array::pass([], state, move |[], [t, e]| {
                let w = W::default().within(*e + rho * (*t - high), *e + rho * (*t - low));
                settle(w, t, e);
            }),
            Rule::Hyperbolic(weight, delta, ref mut split) => {
                let [image, dual] = state;
                array::pass([], [image, dual, split], move |[], [t, e, z]| {
                    let slope = approach_hyperbola(*t + step * *e, step * weight, delta, z);
                    settle(weight * slope, t, e);
                });
            }
            Rule::Cauchy(weight, delta) => array::pass([], state, move |[], [t, e]| {
                *t = (weight + weight) * *t / (delta * delta + *t * *t);
                *e = *t;
            }),
            Rule::Data(fidelity, ref y) => fidelity.specialize_each(y, state, rho, step, settle),
            Rule::Other(ref function, ref mut split) => {
                let [image, dual] = state;
                array::pass([image, dual], [split], move |[t, e], [z]| *z = t + step * e);
                let prox =
                    function.as_prox().ok_or_else(|| Error::invalid("penalty", "has no prox"))?;
                prox.prox(split, size.recip())?;
                array::pass([split], [image, dual], move |[z], [t, e]| {
                    settle(*e + rho * (*t - z), t, e)
                });
            }
        }
        Ok(())
    }
}

/// Two Newton steps on z + reach·φ′(z) = v, for φ = √(z² + δ²) and from the last root. Returns φ′(z).
/// They are exact once the iteration settles, at a tenth of the cost of a prox from scratch.
#[inline(always)]
fn approach_hyperbola<W: Real>(v: W, reach: W, delta: W, z: &mut W) -> W {
    let (one, shrunk) = (W::from_f64(1.0), v * (delta / (delta + reach)));
    let past = v - v.within(-reach, reach);
    let nearest = if past * past > shrunk * shrunk { past } else { shrunk };
    let (low, high) = if v > nearest { (nearest, v) } else { (v, nearest) };
    let mut slope = one;
    *z = z.within(low, high);
    for _ in 0..2 {
        let inverse = one / (*z * *z + delta * delta).root();
        let bend = (delta * inverse) * (delta * inverse) * inverse;
        let next = (*z - (*z - v + reach * *z * inverse) / (one + reach * bend)).within(low, high);
        (slope, *z) = (*z * inverse + bend * (next - *z), next);
    }
    slope.within(-one, one)
}

impl Fidelity {
    /// The dual step of the data term, by Moreau's identity, with a loop for each kind.
    fn specialize_each<W: Real>(
        self,
        y: &[W],
        state: [&mut [W]; 2],
        rho: W,
        step: W,
        settle: impl Fn(W, &mut W, &mut W) + Copy + Sync,
    ) {
        macro_rules! with {
            ($($kind:ident),*) => {
                match self {
                    $(Self::$kind => array::pass([y], state, move |[y], [t, e]| {
                        let z = Self::$kind.prox(*t + step * *e, y, step);
                        settle(if y.is_number() { *e + rho * (*t - z) } else { W::default() }, t, e);
                    }),)*
                }
            };
        }
        with!(Gaussian, Poisson, Impulse, Exact);
    }
}

/// For a norm across N/2 planes.
fn ascend_jointly<W: Real, const N: usize>(
    [image, dual]: [&mut [W]; 2],
    rho: W,
    weight: W,
    settle: impl Fn(W, &mut W, &mut W) + Copy + Sync,
) {
    let pixels = 2 * image.len() / N;
    let mut planes = image.chunks_mut(pixels).chain(dual.chunks_mut(pixels));
    let planes: [&mut [W]; N] = std::array::from_fn(|_| planes.next().unwrap_or_default());
    array::pass([], planes, move |[], entries| {
        let (t, e) = entries.split_at_mut(N / 2);
        let mut square = W::default();
        for a in 0..N / 2 {
            t[a] = e[a] + rho * t[a];
            square = square + t[a] * t[a];
        }
        let share = share_in_ball(square, weight);
        for a in 0..N / 2 {
            settle(share * t[a], &mut t[a], &mut e[a]);
        }
    });
}
