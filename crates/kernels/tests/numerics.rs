//! The elementary functions against the standard library, the factor against its matrix, and sums
//! against each other.

use fenchel_kernels::{Cholesky, FactorError, array, math, threads};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[test]
fn elementary_functions_are_within_three_units() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let check = |name: &str, x: f64, ours: f64, reference: f64| {
        assert!(
            ours.to_bits().abs_diff(reference.to_bits()) <= 3,
            "{name}({x:e}) = {ours:e}, not {reference:e}"
        );
    };
    for _ in 0..100_000 {
        let (wide, near) = (rng.random_range(-700.0..700.0_f64), rng.random_range(-1.0..1.0_f64));
        for x in [wide, near] {
            check("exp", x, math::exp(x), x.exp());
            check("ln", x.exp(), math::ln(x.exp()), x.exp().ln());
        }
        for x in [wide.exp(), near, near * 1e-9] {
            check("ln_1p", x, math::ln_1p(x), x.ln_1p());
        }
    }
    assert_eq!((math::exp(0.0), math::ln(1.0), math::ln_1p(0.0)), (1.0, 0.0, 0.0));
}

#[test]
fn a_factor_follows_rows_that_come_and_go() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let entry = |a: usize, b: usize| 0.9_f64.powi(a.abs_diff(b) as i32);
    let (mut factor, mut members, mut next) = (Cholesky::default(), Vec::new(), 0..);
    for added in [1, 5, 300, 0, 2, 220] {
        members.extend(next.by_ref().take(added));
        let row = |i: usize, out: &mut [f64]| {
            (0..=i).for_each(|j| out[j] = entry(members[i], members[j]))
        };
        factor.extend(members.len(), row, &|| false).unwrap();
        let removed: Vec<usize> =
            (0..members.len()).filter(|&i| i == 4 || rng.random_bool(0.03)).collect();
        factor.remove(&removed).unwrap();
        for &i in removed.iter().rev() {
            members.remove(i);
        }

        let x: Vec<f64> = members.iter().map(|_| rng.random_range(-1.0..1.0)).collect();
        let mut b: Vec<f64> = members
            .iter()
            .map(|&a| members.iter().zip(&x).map(|(&b, x)| entry(a, b) * x).sum())
            .collect();
        factor.solve(&mut b);
        assert!(b.iter().zip(&x).all(|(solved, x)| (solved - x).abs() < 1e-11));
    }
}

#[test]
fn a_factor_reports_why_it_stopped() {
    let indefinite =
        |i: usize, out: &mut [f64]| out.copy_from_slice(&[[1.0, 2.0], [2.0, 1.0]][i][..=i]);
    assert_eq!(Cholesky::default().extend(2, indefinite, &|| false), Err(FactorError::Indefinite));
    assert_eq!(Cholesky::default().extend(2, indefinite, &|| true), Err(FactorError::Interrupted));
}

#[test]
fn sums_have_the_same_bits_however_they_run() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for length in [0, 15, 531, 600_001] {
        let [a, b] = [(); 2]
            .map(|()| (0..length).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f64>>());
        let sums = || [array::dot(&a, &b), array::norm(&a), array::max_norm(&a)];
        let largest = a.iter().fold(0.0, |most, a| a.abs().max(most));
        let expected =
            [array::sum([&a, &b], |[a, b]| a * b), array::sum([&a], |[a]| a * a).sqrt(), largest];
        assert_eq!(sums(), expected);
        assert_eq!(threads::install(Some(3), usize::MAX, sums), expected);
        (0..20).for_each(|_| assert_eq!(threads::assisted(sums), expected));
    }
}

#[test]
fn a_panic_in_either_task_reaches_an_assisted_caller() {
    for faulty in 0..2 {
        let task = |own: usize| {
            std::thread::sleep(std::time::Duration::from_millis(2));
            assert_ne!(own, faulty);
        };
        let both = || threads::assisted(|| threads::join(usize::MAX, || task(0), || task(1)));
        assert!(std::panic::catch_unwind(both).is_err());
        assert_eq!(threads::available(), 1);
    }
    assert_eq!(threads::assisted(|| threads::map(0..3, usize::MAX, |k| k + 1)), [1, 2, 3]);
}
