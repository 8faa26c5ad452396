mod gains;
mod kernel;
mod padded;
mod plan;

use std::f64::consts::PI;
use std::sync::{Arc, OnceLock};

use fenchel_core::{Basis, Entries, Error, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, array, memory};
use kernel::Kernel;
use plan::Plan;

use crate::products::{magnitudes, products};
use crate::{Boundary, arguments, shape, spectra, triplets};

/// On one axis, entries form a band, and so many are worth listing whatever its width.
const MOST_BANDED: usize = 1 << 22;
/// A bound on the norm is given if it is provably within this factor.
const CLOSE: f64 = 1.01;

/// Convolution that keeps the shape: `scipy.ndimage.convolve`, whose modes `reflect`, `wrap` and
/// `constant` are the three boundaries.
///
/// It sums term by term, axis by axis or through a transform, whichever is the least work.
pub struct Convolution<T: Real> {
    kernel: Kernel,
    /// The kernel as it was given, less its negligible border.
    psf: Arc<[f64]>,
    shape: Vec<usize>,
    boundary: Boundary,
    /// For each [`Reading`] of the kernel.
    plans: [OnceLock<Plan<T>>; 3],
}

impl<T: Real> Convolution<T> {
    /// On arrays of this `shape`. The kernel `psf` has as many axes, of any lengths, and its centre
    /// is entry ⌊length/2⌋ of each.
    pub fn new(
        psf: &[T],
        psf_shape: &[usize],
        shape: &[usize],
        boundary: Boundary,
    ) -> Result<Self> {
        shape::size("shape", shape)?;
        if shape::size("psf", psf_shape)? != psf.len() {
            return Err(Error::invalid(
                "psf",
                format!("has {} entries, not {psf_shape:?}", psf.len()),
            ));
        }
        if psf_shape.len() != shape.len() {
            let reason =
                format!("has the shape {psf_shape:?}, but needs as many axes as {shape:?}");
            return Err(Error::invalid("psf", reason));
        }
        arguments::check_finite("psf", psf)?;
        let padded: Vec<usize> =
            shape.iter().zip(psf_shape).map(|(n, k)| n + 2 * (k - 1)).collect();
        shape::size("psf", &padded)?;
        let (psf, psf_shape) = kernel::trimmed(psf, psf_shape);
        let kernel = Kernel::convolving(psf.clone(), &psf_shape, T::EPSILON);
        Ok(Self {
            kernel,
            psf: psf.into(),
            shape: shape.into(),
            boundary,
            plans: Default::default(),
        })
    }

    /// Under reflecting borders, the mean of LᵀL over all mirror images of the kernel is diagonal in
    /// the cosine basis. Returns its eigenvalues, and the number of distinct images: LᵀL is at most
    /// that many times the mean. Under periodic ones they are those of LᵀL itself, and one.
    pub fn mirrored_spectrum(&self) -> (Spectrum, usize) {
        let (kernel, shape) = (&self.kernel, self.shape.clone());
        let (eigenvalues, basis, count) = match self.boundary {
            Boundary::Periodic => (gains::periodic(kernel, &shape), Basis::Fourier(shape), 1),
            _ => (gains::mirrored(kernel, &shape), Basis::Cosine(shape), kernel.mirror_images()),
        };
        (Spectrum { basis, eigenvalues: eigenvalues.into() }, count)
    }

    fn plan(&self, mut reading: Reading) -> &Plan<T> {
        if reading == Reading::Absolute && self.kernel.weights.iter().all(|&weight| weight >= 0.0) {
            reading = Reading::Signed;
        }
        let slot = &self.plans[reading as usize];
        // Made outside the lock: a thread that waits for others may start a task that needs it.
        slot.get().unwrap_or_else(|| {
            let plan = Plan::new(&self.kernel.read(reading), &self.shape, self.boundary);
            slot.get_or_init(|| plan)
        })
    }

    /// ‖Lx‖/‖x‖ for a broad bump x, which is nearly the norm of a narrow blur.
    fn gain_on_bump(&self) -> f64 {
        let logarithm = |axis: usize, i: usize| {
            (PI * (i + 1) as f64 / (self.shape[axis] + 1) as f64).sin().ln()
        };
        let logarithms = shape::sums_over_axes(&self.shape, logarithm).into_iter();
        let bump: Vec<T> = logarithms.map(|sum| T::from_f64(sum.exp())).collect();
        let mut image = memory::zeros(bump.len());
        self.plan(Reading::Signed).apply(false, &bump, &mut image);
        array::norm(&image) / array::norm(&bump)
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        self.plan(reading).apply(adjoint, x, out);
        Ok(())
    }
}

impl<T: Real> Operator<T> for Convolution<T> {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Convolution".into()
    }

    fn shape(&self) -> (usize, usize) {
        let size = self.shape.iter().product();
        (size, size)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        self.plan(Reading::Signed).work()
    }

    fn norm_bound(&self) -> Option<f64> {
        let weights = &self.kernel.weights;
        let total: f64 = weights.iter().map(|weight| weight.abs()).sum();
        if self.is_diagonalized() {
            let has_one_sign = weights.iter().sum::<f64>().abs() == total;
            return if has_one_sign {
                Some(total)
            } else {
                self.spectrum().as_ref().map(spectra::norm::<T>)
            };
        }
        // Reflection counts some entries twice, which can take the norm above the total.
        (self.boundary == Boundary::Zero && total <= CLOSE * self.gain_on_bump()).then_some(total)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        self.is_diagonalized().then(|| self.mirrored_spectrum().0)
    }

    fn is_diagonalized(&self) -> bool {
        plan::basis(&self.kernel, &self.shape, self.boundary).is_some()
    }

    fn form(&self) -> Option<OperatorForm> {
        (self.boundary != Boundary::Zero).then(|| OperatorForm::Convolution {
            psf: Arc::clone(&self.psf),
            psf_shape: self.kernel.shape.clone(),
            shape: self.shape.clone(),
            periodic: self.boundary == Boundary::Periodic,
        })
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let (kernel, size) = (&self.kernel, self.shape().0);
        let count =
            size.saturating_mul(kernel.weights.iter().filter(|&&weight| weight != 0.0).count());
        let is_banded = self.shape.contains(&size) && count <= MOST_BANDED;
        if !is_banded && count > triplets::allowance(self.shape()) {
            return None;
        }
        let (strides, kernel_strides) =
            (shape::strides(&self.shape), shape::strides(&kernel.shape));
        let mut entries = Vec::with_capacity(count);
        for (j, weight) in kernel.taps(|axis, j| j * kernel_strides[axis]) {
            // Beyond a zero boundary, the column comes out past the last.
            let columns = shape::sums_over_axes(&self.shape, |a, i| {
                let position =
                    (i + j / kernel_strides[a] % kernel.shape[a]) as isize + kernel.origin[a];
                self.boundary
                    .source(position, self.shape[a])
                    .map_or(size, |index| index * strides[a])
            });
            let inside = columns.into_iter().enumerate().filter(|&(_, column)| column < size);
            entries.extend(inside.map(|(row, column)| (row, column, weight)));
        }
        Some(Entries::Triplets(entries))
    }
}

magnitudes!(Convolution<T>);
