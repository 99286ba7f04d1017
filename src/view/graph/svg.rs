//! The states in one column, in the file's order, which is also the default route. Ways back run down the left,
//! jumps ahead down the right, and endings are tags, so no line crosses a state however large the workflow is.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use super::{caption, label};
use crate::language::check::transitions;
use crate::language::definition::{Ending, RouteTarget, Workflow};
use crate::view::markup::escape;

const WIDTH: usize = 250;
const HEIGHT: usize = 44;
const ROW: usize = 66;
const LANE: usize = 12;
/// Between a state and the first lane, for the labels.
const GUTTER: usize = 96;

pub const STYLE: &str = "\
.flow{--ink:#1f2328;--dim:#656d76;--box:#f6f8fa;--line:#afb8c1;--on:#0969da;--lit:#ddf4ff;--done:#1a7f37;--failed:#cf222e;--blocked:#9a6700;font:12px system-ui,sans-serif}\
@media(prefers-color-scheme:dark){.flow{--ink:#e6edf3;--dim:#9198a1;--box:#161b22;--line:#484f58;--on:#4493f8;--lit:#0c2d6b;--done:#3fb950;--failed:#f85149;--blocked:#d29922}}\
.flow rect{fill:var(--box,#f6f8fa);stroke:var(--line,#afb8c1)}.flow path{fill:none;stroke:var(--line,#afb8c1)}\
.flow text{fill:var(--dim,#656d76);font-size:10px}.flow .name{fill:var(--ink,#1f2328);font-size:13px;font-weight:600}\
.flow .on rect{fill:var(--lit);stroke:var(--on)}.flow .on path{stroke:var(--on);stroke-width:2}.flow .on>.way{fill:var(--on)}\
.flow .done{fill:var(--done,#1a7f37)}.flow .failed{fill:var(--failed,#cf222e)}.flow .blocked{fill:var(--blocked,#9a6700)}.flow .end{font-weight:700;text-decoration:underline}";

/// Where a run has been.
#[derive(Default)]
pub struct Trail {
    pub visits: HashMap<String, u64>,
    pub ways: HashSet<(String, String)>,
}

/// All the ways from one state to another.
#[derive(Default)]
struct Arrow {
    outcomes: Vec<String>,
    labels: Vec<String>,
}

/// For arrows on one side: those with one target share a lane, and short ones are innermost.
fn lanes(arrows: impl Iterator<Item = (usize, usize)>) -> HashMap<usize, usize> {
    let mut reach: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    for (from, to) in arrows {
        let (top, bottom) = reach.entry(to).or_insert((to, to));
        (*top, *bottom) = (from.min(*top), from.max(*bottom));
    }
    let mut reach: Vec<_> = reach.into_iter().collect();
    reach.sort_by_key(|(_, (top, bottom))| bottom - top);
    let mut taken: Vec<BTreeMap<usize, usize>> = Vec::new();
    let place = |(to, (top, bottom)): (usize, (usize, usize))| {
        let is_free = |lane: &BTreeMap<usize, usize>| {
            lane.range(..=bottom)
                .next_back()
                .is_none_or(|(_, end)| *end < top)
        };
        let lane = taken.iter().position(is_free).unwrap_or(taken.len());
        taken.resize(taken.len().max(lane + 1), BTreeMap::new());
        taken[lane].insert(top, bottom);
        (to, lane)
    };
    reach.into_iter().map(place).collect()
}

/// `style` is put inside it; a page that has `STYLE` already passes none.
pub fn svg(workflow: &Workflow, trail: &Trail, style: &str) -> String {
    let name = |index: usize| workflow.states[index].name.value.as_str();
    let index: HashMap<&str, usize> = (0..workflow.states.len())
        .map(|index| (name(index), index))
        .collect();
    let (mut arrows, mut ends) = (
        BTreeMap::<(usize, usize), Arrow>::new(),
        vec![Vec::<Ending>::new(); index.len()],
    );
    for way in transitions(workflow) {
        match &way.to {
            RouteTarget::End(ending) if ends[way.from].contains(ending) => {}
            RouteTarget::End(ending) => ends[way.from].push(*ending),
            RouteTarget::State(to) => {
                let (arrow, outcome) = (
                    arrows.entry((way.from, index[to.as_str()])).or_default(),
                    format!("{}{}", way.outcomes[0], way.guard.map_or("", |_| "?")),
                );
                arrow.labels.push(label(&way));
                if !arrow.outcomes.contains(&outcome) {
                    arrow.outcomes.push(outcome);
                }
            }
        }
    }
    let back = lanes(arrows.keys().copied().filter(|(from, to)| to <= from));
    let ahead = lanes(arrows.keys().copied().filter(|(from, to)| *to > from + 1));
    let margin = |lanes: &HashMap<usize, usize>| {
        lanes
            .values()
            .max()
            .map_or(8, |last| GUTTER + last * LANE + 8)
    };
    let (left, top) = (margin(&back), |row: usize| 8 + row * ROW);
    let (width, height) = (
        left + WIDTH + margin(&ahead),
        top(index.len()) - (ROW - HEIGHT) + 8,
    );
    let mut picture = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flow\" role=\"img\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\"><title>{}</title><style>{style}</style>\n",
        escape(&workflow.name)
    );

    let is_taken =
        |from: usize, to: &str| trail.ways.contains(&(name(from).to_owned(), to.to_owned()));
    let mut drawn: Vec<_> = arrows.iter().collect();
    drawn.sort_by_key(|((from, to), _)| is_taken(*from, name(*to)));
    for (&(from, to), arrow) in drawn {
        let siblings: Vec<usize> = arrows
            .range((from, 0)..=(from, usize::MAX))
            .map(|((_, other), _)| *other)
            .filter(|other| *other != from + 1 && (*other > from) == (to > from))
            .collect();
        let slot = siblings.iter().position(|other| *other == to).unwrap_or(0);
        let (start, end) = (
            top(from) + HEIGHT
                - 3
                - slot * (HEIGHT - 12).min(11 * siblings.len()) / siblings.len().max(1),
            top(to) + 6,
        );
        let (path, x, y, anchor) = match () {
            () if to == from + 1 => (
                format!(
                    "M{} {}V{}m-4 -6l4 6l4 -6",
                    left + WIDTH / 2,
                    top(from) + HEIGHT,
                    top(to)
                ),
                left + WIDTH / 2 + 8,
                top(to) - 8,
                "start",
            ),
            () if to <= from => (
                format!(
                    "M{left} {start}H{}V{end}H{left}m-6 -4l6 4l-6 4",
                    left - GUTTER - back[&to] * LANE
                ),
                left - 5,
                start - 2,
                "end",
            ),
            () => {
                let right = left + WIDTH;
                (
                    format!(
                        "M{right} {start}H{}V{end}H{right}m6 -4l-6 4l6 4",
                        right + GUTTER + ahead[&to] * LANE
                    ),
                    right + 5,
                    start - 2,
                    "start",
                )
            }
        };
        let words = if to == from + 1 && arrow.outcomes == ["ok"] {
            String::new()
        } else {
            crate::util::text::clip(
                &arrow.outcomes.join(" "),
                if to == from + 1 { 24 } else { 17 },
            )
        };
        let _ = writeln!(
            picture,
            "<g class=\"{}\"><title>{} → {} {}</title><path d=\"{path}\"/><text class=\"way\" x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\">{}</text></g>",
            if is_taken(from, name(to)) { "on" } else { "" },
            name(from),
            name(to),
            escape(&arrow.labels.join("; ")),
            escape(&words)
        );
    }
    for (row, state) in workflow.states.iter().enumerate() {
        let (visits, y) = (trail.visits.get(name(row)).copied().unwrap_or(0), top(row));
        let count = if visits > 1 {
            format!(" ×{visits}")
        } else {
            String::new()
        };
        let tag = |ending: &Ending| {
            format!(
                "<tspan class=\"{ending}{}\"> {ending}</tspan>",
                if is_taken(row, &ending.to_string()) {
                    " end"
                } else {
                    ""
                }
            )
        };
        let _ = writeln!(
            picture,
            "<g class=\"{}\"><rect x=\"{left}\" y=\"{y}\" width=\"{WIDTH}\" height=\"{HEIGHT}\" rx=\"6\"/><text class=\"name\" x=\"{x}\" y=\"{}\">{}{count}</text>\
             <text x=\"{x}\" y=\"{}\">{}</text><text x=\"{}\" y=\"{}\" text-anchor=\"end\">{}</text></g>",
            if visits > 0 { "on" } else { "" },
            y + 18,
            crate::util::text::clip(name(row), 24),
            y + 35,
            escape(&caption(state)),
            left + WIDTH - 8,
            y + 18,
            ends[row].iter().map(tag).collect::<String>(),
            x = left + 10
        );
    }
    picture + "</svg>\n"
}
