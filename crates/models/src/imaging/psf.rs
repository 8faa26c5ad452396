//! Point spread functions.

use fenchel_core::{Error, Operator, OperatorForm, Result};
use fenchel_operators::{Boundary, Convolution};
use fenchel_solvers::View;

use super::image::unravel;

/// A Gaussian is cut off at so many standard deviations, as SciPy's is.
const REACH: f64 = 4.0;
const MOST_WEIGHTS: f64 = 1e8;
/// A σ that costs little, however small the image.
const SMALL: f64 = 8.0;

/// The image of one bright pixel. Blurring with it is `scipy.ndimage.convolve`: its centre is entry
/// ⌊length/2⌋ of each axis, and it is used as it is, whatever its sum.
#[derive(Clone, Debug, PartialEq)]
pub struct Psf {
    /// Its entries, row-major.
    pub weights: Vec<f64>,
    /// As many lengths as one channel of the image has.
    pub shape: Vec<usize>,
}

impl Psf {
    /// A Gaussian that sums to one, with this standard deviation in pixels on each axis.
    pub fn gaussian(sigmas: &[f64]) -> Result<Self> {
        let radius = |sigma: f64| (REACH * sigma + 0.5).floor();
        if !sigmas.iter().all(|sigma| (0.0..f64::INFINITY).contains(sigma)) {
            return Err(Error::invalid(
                "psf",
                format!("σ must be finite and at least 0, not {sigmas:?}"),
            ));
        }
        if sigmas.iter().map(|&sigma| 2.0 * radius(sigma) + 1.0).product::<f64>() > MOST_WEIGHTS {
            return Err(Error::invalid(
                "psf",
                format!("σ = {sigmas:?} needs more than {MOST_WEIGHTS:e} weights"),
            ));
        }
        let mut psf = Self { weights: vec![1.0], shape: Vec::new() };
        for &sigma in sigmas {
            let height =
                |k: i32| if k == 0 { 1.0 } else { (-0.5 * (f64::from(k) / sigma).powi(2)).exp() };
            let bell: Vec<f64> =
                (-radius(sigma) as i32..=radius(sigma) as i32).map(height).collect();
            let total: f64 = bell.iter().sum();
            psf.weights =
                psf.weights.iter().flat_map(|a| bell.iter().map(move |b| a * b / total)).collect();
            psf.shape.push(bell.len());
        }
        Ok(psf)
    }

    /// Reads `gaussian:σ` for an image of this `extent`, with one σ for all its axes or one for each,
    /// between commas. `None` if the text is something else.
    pub fn parse_gaussian(text: &str, extent: &[usize]) -> Option<Result<Self>> {
        let (axes, longest) = (extent.len(), extent.iter().copied().max().unwrap_or(0));
        let (_, numbers) = text
            .split_once(':')
            .filter(|(kind, _)| kind.trim().eq_ignore_ascii_case("gaussian"))?;
        let sigmas: Option<Vec<f64>> =
            numbers.split(',').map(|number| number.trim().parse().ok()).collect();
        Some(match sigmas.as_deref() {
            Some(sigmas) if sigmas.iter().any(|&sigma| sigma > (longest as f64).max(SMALL)) => {
                let reason = format!("{text:?} is wider than the image's {longest} pixels");
                Err(Error::invalid("psf", reason))
            }
            Some(&[sigma]) => Self::gaussian(&vec![sigma; axes]),
            Some(sigmas) if sigmas.len() == axes => Self::gaussian(sigmas),
            _ => {
                let reason = format!(
                    "{text:?} must give one σ, as gaussian:1.5 does, or one for each of the {axes} axes"
                );
                Err(Error::invalid("psf", reason))
            }
        })
    }

    /// The blur of an image of this `extent`, on its `axes` alone: the others are one pixel long.
    pub(super) fn view(&self, extent: &[usize], axes: &[usize]) -> Result<View> {
        let blur = Convolution::new(&self.weights, &self.shape, extent, Boundary::Reflect)?;
        let Some(OperatorForm::Convolution { psf, psf_shape, .. }) = blur.form() else {
            unreachable!("a reflecting convolution has a form");
        };
        let lengths: Vec<usize> = axes.iter().map(|&axis| psf_shape[axis]).collect();
        let mut weights = vec![0.0; lengths.iter().product()];
        for (index, weight) in psf.iter().enumerate() {
            let place = unravel(index, &psf_shape);
            weights[axes.iter().fold(0, |at, &axis| at * psf_shape[axis] + place[axis])] += weight;
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::invalid("psf", "is zero everywhere"));
        }
        Ok(View::Blurred { psf: weights.into(), psf_shape: lengths })
    }
}
