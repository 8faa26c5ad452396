//! TIFF files, whose pages make a stack.

mod description;
mod page;
mod read;
mod write;

pub use read::decode;
pub use write::encode;

/// The size of a pixel and the meaning of the pages, which pass from one TIFF file to another.
#[derive(Debug, Default)]
pub struct Calibration {
    /// Pixels per unit across and down, as fractions.
    resolution: Option<[(u32, u32); 2]>,
    unit: Option<u16>,
    /// ImageJ's description, which has the spacing of the pages.
    imagej: Option<String>,
}
