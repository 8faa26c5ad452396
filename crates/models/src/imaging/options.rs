//! What a caller may choose.

use std::str::FromStr;

use fenchel_core::{Control, Error, Monitor, Observer, Result};
use fenchel_operators::{Boundary, WaveletKind};
use fenchel_solvers::Method;

/// Defines a choice from rows of a variant and its name. The first is the default.
macro_rules! choice {
    ($(#[$about:meta])* $name:ident $argument:literal { $($(#[$attribute:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$attribute])* $variant,)*
        }

        impl $name {
            /// The names that [`FromStr`] accepts.
            pub const NAMES: &[&str] = &[$($text),*];

            /// The name that a user types.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                match name {
                    $($text => Ok(Self::$variant),)*
                    _ => {
                        let names = Self::NAMES.join(", ");
                        Err(Error::invalid($argument, format!("must be one of {names}, not {name:?}")))
                    }
                }
            }
        }
    };
}

choice! {
    /// What a clean image has little of.
    Penalty "penalty" {
        /// The length of the gradient at each pixel, over all axes and channels.
        #[default]
        Tv "tv",
        /// The size of each difference.
        AnisotropicTv "anisotropic-tv",
        /// √(t² + δ²) of each difference t.
        Hyperbolic "hyperbolic",
        /// ln(1 + t²/δ²) of each difference t, which is not convex.
        Cauchy "cauchy",
        /// The size of each cosine coefficient.
        Dct "dct",
        /// The size of each wavelet coefficient.
        Wavelet "wavelet",
    }
}

choice! {
    /// The data term, for a predicted pixel t that was observed as y.
    Noise "noise" {
        /// (t − y)²/2
        #[default]
        Gaussian "gaussian",
        /// t − y + y·ln(y/t). The result is at least zero.
        Poisson "poisson",
        /// |t − y|
        Impulse "impulse",
    }
}

/// The problem, and how to solve it.
#[derive(Clone)]
pub struct Options<'a> {
    /// The penalty's weight. By default it is chosen from the image.
    pub weight: Option<f64>,
    /// The penalty.
    pub penalty: Penalty,
    /// δ. By default 1 % of the image's range for the hyperbolic penalty, and 5 % for Cauchy's.
    pub delta: Option<f64>,
    /// The basis of the wavelet penalty.
    pub wavelet: WaveletKind,
    /// Its levels: by default four, or as many as the image has room for.
    pub levels: Option<usize>,
    /// The data term.
    pub noise: Noise,
    /// That of the blur and the differences alike: reflecting or periodic.
    pub boundary: Boundary,
    /// The least and the greatest value of a pixel.
    pub bounds: Option<(f64, f64)>,
    /// The distance between pixels on each axis but that of the channels.
    pub spacing: Option<Vec<f64>>,
    /// By default, a tuned method for the problem at hand.
    pub method: Method,
    /// The tolerance, which is 10⁻⁴ by default, and limits, threads and cancellation.
    pub control: Control<'a>,
    /// Sees every iterate, in the image's layout.
    pub observer: Option<Observer<'a, f64>>,
    /// Sees the latest certificate after every iteration, as a progress bar would.
    pub monitor: Option<Monitor<'a>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            penalty: Penalty::default(),
            delta: None,
            wavelet: WaveletKind::Haar,
            levels: None,
            noise: Noise::default(),
            boundary: Boundary::Reflect,
            bounds: None,
            spacing: None,
            method: Method::Auto,
            control: Control { tol: 1e-4, ..Control::default() },
            observer: None,
            monitor: None,
        }
    }
}
