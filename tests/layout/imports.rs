//! Reads `src/`, and finds which file each file takes names from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use syn::visit::{self, Visit};

/// A path such as `engine::batch::schedule`, as its segments.
pub type ModulePath = Vec<String>;

/// Finds paths inside macro calls, which `syn` leaves as plain tokens.
static PATH_IN_TOKENS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\w+( :: \w+)+").expect("the pattern is valid"));

/// What one source file declares and mentions. Code under `#[cfg(test)]` is left out.
#[derive(Default)]
struct SourceFile {
    child_modules: Vec<String>,
    /// The path behind each name that a `use` brings in, public or not.
    used_names: BTreeMap<String, Vec<String>>,
    /// Every path in the file, as it is written. A `pub use` only passes a name on, so it is not
    /// listed; whoever takes the name depends on the file that defines it.
    paths: Vec<Vec<String>>,
}

impl SourceFile {
    fn add_use(&mut self, mut path: Vec<String>, tree: &syn::UseTree, is_public: bool) {
        let name = match tree {
            syn::UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_use(path, &inner.tree, is_public);
            }
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(path.clone(), item, is_public);
                }
                return;
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(leaf) if leaf.ident == "self" => path[path.len() - 1].clone(),
            syn::UseTree::Name(leaf) => {
                path.push(leaf.ident.to_string());
                leaf.ident.to_string()
            }
            syn::UseTree::Rename(leaf) => {
                path.push(leaf.ident.to_string());
                leaf.rename.to_string()
            }
        };
        if !is_public {
            self.paths.push(path.clone());
        }
        self.used_names.insert(name, path);
    }
}

fn is_test_only(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let list = attribute.meta.require_list();
        list.is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}

impl Visit<'_> for SourceFile {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        // An inline module's paths start one level deeper, and no inline module imports from the
        // crate unless it holds tests.
        if item.content.is_none() && !is_test_only(&item.attrs) {
            self.child_modules.push(item.ident.to_string());
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !is_test_only(&item.attrs) {
            let is_public = !matches!(item.vis, syn::Visibility::Inherited);
            self.add_use(Vec::new(), &item.tree, is_public);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        // A single name is a local variable, or was brought in by a `use` that is counted anyway.
        if path.segments.len() > 1 {
            let segments = path.segments.iter().map(|part| part.ident.to_string());
            self.paths.push(segments.collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        for found in PATH_IN_TOKENS.find_iter(&call.tokens.to_string()) {
            let segments = found.as_str().split(" :: ").map(str::to_owned);
            self.paths.push(segments.collect());
        }
        visit::visit_macro(self, call);
    }
}

/// The modules of one crate.
pub struct SourceTree {
    files: BTreeMap<ModulePath, SourceFile>,
}

impl SourceTree {
    /// Reads the crate whose `lib.rs` is in `folder`.
    pub fn read(folder: &Path) -> Self {
        let mut files = BTreeMap::new();
        let mut unread = vec![ModulePath::new()];
        while let Some(module) = unread.pop() {
            let stem = folder.join(module.join("/"));
            let candidates = ["lib.rs", "mod.rs"].map(|name| stem.join(name));
            let path = candidates
                .into_iter()
                .find(|path| path.exists())
                .unwrap_or_else(|| stem.with_extension("rs"));
            let mut file = SourceFile::default();
            file.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
            for child in &file.child_modules {
                unread.push([module.as_slice(), std::slice::from_ref(child)].concat());
            }
            files.insert(module, file);
        }
        Self { files }
    }

    pub fn top_level_modules(&self) -> &[String] {
        &self.files[&ModulePath::new()].child_modules
    }

    /// Returns each pair of an importing module and the module that defines what it imports.
    pub fn imports(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut imports = BTreeSet::new();
        for (module, file) in &self.files {
            for path in &file.paths {
                let target = self.resolve(module, path);
                if target != *module {
                    imports.insert((module.clone(), target));
                }
            }
        }
        imports
    }

    /// Returns the module that defines `path`. A path into another crate gives `module` itself.
    fn resolve(&self, module: &[String], path: &[String]) -> ModulePath {
        let Some((first, rest)) = path.split_first() else {
            return module.to_vec();
        };
        let file = &self.files[module];
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "super" => self.resolve(&module[..module.len() - 1], rest),
            "self" => self.resolve(module, rest),
            _ if file.child_modules.contains(first) && self.is_module_name(file, first, rest) => {
                self.resolve(&[module, std::slice::from_ref(first)].concat(), rest)
            }
            _ => match file.used_names.get(first) {
                Some(used) if used[0] != *first || file.child_modules.contains(first) => {
                    self.resolve(module, &[used.as_slice(), rest].concat())
                }
                _ => module.to_vec(),
            },
        }
    }

    /// A function may have the name of its module, as in `pub use start::start`. At the end of a
    /// path, the name then means the function.
    fn is_module_name(&self, file: &SourceFile, name: &str, rest: &[String]) -> bool {
        !rest.is_empty() || !file.used_names.contains_key(name)
    }
}
