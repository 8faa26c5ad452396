//! LIBSVM files.

use fenchel_io::{Request, Sparse, TargetKind};

use crate::{asking, assert_error, class_names, read, read_all, sparse};

fn numbers() -> Request {
    asking(TargetKind::Numbers, None)
}

fn expected() -> Sparse {
    Sparse {
        values: vec![0.5, -2.0, 7.0],
        indices: vec![0, 2, 1],
        offsets: vec![0, 2, 2, 3],
        columns: 3,
    }
}

#[test]
fn spellings_give_the_same_matrix() {
    let cases = [
        ("1 1:0.5 3:-2\n-1\n2.5 2:7\n", 1),
        ("1 0:0.5 2:-2\n-1\n2.5 1:7", 0),
        ("+1 3:-2 1:5e-1\r\n-1 \r\n\r\n2.5\t2:7 \r\n", 1),
        ("\u{feff}# made by hand\n1 qid:4 1:.5  3:-2 # 9:9\n -1 qid:4\n2.5 qid:5 2:7#\n", 1),
    ];
    for (text, index_base) in cases {
        let data = read("no-extension", text, &numbers()).unwrap();
        assert_eq!(data.target, [1.0, -1.0, 2.5], "{text}");
        assert_eq!(sparse(data), (expected(), index_base), "{text}");
    }
}

#[test]
fn files_share_their_index_base_and_classes() {
    let files: [(&str, &[u8]); 3] =
        [("a.svm", b"+1 2:1\n"), ("b.svm", b""), ("c.svm", b"-1 0:2\n1.0 1:3\n")];
    let data = read_all(&files, &asking(TargetKind::Classes, None)).unwrap();
    assert_eq!((class_names(&data), &data.target), (vec!["-1", "1"], &vec![1.0, 0.0, 1.0]));
    let (matrix, index_base) = sparse(data);
    assert_eq!((matrix.indices, index_base), (vec![2, 0, 1], 0));
}

#[test]
fn a_given_index_base_is_held_to() {
    let mut request = Request::default();
    request.dialect.index_base = Some(0);
    assert_eq!(sparse(read("t.svm", "2:1\n", &request).unwrap()).0.indices, [2]);
    request.dialect.index_base = Some(1);
    assert_error(
        read("t.svm", "1 2:1\n1 0:1\n", &request),
        &["line 2, column 3", "--index-base 0"],
    );
}

#[test]
fn faults_are_named() {
    let cases = [
        ("1 3000000000:1", "column 3", "above the limit of 2147483647"),
        ("1 99999999999999999999999:1", "column 3", "above the limit"),
        ("1 2:1 -3:1", "column 7", "not a whole number"),
        ("1 2:1 3", "column 7", "index:value"),
        ("1 2:1,5", "column 3", "\"1,5\" is not a number"),
        ("1 2:nan", "column 3", "missing"),
        ("1 2:", "column 3", "missing"),
        ("1 2:1 1:1 2:3", "column 3", "index 2 occurs twice"),
        ("2:1 3:1", "column 1", "no label"),
        ("1,2 3:1", "column 1", "not one label"),
        ("cat 3:1", "column 1", "\"cat\" is not a number"),
    ];
    for (line, column, reason) in cases {
        let place = format!("t.svm, line 2, {column}:");
        assert_error(read("t.svm", format!("1 1:1\r\n{line}\n"), &numbers()), &[&place, reason]);
    }
}

#[test]
fn columns_can_be_thinned_to_those_in_use() {
    let text = "1 5:0.5 2147483647:-2\n1\n1 70:7\n";
    let (mut matrix, _) = sparse(read("t.svm", text, &numbers()).unwrap());
    let occupied = matrix.occupied_columns();
    assert_eq!((&occupied, matrix.columns), (&vec![4, 69, 2147483646], 2147483647));
    matrix.keep_columns(&occupied);
    assert_eq!(matrix, expected());
    matrix.keep_columns(&[1, 2, 8]);
    let kept = Sparse {
        values: vec![-2.0, 7.0],
        indices: vec![1, 0],
        offsets: vec![0, 1, 1, 2],
        columns: 3,
    };
    assert_eq!(matrix, kept);
}
