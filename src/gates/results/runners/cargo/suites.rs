//! Names a test binary in a way that tells packages apart, and holds no hash.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::gates::results::runners::wrapper::folders_with;

pub const MANIFEST: &str = "Cargo.toml";
const HASH_DIGITS: usize = 16;
const MAX_DEPENDENCY_LINE_BYTES: u64 = 16 * 1024;

/// A test binary, as cargo announces it.
pub struct AnnouncedBinary<'a> {
    /// The main source file, from its package. `cargo test -v` does not give it.
    source: Option<&'a str>,
    program: &'a str,
    crate_name: &'a str,
}

impl<'a> AnnouncedBinary<'a> {
    /// Reads the text after `Running`, such as `tests/api.rs (target/debug/deps/api-HASH)`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (source, program) = match text.strip_prefix('`') {
            Some(command) => (None, program_in(command.strip_suffix('`')?)?),
            None => {
                let (source, program) = text.strip_suffix(')')?.split_once(" (")?;
                (Some(source.trim_start_matches("unittests ")), program)
            }
        };
        Some(Self {
            source,
            program,
            crate_name: crate_name(program)?,
        })
    }
}

/// Returns the test binary in a command line, which may start with variables or a runner.
fn program_in(command: &str) -> Option<&str> {
    if command.contains(" --crate-name ") {
        return None;
    }
    let ends = command.match_indices([' ', '\'']).map(|(end, _)| end);
    let mut starts = ends.chain([command.len()]).map(|end| &command[..end]);
    let start = starts.find(|start| start.contains("/deps/") && crate_name(start).is_some())?;
    let before_path = start.rfind(" /").max(start.rfind("'/"));
    Some(&start[before_path.map_or(0, |position| position + 1)..])
}

fn crate_name(program: &str) -> Option<&str> {
    let file = Path::new(program).file_stem()?.to_str()?;
    let (name, hash) = file.rsplit_once('-')?;
    (hash.len() == HASH_DIGITS && hash.bytes().all(|b| b.is_ascii_hexdigit())).then_some(name)
}

pub struct SuiteNamer {
    root: PathBuf,
    /// The folder in which cargo runs, as far as it is known.
    current_folder: PathBuf,
    packages: OnceCell<Vec<PathBuf>>,
    /// The workspace of the latest binary. The compiler's paths start there.
    workspace: Option<PathBuf>,
}

impl SuiteNamer {
    pub fn new(root: &Path, current_folder: &Path) -> Self {
        Self {
            root: root.to_owned(),
            current_folder: current_folder.to_owned(),
            packages: OnceCell::new(),
            workspace: None,
        }
    }

    /// Returns the binary's path, if it is on this machine.
    pub fn find_program(&self, binary: &AnnouncedBinary) -> Option<PathBuf> {
        let folders = [&self.current_folder].into_iter().chain(self.packages());
        let mut candidates = folders.map(|folder| folder.join(binary.program));
        candidates.find(|path| path.is_file())
    }

    /// Returns a library's crate name. For any other binary, whose name need not be unique, it
    /// returns the main source file from the project's root, without `.rs`.
    pub fn suite(&mut self, binary: &AnnouncedBinary) -> String {
        let program = self.find_program(binary);
        let source = program.as_deref().and_then(main_source).map(|source| {
            self.workspace = self.find_workspace(&source, program.as_deref());
            self.locate(&source)
        });
        match source.as_deref().or(binary.source) {
            Some(source) if !source.ends_with("src/lib.rs") => {
                source.trim_end_matches(".rs").into()
            }
            _ => binary.crate_name.into(),
        }
    }

    /// Returns the path from the project's root of a file that the compiler named.
    pub fn locate(&self, source: &str) -> String {
        let latest = self.workspace.clone();
        let workspace = latest
            .filter(|folder| folder.join(source).is_file())
            .or_else(|| self.find_workspace(source, None));
        let path = workspace.unwrap_or_default().join(source);
        match path.strip_prefix(&self.root) {
            Ok(inside) => inside.to_string_lossy().into_owned(),
            Err(_) => source.to_owned(),
        }
    }

    fn find_workspace(&self, source: &str, program: Option<&Path>) -> Option<PathBuf> {
        let around_program = program.into_iter().flat_map(Path::ancestors);
        let candidates = around_program.chain(self.current_folder.ancestors());
        candidates
            .filter(|folder| folder.starts_with(&self.root))
            .chain(self.packages().iter().map(PathBuf::as_path))
            .find(|folder| folder.join(MANIFEST).is_file() && folder.join(source).is_file())
            .map(Path::to_owned)
    }

    fn packages(&self) -> &[PathBuf] {
        self.packages
            .get_or_init(|| folders_with(MANIFEST, &self.root))
    }
}

/// Reads the binary's main source file from the list of dependencies that is beside it.
fn main_source(program: &Path) -> Option<String> {
    let list = program.with_extension("d");
    let file = File::open(&list).ok().filter(|_| list.is_file())?;
    let mut line = Vec::new();
    let mut reader = BufReader::new(file.take(MAX_DEPENDENCY_LINE_BYTES));
    reader.read_until(b'\n', &mut line).ok()?;
    let line = String::from_utf8_lossy(&line);
    let (_, sources) = line.split_once(".d: ")?;
    let first = &sources[..sources.find(".rs")? + ".rs".len()];
    Some(first.replace("\\ ", " "))
}
