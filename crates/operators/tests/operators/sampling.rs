//! The operators that pick, weigh or subtract entries.

use fenchel_core::Operator;
use fenchel_kernels::Real;
use fenchel_operators::{Boundary, Diagonal, Downsample, Gradient, Identity, Mask, Select};

use crate::support::*;

fn diagonal_operators<T: Real>() {
    for length in [1, 37] {
        let d = random::<f64>(length, 0);
        let signs: Vec<T> = d.iter().map(|d| T::from_f64(2.0 * d.signum())).collect();
        let mask = Mask::new(d.iter().map(|&d| d > 0.0).collect::<Vec<_>>()).unwrap();
        type Entry<'e> = &'e dyn Fn(usize) -> f64;
        let cases: [(&dyn Operator<T>, Entry); 4] = [
            (&Identity::new(length).unwrap(), &|_| 1.0),
            (&Diagonal::new(random(length, 0)).unwrap(), &|i| d[i]),
            (&Diagonal::new(signs).unwrap(), &|i| 2.0 * d[i].signum()),
            (&mask, &|i| f64::from(d[i] > 0.0)),
        ];
        for (operator, diagonal) in cases {
            let entry = |i, j| if i == j { diagonal(i) } else { 0.0 };
            assert_entries(operator, entry, &operator.name());
            assert_magnitudes(operator, entry, &operator.name());
        }
    }
    let kept: Vec<bool> = (0..70_001).map(|i| i % 3 == 0).collect();
    let twin = |x: &[f64]| x.iter().zip(&kept).map(|(x, &kept)| x * f64::from(kept)).collect();
    assert_twin::<T>(&Mask::new(&kept[..]).unwrap(), twin, "a long mask");
}

fn selections<T: Real>() {
    for range in [0..9, 0..1, 3..7, 8..9] {
        assert_twin::<T>(
            &Select::new(range.clone(), 9).unwrap(),
            |x| x[range.clone()].to_vec(),
            "Select",
        );
    }
    for shape in SHAPES.iter().chain(LARGE_SHAPES) {
        for factors in [vec![2], vec![usize::MAX], (1..=shape.len()).rev().collect()] {
            let is_kept = |j: &usize| {
                unravel(*j, shape).iter().zip(factors.iter().cycle()).all(|(i, f)| i % f == 0)
            };
            let twin = |x: &[f64]| (0..x.len()).filter(is_kept).map(|j| x[j]).collect();
            assert_twin::<T>(
                &Downsample::new(shape, &factors).unwrap(),
                twin,
                &format!("{shape:?} by {factors:?}"),
            );
        }
    }
}

fn differences<T: Real>() {
    for shape in SHAPES.iter().chain(LARGE_SHAPES) {
        for boundary in [Boundary::Reflect, Boundary::Periodic] {
            let ends = |row: usize| {
                let (axis, here) = (row / size(shape), row % size(shape));
                let mut next = unravel(here, shape);
                if next[axis] + 1 < shape[axis] || boundary == Boundary::Periodic {
                    next[axis] = (next[axis] + 1) % shape[axis];
                }
                (here, ravel(&next, shape))
            };
            let (gradient, context) =
                (Gradient::new(shape, boundary).unwrap(), format!("{shape:?}, {boundary:?}"));
            let rows = size(&gradient.output_shape());
            assert_twin::<T>(
                &gradient,
                |x| (0..rows).map(ends).map(|(here, next)| x[next] - x[here]).collect(),
                &context,
            );
            if rows < 1000 {
                let entry = |i, j| f64::from(ends(i).1 == j) - f64::from(ends(i).0 == j);
                assert_magnitudes::<T>(&gradient, entry, &context);
            }
        }
    }
}

in_both_precisions!(diagonal_operators, selections, differences);

#[test]
fn a_mask_hides_what_is_not_finite() {
    let mask = Mask::new([true, false]).unwrap();
    assert_eq!(written(2, |out| mask.apply(&[3.0, f64::NAN], out)), [3.0, 0.0]);
}

#[test]
fn bad_arguments_are_refused() {
    assert_refused(Gradient::new(&[3, 0], Boundary::Reflect), "shape: [3, 0] has no entries");
    assert_refused(Gradient::new(&[], Boundary::Reflect), "axes");
    assert_refused(Gradient::new(&[usize::MAX, 2], Boundary::Reflect), "more than");
    assert_refused(Gradient::new(&[3], Boundary::Zero), "boundary");
    assert_refused("mirror".parse::<Boundary>(), "reflect, neumann, periodic, zero");
    assert_refused(Diagonal::new([1.0, f64::NAN]), "d: contains NaN at entry 1");
    assert_refused(Select::new(2..5, 4), "range");
    assert_refused(Downsample::new(&[4, 4], &[2, 0]), "factor");
    assert_refused(Downsample::new(&[4, 4], &[2, 2, 2]), "factor");
    assert_refused(Identity::new(3).unwrap().apply(&[0.0; 2], &mut [0.0; 3]), "not 2 to 3");
}
