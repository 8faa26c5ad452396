//! The suite catches each kind of mistake, and names it.

use fenchel_core::{Basis, Entries, Magnitudes, Operator, OperatorForm, Power, Result, Spectrum};
use fenchel_kernels::{Real, array};
use fenchel_operators::conformance::{ADJOINT_TOLERANCE, check_adjoint, check_operator};
use fenchel_operators::{Boundary, Convolution, Gradient};

use crate::support::*;

/// Differences, with a mistake that the check of this name should find.
struct Faulty(Gradient, &'static str);

impl Faulty {
    fn new(shape: &[usize], fault: &'static str) -> Self {
        Self(Gradient::new(shape, Boundary::Reflect).unwrap(), fault)
    }
}

impl<T: Real> Operator<T> for Faulty {
    fn shape(&self) -> (usize, usize) {
        Operator::<T>::shape(&self.0)
    }

    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
        self.0.apply(x, out)?;
        match self.1 {
            "linearity" => out[0] = out[0] + T::from_f64(1e-7),
            "NaN" => out[0] = T::from_f64(f64::NAN),
            _ => {}
        }
        Ok(())
    }

    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
        self.0.apply_adjoint(u, out)?;
        if self.1 == "adjoint" {
            out[out.len() - 1] = out[out.len() - 1] - u[u.len() - 1];
        }
        Ok(())
    }

    fn norm_bound(&self) -> Option<f64> {
        Operator::<T>::norm_bound(&self.0)
            .map(|norm| 0.999 * norm)
            .filter(|_| self.1 == "norm bound")
    }

    fn frame_bound(&self) -> Option<f64> {
        (self.1 == "frame bound").then_some(2.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let spectrum = Operator::<T>::spectrum(&self.0)?;
        let basis = Basis::Fourier(vec![Operator::<T>::shape(self).1]);
        Some(if self.1 == "spectrum" { Spectrum { basis, ..spectrum } } else { spectrum })
    }

    fn is_diagonalized(&self) -> bool {
        self.1 == "the spectrum check"
    }

    fn entries(&self) -> Option<Entries<'_>> {
        (self.1 == "entries").then(|| Entries::Triplets(vec![(0, 0, 1.0)]))
    }

    fn form(&self) -> Option<OperatorForm> {
        (self.1 == "form").then_some(OperatorForm::Identity)
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        (self.1 == "magnitudes").then_some(self)
    }
}

impl<T: Real> Magnitudes<T> for Faulty {
    fn apply_magnitudes(&self, _: Power, x: &[T], out: &mut [T]) -> Result<()> {
        out.copy_from_slice(x);
        Ok(())
    }

    fn apply_magnitudes_adjoint(&self, power: Power, u: &[T], out: &mut [T]) -> Result<()> {
        self.apply_magnitudes(power, u, out)
    }
}

fn each_fault_is_named<T: Real>() {
    check_operator::<T>(&Faulty::new(&[20], "none"), 0).unwrap();
    let claims = [
        "norm bound",
        "frame bound",
        "spectrum",
        "the spectrum check",
        "entries",
        "form",
        "magnitudes",
    ];
    for fault in ["NaN", "linearity", "adjoint"].into_iter().chain(claims) {
        assert_refused(check_operator::<T>(&Faulty::new(&[20], fault), 0), fault);
    }
}

fn one_wrong_entry_among_millions_is_caught<T: Real>() {
    for seed in 0..2 {
        let error = |fault| check_adjoint::<T>(&Faulty::new(&[1500, 1500], fault), seed).unwrap();
        assert!(
            error("adjoint") > 2.0 * ADJOINT_TOLERANCE && error("none") < ADJOINT_TOLERANCE / 20.0
        );
    }
}

in_both_precisions!(each_fault_is_named, one_wrong_entry_among_millions_is_caught);

/// Computes in `f32`, behind an interface in `f64`.
struct Rounding(Convolution<f32>);

impl Operator<f64> for Rounding {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        let image = written(out.len(), |image| self.0.apply(&array::converted(x), image));
        out.copy_from_slice(&array::converted(&image));
        Ok(())
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        let back = written(out.len(), |back| self.0.apply_adjoint(&array::converted(u), back));
        out.copy_from_slice(&array::converted(&back));
        Ok(())
    }
}

#[test]
fn rounding_raises_no_alarm_at_any_scale() {
    for (length, taps, scale) in [(1, 3, 1.0), (2, 3, 1e-8), (50, 7, 1e8), (5000, 2000, 1.0)] {
        let psf: Vec<f32> = random::<f32>(taps, 0).iter().map(|weight| scale * weight).collect();
        let operator =
            Rounding(Convolution::new(&psf, &[taps], &[length], Boundary::Reflect).unwrap());
        check_operator(&operator, 0).unwrap();
        let worst =
            (0..100).map(|seed| check_adjoint(&operator, seed).unwrap()).fold(0.0, f64::max);
        assert!(worst < ADJOINT_TOLERANCE / 10.0, "{length}: {worst:e}");
    }
}
