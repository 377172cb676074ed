//! Runs of several sizes side by side, as text, as JSON and as a plot.

pub mod json;
pub mod plot;
pub mod text;

use mpilens_analysis::scaling::Size;

/// One of a run's efficiencies, where it is known.
type Factor = fn(&Size) -> Option<f64>;

/// The first is the overall efficiency, and the others explain it.
const FACTORS: [(&str, Factor); 7] = [
    ("Scaling", |size| Some(size.scaling_efficiency)),
    ("Computation", |size| size.computation_scaling),
    ("Parallel", |size| Some(size.efficiency?.parallel)),
    ("Balance", |size| Some(size.efficiency?.load_balance)),
    ("Communication", |size| Some(size.efficiency?.communication)),
    ("Serialisation", |size| size.efficiency?.serialisation),
    ("Transfer", |size| size.efficiency?.transfer),
];
