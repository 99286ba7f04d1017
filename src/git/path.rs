//! Git's paths are bytes. Here they are strings, with any byte that is not UTF-8 parked in a private-use plane.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

const PARKED: u32 = 0x10_FE00;

fn parked_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(PARKED)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|byte| char::from_u32(PARKED + u32::from(*byte))),
        );
    }
    text
}

pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match parked_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn to_os(path: &str) -> PathBuf {
    OsString::from_vec(to_bytes(path)).into()
}
