//! `fenchel qp`

use serde_json::Value;

use crate::{Folder, assert_close, column, number};

/// Maximize 10 + 4x + 2y − x² − y² with x + y ≤ 2, which gives 14.5 at (1.5, 0.5).
const HILL: &str = "NAME hill\nOBJSENSE MAX\nROWS\n N gain\n L budget\nCOLUMNS\n x gain 4 budget 1\n \
                    =y gain 2 budget 1\nRHS\n b gain -10 budget 2\nQUADOBJ\n x x -2\n =y =y -2\nENDATA\n";

fn folder_with(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("hill.qps", text);
    folder
}

fn report(text: &str, status: i32, options: &str) -> Value {
    let line = format!("qp hill.qps --json {options}");
    serde_json::from_str(&folder_with(text).ends(status, &line).0).unwrap()
}

#[test]
fn it_reports_in_the_files_own_terms() {
    let report = report(HILL, 0, "--tol 1e-10");
    let figures = ["/objective", "/variables/x", "/variables/=y", "/dual/rows/budget", "/gap"];
    let figures = figures.map(|name| number(report.pointer(name).unwrap()));
    assert_close(&figures, &[14.5, 1.5, 0.5, 1.0, 0.0]);

    let folder = folder_with(HILL);
    let text = folder.run("qp hill.qps --tol 1e-12 -o x.csv");
    assert!(text.contains("objective  14.5 (maximized)") && text.contains("\nx          1.5\n"));
    assert_close(&column(&folder.read("x.csv"), 1), &[1.5, 0.5]);
    assert!(folder.read("x.csv").contains("'=y,"));
}

#[test]
fn no_optimum_is_status_three_with_a_certificate() {
    let infeasible = report(&HILL.replace("budget 2", "budget -1"), 3, "");
    assert!(infeasible["status"] == "infeasible" && infeasible["objective"].is_null());
    let figures = ["/certificate/rows/budget", "/certificate/bounds/x"];
    assert_close(&figures.map(|name| number(infeasible.pointer(name).unwrap())), &[1.0, -1.0]);

    let unbounded = report(&HILL.replace(" L ", " G ").replace("x x -2", "x x 0"), 3, "");
    assert_eq!(unbounded["status"], "unbounded");
    assert_eq!(unbounded["certificate"]["direction"]["x"], 1.0);
    assert_eq!(report(HILL, 3, "--max-iter 1")["status"], "max_iter");
}

#[test]
fn faults_have_their_exit_status() {
    let fault = |text: &str, status, line| folder_with(text).ends(status, line).1;
    assert!(fault(&HILL.replace("x gain", "x gian"), 1, "qp hill.qps").contains("line 7"));
    let saddle = fault(&HILL.replace("x x -2", "x x 2"), 1, "qp hill.qps");
    assert!(saddle.contains("line 12: the weight of \"x\" squared is positive"), "{saddle}");
    let saddle = fault(&HILL.replace("x x -2", "x x -2\n x =y 5"), 1, "qp hill.qps");
    assert!(saddle.contains("hill.qps: minus the quadratic part: is not positive"), "{saddle}");
    assert!(fault(HILL, 1, "qp missing.qps").contains("missing.qps"));
    assert!(fault(HILL, 2, "qp hill.qps -o hill.qps").contains("is an input"));
}
