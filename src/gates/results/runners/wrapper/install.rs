//! The engine's side of a wrapper: writing the script, and collecting its reports.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::call::WrappedCall;
use super::report::WrapperReport;
use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::runner::ObserverSetup;
use crate::process;
use crate::util::error::{IoContext, Result};
use crate::util::files;

/// These build systems store where they found a tool, and a wrapper is gone after one run.
const BUILDS_THAT_STORE_PATHS: [&str; 5] = [
    "CMakeLists.txt",
    "meson.build",
    "configure.ac",
    "MODULE.bazel",
    "WORKSPACE",
];
const MAX_MANIFEST_DEPTH: usize = 3;
const FOLDERS_OF_OTHERS: [&str; 4] = ["node_modules", "target", "testdata", "vendor"];

pub struct Wrapper {
    folder: PathBuf,
}

impl Wrapper {
    /// Wraps `tool` if it is installed and the project has a `manifest` for it.
    pub fn install(
        tool: &str,
        manifest: &str,
        setup: ObserverSetup,
        environment: &mut GateEnvironment,
    ) -> Result<Self> {
        let folder = setup.folder.join(format!("{tool}-wrapper"));
        let path = environment.get("PATH").unwrap_or_default();
        let is_installed =
            std::env::split_paths(&path).any(|folder| files::is_executable(&folder.join(tool)));
        let fits_on_path = !folder.as_os_str().as_bytes().contains(&b':');
        if is_installed && fits_on_path && suits_project(manifest, setup) {
            let script = folder.join(tool);
            let program = process::own_program().cannot("find", "loopcraft")?;
            files::write(&script, WrappedCall::script(&program, &script, setup))?;
            fs::set_permissions(&script, fs::Permissions::from_mode(0o755))
                .cannot("write", &script)?;
            environment.prepend_folder("PATH", &folder);
        }
        Ok(Self { folder })
    }

    /// Returns a report for each time that the gate ran tests through the wrapper.
    pub fn reports(&self) -> Result<Vec<WrapperReport>> {
        WrapperReport::read_all(&self.folder)
    }
}

fn suits_project(manifest: &str, setup: ObserverSetup) -> bool {
    let stores_paths = BUILDS_THAT_STORE_PATHS
        .iter()
        .any(|name| setup.root.join(name).is_file());
    let is_in_package = setup
        .root
        .ancestors()
        .take_while(|folder| folder.starts_with(setup.top))
        .any(|folder| folder.join(manifest).is_file());
    !stores_paths && (is_in_package || !folders_with(manifest, setup.root).is_empty())
}

/// Returns the folders at or a little below `root` that hold `manifest`, from the shallowest.
pub fn folders_with(manifest: &str, root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    let mut level = folders.clone();
    for _ in 0..MAX_MANIFEST_DEPTH {
        level = level.iter().flat_map(|folder| subfolders(folder)).collect();
        level.sort();
        folders.extend_from_slice(&level);
    }
    folders.retain(|folder| folder.join(manifest).is_file());
    folders
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let is_own_folder = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.as_bytes().starts_with(b".")
            && !FOLDERS_OF_OTHERS.iter().any(|other| name == *other)
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own = entries.filter(is_own_folder);
    own.map(|entry| entry.path()).collect()
}
