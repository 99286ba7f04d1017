//! Proves that the sandbox works, before anything is trusted to it.

use std::path::Path;

use super::confinement::Confinement;
use super::wrap::{unusable, wrap};
use crate::util::error::{IoContext, Result};
use crate::util::{files, text};

const SCRIPT: &str = r#"true 2>/dev/null >"$0"; test -w . && echo ran"#;

/// Runs a command in `work_tree` that tries to create the file `forbidden`, and fails unless the
/// command ran and the write did not succeed.
pub fn prove_sandbox_works(
    confinement: &mut Confinement,
    work_tree: &Path,
    forbidden: &Path,
) -> Result<()> {
    if try_forbidden_write(confinement, work_tree, forbidden).is_ok() {
        return Ok(());
    }
    // Some file systems, such as NFS and a container's own, cannot store a layer.
    confinement.discard_cache_writes();
    try_forbidden_write(confinement, work_tree, forbidden)
}

fn try_forbidden_write(confinement: &Confinement, folder: &Path, forbidden: &Path) -> Result<()> {
    files::remove_if_present(forbidden)?;
    let command = ["sh".into(), "-c".into(), SCRIPT.into(), forbidden.into()];
    let argv = wrap(confinement, &command, folder)?;
    let finished = duct::cmd(&argv[0], &argv[1..])
        .dir(folder)
        .stdin_null()
        .stderr_to_stdout()
        .stdout_capture()
        .unchecked()
        .run()
        .cannot("run", &argv[0])
        .map_err(|error| unusable(&error.message))?;
    if forbidden.exists() {
        files::remove_if_present(forbidden)?;
        return Err(unusable("a write that it must refuse succeeded"));
    }
    match String::from_utf8_lossy(&finished.stdout).trim() {
        "" => Err(unusable("no command in it could write to the work tree")),
        output if output.lines().last() == Some("ran") => Ok(()),
        output => Err(unusable(&text::subject_line(output))),
    }
}
