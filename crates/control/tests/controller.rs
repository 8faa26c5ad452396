//! Known answers, and steps that allocate nothing. The Python tests compare with cvxpy.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashSet;

use fenchel_control::{Changes, Design, Mpc, Signal};
use fenchel_core::{Control, Error, Status};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[expect(unsafe_code)]
// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// x ← x + u, at a cost of ½x² + ½u².
fn integrator(horizon: usize) -> Design<'static> {
    let one = &[1.0];
    Design { states: 1, inputs: 1, horizon, a: one, b: one, q: one, r: one, ..Design::default() }
}

/// Position and speed, with limits on the speed and the force.
fn cart(horizon: usize) -> Design<'static> {
    Design {
        states: 2,
        a: &[1.0, 0.1, 0.0, 1.0],
        b: &[0.005, 0.1],
        q: &[1.0, 0.0, 0.0, 1.0],
        x_bounds: Some((&[f64::NEG_INFINITY, -1.0], &[f64::INFINITY, 1.0])),
        u_bounds: Some((&[-1.0], &[1.0])),
        ..integrator(horizon)
    }
}

fn assert_path(path: impl Iterator<Item = f64>, expected: &[f64]) {
    let path: Vec<f64> = path.take(expected.len()).collect();
    assert!(path.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{path:?}");
}

#[test]
fn an_integrator_has_the_golden_ratio_as_its_cost() {
    let golden = f64::midpoint(1.0, 5.0_f64.sqrt());
    for horizon in [1, 2, 50] {
        let mut mpc = Mpc::new(&integrator(horizon)).unwrap();
        assert_path(mpc.terminal().into_iter(), &[golden]);
        let plan = mpc.step(&[1.0]).unwrap();
        assert!(plan.success() && plan.iterations == 0);
        assert_path([plan.u()[0], plan.objective].into_iter(), &[-1.0 / golden, 0.5 / golden]);
    }
}

#[test]
fn the_input_ramps_to_its_bound() {
    let (u_bounds, du_bounds) = (Some((&[-1.0][..], &[1.0][..])), Some((&[-0.4][..], &[0.4][..])));
    let mut mpc = Mpc::new(&Design { u_bounds, du_bounds, ..integrator(10) }).unwrap();
    let plan = mpc.step(&[100.0]).unwrap();
    assert_path(plan.path(Signal::Input).map(|u| u[0]), &[-0.4, -0.8, -1.0, -1.0]);
    assert!(plan.dual(Signal::Change).next().unwrap()[0] < 0.0);
    assert_path(mpc.step(&[99.6]).unwrap().path(Signal::Input).map(|u| u[0]), &[-0.8, -1.0]);
}

#[test]
fn a_cart_that_is_too_fast_brakes_and_says_so() {
    let mut mpc = Mpc::new(&cart(20)).unwrap();
    let plan = mpc.step(&[-50.0, 1.5]).unwrap();
    assert_eq!((plan.status, plan.softened), (Status::Infeasible, true));
    assert_path(plan.path(Signal::Input).map(|u| u[0]), &[-1.0; 4]);
    assert!((plan.infeasibility - 0.4).abs() < 1e-6);
    let plan = mpc.step(&[-50.0, 1.1]).unwrap();
    assert_eq!((plan.status, plan.softened), (Status::Converged, false));
}

#[test]
fn steps_allocate_nothing() {
    let mut seen = HashSet::new();
    for horizon in [10, 600] {
        let design = Design { du_bounds: Some((&[-0.5], &[0.5])), ..cart(horizon) };
        let mut mpc = Mpc::new(&design).unwrap();
        for (x, target, max_iter) in [
            ([0.1, 0.0], 0.0, None),
            ([0.1, 0.0], 3.0, None),
            ([0.0, 0.0], 300.0, None),
            ([0.0, 1.5], 300.0, None),
            ([0.0, 0.0], -300.0, Some(1)),
        ] {
            let changes = Changes { x_ref: Some(&[target, 0.0]), ..Changes::default() };
            let before = ALLOCATIONS.get();
            let plan = mpc.step_with(&x, &changes, Control { max_iter, ..Control::default() });
            assert_eq!(ALLOCATIONS.get(), before);
            seen.insert(plan.map(|plan| (plan.method, plan.status.as_str())).unwrap());
        }
    }
    for method in ["active-set", "interior-point"] {
        for status in ["converged", "infeasible"] {
            assert!(seen.contains(&(method, status)), "{seen:?}");
        }
    }
    assert!(seen.iter().any(|&(_, status)| status == "max_iter"));
}

#[test]
fn a_cancelled_step_leaves_a_working_controller() {
    let mut mpc = Mpc::new(&cart(20)).unwrap();
    let control = Control { cancel: Some(&|| true), ..Control::default() };
    let outcome = mpc.step_with(&[9.0, 0.0], &Changes::default(), control);
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert_path(mpc.step(&[9.0, 0.0]).unwrap().u().iter().copied(), &[-1.0]);
}

#[test]
fn wrong_lengths_are_refused_by_name() {
    let (three, design) = (&[1.0; 3][..], cart(5));
    for (name, design) in [
        ("states", Design::default()),
        ("horizon", Design { horizon: usize::MAX, ..design }),
        ("A", Design { a: three, ..design }),
        ("B", Design { b: &[], ..design }),
        ("Q", Design { q: three, ..design }),
        ("R", Design { r: three, ..design }),
        ("terminal", Design { terminal: Some(three), ..design }),
        ("x_bounds", Design { x_bounds: Some((three, three)), ..design }),
        ("soft_weights", Design { soft_weights: Some(&[]), ..design }),
    ] {
        let error = Mpc::new(&design).err().unwrap();
        assert!(matches!(&error, Error::Invalid { argument, .. } if argument == name), "{error}");
    }
    let mut mpc = Mpc::new(&design).unwrap();
    assert_eq!(mpc.step(three).unwrap_err().to_string(), "x: must have 2 entries, not 3");
}
