//! Output files.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use fenchel_io::{Column, Output, write_csv};

use crate::assert_error;

const NO_INPUTS: &[&Path] = &[];

fn replace(path: &Path, contents: &str) {
    let output = Output::new(path, NO_INPUTS).unwrap();
    output.stage(|out| out.write_all(contents.as_bytes())).unwrap().commit().unwrap();
}

#[test]
fn a_file_changes_only_on_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    replace(&path, "old");
    let output = Output::new(&path, NO_INPUTS).unwrap();
    let failing =
        output.stage(|out| out.write_all(b"half").and(Err(io::Error::other("disk full"))));
    assert_error(failing, &["cannot write: disk full"]);
    drop(output.stage(|out| out.write_all(b"abandoned")).unwrap());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    replace(&path, "new");
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bad_paths_are_refused_up_front() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for path in [at("absent/out"), at("absent/"), at("")] {
        assert_error(Output::new(&path, NO_INPUTS), &["cannot write"]);
    }
    fs::write(at("input"), "data").unwrap();
    fs::hard_link(at("input"), at("alias")).unwrap();
    for path in [at("./input"), at("alias")] {
        assert_error(Output::new(&path, &[at("input")]), &["is an input"]);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link, plain] = ["file", "link", "plain"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    replace(&file, "old");
    fs::write(&plain, "").unwrap();
    assert_eq!(mode(&file), mode(&plain));

    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    replace(&link, "new");
    assert!(link.is_symlink());
    assert_eq!((fs::read_to_string(&file).unwrap().as_str(), mode(&file)), ("new", 0o640));
}

#[test]
fn text_in_a_csv_file_stays_text() {
    let columns = [
        ("@name".to_owned(), Column::Text(vec!["=1+1", "-1", "a,\x1b"])),
        ("p".to_owned(), Column::Numbers(vec![0.1, -1e-300, 2.0])),
    ];
    let mut bytes = Vec::new();
    write_csv(&columns, &mut bytes).unwrap();
    assert_eq!(
        String::from_utf8(bytes).unwrap(),
        "'@name,p\n'=1+1,0.1\n-1,-1e-300\n\"a,\\u{1b}\",2.0\n"
    );
}
