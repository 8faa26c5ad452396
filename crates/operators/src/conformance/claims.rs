use fenchel_core::{Entries, Error, Operator, Result, largest_eigenvalue};
use fenchel_kernels::{Reading, Real, array};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{ADJOINT_TOLERANCE, check_adjoint, probe};
use crate::products::product;
use crate::{from_form, spectra};

/// The relative error that rounding may cause, also where an operator computes in `f32`.
const TOLERANCE: f64 = ADJOINT_TOLERANCE;

/// Tests that an operator is linear, that its adjoint is right, and that whatever else it says of
/// itself is true. The error names the first check that fails.
pub fn check_operator<T: Real>(operator: &dyn Operator<T>, seed: u64) -> Result<()> {
    let (outputs, inputs) = operator.shape();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [x, y, u] = [inputs, inputs, outputs].map(|length| probe(length, &mut rng));
    let adjoint_error = check_adjoint(operator, seed)?;
    let square = largest_eigenvalue(inputs, |x: &[T], out| {
        operator.apply_adjoint(&image(operator, false, Reading::Signed, x)?, out)
    })?;
    let (forward, norm) = (image(operator, false, Reading::Signed, &x)?, square.lower.abs().sqrt());
    let trial = Trial { operator, x, u, forward, norm };
    trial.linearity(&y)?;
    trial.require("adjoint", adjoint_error <= ADJOINT_TOLERANCE, adjoint_error)?;
    trial.norm_bound()?;
    trial.frame_bound()?;
    trial.spectrum()?;
    trial.entries()?;
    trial.form()?;
    trial.magnitudes()
}

fn image<T: Real>(
    operator: &dyn Operator<T>,
    adjoint: bool,
    reading: Reading,
    x: &[T],
) -> Result<Vec<T>> {
    let (outputs, inputs) = operator.shape();
    let mut out = vec![T::from_f64(f64::NAN); if adjoint { inputs } else { outputs }];
    product(operator, adjoint, reading, x, &mut out)?;
    Ok(out)
}

struct Trial<'t, T: Real> {
    operator: &'t dyn Operator<T>,
    x: Vec<T>,
    u: Vec<T>,
    /// Lx
    forward: Vec<T>,
    /// ‖L‖ from below.
    norm: f64,
}

impl<T: Real> Trial<'_, T> {
    fn fail(&self, check: &str, reason: &str) -> Result<()> {
        Err(Error::invalid(
            "operator",
            format!("{} fails the {check} check: {reason}", self.operator.name()),
        ))
    }

    fn require(&self, check: &str, holds: bool, error: f64) -> Result<()> {
        if holds { Ok(()) } else { self.fail(check, &format!("the relative error is {error:.1e}")) }
    }

    /// Two results of a map of this `gain`, applied to `input`, must agree in every entry.
    fn agree(&self, check: &str, [a, b]: [&[T]; 2], gain: f64, input: &[T]) -> Result<()> {
        let distance = array::largest([a, b], |[a, b]| (a - b).abs());
        let scale = array::max_norm(a).max(gain * array::max_norm(input));
        self.require(check, distance <= TOLERANCE * scale, distance / scale)
    }

    fn apply(&self, adjoint: bool, x: &[T]) -> Result<Vec<T>> {
        image(self.operator, adjoint, Reading::Signed, x)
    }

    fn linearity(&self, y: &[T]) -> Result<()> {
        let other = self.apply(false, y)?;
        for scale in [1.0, 1e-6, 1e6] {
            let mix = |a: &[T], b: &[T]| {
                let mut mixed = a.to_vec();
                array::update(&mut mixed, [b], move |a, [b]| scale * (0.7 * a - 1.3 * b));
                mixed
            };
            let input = mix(&self.x, y);
            self.agree(
                "linearity",
                [&self.apply(false, &input)?, &mix(&self.forward, &other)],
                self.norm,
                &input,
            )?;
        }
        Ok(())
    }

    fn norm_bound(&self) -> Result<()> {
        match self.operator.norm_bound() {
            Some(bound) if bound.is_nan() || bound < self.norm * (1.0 - TOLERANCE) => self.fail(
                "norm bound",
                &format!("the norm is at least {:e}, not {bound:e}", self.norm),
            ),
            _ => Ok(()),
        }
    }

    fn frame_bound(&self) -> Result<()> {
        let Some(bound) = self.operator.frame_bound() else {
            return Ok(());
        };
        let mut scaled = self.u.clone();
        array::scale(&mut scaled, bound);
        self.agree(
            "frame bound",
            [&self.apply(false, &self.apply(true, &self.u)?)?, &scaled],
            bound,
            &self.u,
        )
    }

    fn spectrum(&self) -> Result<()> {
        let (Some(spectrum), length) = (self.operator.spectrum(), self.x.len()) else {
            let is_consistent = !self.operator.is_diagonalized();
            return if is_consistent { Ok(()) } else { self.fail("spectrum", "there is none") };
        };
        let transform = spectra::transform::<T>(&spectrum.basis);
        let lengths = [
            spectrum.eigenvalues.length(),
            transform.as_ref().map(|transform| transform.shape().1),
        ];
        if let Some(given) = lengths.into_iter().flatten().find(|&given| given != length) {
            return self.fail("spectrum", &format!("it is for {given} entries, not {length}"));
        }
        let filtered = |x: &[T], gain: &dyn Fn(usize) -> f64| {
            let mut out = x.to_vec();
            let mut coefficients = x.repeat(transform.as_ref().map_or(1, |u| u.shape().0 / length));
            transform.as_ref().inspect(|transform| transform.forward(x, &mut coefficients));
            for (i, coefficient) in coefficients.iter_mut().enumerate() {
                *coefficient = T::from_f64(coefficient.to_f64() * gain(i % length));
            }
            match &transform {
                Some(transform) => transform.adjoint(&coefficients, &mut out),
                None => out = coefficients,
            }
            out
        };
        let claimed = filtered(&self.x, &|i| spectrum.eigenvalues.at(i));
        self.agree(
            "spectrum",
            [&self.apply(true, &self.forward)?, &claimed],
            self.norm.powi(2),
            &self.x,
        )?;
        if !self.operator.is_diagonalized() {
            return Ok(());
        }
        if self.u.len() != length {
            return self.fail("spectrum", "only a square operator can be diagonalized");
        }
        // It then commutes with every filter in that basis.
        let gain = |i: usize| self.u[i].to_f64();
        let swapped = self.apply(false, &filtered(&self.x, &gain))?;
        self.agree("spectrum", [&swapped, &filtered(&self.forward, &gain)], self.norm, &self.x)
    }

    fn entries(&self) -> Result<()> {
        let Some(entries) = self.operator.entries() else {
            return Ok(());
        };
        let (mut sums, mut outside) = (vec![0.0; self.u.len()], None);
        let mut add = |i: usize, j: usize, value: f64| match (sums.get_mut(i), self.x.get(j)) {
            (Some(sum), Some(x)) => *sum += value * x.to_f64(),
            _ => outside = Some((i, j)),
        };
        match entries {
            Entries::Matrix(factor, matrix) => {
                matrix.visit_entries(|i, j, value| add(i, j, factor * value))
            }
            Entries::Triplets(list) => list.into_iter().for_each(|(i, j, value)| add(i, j, value)),
        }
        if let Some(place) = outside {
            return self.fail("entries", &format!("{place:?} is outside its shape"));
        }
        self.agree("entries", [&self.forward, &array::converted(&sums)], self.norm, &self.x)
    }

    fn form(&self) -> Result<()> {
        let Some(form) = self.operator.form() else {
            return Ok(());
        };
        let twin = from_form(&form, self.x.len());
        let claimed = twin.and_then(|twin| image(&*twin, false, Reading::Signed, &self.x)).ok();
        match claimed.filter(|claimed| claimed.len() == self.forward.len()) {
            Some(claimed) => self.agree("form", [&self.forward, &claimed], self.norm, &self.x),
            None => self.fail("form", "it has another shape"),
        }
    }

    /// |Lx| ≤ M|x| and |Lᵀu| ≤ Mᵀ|u|; the squares are only an estimate, but never negative.
    fn magnitudes(&self) -> Result<()> {
        if self.operator.as_magnitudes().is_none() {
            return Ok(());
        }
        let sizes =
            |x: &[T]| -> Vec<T> { x.iter().map(|x| T::from_f64(x.to_f64().abs())).collect() };
        for reading in [Reading::Absolute, Reading::Squared] {
            let mut totals = [0.0; 2];
            for (adjoint, input, other) in [(false, &self.x, &self.u), (true, &self.u, &self.x)] {
                let bound = image(self.operator, adjoint, reading, &sizes(input))?;
                let share = f64::from(reading == Reading::Absolute);
                let excess = array::largest(
                    [&self.apply(adjoint, input)?, &bound],
                    move |[value, bound]| share * value.abs() - bound,
                );
                let scale = array::max_norm(&bound);
                self.require("magnitudes", excess <= TOLERANCE * scale, excess / scale)?;
                totals[usize::from(adjoint)] = array::dot(&sizes(other), &bound);
            }
            let mismatch = (totals[0] - totals[1]).abs();
            self.require("magnitudes", mismatch <= TOLERANCE * totals[0], mismatch / totals[0])?;
        }
        Ok(())
    }
}
