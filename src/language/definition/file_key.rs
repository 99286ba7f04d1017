//! Keys, which identify workflow files and prompt files.
//!
//! The key of a file on disk is its absolute path. The key of a built-in file is `builtin:PATH`.

use std::path::Path;

const BUILTIN_PREFIX: &str = "builtin:";

/// The end of the name of a file that holds a workflow's test cases.
pub const TEST_FILE_SUFFIX: &str = ".test.yaml";

/// Returns the key of a workflow's test file, whether or not that file exists.
pub fn test_file_key(key: &str) -> String {
    let stem = key.rsplit_once('.').map_or(key, |(stem, _)| stem);
    format!("{stem}{TEST_FILE_SUFFIX}")
}

/// Returns a file's path among the built-in files, or `None` if the file is on disk.
pub fn builtin_path(key: &str) -> Option<&str> {
    key.strip_prefix(BUILTIN_PREFIX)
}

/// Returns the key of the built-in file at `path`.
pub(super) fn builtin_key(path: &Path) -> String {
    format!("{BUILTIN_PREFIX}{}", path.display())
}

/// Returns whether the file with this key is written in KDL.
pub(super) fn is_kdl(key: &str) -> bool {
    let extension = Path::new(key).extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case("kdl"))
}

/// Returns the path in a key of either kind.
pub(super) fn path_of(key: &str) -> &Path {
    Path::new(key.trim_start_matches(BUILTIN_PREFIX))
}
