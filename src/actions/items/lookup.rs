//! Finds the run and the items that the arguments of an `items.*` action name.

use crate::actions::result::{ActionFailure, OrFail};
use crate::run::items::{ItemTable, RunItem};
use crate::steps::StepContext;

/// Reads the table of the run with exactly this id. The action fails if there is none.
pub fn read_table(context: &StepContext, id: &str) -> OrFail<ItemTable> {
    let mut runs = context.store.list().into_iter();
    let Some(run) = runs.find(|run| run.folder.id().as_str() == id) else {
        return Err(ActionFailure::Fail(format!("there is no run `{id}`")));
    };
    ItemTable::read(&run.folder).map_err(ActionFailure::fail_with)
}

/// Returns the items that have these numbers or ids. The action fails if one is missing.
pub fn find_items<'a>(table: &'a ItemTable, names: &[String]) -> OrFail<Vec<&'a RunItem>> {
    let found = names.iter().map(|name| table.find(name));
    found
        .collect::<Result<_, _>>()
        .map_err(ActionFailure::fail_with)
}
