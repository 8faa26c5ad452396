use fenchel_core::{Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::transform::{Kind, Transform};
use fenchel_kernels::{Reading, Real};

use crate::products::products;
use crate::{shape, spectra};

macro_rules! orthonormal_transform {
    ($(#[$description:meta])* $name:ident, $kind:expr, $form:expr) => {
        $(#[$description])*
        #[derive(Clone)]
        pub struct $name<T: Real>(Transform<T>, Option<OperatorForm>);

        impl<T: Real> $name<T> {
            /// Over all axes of an array of this shape.
            pub fn new(shape: &[usize]) -> Result<Self> {
                shape::size("shape", shape)?;
                Ok(Self(Transform::new($kind, shape), $form(shape)))
            }

            fn product(&self, adjoint: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
                (if adjoint { Transform::adjoint } else { Transform::forward })(&self.0, x, out);
                Ok(())
            }
        }

        impl<T: Real> Operator<T> for $name<T> {
            products!();

            fn name(&self) -> String {
                stringify!($name).into()
            }

            fn shape(&self) -> (usize, usize) {
                self.0.shape()
            }

            fn is_trusted(&self) -> bool {
                true
            }

            fn work(&self) -> usize {
                self.0.work()
            }

            fn norm_bound(&self) -> Option<f64> {
                Some(1.0)
            }

            fn frame_bound(&self) -> Option<f64> {
                let (outputs, inputs) = self.0.shape();
                (outputs == inputs).then_some(1.0)
            }

            fn spectrum(&self) -> Option<Spectrum> {
                Some(spectra::uniform(1.0))
            }

            fn form(&self) -> Option<OperatorForm> {
                self.1.clone()
            }
        }
    };
}

orthonormal_transform! {
    /// The orthonormal cosine transform of type II: SciPy's `dctn(x, norm="ortho")`.
    Dct, Kind::Cosine, |shape: &[usize]| Some(OperatorForm::Cosine(shape.into()))
}

orthonormal_transform! {
    /// The orthonormal Fourier transform of a real array, SciPy's `fftn(x, norm="ortho")`, with the
    /// real and the imaginary parts stacked on a new first axis.
    Fourier, Kind::Fourier, |_| None
}
