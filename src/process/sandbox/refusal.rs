//! Recognises a write or a connection that the sandbox refused, in what a process printed.

use std::sync::LazyLock;

use regex::Regex;

use super::confinement::Confinement;
use crate::util::text;

const REFUSAL: &str = if cfg!(target_os = "macos") {
    "operation not permitted"
} else {
    "read-only file system"
};

/// Matches a refusal with the words around it. In an agent's events, a line ends in `\n` as text.
static REFUSAL_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let rest_of_line = r#"[^\n"\\]"#;
    Regex::new(&format!(
        r"(?:\\n)?({rest_of_line}{{0,200}}(?i-u:{REFUSAL}){rest_of_line}{{0,200}})"
    ))
    .expect("the pattern is valid")
});

/// No setting allows a write to these, and agents try them as a matter of course.
const NEVER_WRITABLE: [&str; 2] = [".git/", ".claude.json"];

/// These are how the system's resolver, curl, Node and Go say that there is no network.
static NO_NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        "(?i-u)failure in name resolution|network is unreachable|(?:could not|couldn't) resolve|\
         EAI_AGAIN|ENETUNREACH|dial (?:tcp|udp)",
    )
    .expect("the pattern is valid")
});

impl Confinement {
    /// Says what the sandbox refused, if the `output` of a process that failed in it shows that.
    pub fn describe_refusal(&self, output: &str) -> Option<String> {
        if !self.has_network && NO_NETWORK.is_match(output) {
            return Some(
                "a command needs the network, which `sandbox.network` in the config cuts off"
                    .into(),
            );
        }
        describe_refused_write(output)
    }
}

/// Quotes the first refused write in `output`, and names the setting that would allow it.
pub fn describe_refused_write(output: &str) -> Option<String> {
    let line = REFUSAL_LINE
        .captures_iter(output)
        .map(|found| text::printable(found[1].trim()))
        .find(|line| !NEVER_WRITABLE.iter().any(|path| line.contains(path)))?;
    Some(format!(
        "the sandbox refused a write ({line}); to allow it, add the folder to `sandbox.write` in \
         the config"
    ))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_the_line_of_the_refusal_is_quoted_from_an_event() {
        let event = r#"{"output":"ok\ntouch: '/a': Read-only file system\nmore"}"#;
        let described = describe_refused_write(event).unwrap();
        assert!(described.contains("(touch: '/a': Read-only file system)"));
    }

    #[test]
    fn a_refused_git_add_is_not_reported() {
        let output = "fatal: Unable to create '/a/.git/index.lock': Read-only file system";
        assert_eq!(describe_refused_write(output), None);
    }
}
