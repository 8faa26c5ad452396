//! Matrix Market files and SciPy's archives.

use std::io::Write;

use fenchel_io::{RatingColumns, Request, Sparse};

use crate::arrays::{doubles, npy};
use crate::ratings::read_as;
use crate::{assert_error, read, regression, sparse};

fn market(kind: &str, rest: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n% a comment\n\n{rest}")
}

fn entries(name: &str, contents: impl AsRef<[u8]>) -> Vec<Vec<f64>> {
    let Sparse { values, indices, offsets, columns } =
        sparse(read(name, contents, &Request::default()).unwrap()).0;
    let row = |ends: &[usize]| {
        assert!(indices[ends[0]..ends[1]].is_sorted_by(|a, b| a < b));
        let mut row = vec![0.0; columns];
        (ends[0]..ends[1]).for_each(|at| row[indices[at] as usize] = values[at]);
        row
    };
    offsets.windows(2).map(row).collect()
}

fn npz(format: &str, vectors: &[(&str, &[f64])]) -> Vec<u8> {
    let vector = |&(name, values): &(&str, &[f64])| {
        (name.to_owned(), doubles(&format!("{},", values.len()), values))
    };
    let format = ("format".to_owned(), npy("|S3", "False", "", format.as_bytes()));
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (name, contents) in vectors.iter().map(vector).chain([format]) {
        let name = format!("{name}.npy");
        let (mut entry, config) = archive.new_file(name.as_str()).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(&contents).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

fn compressed(format: &str, indptr: &[f64], indices: &[f64], data: &[f64]) -> Vec<u8> {
    npz(format, &[("shape", &[3.0, 2.0]), ("indptr", indptr), ("indices", indices), ("data", data)])
}

#[test]
fn every_layout_gives_the_same_matrix() {
    let expected = [[0.0, 1.5], [0.0, 0.0], [-2.0, 3.0]];
    let texts = [
        market("coordinate real general", "3 2 3\n1 2 1.5\n3 1 -2\n3 2 3"),
        market(
            "COORDINATE Real general",
            " 3 2  4\r\n3 2 1\r\n\r\n% so\r\n3\t1 -2e0 \r\n1 2 1.5\r\n3 2 2\r\n",
        ),
        market("array real general", "3 2\n0\n0\n-2\n1.5\n0\n3\n"),
    ];
    texts.iter().for_each(|text| assert_eq!(entries("x.mtx", text), expected, "{text}"));
    let (row, col, data) = (&[2.0, 0.0, 2.0][..], &[0.0, 1.0, 1.0][..], &[-2.0, 1.5, 3.0][..]);
    let archives = [
        compressed("csr", &[0.0, 1.0, 1.0, 3.0], &[1.0, 1.0, 0.0], &[1.5, 3.0, -2.0]),
        compressed("csc", &[0.0, 1.0, 3.0], row, data),
        npz("coo", &[("shape", &[3.0, 2.0]), ("row", row), ("col", col), ("data", data)]),
    ];
    archives.iter().for_each(|archive| assert_eq!(entries("x.npz", archive), expected));
}

#[test]
fn mirror_images_are_added() {
    let cases = [
        ("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n", [[1.0, 1.0], [1.0, 0.0]]),
        ("array integer symmetric", "2 2\n1\n2\n3\n", [[1.0, 2.0], [2.0, 3.0]]),
        ("array real skew-symmetric", "2 2\n4\n", [[0.0, -4.0], [4.0, 0.0]]),
    ];
    for (kind, rest, expected) in cases {
        assert_eq!(entries("x.mtx", market(kind, rest)), expected, "{kind}");
    }
}

#[test]
fn faults_are_named() {
    let cases = [
        ("2 2 2\n1 1 1\n", "call for 2 entries, but it has 1"),
        ("2 2 1\n3 1 1\n", "line 5: the row \"3\" is not a whole number from 1 to 2"),
        ("2 2 1\n1 0 1\n", "the column \"0\""),
        ("2 2 1\n1 1 nan\n", "missing"),
        ("2 2 1\n1 1 1,5\n", "\"1,5\" is not a number"),
        ("2 2 1\n1 1 1 0\n", "\"0\" follows a whole entry"),
        ("2 2\n", "line 4: \"2 2\" is not the numbers of rows, columns and entries"),
        ("9999999999 2 0\n", "the limit of each"),
        ("2000000000 2 0\n", "more rows than entries"),
    ];
    let request = Request::default();
    for (rest, reason) in cases {
        assert_error(read("x.mtx", market("coordinate real general", rest), &request), &[reason]);
    }
    let good = market("array real general", "1 1\n1\n");
    assert_error(read("x.mtx", good.replace("real", "complex"), &request), &["a real matrix"]);
    assert_error(read("x.txt", &good, &request), &["--format mtx"]);
    assert_error(read("x.mtx", good, &regression("1")), &["name .npy files"]);

    let starts = [0.0, 1.0, 1.0, 1.0];
    let cases = [
        (compressed("csr", &starts, &[2.0], &[1.0]), "out of range"),
        (compressed("csr", &[0.0, 2.0, 1.0, 1.0], &[1.0], &[1.0]), "\"indptr\" does not go with"),
        (compressed("csr", &starts, &[1.0], &[1.0, 2.0]), "differ in number"),
        (compressed("csr", &starts, &[1.0], &[f64::NAN]), "row 1, column 2: NaN"),
        (compressed("dia", &starts, &[1.0], &[1.0]), ".tocsr()"),
        (npz("csr", &[]), "save_npz did not write it"),
        (compressed("csr", &starts, &[1.0], &[1.0])[..300].to_vec(), "not a whole ZIP archive"),
    ];
    for (bytes, reason) in cases {
        assert_error(read("x.npz", bytes, &request), &[reason]);
    }
}

#[test]
fn stored_entries_are_ratings_even_if_zero() {
    let columns = RatingColumns { needs_rating: true, ..RatingColumns::default() };
    let text =
        market("coordinate real general", "2000000000 9 3\n2000000000 9 0\n4 9 2\n4 1 NaN\n");
    let ratings = read_as("r.mtx", text, &columns).unwrap();
    assert_eq!([ratings.users, ratings.items], [["2000000000", "4"], ["9", "1"]]);
    assert_eq!([ratings.rows, ratings.columns], [[0, 1, 1], [0, 0, 1]]);
    assert_eq!(format!("{:?}", ratings.values), "[0.0, 2.0, NaN]");
    let archive = compressed("csr", &[0.0, 0.0, 0.0, 1.0], &[0.0], &[5.0]);
    let ratings = read_as("r.npz", archive, &columns).unwrap();
    assert_eq!([ratings.users, ratings.items], [["2"], ["0"]]);
}

#[test]
fn repeated_entries_may_not_overflow() {
    let text = market("coordinate real general", "2 3 2\n2 3 1e308\n2 3 1e308\n");
    assert_error(read("x.mtx", text, &Request::default()), &["row 2, column 3", "repeated"]);
}
