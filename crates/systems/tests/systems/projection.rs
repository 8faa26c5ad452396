use std::sync::Arc;

use fenchel_kernels::Real;
use fenchel_systems::{Projector, Route};

use crate::case::*;

/// Projects with every row repeated, and all rows scaled over many decades.
fn check<T: Real>(table: &Table, decades: f64, tolerance: f64) -> Route {
    let (v, target) = (random(1, table.columns), table.times(&random(2, table.columns)));
    let scales = spread(3, 2 * table.rows, decades);
    let redundant = table.clone().above(table).scaled(|i, _| scales[i]);
    let scaled_target: Vec<f64> = target.iter().cycle().zip(&scales).map(|(b, s)| b * s).collect();
    let projector = Projector::<T>::new(Arc::new(redundant));
    let mut x = convert(&v);
    projector.project(&scaled_target.into(), &mut x).unwrap();
    let error = relative_error(&convert(&x), &nearest(table, 0.0, &v, &target));
    assert!(error < tolerance, "{error:e}");
    projector.prepare(GO).unwrap()
}

#[test]
fn rows_may_be_redundant_and_badly_scaled() {
    let cases = [
        (Table::full(0, 30, 100), Route::Dense),
        (Table::full(0, 30, 100).shown(Shown::Opaque), Route::Dense),
        (Table::scattered(0, 200, 900, 3), Route::Sparse),
        (Table::sliding(60, &[1.0; 60]), Route::Sparse),
    ];
    for (table, route) in cases {
        assert_eq!(check::<f64>(&table, 8.0, 1e-12), route);
        check::<f32>(&table, 3.0, 1e-4);
    }
}

#[test]
fn an_ill_conditioned_projection_is_refined() {
    let size = 2000;
    let projector = Projector::<f64>::new(Arc::new(Table::sliding(size, &[1.0, -2.0, 1.0])));
    let mut x = random(0, size);
    let places: Vec<f64> = (0..size).map(|i| i as f64 - (size - 1) as f64 / 2.0).collect();
    let dot = fenchel_kernels::vector::dot;
    let (mean, slope) =
        (x.iter().sum::<f64>() / size as f64, dot(&x, &places) / dot(&places, &places));
    projector.project(&0.0.into(), &mut x).unwrap();
    let line: Vec<f64> = places.iter().map(|t| mean + slope * t).collect();
    assert!(relative_error(&x, &line) < 1e-8, "{:e}", relative_error(&x, &line));
}
