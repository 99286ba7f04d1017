//! Finding and ending all of a run's processes, and no others.
//!
//! A process belongs to the run if any of these is true:
//!
//! - It is in a step's process group.
//! - It has the run's marker variable in its environment.
//! - It was orphaned, and this engine adopted it.
//! - It descends from a process that belongs to the run.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use super::table::{self, ProcessEntry};

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// The time that a process has to clean up, between SIGTERM and SIGKILL.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The time after which a sweep gives up, since a process that is stuck in the kernel cannot be
/// ended. The guardian's lease then keeps a resume from starting beside that process.
const SWEEP_TIMEOUT: Duration = Duration::from_secs(5);

static OWN_MARKER: OnceLock<String> = OnceLock::new();

/// Returns the variable for a command that the engine starts for itself, such as git. With it, the
/// command is ended if the engine dies, and changes no file after the guardian has looked.
pub fn own_command_marker() -> Option<(&'static str, &'static str)> {
    OWN_MARKER.get().map(|name| (name.as_str(), "engine"))
}

/// Marks the processes of one run when they start, so that a [`ProcessSweep`] can find them.
pub(super) struct ProcessOwner {
    /// The name of the marker variable. The name is unique to the run, so the processes of a run
    /// that is started inside another run's step have the markers of both.
    variable: String,
    /// Whether orphans of the steps become children of the engine. This is set only if the engine
    /// had no children before, so that every child it has belongs to a step.
    is_adopting: AtomicBool,
}

impl ProcessOwner {
    pub fn of(run_folder: &Path) -> Self {
        let folder_name = run_folder.file_name().unwrap_or_default().to_string_lossy();
        let name: String = folder_name
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        let path_hash = crc32fast::hash(run_folder.to_string_lossy().as_bytes());
        Self {
            variable: format!("LOOPCRAFT_OWNER_{name}_{path_hash:08x}"),
            is_adopting: AtomicBool::new(false),
        }
    }

    /// Makes the engine the parent of orphaned descendants, which only Linux allows.
    pub fn start_adopting(&self) {
        #[cfg(target_os = "linux")]
        if !has_children()
            && rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
        {
            self.is_adopting.store(true, Ordering::Relaxed);
        }
    }

    pub fn suspend_adoption(&self) -> SuspendedAdoption<'_> {
        // Clearing the setting cannot fail.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(None);
        SuspendedAdoption {
            owner: self,
            was_adopting: self.is_adopting.swap(false, Ordering::Relaxed),
        }
    }

    /// Calls `body`, during which the end of one launch leaves the engine's other children alone.
    /// The orphans that were adopted meanwhile are ended afterwards.
    pub fn end_orphans_after(&self, body: &mut dyn FnMut()) {
        let was_adopting = self.is_adopting.swap(false, Ordering::Relaxed);
        body();
        self.is_adopting.store(was_adopting, Ordering::Relaxed);
        if was_adopting {
            self.sweep_run(&[]).finish();
        }
    }

    fn is_adopting(&self) -> bool {
        self.is_adopting.load(Ordering::Relaxed)
    }

    /// Returns the name and the value of the variable that marks the processes of one launch.
    pub fn marker(&self, launch_id: u64) -> (String, OsString) {
        (self.variable.clone(), launch_id.to_string().into())
    }

    /// Makes the commands that this process starts for itself belong to the run too.
    pub fn mark_own_commands(&self) {
        OWN_MARKER.get_or_init(|| self.variable.clone());
    }

    /// Prepares to end the processes of one launch.
    pub fn sweep_launch(&self, group: i32, launch_id: u64) -> ProcessSweep<'_> {
        self.sweep(&[group], format!("{}={launch_id}\0", self.variable))
    }

    /// Prepares to end the processes of every launch. `groups` are the known process groups.
    pub fn sweep_run(&self, groups: &[i32]) -> ProcessSweep<'_> {
        self.sweep(groups, format!("{}=", self.variable))
    }

    fn sweep(&self, groups: &[i32], marker_prefix: String) -> ProcessSweep<'_> {
        ProcessSweep {
            owner: self,
            groups: groups.to_vec(),
            marker_prefix,
            started: Instant::now(),
            found: BTreeSet::new(),
            asked_to_end: BTreeSet::new(),
        }
    }
}

/// While this value lives, the engine may have children that do not belong to a step.
pub(super) struct SuspendedAdoption<'a> {
    owner: &'a ProcessOwner,
    was_adopting: bool,
}

impl Drop for SuspendedAdoption<'_> {
    fn drop(&mut self) {
        if self.was_adopting {
            self.owner.start_adopting();
        }
    }
}

/// One attempt to end a set of processes, first with SIGTERM and later with SIGKILL.
///
/// Call [`ProcessSweep::finish`], or call [`ProcessSweep::signal_survivors`] in a loop of your own.
pub(super) struct ProcessSweep<'a> {
    owner: &'a ProcessOwner,
    groups: Vec<i32>,
    /// The text that an entry in a marked process's environment starts with.
    marker_prefix: String,
    started: Instant,
    /// The processes found so far. They still belong to the run after their parents have ended.
    found: BTreeSet<i32>,
    /// The processes that have been sent SIGTERM.
    asked_to_end: BTreeSet<i32>,
}

impl ProcessSweep<'_> {
    /// Blocks until the processes have ended, or the sweep gives up. Returns whether there were any.
    pub fn finish(mut self) -> bool {
        while self.signal_survivors() {
            std::thread::sleep(POLL_INTERVAL);
        }
        !self.found.is_empty()
    }

    /// Signals the processes that are still alive. Returns whether it should be called again.
    pub fn signal_survivors(&mut self) -> bool {
        // The usual case costs one system call: an engine that adopts orphans and has no child has
        // no descendant either.
        if self.owner.is_adopting() && !has_children() {
            return false;
        }
        let processes = table::all_processes();
        if processes.is_empty() {
            return self.signal_groups();
        }
        let survivors = self.find_survivors(processes);
        let is_first_pass = self.asked_to_end.is_empty();
        self.found.extend(survivors.keys());
        for (pid, parent) in &survivors {
            let Some(target) = Pid::from_raw(*pid) else {
                continue;
            };
            // What a process starts after it was asked to end is its clean-up, which may go on for
            // as long as that process lives.
            let is_cleanup = !is_first_pass && survivors.contains_key(parent);
            let needs_asking = !is_cleanup && self.asked_to_end.insert(*pid);
            let signals: &[Signal] = if self.started.elapsed() > GRACE_PERIOD {
                &[Signal::KILL]
            } else if needs_asking {
                &[Signal::TERM, Signal::CONT]
            } else {
                &[]
            };
            for signal in signals {
                // The process may have ended by itself just now.
                let _ = rustix::process::kill_process(target, *signal);
            }
        }
        !survivors.is_empty() && self.started.elapsed() < SWEEP_TIMEOUT
    }

    /// Signals whole process groups, for a system that will not list its processes. Returns whether
    /// it should be called again.
    fn signal_groups(&mut self) -> bool {
        let mut has_survivors = false;
        for &number in &self.groups {
            let Some(group) = Pid::from_raw(number) else {
                continue;
            };
            let signalled = if self.started.elapsed() > GRACE_PERIOD {
                rustix::process::kill_process_group(group, Signal::KILL)
            } else if self.asked_to_end.insert(number) {
                rustix::process::kill_process_group(group, Signal::TERM)
            } else {
                rustix::process::test_kill_process_group(group)
            };
            has_survivors |= signalled.is_ok();
        }
        has_survivors && self.started.elapsed() < SWEEP_TIMEOUT
    }

    /// Returns the id of each living process of this sweep, mapped to the id of its parent.
    fn find_survivors(&self, processes: Vec<ProcessEntry>) -> BTreeMap<i32, i32> {
        let own_pid = rustix::process::getpid().as_raw_nonzero().get();
        let is_adopted =
            |process: &ProcessEntry| self.owner.is_adopting() && process.parent == own_pid;
        let (zombies, living): (Vec<_>, Vec<_>) = processes
            .into_iter()
            .filter(|process| process.pid != own_pid)
            .partition(|process| process.is_zombie);
        for zombie in &zombies {
            // A group's leader is waited for by the code that started it.
            if is_adopted(zombie) && !self.groups.contains(&zombie.pid) {
                let _ = rustix::process::waitpid(Pid::from_raw(zombie.pid), WaitOptions::NOHANG);
            }
        }

        let marked = table::with_environment_entry(&living, &self.marker_prefix);
        let mut survivors: BTreeMap<i32, i32> = living
            .iter()
            .filter(|process| {
                self.groups.contains(&process.group)
                    || marked.contains(&process.pid)
                    || self.found.contains(&process.pid)
                    || is_adopted(process)
            })
            .map(|process| (process.pid, process.parent))
            .collect();
        while let Some(descendant) = living.iter().find(|process| {
            survivors.contains_key(&process.parent) && !survivors.contains_key(&process.pid)
        }) {
            survivors.insert(descendant.pid, descendant.parent);
        }
        survivors
    }
}

fn has_children() -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    rustix::process::waitid(WaitId::All, options).is_ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    #[test]
    fn a_group_can_be_ended_without_a_list_of_processes() {
        let mut command = std::process::Command::new("sleep");
        let mut child = command.arg("20").process_group(0).spawn().unwrap();
        let owner = ProcessOwner::of(Path::new("run"));
        assert!(owner.sweep_run(&[child.id() as i32]).signal_groups());
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    }
}
