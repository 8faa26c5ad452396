//! ‖Dx‖₁ on a signal, written with an operator: it has the exact prox of the total variation.

use fenchel_core::{Form, OperatorForm, Prox, Ramp, Result};
use fenchel_functions::TotalVariation;
use fenchel_kernels::Real;

use crate::parts::Part;

/// The weight w, if `ramp` is w·|t − centre|.
pub fn kink(ramp: &Ramp) -> Option<f64> {
    let weight = ramp.high.common().filter(|weight| weight.is_normal())?;
    (ramp.low.common() == Some(-weight) && ramp.compliance.common() == Some(0.0)).then_some(weight)
}

pub struct Variation {
    weight: f64,
    function: TotalVariation,
}

impl Variation {
    pub fn recognize<T: Real>(part: Part<T>) -> Option<Self> {
        let OperatorForm::Differences { shape, periodic: false, spacing } =
            part.operator?.form()?
        else {
            return None;
        };
        let Form::Ramps(ramps) = part.form()? else {
            return None;
        };
        let ([_], [1.0], [ramp]) = (&shape[..], &spacing[..], &ramps[..]) else {
            return None;
        };
        let weight = kink(ramp).filter(|_| ramp.centre.common() == Some(0.0))?;
        Some(Self { weight, function: TotalVariation::new() })
    }

    pub fn prox<T: Real>(&self, v: &mut [T], step: f64) -> Result<()> {
        self.function.prox(v, step * self.weight)
    }

    /// The u with Dᵀu = `subgradient`.
    pub fn integrate<T: Real>(subgradient: &[T], dual: &mut [T]) {
        let mut total = 0.0;
        for (dual, entry) in dual.iter_mut().zip(subgradient) {
            total -= entry.to_f64();
            *dual = T::from_f64(total);
        }
    }
}
