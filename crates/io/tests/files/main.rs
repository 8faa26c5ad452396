//! Files as users have them, read and written through the public interface.

mod arrays;
mod categories;
mod damaged;
mod images;
mod large;
mod libsvm;
mod matrices;
mod missing;
mod model;
mod output;
mod parquet;
mod programs;
mod ratings;
mod shares;
mod table_errors;
mod tables;

use fenchel_io::{Data, Features, Request, Result, TargetKind};

/// Writes the files to a fresh folder and reads them as one data set.
fn read_all(files: &[(&str, &[u8])], request: &Request) -> Result<Data> {
    let folder = tempfile::tempdir().unwrap();
    let write = |(name, contents): &(&str, &[u8])| {
        let path = folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    };
    fenchel_io::read(&files.iter().map(write).collect::<Vec<_>>(), request)
}

fn read(name: &str, contents: impl AsRef<[u8]>, request: &Request) -> Result<Data> {
    read_all(&[(name, contents.as_ref())], request)
}

fn asking(target_kind: TargetKind, target: Option<&str>) -> Request {
    Request {
        target_kind,
        targets: target.into_iter().map(str::to_owned).collect(),
        ..Request::default()
    }
}

fn regression(target: &str) -> Request {
    asking(TargetKind::Numbers, Some(target))
}

fn dense(data: &Data) -> (&[String], &[f64]) {
    match &data.features {
        Features::Dense { names, values } => (names, values),
        other => panic!("not a table: {other:?}"),
    }
}

fn sparse(data: Data) -> (fenchel_io::Sparse, u8) {
    match data.features {
        Features::Sparse { matrix, index_base } => (matrix, index_base),
        other => panic!("not sparse: {other:?}"),
    }
}

fn class_names(data: &Data) -> Vec<&str> {
    data.classes.iter().map(|class| class.name.as_str()).collect()
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.expect_err(&format!("no error with {parts:?}")).to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
