//! The files of `scipy.sparse.save_npz`: a ZIP archive with a `.npy` file for each of a matrix's arrays.

use std::io::Read;
use std::path::Path;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipSliceArchive};

use super::{Triplets, check_shape};
use crate::error::{Place, Result, quote};
use crate::image::fault::{self, Fault};
use crate::mapping::Contents;
use crate::npy::Header;

/// The bytes that are converted at a time. They hold any header that NumPy writes for a vector.
const PIECE: u64 = 1 << 17;
const TOO_LARGE: &str = "it does not fit in memory";

pub(super) fn read(path: &Path, allows_nan: bool) -> Result<Triplets> {
    let contents = Contents::open(path)?;
    let read = || Archive(ZipArchive::from_slice(contents.as_ref())?).matrix();
    let matrix = read()
        .map_err(|fault| Place::file(path).error(format!("cannot read this .npz file: {fault}")))?;
    let is_refused = |value: &f64| value.is_infinite() || (value.is_nan() && !allows_nan);
    match matrix.values.iter().position(is_refused) {
        None => Ok(matrix),
        Some(at) => Err(Place::row(path, matrix.rows[at] as usize)
            .column(matrix.columns[at] as usize, None)
            .error(format!("{} is not a finite number", matrix.values[at]))),
    }
}

struct Archive<'a>(ZipSliceArchive<&'a [u8]>);

impl Archive<'_> {
    fn matrix(&self) -> fault::Result<Triplets> {
        let layout = self.layout()?;
        let whole = |size: f64| Some(size as usize).filter(|&whole| whole as f64 == size);
        let shape = match self.vector("shape", 32, whole)?[..] {
            [rows, columns] => (rows, columns),
            ref axes => {
                return Err(format!("it has {} axes, and a matrix has 2", axes.len()).into());
            }
        };
        check_shape(shape)?;
        let indices = |name, side: usize| {
            self.vector(name, usize::MAX, |index| {
                whole(index).filter(|&index| index < side).map(|index| index as u32)
            })
        };
        let starts = |side: usize| self.vector("indptr", side + 1, whole);
        let positions = || -> fault::Result<_> {
            Ok(match layout.as_str() {
                "coo" => (indices("row", shape.0)?, indices("col", shape.1)?),
                "csr" => {
                    let columns = indices("indices", shape.1)?;
                    (spell_out(&starts(shape.0)?, shape.0, columns.len())?, columns)
                }
                _ => {
                    let rows = indices("indices", shape.0)?;
                    let columns = spell_out(&starts(shape.1)?, shape.1, rows.len())?;
                    (rows, columns)
                }
            })
        };
        let (positions, values) = rayon::join(positions, || self.vector("data", usize::MAX, Some));
        let ((rows, columns), values) = (positions?, values?);
        if rows.len() != values.len() || columns.len() != values.len() {
            return Err("its indices and its values differ in number".into());
        }
        Ok(Triplets { shape, rows, columns, values })
    }

    /// The name that is stored as the array `format`, in bytes or in UTF-32.
    fn layout(&self) -> fault::Result<String> {
        let mut file = Vec::new();
        self.open("format")?.take(PIECE).read_to_end(&mut file)?;
        let name = file.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let name: String =
            name.iter().filter(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect();
        match name.as_str() {
            "csr" | "csc" | "coo" => Ok(name),
            _ => Err(format!(
                "its format is {}; convert it with .tocsr() before saving",
                quote(name)
            )
            .into()),
        }
    }

    /// The entries of a vector, at `most` so many, which `convert` must all take.
    fn vector<T>(
        &self,
        name: &str,
        most: usize,
        convert: impl Fn(f64) -> Option<T>,
    ) -> fault::Result<Vec<T>> {
        let (mut stream, mut piece) = (self.open(name)?, Vec::new());
        stream.by_ref().take(PIECE).read_to_end(&mut piece)?;
        let header = Header::parse(&piece)?;
        let length = match header.shape[..] {
            [length] if length <= most => length,
            _ => return Err(format!("its array {name:?} has the wrong shape").into()),
        };
        piece.drain(..header.start);
        let mut entries = Vec::new();
        entries.try_reserve_exact(length).map_err(|_| TOO_LARGE)?;
        loop {
            let whole = piece.len() - piece.len() % header.depth.bytes();
            let numbers: Vec<f64> = header.depth.convert(&piece[..whole], header.is_big_endian)?;
            if entries.len() + numbers.len() > length {
                return Err(format!("its array {name:?} is longer than its header says").into());
            }
            for number in numbers {
                let out_of_range =
                    || format!("its array {name:?} holds {number}, which is out of range");
                entries.push(convert(number).ok_or_else(out_of_range)?);
            }
            piece.drain(..whole);
            if stream.by_ref().take(PIECE).read_to_end(&mut piece)? == 0 {
                return if entries.len() == length { Ok(entries) } else { Err(Fault::Truncated) };
            }
        }
    }

    fn open(&self, name: &str) -> fault::Result<Box<dyn Read + '_>> {
        let (mut entries, file) = (self.0.entries(), format!("{name}.npy"));
        while let Some(entry) = entries.next_entry()? {
            if entry.file_path().as_ref() != file.as_bytes() {
                continue;
            }
            let member = self.0.get_entry(entry.wayfinder())?;
            return match entry.compression_method() {
                CompressionMethod::STORE => Ok(Box::new(member.verifying_reader(member.data()))),
                CompressionMethod::DEFLATE => {
                    Ok(Box::new(member.verifying_reader(DeflateDecoder::new(member.data()))))
                }
                _ => Err("it is compressed in a way that NumPy does not use".into()),
            };
        }
        Err(format!(
            "it has no array {name:?}, so scipy.sparse.save_npz did not write it; \
             save a dense array with numpy.save"
        )
        .into())
    }
}

/// The row or the column of each of so many `entries`, from where each of those `lines` starts.
fn spell_out(starts: &[usize], lines: usize, entries: usize) -> fault::Result<Vec<u32>> {
    if starts.len() != lines + 1
        || starts[0] != 0
        || starts[lines] != entries
        || !starts.is_sorted()
    {
        return Err("its array \"indptr\" does not go with its shape and its indices".into());
    }
    let mut indices = Vec::new();
    indices.try_reserve_exact(entries).map_err(|_| TOO_LARGE)?;
    starts[1..].iter().zip(0..).for_each(|(&end, line)| indices.resize(end, line));
    Ok(indices)
}

impl From<rawzip::Error> for Fault {
    fn from(error: rawzip::Error) -> Self {
        format!("it is not a whole ZIP archive ({error})").into()
    }
}
