//! One table, saved in many ways, always gives the same numbers.

use std::io::Write;

use fenchel_io::{Data, DecimalMark, Encoding, Request, TargetKind};

use crate::{asking, class_names, dense, read, read_all, regression};

const CLEAN: &str = "a,b,y\n1.5,2,10\n-3,4.25,20\n5,6,30\n";

#[track_caller]
fn assert_clean(data: &Data, case: &str) {
    assert_eq!(dense(data).1, [1.5, 2.0, -3.0, 4.25, 5.0, 6.0], "{case}");
    assert_eq!((data.rows, &data.target[..]), (3, &[10.0, 20.0, 30.0][..]), "{case}");
}

#[test]
fn layouts_give_the_same_table() {
    let body = CLEAN.strip_prefix("a,b,y\n").unwrap();
    let cases = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ",\t"),
        CLEAN.replace(',', "   ").replace('\n', " \n  "),
        format!("\u{feff}{CLEAN}"),
        format!("Trial 7, 2020\n\n{CLEAN}"),
        format!("y,,\n,,\n{CLEAN}"),
        format!("# rows: 3\nsep=,\n{CLEAN}"),
        format!("\"a\", \"b\", \" Y \"\n{body}"),
        "a,b,y\n\"1,5\",2,10\n-3,\"4,25\",20\n5,6,30\n".into(),
        "a,b,y\n15e-1,+2.,1E1\n-3.0,.425e1,20\n\"5\",6,30\n".into(),
        "y,a,b\n10,1.5,2\n20,-3,4.25\n30,5,6\n".into(),
        ",a,b,y\n7,1.5,2,10\n3,-3,4.25,20\n9,5,6,30\n".into(),
        ",Unnamed: 0,a,b,y\n0,7,1.5,2,10\n1,3,-3,4.25,20\n2,9,5,6,30\n".into(),
        "\"\",\"a\",\"b\",\"y\"\n\"p\",1.5,2,10\n\"q\",-3,4.25,20\n\"r\",5,6,30\n".into(),
        "\"a\" \"b\" \"y\"\n\"p\" 1.5 2 10\n\"q\" -3 4.25 20\n\"r\" 5 6 30\n".into(),
        "a\tb\ty\n1\t1.5\t2\t10\n2\t-3\t4.25\t20\n3\t5\t6\t30\n".into(),
    ];
    for case in cases {
        let data = read("t.txt", &case, &regression("y")).unwrap_or_else(|e| panic!("{case}: {e}"));
        assert_clean(&data, &case);
        assert_eq!(dense(&data).0, ["a", "b"], "{case}");
    }
}

#[test]
fn encodings_give_the_same_table() {
    let text = CLEAN.replace('b', "größe");
    let marked = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    let mut latin = regression("y");
    latin.dialect.encoding = Encoding::for_label(b"windows-1252");
    let cases: [(Vec<u8>, _); 3] = [
        (marked().flat_map(u16::to_le_bytes).collect(), regression("y")),
        (marked().flat_map(u16::to_be_bytes).collect(), regression("y")),
        (text.chars().map(|c| c as u8).collect(), latin),
    ];
    for (bytes, request) in cases {
        let data = read("t.csv", bytes, &request).unwrap();
        assert_clean(&data, "encoded");
        assert_eq!(dense(&data).0, ["a", "größe"]);
    }
}

fn compress(extension: &str, text: &str) -> std::io::Result<Vec<u8>> {
    match extension {
        "gz" => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(text.as_bytes())?;
            encoder.finish()
        }
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(text.as_bytes())?;
            encoder.finish()
        }
        _ => {
            let mut encoder =
                lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0))?;
            encoder.write_all(text.as_bytes())?;
            encoder.finish()
        }
    }
}

#[test]
fn compressed_files_are_read_to_their_end_or_refused() {
    for extension in ["gz", "bz2", "XZ"] {
        // Parallel compressors write several streams one after another.
        let (start, end) = CLEAN.split_at(15);
        let bytes = [start, end].map(|part| compress(extension, part).unwrap()).concat();
        let name = format!("t.csv.{extension}");
        assert_clean(&read(&name, &bytes, &regression("y")).unwrap(), extension);
        for misnamed in ["t.csv", "t"] {
            assert_clean(&read(misnamed, &bytes, &regression("y")).unwrap(), extension);
        }
        let cut = read(&name, &bytes[..bytes.len() - 9], &regression("y"));
        crate::assert_error(cut, &[&name, "cannot read"]);
    }
}

#[test]
fn columns_without_a_header_go_by_position() {
    let data = read("t.csv", CLEAN.strip_prefix("a,b,y\n").unwrap(), &regression("3")).unwrap();
    assert_clean(&data, "no header");
    assert_eq!(dense(&data).0, ["1", "2"]);
    assert!(data.notes[0].contains("no header"));
}

#[test]
fn numbers_can_be_names() {
    let body = CLEAN.strip_prefix("a,b,y\n").unwrap();
    let data = read("t.csv", format!("400,410,y\n{body}"), &regression("y")).unwrap();
    assert_clean(&data, "wavelengths");
    assert_eq!(dense(&data).0, ["400", "410"]);

    let pandas = ",0,1,2\n0,1.5,2,10\n1,-3,4.25,20\n2,5,6,30\n";
    assert_clean(&read("t.csv", pandas, &regression("2")).unwrap(), pandas);

    let mut request = regression("2020");
    request.dialect.header = Some(true);
    request.dialect.skip_lines = 2;
    let years = format!("1,2,3\r\n\r\n2018,2019,2020\n{body}");
    assert_clean(&read("t.csv", years, &request).unwrap(), "years");
}

#[test]
fn a_named_decimal_mark_allows_thousands() {
    let text = "a;y\n1.234;1,234\n";
    for (mark, a, y) in [(DecimalMark::Point, 1.234, 1234.0), (DecimalMark::Comma, 1234.0, 1.234)] {
        let mut request = regression("y");
        request.dialect.decimal = Some(mark);
        let data = read("t.csv", text, &request).unwrap();
        assert_eq!((dense(&data).1[0], data.target[0]), (a, y));
    }
}

#[test]
fn thousands_that_are_in_no_doubt_need_no_option() {
    for row in ["1,234.5;-2,000,000.0", "1.234,5;-2 000 000", "1\u{a0}234,5;-2'000'000"] {
        let data = read("t.csv", format!("größe;y\n{row}\n"), &regression("GRÖSSE")).unwrap();
        assert_eq!((data.target[0], dense(&data).1[0]), (1234.5, -2e6), "{row}");
    }
}

#[test]
fn ignored_columns_may_hold_anything() {
    let text = "id,a,note,b,y\nx1,1.5,\"two,\n\"\"lines\"\"\",2,10\n,-3,5\" nail; 1;2,4.25,20\nx3,5,,6,30\n";
    let request = Request { ignore: vec!["ID".into(), "3".into()], ..regression("y") };
    assert_clean(&read("t.csv", text, &request).unwrap(), text);
}

#[test]
fn weights_and_truth_values_are_read() {
    let request = Request { weights: Some("case_count".into()), ..regression("y") };
    let data = read("t.csv", "a,Case Count,y\nTrue,2,1\nFALSE,0,3\n", &request).unwrap();
    assert_eq!(dense(&data).1, [1.0, 0.0]);
    assert_eq!(data.weights.unwrap(), [2.0, 0.0]);
}

#[test]
fn classes_are_sorted_by_text_or_by_value() {
    let request = asking(TargetKind::Classes, Some("y"));
    let text = read("t.csv", "a,y\n1,yes\n2, no\n3,\"yes\"\n", &request).unwrap();
    assert_eq!((class_names(&text), &text.target), (vec!["no", "yes"], &vec![1.0, 0.0, 1.0]));
    assert_eq!(text.classes[0].place.line, Some(3));
    let numbers = read("t.csv", "a,y\n1,10\n2,+2\n3,2.0\n", &request).unwrap();
    assert_eq!((class_names(&numbers), &numbers.target), (vec!["2", "10"], &vec![1.0, 0.0, 0.0]));
}

#[test]
fn several_files_are_matched_by_name() {
    let files: [(&str, &[u8]); 4] = [
        ("0.csv", b""),
        ("1.csv", b"a,b,y\n1.5,2,10\n"),
        ("2.csv", b"a,b,y\n"),
        ("3.csv", b"Y;B;A\n20;4,25;-3\n30;6;5"),
    ];
    assert_clean(&read_all(&files, &regression("y")).unwrap(), "shards");
}

#[test]
fn wanted_features_come_in_the_wanted_order() {
    let request =
        Request { features: Some(vec!["A".into(), "a".into(), "b".into()]), ..Request::default() };
    for text in ["note,B,a,A\nfine,3,2,1\n", "1,2,3\n"] {
        assert_eq!(dense(&read("t.csv", text, &request).unwrap()).1, [1.0, 2.0, 3.0]);
    }
}
