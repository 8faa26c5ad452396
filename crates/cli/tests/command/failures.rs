//! Exit statuses, messages, and what a failure leaves behind.

use serde_json::Value;

use crate::{Folder, SQUARE};

#[test]
fn a_failure_has_its_status_and_cause_and_changes_no_file() {
    let folder = Folder::new();
    folder.write("typo.csv", "a,y\n1,2\n1O,3\n4,5\n");
    folder.write("three.csv", "a,y\n1,no\n2,yes\n3,Yes\n4,no\n5,yes\n");
    folder.write("rows.svm", "1 1:1\n2 1:3\n");
    folder.write("model.json", "precious");
    let cases = [
        (1, "absent.csv --target y", "absent.csv"),
        (1, "typo.csv --target y", "typo.csv, line 3, column 1 (\"a\"): \"1O\""),
        (1, "square.csv --target z", "no column \"z\""),
        (1, "three.csv --target y --model logistic", "line 4, column 2"),
        (1, "square.csv --target y --folds 5", "4 rows cannot make 5 folds"),
        (1, "typo.csv --target y --plot absent/plot.svg", "absent/plot.svg: cannot write"),
        (2, "square.csv", "--target"),
        (2, "rows.svm --target y", "LIBSVM"),
        (2, "square.csv --target y --alpha -1", "at least 0"),
        (2, "square.csv --target y --tol nan", "finite"),
        (2, "square.csv --target y --l1-ratio 0.5", "--model elastic-net"),
        (2, "square.csv --target y --alpha 1 --one-se", "--one-se"),
        (2, "square.csv --target y --method simplex", "newton"),
        (2, "square.csv --target y --plot plot.png", ".svg"),
        (2, "square.csv --target y --predictions ./square.csv", "is an input"),
        (2, "square.csv --target y --predictions model.json", "different files"),
        (2, "square.csv --target y --checkpoint ./square.csv", "is an input"),
        (2, "square.csv --target y --checkpoint ./model.json", "different files"),
        (1, "square.csv --target y --checkpoint votes.csv", "votes.csv"),
    ];
    let files = || std::fs::read_dir(&folder.0).unwrap().count();
    let before = files();
    for (status, arguments, cause) in cases {
        let (stdout, stderr) = folder.ends(status, &format!("fit {arguments} -o model.json"));
        assert!(stdout.is_empty() && stderr.contains(cause), "{arguments}: {stderr}");
    }
    folder.ends(2, "predict model.json square.csv -o model.json");
    assert_eq!(
        (folder.read("model.json").as_str(), folder.read("square.csv").as_str()),
        ("precious", SQUARE)
    );
    assert_eq!(files(), before);
}

#[test]
fn a_fit_that_is_cut_short_says_so_everywhere() {
    let folder = Folder::new();
    let fit = "fit diabetes.csv --target progression --json -o model.json";
    for (limit, status) in [("--max-iter 0", "max_iter"), ("--time-limit 0", "time_limit")] {
        let (stdout, stderr) = folder.ends(3, &format!("{fit} --alpha 1 {limit}"));
        assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap()["status"], status);
        assert!(stderr.contains("did not converge"));
        assert!(folder.ends(0, "predict model.json diabetes.csv").1.contains(status));
    }
    let (stdout, stderr) = folder.ends(3, &format!("{fit} --max-iter 0"));
    let report: Value = serde_json::from_str(&stdout).unwrap();
    let count = report["cross_validation"]["unconverged_fits"].as_u64().unwrap();
    assert!(count > 400 && stderr.contains(&format!("{count} of the 500 fits")), "{stderr}");
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let folder = Folder::new();
    let fit = "fit diabetes.csv --target progression --alpha 1 -o model.json";
    for line in [fit, "predict model.json diabetes.csv diabetes.csv", "--help"] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn the_library_returns_its_status_to_the_caller() {
    let run = |args: [&str; 2]| fenchel_cli::run(args.map(Into::into));
    assert_eq!((run(["fenchel", "--version"]), run(["fenchel", "--unknown"])), (0, 2));
}

#[test]
fn a_damaged_parquet_file_gets_one_line() {
    let folder = Folder::new();
    let mut bytes = include_bytes!("../../../io/tests/files/parquet/groups.parquet").to_vec();
    bytes[531] ^= 16; // the parquet crate panics at this
    folder.write("t.parquet", bytes);
    let (_, message) = folder.ends(1, "fit t.parquet --target y --missing mean");
    assert_eq!(message, "error: t.parquet: cannot read this Parquet file: it is damaged\n");
}

#[test]
fn standard_input_may_be_compressed() {
    let folder = Folder::new();
    // "x,y\n1,2\n3,6\n", as gzip writes it.
    folder.write("packed", b"\x1f\x8b\x08\0\0\0\0\0\x02\x03\xab\xd0\xa9\xe42\xd41\xe22\xd61\xe3\x02\0\x15\x26\x1f\xb2\x0c\0\0\0");
    let input = std::fs::File::open(folder.0.path().join("packed")).unwrap();
    let output = folder.command("fit - --target y --alpha 0").stdin(input).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("2 rows, 1 feature"), "{output:?}");
}
