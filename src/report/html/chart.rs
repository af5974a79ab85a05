//! Small charts as inline SVG.

use super::escape;
use itertools::Itertools;

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 230.0;
const LEFT: f64 = 46.0;
const BOTTOM: f64 = 40.0;
const MARGIN: f64 = 12.0;

pub struct Dot {
    pub at: (f64, f64),
    /// Drawn stronger than the rest.
    pub stands_out: bool,
    /// Shown under the pointer.
    pub label: String,
}

/// Speedups over some other measure. Both axes start at zero.
pub struct Chart<'a> {
    pub title: &'a str,
    pub caption: &'a str,
    pub across: &'a str,
    /// The measure has whole numbers only.
    pub counts: bool,
    pub dots: Vec<Dot>,
    pub line: Vec<(f64, f64)>,
}

/// Round values from zero to at least `most`.
fn ticks(most: f64, least_step: f64) -> Vec<f64> {
    let rough = (most / 5.0).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|&step| step >= rough).unwrap_or(10.0 * power);
    (0..=(most / step).ceil().max(1.0) as u32).map(|at| f64::from(at) * step).collect()
}

impl Chart<'_> {
    /// Empty with no dots.
    pub fn draw(&self) -> String {
        let dots = self.dots.iter().filter(|dot| dot.at.0.is_finite() && dot.at.1.is_finite()).collect_vec();
        if dots.is_empty() {
            return String::new();
        }
        let most = dots.iter().fold((0f64, 1f64), |most, dot| (most.0.max(dot.at.0), most.1.max(dot.at.1)));
        let (columns, rows) = (ticks(most.0, if self.counts { 1.0 } else { 0.01 }), ticks(most.1, 0.1));
        let x = |value: f64| LEFT + (WIDTH - LEFT - MARGIN) * value / columns[columns.len() - 1];
        let y = |value: f64| HEIGHT - BOTTOM - (HEIGHT - BOTTOM - MARGIN) * value / rows[rows.len() - 1];
        let round = |value: f64| (value * 100.0).round() / 100.0;
        let rule = |value: f64, class: &str| {
            format!("<path class={class} d='M{LEFT} {:.1}H{}'/>", y(value), WIDTH - MARGIN)
        };
        let mut parts = vec![rule(1.0, "even")];
        parts.extend(rows.iter().map(|&it| {
            format!(
                "{}<text x={} y={:.1} text-anchor=end>{}×</text>",
                rule(it, "grid"),
                LEFT - 6.0,
                y(it) + 4.0,
                round(it)
            )
        }));
        parts.extend(columns.iter().map(|&it| {
            format!(
                "<text x={:.1} y={} text-anchor=middle>{}</text>",
                x(it),
                HEIGHT - BOTTOM + 16.0,
                round(it)
            )
        }));
        parts.push(format!(
            "<text x={} y={} text-anchor=middle>{}</text>",
            (WIDTH + LEFT) / 2.0,
            HEIGHT - 4.0,
            self.across
        ));
        parts.push(format!(
            "<polyline points='{}'/>",
            self.line.iter().map(|&(a, b)| format!("{:.1},{:.1}", x(a), y(b))).join(" ")
        ));
        parts.extend(dots.iter().map(|Dot { at, stands_out, label }| {
            let class = if *stands_out { "strong" } else { "weak" };
            format!(
                "<circle class={class} cx={:.1} cy={:.1} r=4><title>{:.2}×: {}</title></circle>",
                x(at.0),
                y(at.1),
                at.1,
                escape(label)
            )
        }));
        let Self { title, caption, .. } = self;
        format!(
            "<figure><h2>{title}</h2><svg role=img aria-label='{title}' viewBox='0 0 {WIDTH} {HEIGHT}'>{}</svg><figcaption>{caption}</figcaption></figure>\n",
            parts.concat()
        )
    }
}
