//! A binary file's bytes, which stay in the file where they can.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use memmap2::Mmap;

use crate::compression::{decompress, is_compressed};
use crate::error::Result;
use crate::text::cannot_read;

/// All of a file.
pub(crate) enum Contents {
    Mapped(Mmap),
    /// From a pipe, or decompressed.
    Read(Vec<u8>),
}

impl Contents {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            if let Some(file) = map(path)?.filter(|file| !is_compressed(file)) {
                return Ok(Self::Mapped(file));
            }
            let mut bytes = Vec::new();
            decompress(path)?.read_to_end(&mut bytes)?;
            Ok(Self::Read(bytes))
        };
        open().map_err(|error| cannot_read(path, error))
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Mapped(file) => file,
            Self::Read(bytes) => bytes,
        }
    }
}

/// Whether every rank can open the file, as it cannot a pipe.
pub(crate) fn is_regular(path: &Path) -> io::Result<bool> {
    Ok(path != Path::new("-") && fs::metadata(path)?.is_file())
}

/// `None` unless the file is a regular one.
#[expect(unsafe_code, reason = "no mapping of a file is safe from other programs")]
pub(crate) fn map(path: &Path) -> io::Result<Option<Mmap>> {
    // Asked before opening, which on a pipe would wait for a writer.
    if !is_regular(path)? {
        return Ok(None);
    }
    // SAFETY: the mapping is read-only, and every bit pattern is a valid entry. This program never
    // writes to an input: `Output` refuses one, and replaces files by renaming. That no other
    // program changes the file meanwhile is the user's part, which the manual states.
    unsafe { Mmap::map(&File::open(path)?) }.map(Some)
}
