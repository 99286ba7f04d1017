//! Converts between git's paths, which are bytes, and strings.
//!
//! A byte that is not part of valid UTF-8 becomes a private-use character, so that nothing is lost
//! on the way back.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// An invalid byte is stored as the character whose code is this number plus the byte.
const ESCAPE_BASE: u32 = 0x10_FE00;

fn escape(byte: u8) -> Option<char> {
    char::from_u32(ESCAPE_BASE + u32::from(byte))
}

fn unescape(character: char) -> Option<u8> {
    let offset = u32::from(character).checked_sub(ESCAPE_BASE)?;
    u8::try_from(offset).ok().filter(|byte| !byte.is_ascii())
}

/// Turns bytes from git into a string from which the same bytes can be recovered.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub(super) fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match unescape(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Turns a path from git into one for the file system.
pub fn to_os_path(path: &str) -> PathBuf {
    OsString::from_vec(to_bytes(path)).into()
}

/// Turns a path from the file system into one for git.
pub fn from_os_path(path: &Path) -> String {
    from_bytes(path.as_os_str().as_encoded_bytes())
}

/// Joins paths in the form that git reads with `-z --stdin`.
pub fn null_terminated<S: AsRef<str>>(paths: impl IntoIterator<Item = S>) -> String {
    paths
        .into_iter()
        .map(|path| format!("{}\0", path.as_ref()))
        .collect()
}
