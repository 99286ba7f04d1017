//! The `work.changed` action.

use crate::actions::prelude::*;
use crate::gates::test_changes::TestPaths;
use crate::util::ids::TreeId;
use crate::util::text;

action_arguments! {
    struct WorkChanged {}
}

action_data! {
    struct WorkChangedData {
        /// The paths of the changed files, from the top of the repository.
        files: Vec<String>,
        /// The paths of the changed tests that still exist, from the project's root.
        tests: Vec<String>,
        tree: TreeId,
    }
}

impl ActionDefinition for WorkChanged {
    type Data = WorkChangedData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        ..signature::<Self>(
            "work.changed",
            "Lists the changed files, and fails if there are none.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let test_paths = TestPaths::new(&context.config.tests.paths)?;
        let workspace = context.workspace()?;
        let work = workspace.work()?;
        let tests = work
            .changes
            .iter()
            .filter(|change| {
                change.new.is_some() && test_paths.is_test(workspace.rules(), &change.path)
            })
            .filter_map(|change| workspace.rules().in_project(&change.path))
            .map(str::to_owned)
            .collect();
        let files: Vec<String> = work.changes.into_iter().map(|change| change.path).collect();
        let result = if files.is_empty() {
            ActionResult::fail("no file was changed")
        } else {
            ActionResult::ok().with_reason(text::list(&files, 6))
        };
        Ok(result.with_data(WorkChangedData {
            files,
            tests,
            tree: work.tree,
        }))
    }
}

register_action!(WorkChanged);
