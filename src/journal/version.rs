//! Telling a file that a newer loopcraft wrote from a damaged one.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use semver::Version;

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;

/// The format of the journals and pinned files that this version writes.
pub const FORMAT: u32 = 1;

/// The version of this program. It is recorded whenever a run starts or resumes.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn written_by_newer(path: &Path, reason: &str) -> Error {
    let message = format!(
        "{} was written by a newer loopcraft: {reason}",
        path.display()
    );
    Error::new(ErrorKind::NewerVersion, message).hint("Nothing was changed. Upgrade loopcraft.")
}

/// Fails if `json`, which was read from `path`, is an object with a `format` above [`FORMAT`].
pub fn refuse_newer_format(path: &Path, json: &[u8]) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct FormatField {
        format: u64,
    }
    match serde_json::from_slice(json) {
        Ok(FormatField { format }) if format > u64::from(FORMAT) => {
            Err(written_by_newer(path, &format!("it is in format {format}")))
        }
        _ => Ok(()),
    }
}

/// Explains an error that was met while reading a run. If a newer loopcraft has started or resumed
/// the run, that is the likely cause, and it replaces `error`.
pub fn blame_newer_version(journal: &Path, error: Error) -> Error {
    match (newest_writer(journal), Version::parse(VERSION)) {
        (Some(writer), Ok(own)) if writer > own => written_by_newer(
            journal,
            &format!("that was version {writer}, and this is version {own}"),
        ),
        _ => error,
    }
}

fn newest_writer(journal: &Path) -> Option<Version> {
    let version_in = |line: Vec<u8>| {
        let record: Json = serde_json::from_slice(&line).ok()?;
        Version::parse(record["version"].as_str()?).ok()
    };
    let lines = BufReader::new(File::open(journal).ok()?).split(b'\n');
    lines.map_while(Result::ok).filter_map(version_in).max()
}
