//! Each kind of operator, from the arguments that `fenchel._operators` gives it.

use std::sync::Arc;

use fenchel::operators::*;
use fenchel::{Error, Result};

use super::Float;
use super::arguments::Arguments;
use super::callable::ForeignOperator;

type Shared<T> = SharedOperator<'static, T>;

pub fn build<T: Float>(kind: &str, given: &mut Arguments) -> Result<Shared<T>> {
    Ok(match kind {
        "Matrix" => Arc::new(MatrixOperator::deferred(given.take()?).on_columns(given.take()?)?),
        "Foreign" => Arc::new(ForeignOperator::new(given)?),

        "Identity" => Arc::new(Identity::new(given.shape()?.iter().product())?),
        "Diagonal" => Arc::new(Diagonal::<T>::new(given.vector()?)?),
        "Mask" => Arc::new(Mask::new(given.take::<Vec<bool>>()?)?),
        "Gradient" => Arc::new(
            Gradient::new(&given.shape()?, given.named()?)?
                .with_spacing(&given.vector::<f64>()?)?,
        ),
        "Convolution" => {
            let (psf, psf_shape) = (given.vector::<T>()?, given.shape()?);
            Arc::new(Convolution::new(&psf, &psf_shape, &given.shape()?, given.named()?)?)
        }
        "Dct" => Arc::new(Dct::new(&given.shape()?)?),
        "Fourier" => Arc::new(Fourier::new(&given.shape()?)?),
        "Wavelet" => Arc::new(Wavelet::new(&given.shape()?, given.named()?, given.optional()?)?),
        "Downsample" => Arc::new(Downsample::new(&given.shape()?, &given.shape()?)?),

        "Adjoint" => Arc::new(Adjoint::new(product(&parts(given)?)?)),
        "Scaled" => Arc::new(Scaled::new(given.take()?, product(&parts(given)?)?)?),
        "PerChannel" => Arc::new(PerChannel::new(product(&parts(given)?)?, given.take()?)?),
        "Sum" => Arc::new(Sum::new(parts(given)?)?),
        "Product" => product(&parts(given)?)?,
        "Stack" => Arc::new(Stack::new(parts(given)?)?),
        _ => return Err(Error::invalid("kind", format!("no operator is called {kind}"))),
    })
}

fn parts<T: Float>(given: &mut Arguments) -> Result<Vec<Shared<T>>> {
    given.list(Arguments::operator)
}

/// A balanced tree, so that a long product is not a deep one.
fn product<T: Float>(factors: &[Shared<T>]) -> Result<Shared<T>> {
    match factors.split_at(factors.len() / 2) {
        (_, []) => Err(Error::invalid("operators", "must not be empty")),
        ([], [only]) => Ok(Arc::clone(only)),
        (outer, inner) => Ok(Arc::new(Product::new(product(outer)?, product(inner)?)?)),
    }
}
