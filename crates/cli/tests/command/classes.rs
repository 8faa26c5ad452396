//! Classifiers: more than two classes, margins, balance and mistyped labels.

use serde_json::json;

use crate::{Folder, assert_close, column, number};

/// At each x the counts sum to 10.
const PETS: &str = "x,pet,n\n0,cat,7\n0,dog,2\n0,=eel,1\n1,cat,3\n1,dog,6\n1,=eel,1\n";

/// The predictions of a fit to [`PETS`] at x = 0 and 1.
fn predictions(folder: &Folder, options: &str) -> String {
    folder.write("pets.csv", PETS);
    folder.write("new.csv", "x\n0\n1\n");
    let report = folder.fit(&format!("pets.csv --target pet --weights n {options} -o model.json"));
    assert_eq!(report["classes"], json!(["=eel", "cat", "dog"]));
    folder.run("predict model.json new.csv")
}

fn by_class(text: &str) -> Vec<f64> {
    [1, 2, 3].map(|index| column(text, index)).concat()
}

#[test]
fn a_saturated_multinomial_model_gives_the_frequencies() {
    let text = predictions(&Folder::new(), "--model logistic --alpha 1e-7 --l1-ratio 0");
    let header = "prediction,probability_=eel,probability_cat,probability_dog\n";
    assert!(text.starts_with(&format!("{header}cat,")) && text.contains("\ndog,"), "{text}");
    assert_close(&by_class(&text), &[0.1, 0.1, 0.7, 0.3, 0.2, 0.6]);
}

#[test]
fn balanced_classes_count_equally() {
    let folder = Folder::new();
    let null =
        |more| by_class(&predictions(&folder, &format!("--model logistic --alpha 9 {more}")));
    assert_close(&null(""), &[0.1, 0.1, 0.5, 0.5, 0.4, 0.4]);
    assert_close(&null("--class-weight balanced"), &[1.0 / 3.0; 6]);
}

#[test]
fn a_support_vector_classifier_gives_labels_and_scores() {
    let folder = Folder::new();
    // The slopes of the objectives are αw − 1/2 and (2 + α)w − 1.
    for (options, w) in [("--loss hinge --alpha 2", 0.25), ("--alpha 0.5", 0.4)] {
        let report =
            folder.fit(&format!("votes.csv --target vote --model svc {options} -o model.json"));
        assert_close(&[number(&report["coefficients"]["x"])], &[w]);
    }
    let text = folder.run("predict model.json votes.csv");
    assert!(text.starts_with("prediction,score\nyes,") && text.contains("\nno,"));
    assert_close(&column(&text, 1)[3..5], &[0.4, -0.4]);

    // Each class against the rest: with no penalty, its score is twice its frequency less one.
    let text = predictions(&folder, "--model svc --alpha 1e-7");
    assert!(text.starts_with("prediction,score_=eel,score_cat,score_dog\ncat,"), "{text}");
    assert_close(&by_class(&text), &[-0.8, -0.8, 0.4, -0.4, -0.6, 0.2]);
}

#[test]
fn a_class_that_looks_mistyped_is_pointed_out() {
    let folder = Folder::new();
    let rows = "a,y\n1,no\n2,yes\n4,no\n5,yes\n";
    let cases = [
        ("3,yse\n", "", 1, "error: typo.csv, line 6, column 2 (\"y\"): the class \"yse\""),
        ("3,yse\n", "--alpha 1", 0, "warning: typo.csv, line 6"),
        ("3,yes\n3,Yes\n6,Yes\n", "--alpha 1", 0, "line 7, column 2 (\"y\"): the class \"Yes\""),
    ];
    for (more, options, status, message) in cases {
        folder.write("typo.csv", format!("{rows}{more}"));
        let line = format!("fit typo.csv --target y --model logistic {options}");
        let stderr = folder.ends(status, &line).1;
        assert!(stderr.contains(message), "{more}: {stderr}");
    }
    folder.write("fine.csv", format!("{rows}3,maybe\n6,maybe\n"));
    assert_eq!(folder.ends(0, "fit fine.csv --target y --model logistic --alpha 1").1, "");
}
