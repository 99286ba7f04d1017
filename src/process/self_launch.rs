//! Starting another loopcraft process from this one.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

/// Held while a process is started. A step's process inherits the guardian's lease, and this lock
/// keeps an engine that another thread starts at the same moment from inheriting it too.
pub(super) static SPAWN_LOCK: Mutex<()> = Mutex::new(());

/// Starts loopcraft in a new Unix session, so that it outlives this process and whatever ends it.
pub fn start_self_detached(arguments: &[OsString], folder: &Path, log: &Path) -> io::Result<Child> {
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = Command::new(own_program()?);
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    let start_session = || {
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: `setsid` is async-signal-safe and touches no memory.
    unsafe { command.pre_exec(start_session) };
    command.spawn()
}

/// Starts loopcraft with pipes for stdin and stdout. It gets its own process group, so that the
/// terminal's Ctrl-C does not reach it.
pub fn start_self_piped(arguments: &[OsString], log: &Path) -> io::Result<Child> {
    let _guard = SPAWN_LOCK.lock();
    Command::new(own_program()?)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(log)?)
        .process_group(0)
        .spawn()
}

/// Returns a path to the running build of loopcraft. If an upgrade has replaced the file, the path
/// is the one in `/proc`, which still leads to the old build.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if path.exists() {
        Ok(path)
    } else {
        Ok(format!("/proc/{}/exe", std::process::id()).into())
    }
}
