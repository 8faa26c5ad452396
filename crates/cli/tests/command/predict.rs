//! `fenchel predict`

use crate::{Folder, assert_close, column};

#[test]
fn columns_are_matched_by_name() {
    let folder = Folder::new();
    folder.fit("square.csv --target y --alpha 0.5 -o model.json");
    folder.write("new.csv", "Remarks;B ;A\nfine;2;0,5\n;0;-1\n");
    folder.write("bare.csv", "0.5,2\n-1,0\n");
    assert_close(
        &column(&folder.run("predict model.json new.csv bare.csv"), 0),
        &[2.25, -2.5, 2.25, -2.5],
    );
    assert_eq!(folder.run("predict model.json new.csv -o out.csv"), "");
    assert_close(&column(&folder.read("out.csv"), 0), &[2.25, -2.5]);

    folder.write("short.csv", "a,c\n1,2\n");
    assert!(folder.ends(1, "predict model.json short.csv").1.contains("no column \"b\""));
}

#[test]
fn a_classifier_gives_labels_and_probabilities() {
    let folder = Folder::new();
    folder.fit("votes.csv --target vote --model logistic --alpha 0.05 -o model.json");
    folder.write("new.csv", "x\n1\n-1\n");
    let text = folder.run("predict model.json new.csv");
    assert!(
        text.starts_with("prediction,probability_no,probability_yes\nyes,")
            && text.contains("\nno,")
    );
    assert_close(&[column(&text, 1), column(&text, 2)].concat(), &[0.3, 0.7, 0.7, 0.3]);
}

#[test]
fn libsvm_columns_are_aligned_by_the_model() {
    let folder = Folder::new();
    let fit = |first: u8, model: &str| {
        let row = |(y, a, b)| format!("{y} {first}:{a} {}:{b}\n", first + 1);
        folder.write(
            "train.svm",
            [(4, 1, 1), (2, 1, -1), (-2, -1, 1), (-4, -1, -1)].map(row).concat(),
        );
        folder.fit(&format!("train.svm --alpha 0.5 -o {model}"));
    };
    fit(0, "zero.json");
    fit(1, "one.json");
    let predict = |arguments: &str| column(&folder.run(&format!("predict {arguments}")), 0);
    folder.write("no-zero.svm", "0 1:1\n0 1:2 9:1\n");
    assert_close(&predict("zero.json no-zero.svm"), &[0.5, 1.0]);
    assert_close(&predict("one.json no-zero.svm"), &[2.5, 5.0]);
    folder.write("no-last.svm", "0 0:1\n");
    assert_close(&predict("zero.json no-last.svm"), &[2.5]);
    assert!(folder.ends(1, "predict one.json no-last.svm").1.contains("--index-base 0"));
    assert_close(&predict("one.json no-last.svm --index-base 0"), &[2.5]);
    assert!(folder.ends(1, "predict one.json square.csv").1.contains("fitted to LIBSVM"));

    folder.write("train.svm", "1 1:1\n3 1:2\n");
    folder.fit("train.svm --alpha 100 -o empty.json");
    assert_close(&predict("empty.json no-zero.svm"), &[2.0, 2.0]);
}

#[test]
fn a_model_that_makes_no_sense_is_refused() {
    let folder = Folder::new();
    folder.fit("square.csv --target y --alpha 0.5 -o model.json");
    for (loss, reason) in [("logistic", "classes"), ("cubic", "cubic")] {
        folder.write("edited.json", folder.read("model.json").replace("squared", loss));
        assert!(folder.ends(1, "predict edited.json square.csv").1.contains(reason));
    }
}

#[test]
fn a_model_file_of_version_1_still_predicts() {
    let folder = Folder::new();
    let model = r#"{
        "format": "fenchel-linear-model", "format_version": 1,
        "loss": "logistic", "target": "vote", "classes": ["no", "yes"],
        "features": {"names": ["x"]},
        "coefficients": {"indices": [0], "values": [0.8472978603872037]}, "intercept": 0.0,
        "alpha": 0.05, "l1_ratio": 1.0, "standardize": true,
        "objective": 0.6109, "gap": 1e-9, "status": "converged"
    }"#;
    folder.write("old.json", model);
    assert_close(&column(&folder.run("predict old.json votes.csv"), 2)[3..5], &[0.7, 0.3]);
}

#[test]
fn positions_are_not_matched_to_names_that_count_from_zero() {
    let folder = Folder::new();
    let body = crate::SQUARE.strip_prefix("a,b,y\n").unwrap();
    folder.write("bare.csv", body);
    folder.fit("bare.csv --target 3 --alpha 0.5 -o model.json");
    folder.write("pandas.csv", ",0,1,2\n0,1,1,4\n1,1,-1,2\n2,-1,1,-2\n3,-1,-1,-4\n");
    assert!(folder.ends(1, "predict model.json pandas.csv").1.contains("count from 0"));
    assert_close(&column(&folder.run("predict model.json pandas.csv --ignore 0"), 0)[..1], &[4.5]);
    // Here 1 and 2 are names, as the target shows.
    folder.fit("pandas.csv --target 0 --alpha 0.5 -o model.json");
    assert_eq!(column(&folder.run("predict model.json pandas.csv"), 0).len(), 4);
}

#[test]
fn a_row_of_the_model_s_numeric_names_is_the_header() {
    let folder = Folder::new();
    let fit = |names: &str| {
        folder.write("train.csv", crate::SQUARE.replace("a,b", names));
        folder.fit("train.csv --target y --alpha 0.5 -o model.json");
    };
    let predict = |text: &str| {
        folder.write("new.csv", text);
        column(&folder.run("predict model.json new.csv"), 0)
    };
    fit("2019,2020");
    for text in ["2019,2020\n1,2\n", "2020,2019,y\n2,1,0\n", "1,2\n"] {
        assert_close(&predict(text), &[3.5]);
    }
    fit("1,2");
    assert_close(&predict("1,2\n2,1\n"), &[3.5, 5.5]);
    fit("2,1");
    assert!(folder.ends(1, "predict model.json new.csv").1.contains("--header or --no-header"));
}

#[test]
fn a_row_that_lacks_every_value_is_predicted_or_noted() {
    let folder = Folder::new();
    folder.write("train.csv", "x,town,y\n1,Ely,2\n,,\n2,Ayr,4\n3,Ely,6\n4,Ayr,8\n,,\n");
    let fit = "train.csv --target y --model ridge --alpha 1e-9 -o model.json";
    folder.write("new.csv", "x,town\n1,Ely\n,\n\n \n3,Ayr\n,\n,\n");
    folder.fit(fit);
    let (out, notes) = folder.ends(0, "predict model.json new.csv");
    assert_close(&column(&out, 0), &[2.0, 6.0]);
    assert!(notes.contains("3 in all, of which the first is row 2"), "{notes}");
    let (out, notes) = folder.ends(0, "predict model.json new.csv new.csv --missing drop");
    assert!(out.lines().skip(1).map(|line| line == "NA").eq([false, true, false].repeat(2)));
    assert_eq!(notes.matches("2 in all, of which the first is row 4").count(), 2, "{notes}");
    folder.fit(&format!("{fit} --missing mean"));
    assert_close(&column(&folder.run("predict model.json new.csv"), 0), &[2.0, 5.0, 6.0]);

    folder.fit(&format!("{fit} --missing mean --ignore town"));
    folder.write("new.csv", format!("x\n{}", "\"\"\n1\n".repeat(100_000)));
    assert_close(
        &column(&folder.run("predict model.json new.csv"), 0),
        &[5.0, 2.0].repeat(100_000),
    );
}

#[test]
fn a_file_calls_the_lasso_an_elastic_net() {
    let folder = Folder::new();
    assert_eq!(folder.fit("square.csv --target y --alpha 0.5 -o model.json")["penalty"], "l1");
    let model: serde_json::Value = serde_json::from_str(&folder.read("model.json")).unwrap();
    assert_eq!(model["penalty"], "elastic-net");
}
