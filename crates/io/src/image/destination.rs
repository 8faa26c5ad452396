//! Writes new values in the layout of an image that was read.

use std::path::{Path, PathBuf};

use fenchel_kernels::Real;

use super::format::Format;
use super::{Depth, Layout, Samples, Scale, jpeg, npy, png, tiff};
use crate::error::{Error, Result};
use crate::output::{Output, Staged};

/// A path that an image can be written to.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    output: Output,
    format: Format,
    float: bool,
}

/// A layout that fits its destination.
#[derive(Debug)]
pub struct Plan<'a> {
    destination: &'a Destination,
    layout: &'a Layout,
    depth: Depth,
}

impl Destination {
    /// Checks that `path` names a format, can be written and is none of `inputs`. With `float`,
    /// values are stored as they are given, not in the input's type.
    pub fn new(path: &Path, inputs: &[impl AsRef<Path>], float: bool) -> Result<Self> {
        let format = Format::of_name(path).ok_or_else(|| {
            misuse(path, "the name must end in .png, .jpg, .jpeg, .tif, .tiff or .npy")
        })?;
        if float && format.is_picture() {
            return Err(misuse(
                path,
                &format!("{format} has no floats; write a .tif or .npy file"),
            ));
        }
        Ok(Self { path: path.to_owned(), output: Output::new(path, inputs)?, format, float })
    }

    /// Checks that the format has room for the shape of `layout`.
    pub fn plan<'a>(&'a self, layout: &'a Layout) -> Result<Plan<'a>> {
        self.format.check_shape(layout).map_err(|reason| misuse(&self.path, &reason))?;
        let depth = match self.float {
            true if layout.depth.fits_single() => Depth::F32,
            true => Depth::F64,
            false => self.format.nearest_depth(self.depth_of(layout)),
        };
        Ok(Plan { destination: self, layout, depth })
    }

    /// The type whose range is stretched over that of the output.
    fn depth_of(&self, layout: &Layout) -> Depth {
        if self.format.is_picture() { layout.narrowest } else { layout.depth }
    }
}

fn misuse(path: &Path, reason: &str) -> Error {
    Error::Usage(format!("{}: {reason}", path.display()))
}

impl<'a> Plan<'a> {
    /// The type of the samples that will be written.
    pub fn depth(&self) -> Depth {
        self.depth
    }

    /// What the input has and the output will not.
    pub fn losses(&self) -> Vec<String> {
        let Self { destination: Destination { format, float, .. }, layout, depth } = self;
        let mut losses = Vec::new();
        if *depth != layout.depth && !float {
            losses.push(format!("{format} cannot hold {}, so it gets {depth}", layout.depth));
        }
        if layout.alpha.is_some() && *format == Format::Jpeg {
            losses.push("JPEG cannot hold alpha, so that is dropped".into());
        } else if layout.is_premultiplied && *format == Format::Png {
            losses.push("PNG cannot say that the colours are already multiplied by alpha".into());
        }
        losses
    }

    /// Writes `values` under a temporary name, and counts those that had to be clipped.
    ///
    /// # Panics
    ///
    /// If `values` does not have the layout's shape.
    pub fn stage<T: Real>(&self, values: &[T], scale: Scale) -> Result<(Staged<'a>, usize)> {
        let Self { destination: Destination { output, format, .. }, layout, depth } = *self;
        assert_eq!(values.len(), layout.shape.iter().product::<usize>());
        let gain = layout.depth.unit(scale) / self.destination.depth_of(layout).unit(scale);
        let (mut samples, clipped) = Samples::from_reals(values, depth, gain * depth.unit(scale));
        let mut shape = layout.shape.clone();
        if let Some(axis) = layout.channel_axis.filter(|_| format.is_picture()) {
            let mut order: Vec<_> = (0..shape.len()).collect();
            order[axis..].rotate_left(1);
            samples = samples.permuted(&shape, &order, &[]);
        }
        if let Some(alpha) = layout.alpha.as_ref().filter(|_| *format != Format::Jpeg) {
            samples = if alpha.depth == depth {
                samples.join_last(alpha)
            } else {
                let opacity = alpha.to_reals::<T>(Scale::Unit);
                samples.join_last(&Samples::from_reals(&opacity, depth, depth.unit(Scale::Unit)).0)
            };
            shape = [layout.spatial_shape(), vec![layout.channels() + 1]].concat();
        }
        let staged = output.stage(|out| match format {
            Format::Png => png::encode(samples, layout, out),
            Format::Jpeg => jpeg::encode(&samples, layout, out),
            Format::Tiff => tiff::encode(&samples, &shape, layout, out),
            Format::Npy => npy::encode(samples, &shape, out),
        })?;
        Ok((staged, clipped))
    }
}
