//! Denoising, deblurring and inpainting of signals, pictures and volumes.
//!
//! Each minimizes a data term plus weight·penalty(x), and proves how close it came. Without a weight,
//! it estimates the noise and chooses one.
//!
//! ```
//! use fenchel_models::imaging::{Image, Options, denoise};
//!
//! let step: Vec<f32> = (0..64).map(|i| f32::from(i % 8 >= 4)).collect();
//! let options = Options { weight: Some(0.4), ..Options::default() };
//! let restored = denoise(&Image::grey(&step, &[8, 8]), &options)?;
//!
//! // Each half moves by the weight over its width.
//! assert!(restored.solution.success() && (restored.solution.x[0] - 0.1).abs() < 1e-2);
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod image;
mod noise;
mod options;
mod psf;
mod setup;
mod trials;
mod weight;
mod window;

use fenchel_core::{Control, Error, Progress, Result, Solution};
use fenchel_kernels::{array, threads};
use fenchel_solvers::{Fidelity, Method, Precision, Restoration, Settings, View, restore};
pub use image::Image;
pub use options::{Noise, Options, Penalty};
pub use psf::Psf;
use setup::Damage;

/// Without a penalty, deblurring fits the noise ever more closely and may never settle.
const UNPENALIZED_ITERATIONS: usize = 5000;

/// A restored image.
#[derive(Clone, Debug, PartialEq)]
pub struct Restored<T> {
    /// Its `x` has the input's layout. It holds no dual variables.
    pub solution: Solution<T>,
    /// The weight that was given or chosen.
    pub weight: f64,
    /// If the weight was chosen: the estimated standard deviation of the noise, or the share of the
    /// pixels that are impulses.
    pub noise_level: Option<f64>,
}

/// Removes noise. A weight of zero returns the image.
pub fn denoise<T: Precision>(image: &Image<T>, options: &Options) -> Result<Restored<T>> {
    run(image, Damage::None, options)
}

/// Undoes a blur. Under Poisson noise, a weight of zero is the Richardson–Lucy iteration.
pub fn deblur<T: Precision>(image: &Image<T>, psf: &Psf, options: &Options) -> Result<Restored<T>> {
    run(image, Damage::Blur(psf), options)
}

/// Fills in the entries that are NaN, and the pixels where `mask` is true. The mask has the shape of
/// one channel or of the image. A weight of zero keeps the other pixels as they are.
pub fn inpaint<T: Precision>(
    image: &Image<T>,
    mask: Option<&[bool]>,
    options: &Options,
) -> Result<Restored<T>> {
    run(image, Damage::Holes(mask), options)
}

fn run<T: Precision>(image: &Image<T>, damage: Damage, options: &Options) -> Result<Restored<T>> {
    let watch = options.control.start()?;
    threads::install(options.control.threads, 16 * image.pixels.len(), || {
        let mut problem = setup::restoration(image, damage, options)?;
        let mut noise_level = None;
        if options.weight.is_none() && options.method != Method::Em {
            let choice = weight::choose(&problem, &watch)?;
            (problem.weight, noise_level) = (choice.weight, Some(choice.noise_level));
        }
        let weight = problem.weight;
        let method =
            if weight == 0.0 { unpenalized(&mut problem, options.method)? } else { options.method };
        let observer = options.observer.map(|observer| {
            move |now: &Progress, x: &[T]| {
                observer(now, &array::converted(&image.interleaved(x.to_vec())))
            }
        });
        let time_limit =
            options.control.time_limit.map(|limit| limit.saturating_sub(watch.elapsed()));
        let is_ill_posed =
            weight == 0.0 && matches!(problem.view, View::Blurred { .. }) && time_limit.is_none();
        let max_iter = options.control.max_iter.or(is_ill_posed.then_some(UNPENALIZED_ITERATIONS));
        let settings = Settings {
            method,
            control: Control { time_limit, max_iter, ..options.control },
            observer: observer.as_ref().map(|observer| observer as _),
            monitor: options.monitor,
            ..Settings::default()
        };
        let solution = restore(&problem, &settings)?;
        drop(problem);
        Ok(Restored {
            solution: solution.map_points(|x| image.interleaved(x)),
            weight,
            noise_level,
        })
    })
}

/// Turns a weight of zero into its limit, and returns the method for that.
fn unpenalized(problem: &mut Restoration, method: Method) -> Result<Method> {
    let (low, high) = problem.bounds;
    match problem.view {
        View::Kept(_) => {
            let (least, most) = array::extremes(&problem.visible());
            if least < low || most > high {
                let reason =
                    format!("must hold the pixels that weight 0 keeps, from {least} to {most}");
                return Err(Error::invalid("bounds", reason));
            }
            (problem.fidelity, problem.weight) = (Fidelity::Exact, 1.0);
            Ok(method)
        }
        View::Blurred { .. }
            if problem.fidelity == Fidelity::Poisson
                && method == Method::Auto
                && (low, high) == (0.0, f64::INFINITY) =>
        {
            Ok(Method::Em)
        }
        _ => Ok(method),
    }
}
