use fenchel_core::Operator;
use fenchel_kernels::{Real, threads};
use fenchel_operators::{Boundary, Gradient, Mask};
use fenchel_systems::Rows::{Fixed, Uniform, Varying};
use fenchel_systems::{Block, Route, System, Usage};

use crate::case::*;

/// Factors three times, with scales that change in proportion and then apart.
fn compare<T: Real>(size: usize, pieces: &[Piece], route: Route, tolerance: f64) {
    let usage =
        if route == Route::Iterative { Usage { factorizations: 1, solves: 1 } } else { USAGE };
    let mut system = system::<T>(size, pieces, usage);
    assert_eq!(system.route(), route);
    if route == Route::Iterative {
        system.set_reduction(0.0);
    }
    let (identity, linear) = (Table::sliding(size, &[1.0]), random(1, size));
    for (round, (seed, multiple)) in [(2, 1.0), (2, 3.0), (3, 1.0)].into_iter().enumerate() {
        let scales: Vec<f64> =
            spread(seed, pieces.len(), 0.5).iter().map(|s| multiple * s).collect();
        let mut normal: Vec<Vec<f64>> =
            linear.iter().map(|&c| [vec![0.0; size], vec![c]].concat()).collect();
        let (mut targets, mut tables) = (Vec::new(), Vec::new());
        for (block, (piece, &scale)) in pieces.iter().zip(&scales).enumerate() {
            let (table, rows) = match piece {
                Piece::Identity(rows) => (&identity, rows),
                Piece::Rows(table, rows) => (table, rows),
                Piece::Hessian(table) => {
                    table.entries.iter().for_each(|&(i, j, value)| normal[i][j] += scale * value);
                    targets.push(Vec::new());
                    tables.push(table);
                    continue;
                }
            };
            let weights = match rows {
                Uniform => vec![1.0; table.rows],
                Fixed(weights) => weights.clone(),
                Varying => {
                    let weights = spread(round as u64, table.rows, 1.0);
                    system.weights_mut(block).copy_from_slice(&convert(&weights));
                    weights
                }
            };
            let weighted =
                table.clone().shown(Shown::Triplets).scaled(|i, _| (scale * weights[i]).sqrt());
            weighted.gram().entries.iter().for_each(|&(i, j, value)| normal[i][j] += value);
            let target =
                if block == round { Vec::new() } else { random(9 + block as u64, table.rows) };
            for &(i, j, value) in table.entries.iter().filter(|_| !target.is_empty()) {
                normal[j][size] += scale * weights[i] * value * target[i];
            }
            targets.push(convert(&target));
            tables.push(table);
        }
        let mut x: Vec<T> = convert(&random(4, size));
        let mut images: Vec<_> =
            tables.iter().map(|table| vec![T::default(); table.rows]).collect();
        system.factor(&scales, GO).unwrap();
        system
            .solve_with_images(Some(&convert(&linear)), &targets, &mut x, &mut images, GO)
            .unwrap();
        let expected = eliminate(normal);
        let error = relative_error(&convert(&x), &expected);
        assert!(error < tolerance, "round {round}: {error:e}");
        for (image, table) in images.iter().zip(tables) {
            let error = relative_error(&convert(image), &table.times(&expected));
            assert!(error < 100.0 * tolerance, "an image in round {round}: {error:e}");
        }
    }
}

fn check(size: usize, pieces: &[Piece], route: Route) {
    compare::<f64>(size, pieces, route, 1e-10);
    compare::<f32>(size, pieces, route, 1e-3);
}

fn ones(size: usize) -> Table {
    Table::sliding(size, &vec![1.0; size])
}

#[test]
fn diagonal() {
    check(7, &[Piece::Identity(Uniform), Piece::Identity(Uniform)], Route::Diagonal);
    let picks = Piece::Rows(Table::scattered(0, 30, 20, 1), Varying);
    let hessian = Piece::Hessian(Table::sliding(20, &[2.0]));
    check(20, &[picks, hessian, Piece::Identity(Fixed(spread(0, 20, 1.0)))], Route::Diagonal);
}

#[test]
fn dense() {
    for size in [1, 5, 48, 130] {
        let tall = Piece::Rows(Table::full(0, 3 * size + 1, size), Varying);
        let hessian = Piece::Hessian(Table::full(1, 4, size).gram());
        let sparse = Piece::Rows(Table::scattered(2, 40, size, 3), Fixed(spread(3, 40, 1.0)));
        check(size, &[tall, hessian, sparse, Piece::Identity(Uniform)], Route::Dense);
    }
}

#[test]
fn a_small_opaque_operator_is_materialized() {
    let piece = |rows| Piece::Rows(Table::full(0, rows, 60).shown(Shown::Opaque), Uniform);
    check(60, &[piece(90)], Route::Dense);
    check(60, &[piece(5), Piece::Identity(Uniform)], Route::Woodbury);
}

#[test]
fn banded() {
    for width in [2, 3, 4, 5, 7, 17] {
        let wide = Piece::Rows(Table::sliding(150, &random(0, width)), Varying);
        let narrow = Piece::Rows(Table::sliding(150, &[-1.0, 1.0]), Uniform);
        check(150, &[wide, Piece::Identity(Uniform), narrow], Route::Sparse);
    }
}

#[test]
fn sparse() {
    check(400, &[Piece::Rows(Table::grid(20), Varying), Piece::Identity(Uniform)], Route::Sparse);
    let hessian = Piece::Hessian(Table::sliding(300, &[1.0, -2.0, 1.0]).gram());
    check(300, &[hessian, Piece::Identity(Varying)], Route::Sparse);
    // A full corner makes long supernodes.
    let corner =
        Piece::Rows(Table::listed(900, 900, Table::scattered(0, 900, 200, 6).entries), Uniform);
    check(
        900,
        &[Piece::Rows(Table::grid(30), Uniform), corner, Piece::Identity(Uniform)],
        Route::Sparse,
    );
}

#[test]
fn woodbury_on_a_diagonal() {
    for (rows, diagonal) in [(Uniform, Uniform), (Varying, Uniform), (Uniform, Varying)] {
        check(
            200,
            &[Piece::Rows(Table::full(0, 20, 200), rows), Piece::Identity(diagonal)],
            Route::Woodbury,
        );
    }
    let [a, sum] = [Table::full(0, 20, 200), ones(200)].map(|table| Piece::Rows(table, Uniform));
    check(200, &[a, sum, Piece::Identity(Uniform)], Route::Woodbury);
    let [a, b] = [0, 2].map(|seed| Piece::Rows(Table::scattered(seed, 30, 600, 25), Varying));
    check(600, &[a, Piece::Identity(Varying), b], Route::Woodbury);
}

#[test]
fn a_few_long_rows_do_not_fill_a_sparse_factor() {
    let stacked = Piece::Rows(Table::sliding(300, &[-1.0, 1.0]).above(&ones(300)), Varying);
    check(300, &[stacked, Piece::Identity(Uniform)], Route::Woodbury);
    let [grid, wide] =
        [Table::grid(20), Table::full(0, 6, 400)].map(|table| Piece::Rows(table, Uniform));
    check(400, &[wide, grid, Piece::Identity(Uniform)], Route::Woodbury);
}

#[test]
fn woodbury_with_a_singular_core() {
    let wide = Piece::Rows(Table::full(0, 10, 300), Uniform);
    let free = Piece::Identity(Fixed((0..300).map(|j| f64::from(j >= 3)).collect()));
    compare::<f64>(300, &[wide.clone(), free], Route::Woodbury, 1e-9);
    let differences = Piece::Rows(Table::sliding(300, &[-1.0, 1.0]), Uniform);
    compare::<f64>(300, &[wide, differences], Route::Woodbury, 1e-8);
}

#[test]
fn iterative() {
    let columns = spread(5, 400, 1.0);
    let rows = Piece::Rows(Table::grid(20).scaled(|_, j| columns[j]).shown(Shown::Cheap), Varying);
    let hessian = Piece::Hessian(Table::scattered(0, 50, 400, 3).gram().shown(Shown::Cheap));
    check(400, &[rows, hessian, Piece::Identity(Uniform)], Route::Iterative);
}

fn table_of(operator: &dyn Operator<f64>) -> Table {
    let ((rows, columns), mut entries) = (operator.shape(), Vec::new());
    for j in 0..columns {
        let (unit, mut column): (Vec<f64>, _) =
            ((0..columns).map(|k| f64::from(k == j)).collect(), vec![0.0; rows]);
        operator.apply(&unit, &mut column).unwrap();
        entries.extend((0..rows).map(|i| (i, j, column[i])));
    }
    Table::listed(rows, columns, entries)
}

#[test]
fn transform() {
    for boundary in [Boundary::Reflect, Boundary::Periodic] {
        let gradient = Gradient::new(&[6, 9], boundary).unwrap();
        let blocks = vec![Block::Rows(None, Uniform), Block::Rows(Some(&gradient), Uniform)];
        let mut system = System::new(54, blocks, USAGE).unwrap();
        assert_eq!(system.route(), Route::Transform);
        let (targets, mut x) = ([random(0, 54), random(1, 108)], vec![0.0; 54]);
        for scale in [0.5, 40.0] {
            system.factor(&[1.0, scale], GO).unwrap();
            system.solve(None, &targets, &mut x, GO).unwrap();
            let expected = nearest(&table_of(&gradient), 1.0 / scale, &targets[0], &targets[1]);
            assert!(relative_error(&x, &expected) < 1e-12);
        }
        // Differences alone leave the mean as it came.
        let mean = x.iter().sum::<f64>();
        system.factor(&[0.0, 1.0], GO).unwrap();
        system.solve(None, &targets, &mut x, GO).unwrap();
        assert!(system.is_singular() && (x.iter().sum::<f64>() - mean).abs() < 1e-12);
    }
}

#[test]
fn a_transform_preconditions_a_masked_image() {
    let size = 600 * 600;
    let gradient = Gradient::new(&[600, 600], Boundary::Reflect).unwrap();
    let mask = Mask::new(random(0, size).iter().map(|&r| r > 0.0).collect::<Vec<_>>()).unwrap();
    let blocks = vec![Block::Rows(Some(&mask), Uniform), Block::Rows(Some(&gradient), Uniform)];
    let mut system = System::<f64>::new(size, blocks, USAGE).unwrap();
    assert_eq!(system.route(), Route::Iterative);
    system.set_reduction(1e-8);
    system.factor(&[1.0, 1e3], GO).unwrap();
    // The stop is polled once an iteration. A diagonal preconditioner would take over a thousand.
    let polls = std::sync::atomic::AtomicUsize::new(0);
    let stop = || polls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 12;
    let mut x = vec![0.0; size];
    system.solve(None, &[vec![2.0; size]], &mut x, &stop).unwrap();
    assert!(relative_error(&x, &vec![2.0; size]) < 1e-7);
}

#[test]
fn rows_may_outweigh_the_diagonal_by_any_factor() {
    let cases = [
        (Table::full(0, 15, 120), Route::Woodbury),
        (Table::sliding(120, &[1.0, -2.0, 1.0]), Route::Sparse),
    ];
    for (table, route) in cases {
        let pieces = [Piece::Identity(Uniform), Piece::Rows(table.clone(), Uniform)];
        let mut system = system::<f64>(120, &pieces, USAGE);
        assert_eq!(system.route(), route);
        let target = if route == Route::Woodbury { random(2, 15) } else { vec![0.0; 118] };
        let (targets, mut x) = ([random(1, 120), target], vec![0.0; 120]);
        for weight in [1e12, 1e20] {
            system.factor(&[1.0, weight], GO).unwrap();
            system.solve(None, &targets, &mut x, GO).unwrap();
            let error =
                relative_error(&x, &nearest(&table, 1.0 / weight, &targets[0], &targets[1]));
            assert!(error < 1e-9, "{route}, {weight:e}: {error:e}");
        }
    }
}

#[test]
fn the_scales_of_columns_do_not_matter() {
    let tall = Table::full(0, 500, 400);
    for table in [tall, Table::grid(20), Table::sliding(400, &[1.0, -1.0]), Table::full(0, 9, 400)]
    {
        let solve = |columns: &[f64]| {
            let diagonal = Piece::Identity(Fixed(columns.iter().map(|c| c * c).collect()));
            let pieces = [Piece::Rows(table.clone().scaled(|_, j| columns[j]), Uniform), diagonal];
            let (mut system, mut x) = (system::<f64>(400, &pieces, USAGE), vec![0.0; 400]);
            system.factor(&[1.0, 0.1], GO).unwrap();
            system.solve(None, &[random(1, table.rows)], &mut x, GO).unwrap();
            assert!(!system.is_singular());
            x.iter().zip(columns).map(|(x, c)| x * c).collect::<Vec<_>>()
        };
        assert!(relative_error(&solve(&spread(2, 400, 6.0)), &solve(&[1.0; 400])) < 1e-10);
    }
}

#[test]
fn threads_change_no_bit() {
    for (rows, size) in [(900, 600), (500, 1500)] {
        let pieces = [Piece::Rows(Table::full(0, rows, size), Uniform), Piece::Identity(Uniform)];
        let solve = |count| {
            threads::install(Some(count), usize::MAX, || {
                let (mut system, mut x) = (system::<f64>(size, &pieces, USAGE), vec![0.0; size]);
                system.factor(&[1.0, 1.0], GO).unwrap();
                system.solve(None, &[random(1, rows)], &mut x, GO).unwrap();
                x
            })
        };
        assert_eq!(solve(1), solve(3));
    }
}
