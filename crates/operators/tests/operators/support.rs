use fenchel_core::{Operator, Power, Result, largest_eigenvalue};
use fenchel_kernels::{Real, array, threads};
use fenchel_operators::conformance::check_operator;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Runs each generic function as a test in both precisions.
macro_rules! in_both_precisions {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn single() {
                super::$test::<f32>();
            }

            #[test]
            fn double() {
                super::$test::<f64>();
            }
        }
    )*};
}
pub(crate) use in_both_precisions;

/// Small shapes, with lengths that are one, odd, even and prime on every axis.
pub const SHAPES: &[&[usize]] = &[
    &[1],
    &[2],
    &[7],
    &[16],
    &[1, 1],
    &[1, 9],
    &[9, 1],
    &[2, 2],
    &[6, 5],
    &[5, 38],
    &[11, 8],
    &[3, 1, 4],
    &[4, 5, 3],
    &[2, 3, 2, 3],
];

/// Shapes that are cut into several tasks.
pub const LARGE_SHAPES: &[&[usize]] =
    &[&[70_001], &[257, 300], &[3, 20_001], &[9001, 3], &[33, 40, 37]];

/// Numbers that are exact in `f32`.
pub fn random<T: Real>(length: usize, seed: u64) -> Vec<T> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..length).map(|_| T::from_f64(f64::from(rng.random_range(-1f32..1.0)))).collect()
}

pub fn size(shape: &[usize]) -> usize {
    shape.iter().product()
}

pub fn unravel(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (index, length) in index.iter_mut().zip(shape).rev() {
        (*index, flat) = (flat % length, flat / length);
    }
    index
}

pub fn ravel(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (index, length)| flat * length + index)
}

/// What `product` writes over a stale output.
pub fn written<T: Real>(length: usize, product: impl FnOnce(&mut [T]) -> Result<()>) -> Vec<T> {
    let mut out = vec![T::from_f64(f64::NAN); length];
    product(&mut out).unwrap();
    out
}

pub fn assert_close<T: Real>(found: &[T], expected: &[f64], context: &str) {
    let error =
        array::largest([&array::converted::<T, f64>(found), expected], |[a, b]| (a - b).abs());
    let scale = array::max_norm(expected).max(1.0);
    assert!(error <= 200.0 * T::EPSILON * scale, "{context}: off by {error:e}");
}

pub fn assert_refused<V>(result: Result<V>, words: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

/// The suite passes, any bound on the norm is close, and threads change no bit.
pub fn assert_conforms<T: Real>(operator: &dyn Operator<T>, context: &str) {
    let (outputs, inputs) = operator.shape();
    let (x, u) = (random::<T>(inputs, 1), random::<T>(outputs, 2));
    let [serial, parallel] = [1, 3].map(|count| {
        threads::install(Some(count), usize::MAX, || {
            let image = written(outputs, |out| operator.apply(&x, out));
            (image, written(inputs, |out| operator.apply_adjoint(&u, out)))
        })
    });
    assert!(serial == parallel, "{context}: the result depends on the threads");
    check_operator(operator, 0).unwrap_or_else(|error| panic!("{context}: {error}"));
    assert!(operator.is_trusted() && operator.work() > 0);
    if let Some(bound) = operator.norm_bound().filter(|_| inputs < 1000) {
        let square = largest_eigenvalue(inputs, |x: &[T], out| {
            operator.apply_adjoint(&written(outputs, |image| operator.apply(x, image)), out)
        });
        let norm = square.unwrap().lower.sqrt();
        assert!(bound <= 1.011 * norm, "{context}: the bound {bound} is far above {norm}");
    }
}

/// It conforms, and is the map `twin`.
pub fn assert_twin<T: Real>(
    operator: &dyn Operator<T>,
    twin: impl Fn(&[f64]) -> Vec<f64>,
    context: &str,
) {
    let (outputs, inputs) = operator.shape();
    let image = written(outputs, |out| operator.apply(&random(inputs, 3), out));
    assert_close(&image, &twin(&random(inputs, 3)), context);
    assert_conforms(operator, context);
}

/// It conforms, and is the matrix of these entries.
pub fn assert_entries<T: Real>(
    operator: &dyn Operator<T>,
    entry: impl Fn(usize, usize) -> f64,
    context: &str,
) {
    assert_twin(operator, |x| multiply(operator.shape().0, &entry, x), context);
}

/// Its magnitudes are exactly those of these entries.
pub fn assert_magnitudes<T: Real>(
    operator: &dyn Operator<T>,
    entry: impl Fn(usize, usize) -> f64,
    context: &str,
) {
    let ((outputs, inputs), magnitudes) = (operator.shape(), operator.as_magnitudes().unwrap());
    for (power, exponent) in [(Power::First, 1), (Power::Second, 2)] {
        let found =
            written(outputs, |out| magnitudes.apply_magnitudes(power, &random(inputs, 4), out));
        let expected =
            multiply(outputs, |i, j| entry(i, j).abs().powi(exponent), &random(inputs, 4));
        assert_close(&found, &expected, context);
    }
}

pub fn multiply(rows: usize, entry: impl Fn(usize, usize) -> f64, x: &[f64]) -> Vec<f64> {
    (0..rows).map(|i| x.iter().enumerate().map(|(j, x)| entry(i, j) * x).sum()).collect()
}
