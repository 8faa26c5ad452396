//! `fenchel fit --plot`

use crate::{Folder, SQUARE};

/// Every piece of text in the plot, which must be well-formed XML.
fn texts(folder: &Folder, arguments: &str) -> Vec<String> {
    folder.run(&format!("fit {arguments} --plot plot.svg"));
    let svg = folder.read("plot.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap().trim().to_owned()).collect()
}

#[test]
fn the_plot_names_the_features_and_the_choice() {
    let texts = texts(&Folder::new(), "diabetes.csv --target progression");
    for text in ["Lasso of progression", "bmi", "s5", "best", "mean squared error", "10", "0.1"] {
        assert!(texts.iter().any(|found| found == text), "{text} is not in {texts:?}");
    }
}

#[test]
fn names_stay_text() {
    let folder = Folder::new();
    folder.write("names.csv", SQUARE.replace("a,b", "<b>&amp;,bell\x07"));
    let texts = texts(&folder, "names.csv --target y --alpha 0.5");
    for text in ["<b>&amp;", "bell\\u{7}", "alpha = 0.5"] {
        assert!(texts.iter().any(|found| found == text), "{text} is not in {texts:?}");
    }
}

#[test]
fn degenerate_fits_are_drawn_too() {
    let folder = Folder::new();
    folder.write("flat.csv", "a,y\n1,5\n2,5\n3,5\n");
    folder.write("tiny.csv", "a,y\n1,1e-80\n2,3e-80\n3,2e-80\n");
    for arguments in ["flat.csv", "tiny.csv", "square.csv --alpha 0", "square.csv --alpha 1e300"] {
        assert!(
            texts(&folder, &format!("{arguments} --target y")).contains(&"Lasso of y".to_owned())
        );
    }
}
