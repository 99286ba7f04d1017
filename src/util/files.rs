//! Reading files as people save them, and writing them so that a crash leaves the old or the new.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::error::{Error, IoContext, Result};
use super::limits;

/// UTF-8 or, by its byte order mark, UTF-16; line ends become `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    decode(File::open(path).cannot("read", path)?, path)
}

/// A link that leads nowhere, or a file that may not be looked at, is present and an error.
pub fn read_text_if_present(path: &Path) -> Result<Option<String>> {
    match path.symlink_metadata().map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        _ => read_text(path).map(Some),
    }
}

pub fn decode(reader: impl Read, name: &Path) -> Result<String> {
    Ok(to_text(&read_limited(reader, name)?, name)?
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

fn read_limited(reader: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .cannot("read", name)?;
    if bytes.len() > limits::SOURCE_BYTES {
        let message = format!(
            "{} is larger than the limit of {} MiB",
            name.display(),
            limits::SOURCE_BYTES >> 20
        );
        return Err(Error::untyped(message).hint("Split it into smaller files."));
    }
    Ok(bytes)
}

fn to_text(bytes: &[u8], name: &Path) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        let line = text
            .lines()
            .position(|line| line.contains(['\u{fffd}', '\0']))
            .unwrap_or(0)
            + 1;
        return Err(
            Error::untyped(format!("{}:{line}: this is not UTF-8 text", name.display()))
                .hint("Save the file as UTF-8."),
        );
    }
    Ok(text.into_owned())
}

pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(parent).cannot("create", parent)?;
    Ok(parent)
}

/// For files that nothing depends on after a power cut.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, content).cannot("write", path)
}

/// Writes through a symbolic link and keeps the file's permissions.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let parent = create_parent(path)?;
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(parent)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content.as_ref())?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        File::open(parent)?.sync_all()
    };
    write().cannot("write", path)
}

/// Starts the name of a file that a crash may leave behind.
pub const TEMPORARY_PREFIX: &str = ".loopcraft-tmp-";

pub fn remove_if_present(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.cannot("remove", path)
}

/// The entries of a folder in name order; none if there is no such folder.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// Every file at or under `path`. Links are listed, not followed.
pub fn walk(path: &Path) -> Vec<PathBuf> {
    fn collect(path: PathBuf, kind: fs::FileType, found: &mut Vec<PathBuf>) {
        if kind.is_file() || kind.is_symlink() {
            return found.push(path);
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            entry
                .file_type()
                .into_iter()
                .for_each(|kind| collect(entry.path(), kind, found));
        }
    }
    let mut found = Vec::new();
    fs::symlink_metadata(path)
        .into_iter()
        .for_each(|metadata| collect(path.to_owned(), metadata.file_type(), &mut found));
    found.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    found
}

/// Changes whenever a file is written or replaced: a program cannot set the change time.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FileStamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

pub fn stamp(path: &Path) -> Option<FileStamp> {
    let found = path.metadata().ok()?;
    Some(FileStamp {
        inode: found.ino(),
        size: found.size(),
        changed: (found.ctime(), found.ctime_nsec()),
    })
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn places_on_path(program: &str) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH");
    path.iter()
        .flat_map(std::env::split_paths)
        .map(|folder| folder.join(program))
        .collect()
}

pub fn on_path(program: &str) -> bool {
    places_on_path(program)
        .iter()
        .any(|place| is_executable(place))
}

/// A program's full path, or else its bare name. By full path it starts without a fork, at half the cost.
pub fn locate(program: &str) -> PathBuf {
    let found = places_on_path(program)
        .into_iter()
        .find(|place| place.is_absolute() && is_executable(place));
    found.unwrap_or_else(|| program.into())
}

/// loopcraft's folder under an XDG base directory.
pub fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    Some(
        named
            .or_else(|| Some(std::env::home_dir()?.join(default)))?
            .join("loopcraft"),
    )
}

/// A user's file that is edited in place, and so keeps its encoding, byte order mark and line ends.
pub struct TextFile {
    pub text: String,
    encoding: Option<&'static encoding_rs::Encoding>,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_limited(File::open(path).cannot("read", path)?, path)?;
        Ok(Self {
            text: to_text(&bytes, path)?,
            encoding: encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
        })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = if self.encoding.is_some() {
            format!("\u{feff}{}", self.text)
        } else {
            self.text.clone()
        };
        let bytes: Vec<u8> = match self.encoding {
            Some(encoding) if encoding == encoding_rs::UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == encoding_rs::UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into_bytes(),
        };
        write_atomic(path, bytes)
    }
}

/// `path`, or it with a number added, such that nothing is there.
pub fn unused_name(path: &Path) -> PathBuf {
    let numbered = (2..).map(|number: u64| path.with_added_extension(number.to_string()));
    std::iter::once(path.to_owned())
        .chain(numbered)
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default()
}

/// Moves a file or folder to `to`, or beside that if it is taken, also across file systems.
pub fn move_aside(from: &Path, to: &Path) -> Result<PathBuf> {
    let to = unused_name(to);
    create_parent(&to)?;
    if fs::rename(from, &to).is_err() {
        for file in walk(from) {
            let copy: PathBuf = to
                .join(file.strip_prefix(from).unwrap_or(Path::new("")))
                .components()
                .collect();
            create_parent(&copy)?;
            match fs::read_link(&file) {
                Ok(target) => std::os::unix::fs::symlink(target, &copy),
                Err(_) => fs::copy(&file, &copy).map(drop),
            }
            .cannot("save", &file)?;
        }
        remove_if_present(from)?;
    }
    Ok(to)
}
