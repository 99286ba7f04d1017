//! Lets a run tell another run's writes to a shared vault from an agent's.

use std::path::Path;
use std::time::SystemTime;

use super::file_times::changed_since;
use crate::util::error::Result;
use crate::util::files;

const MARKER_FILE: &str = "vault-written";

/// Says that a run is writing to a vault outside its own work tree. `store` is the folder that all
/// runs share.
pub fn announce_vault_write(store: &Path) -> Result<()> {
    files::write(&store.join(MARKER_FILE), "\n")
}

pub(super) fn was_vault_written(store: &Path, since: SystemTime) -> bool {
    let marker = store.join(MARKER_FILE);
    marker.exists() && changed_since(&marker, since)
}
