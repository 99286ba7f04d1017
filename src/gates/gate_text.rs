//! Collects the shell code that a gate may run: its command, and the scripts that this names.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const MAX_SCRIPTS: usize = 40;
const MAX_SCRIPT_BYTES: u64 = 256 * 1024;

/// A line of a gate's command, or of a script that the gate may run.
pub(super) struct GateLine {
    /// The script, from the project's root. It is `None` for the command itself.
    pub file: Option<PathBuf>,
    pub text: String,
}

/// Returns the lines of `command` and of the scripts that it leads to, without comment lines.
///
/// A Makefile or a `package.json` is taken whole, so some of the lines may never run.
pub(super) fn gate_lines(command: &str, root: &Path) -> Vec<GateLine> {
    let mut lines = Vec::new();
    let mut seen = BTreeSet::new();
    let mut waiting = vec![(None, command.to_owned())];
    while let Some((file, script)) = waiting.pop() {
        let code = script.lines().map(str::trim);
        for text in code.filter(|line| !line.starts_with('#')) {
            for named in named_files(text, root) {
                if seen.len() < MAX_SCRIPTS
                    && !seen.contains(&named)
                    && let Some(script) = read_script(&root.join(&named))
                {
                    seen.insert(named.clone());
                    waiting.push((Some(named), script));
                }
            }
            lines.push(GateLine {
                file: file.clone(),
                text: text.to_owned(),
            });
        }
    }
    lines
}

/// Returns the files that a line may run. Most of them do not exist.
fn named_files(line: &str, root: &Path) -> Vec<PathBuf> {
    let is_separator = |c: char| c.is_whitespace() || "\"'`;&|()@".contains(c);
    let words = line.split(is_separator).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.filter(|word| !word.starts_with('/')).collect();
    // A word that names a folder may be the argument of `cd` or of `make -C`.
    let folders = words.iter().filter(|word| root.join(word).is_dir());
    let mut files = Vec::new();
    for folder in folders.chain(&[""]) {
        for word in &words {
            let names: &[&str] = match *word {
                "make" | "gmake" | "MAKE" => &["GNUmakefile", "makefile", "Makefile"],
                "just" => &["justfile", "Justfile", ".justfile"],
                "npm" | "pnpm" | "yarn" | "bun" => &["package.json"],
                _ => &[word],
            };
            files.extend(names.iter().map(|name| Path::new(folder).join(name)));
        }
    }
    files
}

/// Returns the text of a file that may hold shell code.
fn read_script(path: &Path) -> Option<String> {
    let may_hold_shell = path.ends_with("package.json")
        || path
            .extension()
            .is_none_or(|extension| ["sh", "bash", "mk"].iter().any(|known| extension == *known));
    let metadata = may_hold_shell.then(|| path.metadata().ok())??;
    if !metadata.is_file() || metadata.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    fs::read_to_string(path).ok()
}
