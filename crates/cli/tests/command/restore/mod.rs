//! `fenchel denoise`, `deblur` and `inpaint`.

mod results;
mod trouble;

use fenchel_io::image::{self, Depth, Destination, Scale};
use serde_json::Value;

use crate::Folder;

/// Total variation of weight w moves each side of this step w/2 towards the other.
const STEP: [f64; 4] = [0.0, 0.0, 1.0, 1.0];

impl Folder {
    fn write_npy(&self, name: &str, dtype: &str, shape: &str, data: &[u8]) {
        let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape})}}");
        let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..]].concat();
        self.write(name, [&start, header.as_bytes(), data].concat());
    }

    fn write_reals(&self, name: &str, shape: &str, values: &[f64]) {
        let data: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.write_npy(name, "<f8", shape, &data);
    }

    /// An 8-bit picture in the format of `name`, in colour if `shape` has three axes.
    fn write_picture(&self, name: &str, shape: &str, data: &[u8]) {
        self.write_npy("picture.npy", "|u1", shape, data);
        let mut array = image::read(&self.0.path().join("picture.npy")).unwrap();
        if array.layout.shape().len() == 3 {
            array.layout.set_channel_axis(2).unwrap();
        }
        let destination = Destination::new(&self.0.path().join(name), &[""], false).unwrap();
        let values = array.samples.to_reals::<f64>(Scale::Counts);
        let plan = destination.plan(&array.layout).unwrap();
        plan.stage(&values, Scale::Counts).unwrap().0.commit().unwrap();
    }

    /// The type and the stored values.
    fn image(&self, name: &str) -> (Depth, Vec<f64>) {
        let image = image::read(&self.0.path().join(name)).unwrap();
        (image.layout.depth(), image.samples.to_reals(Scale::Counts))
    }

    /// The values that a command which must converge writes to a `.npy` file.
    #[track_caller]
    fn restored(&self, line: &str) -> Vec<f64> {
        self.run(&format!("{line} -o out.npy --tol 1e-11"));
        self.image("out.npy").1
    }

    #[track_caller]
    fn report(&self, status: i32, line: &str) -> Value {
        serde_json::from_str(&self.ends(status, &format!("{line} --json")).0).unwrap()
    }
}

/// A bright square on a dark ground, and the same with noise of deviation 0.05.
fn square() -> (Vec<f64>, Vec<f64>) {
    let is_inside = |at: usize| (16..48).contains(&(at / 64)) && (16..48).contains(&(at % 64));
    let clean: Vec<_> = (0..64 * 64).map(|at| if is_inside(at) { 0.7 } else { 0.3 }).collect();
    let mut state = 1_u64;
    let mut uniform = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 24) - 0.5
    };
    let noisy = clean.iter().map(|value| value + 0.05 * (0..12).map(|_| uniform()).sum::<f64>());
    (clean.clone(), noisy.collect())
}
