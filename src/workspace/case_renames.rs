//! Finds renames that change only case, which git does not see with `core.ignorecase`.

use std::collections::{BTreeSet, HashMap};

use super::layout::WorkspaceLayout;
use crate::git::{self, Git};
use crate::util::error::Result;
use crate::util::files;

/// A file whose path on disk differs from its path in the index, but only in case.
pub(super) struct CaseRename {
    pub in_index: String,
    pub on_disk: String,
}

pub(super) fn ignores_case(git: &Git) -> Result<bool> {
    let value = git.try_run(&["config", "--type=bool", "core.ignorecase"])?;
    Ok(value.as_deref() == Some("true"))
}

/// Compares the index of `git` with the names that the folders really list.
pub(super) fn find_case_renames(layout: &WorkspaceLayout, git: &Git) -> Result<Vec<CaseRename>> {
    let tracked = BTreeSet::from_iter(git.run_for_list(&["ls-files", "-z"])?);
    let mut folders = FolderListings {
        layout,
        names: HashMap::new(),
    };
    let mut renames = Vec::new();
    for path in &tracked {
        // An index from another system may hold both spellings, of which this disk holds one.
        if let Some(on_disk) = folders
            .spelling_of(path)
            .filter(|found| !tracked.contains(found))
        {
            let in_index = path.clone();
            renames.push(CaseRename { in_index, on_disk });
        }
    }
    Ok(renames)
}

/// Reads each folder once.
struct FolderListings<'a> {
    layout: &'a WorkspaceLayout,
    names: HashMap<String, BTreeSet<String>>,
}

impl FolderListings<'_> {
    /// Returns `path` as the disk spells it, or `None` if there is no such file in any case.
    fn spelling_of(&mut self, path: &str) -> Option<String> {
        let mut spelling = String::new();
        for part in path.split('/') {
            if !spelling.is_empty() {
                spelling.push('/');
            }
            let names = self.names_in(&spelling);
            let name = names.get(part).or_else(|| {
                let wanted = part.to_lowercase();
                names.iter().find(|name| name.to_lowercase() == wanted)
            })?;
            spelling += name;
        }
        Some(spelling)
    }

    fn names_in(&mut self, folder: &str) -> &BTreeSet<String> {
        self.names.entry(folder.to_owned()).or_insert_with(|| {
            let entries = files::list_folder(&self.layout.file(folder));
            let names = entries.iter().filter_map(|entry| entry.file_name());
            names.map(|name| git::from_os_path(name.as_ref())).collect()
        })
    }
}
