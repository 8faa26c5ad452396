use fenchel_core::{Operator, operator_norm};
use fenchel_kernels::{Matrix, Order, Real, array};
use fenchel_operators::MatrixOperator;

use crate::support::*;

const ORDERS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];

/// Both products, on full and on nearly empty vectors, against sums over the entries.
fn assert_products<T: Real>(matrix: &Matrix, entries: &[(usize, usize, f64)], width: usize) {
    let operator: &dyn Operator<T> =
        &MatrixOperator::new(matrix.clone()).unwrap().on_columns(width).unwrap();
    let ((outputs, inputs), context) = (operator.shape(), format!("{matrix:?} on {width} columns"));
    for period in [1, 3, 50] {
        let thinned = |length| -> Vec<f64> {
            let values = random::<f64>(length, 5).into_iter().enumerate();
            values.map(|(i, value)| if i % period == 0 { value } else { 0.0 }).collect()
        };
        let (x, u) = (thinned(inputs), thinned(outputs));
        let (mut image, mut back) = (vec![0.0; outputs], vec![0.0; inputs]);
        for &(i, j, value) in entries {
            for k in 0..width {
                image[i * width + k] += value * x[j * width + k];
                back[j * width + k] += value * u[i * width + k];
            }
        }
        assert_close(
            &written(outputs, |out| operator.apply(&array::converted(&x), out)),
            &image,
            &context,
        );
        assert_close(
            &written(inputs, |out| operator.apply_adjoint(&array::converted(&u), out)),
            &back,
            &context,
        );
    }
    assert_conforms(operator, &context);
}

fn dense_products<T: Real>() {
    for (rows, columns) in [
        (1, 1),
        (1, 9),
        (9, 1),
        (7, 2),
        (3, 6),
        (4, 8),
        (37, 70),
        (300, 500),
        (20_011, 5),
        (5, 20_011),
    ] {
        let (doubles, singles) =
            (random::<f64>(rows * columns, 0), random::<f32>(rows * columns, 0));
        for order in ORDERS {
            let place =
                |i, j| if order == Order::RowMajor { i * columns + j } else { j * rows + i };
            let entry = |i, j| doubles[place(i, j)];
            let entries: Vec<_> =
                (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j, entry(i, j)))).collect();
            for matrix in [
                Matrix::dense(&doubles, rows, columns, order),
                Matrix::dense(&singles, rows, columns, order),
            ] {
                let matrix = matrix.unwrap();
                assert_products::<T>(&matrix, &entries, 1);
                assert_products::<T>(&matrix, &entries, 3);
                assert_magnitudes::<T>(&MatrixOperator::new(matrix).unwrap(), entry, "dense");
            }
        }
    }
}

/// Indices are unsorted and repeat, and some lines are empty.
fn sparse_products<T: Real>() {
    for (lines, length, most) in [(1, 1, 1), (9, 30, 5), (3000, 200, 60), (45_000, 50_000, 11)] {
        let offsets: Vec<i32> = (0..=lines)
            .scan(0, |end, k| Some(std::mem::replace(end, *end + (k + 1) % (most + 1))))
            .collect();
        let stored = offsets[lines as usize] as usize;
        let indices: Vec<i32> = random::<f64>(stored, 1)
            .iter()
            .map(|t| (t.abs() * f64::from(length)) as i32 % length)
            .collect();
        let (values, lines, length) = (random::<T>(stored, 2), lines as usize, length as usize);
        let held = (0..lines)
            .flat_map(|line| (offsets[line]..offsets[line + 1]).map(move |k| (line, k as usize)));
        let mut entries: Vec<_> =
            held.map(|(line, k)| (line, indices[k] as usize, values[k].to_f64())).collect();
        let mut matrix =
            Matrix::sparse(&values, &indices, &offsets, lines, length, Order::RowMajor).unwrap();
        for width in [1, 3] {
            assert_products::<T>(&matrix, &entries, width);
            entries.iter_mut().for_each(|(i, j, _)| std::mem::swap(i, j));
            matrix = matrix.transpose();
            assert_products::<T>(&matrix, &entries, 1);
        }
    }
}

/// The singular values crowd against the largest, which is the hard case.
fn estimated_norms_are_above_and_close<T: Real>() {
    for (length, scale) in [(1, 1.0), (3, 1e-8), (40, 1e8), (70, 1.0), (5000, 1e-15), (5000, 1e15)]
    {
        let values: Vec<f64> =
            (1..=length).map(|k| scale * (f64::from(k) / f64::from(length)).sqrt()).collect();
        let (offsets, side) = ((0..=length).collect::<Vec<i32>>(), length as usize);
        let matrix =
            Matrix::sparse(&values, &offsets, &offsets, side, side, Order::RowMajor).unwrap();
        let ratio = operator_norm::<T>(&MatrixOperator::new(matrix).unwrap()).unwrap() / scale;
        assert!((1.0..=1.01).contains(&ratio), "{length} entries of scale {scale}: {ratio}");
    }
    let zero =
        MatrixOperator::new(Matrix::dense(&[0.0; 6], 2, 3, Order::RowMajor).unwrap()).unwrap();
    assert_eq!(operator_norm::<T>(&zero).unwrap(), 0.0);
}

in_both_precisions!(dense_products, sparse_products, estimated_norms_are_above_and_close);

#[test]
fn entries_that_are_not_finite_are_refused_by_place() {
    let values = [1.0, 2.0, 3.0, 4.0, f64::NAN, 6.0];
    for (order, place) in
        ORDERS.into_iter().zip(["NaN at row 1, column 1", "NaN at row 0, column 2"])
    {
        let matrix = Matrix::dense(&values, 2, 3, order).unwrap();
        assert_refused(MatrixOperator::new(matrix.clone()), place);
        assert_refused(MatrixOperator::deferred(matrix).apply(&[0.0; 3], &mut [0.0; 2]), place);
    }
    let sparse = Matrix::sparse(&[f32::INFINITY], &[2], &[0, 0, 1], 2, 3, Order::RowMajor).unwrap();
    assert_refused(MatrixOperator::new(sparse), "infinity at row 1, column 2");
    assert!(
        MatrixOperator::new(Matrix::dense(&[f64::MAX; 4], 2, 2, Order::RowMajor).unwrap()).is_ok()
    );
}

#[test]
fn a_matrix_without_rows_has_a_zero_adjoint() {
    let operator =
        MatrixOperator::new(Matrix::dense::<f64>(&[], 0, 2, Order::RowMajor).unwrap()).unwrap();
    assert_eq!(written::<f64>(2, |out| operator.apply_adjoint(&[], out)), [0.0; 2]);
    assert_refused(operator.on_columns(0), "width");
}
