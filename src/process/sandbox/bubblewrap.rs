//! The command line of bubblewrap, which confines a process on Linux.

use std::ffi::OsString;
use std::path::Path;

use super::access::Access;
use super::confinement::Confinement;
use crate::util::error::{IoContext, Result};
use crate::util::files;

const PROGRAM: &str = "bwrap";

/// `--die-with-parent` is left out, because it would kill a step that is still cleaning up. The
/// supervisor ends the first process of the sandbox in any case, and that ends all the others.
const FIXED_OPTIONS: &str = "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL \
    --new-session --ro-bind / / --dev /dev --proc /proc --setenv TMPDIR /tmp";

/// Returns the words that go before the command.
pub(super) fn prefix(confinement: &Confinement, working_folder: &Path) -> Result<Vec<OsString>> {
    let mut words = Words(vec![files::locate_program(PROGRAM).into()]);
    words.0.extend(FIXED_OPTIONS.split(' ').map(Into::into));
    if !confinement.has_network {
        words.add("--unshare-net", &[]);
    }
    let rules = confinement.rules(working_folder);
    let mut hidden_folders = Vec::new();
    for (path, access) in &rules {
        match access {
            Access::Read => words.add("--ro-bind", &[path, path]),
            Access::Write => words.add("--bind", &[path, path]),
            Access::Discard => {
                words.add("--overlay-src", &[path]);
                words.add("--tmp-overlay", &[path]);
            }
            Access::Cache => words.add_cache(confinement, path)?,
            Access::Private => {
                words.add("--tmpfs", &[path]);
                words.add_system_links(path);
            }
            Access::Hidden if path.is_dir() => {
                words.add("--tmpfs", &[path]);
                hidden_folders.push(path);
            }
            Access::Hidden => {
                let empty = confinement.folder.join("empty");
                files::write(&empty, "")?;
                words.add("--ro-bind", &[&empty, path]);
            }
        }
    }
    // This comes last, since a later rule may need to create a folder in one of them.
    for folder in hidden_folders {
        words.add("--remount-ro", &[folder]);
    }
    words.add("--chdir", &[working_folder]);
    words.add("--", &[]);
    Ok(words.0)
}

struct Words(Vec<OsString>);

impl Words {
    fn add(&mut self, option: &str, paths: &[&Path]) {
        self.0.push(option.into());
        self.0.extend(paths.iter().map(Into::into));
    }

    fn add_cache(&mut self, confinement: &Confinement, cache: &Path) -> Result<()> {
        let hash = crc32fast::hash(cache.as_os_str().as_encoded_bytes());
        let layer = confinement.folder.join(format!("cache-{hash:08x}"));
        let work_folder = layer.with_extension("work");
        for folder in [&layer, &work_folder] {
            std::fs::create_dir_all(folder).cannot("create", folder)?;
        }
        self.add("--overlay-src", &[cache]);
        if confinement.discards_writes || confinement.discards_cache_writes {
            self.add("--overlay-src", &[&layer]);
            self.add("--tmp-overlay", &[cache]);
        } else {
            self.add("--overlay", &[&layer, &work_folder, cache]);
        }
        Ok(())
    }

    /// NixOS and Guix reach all their programs through links in `/run`.
    fn add_system_links(&mut self, folder: &Path) {
        if folder != Path::new("/run") {
            return;
        }
        for link in files::list_folder(folder) {
            if let Ok(target) = link.read_link() {
                self.add("--symlink", &[&target, &link]);
            }
        }
    }
}
