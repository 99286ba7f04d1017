//! Finds the CI files of a repository, and parses them.

use std::path::Path;

use serde_saphyr::DuplicateKeyPolicy;

use super::jobs;
use super::script::CiCommand;
use crate::cli::gate_commands::ProjectFolder;
use crate::util::json::Json;
use crate::util::text;

/// The folders in which each YAML file is a CI file.
const CI_FOLDERS: [&str; 5] = [
    ".github/workflows",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".woodpecker",
    ".circleci",
];
const CI_FILES: [&str; 7] = [
    ".gitlab-ci.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".drone.yml",
];
const MAX_ERROR_CHARS: usize = 160;

/// What the CI files of a repository hold.
#[derive(Default)]
pub(in crate::cli::init) struct CiChecks {
    pub commands: Vec<CiCommand>,
    /// One line for each file that could not be read.
    pub problems: Vec<String>,
}

/// Returns the commands that are clearly checks. `top` is the top of the repository.
pub(in crate::cli::init) fn find_checks(top: &Path) -> CiChecks {
    let mut found = CiChecks::default();
    for name in file_names(top) {
        let text = ProjectFolder(top).read(&name);
        let text = text.ok_or_else(|| "it is too large, or cannot be opened".to_owned());
        match text.and_then(|text| parse(&text)) {
            Ok(documents) => {
                for document in &documents {
                    found.commands.extend(jobs::checks_in(document, top));
                }
            }
            Err(reason) => found.problems.push(format!("skipped {name}: {reason}")),
        }
    }
    found
}

fn file_names(top: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for folder in CI_FOLDERS {
        let files = ProjectFolder(&top.join(folder)).names_with_extension(&["yml", "yaml"]);
        names.extend(files.iter().map(|file| format!("{folder}/{file}")));
    }
    names.extend(CI_FILES.map(str::to_owned));
    names.retain(|name| top.join(name).is_file());
    names
}

/// Parses leniently, as CI services do. A tag such as GitLab's `!reference` is dropped.
fn parse(text: &str) -> Result<Vec<Json>, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let reason = text::truncate(&text::one_line(&error.to_string()), MAX_ERROR_CHARS);
        format!("it is not valid YAML: {reason}")
    })
}
