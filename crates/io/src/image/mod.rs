//! Pictures, stacks and arrays: PNG, JPEG, TIFF and NumPy's `.npy`.
//!
//! [`read`] gives the [`Samples`] to work on and a [`Layout`] with all else that the file held.
//! A [`Destination`] puts new values back into that layout, in any format that has room for them.

mod destination;
pub(crate) mod fault;
mod format;
mod jpeg;
mod layout;
mod npy;
mod png;
mod rearrange;
mod samples;
mod tiff;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use destination::{Destination, Plan};
pub use layout::{Layout, shape_text};
pub use samples::{Depth, Samples, Scale};

use crate::error::{Place, Result};
use fault::Fault;
use format::Format;

/// The most samples in an image, counting every channel: a volume of 1024³.
pub const MOST_SAMPLES: usize = 1 << 30;

/// Room for the most samples of the widest type, even if compression has swollen them.
const MOST_BYTES: u64 = 16 << 30;

/// The contents of an image file.
#[derive(Debug)]
pub struct Image {
    /// The values in row-major order, without alpha.
    pub samples: Samples,
    /// Everything else.
    pub layout: Layout,
    /// What was assumed or passed over.
    pub notes: Vec<String>,
}

/// Reads an image on the current rayon pool. Its first bytes tell the format, whatever its name.
pub fn read(path: &Path) -> Result<Image> {
    let refuse = |reason: String| Place::file(path).error(reason);
    let (format, bytes) = load(path).map_err(|fault| refuse(fault.to_string()))?;
    let image = match format {
        Format::Png => png::decode(&bytes),
        Format::Jpeg => jpeg::decode(&bytes),
        Format::Tiff => tiff::decode(&bytes),
        Format::Npy => npy::decode(bytes),
    };
    image.map_err(|fault| refuse(format!("cannot read this {format} file: {fault}")))
}

fn load(path: &Path) -> std::result::Result<(Format, Vec<u8>), Fault> {
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(8).read_to_end(&mut start)?;
    let format = Format::of_contents(&start).ok_or(match start.is_empty() {
        true => "the file is empty",
        false => "not a PNG, JPEG, TIFF or .npy file",
    })?;
    let length = file.metadata()?.len();
    if length > MOST_BYTES {
        return Err(format!("the file is over the limit of {} GiB", MOST_BYTES >> 30).into());
    }
    let mut bytes = samples::room_for(length as usize)?;
    start.as_slice().chain(file).take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok((format, bytes))
}
