//! What a list shows of one item.

use serde::Serialize;

use crate::run::items::{DiffSize, ItemState, ItemTable};
use crate::util::ids::RunId;
use crate::util::text;

const MAX_CAUSE_CHARS: usize = 300;

#[derive(Serialize)]
pub struct ItemRow {
    run: RunId,
    pub number: usize,
    title: String,
    result: String,
    cause: Option<String>,
    after: Vec<usize>,
    size: Option<DiffSize>,
    cost: Option<String>,
    verified: Option<String>,
    caveats: usize,
    /// Whether it is finished work that the user can bring to their branch.
    pub can_take: bool,
    /// Whether it has stopped, and goes on only if a person does something.
    pub is_stuck: bool,
}

pub fn item_rows(table: &ItemTable) -> Vec<ItemRow> {
    // A run in the user's checkout has committed there itself.
    let has_own_branch = table.start.worktree.is_some();
    let ready = Vec::from_iter(table.ready_to_take().map(|item| item.number));
    let rows = table.items.iter().map(|item| ItemRow {
        run: table.start.id.clone(),
        number: item.number,
        title: item.title.clone(),
        result: item.result.to_string(),
        cause: item
            .cause
            .as_ref()
            .map(|cause| text::truncate(&text::one_line(cause), MAX_CAUSE_CHARS)),
        after: item.after.clone(),
        size: item.size,
        cost: item.cost(),
        verified: item.verified.clone(),
        caveats: item.account.caveats.len() + item.remarks.len(),
        can_take: (has_own_branch || item.current_redo.is_some()) && ready.contains(&item.number),
        is_stuck: matches!(
            item.result,
            ItemState::Question | ItemState::Blocked | ItemState::Failed
        ) && !item.is_on_branch(),
    });
    rows.collect()
}
