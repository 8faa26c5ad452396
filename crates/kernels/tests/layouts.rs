//! Every layout against plain loops over the same entries.

use fenchel_kernels::{
    ColumnCopy, Columns, Design, Matrix, MatrixError, Order, SparseIndex, Square, WeightedRows,
    threads,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Entries that are exact in `f32`, by rows. Column 0 lies far from zero, but for one entry.
struct Table {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
    rng: Xoshiro256PlusPlus,
}

impl Table {
    fn new(rows: usize, columns: usize, density: f64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64((rows * columns) as u64);
        let mut entry = |place: usize| match place % columns {
            0 if place != 0 => 4096.0 + f64::from(rng.random_range(0..8)),
            _ if rng.random_bool(density) => f64::from(rng.random_range(-64..64)) / 16.0,
            _ => 0.0,
        };
        Self { rows, columns, values: (0..rows * columns).map(&mut entry).collect(), rng }
    }

    fn at(&self, i: usize, j: usize) -> f64 {
        self.values[i * self.columns + j]
    }

    fn random(&mut self, length: usize) -> Vec<f64> {
        (0..length).map(|_| self.rng.random_range(0.1..1.0)).collect()
    }

    /// With `messy`, each line is reversed and each entry split in two.
    fn compressed<I: SparseIndex>(&self, order: Order, messy: bool) -> (Vec<f64>, Vec<I>, Vec<I>) {
        let by_rows = order == Order::RowMajor;
        let (lines, length) =
            if by_rows { (self.rows, self.columns) } else { (self.columns, self.rows) };
        let (mut values, mut indices, mut offsets) = (vec![], vec![], vec![I::at(0)]);
        for line in 0..lines {
            for k in (0..length).map(|k| if messy { length - 1 - k } else { k }) {
                let value = if by_rows { self.at(line, k) } else { self.at(k, line) };
                let parts = if value == 0.0 { 0 } else { 1 + usize::from(messy) };
                values.extend(vec![value / parts as f64; parts]);
                indices.extend(vec![I::at(k); parts]);
            }
            offsets.push(I::at(values.len()));
        }
        (values, indices, offsets)
    }

    fn in_every_layout(&self, check: impl Fn(Matrix) + Sync) {
        let (rows, columns) = (self.rows, self.columns);
        let single = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
        let by_columns: Vec<f64> =
            (0..rows * columns).map(|k| self.at(k % rows, k / rows)).collect();
        threads::install(Some(3), usize::MAX, || {
            for (order, values) in
                [(Order::RowMajor, &self.values), (Order::ColumnMajor, &by_columns)]
            {
                check(Matrix::dense(values, rows, columns, order).unwrap());
                check(Matrix::dense(&single(values), rows, columns, order).unwrap());
                let (values, indices, offsets) = self.compressed::<i32>(order, false);
                check(Matrix::sparse(&values, &indices, &offsets, rows, columns, order).unwrap());
                let (values, indices, offsets) = self.compressed::<i64>(order, true);
                check(
                    Matrix::sparse(&single(&values), &indices, &offsets, rows, columns, order)
                        .unwrap(),
                );
            }
        });
    }
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], matrix: &Matrix) {
    assert_eq!(actual.len(), expected.len());
    let scale = expected.iter().fold(1e-300, |scale: f64, value| scale.max(value.abs()));
    for (k, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= 1e-11 * scale,
            "{matrix:?}, entry {k}: {actual} is not {expected}"
        );
    }
}

const SHAPES: [(usize, usize, f64); 5] =
    [(1, 1, 1.0), (37, 13, 0.5), (9001, 43, 0.6), (131, 2503, 0.7), (700, 301, 0.01)];

#[test]
fn products_match_plain_loops() {
    for (rows, columns, density) in SHAPES {
        let mut table = Table::new(rows, columns, density);
        for chosen in [(0..columns).collect::<Vec<_>>(), (0..columns).step_by(3).rev().collect()] {
            let (w, u, mut centres) =
                (table.random(chosen.len()), table.random(rows), table.random(chosen.len()));
            centres.iter_mut().step_by(2).for_each(|centre| *centre = 0.0);
            let x = |i: usize, k: usize| table.at(i, chosen[k]) - centres[k];
            let xw: Vec<f64> =
                (0..rows).map(|i| (0..chosen.len()).map(|k| x(i, k) * w[k]).sum()).collect();
            let over_rows = |term: &dyn Fn(usize, usize) -> f64| -> Vec<f64> {
                (0..chosen.len()).map(|k| (0..rows).map(|i| term(i, k)).sum()).collect()
            };
            table.in_every_layout(|matrix| {
                let matrix = matrix.by_columns(&|| false).unwrap();
                let block = Columns::new(&matrix, &chosen, &centres);
                let (mut z, mut mapped, mut out) =
                    (vec![7.0; rows], vec![7.0; rows], vec![7.0; chosen.len()]);
                block.multiply(&w, &mut z);
                assert_close(&z, &xw, &matrix);
                block.correlate(&u, &mut out);
                assert_close(&out, &over_rows(&|i, k| x(i, k) * u[i]), &matrix);

                let weigh = |first: usize, z: &mut [f64], mapped: &mut [f64]| {
                    (0..z.len()).for_each(|i| mapped[i] = u[first + i] * z[i]);
                    z.len() as f64
                };
                assert_eq!(block.round_trip(&w, &mut z, weigh, &mut mapped, &mut out), rows as f64);
                assert_close(&out, &over_rows(&|i, k| x(i, k) * u[i] * xw[i]), &matrix);

                let mut sums = vec![[7.0; 2]; chosen.len()];
                block.weighted_sums(&u, &mut sums);
                assert_close(
                    &sums.iter().map(|sums| sums[1]).collect::<Vec<_>>(),
                    &over_rows(&|i, k| u[i] * x(i, k).powi(2)),
                    &matrix,
                );

                let mut copy = ColumnCopy::default();
                copy.append(block.slice(0..1));
                copy.append(block);
                copy.retain(&(1..=chosen.len()).collect::<Vec<_>>());
                let copy = copy.values();
                assert_close(
                    copy,
                    &(0..rows * chosen.len())
                        .map(|place| x(place % rows, place / rows))
                        .collect::<Vec<_>>(),
                    &matrix,
                );
            });
        }
    }
}

#[test]
fn predictions_match_plain_loops() {
    for (rows, columns, density) in SHAPES {
        let mut table = Table::new(rows, columns, density);
        let (w, all): (_, Vec<usize>) = (table.random(columns), (0..columns).collect());
        let xw = |i: usize| (0..columns).map(|j| table.at(i, j) * w[j]).sum::<f64>();
        let some: Vec<usize> = (0..rows).filter(|i| i % 3 != 1).chain([0]).collect();
        let expected: Vec<f64> =
            some.iter().map(|&i| xw(i)).chain(some.iter().map(|&i| 2.0 * table.at(i, 0))).collect();
        table.in_every_layout(|matrix| {
            assert_close(
                &matrix.multiply(&w, 1).unwrap(),
                &(0..rows).map(xw).collect::<Vec<_>>(),
                &matrix,
            );
            let matrix = matrix.by_columns(&|| false).unwrap();
            assert_close(
                &matrix.multiply_rows(&some, &[(&all, &w), (&[0], &[2.0])]),
                &expected,
                &matrix,
            );
        });
    }
}

#[test]
fn a_gram_matrix_grown_in_stages_matches_plain_loops() {
    for (rows, columns, density) in [(37, 13, 0.5), (3001, 43, 0.6), (300, 601, 0.01)] {
        let mut table = Table::new(rows, columns, density);
        let mut d = table.random(rows);
        d[rows / 4..rows / 2].fill(0.0);
        let (chosen, centres): (Vec<usize>, _) = ((1..columns).collect(), vec![0.0; columns - 1]);
        let product =
            |a: usize, b: usize| (0..rows).map(|i| d[i] * table.at(i, a) * table.at(i, b)).sum();
        let expected: Vec<Vec<f64>> =
            chosen.iter().map(|&a| chosen.iter().map(|&b| product(a, b)).collect()).collect();
        let expected_sums: Vec<f64> =
            chosen.iter().map(|&j| (0..rows).map(|i| d[i] * table.at(i, j)).sum()).collect();
        table.in_every_layout(|matrix| {
            let matrix = matrix.by_columns(&|| false).unwrap();
            let (block, mut gram, mut sums) =
                (Columns::new(&matrix, &chosen, &centres), Square::default(), vec![]);
            for size in [3, chosen.len() - 1, chosen.len()] {
                block
                    .slice(0..size)
                    .extend_gram(&WeightedRows::new(&d), &mut gram, &mut sums, &|| false)
                    .unwrap();
            }
            (0..chosen.len()).for_each(|k| assert_close(gram.column(k), &expected[k], &matrix));
            assert_close(&sums, &expected_sums, &matrix);
        });
    }
}

#[test]
fn a_design_measures_its_columns() {
    for (rows, columns, density) in SHAPES {
        let mut table = Table::new(rows, columns, density);
        let (mut shares, probe) = (table.random(rows), table.random(rows));
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
        let over_rows = |term: &dyn Fn(usize, usize) -> f64| -> Vec<f64> {
            (0..columns).map(|j| (0..rows).map(|i| term(i, j)).sum()).collect()
        };
        let roots = |squares: Vec<f64>| squares.into_iter().map(f64::sqrt).collect::<Vec<_>>();
        let means = over_rows(&|i, j| shares[i] * table.at(i, j));
        table.in_every_layout(|matrix| {
            for intercept in [true, false] {
                let (design, products) =
                    Design::new(matrix.by_columns(&|| false).unwrap(), intercept, &shares, &probe)
                        .unwrap();
                let centred = |i: usize, j: usize| table.at(i, j) - design.centres()[j];
                assert_close(
                    design.deviations(),
                    &roots(over_rows(&|i, j| shares[i] * (table.at(i, j) - means[j]).powi(2))),
                    &matrix,
                );
                assert_close(
                    design.norms(),
                    &roots(over_rows(&|i, j| shares[i] * centred(i, j).powi(2))),
                    &matrix,
                );
                assert_close(&products, &over_rows(&|i, j| probe[i] * centred(i, j)), &matrix);
                assert_close(
                    &design.centres()[..1],
                    &[if intercept { means[0] } else { 0.0 }],
                    &matrix,
                );
            }
        });
    }
}

#[test]
fn an_entry_that_is_not_finite_is_located() {
    let mut table = Table::new(20, 9, 0.5);
    table.values[7 * 9 + 4] = f64::INFINITY;
    let mut shares = vec![1.0 / 19.0; 20];
    shares[7] = 0.0;
    table.in_every_layout(|matrix| {
        let expected = Some(MatrixError::NotFinite { row: 7, column: 4, value: f64::INFINITY });
        for width in [1, 3, 20] {
            assert_eq!(matrix.multiply(&vec![0.0; 9 * width], width).err(), expected);
        }
        assert_eq!(
            Design::new(matrix.by_columns(&|| false).unwrap(), true, &shares, &shares).err(),
            expected
        );
    });
}

#[test]
fn malformed_arrays_are_refused() {
    let sparse = |indices: &[i32], offsets: &[i32]| {
        Matrix::sparse(&[1.0, 2.0], indices, offsets, 3, 2, Order::ColumnMajor).map(drop)
    };
    assert_eq!(sparse(&[2, 0], &[0, 1, 2]), Ok(()));
    for (indices, offsets) in [
        (&[3, 0], &[0, 1, 2][..]),
        (&[-1, 0], &[0, 1, 2]),
        (&[0, 1], &[0, 2, 1]),
        (&[0, 1], &[0, 1, 3]),
        (&[0, 1], &[1, 1, 2]),
        (&[0, 1], &[0, 2]),
    ] {
        assert!(
            matches!(sparse(indices, offsets), Err(MatrixError::Malformed(_))),
            "{indices:?} {offsets:?}"
        );
    }
    assert!(Matrix::dense(&[1.0; 5], 2, 3, Order::RowMajor).is_err());
}

#[test]
fn summaries_match_plain_loops() {
    for (rows, columns, density) in [(37, 13, 0.5), (9001, 43, 0.6), (61, 1203, 0.7)] {
        let mut table = Table::new(rows, columns, density);
        let (centres, weights, all): (_, _, Vec<usize>) =
            (table.random(columns), table.random(columns), (0..columns).collect());
        let u: Vec<f64> = table.random(rows).iter().map(|u| u - 0.4).collect();
        let x = |i: usize, j: usize| table.at(i, j) - centres[j];
        table.in_every_layout(|matrix| {
            let matrix = matrix.by_columns(&|| false).unwrap().sketched(&|| false).unwrap();
            let (sketch, mut estimates) = (matrix.sketch().unwrap(), vec![0.0; columns]);
            let doubt = sketch.correlate(&u, &centres, &mut estimates);
            assert!(doubt < u.iter().map(|u| u.abs()).sum());
            for (j, estimate) in estimates.iter().enumerate() {
                let product: f64 = (0..rows).map(|i| x(i, j) * u[i]).sum();
                assert!(
                    (estimate - product).abs() <= doubt * sketch.steps()[j],
                    "{matrix:?}, column {j}"
                );
            }
            if rows < columns {
                let gram =
                    Columns::new(&matrix, &all, &centres).row_gram(&weights, &|| false).unwrap();
                let product =
                    |a: usize, b: usize| (0..columns).map(|j| weights[j] * x(a, j) * x(b, j)).sum();
                (0..rows).for_each(|a| {
                    assert_close(
                        gram.column(a),
                        &(0..rows).map(|b| product(a, b)).collect::<Vec<_>>(),
                        &matrix,
                    )
                });
            }
        });
    }
}
