use fenchel_core::{Bend, RowLoss, RowRamp, SampleLoss};

/// A loss of one output, with an offset added to each prediction.
pub struct OffsetLoss<'a> {
    /// The loss.
    pub loss: Box<dyn SampleLoss + 'a>,
    /// One for each row.
    pub offsets: &'a [f64],
}

impl OffsetLoss<'_> {
    fn moved(&self, first: usize, z: &[f64]) -> Vec<f64> {
        z.iter().zip(&self.offsets[first..]).map(|(z, offset)| z + offset).collect()
    }
}

impl RowLoss for OffsetLoss<'_> {
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        self.loss.slopes_at(row, &[z[0] + self.offsets[row]], slopes);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        self.loss.curvature_bound_at(row)
    }
}

impl SampleLoss for OffsetLoss<'_> {
    fn bend(&self) -> Bend {
        self.loss.bend()
    }

    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        self.loss.slopes(first, &self.moved(first, z), slopes)
    }

    fn curvatures(&self, z: &[f64], damping: f64, curvatures: &mut [f64]) {
        self.loss.curvatures(&self.moved(0, z), damping, curvatures);
    }

    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64 {
        self.loss.young_gap(&self.moved(0, z), dual, scale)
    }

    fn sensitivity(&self, z: &[f64]) -> f64 {
        self.loss.sensitivity(&self.moved(0, z))
    }

    fn attains_zero(&self) -> bool {
        self.loss.attains_zero()
    }

    fn smoothed(&self, dual: &[f64], compliance: f64) -> Option<Box<dyn SampleLoss + '_>> {
        Some(Box::new(OffsetLoss {
            loss: self.loss.smoothed(dual, compliance)?,
            offsets: self.offsets,
        }))
    }

    fn ramp_at(&self, row: usize) -> Option<RowRamp> {
        self.loss
            .ramp_at(row)
            .map(|ramp| RowRamp { centre: ramp.centre - self.offsets[row], ..ramp })
    }
}
