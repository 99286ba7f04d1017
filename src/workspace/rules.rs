//! Says which paths are work, and which are protected, records, the vault or scratch.

use std::path::{Path, PathBuf};

use crate::config::{CONFIG_FILE, RUBRICS_FOLDER, VAULT_FOLDER, WORKFLOWS_FOLDER};
use crate::machine::PathGlobs;
use crate::util::error::Result;
use crate::util::files::TEMPORARY_PREFIX;
use crate::util::globs::{self, Globs};

const ALWAYS_SCRATCH: &str = "
    __pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/
    .coverage htmlcov/ *.egg-info/ .venv*/
    node_modules .npm/ .pnpm-store/ .eslintcache .parcel-cache/ .turbo/
    .gradle/ .cache/ .DS_Store **/.husky/_/
    .env .env.* !.env.example !.env.sample !.env.template
    **/.loop/state/ **/.loop/journal/
";

/// The files and folders that set loopcraft up, from the project's root.
pub const SETUP_PATHS: [&str; 5] = [
    CONFIG_FILE,
    RUBRICS_FOLDER,
    WORKFLOWS_FOLDER,
    ".loop/adapters",
    ".loop/.gitignore",
];

/// A file with one of these names marks its untracked folder as a cache or a virtual environment.
pub(super) const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Returns the patterns that are scratch in every project. They apply only to untracked files.
pub fn built_in_scratch_patterns() -> Vec<String> {
    ALWAYS_SCRATCH
        .split_whitespace()
        .map(str::to_owned)
        .chain([format!("{TEMPORARY_PREFIX}*")])
        .collect()
}

/// What a path is, for deciding who may change it. The first kind that fits applies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum PathKind {
    /// A file of a running workflow that is outside the work tree. Its path is absolute.
    OutsideWorkTree,
    /// The run's own set-up. The run uses a pinned copy, so a change to the file cannot affect it.
    Setup,
    /// A path that a `protect` names.
    Protected,
    /// The vault's `STATE.md`.
    Handoff,
    Vault,
    Record,
    Ordinary,
}

/// Classifies paths, by the config and by the globs of the running workflows.
///
/// Every method takes a path as git gives it, from the top of the work tree. The globs start at the
/// project's root, which may be a folder below that.
#[derive(Clone)]
pub struct PathRules {
    globs: PathGlobs,
    /// The path from the top to the project's root. It is empty or ends in `/`.
    prefix: String,
    setup: Globs,
    workflow_files: Vec<String>,
    /// The config's `protect` is kept apart, so that a `!` in a workflow cannot lift it.
    protected_by_config: Globs,
    protected_by_workflow: Globs,
    /// The text of the patterns in both kinds of `protect`.
    protect_patterns: Vec<String>,
    records: Globs,
    scratch: Globs,
    always_scratch: Globs,
    scratch_by_config: Globs,
    reports: Globs,
}

impl PathRules {
    pub fn new(
        top: &Path,
        root: &Path,
        paths: &PathGlobs,
        config_protect: &[String],
        workflow_files: &[PathBuf],
    ) -> Result<Self> {
        let from_top = |path: &Path| {
            let relative = path.strip_prefix(top).ok()?;
            Some(relative.to_string_lossy().into_owned())
        };
        let prefix = match from_top(root) {
            Some(folder) if !folder.is_empty() => folder + "/",
            _ => String::new(),
        };
        Ok(Self {
            globs: paths.clone(),
            prefix,
            setup: Globs::new(SETUP_PATHS.map(globs::literal))?,
            workflow_files: workflow_files
                .iter()
                .filter_map(|file| from_top(file))
                .collect(),
            protected_by_config: Globs::new(config_protect)?,
            protected_by_workflow: Globs::new(&paths.protect)?,
            protect_patterns: [config_protect, &paths.protect].concat(),
            records: Globs::new(&paths.records)?,
            scratch: Globs::new(&paths.scratch)?,
            always_scratch: Globs::new(built_in_scratch_patterns())?,
            scratch_by_config: Globs::new::<&str>([])?,
            reports: Globs::new::<&str>([])?,
        })
    }

    /// Makes scratch of the untracked files that these globs of the gates' reports match. Each glob
    /// is a path from the project's root, so `*.xml` matches nothing in a folder.
    pub(super) fn with_reports(mut self, reports: &[String]) -> Result<Self> {
        let anchored = |glob: &String| format!("/{}", glob.trim_start_matches("./"));
        self.reports = Globs::new(reports.iter().map(anchored))?;
        Ok(self)
    }

    /// Makes scratch of the untracked files that the config's `scratch` matches.
    pub fn with_config_scratch(mut self, globs: &[String]) -> Result<Self> {
        self.scratch_by_config = Globs::new(globs)?;
        Ok(self)
    }

    /// Returns whether the config's `scratch` names `path`. It cannot hide what is protected.
    pub fn is_config_scratch(&self, path: &str) -> bool {
        self.matches(&self.scratch_by_config, path) && self.kind(path) == PathKind::Ordinary
    }

    /// Returns the workflows' globs that these rules were made from.
    pub(super) fn globs(&self) -> &PathGlobs {
        &self.globs
    }

    /// Returns the path from the top to the project's root. It is empty or ends in `/`.
    pub fn project_prefix(&self) -> &str {
        &self.prefix
    }

    /// Returns the path from the project's root, or `None` for a path outside the project.
    pub fn in_project<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)
    }

    pub(super) fn kind(&self, path: &str) -> PathKind {
        if path.starts_with('/') {
            PathKind::OutsideWorkTree
        } else if self.is_setup(path) {
            PathKind::Setup
        } else if self.is_named_by_protect(path) {
            PathKind::Protected
        } else if self.in_vault(path) == Some("STATE.md") {
            PathKind::Handoff
        } else if self.is_vault(path) {
            PathKind::Vault
        } else if self.is_record(path) {
            PathKind::Record
        } else {
            PathKind::Ordinary
        }
    }

    /// Returns whether `path` is part of the set-up, or is named by a `protect`.
    pub(super) fn is_protected(&self, path: &str) -> bool {
        self.is_setup(path) || self.is_named_by_protect(path)
    }

    pub fn is_vault(&self, path: &str) -> bool {
        self.in_vault(path).is_some()
    }

    /// Returns whether `path` is a temporary file that an item or another run may be about to
    /// rename into place in the vault. It has no extension, so it is never read as a note.
    pub(super) fn is_temporary_vault_file(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let suffix = name.strip_prefix(TEMPORARY_PREFIX);
        self.is_vault(path) && suffix.is_some_and(|suffix| !suffix.contains('.'))
    }

    pub fn is_record(&self, path: &str) -> bool {
        self.matches(&self.records, path) && !self.is_vault(path)
    }

    /// Returns whether `path` is a record or is in the vault. The workflow itself writes those.
    pub fn is_record_or_vault(&self, path: &str) -> bool {
        self.is_record(path) || self.is_vault(path)
    }

    /// Returns whether a workflow's `scratch` names `path`. That holds for tracked files too.
    pub fn is_named_scratch(&self, path: &str) -> bool {
        self.matches(&self.scratch, path)
    }

    /// Returns whether `path`, which git does not track, is scratch.
    pub(super) fn is_scratch(&self, path: &str) -> bool {
        self.is_named_scratch(path)
            || self.always_scratch.matches(path)
            || self.is_config_scratch(path)
            || self.is_report(path)
    }

    /// Returns whether `path` is a file that a gate's `report` names.
    pub(super) fn is_report(&self, path: &str) -> bool {
        !path.ends_with('/') && self.matches(&self.reports, path)
    }

    /// Returns whether a change to `path` is work, unless the file is a leftover.
    pub(super) fn may_be_work(&self, path: &str) -> bool {
        !self.is_record_or_vault(path) && !self.is_named_scratch(path)
    }

    /// Returns whether an ignored folder has to be searched for protected files, records and notes.
    pub(super) fn may_hold_guarded_files(&self, folder: &str) -> bool {
        let Some(relative) = self.in_project(folder) else {
            return false;
        };
        let has_named_content = self
            .protect_patterns
            .iter()
            .chain(&self.globs.records)
            .map(|pattern| pattern.trim_start_matches("./").trim_start_matches('/'))
            .chain([VAULT_FOLDER])
            .any(|pattern| pattern.starts_with(relative));
        let is_inside = |file: &String| file.starts_with(folder);
        has_named_content
            || self.workflow_files.iter().any(is_inside)
            || self.is_protected(folder)
            || self.is_record_or_vault(folder)
    }

    fn is_setup(&self, path: &str) -> bool {
        self.matches(&self.setup, path) || self.workflow_files.iter().any(|file| file == path)
    }

    fn is_named_by_protect(&self, path: &str) -> bool {
        self.matches(&self.protected_by_config, path)
            || self.matches(&self.protected_by_workflow, path)
    }

    /// Returns the path from the vault's folder, or `None` for a path outside the vault.
    fn in_vault<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.in_project(path)?
            .strip_prefix(VAULT_FOLDER)?
            .strip_prefix('/')
    }

    fn matches(&self, globs: &Globs, path: &str) -> bool {
        self.in_project(path)
            .is_some_and(|path| globs.matches(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The project is the folder `app` of the work tree.
    fn rules() -> PathRules {
        let paths = PathGlobs {
            protect: vec!["golden/".into(), "!LICENSE".into()],
            records: vec!["*.md".into(), "./out/report.txt".into()],
            scratch: vec!["tmp/".into()],
        };
        let workflow_files = ["/top/flows/main.yaml".into()];
        let root = Path::new("/top/app");
        let protect = ["LICENSE".into()];
        PathRules::new(Path::new("/top"), root, &paths, &protect, &workflow_files).unwrap()
    }

    #[test]
    fn globs_start_at_the_projects_root() {
        assert_eq!(rules().kind("app/golden/a.txt"), PathKind::Protected);
        assert_eq!(rules().kind("golden/a.txt"), PathKind::Ordinary);
        assert_eq!(rules().in_project("app/a.txt"), Some("a.txt"));
        assert_eq!(rules().in_project("apple/a.txt"), None);
    }

    #[test]
    fn the_config_is_set_up() {
        assert_eq!(rules().kind(&format!("app/{CONFIG_FILE}")), PathKind::Setup);
    }

    #[test]
    fn a_running_workflow_is_set_up_even_outside_the_project() {
        assert_eq!(rules().kind("flows/main.yaml"), PathKind::Setup);
        assert_eq!(rules().kind("/home/a.yaml"), PathKind::OutsideWorkTree);
    }

    #[test]
    fn a_workflow_cannot_lift_the_configs_protection() {
        assert_eq!(rules().kind("app/LICENSE"), PathKind::Protected);
    }

    #[test]
    fn a_protected_record_counts_as_protected() {
        assert_eq!(rules().kind("app/TODO.md"), PathKind::Record);
        assert_eq!(rules().kind("app/golden/TODO.md"), PathKind::Protected);
    }

    #[test]
    fn a_note_is_never_a_record() {
        let note = format!("app/{VAULT_FOLDER}/notes/a.md");
        assert_eq!(rules().kind(&note), PathKind::Vault);
        assert!(!rules().is_record(&note));
    }

    #[test]
    fn only_the_vaults_own_state_file_is_the_handoff() {
        let kind = |name: &str| rules().kind(&format!("app/{VAULT_FOLDER}{name}"));
        assert_eq!(kind("/STATE.md"), PathKind::Handoff);
        assert_eq!(kind("/notes/STATE.md"), PathKind::Vault);
        assert_eq!(kind("-old/a.txt"), PathKind::Ordinary);
    }

    #[test]
    fn a_note_cannot_pass_for_a_temporary_file() {
        let temporary = format!("app/{VAULT_FOLDER}/{TEMPORARY_PREFIX}x");
        assert!(rules().is_temporary_vault_file(&temporary));
        assert!(!rules().is_temporary_vault_file(&format!("{temporary}.md")));
    }

    #[test]
    fn records_and_named_scratch_are_not_work() {
        assert!(!rules().may_be_work("app/TODO.md"));
        assert!(!rules().may_be_work("app/tmp/a.txt"));
        assert!(rules().may_be_work("app/main.py"));
    }

    #[test]
    fn built_in_scratch_is_work_if_git_tracks_it() {
        assert!(rules().is_scratch("app/.env"));
        assert!(!rules().is_scratch("app/.env.example"));
        assert!(rules().may_be_work("app/.env"));
    }

    #[test]
    fn an_ignored_folder_is_searched_only_if_something_in_it_is_named() {
        assert!(rules().may_hold_guarded_files("app/out/"));
        assert!(rules().may_hold_guarded_files("app/golden/"));
        assert!(rules().may_hold_guarded_files("app/.loop/"));
        assert!(!rules().may_hold_guarded_files("app/node_modules/"));
    }
}
