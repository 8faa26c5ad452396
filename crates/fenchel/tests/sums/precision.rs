use fenchel::{Control, Method, minimize};

use crate::problems::{all, attempt};

#[test]
fn single_precision_proves_what_double_precision_finds() {
    let control = Control { tol: 1e-4, max_iter: Some(20_000), ..Control::default() };
    for (single, double) in all::<f32>().unwrap().iter().zip(all::<f64>().unwrap()) {
        let best = minimize(&double).unwrap();
        assert!(best.success());
        for &method in Method::ALL.iter().filter(|&&method| method != Method::MirrorDescent) {
            let Some(solution) = attempt(single, method, control) else { continue };
            assert!(solution.success(), "{method}: {}", solution.message());
            let excess = solution.objective - best.objective;
            assert!(excess.abs() <= 1e-4 * best.objective.abs(), "{method}: {excess}");
            assert!(solution.gap.is_none_or(|gap| gap >= excess), "{method}");
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    for problem in all::<f64>().unwrap() {
        let run = |threads| {
            let control = Control { threads: Some(threads), ..Control::default() };
            // Inside a pool, even a small problem shares out what it can.
            fenchel::threads::install(Some(threads), usize::MAX, || {
                attempt(&problem, Method::Auto, control)
            })
        };
        assert_eq!(run(1), run(3));
    }
}
