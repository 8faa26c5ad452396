//! The entry of `fenchel.imaging`.

use fenchel::imaging::{self, Image, Options, Psf, Restored};
use fenchel::{Error, Progress, Result, Settings, array};
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::to_python;
use crate::solve::{Request, Solution};
use crate::terms::{Float, Load, in_precision};

#[derive(FromPyObject)]
enum Kernel<'py> {
    Named(String),
    Weights(PyReadonlyArrayDyn<'py, f64>),
}

/// The tuple `fenchel.imaging._job.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    image: Bound<'py, PyAny>,
    channel_axis: Option<usize>,
    psf: Option<Kernel<'py>>,
    has_holes: bool,
    mask: Option<PyReadonlyArray1<'py, bool>>,
    weight: Option<f64>,
    penalty: String,
    delta: Option<f64>,
    wavelet: String,
    levels: Option<usize>,
    noise: String,
    boundary: String,
    bounds: Option<(f64, f64)>,
    spacing: Option<Vec<f64>>,
}

impl Job<'_> {
    fn options(&self) -> Result<Options<'static>> {
        Ok(Options {
            weight: self.weight,
            penalty: self.penalty.parse()?,
            delta: self.delta,
            wavelet: self.wavelet.parse()?,
            levels: self.levels,
            noise: self.noise.parse()?,
            boundary: self.boundary.parse()?,
            bounds: self.bounds,
            spacing: self.spacing.clone(),
            ..Options::default()
        })
    }

    fn psf(&self, extent: &[usize]) -> PyResult<Option<Psf>> {
        Ok(Some(match &self.psf {
            None => return Ok(None),
            Some(Kernel::Weights(array)) => {
                Psf { weights: array.as_slice()?.into(), shape: array.shape().into() }
            }
            Some(Kernel::Named(text)) => {
                let unknown = || {
                    Error::invalid("psf", format!("must be an array or gaussian:σ, not {text:?}"))
                };
                Psf::parse_gaussian(text, extent)
                    .unwrap_or_else(|| Err(unknown()))
                    .map_err(to_python)?
            }
        }))
    }
}

/// The solution, the weight, and the noise level.
#[pyfunction]
pub fn restore(job: Job, request: Request) -> PyResult<(Solution, f64, Option<f64>)> {
    fn solve<T: Float>(job: &Job, request: &Request) -> PyResult<(Solution, f64, Option<f64>)> {
        let pixels = job.image.extract::<PyReadonlyArrayDyn<T>>()?;
        let image = Image {
            pixels: pixels.as_slice()?,
            shape: pixels.shape(),
            channel_axis: job.channel_axis,
        };
        let psf = job.psf(&image.extent())?;
        let mask = job.mask.as_ref().map(|mask| mask.as_slice()).transpose()?;
        let (options, has_holes) = (job.options().map_err(to_python)?, job.has_holes);
        let load = Load { entries: 8 * image.pixels.len(), ..Load::default() };
        let restored = request.run(load, image.pixels.len(), &|settings: &Settings<T>| {
            let Settings { method, control, monitor, observer, .. } = *settings;
            let observer = observer.map(|observer| {
                move |now: &Progress, x: &[f64]| observer(now, &array::converted(x))
            });
            let observer = observer.as_ref().map(|observer| observer as _);
            let options = Options { method, control, monitor, observer, ..options.clone() };
            match &psf {
                Some(psf) => imaging::deblur(&image, psf, &options),
                None if has_holes => imaging::inpaint(&image, mask, &options),
                None => imaging::denoise(&image, &options),
            }
        })?;
        let Restored { solution, weight, noise_level } = restored;
        Ok((Solution::new(request.py(), solution), weight, noise_level))
    }
    in_precision!(request.single, solve(&job, &request))
}
