//! Makes a test's id from a report. Each runner spreads it over the attributes in its own way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::util::text;

/// Node gives every test this class.
const PLACEHOLDER_CLASS: &str = "test";
/// pytest puts every test in a suite of this name.
const PLACEHOLDER_SUITE: &str = "pytest";

/// Where a report says that a test is.
#[derive(Default)]
pub struct TestPlace<'a> {
    pub file: Option<&'a str>,
    /// The names of the suites around the test, from the outermost.
    pub groups: Vec<&'a str>,
    pub class: Option<&'a str>,
}

/// Names the tests of one report.
pub struct TestNamer {
    root: PathBuf,
    /// The ways to spell the project's root, each with a slash at its end.
    root_prefixes: Vec<String>,
    /// The folders between the root and the report, from the nearest. In a monorepo, a report's
    /// paths start at one of them.
    folders: Vec<PathBuf>,
    resolved_suites: HashMap<String, String>,
}

impl TestNamer {
    pub fn new(root: &Path, report: &Path) -> Self {
        let spellings = [root.canonicalize().ok(), Some(root.to_owned())];
        let inside = report.strip_prefix(root).unwrap_or(Path::new(""));
        let folders = inside.ancestors().skip(1);
        Self {
            root: root.to_owned(),
            root_prefixes: spellings
                .iter()
                .flatten()
                .map(|root| format!("{}/", root.display()))
                .collect(),
            folders: folders
                .filter(|folder| !folder.as_os_str().is_empty())
                .map(Path::to_owned)
                .collect(),
            resolved_suites: HashMap::new(),
        }
    }

    /// Returns an attribute's value as one printable line, without this checkout's path.
    pub fn clean(&self, value: &str) -> String {
        let mut clean = text::printable(value).replace('\n', " ");
        for prefix in &self.root_prefixes {
            if clean.contains(prefix) {
                clean = clean.replace(&format!("file://{prefix}"), "");
                clean = clean.replace(prefix, "");
            }
        }
        clean.trim().trim_start_matches("./").to_owned()
    }

    /// Returns the suite and the name of a test. Both keep every part that could tell two tests
    /// apart, and leave out a part that only repeats another.
    pub fn name(&mut self, place: &TestPlace, title: &str) -> (String, String) {
        let class = place.class.filter(|class| *class != PLACEHOLDER_CLASS);
        let mut groups = place.groups.clone();
        groups.retain(|group| {
            *group != PLACEHOLDER_SUITE && !class.is_some_and(|class| repeats_class(group, class))
        });
        let class = class.filter(|class| *class != title);
        let suite = place.file.or(class).or(groups.first().copied());
        let mut parts = groups;
        parts.extend(class);
        parts.retain(|part| Some(*part) != suite);
        parts.push(title);
        (self.suite(suite.unwrap_or_default()), parts.join(" > "))
    }

    /// Returns a suite's name, which is a path from the root if it names a file near the report.
    pub fn suite(&mut self, written: &str) -> String {
        if let Some(resolved) = self.resolved_suites.get(written) {
            return resolved.clone();
        }
        let mut candidates = self.folders.iter().map(|folder| folder.join(written));
        let resolved = match candidates.find(|path| self.root.join(path).is_file()) {
            Some(path) => path.to_string_lossy().into_owned(),
            None => written.to_owned(),
        };
        self.resolved_suites
            .insert(written.to_owned(), resolved.clone());
        resolved
    }
}

/// Returns whether a suite's name says no more than the class. Some runners add the time to it.
fn repeats_class(group: &str, class: &str) -> bool {
    let time = group
        .strip_prefix(class)
        .and_then(|rest| rest.strip_prefix('-'));
    class == group
        || time.is_some_and(|time| time.len() >= 8 && time.bytes().all(|b| b.is_ascii_digit()))
}

/// Returns a test's name without its groups and parameters.
pub fn declared_name(title: &str) -> &str {
    let title = title.rsplit(" > ").next().unwrap_or(title);
    let function = title.split(['[', '(', '/']).next().unwrap_or(title);
    let function = function.rsplit("::").next().unwrap_or(function);
    let is_word = function.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word && !function.is_empty() {
        function
    } else {
        title
    }
}
