//! The scaling as an SVG picture of two charts. It holds no text from the user's program.

use super::{FACTORS, Factor};
use mpilens_analysis::scaling::{Scaling, Size};
use std::io::{self, Write};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 240.0;
/// Okabe and Ito's, as on the page.
const COLOURS: [&str; 7] =
    ["#000000", "#e69f00", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9"];
const SPEEDUPS: [(&str, Factor); 2] =
    [("Measured", |size| Some(size.speedup)), ("Ideal", |size| Some(size.ideal_speedup))];

/// A chart whose ranks lie on a logarithmic axis.
struct Chart<'a> {
    title: &'a str,
    left: f64,
    series: &'a [(&'a str, Factor)],
    /// The values that get a line across, each with its label. The last is at the top.
    ticks: Vec<(f64, String)>,
    /// Places values along the axis.
    scale: fn(f64) -> f64,
}

pub fn write(Scaling { sizes, .. }: &Scaling, out: &mut dyn Write) -> io::Result<()> {
    let range = |series: &[(&str, Factor)]| {
        let values = series.iter().flat_map(|(_, of)| sizes.iter().filter_map(of));
        values.fold((1.0, 1.0), |(least, most), value| (value.min(least), value.max(most)))
    };
    let (least, most): (f64, f64) = range(&SPEEDUPS);
    let powers = least.log2().floor() as i32..=most.log2().ceil() as i32;
    let speedups = powers.map(|power| 2f64.powi(power)).map(|it| (it, it.to_string())).collect();
    let step = 0.25 * (range(&FACTORS).1 - 1e-3).ceil();
    let shares = (0..=4).map(|it| step * f64::from(it)).map(|it| (it, format!("{}%", it * 100.0)));

    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 330" font-family="sans-serif" font-size="12">
<title>Speed-up and efficiencies by the number of ranks</title>
<rect width="960" height="330" fill="white"/>"#
    )?;
    Chart { title: "Speed-up", left: 55.0, series: &SPEEDUPS, ticks: speedups, scale: f64::log2 }
        .write(sizes, out)?;
    let ticks = shares.collect();
    Chart { title: "Efficiency", left: 520.0, series: &FACTORS, ticks, scale: |share| share }
        .write(sizes, out)?;
    writeln!(out, "</svg>")
}

impl Chart<'_> {
    fn write(&self, sizes: &[Size], out: &mut dyn Write) -> io::Result<()> {
        let (Self { title, left, scale, .. }, Some(largest)) = (self, sizes.last()) else {
            return Ok(());
        };
        let [(bottom, _), .., (top, _)] = self.ticks[..] else { return Ok(()) };
        let x = |size: &Size| WIDTH * size.ideal_speedup.log(largest.ideal_speedup);
        let y = |value| HEIGHT * (scale(top) - scale(value)) / (scale(top) - scale(bottom));
        writeln!(out, r#"<g transform="translate({left} 40)">"#)?;
        writeln!(out, r#"<text y="-16" font-size="15" font-weight="bold">{title}</text>"#)?;
        for (value, label) in &self.ticks {
            let y = y(*value);
            writeln!(out, r##"<path d="M0 {y:.1}h{WIDTH}" stroke="#e0e3e8"/>"##)?;
            writeln!(out, r#"<text x="-8" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#)?;
        }
        let labels = sizes.iter().map(|size| (x(size), 20.0, size.ranks.to_string()));
        for (x, below, label) in labels.chain([(WIDTH / 2.0, 40.0, "Ranks".to_owned())]) {
            let y = HEIGHT + below;
            writeln!(out, r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{label}</text>"#)?;
        }
        for (row, ((name, of), colour)) in (0..).zip(self.series.iter().zip(COLOURS)) {
            let points = Vec::from_iter(sizes.iter().filter_map(|it| Some((x(it), y(of(it)?)))));
            let line = String::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")));
            writeln!(out, r#"<g stroke="{colour}" stroke-width="2" fill="{colour}">"#)?;
            writeln!(out, r#"<title>{name}</title><polyline points="{line}" fill="none"/>"#)?;
            for (x, y) in points {
                writeln!(out, r#"<circle cx="{x:.1}" cy="{y:.1}" r="2"/>"#)?;
            }
            let (x, y) = (WIDTH + 16.0, 18 * row);
            writeln!(
                out,
                r#"<path d="M{x} {y}h14"/></g><text x="{x}" y="{y}" dx="20" dy="4">{name}</text>"#
            )?;
        }
        writeln!(out, "</g>")
    }
}
