//! Remembers what a gate showed about a tree, so that a later run need not measure its base again.
//!
//! This is only a cache. An entry that cannot be read is absent, and one that cannot be written is
//! left out.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::outcome::GateOutcome;
use crate::util::files;
use crate::util::ids::TreeId;

/// Tools and services change under an unchanged tree, so an entry is not used for longer than this.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_TREES: usize = 8;

/// The outcomes of one gate in one environment. Each is a file that is named after its tree.
pub struct RememberedOutcomes {
    folder: PathBuf,
}

impl RememberedOutcomes {
    /// `store` is the folder that all runs share. `key` is a digest of the gate and its environment.
    pub fn of(store: &Path, key: &str) -> Self {
        Self {
            folder: store.join("baselines").join(key),
        }
    }

    /// Returns the trees that have an entry, newest first.
    pub fn trees(&self) -> Vec<TreeId> {
        let mut entries: Vec<(Duration, TreeId)> = files::list_folder(&self.folder)
            .iter()
            .filter_map(|file| Some((age(file)?, file.file_name()?.to_str()?)))
            .filter(|(age, name)| *age < MAX_AGE && name.chars().all(|c| c.is_ascii_hexdigit()))
            .map(|(age, name)| (age, TreeId::new(name)))
            .collect();
        entries.sort();
        entries.into_iter().map(|(_, tree)| tree).collect()
    }

    pub fn get(&self, tree: &TreeId) -> Option<GateOutcome> {
        let bytes = fs::read(self.folder.join(tree.as_str())).ok()?;
        Some(GateOutcome {
            is_remembered: true,
            ..serde_json::from_slice(&bytes).ok()?
        })
    }

    /// Adds an entry, and drops the oldest ones.
    pub fn put(&self, tree: &TreeId, outcome: &GateOutcome) {
        let mut kept = self.trees();
        kept.truncate(MAX_TREES - 1);
        for file in files::list_folder(&self.folder) {
            if !kept.iter().any(|tree| file.ends_with(tree.as_str())) {
                let _ = fs::remove_file(file);
            }
        }
        // A file that is half written is not valid JSON, so it reads as absent.
        let _ = self.write(tree, outcome);
    }

    fn write(&self, tree: &TreeId, outcome: &GateOutcome) -> std::io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = BufWriter::new(File::create(self.folder.join(tree.as_str()))?);
        serde_json::to_writer(&mut file, outcome)?;
        file.flush()
    }
}

fn age(file: &Path) -> Option<Duration> {
    let modified = file.metadata().ok()?.modified().ok()?;
    SystemTime::now().duration_since(modified).ok()
}
