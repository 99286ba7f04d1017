//! Says which tests and files the observed results speak for, so that their text need not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::gates::results::{TestResults, TestStatus};

/// The runners of these languages do not tell a test's file.
const LANGUAGES_WITHOUT_FILES: [&str; 2] = ["rs", "go"];

/// The tests that the gates were seen to report on one tree.
#[derive(Default)]
pub struct SeenTests<'a> {
    has_runner: bool,
    /// The suite and the status of each test, by its declared name.
    by_name: BTreeMap<&'a str, Vec<(&'a str, TestStatus)>>,
    extensions: BTreeSet<&'a str>,
}

impl<'a> SeenTests<'a> {
    /// Looks only for the declared `names`, since a suite may be very large.
    pub(super) fn new(
        all: impl IntoIterator<Item = &'a TestResults>,
        names: &BTreeSet<&str>,
    ) -> Self {
        let mut seen = Self::default();
        for results in all {
            seen.has_runner = true;
            for (id, result) in results.iter() {
                seen.extensions.extend(extension(id.suite));
                if names.contains(&*result.declared) {
                    let places = seen.by_name.entry(&result.declared).or_default();
                    places.push((id.suite, result.status));
                }
            }
        }
        seen
    }

    pub(super) fn has_runner(&self) -> bool {
        self.has_runner
    }

    /// Returns the status of the test that the file `path` declares as `name`.
    pub(super) fn status(&self, path: &str, name: &str) -> Option<TestStatus> {
        let may_be_in_file =
            |suite: &str| Path::new(path).ends_with(suite) || extension(suite) != extension(path);
        let places = self.by_name.get(name)?.iter();
        places
            .filter(|(suite, _)| may_be_in_file(suite))
            .map(|(_, status)| *status)
            .max()
    }

    /// Returns whether tests were seen in the language of the file `path`.
    pub(super) fn has_language_of(&self, path: &str) -> bool {
        extension(path).is_some_and(|extension| {
            self.extensions.contains(extension)
                || (self.has_runner && LANGUAGES_WITHOUT_FILES.contains(&extension))
        })
    }
}

fn extension(path: &str) -> Option<&str> {
    Path::new(path).extension()?.to_str()
}
