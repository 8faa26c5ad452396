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
