//! A workflow as an SVG picture.
//!
//! The states stand in one column, in the file's order, which is also the default route. Arrows
//! that go back run down the left side, arrows that jump ahead run down the right, and endings are
//! tags on the states. So no line crosses a state, however large the workflow is.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::labels::{state_caption, transition_label};
use crate::language::check::{Transition, transitions};
use crate::language::definition::{Ending, RouteTarget, Workflow};
use crate::util::text;
use crate::view::markup::escape;

// These sizes are in pixels.
const BOX_WIDTH: usize = 250;
const BOX_HEIGHT: usize = 44;
const ROW_HEIGHT: usize = 66;
const LANE_WIDTH: usize = 12;
/// The space for labels, between the states and the first lane.
const LABEL_WIDTH: usize = 96;
const PADDING: usize = 8;

pub const SVG_STYLE: &str = "\
    .flow{--ink:#1f2328;--dim:#656d76;--box:#f6f8fa;--line:#afb8c1;--on:#0969da;--lit:#ddf4ff;\
    --done:#1a7f37;--failed:#cf222e;--blocked:#9a6700;font:12px system-ui,sans-serif}\
    @media(prefers-color-scheme:dark){.flow{--ink:#e6edf3;--dim:#9198a1;--box:#161b22;\
    --line:#484f58;--on:#4493f8;--lit:#0c2d6b;--done:#3fb950;--failed:#f85149;\
    --blocked:#d29922}}.flow rect{fill:var(--box,#f6f8fa);stroke:var(--line,#afb8c1)}\
    .flow path{fill:none;stroke:var(--line,#afb8c1)}.flow text{fill:var(--dim,#656d76);\
    font-size:10px}.flow .name{fill:var(--ink,#1f2328);font-size:13px;font-weight:600}\
    .flow .on rect{fill:var(--lit);stroke:var(--on)}.flow .on path{stroke:var(--on);\
    stroke-width:2}.flow .on>.way{fill:var(--on)}.flow .done{fill:var(--done,#1a7f37)}\
    .flow .failed{fill:var(--failed,#cf222e)}.flow .blocked{fill:var(--blocked,#9a6700)}\
    .flow .end{font-weight:700;text-decoration:underline}";

/// The states and transitions that a run has passed through, which the picture highlights.
#[derive(Default)]
pub struct PathTaken {
    pub visits: HashMap<String, u64>,
    /// Each is the name of a state, and the name of the state or the ending that came next.
    pub transitions: HashSet<(String, String)>,
}

/// Draws a workflow as a picture that stands alone.
pub fn svg(workflow: &Workflow) -> String {
    SvgLayout::new(workflow, &PathTaken::default()).draw(SVG_STYLE)
}

/// Draws a workflow with a run's path, for a page that has [`SVG_STYLE`] already.
pub fn svg_of_run(workflow: &Workflow, path: &PathTaken) -> String {
    SvgLayout::new(workflow, path).draw("")
}

/// The rows of the states that an arrow leaves and enters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ArrowRows {
    from: usize,
    to: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum ArrowDirection {
    /// The arrow goes straight down to the next state.
    Next,
    /// The arrow goes to the same state or an earlier one.
    Back,
    /// The arrow passes over at least one state.
    Ahead,
}

impl ArrowRows {
    fn direction(self) -> ArrowDirection {
        if self.to <= self.from {
            ArrowDirection::Back
        } else if self.to == self.from + 1 {
            ArrowDirection::Next
        } else {
            ArrowDirection::Ahead
        }
    }
}

/// The words for one arrow, which stands for all the transitions from one state to another.
#[derive(Default)]
struct ArrowText {
    /// These are written beside the arrow. A `?` marks an outcome that has a guard.
    outcomes: Vec<String>,
    /// These are shown in the arrow's tooltip.
    labels: Vec<String>,
}

impl ArrowText {
    fn add(&mut self, transition: &Transition) {
        let label = transition_label(transition);
        self.labels.push(label.unwrap_or_default());
        let mark = if transition.guard.is_some() { "?" } else { "" };
        let outcome = format!("{}{mark}", transition.outcomes[0]);
        if !self.outcomes.contains(&outcome) {
            self.outcomes.push(outcome);
        }
    }

    fn caption(&self, direction: ArrowDirection) -> String {
        match direction {
            ArrowDirection::Next if self.outcomes == ["ok"] => String::new(),
            ArrowDirection::Next => text::truncate(&self.outcomes.join(" "), 24),
            _ => text::truncate(&self.outcomes.join(" "), 17),
        }
    }
}

/// The line of an arrow, as SVG path data, and the place of its caption.
struct ArrowShape {
    path: String,
    caption_x: usize,
    caption_y: usize,
    caption_anchor: &'static str,
}

/// The vertical lanes on one side of the states. Arrows that have the same target share a lane.
struct ArrowLanes {
    /// Lane 0 is the nearest to the states.
    lane_by_target: HashMap<usize, usize>,
}

impl ArrowLanes {
    /// Gives each target the innermost lane that is free, beginning with the shortest arrows.
    fn assign(arrows: &BTreeMap<ArrowRows, ArrowText>, direction: ArrowDirection) -> Self {
        // A span is the top row and the bottom row that the arrows to one target reach.
        let mut spans: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for rows in arrows.keys().filter(|rows| rows.direction() == direction) {
            let (top, bottom) = spans.entry(rows.to).or_insert((rows.to, rows.to));
            *top = rows.from.min(*top);
            *bottom = rows.from.max(*bottom);
        }
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_by_key(|(_, (top, bottom))| bottom - top);

        // Each lane maps the top row of each of its spans to the bottom row.
        let mut lanes: Vec<BTreeMap<usize, usize>> = Vec::new();
        let mut lane_by_target = HashMap::new();
        for (target, (top, bottom)) in spans {
            let is_free = |lane: &BTreeMap<usize, usize>| {
                let nearest = lane.range(..=bottom).next_back();
                nearest.is_none_or(|(_, its_bottom)| *its_bottom < top)
            };
            let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
            if lane == lanes.len() {
                lanes.push(BTreeMap::new());
            }
            lanes[lane].insert(top, bottom);
            lane_by_target.insert(target, lane);
        }
        Self { lane_by_target }
    }

    /// Returns the distance from the states to the lane of the arrows that go to `target`.
    fn distance(&self, target: usize) -> usize {
        LABEL_WIDTH + self.lane_by_target[&target] * LANE_WIDTH
    }

    /// Returns the distance from the states to the edge of the picture.
    fn width(&self) -> usize {
        match self.lane_by_target.values().max() {
            Some(last) => LABEL_WIDTH + last * LANE_WIDTH + PADDING,
            None => PADDING,
        }
    }
}

/// Everything that decides where the parts of one picture go.
struct SvgLayout<'a> {
    workflow: &'a Workflow,
    path_taken: &'a PathTaken,
    arrows: BTreeMap<ArrowRows, ArrowText>,
    /// The endings that each state leads to, by row.
    endings: Vec<Vec<Ending>>,
    back_lanes: ArrowLanes,
    ahead_lanes: ArrowLanes,
    /// The x coordinate of the states' left edge.
    left: usize,
}

impl<'a> SvgLayout<'a> {
    fn new(workflow: &'a Workflow, path_taken: &'a PathTaken) -> Self {
        let names = workflow.states.iter().map(|state| &state.name.value);
        let row_by_name: HashMap<&str, usize> = names.map(String::as_str).zip(0..).collect();
        let mut arrows: BTreeMap<ArrowRows, ArrowText> = BTreeMap::new();
        let mut endings = vec![Vec::new(); workflow.states.len()];
        for transition in transitions(workflow) {
            let from = transition.from;
            match &transition.to {
                RouteTarget::End(ending) if endings[from].contains(ending) => {}
                RouteTarget::End(ending) => endings[from].push(*ending),
                RouteTarget::State(name) => {
                    let to = row_by_name[name.as_str()];
                    let arrow = arrows.entry(ArrowRows { from, to }).or_default();
                    arrow.add(&transition);
                }
            }
        }
        let back_lanes = ArrowLanes::assign(&arrows, ArrowDirection::Back);
        let ahead_lanes = ArrowLanes::assign(&arrows, ArrowDirection::Ahead);
        Self {
            workflow,
            path_taken,
            left: back_lanes.width(),
            arrows,
            endings,
            back_lanes,
            ahead_lanes,
        }
    }

    fn draw(&self, style: &str) -> String {
        let row_count = self.workflow.states.len();
        let width = self.left + BOX_WIDTH + self.ahead_lanes.width();
        let height = top_of(row_count) - (ROW_HEIGHT - BOX_HEIGHT) + PADDING;
        let title = escape(&self.workflow.name);
        let mut picture = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flow\" role=\"img\" \
             width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\
             <title>{title}</title><style>{style}</style>\n"
        );
        // The arrows that were taken are drawn last, so that they are on top in a shared lane.
        let mut arrows: Vec<_> = self.arrows.iter().collect();
        arrows.sort_by_key(|(rows, _)| self.was_taken(rows.from, self.name(rows.to)));
        for (rows, text) in arrows {
            picture += &self.draw_arrow(*rows, text);
        }
        for row in 0..row_count {
            picture += &self.draw_state(row);
        }
        picture + "</svg>\n"
    }

    fn draw_arrow(&self, rows: ArrowRows, text: &ArrowText) -> String {
        let from = self.name(rows.from);
        let to = self.name(rows.to);
        let was_taken = self.was_taken(rows.from, to);
        let class = if was_taken { "on" } else { "" };
        let labels = escape(&text.labels.join("; "));
        let caption = escape(&text.caption(rows.direction()));
        let ArrowShape {
            path,
            caption_x,
            caption_y,
            caption_anchor,
        } = self.arrow_shape(rows);
        format!(
            "<g class=\"{class}\"><title>{from} → {to} {labels}</title><path d=\"{path}\"/>\
             <text class=\"way\" x=\"{caption_x}\" y=\"{caption_y}\" \
             text-anchor=\"{caption_anchor}\">{caption}</text></g>\n"
        )
    }

    /// In each path, the part from the `m` on draws the arrow's head.
    fn arrow_shape(&self, rows: ArrowRows) -> ArrowShape {
        let left = self.left;
        let target_top = top_of(rows.to);
        if rows.direction() == ArrowDirection::Next {
            let middle = left + BOX_WIDTH / 2;
            let start = top_of(rows.from) + BOX_HEIGHT;
            return ArrowShape {
                path: format!("M{middle} {start}V{target_top}m-4 -6l4 6l4 -6"),
                caption_x: middle + 8,
                caption_y: target_top - 8,
                caption_anchor: "start",
            };
        }
        let start = self.side_arrow_start(rows);
        let end = target_top + 6;
        if rows.direction() == ArrowDirection::Back {
            let lane = left - self.back_lanes.distance(rows.to);
            ArrowShape {
                path: format!("M{left} {start}H{lane}V{end}H{left}m-6 -4l6 4l-6 4"),
                caption_x: left - 5,
                caption_y: start - 2,
                caption_anchor: "end",
            }
        } else {
            let right = left + BOX_WIDTH;
            let lane = right + self.ahead_lanes.distance(rows.to);
            ArrowShape {
                path: format!("M{right} {start}H{lane}V{end}H{right}m6 -4l-6 4l6 4"),
                caption_x: right + 5,
                caption_y: start - 2,
                caption_anchor: "start",
            }
        }
    }

    /// Returns the y coordinate at which an arrow leaves the side of its state. The arrows on one
    /// side are spread out from the bottom up, so that their captions do not overlap.
    fn side_arrow_start(&self, rows: ArrowRows) -> usize {
        let same_side: Vec<ArrowRows> = self
            .arrows
            .range(ArrowRows { to: 0, ..rows }..)
            .map(|(other, _)| *other)
            .take_while(|other| other.from == rows.from)
            .filter(|other| other.direction() == rows.direction())
            .collect();
        let below = same_side.iter().filter(|other| other.to < rows.to).count();
        let spread = (BOX_HEIGHT - 12).min(11 * same_side.len());
        top_of(rows.from) + BOX_HEIGHT - 3 - below * spread / same_side.len()
    }

    fn draw_state(&self, row: usize) -> String {
        let visits = self.path_taken.visits.get(self.name(row));
        let visits = visits.copied().unwrap_or(0);
        let class = if visits > 0 { "on" } else { "" };
        let mut name = text::truncate(self.name(row), 24);
        if visits > 1 {
            name += &format!(" ×{visits}");
        }
        let caption = escape(&state_caption(&self.workflow.states[row]));
        let mut tags = String::new();
        for ending in &self.endings[row] {
            let was_taken = self.was_taken(row, &ending.to_string());
            let taken_class = if was_taken { " end" } else { "" };
            tags += &format!("<tspan class=\"{ending}{taken_class}\"> {ending}</tspan>");
        }
        let left = self.left;
        let top = top_of(row);
        format!(
            "<g class=\"{class}\">\
             <rect x=\"{left}\" y=\"{top}\" width=\"{BOX_WIDTH}\" height=\"{BOX_HEIGHT}\" \
             rx=\"6\"/>\
             <text class=\"name\" x=\"{text_x}\" y=\"{name_y}\">{name}</text>\
             <text x=\"{text_x}\" y=\"{caption_y}\">{caption}</text>\
             <text x=\"{tags_x}\" y=\"{name_y}\" text-anchor=\"end\">{tags}</text></g>\n",
            text_x = left + 10,
            tags_x = left + BOX_WIDTH - 8,
            name_y = top + 18,
            caption_y = top + 35,
        )
    }

    fn name(&self, row: usize) -> &str {
        &self.workflow.states[row].name.value
    }

    /// `to` is the name of a state or of an ending.
    fn was_taken(&self, from_row: usize, to: &str) -> bool {
        let transition = (self.name(from_row).to_owned(), to.to_owned());
        self.path_taken.transitions.contains(&transition)
    }
}

/// Returns the y coordinate of the top edge of the state in this row.
fn top_of(row: usize) -> usize {
    PADDING + row * ROW_HEIGHT
}
