use fenchel_kernels::array;
use fenchel_systems::Rows::Uniform;
use fenchel_systems::{Route, Usage};

use crate::case::*;

/// Solves for a target that no point meets, with columns of very different sizes.
fn check(table: Table, route: Route) {
    let (size, columns) = (table.columns, spread(7, table.columns, 6.0));
    let usage =
        if route == Route::Iterative { Usage { factorizations: 1, solves: 1 } } else { USAGE };
    let pieces = [Piece::Rows(table.clone().scaled(|_, j| columns[j]), Uniform)];
    let mut system = system::<f64>(size, &pieces, usage);
    assert_eq!(system.route(), route);
    system.factor(&[1e-5], GO).unwrap();
    assert!(system.is_singular() || route == Route::Iterative);
    if route == Route::Iterative {
        system.set_reduction(0.0);
    }
    let targets = [random(1, table.rows)];
    let mut x: Vec<f64> = random(2, size).iter().zip(&columns).map(|(x, c)| x / c).collect();
    let mut solve = || {
        system.solve(None, &targets, &mut x, GO).unwrap();
        x.iter().zip(&columns).map(|(x, c)| x * c).collect::<Vec<_>>()
    };
    let (first, second) = (solve(), solve());
    let mut residual = table.times(&first);
    array::add(&mut residual, -1.0, &targets[0]);
    let gradient = array::norm(&table.adjoint_times(&residual));
    assert!(gradient < 1e-9 * array::norm(&table.adjoint_times(&targets[0])), "{gradient:e}");
    assert!(array::max_norm(&first) < 1e3, "it strays to {:e}", array::max_norm(&first));
    assert!(relative_error(&second, &first) < 1e-9, "a minimizer does not stay");
}

/// Its last `count` columns are combinations of the others, or zero.
fn deficient(seed: u64, rows: usize, size: usize, count: usize) -> Table {
    let free = Table::full(seed, rows, size - count);
    let mut entries = free.entries.clone();
    for k in 0..count.min(count.max(2) - 1) {
        let column = free.times(&random(seed + 1 + k as u64, size - count));
        entries
            .extend(column.into_iter().enumerate().map(|(i, value)| (i, size - count + k, value)));
    }
    Table::listed(rows, size, entries).shown(Shown::Dense)
}

#[test]
fn dense() {
    for seed in 0..10 {
        check(deficient(seed, 150, 100, 1), Route::Dense);
        check(deficient(seed, 150, 100, 30), Route::Dense);
    }
}

#[test]
fn banded() {
    check(Table::sliding(200, &[-1.0, 1.0]), Route::Sparse);
    let differences = Table::sliding(200, &[-1.0, 1.0]);
    check(
        differences.clone().above(&differences.scaled(|i, _| 0.3 + i as f64 / 70.0)),
        Route::Sparse,
    );
}

#[test]
fn sparse() {
    for side in [20, 45, 110] {
        check(Table::grid(side), Route::Sparse);
    }
}

#[test]
fn woodbury() {
    check(Table::full(0, 12, 300), Route::Woodbury);
}

#[test]
fn iterative() {
    check(Table::grid(20).shown(Shown::Cheap), Route::Iterative);
}

#[test]
fn with_every_scale_zero_nothing_moves() {
    for table in [
        Table::full(0, 30, 25),
        Table::grid(5),
        Table::full(0, 1, 25),
        Table::sliding(25, &[1.0, 2.0]),
    ] {
        let pieces = [Piece::Rows(table, Uniform), Piece::Identity(Uniform)];
        let (mut system, mut x) = (system::<f64>(25, &pieces, USAGE), random(0, 25));
        system.factor(&[0.0, 0.0], GO).unwrap();
        system.solve(None, &[Vec::new(), random(1, 25)], &mut x, GO).unwrap();
        assert!(system.is_singular());
        assert_eq!(x, random(0, 25));
    }
}
