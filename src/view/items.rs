//! The views of `loopcraft items` and `loopcraft status --item`.

use super::formatting::table;
use crate::run::items::{ItemState, ItemTable, RunItem};
use crate::util::text;

const MAX_TITLE_CHARS: usize = 44;
const MAX_ID_CHARS: usize = 12;
/// In the table, a line under an item is cut to this length.
const MAX_DETAIL_CHARS: usize = 240;

/// Returns a row for each item, with its cause and its caveats under it.
pub fn render_table(items: &ItemTable) -> String {
    let run = &items.start.id;
    let headline = format!("{}: {} (run {run})", items.status, items.start.name);
    if items.items.is_empty() {
        return format!("{headline}\nIt has no items.");
    }
    // The ids of a document's items are long, and only repeat their titles.
    let is_short =
        |item: &RunItem| item.id.chars().count() <= MAX_ID_CHARS && item.id != item.title;
    let shows_ids = items
        .items
        .iter()
        .all(|item| is_short(item) && !item.item.is_null());
    let mut rows = vec![
        ["#", "result", "item", "diff", "cost", "tests"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(items.items.iter().map(|item| row(item, shows_ids)));
    let table = table(&rows);
    let mut rows = table.lines().map(str::to_owned);
    let mut lines = vec![headline];
    lines.extend(rows.next());
    for (item, row) in items.items.iter().zip(rows) {
        lines.push(row);
        for detail in item.cause.iter().chain(&caveats(item)) {
            let detail = text::truncate(&text::one_line(detail), MAX_DETAIL_CHARS);
            lines.push(format!("     {detail}"));
        }
    }
    for (command, place) in next_commands(items, &items.items).iter().zip(0..) {
        let label = if place == 0 { "next:" } else { "" };
        lines.push(format!("{label:9}{command}"));
    }
    lines.join("\n")
}

fn row(item: &RunItem, shows_id: bool) -> Vec<String> {
    let mut title = text::truncate(&item.title, MAX_TITLE_CHARS);
    if shows_id {
        let mark = if item.id.starts_with(char::is_numeric) {
            "#"
        } else {
            ""
        };
        title = format!("{mark}{} {title}", item.id);
    }
    let calls = (item.agent_calls > 0).then(|| text::count(item.agent_calls as usize, "call"));
    vec![
        item.number.to_string(),
        item.result.to_string(),
        title,
        size(item).unwrap_or_default(),
        item.cost().or(calls).unwrap_or_default(),
        text::truncate(
            &text::one_line(item.tests.as_deref().unwrap_or_default()),
            60,
        ),
    ]
}

fn size(item: &RunItem) -> Option<String> {
    let size = item.size?;
    let files = text::count(size.files, "file");
    Some(format!("{files} +{} -{}", size.added, size.removed))
}

fn caveats(item: &RunItem) -> Vec<String> {
    let unchanged = item
        .account
        .unchanged
        .iter()
        .filter(|_| item.commits.is_none());
    let unchanged = unchanged.map(|reason| format!("no change was needed: {reason}"));
    let remarks = item
        .remarks
        .iter()
        .map(|remark| format!("the judge's remark: {remark}"));
    unchanged
        .chain(item.account.caveats.clone())
        .chain(remarks)
        .collect()
}

/// Returns the commands that the user most likely wants for these items of the table.
fn next_commands(table: &ItemTable, items: &[RunItem]) -> Vec<String> {
    let run = &table.start.id;
    if table.start.worktree.is_none() && items.iter().all(|item| item.item.is_null()) {
        return vec![format!("loopcraft diff {run}")];
    }
    let having = |states: &'static [ItemState]| {
        items
            .iter()
            .filter(move |item| states.contains(&item.result))
    };
    let mut commands = Vec::new();
    let done = table
        .ready_to_take()
        .filter(|ready| items.iter().any(|item| item.number == ready.number));
    let done = Vec::from_iter(done.map(|item| item.number.to_string()));
    if let Some(first) = done.first() {
        commands.push(format!("loopcraft diff {run} {first}"));
        commands.push(format!("loopcraft take {run} {}", done.join(" ")));
    }
    if let Some(item) = having(&[ItemState::Question]).next() {
        commands.push(format!("loopcraft redo {run} {} 'ANSWER'", item.number));
    }
    if let Some(item) = having(&[ItemState::Blocked, ItemState::Failed]).next() {
        commands.push(format!("loopcraft redo {run} {} 'NOTE'", item.number));
    }
    let is_ready = |item: &&RunItem| {
        let mut awaited = item.after.iter().map(|number| &table.items[number - 1]);
        table.status.is_finished() && awaited.all(|awaited| awaited.result.is_done())
    };
    if let Some(item) = having(&[ItemState::NotStarted]).find(is_ready) {
        commands.push(format!("loopcraft redo {run} {}", item.number));
    }
    commands
}

/// Returns all that is known of one item.
pub fn render_item(table: &ItemTable, item: &RunItem) -> String {
    let run = &table.start.id;
    let mut lines = vec![format!("{}: {} of run {run}", item.result, item.name())];
    let texts = item.cause.iter().chain(&item.account.summary).cloned();
    lines.extend(
        texts
            .chain(caveats(item))
            .map(|text| text::indent(&text, "  ")),
    );
    let awaited = item
        .after
        .iter()
        .map(|number| table.items[number - 1].name());
    let calls = text::count(item.agent_calls as usize, "agent call");
    let attempts = text::count(item.attempts.len(), "attempt");
    let spent = [Some(attempts), Some(calls), item.cost()]
        .into_iter()
        .flatten();
    let notes = item.notes.iter().map(|note| text::one_line(&note.text));
    let fields = [
        ("id", Some(item.id.clone())),
        ("after", Some(text::list(awaited, 8))),
        ("diff", size(item)),
        ("tests", item.tests.clone()),
        ("verdict", item.verified.clone()),
        (
            "commit",
            item.commits.as_ref().map(|it| it.commit.short().to_owned()),
        ),
        (
            "spent",
            Some(text::list(spent, 3)).filter(|_| !item.folders.is_empty()),
        ),
        ("notes", Some(Vec::from_iter(notes).join("; "))),
        (
            "redone",
            Some(text::list(item.redone_by.iter().map(|run| run.as_str()), 8)),
        ),
        (
            "next",
            next_commands(table, std::slice::from_ref(item)).pop(),
        ),
    ];
    for (name, value) in fields {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            lines.push(format!("{:9}{value}", format!("{name}:")));
        }
    }
    lines.join("\n")
}
