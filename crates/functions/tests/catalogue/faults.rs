//! The conformance suite against functions that are wrong on purpose, and a user's own.

use fenchel_core::*;
use fenchel_functions::conformance::{check_function, check_gradient};
use fenchel_functions::*;
use fenchel_kernels::{Real, array};

use crate::examples::LENGTH;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Nothing,
    Gradient,
    Lipschitz,
    Curvature,
    Majorant,
    Subgradient,
    Step,
    TinySteps,
    StepEach,
    Conjugate,
    Gap,
    DualProjection,
    Gauge,
    Projection,
    Convexity,
    StrongConvexity,
    Coercivity,
    Form,
}

/// A right function, but for one fault.
struct Faulty<T: Real>(SharedFunction<'static, T>, Fault);

impl<T: Real> Faulty<T> {
    /// `wrong` if this is the fault, else one. `f32` resolves less, so its faults are larger.
    fn error(&self, fault: Fault, wrong: f64) -> f64 {
        let power = if T::EPSILON > f64::EPSILON { 4 } else { 1 };
        if self.1 == fault { wrong.powi(power) } else { 1.0 }
    }

    fn spoil<R>(
        &self,
        fault: Fault,
        wrong: f64,
        out: &mut [T],
        call: impl FnOnce(&mut [T]) -> R,
    ) -> R {
        let result = call(out);
        array::scale(out, self.error(fault, wrong));
        result
    }

    fn smooth(&self) -> &dyn Smooth<T> {
        self.0.as_smooth().unwrap()
    }

    fn dual(&self) -> &dyn Conjugate<T> {
        self.0.as_conjugate().unwrap()
    }
}

impl<T: Real> Function<T> for Faulty<T> {
    fn dimension(&self) -> Option<usize> {
        None
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.0.value(x)
    }

    fn properties(&self) -> Properties {
        let mut properties = self.0.properties();
        properties.convex |= self.1 == Fault::Convexity;
        properties.coercive |= self.1 == Fault::Coercivity;
        properties.strong_convexity *= self.error(Fault::StrongConvexity, 1.05);
        properties
    }

    fn form(&self, _: usize) -> Option<Form<'_, T>> {
        (self.1 == Fault::Form).then_some(Form::MaxNorm { weight: 1.0, centre: 0.0.into() })
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.0.as_smooth().and(Some(self))
    }

    fn as_subgradient(&self) -> Option<&dyn Subgradient<T>> {
        self.0.as_subgradient().and(Some(self))
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        self.0.as_conjugate().and(Some(self))
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.0.as_domain().and(Some(self))
    }
}

impl<T: Real> Smooth<T> for Faulty<T> {
    fn gradient(&self, x: &[T], out: &mut [T]) -> Result<f64> {
        self.spoil(Fault::Gradient, 0.95, out, |out| self.smooth().gradient(x, out))
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.smooth().lipschitz()? * self.error(Fault::Lipschitz, 0.95))
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        (self.1 != Fault::Gradient).then_some(self)
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        self.smooth().as_half_quadratic().filter(|_| self.1 != Fault::Gradient).and(Some(self))
    }
}

impl<T: Real> Curvature<T> for Faulty<T> {
    fn curvatures(&self, x: &[T], out: &mut [T]) -> Result<()> {
        let right = self.smooth().as_curvature().unwrap();
        self.spoil(Fault::Curvature, 1.1, out, |out| right.curvatures(x, out))
    }
}

impl<T: Real> HalfQuadratic<T> for Faulty<T> {
    fn weights(&self, x: &[T], out: &mut [T]) -> Result<()> {
        let right = self.smooth().as_half_quadratic().unwrap();
        self.spoil(Fault::Majorant, 0.95, out, |out| right.weights(x, out))
    }
}

impl<T: Real> Subgradient<T> for Faulty<T> {
    fn subgradient(&self, x: &[T], out: &mut [T]) -> Result<f64> {
        let right = self.0.as_subgradient().unwrap();
        self.spoil(Fault::Subgradient, 0.95, out, |out| right.subgradient(x, out))
    }
}

impl<T: Real> Prox<T> for Faulty<T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        let step = if self.1 == Fault::TinySteps { step.max(1e-7) } else { step };
        self.0.as_prox().unwrap().prox(v, step * self.error(Fault::Step, 1.5))
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        (self.1 == Fault::StepEach).then_some(self)
    }
}

impl<T: Real> SeparableProx<T> for Faulty<T> {
    fn prox_each(&self, v: &mut [T], step: f64, _: &[T]) -> Result<()> {
        self.prox(v, step)
    }
}

impl<T: Real> Domain<T> for Faulty<T> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        self.spoil(Fault::Projection, 0.99, x, |x| self.0.as_domain().unwrap().project(x))
    }
}

impl<T: Real> Conjugate<T> for Faulty<T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        Ok(self.dual().conjugate(u)? * self.error(Fault::Conjugate, 1.02))
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        Ok(self.error(Fault::Gap, 0.95) * (self.value(x)? + self.conjugate(u)? - array::dot(u, x)))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.spoil(Fault::DualProjection, 0.99, u, |u| self.dual().project_dual(u))
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        Ok(self.dual().gauge(u)? * self.error(Fault::Gauge, 0.95))
    }
}

fn assert_faults_are_caught<T: Real>() -> Result<()> {
    let (l1, huber, cauchy) =
        (L1::new().shared(), Huber::new(1.0)?.shared(), Cauchy::new(1.0)?.shared());
    let square = SquaredL2::new(0.0)?.shared();
    let cases: [(&SharedFunction<T>, _, _); 22] = [
        (&huber, Fault::Gradient, "gradient"),
        (&cauchy, Fault::Gradient, "differences of values"),
        (&LogBarrier::new().shared(), Fault::Gradient, "gradient"),
        (&cauchy, Fault::Lipschitz, "Lipschitz"),
        (&Logistic::new(1.0)?.shared(), Fault::Curvature, "curvatures"),
        (&cauchy, Fault::Majorant, "majorant"),
        (&l1, Fault::Subgradient, "subgradient"),
        (&l1, Fault::Step, "must minimize"),
        (&huber, Fault::Step, "must minimize"),
        (&L0::new().shared(), Fault::Step, "must minimize"),
        (&l1, Fault::TinySteps, "must minimize"),
        (&l1, Fault::StepEach, "each entry"),
        (&square, Fault::Conjugate, "Moreau"),
        (&Entropy::new().shared(), Fault::Conjugate, "Moreau"),
        (&l1, Fault::Gap, "young_gap"),
        (&l1, Fault::DualProjection, "dual projection"),
        (&l1, Fault::Gauge, "gauge"),
        (&Bounds::new(-1.0, 1.0)?.shared(), Fault::Projection, "projection"),
        (&cauchy, Fault::Convexity, ""),
        (&square, Fault::StrongConvexity, "strong convexity"),
        (&Hinge::new(1.0)?.shared(), Fault::Coercivity, "coercive"),
        (&l1, Fault::Form, "form"),
    ];
    for (f, fault, words) in cases {
        for seed in 0..3 {
            check_function(&Faulty(f.clone(), Fault::Nothing), LENGTH, seed)?;
            let verdict = check_function(&Faulty(f.clone(), fault), LENGTH, seed);
            let is_caught = verdict.as_ref().is_err_and(|error| error.to_string().contains(words));
            assert!(is_caught, "{fault:?} in {}: {verdict:?}", f.name());
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_fault_is_caught_and_named() -> Result<()> {
    assert_faults_are_caught::<f64>()?;
    assert_faults_are_caught::<f32>()
}

#[test]
fn the_gradient_check_measures_the_error() -> Result<()> {
    for scale in [1e-8, 1.0, 1e8] {
        let (x, barrier) = ([0.3 * scale, 2.0 * scale], LogBarrier::new().shared());
        assert!(check_gradient(&barrier, &x, 0)? < 1e-7);
        assert!(check_gradient(&LogBarrier::new(), &x.map(|x: f64| x as f32), 0)? < 1e-4);
        assert!((0.01..0.06).contains(&check_gradient(&Faulty(barrier, Fault::Gradient), &x, 0)?));
    }
    assert!(check_gradient(&SquaredL2::new(3.0)?, &[3.0, 3.0], 0)? < 1e-7);
    Ok(())
}

/// Functions of one entry each, as a user writes them, with no claims.
#[derive(Default)]
struct Own {
    value: Option<fn(f64) -> f64>,
    slope: Option<fn(f64) -> f64>,
    prox: Option<fn(f64, f64) -> f64>,
}

impl Function<f64> for Own {
    fn dimension(&self) -> Option<usize> {
        None
    }

    fn value(&self, x: &[f64]) -> Result<f64> {
        let value = self.value.ok_or_else(|| Error::invalid("value", "was not given"))?;
        Ok(x.iter().copied().map(value).sum())
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<f64>> {
        self.slope.and(Some(self))
    }

    fn as_prox(&self) -> Option<&dyn Prox<f64>> {
        self.prox.and(Some(self))
    }
}

impl Smooth<f64> for Own {
    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        gradient.iter_mut().zip(x).for_each(|(out, &x)| *out = self.slope.unwrap()(x));
        self.value(x)
    }

    fn lipschitz(&self) -> Option<f64> {
        None
    }
}

impl Prox<f64> for Own {
    fn prox(&self, v: &mut [f64], step: f64) -> Result<()> {
        v.iter_mut().for_each(|v| *v = self.prox.unwrap()(*v, step));
        Ok(())
    }
}

#[test]
fn a_users_function_needs_only_what_it_has() -> Result<()> {
    let smooth = |value, slope| Own { value: Some(value), slope: Some(slope), prox: None };
    let soft: fn(f64, f64) -> f64 = |v, step| v - v.clamp(-step, step);
    let right = [
        smooth(|t| (t * t - 1.0).powi(2), |t| 4.0 * t * (t * t - 1.0)),
        smooth(|t| 1.0 - t.cos(), f64::sin),
        smooth(|t| t * t.ln(), |t| 1.0 + t.ln()),
        smooth(|t| t.cosh().ln(), f64::tanh),
        Own { value: Some(f64::abs), prox: Some(soft), slope: None },
        Own { prox: Some(soft), ..Own::default() },
    ];
    for (f, seed) in right.iter().flat_map(|f| (0..8).map(move |seed| (f, seed))) {
        check_function(f, LENGTH, seed)?;
    }
    let wrong = [
        smooth(|t| t * t, |t| t),
        smooth(|_| f64::NAN, |t| t),
        Own { value: Some(|t| t * t), prox: Some(soft), slope: None },
    ];
    assert!(wrong.iter().all(|f| check_function(f, LENGTH, 0).is_err()));
    Ok(())
}
