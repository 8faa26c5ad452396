//! Fits at a given strength, against closed forms and scikit-learn.

use std::fs::File;

use fenchel::linear::Method;
use serde_json::{Value, json};

use crate::{Folder, assert_close, number, parameters};

#[test]
fn the_report_has_the_solution_and_its_certificate() {
    let report = Folder::new().fit("square.csv --target y --alpha 0.5");
    assert_close(&parameters(&report), &[0.0, 2.5, 0.5]);
    assert_close(&[number(&report["objective"])], &[1.75]);
    assert!((0.0..=1.75e-12).contains(&number(&report["gap"])));
    assert_eq!((&report["status"], &report["alpha"]), (&json!("converged"), &json!(0.5)));
    assert!(report["iterations"].is_u64());
}

#[test]
fn each_option_reaches_the_problem() {
    let folder = Folder::new();
    folder.write("scaled.csv", "a,b,y\n2,1,14\n2,-1,12\n-2,1,8\n-2,-1,6\n");
    folder.write("signs.csv", "a,b,y\n1,1,-2\n1,-1,-4\n-1,1,4\n-1,-1,2\n");
    let cases = [
        ("scaled.csv", [10.0, 1.25, 0.5]),
        ("scaled.csv --no-standardize", [10.0, 1.375, 0.5]),
        ("scaled.csv --no-standardize --no-intercept", [0.0, 1.375, 0.5]),
        ("signs.csv --positive", [0.0, 0.0, 0.5]),
        ("square.csv --model ridge", [0.0, 2.0, 1.0 / 1.5]),
        ("square.csv --model elastic-net", [0.0, 2.75 / 1.25, 0.75 / 1.25]),
        ("square.csv --model elastic-net --l1-ratio 0.2", [0.0, 2.9 / 1.4, 0.9 / 1.4]),
    ];
    for (arguments, expected) in cases {
        assert_close(
            &parameters(&folder.fit(&format!("{arguments} --target y --alpha 0.5"))),
            &expected,
        );
    }
    let pooled =
        folder.fit("square.csv scaled.csv --target y --alpha 0.5 --ignore b --no-standardize");
    assert_close(&parameters(&pooled), &[5.0, 4.0 / 2.5]);
}

#[test]
fn every_linear_method_can_be_asked_for() {
    let folder = Folder::new();
    for method in Method::LINEAR_NAMES.iter().filter(|&&method| method != "auto") {
        let line = "fit square.csv --target y --model ridge --alpha 0.5 --tol 1e-3 --json --method";
        let report: Value = serde_json::from_str(&folder.run(&format!("{line} {method}"))).unwrap();
        assert_eq!(report["method"], *method);
        assert!((number(&report["objective"]) * 3.0 / 5.0 - 1.0).abs() < 2e-3, "{method}");
    }
}

#[test]
fn the_diabetes_fit_is_scikit_learns_in_the_datas_units() {
    let report = Folder::new().fit("diabetes.csv --target progression --alpha 1");
    // Lasso(alpha=1, tol=1e-14) on the columns divided by their standard deviations.
    let expected = [
        -235.544553,
        0.0,
        -18.676171,
        5.6267446,
        1.0197861,
        -0.13997984,
        0.0,
        -0.82222261,
        0.0,
        46.801393,
        0.22309532,
    ];
    assert_close(&parameters(&report), &expected);
}

#[test]
fn logistic_regression_takes_text_labels_and_counts() {
    let folder = Folder::new();
    folder.write("counts.csv", "x,vote,n\n1,yes,3000\n1,no,1000\n-1,no,3000\n-1,yes,1000\n");
    for file in ["votes.csv", "counts.csv --weights n"] {
        let report = folder.fit(&format!("{file} --target vote --model logistic --alpha 0.05"));
        assert_close(&parameters(&report), &[0.0, (0.7_f64 / 0.3).ln()]);
        assert_eq!(report["classes"], json!(["no", "yes"]));
    }
}

#[test]
fn libsvm_features_keep_their_indices_however_large() {
    let folder = Folder::new();
    let rows =
        "4 7:1 2000000000:1\n2 2000000000:-1 7:1\n-2 7:-1 2000000000:1\n-4 7:-1 2000000000:-1\n";
    folder.write("far.svm", rows);
    let report = folder.fit("far.svm --alpha 0.5 -o model.json");
    assert_close(
        &["7", "2000000000"].map(|name| number(&report["coefficients"][name])),
        &[2.5, 0.5],
    );
    assert!(folder.read("model.json").len() < 1000);
    assert_close(
        &crate::column(&folder.run("predict model.json far.svm"), 0),
        &[3.0, 2.0, -2.0, -3.0],
    );
}

#[test]
fn the_reading_options_reach_the_reader() {
    let folder = Folder::new();
    let table = b"\xe9\n1:1:4.000\n1:-1:2.000\n-1:1:-2.000\n-1:-1:-4.000\n";
    folder.write("odd.svm", table);
    let options =
        "--format table --skip-lines 1 --no-header --delimiter : --encoding latin1 --target 3";
    let fit = |more: &str| parameters(&folder.fit(&format!("odd.svm {options} {more}")));
    assert_close(&fit("--decimal point --alpha 0.5"), &[0.0, 2.5, 0.5]);
    assert_close(&fit("--decimal comma --alpha 500"), &[0.0, 2500.0, 500.0]);
}

#[test]
fn the_table_is_aligned_and_escapes_names() {
    let folder = Folder::new();
    folder.write("names.csv", "年齢,b\x1b[0m,y\n1,1,31\n1,-1,29\n-1,1,-29\n-1,-1,-31\n");
    let input = File::open(folder.0.path().join("names.csv")).unwrap();
    let output = folder.command("fit - --target y --alpha 0.5").stdin(input).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    for part in
        ["4 rows, 2 features", "\n年齢         29.5\nb\\u{1b}[0m    0.5\n", "\ngap ", "converged"]
    {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
    assert!(output.stderr.is_empty(), "progress is for terminals only");
}
