//! Iterations allocate nothing, and a solve takes a bounded multiple of its variables.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Mutex;

use fenchel::{Control, Error, Method, Progress, Settings, Term, minimize_with};

use crate::problems::{SIDE, all, attempt, over_rows};

thread_local! {
    /// This thread's allocations, the bytes that it holds, and the most that it has held.
    static USAGE: Cell<(usize, isize, isize)> = const { Cell::new((0, 0, 0)) };
}

struct Counting;

#[expect(unsafe_code)]
// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (count, held, most) = USAGE.get();
        let held = held + layout.size().cast_signed();
        USAGE.set((count + 1, held, most.max(held)));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let (count, held, most) = USAGE.get();
        USAGE.set((count, held - layout.size().cast_signed(), most));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn iterations_allocate_nothing() {
    let (mut runs, control) =
        (0, Control { tol: 0.0, max_iter: Some(60), threads: Some(1), ..Control::default() });
    let (images, fits) = (all::<f64>().unwrap(), over_rows().unwrap());
    let in_passes = Method::ALL.iter().filter(|method| method.options().contains(&"seed"));
    let on_images = images.iter().flat_map(|p| Method::ALL.iter().map(move |m| (p, m)));
    let on_fits = fits.iter().flat_map(|p| in_passes.clone().map(move |m| (p, m)));
    for (problem, &method) in on_images.chain(on_fits) {
        let counts = Mutex::new(Vec::with_capacity(61));
        let monitor = |_: &Progress| counts.lock().unwrap().push(USAGE.get().0);
        let settings = Settings { method, control, monitor: Some(&monitor), ..Settings::default() };
        match minimize_with(problem, &settings) {
            Err(Error::Invalid { reason, .. }) if reason.contains("does not apply") => continue,
            outcome => assert_eq!(outcome.unwrap().iterations, 60, "{method}"),
        }
        // Work space is made on first use.
        let counts = counts.into_inner().unwrap();
        let allocating = counts[10..].windows(2).filter(|pair| pair[1] > pair[0]).count();
        assert_eq!(allocating, 0, "{method}: {counts:?}");
        runs += 1;
    }
    assert!(runs >= 64, "only {runs} methods applied");
}

#[test]
fn memory_is_a_bounded_multiple_of_the_variables() {
    let control = Control { max_iter: Some(60), threads: Some(1), ..Control::default() };
    let limits =
        [(Method::Fista, 30), (Method::Lbfgs, 30), (Method::CondatVu, 45), (Method::Admm, 45)];
    for problem in all::<f64>().unwrap() {
        let length =
            |term: &Term<f64>| term.operator.as_ref().map_or(SIDE * SIDE, |map| map.shape().0);
        let variables: usize = problem.terms().iter().map(length).sum();
        for (method, limit) in limits {
            USAGE.set((0, 0, 0));
            if attempt(&problem, method, control).is_none() {
                continue;
            }
            let multiple = USAGE.get().2.cast_unsigned() / (8 * variables);
            assert!(multiple <= limit, "{method} takes {multiple} times its variables");
        }
    }
}
