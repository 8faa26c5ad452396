//! All that an image file holds but the values to work on.

use super::tiff::Calibration;
use super::{Depth, Image, Samples, Scale};

/// The shape, the type and the rest that pass from an input to its output.
#[derive(Debug)]
pub struct Layout {
    pub(super) shape: Vec<usize>,
    pub(super) channel_axis: Option<usize>,
    pub(super) depth: Depth,
    /// What a picture format takes the type to be.
    pub(super) narrowest: Depth,
    /// If there is one, any channel axis is the last.
    pub(super) alpha: Option<Samples>,
    /// Whether the colours are already multiplied by alpha.
    pub(super) is_premultiplied: bool,
    /// The ICC profile, which says what colours the values are.
    pub(super) profile: Option<Vec<u8>>,
    pub(super) calibration: Calibration,
}

impl Layout {
    /// The length of each axis, slowest first. Alpha is not counted among the channels.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The axis along which the channels lie.
    pub fn channel_axis(&self) -> Option<usize> {
        self.channel_axis
    }

    /// The type of the samples.
    pub fn depth(&self) -> Depth {
        self.depth
    }

    /// Each pixel's opacity from 0 to 1, unless all have the same.
    pub fn varying_alpha(&self) -> Option<Vec<f64>> {
        let alpha = self.alpha.as_ref()?.to_reals(Scale::Unit);
        alpha.iter().any(|&opacity| opacity != alpha[0]).then_some(alpha)
    }

    /// Replaces the opacities, if it has any.
    pub fn set_alpha(&mut self, opacities: &[f64]) {
        if let Some(alpha) = &mut self.alpha {
            *alpha = Samples::from_reals(opacities, alpha.depth, alpha.depth.unit(Scale::Unit)).0;
        }
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.channel_axis.map_or(1, |axis| self.shape[axis])
    }

    /// The shape without the channels.
    pub fn spatial_shape(&self) -> Vec<usize> {
        let axes = (0..self.shape.len()).filter(|&axis| Some(axis) != self.channel_axis);
        axes.map(|axis| self.shape[axis]).collect()
    }

    /// Names the channel axis of a file that has none, counting from the end if `axis` is negative.
    pub fn set_channel_axis(&mut self, axis: isize) -> Result<(), String> {
        let (axes, shape) = (self.shape.len(), shape_text(&self.shape));
        let index = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis as usize) };
        match (index.filter(|&index| index < axes), self.channel_axis) {
            (None, _) => Err(format!("an image of {shape} has no axis {axis}")),
            (index, own) if index == own => Ok(()),
            (_, Some(own)) => Err(format!("this image of {shape} has its channels on axis {own}")),
            _ if self.alpha.is_some() => Err("this image is grey, with alpha".into()),
            (index, None) => {
                self.channel_axis = index;
                Ok(())
            }
        }
    }
}

/// A shape for people to read, such as `512 × 512 × 3`.
pub fn shape_text(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" × ")
}

impl Image {
    /// An array with no channels.
    pub(super) fn array(samples: Samples, shape: Vec<usize>) -> Self {
        let layout = Layout {
            shape,
            channel_axis: None,
            depth: samples.depth,
            narrowest: samples.narrowest(),
            alpha: None,
            is_premultiplied: false,
            profile: None,
            calibration: Calibration::default(),
        };
        Self { samples, layout, notes: Vec::new() }
    }

    /// Pictures whose `shape` ends in rows, columns and samples per pixel. They are turned upright
    /// by `orientation`, the code that EXIF and TIFF share.
    pub(super) fn pictures(
        samples: Samples,
        shape: &[usize],
        has_alpha: bool,
        orientation: Option<u32>,
    ) -> Self {
        let (rows, columns, last) = (shape.len() - 3, shape.len() - 2, shape.len() - 1);
        let flipped: &[usize] = match orientation {
            Some(2 | 8) => &[columns],
            Some(3 | 7) => &[rows, columns],
            Some(4 | 6) => &[rows],
            _ => &[],
        };
        let mut order: Vec<_> = (0..shape.len()).collect();
        if matches!(orientation, Some(5..=8)) {
            order.swap(rows, columns);
        }
        let samples = samples.permuted(shape, &order, flipped);
        let mut image = Self::array(samples, order.iter().map(|&axis| shape[axis]).collect());
        if has_alpha {
            let (colours, alpha) = image.samples.split_last(shape[last]);
            (image.samples, image.layout.alpha) = (colours, Some(alpha));
            image.layout.shape[last] -= 1;
        }
        match image.layout.shape[last] {
            1 => image.layout.shape.truncate(last),
            _ => image.layout.channel_axis = Some(last),
        }
        image
    }
}

/// The orientation in a block of EXIF data. Viewers pass over a damaged block, and so does this.
pub(super) fn exif_orientation(block: &[u8]) -> Option<u32> {
    let read = exif::Reader::new().continue_on_error(true).read_raw(block.to_vec());
    let fields = read.or_else(|error| error.distill_partial_result(drop)).ok()?;
    fields.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
}
