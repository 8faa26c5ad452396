//! The sizes of the two proximal terms.
//!
//! A step leaves ρ·dx of the dual residual and δ·dy of the primal one, so each must be small. But
//! the factorization is stable only while their product is not. So the product is kept as large as
//! progress allows, and split by need.

const FIRST: f64 = 1e-9;
const LARGEST: f64 = 1e-6;
/// The range of the product, and the most that rounding may drive it up to.
const PRODUCTS: (f64, f64) = (1e-26, FIRST * FIRST);
const HOPELESS: f64 = 1e-14;

pub struct Proximal {
    stiffness: f64,
    /// ρ and δ, in units of the stiffness and of its inverse.
    sizes: [f64; 2],
    /// The product that rounding has lately called for.
    least: f64,
}

impl Proximal {
    pub fn new(stiffness: f64) -> Self {
        Self { stiffness, sizes: [FIRST; 2], least: PRODUCTS.0 }
    }

    /// ρ and δ.
    pub fn terms(&self) -> [f64; 2] {
        [self.sizes[0] * self.stiffness, self.sizes[1] / self.stiffness]
    }

    /// Raises both after a factorization that rounding has spoiled, if that can still help.
    pub fn raise(&mut self) -> bool {
        let can_help = self.least <= HOPELESS;
        if can_help {
            self.sizes = self.sizes.map(|size| 30.0 * size);
            self.least = self.sizes[0] * self.sizes[1];
        }
        can_help
    }

    /// Aims to leave no more than `goals` of the residuals, on a step with these sizes of dx and dy.
    pub fn adapt(&mut self, goals: [f64; 2], steps: [f64; 2]) {
        let terms = self.terms();
        for (k, size) in self.sizes.iter_mut().enumerate() {
            let change = (goals[k] / (terms[k] * steps[k] + f64::MIN_POSITIVE)).clamp(0.01, 10.0);
            *size = LARGEST.min(*size * change);
        }
        self.least = (0.25 * self.least).max(PRODUCTS.0);
        let product = self.sizes[0] * self.sizes[1];
        let common = (product.min(PRODUCTS.1).max(self.least) / product).sqrt();
        self.sizes = self.sizes.map(|size| size * common);
    }
}
