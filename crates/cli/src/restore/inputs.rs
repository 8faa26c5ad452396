//! Reads the image, and the point spread function or the mask that goes with it.

use std::path::Path;

use fenchel::imaging::Psf;
use fenchel_io::Place;
use fenchel_io::image::{self, Image, Layout, Samples, Scale, shape_text};

use super::Args;
use crate::console;
use crate::failure::{Failure, Result};

const FLATTEN: &str = "save it without alpha, as white on black";

pub fn image(args: &Args) -> Result<(Samples, Layout)> {
    let Image { samples, mut layout, .. } = read(&args.input)?;
    if let Some(axis) = args.channel_axis {
        layout
            .set_channel_axis(axis)
            .map_err(|reason| Failure::Usage(format!("--channel-axis: {reason}")))?;
    }
    let (space, name) = (layout.spatial_shape(), args.input.display());
    let shape = shape_text(&space);
    match (&space[..], layout.channel_axis()) {
        ([_, _, _, _, ..], channel_axis) => {
            let hint = "; if one holds channels, name it with --channel-axis";
            let hint = if channel_axis.is_none() && space.len() == 4 { hint } else { "" };
            let reason = format!("it is {shape}, and an image has at most 3 axes{hint}");
            return Err(Place::file(&args.input).error(reason).into());
        }
        ([_, _, 3 | 4], None) => console::say(
            "note",
            format!("{name} is taken as a volume of {shape}; for colour, pass --channel-axis -1"),
        ),
        _ => {}
    }
    Ok((samples, layout))
}

pub fn psf(source: &Path, layout: &Layout) -> Result<Psf> {
    let (text, shape) = (source.to_string_lossy(), layout.spatial_shape());
    if let Some(gaussian) = Psf::parse_gaussian(&text, &shape) {
        return Ok(gaussian?);
    }
    let refuse = |reason: &str| Err(Place::file(source).error(reason).into());
    if text.parse::<f64>().is_ok() && !source.exists() {
        return refuse(&format!("there is no such file; for a Gaussian, write gaussian:{text}"));
    }
    let file = read(source)?;
    if file.layout.varying_alpha().is_some() {
        return refuse(&format!("it is partly transparent; {FLATTEN}"));
    }
    let values = file.samples.to_reals::<f64>(Scale::Counts);
    let weights: Vec<f64> =
        pixels(&values, &file.layout).flat_map(|channels| channels.take(1)).copied().collect();
    let total: f64 = weights.iter().sum();
    if !(total > 0.0 && total.is_finite()) {
        return refuse(&format!("a point spread function must have a positive sum, not {total}"));
    }
    // Paint programs save grey as three equal channels.
    let mut beside = pixels(&values, &file.layout).zip(&weights);
    if !beside.all(|(mut channels, grey)| channels.all(|value| value == grey)) {
        return refuse("a point spread function must be grey");
    }
    let weights = weights.iter().map(|weight| weight / total).collect();
    Ok(Psf { weights, shape: file.layout.spatial_shape() })
}

/// A pixel is missing if any of the mask's channels is nonzero there.
pub fn mask(path: &Path, layout: &Layout) -> Result<Vec<bool>> {
    let mut file = read(path)?;
    if let Some(axis) = layout.channel_axis().filter(|_| file.layout.shape() == layout.shape()) {
        // If this fails, the shapes are found to differ below.
        let _ = file.layout.set_channel_axis(axis as isize);
    }
    let (own, wanted) = (file.layout.spatial_shape(), layout.spatial_shape());
    if own != wanted {
        let (own, wanted) = (shape_text(&own), shape_text(&wanted));
        let reason = format!("the mask is {own}, and the image is {wanted}");
        return Err(Place::file(path).error(reason).into());
    }
    let values = file.samples.to_reals::<f32>(Scale::Counts);
    let mask: Vec<_> =
        pixels(&values, &file.layout).map(|mut channels| channels.any(|&v| v != 0.0)).collect();
    // Some programs paint a mask opaque, and others erase it.
    if mask.iter().all(|&own| own == mask[0]) && file.layout.varying_alpha().is_some() {
        let reason = format!("its shape is only in its transparency; {FLATTEN}");
        return Err(Place::file(path).error(reason).into());
    }
    if !mask.contains(&true) {
        console::say("warning", format!("{} is all zero, so it marks no pixel", path.display()));
    }
    Ok(mask)
}

fn read(path: &Path) -> Result<Image> {
    let progress = console::progress("reading", None);
    let image = image::read(path)?;
    drop(progress);
    image.notes.iter().for_each(|note| console::say("note", format!("{}: {note}", path.display())));
    Ok(image)
}

/// The channels of each pixel, in order.
fn pixels<'a, T>(
    values: &'a [T],
    layout: &Layout,
) -> impl Iterator<Item = impl Iterator<Item = &'a T>> {
    let stride =
        layout.channel_axis().map_or(1, |axis| layout.shape()[axis + 1..].iter().product());
    let blocks = values.chunks(stride * layout.channels());
    blocks.flat_map(move |block| (0..stride).map(move |at| block[at..].iter().step_by(stride)))
}
