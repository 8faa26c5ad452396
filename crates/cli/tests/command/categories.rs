//! Text and gaps, from the fit to its predictions.

use crate::{Folder, assert_close, column, number, parameters};

/// y = 2x + 10, 20 or 40, by the shop. Half the rows are of the first.
const SHOPS: &str = "shop,x,y\na,1,12\na,3,16\nb,2,24\nc,5,50\na,4,18\nb,6,32\na,0,10\nc,3,46\n";
const EXACT: &str = "--target y --model ridge --alpha 1e-9";

#[test]
fn text_fits_as_its_indicators_do() {
    // Three levels make a dense matrix, and twelve a sparse one.
    for levels in [3, 12] {
        let folder = Folder::new();
        let mut text = "c,x,y\n".to_owned();
        let mut coded = (0..levels).map(|level| format!("k{level},")).collect::<String>() + "x,y\n";
        for row in 0..60 {
            let (level, x) = (row % levels, 1000 + row * row % 17);
            let rest = format!("{x},{}\n", level * level + x + row % 7);
            text += &format!("k{level:02},{rest}");
            coded.extend((0..levels).map(|other| if other == level { "1," } else { "0," }));
            coded += &rest;
        }
        folder.write("text.csv", text);
        folder.write("coded.csv", coded);
        let fit = |name| {
            folder.fit(&format!(
                "{name}.csv --target y --model elastic-net --alpha 0.1 -o {name}.json"
            ))
        };
        assert_close(&parameters(&fit("text")), &parameters(&fit("coded")));
        let predict = |name| column(&folder.run(&format!("predict {name}.json {name}.csv")), 0);
        assert_close(&predict("text"), &predict("coded"));
    }
}

#[test]
fn an_unseen_level_has_the_mean_effect() {
    let folder = Folder::new();
    folder.write("shops.csv", SHOPS);
    folder.fit(&format!("shops.csv {EXACT} -o m.json"));
    for new in ["X,Shop\n1,c\n1,new\n2,c\n", "c,1\nnew,1\nc,2\n"] {
        folder.write("new.csv", new);
        let (out, notes) = folder.ends(0, "predict m.json new.csv");
        assert_close(&column(&out, 0), &[42.0, 22.0, 44.0]);
        assert!(notes.contains("in \"shop\" the model never saw \"new\""), "{notes}");
    }
}

#[test]
fn the_model_fills_gaps_with_its_own_means() {
    let folder = Folder::new();
    folder.write("shops.csv", format!("{SHOPS}b,NA,26\n"));
    folder.write("new.csv", "shop,x\na,\nb,100\n");
    folder.fit(&format!("shops.csv {EXACT} --missing mean -o m.json"));
    assert_close(&column(&folder.run("predict m.json new.csv"), 0), &[16.0, 220.0]);

    folder.fit(&format!("shops.csv {EXACT} --missing drop -o m.json"));
    assert!(folder.ends(1, "predict m.json new.csv").1.contains("line 2, column 2"));
    assert!(folder.ends(2, "predict m.json new.csv --missing mean").1.contains("no means"));
}

#[test]
fn predictions_keep_a_row_for_each_that_is_left_out() {
    let folder = Folder::new();
    folder.write("gaps.csv", crate::VOTES.replace("x,vote\n", "x,vote\n,no\n") + "NA,yes\n");
    let options = "--target vote --model logistic --alpha 0.1 --folds 2 --missing drop";
    folder.fit(&format!("votes.csv {options} --predictions clean.csv"));
    folder.fit(&format!("gaps.csv {options} --predictions held.csv -o m.json"));
    let with_gaps = |text: String| text.replacen('\n', "\nNA,NA,NA\n", 1) + "NA,NA,NA\n";
    assert_eq!(folder.read("held.csv"), with_gaps(folder.read("clean.csv")));
    let clean = folder.run("predict m.json votes.csv");
    assert_eq!(folder.run("predict m.json gaps.csv --missing drop"), with_gaps(clean));
}

#[test]
fn the_levels_of_a_category_are_one_group() {
    let folder = Folder::new();
    folder.write("shops.csv", SHOPS);
    let objective = |groups: &str| {
        let options = format!("shops.csv --target y --model group-lasso --alpha 2 {groups}");
        number(&folder.fit(&options)["objective"])
    };
    let together = objective("--groups shop=a:shop=c");
    assert_close(&[objective("--groups shop"), objective("--groups x")], &[together; 2]);
    assert!(objective("--groups shop=a") > 1.01 * together);
}

#[test]
fn the_library_s_errors_name_the_column() {
    let folder = Folder::new();
    folder.write("t.csv", "c,huge,y\np,1e200,1\nq,-1e200,2\np,0,4\n");
    let (_, error) = folder.ends(1, "fit t.csv --target y --alpha 1");
    assert!(error.contains("the feature \"huge\" varies on a scale"), "{error}");
}

#[test]
fn levels_and_classes_stay_text_in_plots_and_predictions() {
    let folder = Folder::new();
    let rows = "<b>&,=1+1\n<b>&,=1+1\n]]>,@x\n]]>,@x\n<b>&,@x\n]]>,=1+1\n".repeat(2);
    folder.write("t.csv", format!("c,y\n{rows}"));
    folder.fit("t.csv --target y --model logistic --l1-ratio 0 --plot p.svg --predictions p.csv");
    let plot = folder.read("p.svg");
    let plot = roxmltree::Document::parse(&plot).unwrap();
    assert!(plot.descendants().any(|node| node.text().is_some_and(|text| text.trim() == "c=<b>&")));
    assert!(folder.read("p.csv").lines().skip(1).all(|line| line.starts_with('\'')));
}

#[test]
fn levels_match_however_decimals_and_truths_are_spelled() {
    let folder = Folder::new();
    folder.write("t.csv", "c,y\n0.5,1\nTRUE,2\n007,3\n7,4\n1,5\n\"1,000\",6\n");
    folder.fit(&format!("t.csv {EXACT} --category c -o m.json"));
    folder.write("new.csv", "c;n\n0,5;1\n0.50;1\nTrue;1\n007;1\n7,00;1\n1;1\n1,000;1\n");
    let (out, notes) = folder.ends(0, "predict m.json new.csv");
    assert_close(&column(&out, 0), &[1.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(notes, "");
}

#[test]
fn a_level_called_na_is_remembered() {
    let folder = Folder::new();
    folder.write("shops.csv", SHOPS.replace("b,", "NA,"));
    folder.run(&format!("fit shops.csv {EXACT} --not-missing NA --tol 1e-12 -o model.json"));
    folder.write("new.csv", "shop,x\nNA,1\nc,1\n");
    assert_close(&column(&folder.run("predict model.json new.csv"), 0), &[22.0, 42.0]);
}
