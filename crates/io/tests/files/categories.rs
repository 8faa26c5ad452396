//! Text becomes features, and what only resembles text or numbers is pointed out.

use fenchel_io::{Features, Missing, Request, TargetKind};

use crate::{asking, assert_error, dense, read, read_all, regression};

/// A table of one feature, which is `cell` of the row.
fn column(name: &str, rows: usize, cell: impl Fn(usize) -> String) -> String {
    let rows = (0..rows).map(|row| format!("\"{}\",{}.5\n", cell(row), row % 3));
    [format!("{name},y\n")].into_iter().chain(rows).collect()
}

fn stating(category: &str) -> Request {
    Request { categories: vec![category.into()], ..regression("y") }
}

#[test]
fn levels_stand_in_order_where_their_column_stood() {
    let text = "a,city,b,y\n1,Rome,2,0\n3, New York 5 ,4,0\n5,\"Rome\",6,0\n7,Rome,8,1\n";
    let (top, rest) = text.split_at(22);
    let rest = format!("A;CITY;B;Y\n{}", rest.replace(',', ";"));
    let parts = [("1.csv", top.as_bytes()), ("2.csv", rest.as_bytes())];
    for data in [read("t.csv", text, &regression("y")), read_all(&parts, &regression("y"))] {
        let data = data.unwrap();
        assert_eq!(dense(&data).0, ["a", "city=New York 5", "city=Rome", "b"]);
        assert_eq!(dense(&data).1, [1, 0, 1, 2, 3, 1, 0, 4, 5, 0, 1, 6, 7, 0, 1, 8].map(f64::from));
        assert_eq!((data.categories[0].first, &data.categories[0].shares), (1, &vec![0.25, 0.75]));
    }
}

#[test]
fn many_levels_take_one_entry_for_each_row() {
    let text = column("shop", 30_000, |row| format!("shop number {:05}", row % 10_000));
    let data = read("t.csv", text, &regression("y")).unwrap();
    let Features::Indicators { names, matrix } = data.features else { panic!("it is dense") };
    assert_eq!((names.len(), matrix.columns, matrix.values), (10_000, 10_000, vec![1.0; 30_000]));
    assert!(matrix.indices.into_iter().eq((0..30_000).map(|row| row % 10_000)));
}

#[test]
fn numbers_can_be_called_a_category() {
    let data = read("t.csv", "zip,y\n10,0\n9.0,0\n009,1\n9,1\n", &stating("ZIP")).unwrap();
    assert_eq!(dense(&data).0, ["zip=009", "zip=9", "zip=10"]);
    assert_eq!(dense(&data).1, [0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 1, 0].map(f64::from));
    assert_error(read("t.csv", "a,y\n1,2\n", &stating("y")), &["for features"]);
}

#[test]
fn a_typo_never_makes_a_category() {
    for at in [0, 1, 25, 39_999] {
        let text =
            column(
                "x",
                40_000,
                |row| if row == at { "1.2o".into() } else { format!("{}", row % 2) },
            );
        let place = format!("line {}, column 1 (\"x\"): \"1.2o\" is not a number", at + 2);
        assert_error(read("t.csv", text, &regression("y")), &[&place, "--category x"]);
    }
    let late =
        column("x", 9000, |row| if row < 6000 { "unknown".into() } else { (row % 50).to_string() });
    assert_error(read("t.csv", late, &regression("y")), &["line 2", "\"unknown\" is not a number"]);
}

#[test]
fn dates_amounts_and_names_are_not_taken_for_categories() {
    let cases = [
        (
            "dates",
            ["2020-01-0#", "2020-01-31T0#:00:00Z", "#/1/2020", "0#.01.20", "#:30", "Jan #, 2020"],
        ),
        ("a unit", ["$1,20#", "#%", "#.5 kg", "USD #", "(#)", "# €"]),
    ];
    for (kind, patterns) in cases {
        for pattern in patterns {
            let text = column("when", 8, |row| pattern.replace('#', &(1 + row % 2).to_string()));
            assert_error(
                read("t.csv", &text, &regression("y")),
                &[kind, "--ignore when", "--category when"],
            );
            assert_eq!(
                read("t.csv", text, &stating("when")).unwrap().categories[0].levels.len(),
                2
            );
        }
    }
    for pattern in ["A#", "#st", "18-2#", "site #", "10-1#"] {
        let text = column("c", 8, |row| pattern.replace('#', &(row % 2).to_string()));
        assert_eq!(read("t.csv", text, &regression("y")).unwrap().categories.len(), 1, "{pattern}");
    }
    let names = column("who", 8, |row| format!("P{row}"));
    assert_error(read("t.csv", &names, &regression("y")), &["identifier", "--ignore who"]);
    assert!(read("t.csv", names, &stating("who")).is_ok());
}

#[test]
fn numbers_that_are_no_quantities_get_a_note() {
    let cases = [
        (column("patientID", 4, |row| (row * row).to_string()), "identifiers"),
        (column("Patient", 4, |row| (row * row).to_string()), "identifiers"),
        (column("n", 12, |row| (row + 100).to_string()), "identifiers"),
        (column("area", 4, |row| format!("0{row}134")), "identifiers"),
        (column("seen", 12, |row| format!("20200{}15", 1 + row % 9)), "dates"),
    ];
    for (text, kind) in cases {
        let notes = read("t.csv", &text, &regression("y")).unwrap().notes;
        assert!(notes.len() == 1 && notes[0].contains(kind), "{text}: {notes:?}");
        let request = Request { numeric: vec!["1".into()], ..regression("y") };
        assert!(read("t.csv", text, &request).unwrap().notes.is_empty());
    }
    let plain = column("acid", 12, |row| (row * row).to_string());
    assert!(read("t.csv", plain, &regression("y")).unwrap().notes.is_empty());
}

#[test]
fn a_table_of_only_text_keeps_all_its_rows() {
    let body = "red,big one,yes\nblue,big one,no\nred,small 2,no\n".repeat(20);
    for text in [body.clone(), format!("colour,size,liked\n{body}")] {
        let data = read("t.txt", &text, &asking(TargetKind::Classes, Some("3"))).unwrap();
        assert_eq!((data.rows, dense(&data).0.len()), (60, 4), "{text}");
    }
    // The first row's level is also the name of a feature.
    let (features, categories) = (Some(vec!["c".into(), "x".into()]), vec!["c".into()]);
    let request = Request { features, categories, ..Request::default() };
    assert_eq!(read("t.csv", "x,1\ny,2\nx,3\n", &request).unwrap().rows, 3);
}

#[test]
fn levels_that_look_like_slips_get_a_note() {
    for (rows, note) in
        [("Ely,1\nELY,2\n", "letter case"), ("\"Ely,1\n\"Ayr,2\nEly,3\n", "spans lines")]
    {
        let notes = read("t.csv", format!("town,y\n{rows}"), &regression("y")).unwrap().notes;
        assert!(notes[0].contains(note), "{notes:?}");
    }
}

#[test]
fn a_name_can_give_identifiers_away() {
    let notes = |name, cell: fn(usize) -> String| {
        read("t.csv", column(name, 60, cell), &regression("y")).map(|data| data.notes.concat())
    };
    let (number, text) = (|row| format!("{}", row * row), |row| format!("P{}", row / 2));
    for name in ["order_id", "customerid", "id_customer", "customer_no", "OrderNumber"] {
        assert!(notes(name, number).unwrap().contains("identifiers"), "{name}");
        assert_error(notes(name, text), &["30 different values in 60 rows"]);
    }
    for name in ["paid", "casino", "no", "number_of_rooms"] {
        assert_eq!(notes(name, number).unwrap(), "");
        assert!(notes(name, text).unwrap().contains("30 in all"), "{name}");
    }
}

#[test]
fn a_level_may_be_called_na() {
    let text = "region,x,y\nEU,1,NA\nNA,NA,EU\n,3,NA\nNA,5,EU\n";
    let classes = asking(TargetKind::Classes, Some("y"));
    assert_error(read("t.csv", text, &classes), &["line 2, column 3", "--not-missing \"NA\""]);
    let request = Request { not_missing: vec!["NA".into()], missing: Missing::Mean, ..classes };
    let data = read("t.csv", text, &request).unwrap();
    assert_eq!(dense(&data).0, ["region=(missing)", "region=EU", "region=NA", "x"]);
    assert_eq!(dense(&data).1[4..8], [0.0, 0.0, 1.0, 3.0]);
    assert_eq!(crate::class_names(&data), ["EU", "NA"]);
}
