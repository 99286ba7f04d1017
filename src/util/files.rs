//! Helpers for the file system: reading text, writing safely, listing, moving and finding files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::change_counter::ChangeGuard;
use super::error::{Error, ErrorKind, IoContext, Result};
use super::limits;

/// The start of the name of a temporary file, which a crash may leave behind.
pub const TEMPORARY_PREFIX: &str = ".loopcraft-tmp-";

/// Reads a file in UTF-8, or in UTF-16 if it has that byte order mark. Line ends become `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_from(File::open(path).cannot("read", path)?, path)
}

/// Reads a file as [`read_text`] does, or returns `None` if there is none. A broken symbolic link
/// and a file that may not be read both count as present, and so give an error.
pub fn read_text_if_present(path: &Path) -> Result<Option<String>> {
    match path.symlink_metadata().map_err(|error| error.kind()) {
        Err(io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        _ => read_text(path).map(Some),
    }
}

/// Reads a stream as [`read_text`] reads a file. Errors call the stream `name`.
pub fn read_text_from(reader: impl Read, name: &Path) -> Result<String> {
    let bytes = read_limited(reader, name)?;
    let text = decode_text(&bytes, name)?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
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
        return Err(Error::new(ErrorKind::TooLarge, message).hint("Split it into smaller files."));
    }
    Ok(bytes)
}

/// Decodes UTF-8, or the encoding that a byte order mark names, and refuses binary data.
fn decode_text(bytes: &[u8], name: &Path) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let bad_line = text
            .lines()
            .position(|line| line.contains(['\u{fffd}', '\0']));
        let line = bad_line.unwrap_or(0) + 1;
        let message = format!("{}:{line}: this is not UTF-8 text", name.display());
        return Err(Error::new(ErrorKind::Config, message).hint("Save the file as UTF-8."));
    }
    Ok(text.into_owned())
}

/// Creates the folder that `path` is in, if it is missing, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(parent).cannot("create", parent)?;
    Ok(parent)
}

/// Writes a file without syncing it. Use it for files that nothing depends on after a power cut.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let _change = ChangeGuard::for_path(path);
    create_parent(path)?;
    fs::write(path, content).cannot("write", path)
}

/// Writes a file so that a crash leaves either its old or its new content. It writes through a
/// symbolic link, and keeps the file's permissions.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let _change = ChangeGuard::for_path(path);
    let parent = create_parent(path)?;
    let write = || -> io::Result<()> {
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

/// Appends a line of JSON to a file, and syncs it to the disk.
pub fn append_json_line(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let append = || {
        let mut file = File::options().create(true).append(true).open(path)?;
        // The newline comes first, since a crash may have left half a line at the end.
        file.write_all(format!("\n{}", serde_json::to_string(value)?).as_bytes())?;
        file.sync_data()
    };
    append().cannot("write", path)
}

/// Reads what [`append_json_line`] wrote, which is nothing if there is no file. A line that a crash
/// cut short is skipped, since its run writes it again when it resumes.
pub fn read_json_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let bytes = std::fs::read(path).cannot("read", path)?;
    let lines = bytes.split(|byte| *byte == b'\n');
    Ok(lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect())
}

/// Removes a file, a symbolic link, or a folder with everything in it, read-only folders included.
pub fn remove_if_present(path: &Path) -> Result<()> {
    let _change = ChangeGuard::for_path(path);
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_folders_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.cannot("remove", path)
}

fn make_folders_writable(folder: &Path) {
    // If this fails, so does the removal, which reports it.
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    for entry in readable_entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_folders_writable(&entry.path());
        }
    }
}

/// Returns the entries of a folder, sorted by name. A folder that cannot be read has none.
pub fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = readable_entries(folder).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn readable_entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Returns every file at or under `path`, sorted. Symbolic links are listed, not followed.
pub fn walk(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if let Ok(metadata) = fs::symlink_metadata(path) {
        collect_files(path.to_owned(), metadata.file_type(), &mut found);
    }
    found.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    found
}

fn collect_files(path: PathBuf, file_type: fs::FileType, found: &mut Vec<PathBuf>) {
    if file_type.is_file() || file_type.is_symlink() {
        found.push(path);
        return;
    }
    for entry in readable_entries(&path) {
        if let Ok(file_type) = entry.file_type() {
            collect_files(entry.path(), file_type, found);
        }
    }
}

/// Metadata that tells, without reading a file, whether it has been written or replaced.
///
/// It holds the change time and not the modification time, because a program cannot set that.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FileStamp {
    inode: u64,
    size: u64,
    /// The change time, in seconds and nanoseconds.
    changed: (i64, i64),
}

impl From<&fs::Metadata> for FileStamp {
    fn from(metadata: &fs::Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// Returns the text of a file's last `bytes`, from the start of a line, and whether more is before it.
pub fn read_last_lines(path: &Path, bytes: u64) -> Result<(String, bool)> {
    let mut file = fs::File::open(path).cannot("read", path)?;
    let start = file
        .metadata()
        .cannot("read", path)?
        .len()
        .saturating_sub(bytes);
    file.seek(SeekFrom::Start(start)).cannot("read", path)?;
    let mut tail = Vec::new();
    file.take(bytes)
        .read_to_end(&mut tail)
        .cannot("read", path)?;
    let tail = String::from_utf8_lossy(&tail);
    let whole_lines = match start {
        0 => &tail,
        _ => tail.split_once('\n').unwrap_or_default().1,
    };
    Ok((whole_lines.to_owned(), start > 0))
}

/// Returns the stamp of a file, or `None` if its metadata cannot be read.
pub fn stamp(path: &Path) -> Option<FileStamp> {
    Some(FileStamp::from(&path.metadata().ok()?))
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Returns the path that `program` would have in each folder of `PATH`.
fn path_candidates(program: &str) -> Vec<PathBuf> {
    let Some(folders) = std::env::var_os("PATH") else {
        return Vec::new();
    };
    std::env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .collect()
}

/// Returns whether a folder of `PATH` holds the program.
pub fn is_on_path(program: &str) -> bool {
    path_candidates(program)
        .iter()
        .any(|path| is_executable(path))
}

/// Returns a program's full path, or its bare name if it is not found. A process that is started
/// by its full path needs no fork, which halves the cost.
pub fn locate_program(program: &str) -> PathBuf {
    path_candidates(program)
        .into_iter()
        .find(|path| path.is_absolute() && is_executable(path))
        .unwrap_or_else(|| program.into())
}

/// Returns loopcraft's folder in the XDG base directory that `variable` names. If the variable
/// holds no absolute path, the base directory is `default` in the home folder.
pub fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let base = match std::env::var_os(variable).map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => std::env::home_dir()?.join(default),
    };
    Some(base.join("loopcraft"))
}

/// A user's text file that is edited in place. Read it, change `text` and write it: the file keeps
/// its encoding and its byte order mark.
pub struct TextFile {
    /// The content, with its line ends as they are in the file.
    pub text: String,
    /// The encoding that the byte order mark names. Without a mark, the file is in UTF-8.
    encoding: Option<&'static encoding_rs::Encoding>,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_limited(File::open(path).cannot("read", path)?, path)?;
        Ok(Self {
            text: decode_text(&bytes, path)?,
            encoding: encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
        })
    }

    /// Writes the file with [`write_atomic`].
    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomic(path, self.encode())
    }

    fn encode(&self) -> Vec<u8> {
        let Some(encoding) = self.encoding else {
            return self.text.clone().into_bytes();
        };
        let text = format!("\u{feff}{}", self.text);
        if encoding == encoding_rs::UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == encoding_rs::UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }
}

/// Returns `path` if nothing is there, and otherwise the first free one of `path.2`, `path.3`, ...
pub fn unused_path(path: &Path) -> PathBuf {
    let numbered = (2..).map(|number: u64| path.with_added_extension(number.to_string()));
    std::iter::once(path.to_owned())
        .chain(numbered)
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default()
}

/// Moves a file or a folder to `to`, even across file systems, and returns where it now is. It
/// overwrites nothing: if `to` is taken, a number is added to the name.
pub fn move_without_overwriting(from: &Path, to: &Path) -> Result<PathBuf> {
    let _removal = ChangeGuard::for_path(from);
    let _addition = ChangeGuard::for_path(to);
    let to = unused_path(to);
    create_parent(&to)?;
    if fs::rename(from, &to).is_err() {
        copy_files(from, &to)?;
        remove_if_present(from)?;
    }
    Ok(to)
}

/// Copies every file at or under `from` to the same place under `to`. A link is copied as a link.
fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for file in walk(from) {
        let relative = file.strip_prefix(from).unwrap_or(Path::new(""));
        // If `from` is a file, `relative` is empty and joining it adds a slash. This removes it.
        let copy: PathBuf = to.join(relative).components().collect();
        create_parent(&copy)?;
        let copied = match fs::read_link(&file) {
            Ok(target) => std::os::unix::fs::symlink(target, &copy),
            Err(_) => fs::copy(&file, &copy).map(drop),
        };
        copied.cannot("save", &file)?;
    }
    Ok(())
}
