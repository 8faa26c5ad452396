//! From the caller's image and options to a problem.

use std::sync::Arc;

use fenchel_core::{Error, Result};
use fenchel_kernels::{Real, array};
use fenchel_operators::{Boundary, Gradient, Wavelet};
use fenchel_solvers::{Analysis, Fidelity, Restoration, Roughness, View};

use super::{Image, Noise, Options, Penalty, Psf};

const WAVELET_LEVELS: usize = 4;

/// What happened to the image, besides noise.
#[derive(Clone, Copy)]
pub enum Damage<'a> {
    None,
    Blur(&'a Psf),
    /// The entries that are NaN are missing, and so are the pixels or the entries that are true here.
    Holes(Option<&'a [bool]>),
}

/// The problem, with a weight of zero if that is yet to be chosen.
pub fn restoration<'a, T: Real>(
    image: &Image<'a, T>,
    damage: Damage,
    options: &Options,
) -> Result<Restoration<'a>> {
    image.check_shape()?;
    let extent = image.extent();
    // An axis of one pixel has no differences.
    let mut axes: Vec<usize> = (0..extent.len()).filter(|&axis| extent[axis] > 1).collect();
    axes.extend(axes.is_empty().then_some(0));
    let shape: Vec<usize> = axes.iter().map(|&axis| extent[axis]).collect();

    let least = if options.noise == Noise::Poisson { 0.0 } else { f64::NEG_INFINITY };
    let view = match damage {
        Damage::Holes(mask) => holes(image, mask, least)?,
        Damage::Blur(psf) => {
            image.check_pixels(least, |_| false).and_then(|()| psf.view(&extent, &axes))?
        }
        Damage::None => image.check_pixels(least, |_| false).map(|()| View::Direct)?,
    };
    if matches!(&view, View::Blurred { psf, .. } if psf.iter().any(|&weight| weight < least)) {
        return Err(Error::invalid("psf", "has negative weights, which Poisson noise rules out"));
    }
    let weight = options.weight.unwrap_or(0.0);
    if !(weight >= 0.0 && weight.is_finite()) {
        return Err(Error::invalid(
            "weight",
            format!("must be finite and at least 0, not {weight}"),
        ));
    }
    if options.boundary == Boundary::Zero {
        return Err(Error::invalid("boundary", "must be reflect or periodic"));
    }
    let mut problem = Restoration {
        analysis: analysis(&extent, &axes, &shape, options)?,
        shape,
        channels: image.channels(),
        periodic: options.boundary == Boundary::Periodic,
        observed: T::values(image.planar(image.pixels)),
        view,
        fidelity: match options.noise {
            Noise::Gaussian => Fidelity::Gaussian,
            Noise::Poisson => Fidelity::Poisson,
            Noise::Impulse => Fidelity::Impulse,
        },
        roughness: Roughness::Absolute,
        weight,
        bounds: bounds(options, least)?,
    };
    problem.roughness = roughness(&problem, options)?;
    Ok(problem)
}

fn holes<T: Real>(image: &Image<T>, mask: Option<&[bool]>, least: f64) -> Result<View> {
    let (size, pixels) = (image.pixels.len(), image.pixels.len() / image.channels());
    if let Some(length) = mask.map(<[bool]>::len).filter(|length| ![size, pixels].contains(length))
    {
        return Err(Error::invalid(
            "mask",
            format!("has {length} entries, but the image has {pixels} pixels"),
        ));
    }
    let is_masked = |i: usize| {
        mask.is_some_and(|mask| mask[if mask.len() == size { i } else { image.pixel_of(i) }])
    };
    let kept: Vec<bool> = image
        .pixels
        .iter()
        .enumerate()
        .map(|(i, y)| !(y.to_f64().is_nan() || is_masked(i)))
        .collect();
    image.check_pixels(least, |i| !kept[i])?;
    let kept: Arc<[bool]> = image.planar(&kept).into();
    if !kept.chunks(pixels).all(|channel| channel.contains(&true)) {
        return Err(Error::invalid(
            "mask",
            "leaves no pixel to go by; it must be true where pixels are missing",
        ));
    }
    Ok(if kept.contains(&false) { View::Kept(kept) } else { View::Direct })
}

fn bounds(options: &Options, least: f64) -> Result<(f64, f64)> {
    let (low, high) = options.bounds.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
    if !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY) {
        return Err(Error::invalid("bounds", format!("no pixel lies between {low} and {high}")));
    }
    if high <= least {
        return Err(Error::invalid(
            "bounds",
            format!("must reach above 0 under Poisson noise, not only to {high}"),
        ));
    }
    Ok((low.max(least), high))
}

fn unused(argument: &str, penalty: Penalty) -> Error {
    Error::invalid(argument, format!("has no effect on the penalty {:?}", penalty.name()))
}

fn analysis(
    extent: &[usize],
    axes: &[usize],
    shape: &[usize],
    options: &Options,
) -> Result<Analysis> {
    match (options.penalty, options.levels, &options.spacing) {
        (Penalty::Dct | Penalty::Wavelet, _, Some(_)) => Err(unused("spacing", options.penalty)),
        (Penalty::Wavelet, levels, _) => {
            let fitting = Wavelet::<f64>::new(shape, options.wavelet, levels)?.levels();
            Ok(Analysis::Wavelet(options.wavelet, levels.unwrap_or(fitting.min(WAVELET_LEVELS))))
        }
        (_, Some(_), _) => Err(unused("levels", options.penalty)),
        (Penalty::Dct, ..) => Ok(Analysis::Cosine),
        (.., None) => Ok(Analysis::Differences(vec![1.0; shape.len()])),
        (.., Some(spacing)) => {
            Gradient::new(extent, Boundary::Reflect)?.with_spacing(spacing)?;
            Ok(Analysis::Differences(axes.iter().map(|&axis| spacing[axis]).collect()))
        }
    }
}

fn roughness(problem: &Restoration, options: &Options) -> Result<Roughness> {
    let delta = |share: f64| match options.delta {
        Some(delta) if (1e-100..=1e100).contains(&delta) => Ok(delta),
        Some(delta) => {
            Err(Error::invalid("delta", format!("must be positive and finite, not {delta}")))
        }
        None => {
            let (low, high) = array::extremes(&problem.visible());
            Ok(share * Some(high - low).filter(|&range| range > 1e-90).unwrap_or(1.0)
                / problem.finest_step())
        }
    };
    match options.penalty {
        Penalty::Hyperbolic => delta(0.01).map(Roughness::Hyperbolic),
        Penalty::Cauchy => delta(0.05).map(Roughness::Cauchy),
        penalty if options.delta.is_some() => Err(unused("delta", penalty)),
        Penalty::Tv if problem.shape.len() * problem.channels > 1 => Ok(Roughness::Joint),
        _ => Ok(Roughness::Absolute),
    }
}
