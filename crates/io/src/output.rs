//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Place, Result};

/// A path that has been found fit to write to.
#[derive(Debug)]
pub struct Output {
    /// As the user gave it.
    path: PathBuf,
    /// With links followed, so that a link stays one. A device or a pipe has none: it is written
    /// in place, never replaced.
    resolved: Option<PathBuf>,
}

/// A complete file that has yet to take its place. Dropping it leaves the old file as it was.
#[derive(Debug)]
pub struct Staged<'a> {
    output: &'a Output,
    file: Option<NamedTempFile>,
}

impl Output {
    /// Checks that `path` can be written and is none of `inputs`, changing nothing.
    pub fn new(path: &Path, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        let resolved = resolve(path).map_err(|e| cannot_write(path, e))?;
        if let Some(resolved) = &resolved {
            // Comparing opens both files, which would disturb a pipe.
            let is_same = |input: &Path| {
                input.is_file() && same_file::is_same_file(input, resolved).unwrap_or(false)
            };
            if inputs.iter().any(|input| is_same(input.as_ref())) {
                let reason = format!("{} is an input, and will not be overwritten", path.display());
                return Err(Error::Usage(reason));
            }
            temporary_beside(resolved).map_err(|e| cannot_write(path, e))?;
        }
        Ok(Self { path: path.to_owned(), resolved })
    }

    /// Whether both would replace the same file.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.resolved.is_some() && self.resolved == other.resolved
    }

    /// Writes the contents to disk under a temporary name.
    pub fn stage(
        &self,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Staged<'_>> {
        let fill = |file: &File| {
            let mut buffered = BufWriter::new(file);
            write(&mut buffered)?;
            buffered.flush()
        };
        let file = match &self.resolved {
            Some(resolved) => temporary_beside(resolved).and_then(|file| {
                fill(file.as_file())?;
                file.as_file().sync_all()?;
                Ok(Some(file))
            }),
            None => OpenOptions::new()
                .write(true)
                .open(&self.path)
                .and_then(|file| fill(&file))
                .map(|()| None),
        };
        Ok(Staged { output: self, file: file.map_err(|e| cannot_write(&self.path, e))? })
    }
}

impl Staged<'_> {
    /// Puts the file in its place, in one step.
    pub fn commit(self) -> Result<()> {
        if let (Some(file), Some(resolved)) = (self.file, &self.output.resolved) {
            file.persist(resolved).map_err(|e| cannot_write(&self.output.path, e.error))?;
        }
        Ok(())
    }
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Place::file(path).error(format!("cannot write: {error}"))
}

fn resolve(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => Ok(None),
        Ok(existing) if existing.permissions().readonly() => {
            Err(io::Error::other("it is read-only"))
        }
        Ok(_) => path.canonicalize().map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            match (path.parent(), path.file_name()) {
                (Some(folder), Some(name)) if !names_folder => {
                    Ok(Some(folder.canonicalize()?.join(name)))
                }
                _ => Err(error),
            }
        }
        Err(error) => Err(error),
    }
}

/// An empty file in the folder of `path`, with its permissions or else those of any new file.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let file = tempfile::Builder::new()
        .prefix(".fenchel")
        .make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok(file)
}
