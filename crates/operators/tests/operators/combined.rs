use std::sync::Arc;

use fenchel_core::{Entries, Operator, OperatorForm};
use fenchel_kernels::{Matrix, Order, Real};
use fenchel_operators::*;

use crate::support::*;

const N: usize = 12;

type Shared<'a, T> = SharedOperator<'a, T>;

fn shared<'a, T: Real>(operator: fenchel_core::Result<impl Operator<T> + 'a>) -> Shared<'a, T> {
    Arc::new(operator.unwrap())
}

fn blur<T: Real>(psf: [f64; 3], boundary: Boundary) -> Shared<'static, T> {
    shared(Convolution::new(&psf.map(T::from_f64), &[3], &[N], boundary))
}

fn image<T: Real>(operator: &Shared<T>, x: &[f64]) -> Vec<f64> {
    let x: Vec<T> = x.iter().map(|&x| T::from_f64(x)).collect();
    written(operator.shape().0, |out| operator.apply(&x, out)).into_iter().map(T::to_f64).collect()
}

/// Operators with every kind of structure, and the adjoints and multiples of each.
fn catalogue<T: Real>(values: &[f64]) -> Vec<Shared<'_, T>> {
    let matrix = |rows| Matrix::dense(&values[..rows * N], rows, N, Order::RowMajor).unwrap();
    let plain: [Shared<T>; 19] = [
        shared(Identity::new(N)),
        shared(Diagonal::new(random(N, 0))),
        shared(Diagonal::new([2.0, -2.0].map(T::from_f64).repeat(N / 2))),
        shared(Mask::new([true, false, true].repeat(N / 3))),
        shared(Select::new(3..9, N)),
        shared(Downsample::new(&[N], &[2])),
        shared(Gradient::new(&[N], Boundary::Reflect)),
        shared(Gradient::new(&[N], Boundary::Periodic)),
        shared(Gradient::new(&[3, 4], Boundary::Periodic)),
        blur([0.5, 0.25, -1.0], Boundary::Periodic),
        blur([0.25, -1.0, 0.25], Boundary::Reflect),
        shared(Gradient::new(&[3, 4], Boundary::Reflect).unwrap().with_spacing(&[2.0, 0.5])),
        shared(PerChannel::new(shared(Gradient::new(&[4], Boundary::Periodic)), 3)),
        shared(PerChannel::new(shared(Dct::new(&[6])), 2)),
        shared(Dct::new(&[N])),
        shared(Fourier::new(&[N])),
        shared(Wavelet::new(&[N], WaveletKind::Haar, None)),
        shared(MatrixOperator::new(matrix(N))),
        shared(MatrixOperator::new(matrix(N / 2))),
    ];
    let variants = |operator: Shared<'_, T>| {
        let (adjoint, scaled) = (
            shared(Ok(Adjoint::new(operator.clone()))),
            shared(Scaled::new(-1.5, operator.clone())),
        );
        let twin = |x: &[f64]| image(&operator, x).iter().map(|y| -1.5 * y).collect();
        assert_twin(&*scaled, twin, &scaled.name());
        let column = |j| image(&operator, &(0..N).map(|k| f64::from(k == j)).collect::<Vec<_>>());
        assert_entries(&*adjoint, |i, j| column(i)[j], &adjoint.name());
    };
    plain.iter().cloned().for_each(variants);
    let adjoints = plain.clone().map(|operator| shared(Ok(Adjoint::new(operator))));
    let multiples = plain.clone().map(|operator| shared(Scaled::new(-1.5, operator)));
    [plain, adjoints, multiples].concat()
}

fn every_pair<T: Real>() {
    let values = random(N * N, 1);
    let catalogue = catalogue::<T>(&values);
    for (a, b) in catalogue.iter().flat_map(|a| catalogue.iter().map(move |b| (a, b))) {
        let (product, pair) = (Product::new(a.clone(), b.clone()), [a.clone(), b.clone()]);
        let (sum, stack) = (Sum::new(pair.clone()), Stack::new(pair));
        assert_eq!(
            [product.is_ok(), sum.is_ok(), stack.is_ok()],
            [a.shape().1 == b.shape().0, a.shape() == b.shape(), a.shape().1 == b.shape().1]
        );
        if let Ok(product) = product {
            assert_twin(&product, |x| image(a, &image(b, x)), &product.name());
        }
        if let Ok(sum) = sum {
            let twin =
                |x: &[f64]| image(a, x).iter().zip(image(b, x)).map(|(a, b)| a + b).collect();
            assert_twin(&sum, twin, &sum.name());
        }
        if let Ok(stack) = stack {
            assert_twin(&stack, |x| [image(a, x), image(b, x)].concat(), &stack.name());
        }
    }
}

in_both_precisions!(every_pair);

#[test]
fn structure_is_carried_through() {
    let after = |a: &Shared<'static, f64>, b: &Shared<'static, f64>| {
        shared(Product::new(a.clone(), b.clone()))
    };
    let (identity, dct) = (shared(Identity::new(N)), shared(Dct::new(&[N])));
    let (gradient, smooth) =
        (shared(Gradient::new(&[N], Boundary::Reflect)), blur([1.0, 2.0, 1.0], Boundary::Reflect));
    let sharpen = shared(Sum::new([identity.clone(), shared(Scaled::new(-0.1, smooth.clone()))]));
    let stack = shared(Stack::new([gradient.clone(), identity.clone(), smooth.clone()]));
    for operator in
        [after(&dct, &gradient), after(&gradient, &smooth), after(&smooth, &sharpen), stack]
    {
        assert!(
            operator.spectrum().is_some() && operator.norm_bound().is_some(),
            "{}",
            operator.name()
        );
    }
    assert_eq!(after(&shared(Select::new(0..4, N)), &dct).frame_bound(), Some(1.0));
    assert!(matches!(after(&identity, &gradient).form(), Some(OperatorForm::Differences { .. })));
    assert!(after(&gradient, &dct).as_magnitudes().is_none() && sharpen.as_magnitudes().is_some());
    let twice = after(&gradient, &gradient);
    let Some(Entries::Triplets(second)) = twice.entries() else {
        panic!("second differences are sparse");
    };
    assert_eq!(
        (&second[..3], second.len()),
        (&[(0, 0, 1.0), (0, 1, -2.0), (0, 2, 1.0)][..], 3 * N - 4)
    );
}

#[test]
fn a_product_that_fills_in_has_no_entries() {
    let ones = [1.0; 1000];
    let column =
        shared::<f64>(MatrixOperator::new(Matrix::dense(&ones, 1000, 1, Order::RowMajor).unwrap()));
    let row = shared(Ok(Adjoint::new(column.clone())));
    assert!(matches!(row.entries(), Some(Entries::Matrix(_, matrix)) if matrix.columns() == 1000));
    assert!(Product::new(column.clone(), row.clone()).unwrap().entries().is_none());
    assert!(Product::new(row, column).unwrap().entries().is_some());
}

#[test]
fn bad_combinations_are_refused() {
    let [three, four] = [3, 4].map(|length| shared::<f32>(Identity::new(length)));
    assert_refused(
        Product::new(three.clone(), four),
        "Identity maps 3 entries to 3, and Identity maps 4",
    );
    assert_refused(Sum::<f64>::new([]), "none");
    assert_refused(Scaled::new(1e300, three), "factor: must be finite");
}
