//! JSON files that say what they hold, and in which version of its format.

use std::io::{self, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Place, Result};
use crate::output::Output;
use crate::text::Text;

const LARGEST_FILE: usize = 2 << 30;

/// The contents of such a file.
pub trait Versioned: Serialize + DeserializeOwned {
    /// The name that the file gives its kind.
    const FORMAT: &'static str;
    /// The version that is written, and the newest that is read.
    const VERSION: u32;

    /// Rewrites the fields of an older `version` as the present one has them.
    fn upgrade(_fields: &mut Map<String, Value>, _version: u32) {}

    /// Finds what is inconsistent in contents that have the right shape.
    fn check(&self) -> std::result::Result<(), String>;
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    format: String,
    format_version: u32,
}

/// Writes `contents`, unless they could not be read back.
pub fn write<T: Versioned>(contents: &T, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Stamped<'a, T> {
        #[serde(flatten)]
        stamp: Stamp,
        #[serde(flatten)]
        contents: &'a T,
    }
    // What could not be read back must not replace a good file.
    contents.check().map_err(io::Error::other)?;
    let stamp = Stamp { format: T::FORMAT.into(), format_version: T::VERSION };
    let bytes = serde_json::to_vec_pretty(&Stamped { stamp, contents })?;
    if bytes.len() + 1 >= LARGEST_FILE {
        return Err(io::Error::other(too_large()));
    }
    out.write_all(&bytes)?;
    writeln!(out)
}

/// Writes a file, which replaces any old one in a single step.
pub fn save<T: Versioned>(contents: &T, path: &Path) -> Result<()> {
    Output::new(path, &[] as &[&Path])?.stage(|out| write(contents, out))?.commit()
}

/// Reads a file of this kind, in any version up to the present one.
pub fn read<T: Versioned>(path: &Path) -> Result<T> {
    parse(&load(path)?, path)
}

/// The bytes of a file; of one that is no JSON object, only the first.
pub fn load(path: &Path) -> Result<Vec<u8>> {
    let mut text = Text::open(path, None)?;
    while !text.ended && text.pending.trim_ascii_start().starts_with(b"{") {
        if text.pending.len() >= LARGEST_FILE {
            return Err(Place::file(path).error(too_large()));
        }
        text.read_more()?;
    }
    Ok(text.pending)
}

/// Whether these bytes say that they hold a `T`.
pub fn holds<T: Versioned>(bytes: &[u8]) -> bool {
    serde_json::from_slice(bytes).is_ok_and(|stamp: Stamp| stamp.format == T::FORMAT)
}

/// [`read`], from the bytes of the file at `path`.
pub fn parse<T: Versioned>(bytes: &[u8], path: &Path) -> Result<T> {
    let fail = |reason: String| Place::file(path).error(reason);
    let foreign = || fail(format!("this is not a {} file", T::FORMAT));
    let damaged = |reason: String| fail(format!("the {} file is damaged: {reason}", T::FORMAT));

    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(foreign());
    }
    let stamp: Stamp = serde_json::from_slice(bytes)
        .map_err(|e| if e.is_data() { foreign() } else { damaged(e.to_string()) })?;
    if stamp.format != T::FORMAT {
        return Err(foreign());
    }
    if stamp.format_version > T::VERSION {
        return Err(fail(format!(
            "the file has format version {}, and this Fenchel reads up to {}; upgrade Fenchel",
            stamp.format_version,
            T::VERSION
        )));
    }
    let contents = match stamp.format_version {
        version if version == T::VERSION => serde_json::from_slice(bytes),
        older => serde_json::from_slice(bytes).and_then(|mut fields| {
            T::upgrade(&mut fields, older);
            serde_json::from_value(fields.into())
        }),
    };
    let contents: T = contents.map_err(|e| damaged(e.to_string()))?;
    contents.check().map_err(damaged)?;
    Ok(contents)
}

fn too_large() -> String {
    format!("the file is past the limit of {} GiB", LARGEST_FILE >> 30)
}
