//! Each `--model`, against closed forms.

use serde_json::{Value, json};

use crate::{Folder, assert_close, column, number, numbers, parameters};

const TASKS: &str = "a,b,y,z\n1,1,4,14\n1,-1,2,14\n-1,1,-2,6\n-1,-1,-4,6\n";
/// The rate is 2 where x is 0, and 6 where it is 1. The offsets are ln 1 and ln 2.
const CLAIMS: &str =
    "x,claims,years\n0,1,0\n0,5,0.6931471805599453\n1,7,0\n1,11,0.6931471805599453\n";

#[test]
fn on_orthogonal_columns_each_penalty_is_its_prox() {
    let folder = Folder::new();
    let shrunk = |a: f64, b: f64, by: f64| [a, b].map(|w| w * (1.0 - by / a.hypot(b)));
    let cases = [
        ("group-lasso --groups 2", shrunk(3.0, 1.0, 0.5)),
        ("group-lasso --groups B,a", shrunk(3.0, 1.0, 0.5)),
        ("group-lasso --groups a:b --l1-ratio 0.5", shrunk(2.75, 0.75, 0.25)),
        ("group-lasso --groups b", [2.5, 0.5]),
        ("mcp", [3.0, 0.75]),
        ("mcp --gamma 11", [2.75, 0.55]),
        ("scad", [3.0, 0.5]),
        ("sorted-l1 --rank-weights 2,1", [2.0, 0.5]),
        ("sorted-l1", [2.5, 1.0 - 0.5 * 0.5_f64.sqrt()]),
        ("glm --loss squared --penalty l2", [2.0, 1.0 / 1.5]),
        ("glm --loss huber --delta 10 --penalty mcp", [3.0, 0.75]),
    ];
    for (model, [a, b]) in cases {
        let report = folder.fit(&format!("square.csv --target y --alpha 0.5 --model {model}"));
        assert_close(&parameters(&report), &[0.0, a, b]);
    }
}

#[test]
fn libsvm_groups_go_by_index_however_large() {
    let folder = Folder::new();
    folder.write("far.svm", "4 7:1 900:1\n2 7:1 900:-1\n-2 7:-1 900:1\n-4 7:-1 900:-1\n");
    let together = 3.0 - 1.5 / 10_f64.sqrt();
    for (groups, first) in [("900", together), ("899", 2.5), ("5:900", together), ("8:900", 2.5)] {
        let report =
            folder.fit(&format!("far.svm --alpha 0.5 --model group-lasso --groups {groups}"));
        assert_close(&[number(&report["coefficients"]["7"])], &[first]);
    }
}

#[test]
fn a_nonconvex_fit_reports_stationarity_and_no_gap() {
    let folder = Folder::new();
    let fit = "diabetes.csv --target progression --alpha 1 --model mcp";
    let report = folder.fit(fit);
    assert!(report["gap"].is_null() && number(&report["residual"]) <= 1e-12);
    let text = folder.run(&format!("fit {fit}"));
    assert!(text.contains("\nresidual ") && !text.contains("\ngap "), "{text}");
}

#[test]
fn robust_losses_find_their_own_centres() {
    let folder = Folder::new();
    folder.write("outlier.csv", "x,y\n1,1\n0,2\n1,3\n0,4\n1,100\n");
    let cases = [
        ("huber", 3.0),
        ("huber --delta 10", 5.0),
        ("quantile", 3.0),
        ("quantile --quantile 0.7", 4.0),
    ];
    for (model, centre) in cases {
        let report = folder.fit(&format!("outlier.csv --target y --alpha 50 --model {model}"));
        assert_close(&parameters(&report), &[centre, 0.0]);
    }
}

#[test]
fn tasks_share_their_features() {
    let folder = Folder::new();
    folder.write("tasks.csv", TASKS);
    let fit = "tasks.csv --target z --target y --model multi-task-lasso --alpha 2";
    let report = folder.fit(&format!("{fit} -o model.json"));
    assert_eq!(report["targets"], json!(["z", "y"]));
    let Value::Object(coefficients) = &report["coefficients"] else { panic!("{report}") };
    let found = [&report["intercept"], &coefficients["a"], &coefficients["b"]].map(numbers);
    assert_close(&found.concat(), &[10.0, 0.0, 2.4, 1.8, 0.0, 0.0]);

    let text = folder.run("predict model.json tasks.csv");
    assert!(text.starts_with("prediction_z,prediction_y\n"));
    assert_close(&column(&text, 0), &[12.4, 12.4, 7.6, 7.6]);
    assert_close(&column(&text, 1), &[1.8, 1.8, -1.8, -1.8]);
    let table = folder.run(&format!("fit {fit}"));
    assert!(
        table.contains("feature      z     y\n") && table.contains("\na             2.4  1.8\n")
    );
}

#[test]
fn offsets_reach_the_fit_and_the_predictions() {
    let folder = Folder::new();
    folder.write("claims.csv", CLAIMS);
    let fit = "claims.csv --target claims --model poisson --offset years";
    let report = folder.fit(&format!("{fit} --alpha 1e-8 -o model.json"));
    assert_close(&parameters(&report), &[2_f64.ln(), 3_f64.ln()]);
    let predict = |options| column(&folder.run(&format!("predict model.json {options}")), 0);
    assert_close(&predict("claims.csv"), &[2.0, 4.0, 6.0, 12.0]);
    assert_close(&predict("claims.csv --no-offset"), &[2.0, 2.0, 6.0, 6.0]);
    folder.write("new.csv", "x,time\n1,0.6931471805599453\n");
    assert_close(&predict("new.csv --offset time"), &[12.0]);
    assert!(folder.ends(1, "predict model.json new.csv").1.contains("no column \"years\""));

    // At this strength each fit has the rate of the other three rows.
    folder.fit(&format!("{fit} --alpha 100 --folds 4 --predictions held-out.csv"));
    let expected = [23.0 / 5.0, 2.0 * 19.0 / 4.0, 17.0 / 5.0, 2.0 * 13.0 / 4.0];
    assert_close(&column(&folder.read("held-out.csv"), 0), &expected);
}

#[test]
fn an_option_that_does_not_fit_the_model_is_refused() {
    let folder = Folder::new();
    let cases = [
        ("--groups 2", "--groups needs"),
        ("--model group-lasso", "pass --groups"),
        ("--model group-lasso --groups 3", "2 features do not make groups of 3"),
        ("--model group-lasso --groups 0", "groups of 0"),
        ("--model group-lasso --groups a,y", "no feature \"y\""),
        ("--model group-lasso --groups a:b --groups b", "\"b\" is listed twice"),
        ("--model group-lasso --groups b:a", "backwards"),
        ("--model mcp --l1-ratio 0.5", "--l1-ratio needs"),
        ("--model scad --gamma 0.5", "--gamma"),
        ("--model huber --quantile 0.5", "--quantile needs"),
        ("--model quantile --quantile 1", "below 1"),
        ("--model quantile --delta 1", "--delta needs"),
        ("--model svc --loss squared", "hinge, squared-hinge or"),
        ("--model svc --penalty l1", "--penalty needs"),
        ("--model glm --loss huber", "needs --loss and --penalty"),
        ("--model sorted-l1 --rank-weights 1,2", "must not increase"),
        ("--model glm --loss hinge --penalty multi-task", "each class apart"),
        ("--loss huber", "--loss needs"),
        ("--gamma 3", "--gamma needs"),
        ("--rank-weights 1", "--rank-weights needs"),
        ("--offset a", "--offset needs"),
        ("--class-weight balanced", "needs a classifier"),
        ("--target a", "2 targets need --model multi-task-lasso"),
    ];
    for (options, cause) in cases {
        let (stdout, stderr) = folder.ends(2, &format!("fit square.csv --target y {options}"));
        assert!(stdout.is_empty() && stderr.contains(cause), "{options}: {stderr}");
    }
}
