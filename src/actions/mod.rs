//! The `use:` actions. Each does one thing; their signatures are in `definition::Action`.

mod adapter;
mod backlog;
mod checklist;
mod checks;
mod file;
mod landing;
mod remote;
mod rubric;
mod run;
mod vault;
mod work;

pub use rubric::select_rubrics;

use crate::language::definition::Action;
use crate::machine::StepResult;
use crate::steps::{OrHalt, StepContext};
use crate::util::json::{self, JsonMap};

/// Already of the types that the signature gives.
struct Arguments<'a>(&'a JsonMap);

impl Arguments<'_> {
    fn text(&self, name: &str) -> String {
        self.0.get(name).map(json::to_text).unwrap_or_default()
    }

    fn texts(&self, name: &str) -> Option<Vec<String>> {
        self.0.get(name).map(json::to_texts)
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.as_u64().map(|count| count as usize)
    }

    fn flag(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| *value == true)
    }
}

pub fn perform(stage: &mut StepContext, action: Action, arguments: &JsonMap) -> OrHalt<StepResult> {
    let result = look(stage, action, arguments);
    // The checks watch their own commands; any other command may have touched the files unseen.
    if action.starts_processes() && !matches!(action, Action::Gates | Action::TestsOriginal) {
        stage
            .workspace
            .iter_mut()
            .for_each(|workspace| workspace.invalidate());
    }
    let mut result = result?;
    if stage.job.is_check && result.work.is_none() {
        result.work = Some(stage.workspace()?.work()?.tree);
    }
    Ok(result)
}

/// Without binding the result to the work.
pub fn look(stage: &mut StepContext, action: Action, arguments: &JsonMap) -> OrHalt<StepResult> {
    let perform = match action {
        Action::Gates => checks::gates,
        Action::TestsOriginal => checks::original_tests,
        Action::RubricSelect => rubric::select,
        Action::WorkChanged => work::changed,
        Action::WorkSave => work::save,
        Action::WorkRestore => work::restore,
        Action::FileRead => file::read,
        Action::FileWrite => file::write,
        Action::WorkAccept => work::accept,
        Action::ChecklistList => checklist::list,
        Action::ChecklistNext => checklist::next,
        Action::ChecklistMark => checklist::mark,
        Action::FileAppend => file::append,
        Action::FileRetract => file::retract,
        Action::FileRemove => file::remove,
        Action::VaultSearch => vault::search,
        Action::VaultNote => vault::note,
        Action::VaultLedger => vault::ledger,
        Action::VaultState => vault::state,
        Action::BacklogList => backlog::list,
        Action::BacklogGet => backlog::get,
        Action::BacklogChoose => backlog::choose,
        Action::BacklogUnfinished => backlog::unfinished,
        Action::BacklogRemember => backlog::remember,
        Action::BacklogReport => backlog::report,
        Action::BacklogPr => backlog::pr,
        Action::GitRebase => landing::rebase,
        Action::GitLand => landing::land,
        Action::GitFetch => remote::fetch,
        Action::GitBranch => remote::branch,
        Action::GitPush => remote::push,
        Action::Sleep => run::sleep,
        Action::Pause => run::pause,
        Action::Show => run::show,
        Action::Refuse => run::refuse,
    };
    perform(stage, &Arguments(arguments))
}

fn distinct(mut commands: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    commands.retain(|command| !command.trim().is_empty() && seen.insert(command.clone()));
    commands
}
