//! What the rules of calculus make of a [`Form`].

use fenchel_core::{Form, Ramp};
use fenchel_kernels::{Real, Values, array};

/// From f to x ↦ factor·f(stretch·x − shift).
pub(crate) struct Motion<'m> {
    pub factor: f64,
    pub stretch: f64,
    pub shift: &'m Values<'m>,
}

impl<'m> Motion<'m> {
    pub(crate) fn of<T: Real>(&self, form: Form<'m, T>, length: usize) -> Option<Form<'m, T>> {
        let Self { factor, stretch, shift } = *self;
        let in_place = shift.stored().all(|entry| entry == 0.0);
        Some(match form {
            Form::Ramps(ramps) => {
                Form::Ramps(ramps.iter().map(|ramp| self.of_ramp(ramp)).collect())
            }
            Form::HalfSpace { normal, offset } => {
                let moved: f64 = (0..length).map(|i| normal.at(i) * shift.at(i)).sum();
                Form::HalfSpace { normal: times(normal, stretch), offset: offset + moved }
            }
            Form::Affine { operator, target } => {
                let mut image = vec![T::default(); operator.shape().0];
                operator.apply(&shift.to_vec(length), &mut image).ok()?;
                let image = Values::from(array::converted::<T, f64>(&image));
                Form::Affine { operator, target: target.combine(&image, |b, m| (b + m) / stretch) }
            }
            Form::Variation { weight } if shift.common().is_some() => {
                Form::Variation { weight: factor * stretch.abs() * weight }
            }
            Form::L1Ball { radius, centre } => {
                Form::L1Ball { radius: radius / stretch.abs(), centre: self.of_centre(&centre) }
            }
            Form::MaxNorm { weight, centre } => Form::MaxNorm {
                weight: factor * stretch.abs() * weight,
                centre: self.of_centre(&centre),
            },
            _ if !in_place => return None,
            Form::Logistic { labels, weights } if stretch.abs() == 1.0 => {
                Form::Logistic { labels: times(labels, stretch), weights: times(weights, factor) }
            }
            Form::LogLinear { counts, slopes } if stretch > 0.0 => Form::LogLinear {
                counts: times(counts, factor),
                slopes: times(slopes, factor * stretch),
            },
            Form::ColumnNorms { weight, rows } => {
                Form::ColumnNorms { weight: factor * stretch.abs() * weight, rows }
            }
            Form::Hyperbolic { weight, delta } if stretch.abs() == 1.0 => {
                Form::Hyperbolic { weight: factor * weight, delta }
            }
            Form::Cauchy { weight, delta } if stretch.abs() == 1.0 => {
                Form::Cauchy { weight: factor * weight, delta }
            }
            Form::Radial => Form::Radial,
            Form::Simplex { radius } if stretch > 0.0 => Form::Simplex { radius: radius / stretch },

            _ => return None,
        })
    }

    fn of_centre(&self, centre: &Values) -> Values<'m> {
        let Self { stretch, shift, .. } = *self;
        match centre {
            Values::Uniform(0.0) if stretch == 1.0 => shift.borrowed(),
            _ => centre.combine(shift, |centre, shift| (centre + shift) / stretch),
        }
    }

    fn of_ramp(&self, ramp: &Ramp) -> Ramp<'m> {
        let Self { factor, stretch, .. } = *self;
        let (low, high) =
            if stretch > 0.0 { (&ramp.low, &ramp.high) } else { (&ramp.high, &ramp.low) };
        Ramp {
            low: low.map(|slope| factor * stretch * slope),
            high: high.map(|slope| factor * stretch * slope),
            centre: self.of_centre(&ramp.centre),
            compliance: ramp.compliance.map(|compliance| compliance / (factor * stretch * stretch)),
        }
    }
}

/// Without a copy if the factor is one.
fn times(values: Values<'_>, factor: f64) -> Values<'_> {
    if factor == 1.0 { values } else { values.map(|value| factor * value) }
}

/// The form of a sum of two functions of the same entries, the second made of ramps.
pub(super) fn of_sum<'f, T: Real>(form: Form<'f, T>, added: Form<'f, T>) -> Option<Form<'f, T>> {
    let Form::Ramps(added) = added else {
        return None;
    };
    match (form, &added[..]) {
        (Form::Ramps(ramps), _) => Some(Form::Ramps([ramps, added].concat())),
        (Form::LogLinear { counts, slopes }, [line]) if line.low == line.high => {
            Some(Form::LogLinear { counts, slopes: slopes.combine(&line.low, |a, b| a + b) })
        }
        _ => None,
    }
}

/// The form of the conjugate.
pub(super) fn of_conjugate<T: Real>(form: Form<'_, T>) -> Option<Form<'_, T>> {
    Some(match form {
        Form::Ramps(ramps) => Form::Ramps(conjugate_ramps(only(ramps)?)),
        Form::Radial | Form::ColumnNorms { .. } => Form::Radial,
        Form::L1Ball { radius, centre } if centre.common() == Some(0.0) => {
            Form::MaxNorm { weight: radius, centre }
        }
        Form::MaxNorm { weight, centre } if centre.common() == Some(0.0) => {
            Form::L1Ball { radius: weight, centre }
        }
        _ => return None,
    })
}

/// centre·u + compliance·u²/2, between walls at the extreme slopes.
fn conjugate_ramps<'f>(Ramp { low, high, centre, compliance }: Ramp<'f>) -> Vec<Ramp<'f>> {
    let wall =
        |ends: &Values, slope: f64| ends.map(|end| if end.is_finite() { slope } else { 0.0 });
    let place = |ends: &Values| ends.map(|end| if end.is_finite() { end } else { 0.0 });
    let bent = |slope: f64| compliance.map(|k| if k > 0.0 { slope } else { 0.0 });
    let ramps = [
        Ramp { low: wall(&low, f64::NEG_INFINITY), centre: place(&low), ..nothing() },
        Ramp { high: wall(&high, f64::INFINITY), centre: place(&high), ..nothing() },
        Ramp { low: centre.clone(), high: centre, ..nothing() },
        Ramp {
            low: bent(f64::NEG_INFINITY),
            high: bent(f64::INFINITY),
            compliance: compliance.map(|k| if k > 0.0 { 1.0 / k } else { 0.0 }),
            ..nothing()
        },
    ];
    let counts =
        |ramp: &Ramp| ramp.low.stored().chain(ramp.high.stored()).any(|slope| slope != 0.0);
    ramps.into_iter().filter(counts).collect()
}

/// The form of the Moreau envelope.
pub(super) fn of_envelope<T: Real>(form: Form<'_, T>, gamma: f64) -> Option<Form<'_, T>> {
    match form {
        Form::Ramps(ramps) => {
            let ramp = only(ramps)?;
            Some(Form::Ramps(vec![Ramp { compliance: ramp.compliance.map(|k| k + gamma), ..ramp }]))
        }
        Form::Radial | Form::ColumnNorms { .. } => Some(Form::Radial),
        _ => None,
    }
}

/// The ramps of functions of consecutive slices, given with their lengths.
pub(super) fn of_slices(slices: &[(Vec<Ramp>, usize)]) -> Vec<Ramp<'static>> {
    let nothing = nothing();
    let layer = |k: usize| {
        let field = |pick: for<'r> fn(&'r Ramp<'r>) -> &'r Values<'r>| {
            joined(
                slices
                    .iter()
                    .map(|(ramps, length)| (pick(ramps.get(k).unwrap_or(&nothing)), *length)),
            )
        };
        Ramp {
            low: field(|ramp| &ramp.low),
            high: field(|ramp| &ramp.high),
            centre: field(|ramp| &ramp.centre),
            compliance: field(|ramp| &ramp.compliance),
        }
    };
    (0..slices.iter().map(|(ramps, _)| ramps.len()).max().unwrap_or(0)).map(layer).collect()
}

/// The values of consecutive slices, given with their lengths.
pub(super) fn joined<'v>(slices: impl Iterator<Item = (&'v Values<'v>, usize)>) -> Values<'static> {
    slices.flat_map(|(values, length)| values.to_vec::<f64>(length)).collect::<Vec<_>>().into()
}

fn only(ramps: Vec<Ramp<'_>>) -> Option<Ramp<'_>> {
    <[Ramp; 1]>::try_from(ramps).ok().map(|[ramp]| ramp)
}

fn nothing() -> Ramp<'static> {
    Ramp { low: 0.0.into(), high: 0.0.into(), centre: 0.0.into(), compliance: 0.0.into() }
}
