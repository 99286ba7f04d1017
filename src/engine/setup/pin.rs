//! The definition, prompts, config, rubrics and flags that a run goes by, whatever happens to their files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{CONFIG_FILE, Config, RUBRICS_FOLDER};
use crate::engine::Overrides;
use crate::gates::rubric::Rubrics;
use crate::journal::RunFolder;
use crate::language::check::{self, CheckReport, Program};
use crate::language::definition::{self, Bundle, LocatedDiagnostic, Severity, Sources};
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PinnedFiles {
    pub bundle: Bundle,
    pub config: String,
    pub rubrics: BTreeMap<String, String>,
    pub overrides: Overrides,
}

/// A pin, parsed.
pub struct ParsedPin {
    pub program: Program,
    pub config: Config,
    pub rubrics: Rubrics,
    pub overrides: Overrides,
}

/// A project with no config has the defaults.
pub fn config_text(project: &Path) -> Result<String> {
    Ok(files::read_text_if_present(&project.join(CONFIG_FILE))?.unwrap_or_else(|| "{}".into()))
}

pub fn compile(root: &str, sources: &dyn Sources) -> Result<CheckReport> {
    definition::load(root, sources).map(check::check)
}

/// For where findings are not shown in full.
pub fn program_of(report: CheckReport) -> Result<Program> {
    let line = |finding: &LocatedDiagnostic| {
        format!(
            "\n{}:{}:{}: {}",
            finding.file, finding.line, finding.column, finding.message
        )
    };
    let errors: String = report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .map(line)
        .collect();
    report.program.ok_or_else(|| {
        Error::untyped(format!("the definition has errors:{errors}"))
            .hint("`loopcraft check` explains each.")
    })
}

impl PinnedFiles {
    pub fn gather(project: &Path, bundle: Bundle, overrides: Overrides) -> Result<Self> {
        let config = config_text(project)?;
        let is_rubric = |path: &PathBuf| {
            path.is_file()
                && path.extension().is_some_and(|extension| extension == "md")
                && !path
                    .file_name()
                    .unwrap_or_default()
                    .as_encoded_bytes()
                    .starts_with(b".")
        };
        let read = |path: PathBuf| {
            Ok((
                path.file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                files::read_text(&path)?,
            ))
        };
        let rubrics = files::entries(&project.join(RUBRICS_FOLDER))
            .into_iter()
            .filter(is_rubric)
            .map(read)
            .collect::<Result<_>>()?;
        Ok(Self {
            bundle,
            config,
            rubrics,
            overrides,
        })
    }

    fn file(folder: &RunFolder, number: u32) -> PathBuf {
        folder.file(format!("pinned-{number}.json"))
    }

    pub fn write(&self, folder: &RunFolder, number: u32) -> Result<()> {
        files::write_atomic(
            &Self::file(folder, number),
            serde_json::to_vec_pretty(self).unwrap_or_default(),
        )
    }

    pub fn read(folder: &RunFolder, number: u32) -> Result<Self> {
        let file = Self::file(folder, number);
        serde_json::from_slice(&std::fs::read(&file).cannot("read", &file)?).map_err(|error| {
            Error::untyped(format!("{} is damaged: {error}", file.display()))
                .hint("Start a new run.")
        })
    }

    /// `program` spares checking the bundle a second time.
    pub fn parse(&self, program: Option<Program>) -> Result<ParsedPin> {
        let program =
            program.map_or_else(|| program_of(compile(&self.bundle.root, &self.bundle)?), Ok)?;
        Ok(ParsedPin {
            program,
            config: Config::parse(&self.config)?,
            rubrics: Rubrics::parse(&self.rubrics),
            overrides: self.overrides.clone(),
        })
    }

    /// Whatever its flags.
    pub fn has_same_files(&self, other: &Self) -> bool {
        (&self.bundle, &self.config, &self.rubrics)
            == (&other.bundle, &other.config, &other.rubrics)
    }

    /// The config and every rubric that it names can be read.
    pub fn check_setup(&self) -> Result<()> {
        let rubrics = Rubrics::parse(&self.rubrics);
        Config::parse(&self.config)?
            .rubrics
            .iter()
            .try_for_each(|rule| rubrics.get(&rule.rubric).map(drop))
    }

    /// What is no longer as it was pinned.
    pub fn outdated(&self, project: &Path, library: &dyn Sources) -> Vec<String> {
        let mut names: Vec<String> = self
            .bundle
            .files
            .iter()
            .filter(|(key, text)| library.read(key).as_ref() != Ok(text))
            .map(|(key, _)| key.clone())
            .collect();
        let now = Self::gather(project, Bundle::default(), Overrides::default()).ok();
        names.extend(
            now.as_ref()
                .is_none_or(|now| now.config != self.config)
                .then(|| CONFIG_FILE.to_owned()),
        );
        names.extend(
            now.is_some_and(|now| now.rubrics != self.rubrics)
                .then(|| format!("{RUBRICS_FOLDER}/")),
        );
        names
    }
}
