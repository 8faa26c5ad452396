//! A fault or a doubt in a table is an error that names its place, never a misreading.

use fenchel_io::{Request, TargetKind};

use crate::{asking, assert_error, read, read_all, regression};

#[test]
fn a_bad_cell_is_named_on_any_row() {
    let cases = [
        ("1.2.3", "\"1.2.3\" is not a number"),
        ("12 34", "\"12 34\" is not a number"),
        ("2020-01-02", "\"2020-01-02\" is not a number"),
        ("", "missing"),
        ("NaN", "missing"),
        ("n/a", "missing"),
        ("-inf", "not a finite number"),
        ("1e999", "not a finite number"),
        ("\x1b[2J", "\\u{1b}[2J"),
    ];
    for (cell, reason) in cases {
        for (line, end) in [(2, "\n"), (3, "\r\n"), (5, "\r")] {
            let mut lines = ["a,b,y", "1,2,3", "4,5,6", "7,8,9", "1,3,5"].map(String::from);
            lines[line - 1] = format!("4,{cell},6");
            let place = format!("t.csv, line {line}, column 2 (\"b\")");
            assert_error(
                read("t.csv", lines.join(end), &regression("y")),
                &[&place, reason, "--ignore b"],
            );
        }
    }
}

#[test]
fn faults_of_structure_are_named() {
    let cases: &[(&[u8], &[&str])] = &[
        (b"", &["empty"]),
        (b"a,y\n", &["no rows"]),
        (b"y\n1\n2\n", &["no column is left"]),
        (b"a,b\n1,2\n", &["no column \"y\"", "\"a\", \"b\""]),
        (b"a,b,y\n1,2,3\n\n4,5\n", &["line 4", "has 3 fields", "has 2"]),
        (b"a,b,y\n1,2,3\n4,5,6,7\n", &["line 3", "has 3 fields", "has 4"]),
        (b"a,y\n1,5,2\n7,25,3\n", &["line 2", "has 3"]),
        (b"a,b,y\nkg,m,s\n1,2,3\n4,5,6\n", &["line 2", "units"]),
        (b"a,a,y\n1,2,3\n", &["column 2", "same name", "--ignore 2"]),
        (b"a,,y\n1,2,3\n", &["line 2, column 2", "no name"]),
        (b"a,y\n1,2\n3,\"4\n5,6\n", &["line 3", "never closed"]),
        (b"y,\"a\n1,2\n3,4\n", &["line 1", "never closed"]),
        (b"\"a\nb\",y\n1,2\nx,3\n4,5\n6,7\n", &["line 4, column 1"]),
        (b"a,y\n1,low\n2,high\n", &["line 2, column 2", "--model logistic"]),
        (b"a;y\n1.234;2\n", &["\"1.234\" may mean 1.234 or 1234", "--decimal"]),
        (b"a,y\n\"1,234\",2\n", &["\"1,234\" may mean 1234 or 1.234", "--decimal"]),
        (b"a;y\n1,5;2,5\n3.5;1\n", &["line 3", "\"3.5\"", "--decimal"]),
        (b"gr\xf6\xdfe,y\n1,2\n", &["line 1, column 1", "--encoding"]),
        (b"PK\x03\x04\0\0", &["not a text file", "workbook"]),
        (b"PAR1\x15\0", &["not a text file", "--format parquet"]),
    ];
    for (text, parts) in cases {
        assert_error(read("t.csv", text, &regression("y")), parts);
    }
}

#[test]
fn a_first_row_that_may_be_data_is_never_dropped() {
    for first in ["1,x,3", "0,1,2", "NA,NA,3"] {
        let text = format!("{first}\n4,5,6\n7,8,9\n");
        assert_error(read("t.csv", text, &regression("3")), &["line 1", "--header or --no-header"]);
    }
}

#[test]
fn a_typo_does_not_make_a_header() {
    let table = |top| read("t.csv", format!("{top}\nEly,10\nAyr,20\nEly,30\n"), &regression("2"));
    for top in ["Rye,1O", "Rye,l0", "Rye,1.2.3", "Rye,15x", "Rye,$5"] {
        assert_error(table(top), &["line 1", "--header or --no-header"]);
    }
    for top in ["town,price", "V1,V2", "town,2020_sales"] {
        assert_eq!(table(top).unwrap().rows, 3);
    }
}

#[test]
fn labels_and_weights_are_checked() {
    let classes = asking(TargetKind::Classes, Some("y"));
    assert_error(read("t.csv", "a,y\n1,no\n2,NA\n", &classes), &["line 3, column 2", "missing"]);
    let continuous: String = (0..2000).map(|row| format!("1,{row}.5\n")).collect();
    assert_error(read("t.csv", format!("a,y\n{continuous}"), &classes), &["more than 1000"]);

    let weighted = |name: &str| Request { weights: Some(name.into()), ..regression("y") };
    let text = "a,w,y\n1,1,1\n2,-1,2\n";
    assert_error(read("t.csv", text, &weighted("w")), &["line 3, column 2", "negative"]);
    assert_error(read("t.csv", text, &weighted("y")), &["asked for twice"]);
}

#[test]
fn files_must_agree() {
    let cases: [(&[u8], &str); 3] = [
        (b"a,y\n1,2\n", "no column \"b\""),
        (b"a,b,c,y\n1,2,3,4\n", "the first file has no such column"),
        (b"1 1:2\n", "cannot be mixed"),
    ];
    for (second, reason) in cases {
        let files = [("first", &b"a,b,y\n1,2,3\n"[..]), ("second", second)];
        assert_error(read_all(&files, &regression("y")), &["second", reason]);
    }
}

#[test]
fn a_file_with_no_header_is_told_what_it_needs() {
    let body = "1,2,3,4\n5,6,7,8\n9,1,2,3\n";
    assert_error(read("t.csv", format!("Trial\n{body}"), &regression("4")), &["--skip-lines"]);
    let request = Request { features: Some(vec!["a".into(), "b".into()]), ..Request::default() };
    assert_error(read("t.csv", body, &request), &["2 features", "4 columns", "--ignore"]);
}
