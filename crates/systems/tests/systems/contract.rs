use fenchel_core::Error;
use fenchel_kernels::array;
use fenchel_systems::Rows::{Fixed, Uniform, Varying};
use fenchel_systems::{Block, Route, System, Usage};

use crate::case::*;

#[test]
fn what_does_not_fit_is_refused() {
    let table = Table::full(0, 4, 3);
    let plan = |size, block| System::<f64>::new(size, vec![block], USAGE);
    assert!(plan(4, Block::Rows(Some(&table), Uniform)).is_err());
    assert!(plan(3, Block::Hessian(&table)).is_err());
    assert!(plan(3, Block::Rows(None, Fixed(vec![1.0, -1.0, 1.0]))).is_err());
    let mut system = plan(3, Block::Rows(Some(&table), Uniform)).unwrap();
    assert!(system.solve(None, &[], &mut [0.0; 3], GO).is_err());
    for scales in [&[f64::NAN][..], &[-1.0], &[1.0, 1.0]] {
        assert!(system.factor(scales, GO).is_err());
    }
    system.factor(&[1.0], GO).unwrap();
    assert!(system.solve(None, &[vec![0.0; 3]], &mut [0.0; 3], GO).is_err());
    assert!(system.solve(None, &[], &mut [0.0; 2], GO).is_err());
}

fn tables() -> [Table; 4] {
    [
        Table::full(0, 500, 400),
        Table::grid(20),
        Table::sliding(400, &[1.0, 2.0]),
        Table::full(0, 9, 400),
    ]
}

#[test]
fn a_stopped_factorization_can_be_repeated() {
    for table in tables() {
        let pieces = [Piece::Rows(table.clone(), Uniform), Piece::Identity(Uniform)];
        let (mut system, mut x) = (system::<f64>(400, &pieces, USAGE), vec![0.0; 400]);
        assert!(matches!(system.factor(&[1.0, 1.0], &|| true), Err(Error::Cancelled)));
        system.factor(&[1.0, 1.0], GO).unwrap();
        let point = random(1, 400);
        system.solve(None, &[table.times(&point), point.clone()], &mut x, GO).unwrap();
        assert!(relative_error(&x, &point) < 1e-12);
    }
}

#[test]
fn weights_that_are_not_finite_leave_no_trace() {
    for table in tables() {
        let pieces = [Piece::Rows(table.clone(), Varying), Piece::Identity(Uniform)];
        let (mut system, point) = (system::<f64>(400, &pieces, USAGE), random(1, 400));
        let mut x = Vec::new();
        for weight in [f64::NAN, f64::INFINITY, 1.0] {
            x = vec![0.0; 400];
            system.weights_mut(0)[3] = weight;
            system.factor(&[1.0, 1.0], GO).unwrap();
            system.solve(None, &[table.times(&point), point.clone()], &mut x, GO).unwrap();
        }
        assert!(relative_error(&x, &point) < 1e-12);
    }
}

#[test]
fn multipliers_of_heavy_rows_balance_the_gradient() {
    let table = Table::full(0, 9, 200);
    let pieces = [Piece::Rows(table.clone(), Uniform), Piece::Identity(Uniform)];
    let (mut system, mut x) = (system::<f64>(200, &pieces, USAGE), vec![0.0; 200]);
    let (targets, mut images, mut multipliers) = ([random(1, 9)], [vec![0.0; 9]], [0.0; 9]);
    system.factor(&[1e30, 1.0], GO).unwrap();
    system.solve_with_images(None, &targets, &mut x, &mut images, GO).unwrap();
    system.multipliers(0, &targets[0], &images[0], &mut multipliers);
    array::scale(&mut x, -1.0);
    assert!(relative_error(&table.adjoint_times(&multipliers), &x) < 1e-13);
}

#[test]
fn warm_started_conjugate_gradients_converge_over_the_calls() {
    let table = Table::grid(20).shown(Shown::Cheap);
    let (pieces, once) = (
        [Piece::Rows(table.clone(), Uniform), Piece::Identity(Uniform)],
        Usage { factorizations: 1, solves: 1 },
    );
    let (mut system, mut x, point) =
        (system::<f64>(400, &pieces, once), vec![0.0; 400], random(1, 400));
    assert_eq!(system.route(), Route::Iterative);
    system.factor(&[1.0, 1.0], GO).unwrap();
    let errors = [(); 12].map(|()| {
        system.solve(None, &[table.times(&point), point.clone()], &mut x, GO).unwrap();
        relative_error(&x, &point)
    });
    assert!((1e-4..0.2).contains(&errors[0]) && errors[11] < 1e-12, "{errors:?}");
    let blocks = vec![Block::<f64>::Rows(Some(&table), Uniform)];
    assert!(System::direct(400, blocks, once, 100_000).unwrap().is_none());
}
