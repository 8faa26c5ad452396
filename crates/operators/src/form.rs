//! From an operator's formula back to the operator, in either precision.

use std::sync::Arc;

use fenchel_core::{OperatorForm, Result};
use fenchel_kernels::{Real, array};

use crate::{
    Boundary, Convolution, Dct, Gradient, Identity, Mask, PerChannel, SharedOperator, Wavelet,
};

/// The operator of this `form`. `inputs` is the length of x, which only the identity leaves open.
pub fn from_form<T: Real>(
    form: &OperatorForm,
    inputs: usize,
) -> Result<SharedOperator<'static, T>> {
    Ok(match form {
        OperatorForm::Identity => Arc::new(Identity::new(inputs)?),
        OperatorForm::Differences { shape, periodic, spacing } => {
            Arc::new(Gradient::new(shape, Boundary::wrapping(*periodic))?.with_spacing(spacing)?)
        }
        OperatorForm::Mask(kept) => Arc::new(Mask::new(Arc::clone(kept))?),
        OperatorForm::Convolution { psf, psf_shape, shape, periodic } => {
            let (psf, boundary) = (array::converted(psf), Boundary::wrapping(*periodic));
            Arc::new(Convolution::new(&psf, psf_shape, shape, boundary)?)
        }
        OperatorForm::Cosine(shape) => Arc::new(Dct::new(shape)?),
        OperatorForm::Wavelet { shape, kind, levels } => {
            Arc::new(Wavelet::new(shape, kind.parse()?, Some(*levels))?)
        }
        OperatorForm::PerChannel(count, form) => {
            Arc::new(PerChannel::new(from_form(form, inputs / count.max(&1))?, *count)?)
        }
    })
}
