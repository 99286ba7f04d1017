//! The folders outside a project that package managers and compilers must be able to write.

use std::path::PathBuf;

use super::access::Access;
use crate::util::files;

/// One tool's cache.
struct ToolCache {
    /// The cache is created if this program is installed, and otherwise used only if it exists.
    program: &'static str,
    /// The variable that moves the folder.
    variable: Option<&'static str>,
    /// The folder without that variable, from the home folder.
    default: Option<&'static str>,
    /// If the folder also holds settings or programs, only these parts of it are caches.
    parts: &'static [&'static str],
}

impl ToolCache {
    const fn new(program: &'static str, variable: &'static str, default: &'static str) -> Self {
        Self {
            program,
            variable: Some(variable),
            default: Some(default),
            parts: &[],
        }
    }

    /// Describes a cache that is inside another one, or in the project, unless it has been moved.
    const fn if_moved(program: &'static str, variable: &'static str) -> Self {
        Self {
            default: None,
            ..Self::new(program, variable, "")
        }
    }

    const fn fixed(program: &'static str, folder: &'static str) -> Self {
        Self {
            variable: None,
            ..Self::new(program, "", folder)
        }
    }

    const fn with_parts(self, parts: &'static [&'static str]) -> Self {
        Self { parts, ..self }
    }

    fn folder(&self) -> Option<PathBuf> {
        let moved = self.variable.and_then(std::env::var_os).map(PathBuf::from);
        match moved.filter(|folder| folder.is_absolute()) {
            Some(folder) => Some(folder),
            None => Some(std::env::home_dir()?.join(self.default?)),
        }
    }
}

const CACHES: [ToolCache; 17] = [
    ToolCache::new("sh", "XDG_CACHE_HOME", ".cache"),
    ToolCache::new("cargo", "CARGO_HOME", ".cargo").with_parts(&["registry", "git"]),
    ToolCache::if_moved("cargo", "CARGO_TARGET_DIR"),
    ToolCache::new("npm", "npm_config_cache", ".npm"),
    ToolCache::if_moved("npm", "NPM_CONFIG_CACHE"),
    ToolCache::fixed("pnpm", ".local/share/pnpm/store"),
    ToolCache::fixed("yarn", ".yarn/berry"),
    ToolCache::fixed("bun", ".bun/install/cache"),
    ToolCache::if_moved("uv", "UV_CACHE_DIR"),
    ToolCache::new("uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ToolCache::if_moved("pip", "PIP_CACHE_DIR"),
    ToolCache::new("go", "GOPATH", "go").with_parts(&["pkg"]),
    ToolCache::if_moved("go", "GOMODCACHE"),
    ToolCache::if_moved("go", "GOCACHE"),
    ToolCache::fixed("mvn", ".m2").with_parts(&["repository", "wrapper"]),
    ToolCache::new("gradle", "GRADLE_USER_HOME", ".gradle").with_parts(&["caches", "wrapper"]),
    ToolCache::new("dotnet", "NUGET_PACKAGES", ".nuget/packages"),
];

/// Returns the real path of each cache. A layer needs a folder to cover, so this creates the
/// missing ones, as their tools would.
pub(super) fn find() -> Vec<(PathBuf, Access)> {
    let mut found = Vec::new();
    let mut add = |folder: PathBuf, access: Access| {
        let real = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        found.extend(real.map(|folder| (folder, access)));
    };
    for cache in &CACHES {
        let is_used = |folder: &PathBuf| folder.is_dir() || files::is_on_path(cache.program);
        let Some(folder) = cache.folder().filter(is_used) else {
            continue;
        };
        for part in cache.parts {
            add(folder.join(part), Access::Cache);
        }
        match cache.parts {
            [] => add(folder, Access::Cache),
            // The tool keeps its locks beside the parts.
            _ => add(folder, Access::Discard),
        }
    }
    found
}
