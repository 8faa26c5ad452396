//! A file as a stream of UTF-8 text, whatever its compression and encoding.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use crate::compression::{Stream, decompress, is_compressed, top};
use crate::error::{Error, Place, Result, quote};

/// Text is read in steps of this size, which stay in a core's cache while they are parsed.
pub(crate) const STEP: usize = 128 << 10;
pub(crate) const LONGEST_LINE: usize = 64 << 20;

/// An open file, and the part of it that has been read but not yet taken.
pub(crate) struct Text {
    pub path: PathBuf,

    /// The line on which `pending` starts.
    pub line: usize,
    pub pending: Vec<u8>,
    /// Whether `pending` reaches the end of the file.
    pub ended: bool,
    encoding: Option<&'static Encoding>,
    has_double_colons: bool,
    stream: Stream,
}

impl Text {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        Self::open_or_advise(path, encoding, table_remedy)
    }

    /// The same, with the `remedy` for a file that starts with some bytes and is no text.
    pub fn open_or_advise(
        path: &Path,
        encoding: Option<&'static Encoding>,
        remedy: fn(&[u8]) -> &str,
    ) -> Result<Self> {
        let bytes = decompress(path).map_err(|e| Place::file(path).error(e))?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        let mut text = Self {
            path: path.to_owned(),
            line: 1,
            pending: Vec::new(),
            ended: false,
            encoding,
            has_double_colons: false,
            stream: Box::new(decoded),
        };
        text.read_more()?;
        if memchr(0, &text.pending).is_some() {
            let reason = format!("this is not a text file; {}", remedy(&text.pending));
            return Err(Place::file(path).error(reason));
        }
        Ok(text)
    }

    /// Goes on with just these `bytes` of a file that [can be cut](can_cut), which start on `line`.
    pub fn narrow(&mut self, bytes: Range<u64>, line: usize) -> Result<()> {
        let part = open_at(&self.path, bytes.start).map_err(|e| cannot_read(&self.path, e))?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .bom_sniffing(false)
            .build(part.take(bytes.end.saturating_sub(bytes.start)));
        (self.stream, self.line) = (Box::new(decoded), line);
        self.pending.clear();
        self.read_more()
    }

    /// Adds to `pending`, at least doubling it so that rescanning a long line stays linear.
    pub fn read_more(&mut self) -> Result<()> {
        let wanted = STEP.max(self.pending.len());
        let seen = self.pending.len();
        self.pending.reserve(wanted);
        let read = (&mut self.stream).take(wanted as u64).read_to_end(&mut self.pending);
        self.ended = read.map_err(|e| cannot_read(&self.path, e))? < wanted;
        if self.has_double_colons {
            double_colons_to_tabs(&mut self.pending[seen.saturating_sub(1)..]);
        }
        Ok(())
    }

    /// From here on, gives a tab for each `::`, which is what MovieLens puts between fields.
    pub fn split_at_double_colons(&mut self) {
        self.has_double_colons = true;
        double_colons_to_tabs(&mut self.pending);
    }

    /// Reads on because the first row of `pending` is not yet whole.
    pub fn read_rest_of_row(&mut self) -> Result<()> {
        if self.pending.len() >= LONGEST_LINE {
            let limit = LONGEST_LINE >> 20;
            return Err(self.error(0, format!("the row is longer than the limit of {limit} MiB")));
        }
        self.read_more()
    }

    /// The next few whole lines, which stay pending.
    pub fn sample(&mut self) -> Result<&[u8]> {
        while !self.ended {
            match count_lines(&self.pending) {
                0 => self.read_rest_of_row()?,
                1..3 if self.pending.len() < 2 * LONGEST_LINE => self.read_more()?,
                3..20 if self.pending.len() < 4 * STEP => self.read_more()?,
                _ => return Ok(&self.pending[..whole_lines(&self.pending)]),
            }
        }
        Ok(&self.pending)
    }

    /// Passes over `count` lines, or all that there are.
    pub fn skip_lines(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            let sample = self.sample()?;
            let mut end = 0;
            while count > 0 && end < sample.len() {
                end += line_length(&sample[end..]);
                end += if sample[end..].starts_with(b"\r\n") { 2 } else { 1 };
                count -= 1;
            }
            match end.min(sample.len()) {
                0 => break,
                end => self.take(end, &mut Vec::new()),
            };
        }
        Ok(())
    }

    /// Moves the first `length` pending bytes to `taken`, in exchange for its memory.
    pub fn take(&mut self, length: usize, taken: &mut Vec<u8>) {
        std::mem::swap(&mut self.pending, taken);
        self.pending.clear();
        self.pending.extend_from_slice(&taken[length..]);
        taken.truncate(length);
        self.line += count_lines(taken);
    }

    /// The line that holds the pending byte at `offset`.
    pub fn place(&self, offset: usize) -> Place {
        Place::line(&self.path, self.line + count_lines(&self.pending[..offset]))
    }

    pub fn error(&self, offset: usize, reason: impl ToString) -> Error {
        self.place(offset).error(reason)
    }
}

fn table_remedy(bytes: &[u8]) -> &str {
    match bytes {
        [b'P', b'A', b'R', b'1', ..] => "it is Parquet, so pass --format parquet",
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            "it is a NumPy array, so save it uncompressed, under a name that ends in .npy"
        }
        [b'P', b'K', 3, 4, ..] => {
            "export a workbook as CSV, unpack a ZIP archive, or for SciPy's matrices pass --format npz"
        }
        _ => {
            "save it as CSV or Parquet, compressed with gzip, bzip2 or xz if at all; \
             for UTF-16 with no byte-order mark, pass --encoding utf-16le"
        }
    }
}

/// A space, which is trimmed from the field before, keeps the length.
pub(crate) fn double_colons_to_tabs(bytes: &mut [u8]) {
    for at in 1..bytes.len() {
        if bytes[at - 1..=at] == *b"::" {
            bytes[at - 1..=at].copy_from_slice(b" \t");
        }
    }
}

pub(crate) fn cannot_read(path: &Path, error: io::Error) -> Error {
    Place::file(path).error(format!("cannot read: {error}"))
}

pub(crate) fn open_at(path: &Path, offset: u64) -> io::Result<File> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(file)
}

/// The encoding that a file's byte-order mark stands for, and the length of the mark.
pub(crate) fn byte_order_mark(path: &Path) -> io::Result<Option<(&'static Encoding, usize)>> {
    Ok(Encoding::for_bom(&top(&mut File::open(path)?)?))
}

/// Whether the rows of a regular file can be told apart by its bytes, from any point on.
pub(crate) fn can_cut(path: &Path, encoding: Option<&'static Encoding>) -> bool {
    let is_plain =
        |encoding: &'static Encoding| encoding == encoding_rs::UTF_8 || encoding.is_single_byte();
    let starts_plainly = |top: Vec<u8>| {
        !is_compressed(&top) && Encoding::for_bom(&top).is_none_or(|mark| is_plain(mark.0))
    };
    encoding.is_none_or(is_plain)
        && File::open(path).and_then(|mut file| top(&mut file)).is_ok_and(starts_plainly)
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The length of the first line, without its end.
pub(crate) fn line_length(bytes: &[u8]) -> usize {
    memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len())
}

/// The length of the lines that are known to be whole: a final CR may yet be followed by LF.
pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memrchr2(b'\n', b'\r', bytes).map_or(0, |last| last + 1)
}

/// Counts line ends, each of which is LF, CRLF or CR.
pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// A name or a label as a string, without the spaces around it.
pub(crate) fn to_name(bytes: &[u8]) -> std::result::Result<&str, String> {
    str::from_utf8(bytes).map(str::trim).map_err(|_| {
        let text = quote(bytes);
        format!("{text} is not UTF-8; name the file's encoding, as in --encoding windows-1252")
    })
}
