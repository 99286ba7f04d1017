//! Tells real caches and installed dependencies from other files that stay out of a commit.
//!
//! A marker alone does not make a cache here, because an agent can put one on anything.

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use super::file_times::changed_since;
use crate::util::files::TEMPORARY_PREFIX;
use crate::util::globs::Globs;

/// Tools give these names to their caches and to the dependencies that they install.
const CACHE_NAMES: &str = "
    __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .coverage
    .coverage.* htmlcov/ *.egg-info/ .eggs/ .venv/ .pixi/ __pypackages__/
    node_modules .npm/ .pnpm-store/ .yarn/ .pnp.* .eslintcache .parcel-cache/ .turbo/ .next/ .nuxt/
    .svelte-kit/ .angular/ .nyc_output/ *.tsbuildinfo
    .gradle/ .build/ _build/ .dart_tool/ Pods/ .terraform/ .zig-cache/ .stack-work/ .phpunit.*cache
    .cache/ .DS_Store .git **/.husky/_/ **/.loop/state/ **/.loop/journal/
";

/// A folder is a tool's own if it holds all the paths of one of these rows.
const TOOL_LAYOUTS: [&[&str]; 7] = [
    &["pyvenv.cfg", "bin/python"],
    &["conda-meta/history"],
    &[".rustc_info.json"],
    &["CMakeCache.txt", "CMakeFiles"],
    &["autoload.php", "composer/installed.json"],
    &["specifications", "gems"],
    &["project.assets.json"],
];

/// A folder with the first name is a tool's own if one of the paths exists, counted from it.
const NAMED_TOOL_FOLDERS: [(&str, &[&str]); 4] = [
    (
        "target",
        &[
            "CACHEDIR.TAG",
            "../Cargo.toml",
            "../pom.xml",
            "../build.sbt",
        ],
    ),
    ("build", &["../build.gradle", "../build.gradle.kts"]),
    ("vendor", &["modules.txt"]),
    ("deps", &["../mix.exs"]),
];

/// Returns whether `path` is a cache by its name alone. A folder ends in `/`.
pub(super) fn is_named_like_a_cache(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| {
        let temporary = format!("{TEMPORARY_PREFIX}*");
        let patterns = CACHE_NAMES.split_whitespace().chain([temporary.as_str()]);
        Globs::new(patterns).expect("the patterns are valid")
    });
    GLOBS.matches(path)
}

/// Returns whether the content of `folder` shows that a tool owns it. A cache's tag counts only if
/// it is older than `run_start`, so that no agent of this run can have written it.
pub(super) fn is_tool_folder(folder: &Path, run_start: SystemTime) -> bool {
    let holds = |path: &&str| folder.join(path).symlink_metadata().is_ok();
    let tag = folder.join("CACHEDIR.TAG");
    let is_named =
        |(name, paths): &(&str, &[&str])| folder.ends_with(name) && paths.iter().any(holds);
    TOOL_LAYOUTS.iter().any(|paths| paths.iter().all(holds))
        || NAMED_TOOL_FOLDERS.iter().any(is_named)
        || (tag.exists() && !changed_since(&tag, run_start))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::util::files;

    /// Makes the `paths` during a run, and says whether `folder` is then a tool's own.
    fn is_tools(folder: &str, paths: &[&str]) -> bool {
        let root = tempfile::tempdir().unwrap();
        for path in paths {
            files::write(&root.path().join(path), "").unwrap();
        }
        is_tool_folder(&root.path().join(folder), SystemTime::UNIX_EPOCH)
    }

    #[test]
    fn a_marker_alone_makes_no_cache() {
        assert!(!is_tools("lib", &["lib/CACHEDIR.TAG"]));
        assert!(!is_tools("lib", &["lib/pyvenv.cfg"]));
    }

    #[test]
    fn a_virtual_environment_may_have_any_name() {
        assert!(is_tools("py", &["py/pyvenv.cfg", "py/bin/python"]));
    }

    #[test]
    fn target_is_a_cache_only_beside_a_build_tools_file() {
        assert!(is_tools("target", &["target/a", "pom.xml"]));
        assert!(!is_tools("target", &["target/a"]));
    }

    #[test]
    fn a_tag_from_before_the_run_is_believed() {
        let folder = tempfile::tempdir().unwrap();
        files::write(&folder.path().join("CACHEDIR.TAG"), "").unwrap();
        let later = SystemTime::now() + Duration::from_secs(60);
        assert!(is_tool_folder(folder.path(), later));
    }

    #[test]
    fn compiled_python_is_a_cache_only_in_its_own_folder() {
        assert!(is_named_like_a_cache("a/__pycache__/b.pyc"));
        assert!(!is_named_like_a_cache("a/b.pyc"));
    }
}
