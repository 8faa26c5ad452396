//! Spectra of operators, and of their combinations.

use fenchel_core::{Basis, Operator, Spectrum};
use fenchel_kernels::transform::{Kind, Transform};
use fenchel_kernels::{Real, Values, memory};

/// That of LᵀL = `eigenvalue`·I.
pub fn uniform(eigenvalue: f64) -> Spectrum {
    Spectrum { basis: Basis::Standard, eigenvalues: eigenvalue.into() }
}

/// That of a diagonal LᵀL.
pub fn diagonal(eigenvalues: Vec<f64>) -> Spectrum {
    let spectrum = Spectrum { basis: Basis::Standard, eigenvalues: eigenvalues.into() };
    spectrum.eigenvalues.common().map_or(spectrum, uniform)
}

/// c, if the spectrum is that of c·I.
pub fn level(spectrum: &Spectrum) -> Option<f64> {
    match spectrum.eigenvalues {
        Values::Uniform(level) => Some(level),
        _ => None,
    }
}

/// ‖L‖₂. The eigenvalues may have been measured in `T`.
pub fn norm<T: Real>(spectrum: &Spectrum) -> f64 {
    let rounding = if level(spectrum).is_some() { 0.0 } else { 16.0 * T::EPSILON };
    spectrum.eigenvalues.stored().fold(0.0, f64::max).sqrt() * (1.0 + rounding)
}

/// A basis that serves both.
pub fn shared_basis(a: &Spectrum, b: &Spectrum) -> Option<Basis> {
    // Axes of length one change no transform.
    let essence = |basis: &Basis| {
        let long = |shape: &[usize]| shape.iter().copied().filter(|&length| length > 1).collect();
        match basis {
            Basis::Standard => Basis::Standard,
            Basis::Fourier(shape) => Basis::Fourier(long(shape)),
            Basis::Cosine(shape) => Basis::Cosine(long(shape)),
        }
    };
    if level(a).is_some() {
        return Some(b.basis.clone());
    }
    (level(b).is_some() || essence(&a.basis) == essence(&b.basis)).then(|| a.basis.clone())
}

/// `rule` of the eigenvalues of both, if they share a basis.
pub fn combine(a: &Spectrum, b: &Spectrum, rule: impl Fn(f64, f64) -> f64) -> Option<Spectrum> {
    let basis = shared_basis(a, b)?;
    Some(Spectrum { basis, eigenvalues: a.eigenvalues.combine(&b.eigenvalues, rule) })
}

/// The spectrum of an operator whose eigenvectors are known.
pub fn diagonalizing<T: Real>(operator: &dyn Operator<T>) -> Option<Spectrum> {
    operator.is_diagonalized().then(|| operator.spectrum())?
}

/// The spectrum of a map that `basis` diagonalizes, from its answer to the sum of the basis.
pub fn measure<T: Real>(basis: Basis, size: usize, apply: impl FnOnce(&[T], &mut [T])) -> Spectrum {
    let gains = gains(&basis, size, apply);
    let square =
        |i: usize| gains[i..].iter().step_by(size).map(|g| g.to_f64().powi(2)).sum::<f64>();
    Spectrum { basis, eigenvalues: (0..size).map(square).collect::<Vec<_>>().into() }
}

/// The eigenvalues of such a map. In the Fourier basis, imaginary parts follow the real ones.
pub fn gains<T: Real>(basis: &Basis, size: usize, apply: impl FnOnce(&[T], &mut [T])) -> Vec<T> {
    let (mut probe, mut answer) = (vec![T::from_f64(1.0); size], memory::zeros(size));
    let Some(transform) = transform(basis) else {
        apply(&probe, &mut answer);
        return answer;
    };
    let mut gains = memory::zeros(transform.shape().0);
    gains[..size].copy_from_slice(&probe);
    transform.adjoint(&gains, &mut probe);
    apply(&probe, &mut answer);
    transform.forward(&answer, &mut gains);
    gains
}

/// The transform of any basis but the standard one.
pub fn transform<T: Real>(basis: &Basis) -> Option<Transform<T>> {
    match basis {
        Basis::Standard => None,
        Basis::Fourier(shape) => Some(Transform::new(Kind::Fourier, shape)),
        Basis::Cosine(shape) => Some(Transform::new(Kind::Cosine, shape)),
    }
}
