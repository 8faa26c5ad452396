//! `.npy` files, which must give what the same numbers give in a table.

use serde_json::Value;

use crate::{Folder, assert_close, column, number, numbers, parameters};

const ROWS: usize = 30;
const COLUMNS: usize = 6;

/// Whole numbers, so that `f32` holds them. Columns 2 (from 0 to 2) and 6 depend on 1 and 3.
fn entry(row: usize, column: usize) -> f64 {
    let noise = |column: usize| (row * row * (2 * column + 3) + row * (column + 1)) % 31;
    match column {
        1 => ((noise(0) + noise(2) + noise(1) / 2) / 26) as f64,
        5 => (noise(0) + noise(2) + noise(5)) as f64,
        _ => noise(column) as f64,
    }
}

/// Some columns of those entries, saved as NumPy saves them.
fn npy(columns: &[usize], is_single: bool, is_fortran: bool) -> Vec<u8> {
    let (size, order) = (if is_single { 4 } else { 8 }, if is_fortran { "True" } else { "False" });
    let width = columns.len();
    let header =
        format!("{{'descr': '<f{size}', 'fortran_order': {order}, 'shape': ({ROWS}, {width})}}");
    let mut file = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
    for at in 0..ROWS * width {
        let (row, column) =
            if is_fortran { (at % ROWS, at / ROWS) } else { (at / width, at % width) };
        match entry(row, columns[column]) {
            value if is_single => file.extend((value as f32).to_le_bytes()),
            value => file.extend(value.to_le_bytes()),
        }
    }
    file
}

fn folder() -> Folder {
    let folder = Folder::new();
    let line = |row| (0..COLUMNS).map(|j| entry(row, j).to_string()).collect::<Vec<_>>().join(",");
    folder.write("all.csv", (0..ROWS).map(line).collect::<Vec<_>>().join("\n"));
    folder.write("all.npy", npy(&[0, 1, 2, 3, 4, 5], false, false));
    folder
}

#[test]
fn every_layout_gives_the_tables_fit_and_predictions() {
    let folder = folder();
    let expected = parameters(&folder.fit("all.csv --target 2 --alpha 0.02 -o table.json"));
    let predictions = column(&folder.run("predict table.json all.csv"), 0);
    for (is_single, is_fortran) in [(false, false), (false, true), (true, false), (true, true)] {
        folder.write("all.npy", npy(&[0, 1, 2, 3, 4, 5], is_single, is_fortran));
        folder.write("x.npy", npy(&[0, 2, 3, 4, 5], is_single, is_fortran));
        folder.write("y.npy", npy(&[1], is_single, is_fortran));
        for (file, target) in [("all.npy", "2"), ("x.npy", "y.npy")] {
            let fit = format!("{file} --target {target} --alpha 0.02 -o model.json");
            assert_close(&parameters(&folder.fit(&fit)), &expected);
            for model in ["model.json", "table.json"] {
                let text = folder.run(&format!("predict {model} {file}"));
                assert_close(&column(&text, 0), &predictions);
            }
        }
    }
    assert!(folder.ends(2, "fit x.npy --target y.npy -o y.npy").1.contains("is an input"));
}

/// The target stays in the mapped matrix, where no penalty may let it into the model.
#[test]
fn every_model_is_cross_validated_drawn_and_applied() {
    let folder = folder();
    let models = [
        "logistic",
        "svc",
        "svc --loss hinge",
        "svc --loss crammer-singer",
        "group-lasso --groups 1,3 --groups 4:6",
        "multi-task-lasso --target 6",
        "poisson",
        "quantile",
        "huber",
        "mcp",
        "scad",
        "sorted-l1",
        "glm --loss logistic --penalty multi-task",
        "glm --loss logistic --penalty sorted-l1",
    ];
    for model in models {
        let fit = |file: &str, options: &str| -> Value {
            let line = format!("fit {file} --target 2 --model {model} --json {options}");
            serde_json::from_str(&folder.run(&line)).unwrap()
        };
        let report = fit("all.npy", "--folds 2 -o model.json --plot p.svg --predictions held.csv");
        let validation = &report["cross_validation"];
        let errors = numbers(&validation["mean_error"]);
        assert!(errors[number(&validation["selected"]) as usize] < errors[0], "{model}");
        let table = fit("all.csv", &format!("--alpha {}", report["alpha"]));
        assert_close(&[number(&report["objective"])], &[number(&table["objective"])]);

        let (predicted, held) = (folder.run("predict model.json all.npy"), folder.read("held.csv"));
        assert_eq!(predicted.lines().next(), held.lines().next(), "{model}");
        assert_eq!((predicted.lines().count(), held.lines().count()), (ROWS + 1, ROWS + 1));
        assert!(folder.read("p.svg").contains("Held-out error over 2 folds"), "{model}");
    }
}
