//! The page of one prompt, reply or log.

use serde_json::json;

use crate::ui::site::Site;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;

/// Of a longer file, the page shows the end.
const MAX_BYTES: u64 = 512 * 1024;

/// `path` starts at the run's folder, and must lead to a file of a step inside it.
pub fn render(site: &Site, id: &str, path: &str) -> Result<String> {
    let folder = site.run_folder(id)?;
    let inside = folder.path().canonicalize().cannot("read", folder.path())?;
    let file = folder.file(path).canonicalize().ok().filter(|file| {
        let is_of_step = file
            .parent()
            .is_some_and(|parent| parent.ends_with("steps"));
        is_of_step && file.starts_with(&inside) && file.is_file()
    });
    let file = file
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("run {id} has no file {path}")))?;
    let (text, is_cut) = files::read_last_lines(&file, MAX_BYTES)?;
    let values = json!({"run": id, "path": path, "file": file, "text": text, "is_cut": is_cut});
    site.render("file.html", &values)
}
