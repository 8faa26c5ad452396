//! The options that say which files to read, and how.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use fenchel::{Communicator, threads};
use fenchel_io::{Data, DecimalMark, Dialect, Encoding, Format, Missing, Request, is_npy};

use crate::console;
use crate::failure::Result;

pub const FORMATS: [(&str, Format); 6] = [
    ("table", Format::Table),
    ("parquet", Format::Parquet),
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("mtx", Format::MatrixMarket),
    ("libsvm", Format::Libsvm),
];

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Input {
    /// CSV, Parquet or LIBSVM files, perhaps .gz, .bz2 or .xz, or one .npy, .npz or .mtx matrix; - is standard input
    #[arg(required = true, value_name = "FILE", help_heading = None)]
    pub files: Vec<PathBuf>,
    /// Leave a column out, by name or position; may be repeated
    #[arg(long, value_name = "COLUMN")]
    pub ignore: Vec<String>,
    /// For a table's missing values: stop, leave the row out, or fill in the column's mean [default: error, or the model's means]
    #[arg(long, value_name = "RULE")]
    #[arg(value_parser = choice([("error", Missing::Error), ("drop", Missing::Drop), ("mean", Missing::Mean)]))]
    pub missing: Option<Missing>,
    #[command(flatten)]
    pub dialect: DialectOptions,
    /// The index of a LIBSVM file's first feature [default: detected, or the model's]
    #[arg(long, value_name = "BASE", value_parser = choice([("0", 0_u8), ("1", 1)]))]
    index_base: Option<u8>,
    /// The number of threads, which changes the result only of lock-free methods [default: all cores, or a rank's share of them]
    #[arg(long, value_name = "N", help_heading = None)]
    threads: Option<NonZeroUsize>,
}

// How files are written, for every command that reads a table.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct DialectOptions {
    /// The kind of file [default: from its name or its contents]
    #[arg(long, value_parser = choice(FORMATS))]
    format: Option<Format>,
    /// The character between fields, or tab or space [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark; the other mark may then separate thousands [default: detected]
    #[arg(long, value_name = "MARK")]
    #[arg(value_parser = choice([("point", DecimalMark::Point), ("comma", DecimalMark::Comma)]))]
    decimal: Option<DecimalMark>,
    /// The first row holds the columns' names [default: detected]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data, and the columns are called 1, 2, 3...
    #[arg(long)]
    no_header: bool,
    /// Pass over this many lines at the top of each file
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_lines: usize,
    /// The encoding of a file with no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl DialectOptions {
    pub fn dialect(&self) -> Dialect {
        Dialect {
            format: self.format,
            encoding: self.encoding,
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: (self.header || self.no_header).then_some(self.header),
            skip_lines: self.skip_lines,
            index_base: None,
        }
    }
}

impl Input {
    pub fn threads(&self) -> Option<usize> {
        self.threads.map(NonZeroUsize::get)
    }

    /// Every file that is read: these, and those of `columns` that are files.
    pub fn paths<'a>(&'a self, columns: impl IntoIterator<Item = &'a String>) -> Vec<&'a Path> {
        let beside = columns.into_iter().map(Path::new).filter(|name| is_npy(name));
        self.files.iter().map(PathBuf::as_path).chain(beside).collect()
    }

    /// What these options ask for, which a command adds to.
    pub fn request(&self) -> Request {
        let dialect = Dialect { index_base: self.index_base, ..self.dialect.dialect() };
        Request {
            dialect,
            ignore: self.ignore.clone(),
            missing: self.missing.clone().unwrap_or_default(),
            ..Request::default()
        }
    }

    /// Runs a job of unknown size on the threads that the user allows, or else on this rank's cores.
    pub fn in_parallel<R: Send>(
        &self,
        comm: &dyn Communicator,
        job: impl FnOnce() -> R + Send,
    ) -> R {
        on_pool(self.threads().or(comm.cores()), job)
    }

    /// Reads this rank's share of the files, and shows what was assumed about them.
    pub fn read(&self, request: &Request, comm: &dyn Communicator) -> Result<Data> {
        let progress = console::progress("reading", None);
        let data = fenchel_io::read_share(&self.files, request, comm)?;
        drop(progress);
        data.notes.iter().for_each(|note| console::say("note", note));
        Ok(data)
    }
}

/// Runs `job` on a pool even of one thread, since outside of any the readers would use all cores.
pub fn on_pool<R: Send>(threads: Option<usize>, job: impl FnOnce() -> R + Send) -> R {
    threads::supervise(threads, job, || {})
}

/// Parses one of a few words, which the help lists.
pub fn choice<T: Clone + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.each_ref().map(|(word, _)| *word))
        .map(move |word| choices[choices.iter().position(|c| c.0 == word).unwrap_or(0)].1.clone())
}

fn delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        b"space" | b" " => Ok(b' '),
        b"::" => Ok(b':'),
        &[byte] if byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => Ok(byte),
        _ => Err("expected tab, space, or one mark of punctuation that numbers do not use"),
    }
}

pub fn encoding(label: &str) -> std::result::Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}
