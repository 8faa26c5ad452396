use super::*;

/// User i gives item j the rating (i + 1)(j + 1), and has not rated those with i + j ≡ 0 (mod 5).
fn products() -> String {
    let pairs = (0..12).flat_map(|i| (0..10).map(move |j| (i, j)));
    let rows = pairs
        .filter(|(i, j)| (i + j) % 5 != 0)
        .map(|(i, j)| format!("u{i:02},00{j},{}\n", (i + 1) * (j + 1)));
    rows.fold("user,item,rating\n".into(), |table, row| table + &row)
}

#[test]
fn a_saved_model_predicts_the_holes() {
    let folder = Folder::new();
    folder.write("ratings.csv", products());
    let report = folder.run("complete ratings.csv -o model.json --json");
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        (&report["ratings"], &report["users"], &report["gap"]),
        (&96.into(), &12.into(), &Value::Null)
    );
    assert!(
        number(&report["held_out"]["error"]) < 1e-3 * number(&report["held_out"]["baseline_error"])
    );

    folder.write("pairs.csv", "Item;User\n000;u00\n009;u11\n009;nobody\n");
    let (table, notes) = folder.ends(0, "predict model.json pairs.csv");
    assert!(table.starts_with("User,Item,prediction\nu00,000,"), "{table}");
    assert_close(&column(&table, 2)[..2], &[1.0, 120.0]);
    assert!(notes.contains("has not seen the user or the item in 1 row"), "{notes}");
}

#[test]
fn the_best_unrated_items_are_listed_and_ids_stay_text() {
    let folder = Folder::new();
    folder.write("ratings.csv", products().replace("u00", "=cmd()"));
    let (table, summary) =
        folder.ends(0, "complete ratings.csv --top 3 --rank 1 --alpha 0 --no-biases");
    let items: Vec<_> =
        table.lines().take(3).map(|line| line.rsplit_once(',').unwrap().0).collect();
    assert_eq!(items, ["user,item", "'=cmd(),005", "'=cmd(),000"]);
    assert_close(&column(&table, 2)[..4], &[6.0, 1.0, 20.0, 10.0]);
    assert_eq!(table.lines().count(), 1 + 2 * 12);
    assert!(summary.contains("96 ratings by 12 users of 10 items"), "{summary}");
}

#[test]
fn predictions_take_the_columns_that_were_fitted() {
    let folder = Folder::new();
    folder.write("assay.csv", products().replace("user,item,rating", "drug,cell,dose"));
    folder.run("complete assay.csv --user cell --item drug --rating dose -o model.json");
    let table = folder.run("predict model.json assay.csv");
    assert!(table.starts_with("cell,drug,prediction\n001,u00,"), "{table}");
    assert_close(&column(&table, 2)[..2], &[2.0, 3.0]);

    folder.write("other.csv", "cell,batch,drug\n001,a,u00\n002,b,u00\n");
    assert!(folder.ends(1, "predict model.json other.csv").1.contains("pass --item"));
}

#[test]
fn a_repeated_pair_counts_once_with_its_mean() {
    let folder = Folder::new();
    // ½(3 − x)² + |x| is least at 2.
    folder.write("one.csv", "a,x,1\na,x,5\n");
    let (report, notes) = folder.ends(0, "complete one.csv --method nuclear --alpha 1 --json");
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_close(&[number(&report["objective"]), number(&report["gap"])], &[2.5, 0.0]);
    assert!(notes.contains("1 row repeated a pair"), "{notes}");
}

#[test]
fn bad_ratings_and_options_are_named() {
    let folder = Folder::new();
    folder.write("ratings.csv", products());
    folder.write("infinite.csv", "user,item,rating\na,x,1\nb,x,inf\n");
    folder.write("empty.csv", "user,item,rating\n");
    folder.write("blank.csv", "user,item,rating\na,x,\n");
    for (status, line, cause) in [
        (1, "complete infinite.csv", "line 3"),
        (1, "complete empty.csv", "no rows"),
        (1, "complete blank.csv", "blank.csv"),
        (1, "complete blank.csv --missing error", "line 2, column 3"),
        (2, "complete ratings.csv --format libsvm", "possible values: table"),
        (2, "complete ratings.csv --rank 11", "--rank: a 12×10 matrix cannot have rank 11"),
        (3, "complete ratings.csv --rank 2 --alpha 1 --max-iter 0 --tol 1e-9", "iteration limit"),
    ] {
        let message = folder.ends(status, line).1;
        assert!(message.contains(cause), "{line}: {message}");
    }
}
