/// A Gram matrix of a few vectors, and the least-squares solve with it.
pub struct SmallSystem {
    capacity: usize,
    gram: Vec<f64>,
    factor: Vec<f64>,
}

impl SmallSystem {
    pub fn new(capacity: usize) -> Self {
        let square = vec![0.0; capacity * capacity];
        Self { capacity, gram: square.clone(), factor: square }
    }

    /// Sets the entries (i, j) and (j, i).
    pub fn set(&mut self, i: usize, j: usize, value: f64) {
        self.gram[i * self.capacity + j] = value;
        self.gram[j * self.capacity + i] = value;
    }

    pub fn clear(&mut self) {
        self.gram.fill(0.0);
    }

    /// Adds to the entries (i, j) and (j, i).
    pub fn add(&mut self, i: usize, j: usize, value: f64) {
        self.set(i, j, self.gram[i * self.capacity + j] + value);
    }

    /// b ← (G + damping·diag G)⁻¹b on the leading block, with zero for any vector that those
    /// before it span to within `dependence`.
    pub fn solve(&mut self, b: &mut [f64], damping: f64, dependence: f64) {
        let (size, width) = (b.len(), self.capacity);
        let a = &mut self.factor;
        a.copy_from_slice(&self.gram);
        (0..size).for_each(|k| a[k * width + k] *= 1.0 + damping);
        for k in 0..size {
            let pivot = a[k * width + k];
            let is_independent = pivot > dependence * self.gram[k * width + k] && pivot.is_normal();
            let inverse = if is_independent { 1.0 / pivot } else { 0.0 };
            a[k * width + k] = inverse;
            for i in k + 1..size {
                let multiple = a[i * width + k] * inverse;
                (k + 1..size).for_each(|j| a[i * width + j] -= multiple * a[k * width + j]);
                b[i] -= multiple * b[k];
            }
        }
        for k in (0..size).rev() {
            let known: f64 = (k + 1..size).map(|j| a[k * width + j] * b[j]).sum();
            b[k] = (b[k] - known) * a[k * width + k];
        }
    }
}
