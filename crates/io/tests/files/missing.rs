//! Missing values are refused, left out or filled in, as asked.

use fenchel_io::{Missing, Request, TargetKind};

use crate::{asking, assert_error, class_names, dense, read, regression};

const GAPS: &str = "a,c,w,y\n1,p,1,10\nNA,q,1,20\n,,,\n5,,3,30\n100,r,1,\n4,p,0,40\n";

fn request(missing: Missing) -> Request {
    Request { missing, weights: Some("w".into()), ..regression("y") }
}

#[test]
fn a_gap_is_an_error_by_default() {
    assert_error(
        read("t.csv", GAPS, &request(Missing::Error)),
        &["line 3, column 1", "--missing mean"],
    );
    let level = "c,y\np,1\nNA,2\nq,3\n";
    assert_error(read("t.csv", level, &regression("y")), &["line 3, column 1", "--missing drop"]);
}

#[test]
fn dropped_rows_take_their_levels_and_classes_with_them() {
    let data = read("t.csv", GAPS, &request(Missing::Drop)).unwrap();
    assert_eq!(dense(&data), (&["a".into(), "c=p".into()][..], &[1.0, 1.0, 4.0, 1.0][..]));
    assert_eq!((data.target, data.weights.unwrap()), (vec![10.0, 40.0], vec![1.0, 0.0]));
    assert_eq!(data.dropped, [1, 2, 3]);
    assert!(data.notes[0].contains("3 of the 5 rows"), "{:?}", data.notes);

    let request = Request { missing: Missing::Drop, ..asking(TargetKind::Classes, Some("y")) };
    let data = read("t.csv", "a,y\n1,z\n,b\n2,?\n3,a\n", &request).unwrap();
    assert_eq!((class_names(&data), &data.target), (vec!["a", "z"], &vec![1.0, 0.0]));
    assert_error(read("t.csv", "a,y\n1,\nNA,b\n", &request), &["none is left"]);
}

#[test]
fn the_mean_is_weighted_and_of_the_rows_that_are_kept() {
    let data = read("t.csv", GAPS, &request(Missing::Mean)).unwrap();
    assert_eq!(dense(&data).0, ["a", "c=(missing)", "c=p", "c=q"]);
    assert_eq!(dense(&data).1, [1, 0, 1, 0, 4, 0, 0, 1, 5, 1, 0, 0, 4, 0, 1, 0].map(f64::from));
    assert_eq!((data.means, data.dropped), (Some(vec![4.0]), vec![3]));
    assert_eq!(data.categories[0].shares, [0.6, 0.2, 0.2]);
    let empty = "a,w,y\n,1,2\nNA,1,3\n";
    assert_error(read("t.csv", empty, &request(Missing::Mean)), &["\"a\" has no mean"]);
}
