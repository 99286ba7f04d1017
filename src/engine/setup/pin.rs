//! The run's own copy of its workflows, prompts, config, rubrics and flags.
//!
//! A run goes by this copy whatever happens to the files, so an agent cannot change its own checks.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::overrides::Overrides;
use crate::config::{CONFIG_FILE, Config, RUBRICS_FOLDER, SandboxOptions};
use crate::gates::rubric::RubricSet;
use crate::journal::{self, RunFolder, StoredPin};
use crate::language::check::{self, CheckReport, Program};
use crate::language::definition::{self, Severity, SourceBundle, WorkflowSource};
use crate::language::parse_config;
use crate::run::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;

/// The text of everything that a run goes by, as it is stored in `pinned-N.json`.
///
/// A run starts with number 1. A resume that reloads the files or changes a flag writes the next
/// number, and the journal says which number applies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PinnedFiles {
    pub bundle: SourceBundle,
    pub config: String,
    /// The text of each rubric, by name.
    pub rubrics: BTreeMap<String, String>,
    pub overrides: Overrides,
}

/// The pinned files after they have been parsed and checked.
pub struct ParsedPin {
    pub program: Program,
    pub config: Config,
    pub rubrics: RubricSet,
    pub overrides: Overrides,
}

impl ParsedPin {
    /// Returns the options of the sandbox, if the run has one.
    pub fn sandbox(&self) -> Option<&SandboxOptions> {
        let configured = &self.config.sandbox;
        let is_on = self.overrides.sandbox.unwrap_or(configured.is_on);
        is_on.then_some(&configured.options)
    }
}

/// Reads the project's config. A project with none has the defaults.
pub(super) fn config_text(project: &Path) -> Result<String> {
    let text = files::read_text_if_present(&project.join(CONFIG_FILE))?;
    Ok(text.unwrap_or_else(|| "{}".into()))
}

/// Loads and checks the workflow whose key is `root`, with all that it calls and includes.
pub fn compile(root: &str, sources: &dyn WorkflowSource) -> Result<CheckReport> {
    definition::load(root, sources).map(check::check)
}

/// Returns the checked program, or one error that lists the report's errors briefly.
pub fn program_of(report: CheckReport) -> Result<Program> {
    if let Some(program) = report.program {
        return Ok(program);
    }
    let mut message = "the definition has errors:".to_owned();
    for found in report.diagnostics {
        if found.severity == Severity::Error {
            message += &format!(
                "\n{}:{}:{}: {}",
                found.file, found.line, found.column, found.message
            );
        }
    }
    Err(Error::new(ErrorKind::Workflow, message).hint("`loopcraft check` explains each."))
}

fn read_rubrics(project: &Path) -> Result<BTreeMap<String, String>> {
    let mut rubrics = BTreeMap::new();
    for path in files::list_folder(&project.join(RUBRICS_FOLDER)) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_markdown = path.extension().is_some_and(|extension| extension == "md");
        if path.is_file() && is_markdown && !name.starts_with('.') {
            rubrics.insert(name.into_owned(), files::read_text(&path)?);
        }
    }
    Ok(rubrics)
}

impl PinnedFiles {
    /// Copies the project's config and rubrics as they are now.
    pub fn gather(project: &Path, bundle: SourceBundle, overrides: Overrides) -> Result<Self> {
        Ok(Self {
            bundle,
            config: config_text(project)?,
            rubrics: read_rubrics(project)?,
            overrides,
        })
    }

    /// Writes the files to the run's folder. The caller puts their checksum in the journal.
    pub fn write(&self, folder: &RunFolder, number: u32) -> Result<StoredPin> {
        let bytes = serde_json::to_vec_pretty(self).unwrap_or_default();
        let stored = StoredPin { number, bytes };
        stored.write(folder)?;
        Ok(stored)
    }

    /// Reads the files that apply to `run` now, as they were pinned.
    pub fn read(folder: &RunFolder, run: &RunSnapshot) -> Result<Self> {
        let checksum = run.pin_checksums.get(&run.pin).copied();
        Self::decode(folder, &StoredPin::read(folder, run.pin, checksum)?)
    }

    pub fn decode(folder: &RunFolder, stored: &StoredPin) -> Result<Self> {
        let file = folder.pinned(stored.number);
        journal::refuse_newer_format(&file, &stored.bytes)?;
        serde_json::from_slice(&stored.bytes).map_err(|error| {
            let message = format!("{} is damaged: {error}", file.display());
            let damaged = Error::new(ErrorKind::Damaged, message).hint("Start a new run.");
            journal::blame_newer_version(&folder.journal(), damaged)
        })
    }

    pub fn parse(&self) -> Result<ParsedPin> {
        let program = program_of(compile(&self.bundle.root, &self.bundle)?)?;
        self.parse_with(program)
    }

    /// Parses files that were read from `folder`. They were valid when they were pinned, so an
    /// error may mean that a newer loopcraft pinned them.
    pub fn parse_stored(&self, folder: &RunFolder) -> Result<ParsedPin> {
        self.parse()
            .map_err(|error| journal::blame_newer_version(&folder.journal(), error))
    }

    /// Parses the config and the rubrics, for a caller that has already checked the bundle.
    pub fn parse_with(&self, program: Program) -> Result<ParsedPin> {
        Ok(ParsedPin {
            program,
            config: parse_config(&self.config)?,
            rubrics: RubricSet::parse(&self.rubrics),
            overrides: self.overrides.clone(),
        })
    }

    /// Compares everything but the flags.
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.bundle == other.bundle && self.config == other.config && self.rubrics == other.rubrics
    }

    /// Fails unless the config, and every rubric that it names, can be read.
    pub fn check_setup(&self) -> Result<()> {
        let rubrics = RubricSet::parse(&self.rubrics);
        for rule in parse_config(&self.config)?.rubrics {
            rubrics.get(&rule.rubric)?;
        }
        Ok(())
    }

    /// Lists the files that have changed since they were pinned.
    pub fn outdated(&self, project: &Path, library: &dyn WorkflowSource) -> Vec<String> {
        let mut names = Vec::new();
        for (key, text) in &self.bundle.files {
            if library.read(key).as_ref() != Ok(text) {
                names.push(key.clone());
            }
        }
        let current = Self::gather(project, SourceBundle::default(), Overrides::default()).ok();
        if current.as_ref().is_none_or(|now| now.config != self.config) {
            names.push(CONFIG_FILE.to_owned());
        }
        if current.is_some_and(|now| now.rubrics != self.rubrics) {
            names.push(format!("{RUBRICS_FOLDER}/"));
        }
        names
    }
}
