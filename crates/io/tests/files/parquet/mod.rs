//! Parquet files, which `write.py` made with other libraries, give what their tables as text give.

use fenchel_io::{Missing, RatingColumns, Request, TargetKind};

use crate::ratings::{rated, read_as};
use crate::{asking, assert_error, dense, read, read_all, regression};

const TEXT: &str = "a,town,n,flag,y\n1.5,Ely,2,true,10\n,Ayr,4,false,20\n-3,,6,true,30\n\
                    4.25,Ely,,true,40\n5,Ely,2,false,50\n";
const PANDAS: &[u8] = include_bytes!("pandas.parquet");
const POLARS: &[u8] = include_bytes!("polars.parquet");
pub const GROUPS: &[u8] = include_bytes!("groups.parquet");
const INDEXED: &[u8] = include_bytes!("indexed.parquet");
const LONG: &[u8] = include_bytes!("long.parquet");
const TYPES: &[u8] = include_bytes!("types.parquet");

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

#[test]
fn every_writer_gives_the_table() {
    let classes = asking(TargetKind::Classes, Some("Town"));
    let requests = [
        Request { missing: Missing::Mean, ..regression("y") },
        Request { missing: Missing::Mean, categories: names(&["n"]), ..regression("y") },
        Request {
            missing: Missing::Drop,
            weights: Some("y".into()),
            ignore: names(&["a"]),
            ..classes
        },
    ];
    for request in &requests {
        let expected =
            read_all(&[("1.csv", TEXT.as_bytes()), ("2.csv", TEXT.as_bytes())], request).unwrap();
        for (first, second) in [(PANDAS, POLARS), (GROUPS, PANDAS)] {
            let data = read_all(&[("1.parquet", first), ("2.parquet", second)], request).unwrap();
            assert_eq!(dense(&data), dense(&expected));
            assert_eq!((&data.target, &data.weights), (&expected.target, &expected.weights));
        }
    }
}

#[test]
fn every_type_of_number_is_read() {
    let request = Request { ignore: names(&["day,list,y"]), ..Request::default() };
    let first = [4e9, 2_f64.powi(63), -5.0, 0.5, 0.25, -12.34, 2.5];
    assert_eq!(dense(&read("t.parquet", TYPES, &request).unwrap()).1, [first, [1.0; 7]].concat());

    let [user, item, rating] = ["u64", "i8", "money"].map(|name| Some(name.to_owned()));
    let ratings =
        read_as("t.parquet", TYPES, &RatingColumns { user, item, rating, ..rated() }).unwrap();
    assert_eq!([ratings.users, ratings.items], [["9223372036854775809", "1"], ["-5", "1"]]);
    assert_eq!(ratings.values, [-12.34, 1.0]);
}

#[test]
fn rows_keep_their_places_across_groups_and_batches() {
    let request = Request { missing: Missing::Drop, weights: Some("w".into()), ..regression("y") };
    let data = read("t.parquet.gzip", LONG, &request).unwrap();
    let kept = || (0..140_000).filter(|row| row % 50_000 != 3).map(f64::from);
    let features = |row: f64| [row, f64::from(row < 135e3), f64::from(row >= 135e3), -row];
    assert!(dense(&data).1.iter().copied().eq(kept().flat_map(features)));
    assert!(data.target.iter().copied().eq(kept().map(|row| 2.0 * row)));
    assert!(data.weights.unwrap().into_iter().eq(kept()));
}

#[test]
fn what_pandas_records_is_heeded() {
    assert_error(read("t.parquet", INDEXED, &regression("y")), &["dates", "--ignore week"]);
    let request = Request { ignore: names(&["week"]), ..regression("y") };
    let data = read("t.parquet", INDEXED, &request).unwrap();
    assert_eq!(dense(&data).0, ["item_id"]);
    assert!(data.notes[0].contains("identifiers") && data.notes[1].contains("index, \"user\""));
    let columns = RatingColumns { ignore: request.ignore, ..rated() };
    assert_eq!(read_as("t.parquet", INDEXED, &columns).unwrap().users, ["7", "3"]);
}

#[test]
fn faults_are_named() {
    let without = |ignore| Request { ignore: names(&[ignore]), ..regression("y") };
    assert_error(
        read("t.parquet", GROUPS, &without("a")),
        &["row 3, column 2 (\"town\")", "--missing"],
    );
    assert_error(read("t.parquet", TYPES, &without("list")), &["dates", "--ignore day"]);
    assert_error(read("t.parquet", TYPES, &without("day")), &["lists", "--ignore list"]);
    assert_error(read("t.parquet", TYPES, &without("day,list")), &["row 2", "not a finite number"]);
    assert_error(
        read("t.parquet", &POLARS[..900], &without("a")),
        &["cannot read this Parquet file"],
    );
}

#[test]
fn a_damaged_file_gives_an_error_or_whole_rows() {
    let request = Request { missing: Missing::Mean, ..regression("y") };
    let mut refused = 0;
    for at in (0..POLARS.len()).step_by(3) {
        let mut bytes = POLARS.to_vec();
        bytes[at] ^= 1 << (at % 8);
        match read("t.parquet", bytes, &request) {
            Ok(data) => assert_eq!(dense(&data).1.len(), data.target.len() * dense(&data).0.len()),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 50, "only {refused} were refused");
}
