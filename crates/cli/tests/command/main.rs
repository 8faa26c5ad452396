//! The `fenchel` binary, run as a user runs it.

mod arrays;
mod categories;
mod classes;
mod complete;
mod failures;
mod fit;
mod help;
mod models;
mod plot;
mod predict;
mod qp;
mod restore;
mod validation;

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// y = 3a + b on orthogonal columns, so that the lasso is a soft threshold.
const SQUARE: &str = "a,b,y\n1,1,4\n1,-1,2\n-1,1,-2\n-1,-1,-4\n";
/// Its l1-logistic coefficient is logit(0.75 − alpha).
const VOTES: &str = "x,vote\n1,yes\n1,yes\n1,yes\n1,no\n-1,no\n-1,no\n-1,no\n-1,yes\n";
const DIABETES: &str = include_str!("../../../../data/diabetes.csv");

/// A scratch folder that commands run in. It starts with the three tables above.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("square.csv", SQUARE);
        folder.write("votes.csv", VOTES);
        folder.write("diabetes.csv", DIABETES);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fenchel"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The standard output and error of a command that must end with `status`.
    #[track_caller]
    fn ends(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: ended, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(ended.code(), Some(status), "{line}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.ends(0, line).0
    }

    /// The JSON report of a fit that must converge.
    #[track_caller]
    fn fit(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("fit {arguments} --tol 1e-12 --json"))).unwrap()
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn numbers(values: &Value) -> Vec<f64> {
    values.as_array().unwrap().iter().map(number).collect()
}

/// The intercept, then the coefficients.
fn parameters(report: &Value) -> Vec<f64> {
    let coefficients = report["coefficients"].as_object().unwrap().values();
    [&report["intercept"]].into_iter().chain(coefficients).map(number).collect()
}

/// One column of CSV text with a header.
fn column(text: &str, index: usize) -> Vec<f64> {
    text.lines().skip(1).map(|line| line.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let close = |(a, e): (&f64, &f64)| (a - e).abs() <= 1e-5 * e.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(close),
        "{actual:?} is not {expected:?}"
    );
}
