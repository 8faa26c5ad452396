//! Data in `.npy` files, and targets, weights and offsets beside any features.

use fenchel_io::{Array, Data, Entries, Features, Request, Result, TargetKind};
use fenchel_kernels::Order;

use crate::images::npy_with;
use crate::{asking, assert_error, class_names, dense, read, regression};

/// A file as `numpy.save` writes it, with its entries aligned.
pub fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape}), }}");
    npy_with(&format!("{header:117}\n"), data)
}

fn bytes(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn doubles(shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", "False", shape, &bytes(values))
}

fn array(data: &Data) -> (&[String], &[usize], &Array) {
    match &data.features {
        Features::Array { names, columns, array } => (names, columns, array),
        other => panic!("not an array: {other:?}"),
    }
}

/// Reads `features`, with each of `beside` in a file whose path `ask` may put in the request.
fn read_beside<const N: usize>(
    features: (&str, &[u8]),
    beside: [(&str, Vec<u8>); N],
    ask: impl FnOnce([String; N]) -> Request,
) -> Result<Data> {
    let folder = tempfile::tempdir().unwrap();
    let paths = beside.map(|(name, contents)| {
        let path = folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.to_str().unwrap().to_owned()
    });
    read(features.0, features.1, &ask(paths))
}

#[test]
fn floats_are_mapped_and_other_entries_are_converted() {
    let unaligned = "{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}\n";
    let cases = [
        (doubles("2,", &[0.1, -2.0]), true, Entries::F64(&[0.1, -2.0])),
        (npy("<f4", "False", "1,", &0.1_f32.to_le_bytes()), true, Entries::F32(&[0.1])),
        (npy_with(unaligned, &bytes(&[0.1, -2.0])), false, Entries::F64(&[0.1, -2.0])),
        (npy(">f8", "False", "1,", &0.1_f64.to_be_bytes()), false, Entries::F64(&[0.1])),
        (npy("|b1", "False", "2,", &[0, 1]), false, Entries::F32(&[0.0, 1.0])),
        (npy(">i2", "False", "2,", &[1, 0, 255, 254]), false, Entries::F32(&[256.0, -2.0])),
        (npy("<i4", "False", "1,", &[1, 0, 0, 1]), false, Entries::F64(&[16777217.0])),
    ];
    for (file, is_mapped, entries) in cases {
        let data = read("x.npy", file, &Request::default()).unwrap();
        let (.., array) = array(&data);
        assert_eq!((array.is_mapped(), array.entries()), (is_mapped, entries));
    }
}

#[test]
fn columns_take_their_roles_and_the_matrix_stays_whole() {
    let request = Request {
        targets: vec!["4".into(), "1".into()],
        weights: Some("3".into()),
        offset: Some("5".into()),
        ..regression("")
    };
    let by_rows = [1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12.];
    let by_columns = [1., 7., 2., 8., 3., 9., 4., 10., 5., 11., 6., 12.];
    for (fortran, values, order) in
        [("False", by_rows, Order::RowMajor), ("True", by_columns, Order::ColumnMajor)]
    {
        let data = read("x.npy", npy("<f8", fortran, "2, 6", &bytes(&values)), &request).unwrap();
        let (names, columns, array) = array(&data);
        assert_eq!((names.join(" ").as_str(), columns), ("2 6", &[1, 5][..]));
        assert_eq!((array.order, array.entries()), (order, Entries::F64(&values)));
        assert_eq!(data.target, [4.0, 1.0, 10.0, 7.0]);
        assert_eq!((data.weights, data.offsets), (Some(vec![3.0, 9.0]), Some(vec![5.0, 11.0])));
    }
    let table = read("x.csv", "1,2,3,4,5,6\n7,8,9,10,11,12\n", &request).unwrap();
    assert_eq!(dense(&table).1, [2.0, 6.0, 8.0, 12.0]);
    assert_eq!((table.target, table.offsets), (vec![4.0, 1.0, 10.0, 7.0], Some(vec![5.0, 11.0])));
}

#[test]
fn targets_weights_and_offsets_may_have_files_of_their_own() {
    let matrix = doubles("2, 1", &[5.0, 6.0]);
    for features in [("x.npy", &matrix[..]), ("x.csv", b"a\n5\n6\n"), ("x.svm", b"1:5\n1:6\n")] {
        let beside = [
            ("y.npy", npy("<f8", "True", "2, 2", &bytes(&[1.0, 3.0, 2.0, 4.0]))),
            ("w.npy", npy("|u1", "False", "2,", &[7, 0])),
            ("o.npy", doubles("2, 1", &[-1.0, 0.5])),
        ];
        let ask = |[y, w, o]: [String; 3]| Request {
            weights: Some(w),
            offset: Some(o),
            ..regression(&y)
        };
        let data = read_beside(features, beside, ask).unwrap();
        assert_eq!(data.target_names, ["y_1", "y_2"]);
        assert_eq!(data.target, [1.0, 2.0, 3.0, 4.0]);
        assert_eq!((data.weights, data.offsets), (Some(vec![7.0, 0.0]), Some(vec![-1.0, 0.5])));
    }
}

#[test]
fn numbers_are_classes_in_increasing_order() {
    let file = doubles("4, 2", &[10.0, 1.0, -0.0, 1.0, 2.5, 1.0, 0.0, 1.0]);
    let data = read("x.npy", file, &asking(TargetKind::Classes, Some("1"))).unwrap();
    assert_eq!(class_names(&data), ["0", "2.5", "10"]);
    assert_eq!(data.target, [2.0, 0.0, 1.0, 0.0]);
    assert!(data.classes[1].place.to_string().ends_with("x.npy, row 3, column 1"));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = doubles("2, 2", &[1.0; 4]);
    for length in 0..whole.len() {
        assert_error(read("x.npy", &whole[..length], &regression("1")), &["x.npy"]);
    }
}

#[test]
fn a_fault_is_named_with_its_place() {
    let cases = [
        (doubles("2, 2", &[1.0; 3]), "truncated"),
        (doubles("2, 2", &[1.0; 5]), "longer than its header"),
        (doubles("4294967296, 4294967296", &[]), "truncated"),
        (doubles("0, 2", &[]), "0 × 2"),
        (doubles("1, 1, 1", &[1.0]), "3 axes"),
        (doubles("2,", &[1.0; 2]), "no column is left"),
        (doubles("2, 2", &[1.0, 1.0, f64::NAN, 1.0]), "row 2, column 1: NaN"),
        (npy("<U3", "False", "1,", &[0; 12]), "dtype is \"<U3\""),
        (b"a,b\n1,2\n".to_vec(), "numpy.save"),
    ];
    for (file, reason) in cases {
        assert_error(read("x.npy", file, &regression("1")), &["x.npy", reason]);
    }
    let matrix = doubles("2, 2", &[1.0; 4]);
    assert_error(read("x.npy", &matrix, &regression("y")), &["no column \"y\"", "1 to 2"]);
    let three =
        Request { features: Some(["1", "2", "3"].map(String::from).into()), ..Request::default() };
    assert_error(read("x.npy", &matrix, &three), &["3 features, but the array has 2 columns"]);
    for (weights, reason) in [
        (doubles("3,", &[1.0; 3]), "3 rows, but the features have 2"),
        (doubles("2, 2", &[1.0; 4]), "2 columns, not one"),
        (doubles("2,", &[1.0, -1.0]), "row 2, column 1: the weight -1 is negative"),
    ] {
        let ask = |[w]: [String; 1]| Request { weights: Some(w), ..regression("1") };
        assert_error(
            read_beside(("x.npy", &matrix), [("w.npy", weights)], ask),
            &["w.npy", reason],
        );
    }
    let two = [("x.npy", &matrix[..]), ("y.npy", &matrix[..])];
    assert_error(crate::read_all(&two, &regression("1")), &["--target FILE.npy"]);
}
