//! Gets a clean checkout ready for the gates.

use std::path::Path;

use super::site::GateSite;
use crate::gates::test_changes::is_source_code;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::process;
use crate::steps::command::command_result;
use crate::steps::context::StepContext;
use crate::steps::halt::OrHalt;
use crate::util::ids::{CommitId, TreeId};
use crate::workspace::{CleanCheckout, check_out_submodules};

/// These are source code, but they say what is to be installed.
const INSTALL_SCRIPTS: [&str; 3] = ["setup.py", "conanfile.py", "mix.exs"];

/// Makes the checkout hold `tree` on top of `head`, and runs `worktree.setup` in it if that could
/// do something new. Returns the result of a set-up that fails.
pub fn prepare(
    context: &StepContext,
    checkout: &mut CleanCheckout,
    site: &GateSite,
    head: &CommitId,
    tree: &TreeId,
) -> OrHalt<Option<StepResult>> {
    checkout.check_out(head, tree)?;
    if let Some(work_tree) = site.other_tops.last() {
        check_out_submodules(checkout.top(), work_tree)?;
    }
    let Some(command) = &context.config.worktree.setup else {
        return Ok(None);
    };
    let is_irrelevant = |path: &String| {
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        (is_source_code(path) || path.ends_with(".md"))
            && !INSTALL_SCRIPTS.contains(&&*name)
            && !command.contains(&*name)
    };
    let changed = checkout.changes_since_setup(command, tree);
    if changed.is_some_and(|paths| paths.iter().all(is_irrelevant)) {
        return Ok(None);
    }
    context.notice(format!("setting up the clean checkout: {command}"))?;
    checkout.note_setup(None);
    let mut launch = context.launch_spec(process::shell_argv(command));
    launch.folder = site.root.clone();
    launch.adjust_sandbox(|confinement| {
        confinement.move_to(&site.top);
        confinement.discard_git_writes();
    });
    launch.push_env("LOOPCRAFT_CHECKOUT", context.checkout);
    let result = command_result(command, context.execute(&launch, None)?)?;
    if result.outcome != Outcome::Ok {
        return Ok(Some(result));
    }
    checkout.note_setup(Some((command, tree)));
    Ok(None)
}
