//! The formats, and what each can hold.

use std::fmt;
use std::path::Path;

use super::{Depth, Layout, shape_text};
use crate::npy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Png,
    Jpeg,
    Tiff,
    Npy,
}

impl Format {
    pub fn of_contents(start: &[u8]) -> Option<Self> {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Some(Self::Tiff),
            _ => start.starts_with(npy::MAGIC).then_some(Self::Npy),
        }
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "png" => Some(Self::Png),
            "jpg" | "jpeg" => Some(Self::Jpeg),
            "tif" | "tiff" => Some(Self::Tiff),
            "npy" => Some(Self::Npy),
            _ => None,
        }
    }

    /// Whether it holds only one grey or colour picture, of unsigned integers.
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg)
    }

    pub fn nearest_depth(self, depth: Depth) -> Depth {
        match self {
            Self::Tiff | Self::Npy => depth,
            Self::Png if depth.bytes() > 1 => Depth::U16,
            Self::Png | Self::Jpeg => Depth::U8,
        }
    }

    /// Says why it has no room for this shape, if so.
    pub fn check_shape(self, layout: &Layout) -> Result<(), String> {
        let (space, channels) = (layout.spatial_shape(), layout.channels());
        let longest = usize::from(u16::MAX);
        let is_tiff = space.len() >= 2 && channels < longest;
        let misfit = match self {
            Self::Npy => return Ok(()),
            Self::Tiff if is_tiff => return Ok(()),
            _ if space.len() < 2 => "a signal of one axis".into(),
            Self::Png | Self::Jpeg if space.len() > 2 => {
                format!("a volume of {}", shape_text(&space))
            }
            _ if channels != 1 && channels != 3 => format!("{channels} channels"),
            Self::Jpeg if space.iter().any(|&side| side > longest) => {
                format!("a side of more than {longest} pixels")
            }
            _ => return Ok(()),
        };
        let remedy = if is_tiff { ".tif or .npy" } else { ".npy" };
        Err(format!("{self} cannot hold {misfit}; write a {remedy} file"))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Tiff => "TIFF",
            Self::Npy => ".npy",
        })
    }
}
