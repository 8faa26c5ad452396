//! Compressed files, which are known by their first bytes, since standard input has no name.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

/// What may follow a format's own extension. pandas's manual has `.parquet.gzip`, which is
/// compressed only within.
const ENDINGS: [&str; 6] = ["gz", "gzip", "bz2", "xz", "snappy", "zstd"];

pub(crate) type Stream = Box<dyn Read + Send>;

/// The contents of a file, or of standard input for `-`.
pub(crate) fn decompress(path: &Path) -> io::Result<Stream> {
    let mut raw: Stream = match path {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if path.is_dir() => {
            let files = path.join("*");
            let reason = format!("this is a folder; name its files, as in {}", files.display());
            return Err(io::Error::other(reason));
        }
        _ => Box::new(File::open(path)?),
    };
    let top = top(&mut raw)?;
    let decoder = decoder(&top);
    let whole = Box::new(Cursor::new(top).chain(raw));
    Ok(decoder.unwrap_or(|plain| plain)(whole))
}

/// Enough of the first bytes to show a compression or an encoding.
pub(crate) fn top(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut top = Vec::new();
    stream.take(8).read_to_end(&mut top).map(|_| top)
}

pub(crate) fn is_compressed(top: &[u8]) -> bool {
    decoder(top).is_some()
}

fn decoder(top: &[u8]) -> Option<fn(Stream) -> Stream> {
    Some(match top {
        [0x1f, 0x8b, ..] => |raw| Box::new(flate2::read::MultiGzDecoder::new(raw)),
        // The mark of the first block, or of the end, tells it from text that starts with "BZh".
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] | [b'B', b'Z', b'h', _, 0x17, ..] => {
            |raw| Box::new(bzip2::read::MultiBzDecoder::new(raw))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            |raw| Box::new(lzma_rust2::XzReader::new(BufReader::new(raw), true))
        }
        _ => return None,
    })
}

/// The extension in lower case, less that of any compression.
pub(crate) fn plain_extension(path: &Path) -> String {
    let of = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if ENDINGS.contains(&of(path).as_str()) { of(&path.with_extension("")) } else { of(path) }
}
