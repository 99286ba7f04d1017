//! Lays out the charts that a workflow has made with the `plot` action.

use serde::Serialize;

use crate::journal::ChartPoint;

// The area in which points are placed, in the units of the picture in `page.html`.
const LEFT: f64 = 24.0;
const WIDTH: f64 = 592.0;
const TOP: f64 = 24.0;
const HEIGHT: f64 = 140.0;

/// One chart, as the template `page.html` reads it.
#[derive(Serialize)]
pub struct Chart<'a> {
    title: &'a str,
    points: Vec<PlacedPoint<'a>>,
}

#[derive(Serialize)]
struct PlacedPoint<'a> {
    #[serde(flatten)]
    point: &'a ChartPoint,
    x: f64,
    y: f64,
}

/// Returns a chart for each title, in the order of their first points.
pub fn lay_out(points: &[ChartPoint]) -> Vec<Chart<'_>> {
    let mut charts: Vec<Chart> = Vec::new();
    for first in points {
        if charts.iter().all(|chart| chart.title != first.chart) {
            let own: Vec<&ChartPoint> =
                points.iter().filter(|it| it.chart == first.chart).collect();
            charts.push(Chart {
                title: &first.chart,
                points: place(&own),
            });
        }
    }
    charts
}

/// Spreads the points evenly from left to right, with the highest value at the top.
fn place<'a>(points: &[&'a ChartPoint]) -> Vec<PlacedPoint<'a>> {
    let values = || points.iter().map(|point| point.value);
    let highest = values().fold(f64::MIN, f64::max);
    let range = highest - values().fold(f64::MAX, f64::min);
    let place = |(index, point): (usize, &&'a ChartPoint)| {
        let from_top = Some((highest - point.value) / range).filter(|part| part.is_finite());
        PlacedPoint {
            point,
            x: (LEFT + WIDTH * (index as f64 + 0.5) / points.len() as f64).round(),
            y: (TOP + HEIGHT * from_top.unwrap_or(0.5)).round(),
        }
    };
    points.iter().enumerate().map(place).collect()
}
