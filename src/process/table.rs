//! Reading the system's table of processes: from `/proc` on Linux, and from `ps` elsewhere.

use std::collections::BTreeSet;

pub(super) struct ProcessEntry {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub is_zombie: bool,
}

#[cfg(target_os = "linux")]
pub(super) fn all_processes() -> Vec<ProcessEntry> {
    let read = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name is in parentheses, and may contain any character.
        let (_, after_name) = stat.rsplit_once(')')?;
        let mut fields = after_name.split_whitespace();
        Some(ProcessEntry {
            pid,
            is_zombie: fields.next()? == "Z",
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
        })
    };
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    entries.flatten().filter_map(read).collect()
}

/// Returns the ids of the processes with a `NAME=VALUE` entry that starts with `prefix`. A NUL in
/// `prefix` matches the end of the entry.
#[cfg(target_os = "linux")]
pub(super) fn with_environment_entry(processes: &[ProcessEntry], prefix: &str) -> BTreeSet<i32> {
    let has_entry = |pid: &i32| {
        std::fs::read(format!("/proc/{pid}/environ")).is_ok_and(|environment| {
            environment
                .split_inclusive(|byte| *byte == 0)
                .any(|entry| entry.starts_with(prefix.as_bytes()))
        })
    };
    let pids = processes.iter().map(|process| process.pid);
    pids.filter(has_entry).collect()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn all_processes() -> Vec<ProcessEntry> {
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        let mut number = || fields.next()?.parse().ok();
        Some(ProcessEntry {
            pid: number()?,
            parent: number()?,
            group: number()?,
            is_zombie: fields.next()?.starts_with('Z'),
        })
    };
    let listing = duct::cmd!("ps", "-axo", "pid=,ppid=,pgid=,stat=")
        .read()
        .unwrap_or_default();
    listing.lines().filter_map(read).collect()
}

/// Does the same as the Linux version. `ps` separates the entries with spaces.
#[cfg(not(target_os = "linux"))]
pub(super) fn with_environment_entry(_: &[ProcessEntry], prefix: &str) -> BTreeSet<i32> {
    let needle = format!(" {}", prefix.replace('\0', " "));
    let listing = duct::cmd!("ps", "-axEww", "-o", "pid=,command=")
        .read()
        .unwrap_or_default();
    listing
        .lines()
        .filter(|line| format!("{line} ").contains(&needle))
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect()
}
