//! The `pull.template` action.

use std::path::{Path, PathBuf};

use crate::actions::prelude::*;
use crate::git;
use crate::util::files;
use crate::util::markdown::split_front_matter;

const USUAL_NAME: &str = "pull_request_template.md";
/// The folders and the names under which forges look for the template, in any case.
const PLACES: [(&str, &str); 6] = [
    (".github", USUAL_NAME),
    (".gitea", USUAL_NAME),
    (".forgejo", USUAL_NAME),
    (".gitlab/merge_request_templates", "default.md"),
    ("", USUAL_NAME),
    ("docs", USUAL_NAME),
];

action_arguments! {
    struct PullTemplate {}
}

action_data! {
    struct PullTemplateData {
        /// It is empty if the repository has no template.
        text: String,
    }
}

impl ActionDefinition for PullTemplate {
    type Data = PullTemplateData;

    const SIGNATURE: ActionSignature = ActionSignature {
        only_reads: true,
        ..signature::<Self>(
            "pull.template",
            "Reads the repository's template for pull requests.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let top = git::find_work_tree(context.root).unwrap_or(context.root);
        let whole = find_template(top)
            .map(|file| files::read_text(&file))
            .transpose()?
            .unwrap_or_default();
        let text = split_front_matter(&whole).map_or(&*whole, |parts| parts.body);
        let text = text.trim().replace('\r', "");
        Ok(ActionResult::ok().with_data(PullTemplateData { text }))
    }
}

register_action!(PullTemplate);

/// Passes over a link that leaves the repository, since the text is published.
fn find_template(top: &Path) -> Option<PathBuf> {
    PLACES.iter().find_map(|(folder, name)| {
        files::list_folder(&top.join(folder))
            .into_iter()
            .find(|file| {
                file.file_name()
                    .is_some_and(|own| own.eq_ignore_ascii_case(name))
                    && file.is_file()
                    && file.canonicalize().is_ok_and(|real| real.starts_with(top))
            })
    })
}
