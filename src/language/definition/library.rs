//! Finds workflows in the project, in the user's config folder, and in the binary itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::builtin;
use super::bundle::{SourceBundle, WorkflowSource};
use super::file_key::{self, TEST_FILE_SUFFIX, builtin_key, builtin_path};
use crate::config::WORKFLOWS_FOLDER;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::{files, text};

const WORKFLOW_EXTENSIONS: [&str; 3] = ["yaml", "yml", "kdl"];

/// The place where a workflow was found.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkflowOrigin {
    Project,
    User,
    BuiltIn,
}

/// The workflows that can be run or called by name.
///
/// A workflow of the project overrides one of the user's with the same name, and both override a
/// built-in one. Get a workflow's key with [`Self::find`], and pass it to `load` together with
/// the library.
pub struct WorkflowLibrary {
    workflows: BTreeMap<String, LibraryEntry>,
    /// The workflow folders of the project and of the user.
    folders: Vec<PathBuf>,
}

struct LibraryEntry {
    origin: WorkflowOrigin,
    key: String,
}

impl WorkflowLibrary {
    /// Returns the workflows that are available in the project at this path.
    pub fn for_project(project: &Path) -> Self {
        let mut library = Self::empty();
        library.add_folder(WorkflowOrigin::Project, project.join(WORKFLOWS_FOLDER));
        if let Some(config_folder) = files::user_folder("XDG_CONFIG_HOME", ".config") {
            library.add_folder(WorkflowOrigin::User, config_folder.join("workflows"));
        }
        library.add_built_ins();
        library
    }

    /// Returns a library that has only the built-in workflows.
    pub fn built_in() -> Self {
        let mut library = Self::empty();
        library.add_built_ins();
        library
    }

    fn empty() -> Self {
        Self {
            workflows: BTreeMap::new(),
            folders: Vec::new(),
        }
    }

    fn add_folder(&mut self, origin: WorkflowOrigin, folder: PathBuf) {
        for path in files::list_folder(&folder) {
            self.add_file(origin, &path);
        }
        self.folders.push(folder);
    }

    fn add_built_ins(&mut self) {
        for path in builtin::top_level_paths() {
            self.add_file(WorkflowOrigin::BuiltIn, path);
        }
    }

    /// Adds a file if it is a workflow and no earlier workflow has its name.
    fn add_file(&mut self, origin: WorkflowOrigin, path: &Path) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if !has_workflow_extension(path) || name.starts_with('.') || name.ends_with(".test") {
            return;
        }
        let key = match origin {
            WorkflowOrigin::BuiltIn => builtin_key(path),
            WorkflowOrigin::Project | WorkflowOrigin::User => path.display().to_string(),
        };
        self.workflows
            .entry(name.into_owned())
            .or_insert(LibraryEntry { origin, key });
    }

    /// Returns the key of the workflow that is beside a test file.
    pub fn workflow_of_test_file(&self, test_file: &str) -> Result<String> {
        let stem = test_file
            .strip_suffix(TEST_FILE_SUFFIX)
            .unwrap_or(test_file);
        WORKFLOW_EXTENSIONS
            .iter()
            .map(|extension| format!("{stem}.{extension}"))
            .find(|key| self.has_file(key))
            .ok_or_else(|| {
                let message = format!("there is no workflow beside {test_file}");
                let hint =
                    format!("The tests of NAME.yaml or NAME.kdl go in NAME{TEST_FILE_SUFFIX}.");
                Error::new(ErrorKind::NotFound, message).hint(hint)
            })
    }

    /// Returns whether there is a file with this key.
    pub fn has_file(&self, key: &str) -> bool {
        match builtin_path(key) {
            Some(path) => builtin::read(path).is_some(),
            None => Path::new(key).is_file(),
        }
    }

    /// Returns the keys of the bundle's root and of the files that it reaches by path.
    ///
    /// A workflow that is called by name is left out, and so are the files that only it reaches.
    pub fn own_files(bundle: &SourceBundle) -> Vec<&str> {
        let mut own = vec![bundle.root.as_str()];
        let mut next = 0;
        while let Some(&key) = own.get(next) {
            for (reference, linked) in bundle.links.get(key).into_iter().flatten() {
                if !is_workflow_name(reference) && !own.contains(&linked.as_str()) {
                    own.push(linked);
                }
            }
            next += 1;
        }
        own
    }

    /// Returns the name, origin and key of each workflow that is not overridden.
    pub fn all(&self) -> impl Iterator<Item = (&str, WorkflowOrigin, &str)> {
        self.workflows
            .iter()
            .map(|(name, entry)| (name.as_str(), entry.origin, entry.key.as_str()))
    }

    /// Returns the key for what a user typed, which is a path or the name of a workflow.
    pub fn find(&self, path_or_name: &str) -> Result<String> {
        let path = Path::new(path_or_name);
        if !path_or_name.contains('/') && !has_workflow_extension(path) {
            return self.find_by_name(path_or_name);
        }
        let absolute = path.canonicalize().cannot("read", path).map_err(|error| {
            error.hint("Check the path; `loopcraft list` shows the workflows that have names.")
        })?;
        Ok(absolute.display().to_string())
    }

    /// Returns the key of the workflow with this name.
    pub fn find_by_name(&self, name: &str) -> Result<String> {
        let Some(entry) = self.workflows.get(name) else {
            let message = format!("there is no workflow named `{name}`");
            let hint = text::suggest(name, self.workflows.keys().map(String::as_str));
            return Err(Error::new(ErrorKind::NotFound, message).hint(hint));
        };
        Ok(entry.key.clone())
    }

    /// Looks for `relative` in `folder`, and then in the library's folders that contain `folder`.
    fn find_on_disk(&self, folder: &Path, relative: &str) -> Option<PathBuf> {
        let contains_folder = |top: &&PathBuf| {
            folder.starts_with(top) || top.canonicalize().is_ok_and(|top| folder.starts_with(top))
        };
        let outer_folders = self.folders.iter().filter(contains_folder);
        std::iter::once(folder)
            .chain(outer_folders.map(PathBuf::as_path))
            .find_map(|folder| folder.join(relative).canonicalize().ok())
    }
}

impl WorkflowSource for WorkflowLibrary {
    fn resolve_workflow(&self, from: &str, reference: &str) -> Result<String> {
        if is_workflow_name(reference) {
            return self.find_by_name(reference);
        }
        self.resolve_include(from, reference)
    }

    /// Looks beside the workflow, then at the top of its workflow folder, and then among the
    /// built-in files, so that a copy of a built-in workflow needs no copy of its prompts.
    fn resolve_include(&self, from: &str, path: &str) -> Result<String> {
        let relative = path.trim_start_matches("./");
        let folder = file_key::path_of(from).parent().unwrap_or(Path::new(""));
        if builtin_path(from).is_none()
            && let Some(found) = self.find_on_disk(folder, relative)
        {
            return Ok(found.display().to_string());
        }
        [folder.join(relative), PathBuf::from(relative)]
            .iter()
            .find(|candidate| builtin::read(candidate).is_some())
            .map(|found| builtin_key(found))
            .ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("there is no file `{path}`"))
                    .hint(missing_file_hint(folder, relative))
            })
    }

    fn read(&self, key: &str) -> Result<String> {
        let Some(path) = builtin_path(key) else {
            return files::read_text(Path::new(key));
        };
        builtin::read(path)
            .map(str::to_owned)
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("this loopcraft has no {key}")))
    }
}

/// Suggests a file with a similar name in the folder where the missing one should be.
fn missing_file_hint(folder: &Path, relative: &str) -> String {
    let missing = folder.join(relative);
    let siblings: Vec<String> = files::list_folder(missing.parent().unwrap_or(folder))
        .iter()
        .filter_map(|sibling| sibling.strip_prefix(folder).ok())
        .map(|sibling| sibling.display().to_string())
        .collect();
    match text::closest_match(relative, siblings.iter().map(String::as_str)) {
        Some(similar) => format!("did you mean `{similar}`?"),
        None => "paths start at the workflow's folder".into(),
    }
}

/// Returns whether a reference is the name of a workflow, as opposed to a path.
fn is_workflow_name(reference: &str) -> bool {
    !reference.contains(['/', '.'])
}

fn has_workflow_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        WORKFLOW_EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}
