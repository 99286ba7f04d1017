//! Refuses a gate whose Python would import an editable install of another checkout, unseen.
//!
//! Such imports are normally redirected by a script on `PYTHONPATH`. A gate that replaces that
//! variable, or tells Python to ignore it, never loads the script. So this is decided by reading.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::gates::gate_text::{GateLine, gate_lines};
use crate::gates::python_path::PythonPathUse;
use crate::gates::results::ObserverSetup;
use crate::gates::tracked::OtherCheckouts;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::list_folder;

/// A folder from which an editable install makes Python import.
struct ImportFolder {
    /// The file in `site-packages` that says so.
    install: PathBuf,
    /// The package, module or folder of them that the file names.
    named: PathBuf,
    /// Whether `named` is itself a package or module, and not a folder on the search path.
    is_module: bool,
}

pub(super) fn refuse_unredirected(
    command: &str,
    setup: ObserverSetup,
    named_paths: &[PathBuf],
    environment: &BTreeMap<String, OsString>,
    others: &mut OtherCheckouts,
) -> Result<()> {
    let lines = gate_lines(command, setup.root);
    let python_path = environment.get("PYTHONPATH");
    let has_value = python_path.is_some_and(|value| !value.is_empty());
    let mut losses = Vec::new();
    for line in &lines {
        match PythonPathUse::of(&line.text) {
            Some(PythonPathUse::Replaces(folders)) => losses.push((line, folders)),
            Some(PythonPathUse::GivesDefault(folders)) if !has_value => {
                losses.push((line, folders))
            }
            _ => {}
        }
    }
    if losses.is_empty() {
        return Ok(());
    }
    let prefixes = possible_prefixes(setup.root, named_paths, environment);
    for import in prefixes.iter().flat_map(|prefix| import_folders(prefix)) {
        let Some(place) = others.tracked_path(&import.named)? else {
            continue;
        };
        let here = setup.top.join(place);
        for (line, folders) in &losses {
            let is_first = |folder: &String| import.is_hidden_by(&setup.root.join(folder), &here);
            if !folders.iter().any(is_first) {
                return Err(imports_other_checkout(line, &import));
            }
        }
    }
    Ok(())
}

impl ImportFolder {
    /// Returns whether Python finds all of these modules in `searched`, and so never comes to the
    /// install. `here` is this work tree's counterpart of what the install names.
    fn is_hidden_by(&self, searched: &Path, here: &Path) -> bool {
        let modules = match self.is_module {
            true => vec![self.named.clone()],
            false => list_folder(&self.named),
        };
        let folder = match self.is_module {
            true => here.parent(),
            false => Some(here),
        };
        let is_here = |module: &PathBuf| {
            let name = module.file_name().unwrap_or_default();
            let is_plain_module = module.extension().is_some_and(|ending| ending == "py");
            if module.join("__init__.py").exists() {
                searched.join(name).join("__init__.py").exists()
            } else {
                !is_plain_module || searched.join(name).exists()
            }
        };
        folder == Some(searched) && modules.iter().all(is_here)
    }
}

/// Returns the folders that may be the prefix of a Python that the gate starts.
fn possible_prefixes(
    root: &Path,
    named_paths: &[PathBuf],
    environment: &BTreeMap<String, OsString>,
) -> BTreeSet<PathBuf> {
    let variable = |name: &str| environment.get(name).map(PathBuf::from);
    let mut prefixes = BTreeSet::from([root.join(".venv"), root.join("venv")]);
    prefixes.extend(variable("VIRTUAL_ENV"));
    prefixes.extend(variable("HOME").map(|home| home.join(".local")));
    let programs = named_paths.iter().filter_map(|path| path.parent());
    prefixes.extend(programs.filter_map(Path::parent).map(Path::to_owned));
    for folder in std::env::split_paths(&variable("PATH").unwrap_or_default()) {
        if let Some(parent) = folder.parent() {
            prefixes.insert(parent.to_owned());
            // The programs of pyenv are not beside its shims.
            if folder.ends_with("shims") {
                prefixes.extend(list_folder(&parent.join("versions")));
            }
        }
    }
    prefixes
}

fn import_folders(prefix: &Path) -> Vec<ImportFolder> {
    let is_python = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b"py")
    };
    let libraries = list_folder(&prefix.join("lib")).into_iter();
    let libraries = libraries.filter(is_python);
    let sites = libraries.flat_map(|lib| [lib.join("site-packages"), lib.join("dist-packages")]);
    let mut found = Vec::new();
    for install in sites.flat_map(|site| list_folder(&site)) {
        let name = install.file_name().unwrap_or_default().to_string_lossy();
        // A `.pth` file has a folder on each line. A finder has its modules' paths in quotes.
        let is_finder = name.starts_with('_') && name.ends_with(".py");
        if !is_finder && !name.ends_with(".pth") {
            continue;
        }
        let text = fs::read_to_string(&install).unwrap_or_default();
        let parts = text.split(|c| c == '\n' || (is_finder && "'\"".contains(c)));
        let paths = parts.filter(|part| part.starts_with('/'));
        found.extend(paths.map(|path| ImportFolder {
            install: install.clone(),
            named: path.trim_end().trim_end_matches("/__init__.py").into(),
            is_module: is_finder,
        }));
    }
    found
}

fn imports_other_checkout(line: &GateLine, import: &ImportFolder) -> Error {
    let place = match &line.file {
        Some(file) => file.display().to_string(),
        None => "the gate".to_owned(),
    };
    let message = format!(
        "{} makes Python import {} from another checkout. loopcraft corrects that through \
         PYTHONPATH, but {place} drops that variable: {}",
        import.install.display(),
        import.named.display(),
        line.text
    );
    Error::new(ErrorKind::Config, message).hint(
        "Keep the variable's value, as in `PYTHONPATH=lib:$PYTHONPATH`, and do not give Python -I \
         or -E. Or give the worktree a virtual environment of its own. Then start the run again.",
    )
}
