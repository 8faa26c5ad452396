//! A restoration, described apart from any precision, and its terms.

use std::sync::Arc;

use fenchel_core::{OperatorForm, Problem, Result, Term};
use fenchel_functions::{
    Bounds, Calculus, Cauchy, GroupL2, Hyperbolic, L1, Poisson, SharedFunction, SquaredL2,
};
use fenchel_kernels::{Real, Values, array};
use fenchel_operators::{SharedOperator, WaveletKind, from_form};

use super::Fidelity;

/// Minimize fidelity(Hx, y) + weight·roughness(Ax) within bounds.
///
/// x and y hold one channel after another, each a row-major array.
#[derive(Clone, Debug)]
pub struct Restoration<'a> {
    /// The shape of one channel.
    pub shape: Vec<usize>,
    /// The number of channels.
    pub channels: usize,
    /// Whether blur and differences wrap around. If not, the image is reflected.
    pub periodic: bool,
    /// y, which is finite except where [`View::Kept`] hides it.
    pub observed: Values<'a>,
    /// H
    pub view: View,
    /// The data term.
    pub fidelity: Fidelity,
    /// A
    pub analysis: Analysis,
    /// The penalty.
    pub roughness: Roughness,
    /// At least zero.
    pub weight: f64,
    /// The least and the greatest value of a pixel, which may be infinite.
    pub bounds: (f64, f64),
}

/// How the image was seen.
#[derive(Clone, Debug)]
pub enum View {
    /// As it is.
    Direct,
    /// Only where this is true, for each entry of x.
    Kept(Arc<[bool]>),
    /// Each channel convolved with a kernel.
    Blurred {
        /// The kernel, whose centre is entry ⌊length/2⌋ of each axis.
        psf: Arc<[f64]>,
        /// Its shape.
        psf_shape: Vec<usize>,
    },
}

/// What the penalty looks at, in each channel.
#[derive(Clone, Debug)]
pub enum Analysis {
    /// Forward differences, divided by this spacing of each axis.
    Differences(Vec<f64>),
    /// The orthonormal cosine transform.
    Cosine,
    /// An orthonormal wavelet transform of so many levels.
    Wavelet(WaveletKind, usize),
}

/// The penalty on the entries t of Ax.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Roughness {
    /// The Euclidean norm of those at each pixel, over all axes and channels.
    Joint,
    /// Σ|t|
    Absolute,
    /// Σ√(t² + δ²)
    Hyperbolic(f64),
    /// Σ ln(1 + t²/δ²)
    Cauchy(f64),
}

impl Restoration<'_> {
    /// The same, without a copy of y.
    pub fn borrowed(&self) -> Restoration<'_> {
        Restoration {
            shape: self.shape.clone(),
            observed: self.observed.borrowed(),
            view: self.view.clone(),
            analysis: self.analysis.clone(),
            ..*self
        }
    }

    /// The entries of one channel.
    pub fn pixels(&self) -> usize {
        self.shape.iter().product()
    }

    /// The entries of x.
    pub fn size(&self) -> usize {
        self.channels * self.pixels()
    }

    /// The cost of an iteration, in dense entries.
    pub fn work(&self) -> usize {
        16 * self.size()
    }

    /// The entries of Ax.
    pub(super) fn coefficients(&self) -> usize {
        self.size() * self.spacing().map_or(1, <[f64]>::len)
    }

    pub(super) fn spacing(&self) -> Option<&[f64]> {
        match &self.analysis {
            Analysis::Differences(spacing) => Some(spacing),
            _ => None,
        }
    }

    /// The least spacing, or one if the penalty has none.
    pub fn finest_step(&self) -> f64 {
        self.spacing().map_or(1.0, |steps| steps.iter().copied().fold(f64::MAX, f64::min))
    }

    /// y, with NaN where it is hidden.
    pub fn visible(&self) -> Vec<f64> {
        let mut y = vec![0.0; self.size()];
        self.read(0, &mut y);
        y
    }

    pub(super) fn is_convex(&self) -> bool {
        !matches!(self.roughness, Roughness::Cauchy(_))
    }

    /// Whether the penalty is a total variation.
    pub(super) fn is_variation(&self) -> bool {
        self.spacing().is_some() && matches!(self.roughness, Roughness::Joint | Roughness::Absolute)
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.bounds != (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// What H does to a flat image, where it sees it.
    pub fn gain(&self) -> f64 {
        match &self.view {
            View::Blurred { psf, .. } => psf.iter().sum(),
            _ => 1.0,
        }
    }

    /// Entry `i` of y, or NaN if it is hidden.
    pub fn pixel(&self, i: usize) -> f64 {
        match &self.view {
            View::Kept(kept) if !kept[i] => f64::NAN,
            _ => self.observed.at(i),
        }
    }

    /// Writes y from entry `first` on, with NaN where it is hidden.
    #[inline(always)]
    pub(super) fn read(&self, first: usize, out: &mut [f64]) {
        self.observed.read(first, out);
        if let View::Kept(kept) = &self.view {
            for (y, &is_kept) in out.iter_mut().zip(&kept[first..]) {
                *y = if is_kept { *y } else { f64::NAN };
            }
        }
    }

    /// The same for entries that lie `stride` apart.
    #[inline(always)]
    pub(super) fn read_along(&self, (first, stride): (usize, usize), out: &mut [f64]) {
        match stride {
            1 => self.read(first, out),
            _ => (0..out.len()).for_each(|k| out[k] = self.pixel(first + k * stride)),
        }
    }

    /// Writes a start: the data, with their `mean` where they are hidden.
    pub(super) fn write_start(&self, mean: f64, x: &mut [f64]) {
        // A likelihood must not start at a pixel that predicts no counts.
        let least = if self.fidelity == Fidelity::Poisson { 0.05 * mean } else { f64::MIN };
        let gain = Some(self.gain()).filter(|gain| gain.is_normal()).unwrap_or(f64::INFINITY);
        self.read(0, x);
        self.fidelity.despike(x);
        array::update(
            x,
            [],
            move |y, []| if y.is_nan() { mean } else { y.within(least, f64::MAX) / gain },
        );
    }

    /// y, with zero where it is hidden.
    pub(super) fn seen(&self) -> Values<'_> {
        let View::Kept(kept) = &self.view else {
            return self.observed.borrowed();
        };
        let entry = |(i, &is_kept)| if is_kept { self.observed.at(i) } else { 0.0 };
        kept.iter().enumerate().map(entry).collect::<Vec<f64>>().into()
    }

    /// The same problem as a sum of terms: the data term, any penalty, and any bounds.
    pub fn problem<T: Real>(&self) -> Result<Problem<'_, T>> {
        let mut terms = vec![Term { function: self.data_term()?, operator: self.view_operator()? }];
        if self.weight > 0.0 {
            terms.push(Term::composed(self.penalty()?, self.analysis_operator()?));
        }
        if self.is_bounded() {
            terms.push(Bounds::new(self.bounds.0, self.bounds.1)?.term());
        }
        Problem::with_dimension(terms, self.size())
    }

    fn data_term<T: Real>(&self) -> Result<SharedFunction<'_, T>> {
        let y = self.seen();
        match self.fidelity {
            Fidelity::Gaussian => Ok(SquaredL2::new(y)?.shared()),
            Fidelity::Poisson => {
                let constant = y.stored().filter(|&y| y > 0.0).map(|y| y * (y.ln() - 1.0)).sum();
                Poisson::new(y)?.plus_constant(constant)
            }
            Fidelity::Impulse => L1::new().shifted(y),
            Fidelity::Exact => Ok(Bounds::new(y.clone(), y)?.shared()),
        }
    }

    pub(super) fn penalty<T: Real>(&self) -> Result<SharedFunction<'static, T>> {
        match self.roughness {
            Roughness::Joint => {
                let shape = [self.coefficients() / self.pixels(), self.pixels()];
                GroupL2::along(&shape, 0)?.scaled(self.weight)
            }
            Roughness::Absolute => L1::new().scaled(self.weight),
            Roughness::Hyperbolic(delta) => Hyperbolic::new(delta)?.scaled(self.weight),
            Roughness::Cauchy(delta) => Cauchy::new(delta)?.scaled(self.weight),
        }
    }

    /// H, unless it is the identity.
    pub fn view_operator<T: Real>(&self) -> Result<Option<SharedOperator<'static, T>>> {
        Ok(match &self.view {
            View::Direct => None,
            View::Kept(kept) => Some(from_form(&OperatorForm::Mask(Arc::clone(kept)), kept.len())?),
            View::Blurred { psf, psf_shape } => {
                Some(self.on_each_channel(OperatorForm::Convolution {
                    psf: Arc::clone(psf),
                    psf_shape: psf_shape.clone(),
                    shape: self.shape.clone(),
                    periodic: self.periodic,
                })?)
            }
        })
    }

    pub(super) fn analysis_operator<T: Real>(&self) -> Result<SharedOperator<'static, T>> {
        let (shape, periodic) = (self.shape.clone(), self.periodic);
        self.on_each_channel(match self.analysis.clone() {
            Analysis::Differences(spacing) => {
                OperatorForm::Differences { shape, periodic, spacing }
            }
            Analysis::Cosine => OperatorForm::Cosine(shape),
            Analysis::Wavelet(kind, levels) => {
                OperatorForm::Wavelet { shape, kind: kind.name(), levels }
            }
        })
    }

    fn on_each_channel<T: Real>(&self, form: OperatorForm) -> Result<SharedOperator<'static, T>> {
        match self.channels {
            1 => from_form(&form, self.size()),
            count => from_form(&OperatorForm::PerChannel(count, Box::new(form)), self.size()),
        }
    }
}
