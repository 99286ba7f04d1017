//! The command line of `sandbox-exec`, which confines a process on macOS.
//!
//! macOS has no layered folders. So writes that Linux would throw away are refused, and the tools
//! are pointed at caches of the run's own.

use std::ffi::OsString;
use std::path::Path;

use super::access::{Access, AccessRules};
use super::confinement::Confinement;
use crate::util::error::{IoContext, Result};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const OWN_FOLDER_VARIABLES: [&str; 10] = [
    "TMPDIR",
    "CLAUDE_CODE_TMPDIR",
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "npm_config_cache",
    "YARN_CACHE_FOLDER",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "GOPATH",
    "GOCACHE",
];

/// In a profile, the last rule that matches wins. The socket that is allowed resolves host names.
const PROFILE_START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"#;
const NO_NETWORK: &str = r#"(deny network-outbound)
(allow network-outbound (remote ip "localhost:*"))
"#;

/// Returns the words that go before the command.
pub(super) fn prefix(confinement: &Confinement, working_folder: &Path) -> Result<Vec<OsString>> {
    let mut rules = confinement.rules(working_folder);
    let mut assignments = Vec::new();
    for variable in OWN_FOLDER_VARIABLES {
        let folder = confinement.folder.join(variable);
        let created = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        let folder = created.cannot("create", &folder)?;
        assignments.push(assignment(variable, &folder));
        rules.insert(folder, Access::Write);
    }
    let profile = profile(&rules, confinement.has_network);
    let mut words: Vec<OsString> = vec![PROGRAM.into(), "-p".into(), profile.into()];
    // The paths are parameters, so that none is ever read as part of the profile.
    for (number, path) in rules.keys().enumerate() {
        words.extend(["-D".into(), assignment(&format!("P{number}"), path)]);
    }
    words.push("/usr/bin/env".into());
    words.extend(assignments);
    Ok(words)
}

fn assignment(name: &str, path: &Path) -> OsString {
    let mut word = OsString::from(format!("{name}="));
    word.push(path);
    word
}

fn profile(rules: &AccessRules, has_network: bool) -> String {
    let mut profile = PROFILE_START.to_owned();
    if !has_network {
        profile += NO_NETWORK;
    }
    for (number, access) in rules.values().enumerate() {
        let operations = match access {
            Access::Write => "allow file-read* file-write*",
            Access::Hidden => "deny file-read-data file-write*",
            Access::Read | Access::Discard | Access::Cache | Access::Private => "deny file-write*",
        };
        profile += &format!("({operations} (subpath (param \"P{number}\")))\n");
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_comes_after_the_rule_for_its_folder() {
        let rules = [("/a/.git", Access::Read), ("/a", Access::Write)];
        let rules = rules.map(|(path, access)| (path.into(), access)).into();
        let expected = "(allow file-read* file-write* (subpath (param \"P0\")))\n\
                        (deny file-write* (subpath (param \"P1\")))\n";
        assert!(profile(&rules, true).ends_with(expected));
    }
}
