//! Finding and ending a run's processes, wherever they went, and no others.
//!
//! A process is the run's if it is in a step's process group, carries the run's variable in its environment,
//! was orphaned to this engine, or descends from one that is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

pub const POLL: Duration = Duration::from_millis(5);
/// Time to clean up between TERM and KILL.
const GRACE: Duration = Duration::from_secs(2);
/// A process stuck in the kernel cannot be ended; the lease then keeps a resume from starting beside it.
const GIVE_UP: Duration = Duration::from_secs(5);

pub struct Owner {
    /// Its name is unique to the run, so a run started inside another's step carries both.
    variable: String,
    /// Orphans of our steps become our children, and we had no children before.
    adopts: AtomicBool,
}

/// While this lives, the engine has children that are no step's.
pub struct Delegating<'a> {
    owner: &'a Owner,
    adopted: bool,
}

impl Drop for Delegating<'_> {
    fn drop(&mut self) {
        if self.adopted {
            self.owner.adopt();
        }
    }
}

struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    is_zombie: bool,
}

impl Owner {
    pub fn of(run_folder: &Path) -> Self {
        let path = run_folder.to_string_lossy();
        let name: String = run_folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        Self {
            variable: format!(
                "LOOPCRAFT_OWNER_{name}_{:08x}",
                crc32fast::hash(path.as_bytes())
            ),
            adopts: false.into(),
        }
    }

    pub fn adopt(&self) {
        #[cfg(target_os = "linux")]
        if !has_children()
            && rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
        {
            self.adopts.store(true, Ordering::Relaxed);
        }
    }

    pub fn delegate(&self) -> Delegating<'_> {
        #[cfg(target_os = "linux")]
        let _cannot_fail = rustix::process::set_child_subreaper(None);
        Delegating {
            owner: self,
            adopted: self.adopts.swap(false, Ordering::Relaxed),
        }
    }

    fn adopts(&self) -> bool {
        self.adopts.load(Ordering::Relaxed)
    }

    pub fn variable(&self) -> &str {
        &self.variable
    }

    /// The processes of one launch, or with no `mark` of the whole run.
    pub fn sweep(&self, groups: &[i32], mark: Option<&str>) -> Sweep<'_> {
        let entry = format!(
            "{}={}",
            self.variable,
            mark.map(|mark| format!("{mark}\0")).unwrap_or_default()
        );
        Sweep {
            owner: self,
            groups: groups.to_vec(),
            entry,
            started: Instant::now(),
            seen: BTreeSet::new(),
            asked: BTreeSet::new(),
        }
    }
}

pub struct Sweep<'a> {
    owner: &'a Owner,
    groups: Vec<i32>,
    entry: String,
    started: Instant,
    /// They stay the run's when their parents have gone.
    seen: BTreeSet<i32>,
    asked: BTreeSet<i32>,
}

impl Sweep<'_> {
    pub fn finish(mut self) {
        while self.any_left() {
            std::thread::sleep(POLL * 4);
        }
    }

    /// Signals whatever is still alive. Call it until it says no.
    pub fn any_left(&mut self) -> bool {
        // The usual case costs one system call: with no child, there is no descendant.
        if self.owner.adopts() && !has_children() {
            return false;
        }
        let (alive, is_first_look) = (self.find(), self.asked.is_empty());
        self.seen.extend(alive.keys());
        for (pid, parent) in &alive {
            let Some(target) = Pid::from_raw(*pid) else {
                continue;
            };
            // What a process starts once it has been asked to end is its clean-up.
            let is_due = is_first_look || !alive.contains_key(parent);
            let signals: &[Signal] = match is_due && self.asked.insert(*pid) {
                _ if self.started.elapsed() > GRACE => &[Signal::KILL],
                true => &[Signal::TERM, Signal::CONT],
                false => &[],
            };
            for signal in signals {
                // It may have ended by itself just now.
                let _ = rustix::process::kill_process(target, *signal);
            }
        }
        !alive.is_empty() && self.started.elapsed() < GIVE_UP
    }

    /// Each with its parent.
    fn find(&self) -> BTreeMap<i32, i32> {
        let me = rustix::process::getpid().as_raw_nonzero().get();
        let (zombies, living): (Vec<Process>, Vec<Process>) = processes()
            .into_iter()
            .filter(|process| process.pid != me)
            .partition(|process| process.is_zombie);
        // A group's leader is waited for by whoever started it.
        for zombie in zombies.iter().filter(|zombie| {
            self.owner.adopts() && zombie.parent == me && !self.groups.contains(&zombie.pid)
        }) {
            let _ = rustix::process::waitpid(Pid::from_raw(zombie.pid), WaitOptions::NOHANG);
        }
        let marked = marked(&living, &self.entry);
        let is_ours = |process: &&Process| {
            self.groups.contains(&process.group)
                || marked.contains(&process.pid)
                || self.seen.contains(&process.pid)
                || (self.owner.adopts() && process.parent == me)
        };
        let mut ours: BTreeMap<i32, i32> = living
            .iter()
            .filter(is_ours)
            .map(|process| (process.pid, process.parent))
            .collect();
        while let Some(child) = living
            .iter()
            .find(|process| ours.contains_key(&process.parent) && !ours.contains_key(&process.pid))
        {
            ours.insert(child.pid, child.parent);
        }
        ours
    }
}

fn has_children() -> bool {
    rustix::process::waitid(
        WaitId::All,
        WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT,
    )
    .is_ok()
}

#[cfg(target_os = "linux")]
fn processes() -> Vec<Process> {
    let read = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let is_zombie = fields.next()? == "Z";
        Some(Process {
            pid,
            is_zombie,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
        })
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read)
        .collect()
}

#[cfg(target_os = "linux")]
fn marked(processes: &[Process], entry: &str) -> BTreeSet<i32> {
    let is_marked = |pid: &i32| {
        std::fs::read(format!("/proc/{pid}/environ")).is_ok_and(|all| {
            all.split_inclusive(|byte| *byte == 0)
                .any(|one| one.starts_with(entry.as_bytes()))
        })
    };
    processes
        .iter()
        .map(|process| process.pid)
        .filter(is_marked)
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn processes() -> Vec<Process> {
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        let mut number = || fields.next()?.parse().ok();
        Some(Process {
            pid: number()?,
            parent: number()?,
            group: number()?,
            is_zombie: fields.next()?.starts_with('Z'),
        })
    };
    duct::cmd!("ps", "-axo", "pid=,ppid=,pgid=,stat=")
        .read()
        .unwrap_or_default()
        .lines()
        .filter_map(read)
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn marked(_: &[Process], entry: &str) -> BTreeSet<i32> {
    let entry = format!(" {}", entry.replace('\0', " "));
    let listing = duct::cmd!("ps", "-axEww", "-o", "pid=,command=")
        .read()
        .unwrap_or_default();
    listing
        .lines()
        .filter(|line| format!("{line} ").contains(&entry))
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect()
}
