//! The folders outside a project that package managers and compilers must be able to write.

use std::path::PathBuf;

use crate::util::files;

/// Where one tool keeps its cache.
struct ToolCache {
    /// The cache is created if this program is installed, and otherwise used only if it exists.
    program: &'static str,
    /// The variable that moves the folder.
    variable: Option<&'static str>,
    /// The folder without that variable, from the home folder. There is none for a cache that is
    /// inside another one, or in the project, unless it has been moved.
    default: Option<&'static str>,
}

const fn cache(
    program: &'static str,
    variable: Option<&'static str>,
    default: Option<&'static str>,
) -> ToolCache {
    ToolCache {
        program,
        variable,
        default,
    }
}

const CACHES: [ToolCache; 17] = [
    cache("sh", Some("XDG_CACHE_HOME"), Some(".cache")),
    cache("cargo", Some("CARGO_HOME"), Some(".cargo")),
    cache("cargo", Some("CARGO_TARGET_DIR"), None),
    cache("npm", Some("npm_config_cache"), Some(".npm")),
    cache("npm", Some("NPM_CONFIG_CACHE"), None),
    cache("pnpm", None, Some(".local/share/pnpm/store")),
    cache("yarn", None, Some(".yarn/berry")),
    cache("bun", None, Some(".bun/install/cache")),
    cache("uv", Some("UV_CACHE_DIR"), None),
    cache(
        "uv",
        Some("UV_PYTHON_INSTALL_DIR"),
        Some(".local/share/uv/python"),
    ),
    cache("pip", Some("PIP_CACHE_DIR"), None),
    cache("go", Some("GOPATH"), Some("go")),
    cache("go", Some("GOMODCACHE"), None),
    cache("go", Some("GOCACHE"), None),
    cache("mvn", None, Some(".m2")),
    cache("gradle", Some("GRADLE_USER_HOME"), Some(".gradle")),
    cache("dotnet", Some("NUGET_PACKAGES"), Some(".nuget/packages")),
];

/// Some tools keep their programs and settings in the same folder as their cache.
pub(super) const NOT_CACHED: [&str; 5] = [
    "bin",
    "config.toml",
    "settings.xml",
    "gradle.properties",
    "init.d",
];

impl ToolCache {
    fn folder(&self) -> Option<PathBuf> {
        // `GOPATH` is a list, of which Go writes only to the first.
        let moved = self.variable.and_then(std::env::var_os);
        let moved = moved.and_then(|value| std::env::split_paths(&value).next());
        match moved.filter(|folder| folder.is_absolute()) {
            Some(folder) => Some(folder),
            None => Some(std::env::home_dir()?.join(self.default?)),
        }
    }
}

/// Returns the real path of each cache. A layer needs a folder to cover, so this creates the
/// missing ones, as their tools would.
pub(super) fn find() -> Vec<PathBuf> {
    let mut found = Vec::new();
    for cache in &CACHES {
        let is_used = |folder: &PathBuf| folder.is_dir() || files::is_on_path(cache.program);
        if let Some(folder) = cache.folder().filter(is_used) {
            found.extend(std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()));
        }
    }
    found
}
